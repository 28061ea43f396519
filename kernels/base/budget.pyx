"""Limits on time and memory, and the way Ctrl-C reaches a kernel.

A kernel counts its work and polls now and then. A poll raises KeyboardInterrupt or TimeoutError; `afford` raises
MemoryError, as a failed allocation does. Python delivers signals to the main thread only, so whoever waits for
workers sets `cancelled` to stop them.
"""

cimport cython
from cpython.exc cimport PyErr_CheckSignals

from time import monotonic


@cython.final
cdef class Budget:
    def __init__(self, timeout=None, memory=None, on_poll=None):
        self.deadline = float("inf") if timeout is None else monotonic() + timeout
        self.memory = 1 << 62 if memory is None else min(memory, 1 << 62)
        self.on_poll = on_poll

    def check(self):
        """Raise if the work should stop."""
        PyErr_CheckSignals()
        if self.cancelled:
            raise KeyboardInterrupt
        if monotonic() > self.deadline:
            raise TimeoutError
        if self.on_poll is not None:
            self.on_poll()

    cdef int poll(self) except -1 nogil:
        with gil:
            self.check()
        return 0

    cdef int afford(self, int64_t size) except -1 nogil:
        if size > self.memory:
            with gil:
                raise MemoryError
        return 0
