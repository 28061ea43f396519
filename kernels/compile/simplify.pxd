cimport cython
from libc.stdint cimport int32_t

from ..base.common cimport Ints, Longs
from ..base.graph cimport Graph
from ..methods.circuit_writer cimport CircuitWriter
from ..methods.subformula cimport Subformula


@cython.final
cdef class Simplifier:
    cdef CircuitWriter writer
    cdef Subformula formula
    cdef Graph scratch
    cdef Ints uses, images, classes, splits, inputs, leaves
    cdef Longs alike  # a class above a literal

    cdef int simplify(self) except -1 nogil
    cdef int count_uses(self) except -1 nogil
    cdef int32_t merge_twins(self) except -1 nogil
    cdef int32_t merge_siblings(self) except -1 nogil
    cdef int32_t merge(self, bint disjoin) except -1 nogil
    cdef int32_t count_repeated_conjuncts(self) noexcept nogil
    cdef int rebuild(self) except -1 nogil
    cdef bint is_pure(self, int32_t literal) noexcept nogil
