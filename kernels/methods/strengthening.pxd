cimport cython
from libc.stdint cimport int32_t, int64_t
from libcpp.vector cimport vector

from ..base.budget cimport Budget
from ..base.common cimport Ints
from .core cimport Core
from .propagation cimport Propagation


@cython.final
cdef class Strengthener:
    cdef Core core
    cdef Budget budget
    cdef Propagation solver
    cdef vector[Ints] clauses
    cdef Ints equal  # For each node, this is an earlier literal that it equals, or its own.
    cdef int64_t work, next_poll
    cdef bint contradicted

    cdef bint suits(self) noexcept nogil
    cdef int run(self) except -1 nogil
    cdef int32_t leader(self, int32_t literal) noexcept nogil
    cdef int settle(self, int32_t literal) except -1 nogil
    cdef int may_go_on(self, int64_t limit) except -1 nogil
    cdef int probe(self, int64_t limit) except -1 nogil
    cdef int vivify(self, Ints& clause) except -1 nogil
    cdef int drop_subsumed(self) except -1 nogil
    cdef int write_core(self) except -1 nogil
