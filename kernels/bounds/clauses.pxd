cimport cython
from libc.stdint cimport int32_t

from ..base.common cimport Ints
from .residual cimport Residual


@cython.final
cdef class Clauses:
    cdef Ints starts, literals
    cdef Ints clause, seen

    cdef int load(self, Residual residual, int32_t root, double limit) except -1 nogil
    cdef int keep(self, Residual residual, const Ints& chosen) except -1 nogil

    cdef inline int32_t count(self) noexcept nogil:
        return self.starts.size() - 1
