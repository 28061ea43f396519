from .equations cimport Equations


cdef int close_along_frontier(Equations system) except -1 nogil
