cimport cython
from libc.stdint cimport int32_t, int64_t

from ..base.budget cimport Budget
from ..base.common cimport Bytes, Floats, Ints, Longs
from ..base.graph cimport Graph


@cython.final
cdef class JobPlan:
    cdef Graph graph
    cdef Budget budget
    cdef int32_t first_numerator, placeholder_shift
    cdef int32_t first_sum, sum_count  # the placeholders for partial sums of groups, which follow those for gates
    cdef Ints roots, variable
    cdef Ints tasks  # the gates to compile; those of one job are adjacent
    cdef Ints job_offsets
    cdef Floats efforts  # by job: about the edges that its tasks have, each counted alone
    cdef Ints stops  # by gate: the placeholder of a shared module, or -1; empty if there is none
    cdef Ints order  # for assembly: positions in `tasks`, and complemented independent gates

    cdef Bytes uses
    cdef Ints heaviest
    cdef Floats size

    cdef int count_uses(self) except -1 nogil
    cdef int find_shared_modules(self) except -1 nogil
    cdef bint is_wanted(self, int32_t gate) noexcept nogil
    cdef int find_independent(self, Bytes& independent) except -1 nogil
    cdef int confirm(self, Bytes& candidates) except -1 nogil
    cdef int list_work(self, Bytes& independent) except -1 nogil
    cdef int add_jobs(self, Longs& keyed, Ints& seen) except -1 nogil
