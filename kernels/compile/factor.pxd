cimport cython
from libc.stdint cimport int32_t

from ..base.common cimport Bytes, Ints, Longs
from ..base.graph cimport Graph
from ..methods.circuit_writer cimport CircuitWriter
from ..methods.subformula cimport Known, Subformula
from .core_cache cimport CoreCache
from .readonce cimport ReadOnce


@cython.final
cdef class Factoriser:
    cdef CircuitWriter writer
    cdef CoreCache cores
    cdef ReadOnce flat
    cdef Subformula whole
    cdef Bytes is_module
    cdef Ints solved, owner, parts, stack, conjuncts, results
    cdef Longs by_part

    cdef int32_t compile(self, Graph source, Known known, int32_t gate) except -1 nogil
    cdef int32_t compile_module(self, int32_t gate) except -1 nogil
