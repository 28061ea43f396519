cimport cython
from libc.stdint cimport int32_t, int64_t, uint64_t
from libcpp.vector cimport vector

from ..base.common cimport Ints
from ..base.graph cimport Graph

cdef enum:
    ONE = 0  # the tensor with no axis and the value 1
    TABLE = -1  # as a first operand: the second is a variable, and the tensor is its table
    SELECTION = -2  # likewise: the second is an answer's literal, and the tensor is 1 in its states
    MOST_AXES = 60  # a set of axes is the bits of one word


cdef struct Tensor:
    int32_t a, b  # it is their product, summed over the axes that it lacks
    int32_t start, count  # its axes, in rising order, in `axes`
    uint64_t heads  # a bit for each axis over which together it sums to 1; none if it carries evidence
    double size, cost


@cython.final
cdef class Tensors:
    cdef vector[Tensor] tensors
    cdef Ints axes
    cdef Ints lengths  # by axis
    cdef int64_t work
    cdef bint too_wide

    cdef Graph keys
    cdef Ints key, counts, kept, bucket, candidates
    cdef int32_t stamp

    cdef int reset(self) except -1 nogil
    cdef int32_t given(self, int32_t kind, int32_t which, Ints& axes, int32_t head) except -1 nogil
    cdef int32_t find(self, uint64_t heads, double cost) except -1 nogil
    cdef int32_t contract(self, int32_t a, int32_t b, bint summing) except -1 nogil
    cdef int32_t product(self, Ints& factors) except -1 nogil
    cdef int marginalise(self, Ints& factors, Ints& keep) except -1 nogil
    cdef int drop_barren(self, Ints& factors) except -1 nogil
    cdef int32_t cheapest_axis(self, Ints& factors) except -2 nogil
    cdef int eliminate(self, Ints& factors, int32_t axis) except -1 nogil
    cdef int merge_alike(self, Ints& factors) except -1 nogil
    cdef void tally(self, int32_t tensor, int32_t change) noexcept nogil
    cdef bint has(self, int32_t tensor, int32_t axis) noexcept nogil
    cdef double joint_size(self, int32_t a, int32_t b) noexcept nogil

    cdef inline int32_t* axes_of(self, int32_t tensor) noexcept nogil:
        """Valid until the next tensor is made."""
        return self.axes.data() + self.tensors[tensor].start
