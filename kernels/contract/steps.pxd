cimport cython
from libc.stdint cimport int32_t
from libcpp.vector cimport vector

from ..base.common cimport Ints
from ..evaluate.contractions cimport Axis, Step
from .join_tree cimport JoinTree

cdef enum:  # The first steps, each of one cell.
    CERTAIN, IMPOSSIBLE, OTHER_CONDITIONS


cdef struct Mark:
    size_t steps, axes, entries


@cython.final
cdef class Steps:
    cdef vector[Step] steps
    cdef vector[Axis] axes
    cdef Ints entries
    cdef Ints step_of  # by tensor of the tree that was added last
    cdef Ints strides

    cdef Mark mark(self) noexcept nogil
    cdef void go_back_to(self, Mark mark) noexcept nogil
    cdef int32_t cell_count(self) noexcept nogil
    cdef int32_t add_step(self, int32_t a, int32_t b, int32_t size, int32_t first, int32_t stop) except -1 nogil
    cdef int32_t multiply(self, int32_t a, int32_t b) except -1 nogil
    cdef int add_tree(self, JoinTree tree) except -1 nogil
    cdef int32_t add_table(self, JoinTree tree, int32_t index) except -1 nogil
    cdef int32_t add_contraction(self, JoinTree tree, int32_t index) except -1 nogil
