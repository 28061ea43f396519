cimport cython
from libc.stdint cimport int32_t, int64_t, uint64_t

from ..base.common cimport Ints, Longs, Words
from ..base.graph cimport Graph
from .method cimport Method


@cython.final
cdef class Frontier(Method):
    cdef Graph program  # the core, in gates of two inputs
    cdef Ints order, time, last_use
    cdef Longs agenda  # a level above a gate to compute, or above CONDITION and a literal that must hold
    cdef Ints live, next_live
    cdef Words values, states, next_states, block
    cdef Ints slots, successors, counts
    cdef int32_t level, words, next_words, next_count, done
    cdef size_t first_task, end_task

    cdef double forecast(self) noexcept nogil
    cdef int order_variables(self, bint by_depth) except -1 nogil
    cdef int schedule(self) except -1 nogil
    cdef int64_t lifetimes(self) noexcept nogil
    cdef int open_level(self) except -1 nogil
    cdef int advance(self, int32_t count) except -1 nogil
    cdef int clear_states(self, int32_t words, size_t expected) except -1 nogil
    cdef int number(
        self, const uint64_t* block, int32_t count, uint64_t alive, int32_t* positions, Py_ssize_t stride
    ) except -1 nogil
    cdef int write_circuit(self) except -1 nogil
    cdef int write_decisions(self, int32_t leaf, const int32_t* children, int32_t count, int32_t* made) except -1 nogil
