cimport cython
from libc.stdint cimport int32_t, int64_t
from libcpp.vector cimport vector

from ..base.common cimport Ints, Longs
from ..base.graph cimport Graph
from ..base.table cimport Table
from ..methods.circuit_writer cimport CircuitWriter
from ..methods.subformula cimport Known
from .core_cache cimport CoreCache


cdef struct Term:
    int32_t start, stop  # in `literals`


cdef struct Step:
    int32_t action
    int32_t start, stop  # the terms to factor, or from where on to combine results


@cython.final
cdef class ReadOnce:
    cdef CircuitWriter writer
    cdef CoreCache cores
    cdef Table numbers
    cdef Graph gates  # terms as gates: to tell equal ones, and to hand over what does not factor
    cdef Ints literals, leaves, variable, results, parts, sizes, copied, heads, links, holders
    cdef vector[Term] terms, moved
    cdef vector[Step] steps
    cdef Longs marks  # by literal; anything below `clock` is stale
    cdef int64_t clock

    cdef int load(self, Graph source, Known known, const int32_t* conjuncts, int32_t count) except -1 nogil
    cdef int32_t solve(self) except -1 nogil
    cdef int factor(self, int32_t start, int32_t stop) except -1 nogil
    cdef int take_common(self, int32_t start, int32_t stop) except -1 nogil
    cdef int split_parts(self, int32_t start, int32_t stop) except -1 nogil
    cdef int lay_out(self, int32_t count) except -1 nogil
    cdef int32_t drop_subsumed(self, int32_t start, int32_t stop) except -1 nogil
    cdef int split_product(self, int32_t start, int32_t stop) except -1 nogil
    cdef int mark_first_factor(self, int32_t start, int32_t stop) except -1 nogil
    cdef int32_t gate_of(self, Term term) except -1 nogil
    cdef int is_new(self, Term term) except -1 nogil
