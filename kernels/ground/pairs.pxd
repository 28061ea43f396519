from libc.stdint cimport int32_t
from libcpp.vector cimport vector

from ..base.common cimport Ints
from ..base.graph cimport Graph
from .equations cimport Pair
from .marks cimport MarkedPair


cdef struct PairTerm:
    int32_t source, target
    Ints guards


cdef int mark_pairs(Graph lineage, vector[PairTerm]& terms, int32_t count, MarkedPair* formula) except -1 nogil
cdef int is_ranking(vector[vector[Pair]]& stars, int32_t count) except -1 nogil
