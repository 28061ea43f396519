cimport cython
from libc.stdint cimport int32_t, int64_t
from libcpp.vector cimport vector

from ..base.common cimport Ints, Longs
from ..base.graph cimport Graph
from ..methods.core cimport Core
from ..methods.circuit_writer cimport CircuitWriter
from ..methods.method cimport Method
from ..methods.subformula cimport Known, Subformula
from ..methods.portfolio cimport Portfolio
from .simplify cimport Simplifier


cdef struct Shape:
    void* graph  # which has its template
    int32_t start, stop  # its gates; one more there lists its results
    int32_t method, width
    int64_t work


@cython.final
cdef class CoreCache:
    cdef CircuitWriter writer
    cdef Subformula formula
    cdef Simplifier simplifier
    cdef Core core
    cdef Portfolio portfolio
    cdef Graph keys, templates
    cdef list large  # graphs of one template each
    cdef int64_t large_bytes
    cdef vector[Shape] shapes
    cdef Ints key, results
    cdef Longs counts  # cores by method
    cdef int32_t width

    cdef int32_t solve(self, Graph source, Known known, const int32_t* conjuncts, int32_t count) except -1 nogil
    cdef int solve_together(self, Graph source, Known known, Ints& roots, int64_t limit) except -1 nogil
    cdef int compile_core(self, int64_t limit) except -1 nogil
    cdef int keep(self, Method method, Shape* shape) except -1 nogil
    cdef int instantiate(self, Graph source, Shape* shape, Graph target, bint first_of_shape) except -1 nogil
