from libc.stdint cimport int32_t
from libcpp.vector cimport vector

from .equations cimport Equations
from .marks cimport MarkedPair
from .undirected cimport Edge
from .vertex_order cimport Lists


cdef int connect_all_pairs(Equations system, vector[Edge]& edges, int32_t vertices, Lists& connected) except -1 nogil
cdef int32_t from_pairs(Equations system, MarkedPair& formula, Lists& connected) except -1 nogil
