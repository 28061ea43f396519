from ..base.common cimport Bytes, Ints
from ..base.graph cimport Graph


cdef int find_separated(Graph graph, Ints& variable, Bytes& separated) except -1 nogil
