cimport cython
from libc.stdint cimport int32_t, int64_t
from libcpp.vector cimport vector

from ..base.common cimport Bytes, Ints
from ..base.graph cimport Graph
from .families cimport Families, Term


cdef struct Entry:
    int32_t row, state
    int32_t literal  # of the circuit: its weight is the probability of the state in that row


cdef struct RandomVariable:
    Ints parents  # rows count through their states, with the last parent's changing fastest
    vector[Entry] entries
    Ints owners  # by row: the source that decides it, a negative number if it is certain, or 0 if no state holds
    Ints sole_states  # by row, if its parents determine it: the state that holds in that row alone, or -1
    int32_t size  # its number of states
    int32_t terms  # of the families that made it a table of alternatives; 0 for a plain gate
    int32_t rival  # the latest variable before it with the same parents, or 0
    bint closed  # it has a state in every world, and takes no more
    bint has_children

    # These are set by `domains`.
    Ints places  # by state: its place among those that are left, or -1
    int32_t left  # the number of those
    bint asked  # an answer or a condition depends on it
    bint restricted  # conditions rule out a state, so that its rows no longer sum to 1


cdef struct Meaning:
    int32_t variable
    int32_t start, stop  # the states in which the head holds, in `states`


@cython.final
cdef class Variables:
    cdef Families families
    cdef vector[RandomVariable] variables  # those of one component, parents first; variable 0 has one state
    cdef vector[Meaning] meanings  # by head
    cdef Ints states
    cdef int64_t term_count, work, limit, since_poll

    cdef bint has_functions  # whether some variable with many states is a function of its parents
    cdef Graph scopes
    cdef Ints latest  # by scope: the last variable with those parents
    cdef Ints scope, strides, rows, owners, allowed
    cdef Bytes mask
    cdef vector[Entry] entries

    cdef int find(self, int32_t component, int64_t term_count, int64_t limit) except -1 nogil
    cdef int tabulate(self, const Term* terms, int32_t count) except -1 nogil
    cdef int recognise_states(self, Term* terms, int32_t count) except -1 nogil
    cdef int recognise_state(self, Term* term, int32_t index) except -1 nogil
    cdef int32_t find_scope(self, const Term* terms, int32_t count) except -1 nogil
    cdef int list_rows(self, Term term) except -1 nogil
    cdef int32_t variable_for_entries(self, int32_t rows) except -1 nogil
    cdef int take_apart(self, const Term* terms, int32_t count) except -1 nogil
    cdef int32_t chain(self, Ints& literals, bint disjoin, int32_t head) except -1 nogil
    cdef int32_t new_head(self) except -1 nogil
    cdef int close(self, int32_t index) except -1 nogil
    cdef int find_sole_states(self, int32_t index) except -1 nogil
    cdef int mark_states(self, int32_t literal) except -1 nogil
    cdef int proceed(self, int64_t work) except -1 nogil
