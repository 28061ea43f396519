cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libcpp.vector cimport vector


@cython.final
cdef class Graph:
    cdef readonly int32_t first_gate
    cdef vector[uint8_t] kinds
    cdef vector[int32_t] offsets
    cdef vector[int32_t] inputs
    cdef vector[uint64_t] slots
    cdef size_t interned
    cdef bint frozen

    cdef int clear(self, int32_t first_gate) except -1 nogil
    cdef int release(self) except -1 nogil
    cdef void truncate(self, int32_t end) noexcept nogil
    cdef void drop_last(self, int32_t count) noexcept nogil
    cdef void drop_table(self) noexcept nogil
    cdef int reserve(self, size_t gates, size_t edges) except -1 nogil
    cdef int32_t append(self, uint8_t kind, const int32_t* inputs, int32_t count) except -1 nogil
    cdef int append_run(self, Graph source, int32_t start, int32_t stop) except -1 nogil
    cdef int32_t intern(self, uint8_t kind, const int32_t* inputs, int32_t count) except -1 nogil
    cdef int32_t conjoin(self, int32_t* inputs, int32_t count) except -1 nogil
    cdef int32_t disjoin(self, int32_t* inputs, int32_t count) except -1 nogil
    cdef int copy_cones(self, Graph source, int32_t* roots, Py_ssize_t count, const int32_t* leaves) except -1 nogil
    cdef int grow_table(self, size_t gates) except -1 nogil
    cdef int32_t find_or_append(self, uint32_t code, uint8_t kind, const int32_t* inputs, int32_t count) except -1 nogil

    cdef inline int32_t end(self) noexcept nogil:
        """One past the last node."""
        return self.first_gate + <int32_t>self.kinds.size()

    cdef inline bint is_gate(self, int32_t literal) noexcept nogil:
        return literal >> 1 >= self.first_gate

    cdef inline uint8_t kind(self, int32_t node) noexcept nogil:
        return self.kinds[node - self.first_gate]

    cdef inline int32_t arity(self, int32_t node) noexcept nogil:
        return self.offsets[node - self.first_gate + 1] - self.offsets[node - self.first_gate]

    cdef inline int32_t* inputs_of(self, int32_t node) noexcept nogil:
        """Valid until the next gate is added."""
        return self.inputs.data() + self.offsets[node - self.first_gate]

    cdef inline int64_t size_in_bytes(self) noexcept nogil:
        return self.kinds.capacity() + 4 * (self.offsets.capacity() + self.inputs.capacity()) + 8 * self.slots.size()


cdef int32_t normalise(int32_t* inputs, int32_t count) noexcept nogil
cdef void group_by_key(
    const int32_t* keys, const int32_t* values, Py_ssize_t size, Py_ssize_t count, int32_t* offsets, int32_t* grouped
) noexcept nogil
