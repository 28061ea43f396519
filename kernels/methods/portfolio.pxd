cimport cython
from libc.stdint cimport int32_t, int64_t
from libcpp.vector cimport vector

from .circuit_writer cimport CircuitWriter
from .core cimport Core
from .eliminate cimport Elimination
from .frontier cimport Frontier
from .strengthening cimport Strengthener


cdef struct Competitor:
    void* method  # a Method, to be reached without the GIL
    int32_t shares[3]
    bint dense_start, follows_order


@cython.final
cdef class Portfolio:
    cdef CircuitWriter writer
    cdef Core core
    cdef Elimination elimination
    cdef Frontier frontier
    cdef Strengthener strengthener
    cdef readonly list names
    cdef list methods
    cdef vector[Competitor] competitors

    cdef int32_t find_winner(self, int64_t limit) except -2 nogil
    cdef int32_t race(self, int64_t limit, int32_t kind) except -2 nogil
    cdef bint is_ordering(self) noexcept nogil
    cdef double share_of_elimination(self, int64_t spent) noexcept nogil
    cdef int32_t width(self) noexcept nogil
    cdef int release(self) except -1 nogil
