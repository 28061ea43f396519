cimport cython
from libc.stdint cimport int32_t

from ..base.common cimport Bytes, Ints
from .coverage cimport Coverage


@cython.final
cdef class Disjointness(Coverage):
    cdef Bytes sides  # by node
    cdef Ints pieces  # by instant and side: a literal, or FALSE
    cdef Ints pairs, clauses  # the conjuncts that deny two pieces, and those that require one
    cdef Bytes required  # by instant and side
    cdef Ints marks  # by literal
    cdef int32_t instant, idle

    cdef int find_pairs(self) except -1 nogil
    cdef int find_required(self) except -1 nogil
    cdef int find_sides(self) except -1 nogil
    cdef int find_instants(self) except -1 nogil
    cdef int pass_instant(self) except -1 nogil
    cdef int extend(self, int32_t node, int32_t low, int32_t high, int32_t last, int32_t literal) except -1 nogil
    cdef int retire(self, int32_t node, int32_t low, int32_t high) except -1 nogil
