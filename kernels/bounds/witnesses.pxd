from .chance cimport Chance
from .residual cimport Residual


cdef int bound_by_witnesses(Residual residual, Chance* floors) except -1 nogil
