"""Variable elimination on shapes alone: it plans contractions of arrays, and makes each distinct one once.

A product of tensors stays a list until an axis must be summed out (Madsen and Jensen's lazy propagation, 1999). A
table that sums to 1 over axes that nothing else has is *barren*, and is dropped without any arithmetic.
"""

cimport cython
from libc.math cimport INFINITY
from libc.string cimport memcmp

from ..base.common cimport AND


@cython.final
cdef class Tensors:
    def __init__(self):
        self.keys = Graph(0)

    cdef int reset(self) except -1 nogil:
        """Forget all tensors but ONE, after `lengths` has been set."""
        cdef Ints no_axes
        self.keys.clear(0)
        self.tensors.clear()
        self.axes.clear()
        self.counts.assign(self.lengths.size(), 0)
        self.kept.assign(self.lengths.size(), 0)
        self.stamp, self.work, self.too_wide = 0, 0, False
        return self.given(TABLE, 0, no_axes, -1)

    cdef int32_t given(self, int32_t kind, int32_t which, Ints& axes, int32_t head) except -1 nogil:
        """A tensor whose cells come from outside. It sums to 1 over the axis `head`, unless that is -1."""
        cdef uint64_t heads = 0
        cdef size_t i
        self.key.assign(1, kind)
        self.key.push_back(which)
        for i in range(axes.size()):
            self.key.push_back(axes[i])
            heads |= <uint64_t>(axes[i] == head) << i
        return self.find(heads, 0)

    cdef int32_t find(self, uint64_t heads, double cost) except -1 nogil:
        """The tensor whose operands and axes are in `key`."""
        cdef int32_t count = self.key.size() - 2, start = self.axes.size(), i
        cdef int32_t index = self.keys.intern(AND, self.key.data(), count + 2) >> 1
        cdef double size = 1
        if index == <int32_t>self.tensors.size():
            for i in range(count):
                self.axes.push_back(self.key[i + 2])
                size *= self.lengths[self.key[i + 2]]
            self.tensors.push_back(Tensor(self.key[0], self.key[1], start, count, heads, size, cost + size))
        self.work += 8 + count
        return index

    cdef int32_t contract(self, int32_t a, int32_t b, bint summing) except -1 nogil:
        """The product. With `summing`, it is summed over each axis that is not kept and that no other factor has."""
        cdef Tensor x = self.tensors[a], y = self.tensors[b]
        cdef const int32_t* left = self.axes_of(a)
        cdef const int32_t* right = self.axes_of(b)
        cdef int32_t i = 0, j = 0, axis
        cdef bint in_a, in_b, normalised = (x.heads or a == ONE) and (y.heads or b == ONE)
        cdef uint64_t heads = 0
        cdef double cost = 1
        self.key.assign(1, max(a, b))
        self.key.push_back(min(a, b))
        while i < x.count or j < y.count:
            in_a = i < x.count and (j == y.count or left[i] <= right[j])
            in_b = j < y.count and (i == x.count or right[j] <= left[i])
            axis = left[i] if in_a else right[j]
            cost *= self.lengths[axis]
            if not summing or self.kept[axis] == self.stamp or self.counts[axis] > in_a + in_b:
                if self.key.size() == MOST_AXES:
                    self.too_wide = True
                    return ONE
                heads |= ((in_a & (x.heads >> i)) | (in_b & (y.heads >> j))) << (self.key.size() - 2)
                self.key.push_back(axis)
            i, j = i + in_a, j + in_b
        if normalised and not heads:
            return ONE
        return self.find(heads if normalised else 0, cost)

    cdef int32_t product(self, Ints& factors) except -1 nogil:
        cdef int32_t result = ONE, factor
        for factor in factors:
            if factor != ONE:
                result = factor if result == ONE else self.contract(result, factor, False)
        return result

    cdef int marginalise(self, Ints& factors, Ints& keep) except -1 nogil:
        """Sum out every axis but these, in place. All tables that have such an axis must be among the factors."""
        cdef int32_t axis, factor
        self.stamp += 1
        for axis in keep:
            self.kept[axis] = self.stamp
        for factor in factors:
            self.tally(factor, 1)
        while not self.too_wide:
            self.drop_barren(factors)
            axis = self.cheapest_axis(factors)
            if axis < 0:
                break
            self.eliminate(factors, axis)
        for factor in factors:
            self.tally(factor, -1)
        return self.merge_alike(factors)

    cdef int drop_barren(self, Ints& factors) except -1 nogil:
        cdef int32_t i = 0, j, axis
        cdef Tensor tensor
        cdef bint barren
        while i < <int32_t>factors.size():
            tensor = self.tensors[factors[i]]
            barren = tensor.heads or factors[i] == ONE
            for j in range(tensor.count):
                axis = self.axes[tensor.start + j]
                barren &= not tensor.heads >> j & 1 or (self.counts[axis] == 1 and self.kept[axis] != self.stamp)
            self.work += 1
            if barren:
                self.tally(factors[i], -1)
                factors.erase(factors.begin() + i)
            i = 0 if barren else i + 1
        return 0

    cdef int32_t cheapest_axis(self, Ints& factors) except -2 nogil:
        """The axis to sum out whose factors have the smallest product, or -1."""
        cdef int32_t factor, axis, best = -1, other, j
        cdef double size, least = INFINITY
        self.candidates.clear()
        for factor in factors:
            for j in range(self.tensors[factor].count):
                axis = self.axes_of(factor)[j]
                if self.kept[axis] != self.stamp and self.kept[axis] != -1:
                    self.kept[axis] = -1
                    self.candidates.push_back(axis)
        for axis in self.candidates:
            self.kept[axis] = 0
        if self.candidates.size() == 1:
            return self.candidates[0]
        for axis in self.candidates:
            size = 1
            self.bucket.clear()
            for factor in factors:
                for j in range(self.tensors[factor].count if self.has(factor, axis) else 0):
                    other = self.axes_of(factor)[j]
                    if self.counts[other] > 0:  # The sign marks an axis as counted.
                        size *= self.lengths[other]
                        self.counts[other] *= -1
                        self.bucket.push_back(other)
            for other in self.bucket:
                self.counts[other] *= -1
            if size < least or best < 0:
                best, least = axis, size
            self.work += factors.size()
        return best

    cdef int eliminate(self, Ints& factors, int32_t axis) except -1 nogil:
        """Multiply the factors that have the axis, always the smallest by the one that enlarges it least."""
        cdef int32_t factor, rest = 0, best, i, place
        cdef int32_t[2] pair
        cdef double size, least
        self.bucket.clear()
        for factor in factors:
            if self.has(factor, axis):
                self.bucket.push_back(factor)
            else:
                factors[rest] = factor
                rest += 1
        factors.resize(rest)
        while not self.bucket.empty():
            pair[0] = pair[1] = ONE
            for place in range(min(<int32_t>self.bucket.size(), 2)):
                best, least = 0, INFINITY
                for i in range(<int32_t>self.bucket.size()):
                    size = self.joint_size(pair[0], self.bucket[i])
                    if size < least:
                        best, least = i, size
                self.work += self.bucket.size()
                pair[place], self.bucket[best] = self.bucket[best], self.bucket.back()
                self.bucket.pop_back()
            factor = self.contract(pair[0], pair[1], True)
            self.tally(pair[0], -1)
            self.tally(pair[1], -1)
            self.tally(factor, 1)
            if self.has(factor, axis):
                self.bucket.push_back(factor)
            else:
                factors.push_back(factor)
        return 0

    cdef int merge_alike(self, Ints& factors) except -1 nogil:
        """Multiply factors that carry evidence on the same axes, which keeps the lists short."""
        cdef int32_t factor, count = 0, i
        cdef Tensor x, y
        for factor in factors:
            x = self.tensors[factor]
            for i in range(0 if x.heads else count):
                y = self.tensors[factors[i]]
                if y.count == x.count and not y.heads:
                    if not x.count or not memcmp(self.axes_of(factor), self.axes_of(factors[i]), 4 * x.count):
                        factors[i] = self.contract(factors[i], factor, False)
                        break
            else:
                factors[count] = factor
                count += 1
            self.work += count
        factors.resize(count)
        return 0

    cdef void tally(self, int32_t tensor, int32_t change) noexcept nogil:
        cdef int32_t j
        for j in range(self.tensors[tensor].count):
            self.counts[self.axes_of(tensor)[j]] += change

    cdef bint has(self, int32_t tensor, int32_t axis) noexcept nogil:
        cdef int32_t j
        for j in range(self.tensors[tensor].count):
            if self.axes_of(tensor)[j] == axis:
                return True
        return False

    cdef double joint_size(self, int32_t a, int32_t b) noexcept nogil:
        cdef double size = self.tensors[a].size
        cdef int32_t j
        for j in range(self.tensors[b].count):
            if not self.has(a, self.axes_of(b)[j]):
                size *= self.lengths[self.axes_of(b)[j]]
        return size
