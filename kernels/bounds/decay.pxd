cimport cython
from libc.stdint cimport int32_t, int64_t
from libcpp.vector cimport vector

from ..base.common cimport Ints
from .chance cimport Chance
from .clauses cimport Clauses
from .residual cimport Residual


cdef struct Clause:
    Chance coin  # The probability of the clause's atoms that occur nowhere else.
    const int32_t* variables
    int32_t size
    bint active


cdef struct Occurrence:  # a literal that shares its tuple or group with another occurrence
    Chance chance
    Chance ceiling  # An upper bound on its chance, whatever else is pinned and whichever clauses must not fire.
    int32_t start, stop  # its clauses
    int32_t rival  # the next in a ring of the literals that exclude each other
    int32_t cost  # the clauses of the whole ring
    int32_t state
    double rest  # the chance that no literal of the ring holds
    double least  # its weight is never less
    Chance raised  # With this chance, an upper bound may treat it as independent of its rivals.


@cython.final
cdef class Decay:
    cdef Residual residual
    cdef Clauses source
    cdef vector[Clause] clauses
    cdef vector[Occurrence] variables
    cdef Ints members, occurrences, trail
    cdef Ints uses, ranks  # by literal of the residual
    cdef double mass, threshold, mean_cost
    cdef int64_t last_work

    cdef int bound(self, int32_t root, double work, Chance* floors) except -1 nogil
    cdef int orient(self) except -1 nogil
    cdef int link_rivals(self, const Ints& ring, double rest) except -1 nogil
    cdef int prepare(self, bint upper) except -1 nogil
    cdef void set_ceilings(self) noexcept nogil
    cdef int dissociate(self, Chance* some) except -1 nogil
    cdef int some_clause(self, bint upper, double work, Chance* some) except -1 nogil
    cdef int fires(self, const Clause* clause, bint upper, double weight, int depth, Chance* chance) except -1 nogil
    cdef int holds(self, Occurrence* variable, bint upper, double weight, int depth, Chance* chance) except -1 nogil
    cdef double quiet(self, Occurrence* variable, bint upper, double weight, int depth) except -1 nogil
    cdef void set_ring(self, Occurrence* variable, int32_t state) noexcept nogil
