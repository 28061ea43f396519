cimport cython
from libc.stdint cimport int32_t, int64_t
from libcpp.vector cimport vector

from ..base.common cimport Bytes, Floats, Ints
from ..base.graph cimport Graph
from .core cimport Core
from .decomposition cimport Decomposition
from .method cimport Method
from .propagation cimport Propagation
from .word_search cimport WordSearch


cdef struct Component:
    size_t start  # in `pool`: its tuples, then its open clauses, each doubled and plus 1 if shortened
    int32_t tuples, clauses
    int32_t choice  # the tuple to decide on
    double score


cdef struct Frame:
    Component component
    int32_t entry  # in the cache
    int32_t high  # the circuit with the choice present, or -1 while that is being compiled
    size_t trail, pool, components, factors, stored  # where each stack stood before this branch
    size_t next  # the component of this branch to compile next


@cython.final
cdef class Search(Method):
    cdef Core original
    cdef Decomposition decomposition
    cdef Propagation clauses
    cdef WordSearch in_words
    cdef bint small  # The core is left to `in_words`.
    cdef Graph keys
    cdef Ints cached, stored, pool, factors, sets, labels, open_clauses, first_tuples
    cdef Bytes key
    cdef int32_t calm  # So many branches have passed without a conflict.
    cdef Floats height, scores
    cdef vector[Component] components
    cdef vector[Frame] frames

    cdef int begin(self) except -1 nogil
    cdef int weigh_decomposition(self) except -1 nogil
    cdef int open_branch(self, int32_t literal) except -1 nogil
    cdef int split(self, Component whole) except -1 nogil
    cdef int32_t look_up(self, Component component) except -1 nogil
    cdef int32_t close_branch(self) except -1 nogil
