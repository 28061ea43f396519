cimport cython
from libc.stdint cimport int32_t, int64_t
from libcpp.vector cimport vector


cdef struct Segment:
    int32_t graph  # in `Results.graphs`, or -1 while the task is unfinished
    int32_t start, stop  # its gates there, which use no other gate of that graph
    int32_t literal


@cython.final
cdef class Results:
    cdef list graphs
    cdef readonly int64_t size_in_bytes
    cdef vector[Segment] segments  # by task
