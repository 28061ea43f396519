cimport cython
from libc.stdint cimport int32_t, int64_t
from libcpp.vector cimport vector

from .circuit_writer cimport CircuitWriter
from .apply cimport Apply
from .core cimport Core
from .eliminate cimport Elimination
from .frontier cimport Frontier
from .strengthening cimport Strengthener


cdef struct Competitor:
    void* method  # a Method, to be reached without the GIL
    double share  # This is its share in the current round.
    int32_t shares[3]
    bint dense_start, follows_order, is_obdd


@cython.final
cdef class Portfolio:
    cdef CircuitWriter writer
    cdef Core core
    cdef Elimination elimination
    cdef Frontier frontier
    cdef Strengthener strengthener
    cdef int64_t spent  # This is the work of all methods in the current race.
    cdef readonly list names
    cdef list methods
    cdef vector[Competitor] competitors

    cdef int32_t find_winner(self, int64_t limit) except -2 nogil
    cdef int32_t race(self, int64_t limit, int32_t kind) except -2 nogil
    cdef double handicap(self, Apply method) noexcept nogil
    cdef bint is_too_wide(self) noexcept nogil
    cdef bint is_ordering(self) noexcept nogil
    cdef int give_turn(self, int32_t i, int64_t work, int64_t limit) except -1 nogil
    cdef double share_of(self, Competitor competitor, int32_t kind) noexcept nogil
    cdef int32_t width(self) noexcept nogil
    cdef int release(self) except -1 nogil
