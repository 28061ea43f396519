cimport cython
from libc.stdint cimport int32_t, int64_t
from libcpp.vector cimport vector

from ..base.common cimport Bytes, Floats, Ints
from ..base.ordering cimport MinFill
from .annealing cimport Annealing
from .core cimport Core
from .method cimport Method


@cython.final
cdef class Decomposition:
    cdef Core core
    cdef Ints order  # of nodes, the best so far; a variable is named by its first leaf
    cdef Ints parent  # by node, in the elimination tree of that order; 0 for a root
    cdef int32_t width, attempts
    cdef double cost  # a forecast of the work to eliminate in that order
    cdef int64_t work

    cdef MinFill ordering
    cdef Annealing annealing
    cdef Bytes is_output  # by node
    cdef bint under_way
    cdef int64_t charged  # steps of the attempt under way
    cdef int32_t idle_attempts  # the latest in a row that gained next to nothing
    cdef Ints edges  # between vertices, a gate before its input
    cdef Ints candidate, position, counts, scope
    cdef vector[Ints] scopes
    cdef Floats sizes

    cdef int reset(self) except -1 nogil
    cdef int attempt(self, Method method) except -1 nogil
    cdef int begin_ordering(self) except -1 nogil
    cdef bint is_worth_more(self) noexcept nogil
    cdef int charge(self, Method method, int64_t steps) except -1 nogil
    cdef int consider(self, Ints& order, Ints& parent, int32_t width) except -1 nogil
    cdef bint is_private(self, int32_t node) noexcept nogil
    cdef double forecast(self) except -1 nogil
    cdef double widen(self, int32_t entry, int32_t node) except -1 nogil
    cdef double bits_of(self, int32_t node) noexcept nogil
    cdef double bits_of_scope(self) noexcept nogil
