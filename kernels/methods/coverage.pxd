from libc.stdint cimport int32_t, int64_t
from libcpp.utility cimport pair
from libcpp.vector cimport vector

from ..base.common cimport Bytes, Ints
from .method cimport Method

ctypedef pair[int32_t, int32_t] Run  # from one clause up to another


cdef struct Span:
    int32_t first, end  # the clauses that a literal satisfies
    int32_t literal


cdef class Coverage(Method):
    cdef vector[Span] spans
    cdef Ints events, pending  # by node of the tree
    cdef Ints extended, successes, failures
    cdef Bytes reached  # by state
    cdef int32_t least_depth, clause_count, step, lowest, absent

    cdef int suits(self) except -1 nogil
    cdef int find_clauses(self, Ints& clauses) except -1 nogil
    cdef int find_runs(self, vector[vector[Run]]& runs) except -1 nogil
    cdef int find_spans(self, vector[vector[Run]]& runs) except -1 nogil
    cdef int64_t depth(self) noexcept nogil
    cdef int add_span(self, Span span) except -1 nogil
    cdef int update(self, int32_t node, int32_t low, int32_t high, Span span) except -1 nogil
    cdef int hand_down(self, int32_t node) except -1 nogil
    cdef int narrow(self, int32_t node, int32_t condition) except -1 nogil
    cdef int32_t extension(self, int32_t literal) except -1 nogil
