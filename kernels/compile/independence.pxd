from libc.stdint cimport int32_t

from ..base.budget cimport Budget
from ..base.common cimport Bytes, Ints
from ..base.graph cimport Graph


cdef int keep_independent(
    Graph graph, Ints& variable, Ints& heaviest, Bytes& candidates, Budget budget
) except -1 nogil
