cimport cython
from libc.stdint cimport int32_t

from ..base.common cimport Ints, Longs
from .diagrams cimport Diagrams
from .variable_orders cimport Style


@cython.final
cdef class Apply(Diagrams):
    cdef Style style
    cdef Longs milestones  # This has the work that was done by the end of each step.
    cdef Ints order, variable_at, first_level, uses
    cdef Longs by_level
    cdef int32_t step, base, next_operand, combined
    cdef bint gathered
    cdef Longs waiting  # These pairs of diagrams are being conjoined, and each needs the next.

    cdef int32_t conjoin(self, int32_t a, int32_t b) except -1 nogil
    cdef int32_t conjoin_recursively(self, int32_t a, int32_t b) except -1 nogil
    cdef int conjoin_all(self, const int32_t* literals, int32_t count) except -1 nogil
    cdef double lag_behind(self, Apply other) noexcept nogil
    cdef int32_t outcome(self, int32_t variable, int32_t code) except -1 nogil
    cdef int write_circuit(self) except -1 nogil
    cdef int32_t follow(self, int32_t diagram, int32_t variable, int32_t code) noexcept nogil
