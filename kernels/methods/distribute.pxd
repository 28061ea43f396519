from .core cimport Core


cdef int distribute(Core core, Core result) except -1 nogil
