cimport cython
from libc.stdint cimport int32_t, int64_t
from libcpp.vector cimport vector

from ..base.common cimport Bytes, Floats, Ints, Longs
from .core cimport Core

cdef enum:  # the state of a literal
    OPEN = 0
    HOLDS = 1
    FAILS = 2


@cython.final
cdef class Propagation:
    cdef Ints offsets, literals  # the core's clauses, then those learned
    cdef int32_t given  # how many are the core's
    cdef Bytes state  # by literal
    cdef Ints trail
    cdef Floats activity  # by node: its part in recent conflicts
    cdef int64_t steps

    cdef vector[Ints] watches  # by literal: pairs of a clause, and a literal that may satisfy it
    cdef Ints reason, position  # by node: the clause that implied it, and its place on the trail
    cdef Ints facts, lesson
    cdef Bytes seen
    cdef Ints last_use  # by clause: the conflict that it last took part in
    cdef int32_t conflicts
    cdef Ints phase  # By node, this is the literal that `refutes` last gave it.
    cdef Ints met  # By node, this is the last conflict that it took part in.
    cdef Ints queue, decisions
    cdef Longs ranked

    cdef int load(self, Core core) except -1 nogil
    cdef int close_clause(self) except -1 nogil
    cdef int assume(self, int32_t literal) except -1 nogil
    cdef int refutes(self, const int32_t* nodes, int32_t count, int32_t start) except -1 nogil
    cdef void retreat(self, size_t length) noexcept nogil
    cdef bint is_redundant(self, int32_t node) noexcept nogil
    cdef int enqueue(self, int32_t literal, int32_t reason) except -1 nogil
    cdef int32_t propagate(self, size_t done) except -2 nogil
    cdef int learn(self, int32_t clause, int32_t start) except -1 nogil
    cdef void age(self) noexcept nogil
    cdef void undo(self, size_t length) noexcept nogil
