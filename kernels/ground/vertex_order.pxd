from libc.stdint cimport int32_t
from libcpp.vector cimport vector

from ..base.common cimport Ints
from .equations cimport Equations

cdef enum:
    WIDEST = 20  # No compiler gets through a wider frontier, and elimination makes less lineage.
    MOST_ANSWER_GATES = 1 << 22  # Each answer adds a row of gates to every edge. Past this, elimination is smaller.

ctypedef vector[Ints] Lists


cdef int32_t treewidth(Equations system, Lists& neighbours) except -1 nogil
cdef int order_vertices(
    Equations system, Lists& neighbours, Ints& vertices, int32_t staying, int32_t widest, Ints& best
) except -1 nogil
