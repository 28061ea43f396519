from libc.stdint cimport int32_t
from libcpp.vector cimport vector

from ..base.common cimport Ints
from ..base.graph cimport Graph


cdef struct Edge:
    int32_t tail, head, guard


cdef int as_undirected(Graph lineage, vector[Edge]& edges, Ints& vertex_of) except -1 nogil
