cimport cython
from libc.stdint cimport int32_t, int64_t

from .common cimport Ints
from .graph cimport Graph


@cython.final
cdef class Overlap:
    cdef readonly object labels
    cdef Ints sizes  # The number of nodes in each part.

    cdef Graph graph
    cdef Ints part  # by node, the part that it meets: one, NO_PART or SEVERAL
    cdef Ints stack, node_seen, part_seen
    cdef int32_t visit

    cdef int connect(
        self, const int32_t[::1] group, int32_t groups, const int32_t[::1] literals, Ints& sets
    ) except -1 nogil
    cdef int label_nodes(self, Ints& sets) except -1 nogil
    cdef int64_t meet(self, int32_t literal, Ints& met) except -1 nogil
