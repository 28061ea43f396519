cimport cython
from libc.stdint cimport int32_t, int64_t
from libcpp.vector cimport vector

from ..base.budget cimport Budget
from ..base.common cimport Ints
from ..evaluate.contractions cimport Axis, Step


@cython.final
cdef class Cells:
    cdef object arrays
    cdef const Step* steps
    cdef const Axis* axes
    cdef const int32_t* entries
    cdef int32_t step_count
    cdef int32_t first, count  # the literal of the first cell, and the number of cells
    cdef Budget budget
    cdef int64_t work
    cdef vector[Axis] kept, summed

    cdef int weigh(self, double* costs, double* gaps) except -1 nogil
    cdef int follow(self, int32_t literal, bint second, double* costs, double* gaps, Ints& stack) except -1 nogil
    cdef int draw(self, int32_t literal, double point, double* costs, Ints& stack) except -1 nogil
    cdef int open(self, int32_t literal, int32_t* left, int32_t* right) except -1 nogil
    cdef int list_terms(self, Step step) except -1 nogil
