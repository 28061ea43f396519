from .equations cimport Equations


cdef int solve_equations(Equations system) except -1 nogil
