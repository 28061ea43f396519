"""A flat hash table from non-negative integers to integers.

It gives a part of a large graph numbers of its own, at a cost that follows the part and not the graph.
"""

cimport cython

from .common cimport fill
from .growth cimport ask_for_room


@cython.final
cdef class Table:
    def __cinit__(self):
        self.clear(0)

    cdef int clear(self, size_t expected) except -1 nogil:
        cdef int bits = 4
        while <size_t>1 << bits < 2 * expected:
            bits += 1
        ask_for_room(self.slots, <size_t>2 << bits)
        fill(self.slots, <size_t>2 << bits, -1)
        self.count, self.mask, self.shift = 0, (<size_t>1 << bits) - 1, 32 - bits
        return 0

    cdef int grow(self) except -1 nogil:
        cdef Ints old
        cdef size_t slot
        ask_for_room(old, 2 * self.slots.size())  # A refusal now leaves the table whole.
        old.swap(self.slots)
        self.clear(2 * self.count)
        for slot in range(old.size() // 2):
            if old[2 * slot] >= 0:
                self.at(old[2 * slot])[0] = old[2 * slot + 1]
        return 0
