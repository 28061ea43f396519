cimport cython
from libc.stdint cimport int32_t, int64_t, uint64_t

from ..base.common cimport Ints, Words
from ..base.ordering cimport MinFill


@cython.final
cdef class Annealing:
    cdef Ints order, parent  # by vertex, as in `MinFill`: the cheapest tree of the last run
    cdef int32_t width, fixed_width  # of the whole tree, and of the part that does not move
    cdef int64_t work

    cdef Ints vertices, places  # the vertices that may move, and by vertex its place among them or -1
    cdef int32_t count, words  # of places, the last of which is above all roots; and of a set of places
    cdef Words adjacent, separators
    cdef Ints above, first_child, next_sibling, sizes, best_above
    cdef double cost, best_cost
    cdef int32_t sweeps, sweep
    cdef uint64_t random

    cdef int load(self, MinFill ordering, Ints& edges) except -1 nogil
    cdef int choose_vertices(self, MinFill ordering) except -1 nogil
    cdef int start(self, int32_t sweeps) except -1 nogil
    cdef int run(self, int64_t limit) except -1 nogil
    cdef bint rotate(self, int32_t lower, double heat) noexcept nogil
    cdef void adopt(self, int32_t upper, int32_t lower) noexcept nogil
    cdef int restore_best(self) except -1 nogil
