cimport cython
from libc.stdint cimport int64_t


@cython.final
cdef class Budget:
    cdef readonly double deadline
    cdef readonly int64_t memory
    cdef public bint cancelled
    cdef object on_poll

    cdef int poll(self) except -1 nogil
    cdef int afford(self, int64_t size) except -1 nogil


cdef inline int spend(Budget budget, int64_t* since_poll, int64_t work) except -1 nogil:
    """Count work in the caller's own counter, and poll every few milliseconds' worth."""
    since_poll[0] += work
    if since_poll[0] > 1 << 19:
        since_poll[0] = 0
        budget.poll()
    return 0
