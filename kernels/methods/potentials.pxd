cimport cython
from libc.stdint cimport int32_t

from ..base.common cimport FALSE, TRUE, UNDEFINED, Floats, Ints
from ..base.graph cimport Graph
from .diagrams cimport TERMINAL, Diagrams

cdef enum:
    TOTAL = 1  # a diagram's spare bit: it has no flag, and its terminals are defined everywhere
    NO = 4 * FALSE + TERMINAL + TOTAL
    YES = 4 * TRUE + TERMINAL + TOTAL
    NOTHING = 4 * UNDEFINED + TERMINAL
    FLAG = 1  # the low bit of a level


cdef class Potentials(Diagrams):
    cdef Graph choices  # the operands that `choose_on` has met
    cdef Ints chosen, operands
    cdef bint plain  # the operation under way looks nothing up and merges nothing
    cdef Ints measured_at
    cdef Floats tree_size
    cdef int32_t measurements, distinct

    @cython.final
    cdef int32_t terminal(self, int32_t literal, bint total) except -1 nogil

    @cython.final
    cdef int32_t branch(self, int32_t level, int32_t low, int32_t high) except -1 nogil

    @cython.final
    cdef int32_t cofactor(self, int32_t diagram, int32_t level, bint high) noexcept nogil

    @cython.final
    cdef int32_t join(self, int32_t a, int32_t b) except -1 nogil

    @cython.final
    cdef int32_t merge(self, int32_t a, int32_t b, bint total) except -1 nogil

    @cython.final
    cdef int32_t select(self, int32_t condition, int32_t a, int32_t b) except -1 nogil

    @cython.final
    cdef int32_t decide_on(self, int32_t leaf, int32_t a, int32_t b) except -1 nogil
    cdef double redundancy(self, int32_t a, int32_t b) except -1 nogil

    @cython.final
    cdef double measure(self, int32_t diagram) noexcept nogil
    cdef int32_t choose_on(self, int32_t first_leaf, const int32_t* diagrams, int32_t count) except -1 nogil
    cdef int32_t choose_among_operands(self, int32_t first_leaf, int32_t count) except -1 nogil
