from libc.stdint cimport int32_t

from ..base.common cimport Floats, Ints
from .residual cimport Residual


cdef int factor(Residual residual, Ints& factors) except -1 nogil
cdef int branch(Residual residual, Ints& cases, Floats& weights) except -1 nogil
