cimport cython
from libc.stdint cimport int32_t, int64_t
from libcpp.map cimport map
from libcpp.queue cimport priority_queue
from libcpp.set cimport set
from libcpp.utility cimport pair
from libcpp.vector cimport vector

from ..base.budget cimport Budget
from ..base.common cimport FIRST_LEAF, Bytes, Ints
from ..base.graph cimport Graph
from ..base.ordering cimport MinFill

ctypedef pair[int32_t, int32_t] Pair


@cython.final
cdef class Equations:
    cdef Graph lineage
    cdef Graph products
    cdef Budget budget
    cdef MinFill ordering
    cdef vector[map[int32_t, int32_t]] terms  # for each unknown, from product to guard
    cdef vector[set[Pair]] uses  # for each unknown, the (unknown, product) of the open terms that contain it
    cdef priority_queue[pair[int64_t, int32_t]] cheapest
    cdef Bytes wanted, closed
    cdef Ints eliminated, values, factors, scratch
    cdef int64_t open_terms, non_linear_terms, since_poll

    cdef int reset(self, int32_t count) except -1 nogil
    cdef int32_t product_of(self, Ints& unknowns) except -1 nogil
    cdef int add(self, int32_t unknown, int32_t product, int32_t guard) except -1 nogil
    cdef int contract_links(self) except -1 nogil
    cdef int eliminate_up_to(self, int64_t terms, bint spare_wanted) except -1 nogil
    cdef int iterate(self) except -1 nogil
    cdef int substitute_back(self) except -1 nogil

    cdef int expand(self, int32_t product) except -1 nogil
    cdef int index(self, int32_t unknown, int32_t product, bint present) except -1 nogil
    cdef int64_t cost_of(self, int32_t unknown) noexcept nogil
    cdef int is_link(self, int32_t unknown) except -1 nogil
    cdef int queue(self, int32_t unknown) except -1 nogil
    cdef int queue_all(self) except -1 nogil
    cdef int32_t take_cheapest(self, bint spare_wanted) except -2 nogil
    cdef int eliminate(self, int32_t unknown) except -1 nogil
    cdef int32_t evaluate(self, int32_t unknown) except -1 nogil
    cdef int charge(self, int64_t work) except -1 nogil


cdef inline int32_t unknown_in(int32_t product) noexcept nogil:
    """The unknown of a product that has just one."""
    return (product >> 1) - FIRST_LEAF
