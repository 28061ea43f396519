from libc.stdint cimport int32_t

from ..base.common cimport Ints
from .variables cimport RandomVariable, Variables


cdef int narrow(Variables network, const int32_t* conditions, int32_t count, Ints& answers) except -1 nogil
cdef int write_table(Variables network, int32_t index, const int32_t* strides, int32_t* cells) except -1 nogil


cdef inline bint is_sink(const RandomVariable* variable) noexcept nogil:
    """Whether only answers depend on it."""
    return not (variable.has_children or variable.restricted)
