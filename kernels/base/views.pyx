"""NumPy arrays over memory that another object owns."""

cimport cython
from cpython.buffer cimport PyBuffer_FillInfo

import numpy as np


@cython.final
cdef class _Memory:
    cdef object owner
    cdef void* start
    cdef Py_ssize_t size

    def __getbuffer__(self, Py_buffer* view, int flags):
        PyBuffer_FillInfo(view, self, self.start, self.size, 1, flags)


cdef object view_of(object owner, const void* start, Py_ssize_t count, dtype):
    """A read-only array of `count` items, which keeps their owner alive."""
    cdef _Memory memory = _Memory()
    memory.owner, memory.start, memory.size = owner, <void*>start, count * np.dtype(dtype).itemsize
    return np.frombuffer(memory, dtype) if count else np.empty(0, dtype)
