cimport cython
from libc.stdint cimport int32_t, uint64_t
from libcpp.vector cimport vector

from ..base.common cimport Bytes, Ints, Longs
from .core cimport Core
from .decomposition cimport Decomposition
from .potentials cimport Potentials


cdef struct Scope:
    int32_t following  # the next potential in its bucket
    int32_t last_flag
    uint64_t levels  # a bit for each, modulo 64
    double waste  # a bound on how many times larger it is for the merging that was skipped


@cython.final
cdef class Elimination(Potentials):
    cdef Core original
    cdef Decomposition decomposition
    cdef bint planned
    cdef Ints order  # of nodes; a variable is named by its first leaf
    cdef Ints level, node_at  # a node's first level of values; and by half a level, its node
    cdef Ints bucket  # by node: its first potential, or -1
    cdef vector[Scope] scopes  # by potential, as in `held`
    cdef Bytes required  # by literal: whether it is a conjunct
    cdef Ints marks  # by literal: the mark of the output that it is, or TRUE
    cdef Ints marked  # the outputs, and with no conjuncts their negations too
    cdef Ints operands_left, branches
    cdef Ints absences  # of the group being eliminated: the negated tuples from which something follows
    cdef Longs flags
    cdef int32_t step, next_operand
    cdef Scope scope  # of the potential being made

    cdef int plan(self) except -1 nogil
    cdef int lay_out(self) except -1 nogil
    cdef int write_results(self, int32_t root) except -1 nogil
    cdef int32_t join_bucket(self, int32_t node) except -1 nogil
    cdef int join_closest(self) except -1 nogil
    cdef int32_t combine(self, int32_t leaf, int32_t a, int32_t b, Scope* scope) except -1 nogil
    cdef int tidy(self) except -1 nogil
    cdef int32_t eliminate_gate(self, int32_t node, int32_t joined) except -1 nogil
    cdef int32_t eliminate_variable(self, int32_t node, int32_t joined) except -1 nogil
    cdef int32_t holds(self, int32_t literal) except -1 nogil
    cdef int32_t consequences(self, int32_t first, int32_t chosen, int32_t absent) except -1 nogil
