cimport cython
from libc.stdint cimport int32_t, uint32_t

from .common cimport Ints


@cython.final
cdef class Table:
    cdef Ints slots  # key, value, key, value, ...
    cdef uint32_t count, mask, shift

    cdef int clear(self, size_t expected) except -1 nogil
    cdef int grow(self) except -1 nogil

    cdef inline int32_t* home(self, int32_t key) noexcept nogil:
        return self.slots.data() + 2 * <size_t>(<uint32_t>key * 0x9E3779B1U >> self.shift)

    cdef inline int32_t* at(self, int32_t key) except NULL nogil:
        """The value of a key, which is -1 if the key is new. Valid until the next call."""
        if 2 * self.count > self.mask:
            self.grow()
        cdef int32_t* slots = self.slots.data()
        cdef size_t slot = <uint32_t>key * 0x9E3779B1U >> self.shift
        while slots[2 * slot] != key:
            if slots[2 * slot] < 0:
                slots[2 * slot] = key
                self.count += 1
                break
            slot = (slot + 1) & self.mask
        return slots + 2 * slot + 1
