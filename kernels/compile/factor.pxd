cimport cython
from libc.stdint cimport int32_t

from ..base.common cimport Bytes, Ints, Longs
from ..base.graph cimport Graph
from ..methods.draft cimport Draft
from ..methods.piece cimport Known, Piece
from .core_cache cimport Cores
from .readonce cimport ReadOnce


@cython.final
cdef class Factorer:
    cdef Draft draft
    cdef Cores cores
    cdef ReadOnce flat
    cdef Piece whole
    cdef Bytes is_module
    cdef Ints solved, owner, parts, stack, conjuncts, results
    cdef Longs by_part

    cdef int32_t compile(self, Graph source, Known known, int32_t gate) except -1 nogil
    cdef int32_t compile_module(self, int32_t gate) except -1 nogil
