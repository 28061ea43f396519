from libc.stdint cimport int32_t
from libcpp.vector cimport vector

from .contractions cimport Axis


cdef int list_offsets(const Axis* axes, int32_t count, bint summed, vector[Axis]& offsets) except -1 nogil
