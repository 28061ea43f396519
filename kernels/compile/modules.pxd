from libc.stdint cimport int32_t

from ..base.common cimport Bytes
from ..base.graph cimport Graph


cdef int find_modules(
    Graph graph, const int32_t* roots, Py_ssize_t count, const int32_t* variable, Bytes& is_module
) except -1 nogil
