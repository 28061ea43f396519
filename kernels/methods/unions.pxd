cimport cython
from libc.stdint cimport int32_t, int64_t
from libcpp.vector cimport vector

from ..base.common cimport Ints
from .method cimport Method


cdef struct Subset:
    int32_t left, right  # its halves
    int32_t inside, outside  # whether a literal in it holds, and one of its range that is not in it; -1 until needed


@cython.final
cdef class Unions(Method):
    cdef vector[Subset] subsets
    cdef Ints literals  # in the order of their blocks
    cdef Ints places  # by leaf: where its literal is among those
    cdef Ints starts, masks, full, empty  # by block: its first literal, its clauses, and its two extreme subsets
    cdef Ints roots  # by node and block
    cdef Ints chosen, decided
    cdef int32_t least_variables, step, answer_bit

    cdef int find_blocks(self) except -1 nogil
    cdef int32_t new_subset(self, int32_t left, int32_t right) except -1 nogil
    cdef int32_t uniform(self, int32_t low, int32_t high, bint full) except -1 nogil
    cdef int32_t insert(
        self, int32_t subset, int32_t full, int32_t low, int32_t high, const int32_t* first, const int32_t* last
    ) except -1 nogil
    cdef int32_t unite(self, int32_t a, int32_t b, int32_t empty) except -1 nogil
    cdef int add_node(self, int32_t node) except -1 nogil
    cdef int32_t any_of(self, int32_t subset, bint inside) except -1 nogil
    cdef int32_t expand(self, int32_t output, int32_t block, int32_t unmet) except -1 nogil
