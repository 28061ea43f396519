from libc.stdint cimport int32_t

from ..base.budget cimport Budget
from ..base.common cimport Ints
from ..base.graph cimport Graph


cdef int differentiate(Graph circuit, int32_t root, Ints& marks, Budget budget) except -1 nogil
