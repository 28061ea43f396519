from libc.stdint cimport int32_t

from ..base.budget cimport Budget
from ..base.common cimport Ints


cdef int32_t split_strongly(
    int32_t count, const int32_t* offsets, const int32_t* targets, const int32_t* roots, Py_ssize_t root_count,
    Ints& order, Ints& component, Budget budget
) except -1 nogil
