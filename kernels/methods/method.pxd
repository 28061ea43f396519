from libc.stdint cimport int32_t, int64_t

from ..base.budget cimport Budget
from ..base.common cimport Ints
from ..base.graph cimport Graph
from .core cimport Core


cdef class Method:
    cdef Core core
    cdef Budget budget
    cdef Graph circuit  # over the core's leaves
    cdef Ints results  # one for each output, or one for the conjunction
    cdef int64_t work, limit, next_check, allowance
    cdef bint started, paused, given_up

    cdef int reset(self) except -1 nogil
    cdef int take_turn(self, int64_t limit, int64_t allowance) except -1 nogil
    cdef int check(self) except -1 nogil
    cdef int start(self) except -1 nogil
    cdef int resume(self) except -1 nogil
    cdef int64_t size_in_bytes(self) noexcept nogil
    cdef int release(self) except -1 nogil

    cdef inline int proceed(self, int64_t work) except -1 nogil:
        """Count work, and return whether the turn goes on."""
        self.work += work
        return self.work < self.next_check or self.check()
