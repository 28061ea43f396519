cimport cython
from libc.stdint cimport int32_t, int64_t

from ..base.budget cimport Budget
from ..base.common cimport FIRST_LEAF, Ints
from ..base.graph cimport Graph
from ..base.table cimport Table


@cython.final
cdef class CircuitWriter:
    cdef Graph graph
    cdef Budget budget
    cdef int64_t work, limit, allowance, next_poll

    cdef const int32_t[::1] group, member_offsets, members
    cdef int32_t grouped_end  # one past the last node that may be a tuple in a group
    cdef int32_t first_sum  # the placeholder for the first partial sum, or 0 to write the sums themselves
    cdef Ints sums, terms
    cdef Table firsts

    cdef int check(self) except -1 nogil
    cdef int32_t all_of(self, int32_t* inputs, int32_t count) except -1 nogil
    cdef int32_t any_of(self, int32_t* inputs, int32_t count) except -1 nogil
    cdef int32_t alone(self, int32_t literal) except -1 nogil
    cdef int32_t rest(self, const int32_t* chosen, int32_t count) except -1 nogil
    cdef int add_ranges(self, int32_t start, int32_t stop, const int32_t* left_out, int32_t count) except -1 nogil
    cdef int32_t sum_of(self, int32_t start, int32_t stop) except -1 nogil
    cdef int32_t sum_named(self, int32_t middle) except -1 nogil
    cdef int find_variables(self, Ints& leaves, Ints& variable) except -1 nogil

    cdef inline int32_t group_of(self, int32_t literal) noexcept nogil:
        return self.group[(literal >> 1) - FIRST_LEAF] if FIRST_LEAF <= literal >> 1 < self.grouped_end else -1

    cdef inline int spend(self, int64_t work) except -1 nogil:
        self.work += work
        return self.check() if self.work > self.next_poll else 0
