cimport cython
from libc.stdint cimport int32_t, int64_t, uint64_t
from libcpp.vector cimport vector

from .common cimport Bytes, Ints, Longs, Words


@cython.final
cdef class MinFill:
    cdef Ints order  # the vertices eliminated so far
    cdef Ints parent  # in the elimination tree, or -1; valid once all are eliminated
    cdef int32_t width
    cdef int64_t work
    cdef int32_t patience  # Each vertex still above a vertex adds this many fill edges to its score.
    cdef bint sweeping  # grow one eliminated region, which suits grids and other lattices
    cdef Ints weight  # by vertex; it may be changed between `start` and the first edge

    cdef Bytes on_front
    cdef vector[Ints] neighbours, below
    cdef Ints degree, above, touched
    cdef Longs missing, around  # by vertex: the weight of the edges that its neighbours lack, and their own weight
    cdef Words edges, keys, heap
    cdef size_t edge_count

    cdef int start(self, int32_t count) except -1 nogil
    cdef int connect(self, int32_t a, int32_t b) except -1 nogil
    cdef int connect_below(self, int32_t upper, int32_t lower) except -1 nogil
    cdef int run(self, int64_t limit) except -1 nogil
    cdef int64_t size_in_bytes(self) noexcept nogil
    cdef int eliminate(self, int32_t vertex) except -1 nogil
    cdef void forget_eliminated(self, int32_t vertex) noexcept nogil
    cdef int rank(self, int32_t vertex) except -1 nogil
    cdef int grow_edges(self) except -1 nogil
