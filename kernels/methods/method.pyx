"""What the methods of compiling a core have in common: each can stop after a counted amount of work, and go on later.

A unit of work is about one probe of a hash table. Counting it, and not seconds, makes a run repeatable.
"""

cdef enum:
    # Less notices a spent budget sooner, and takes the GIL more often. It is an estimate.
    WORK_BETWEEN_CHECKS = 1 << 17


cdef class Method:
    def __init__(self, Core core, Budget budget):
        self.core, self.budget, self.circuit = core, budget, Graph()

    cdef int reset(self) except -1 nogil:
        """Be ready for the core that is now loaded."""
        self.work, self.started, self.given_up = 0, False, False
        return 0

    cdef int take_turn(self, int64_t limit, int64_t allowance) except -1 nogil:
        """Go on until `work` passes the limit, within `allowance` bytes. Return whether `results` are ready."""
        self.limit, self.allowance, self.paused = limit, allowance, False
        self.next_check = min(self.work + WORK_BETWEEN_CHECKS, limit)
        if not self.started:
            self.started = True
            self.circuit.clear(self.core.graph.first_gate)
            self.results.clear()
            self.start()
        if not self.given_up:
            self.resume()
        return not (self.paused or self.given_up)

    cdef int check(self) except -1 nogil:
        if not self.paused:
            self.given_up |= 2 * self.size_in_bytes() > self.allowance  # arrays grow by doubling
            self.paused = self.given_up or self.work >= self.limit
        if self.paused:
            self.next_check = 0
            return False
        self.budget.poll()
        self.next_check = min(self.work + WORK_BETWEEN_CHECKS, self.limit)
        return True

    cdef int start(self) except -1 nogil:
        """Prepare for the core, or set `given_up` if the method does not suit it."""
        return 0

    cdef int resume(self) except -1 nogil:
        """Work until `proceed` says no, or `results` are filled."""
        return 0

    cdef int64_t size_in_bytes(self) noexcept nogil:
        return self.circuit.size_in_bytes()

    cdef int release(self) except -1 nogil:
        """Give memory back."""
        return self.circuit.release()
