"""Writes planned tensors as the steps that the evaluator runs, with loops arranged for vector instructions."""

cimport cython
from libcpp.algorithm cimport rotate, sort, unique

from ..base.common cimport TRUE, UNDEFINED, make_room
from ..evaluate.contractions cimport LEFT, NO_OPERAND, RESULT, RIGHT
from .domains cimport write_table
from .tensors cimport ONE, SELECTION, Tensor, Tensors
from .variables cimport RandomVariable

cdef enum:  # The sizes and limits are estimates, unless a reason fixes them.
    # The innermost loop is the longest axis within a block of this many cells, which the first-level cache holds.
    BLOCK = 4096
    LONG_ENOUGH = 8  # An axis this long with unit strides stays innermost, as it fills the vector registers.


cdef inline int32_t stride_of(Tensors tensors, int32_t tensor, int32_t axis) noexcept nogil:
    """The last axis changes fastest. One that the tensor lacks has stride 0."""
    cdef int32_t stride = 1, j
    for j in range(tensors.tensors[tensor].count - 1, -1, -1):
        if tensors.axes_of(tensor)[j] == axis:
            return stride
        stride *= tensors.lengths[tensors.axes_of(tensor)[j]]
    return 0


cdef inline bint continues(Axis outer, Axis inner) noexcept nogil:
    """Whether two nested loops are one loop in all three arrays."""
    cdef int role
    for role in range(3):
        if outer.strides[role] != inner.strides[role] * inner.length:
            return False
    return True


@cython.final
cdef class Steps:
    def __init__(self):
        for literal in TRUE, UNDEFINED, TRUE:
            self.entries.push_back(literal)
            self.add_step(NO_OPERAND, NO_OPERAND, 1, self.entries.size() - 1, self.entries.size())

    cdef Mark mark(self) noexcept nogil:
        return Mark(self.steps.size(), self.axes.size(), self.entries.size())

    cdef void go_back_to(self, Mark mark) noexcept nogil:
        self.steps.resize(mark.steps)
        self.axes.resize(mark.axes)
        self.entries.resize(mark.entries)

    cdef int32_t cell_count(self) noexcept nogil:
        return 0 if self.steps.empty() else self.steps.back().start + self.steps.back().size

    cdef int32_t add_step(self, int32_t a, int32_t b, int32_t size, int32_t first, int32_t stop) except -1 nogil:
        self.steps.push_back(Step(a, b, self.cell_count(), size, first, stop))
        return self.steps.size() - 1

    cdef int32_t multiply(self, int32_t a, int32_t b) except -1 nogil:
        """The product of two steps of one cell."""
        if b == CERTAIN:
            return a
        return self.add_step(a, b, 1, self.axes.size(), self.axes.size())

    cdef int add_tree(self, JoinTree tree) except -1 nogil:
        cdef int32_t index, step
        self.step_of.assign(tree.live.size(), CERTAIN)
        for index in range(ONE + 1, <int32_t>tree.live.size()):
            if not tree.live[index]:
                continue
            if tree.tensors.tensors[index].a < 0:
                step = self.add_table(tree, index)
            else:
                step = self.add_contraction(tree, index)
            self.step_of[index] = step
        return 0

    cdef int32_t add_table(self, JoinTree tree, int32_t index) except -1 nogil:
        cdef Tensor tensor = tree.tensors.tensors[index]
        cdef int32_t first = self.entries.size(), size = <int32_t>tensor.size, parent, state
        cdef RandomVariable* variable
        make_room(self.entries, first + size)
        self.entries.resize(first + size, UNDEFINED)
        if tensor.a == SELECTION:
            variable = &tree.network.variables[tree.network.meanings[tensor.b >> 1].variable]
            tree.network.mark_states(tensor.b)
            for state in range(variable.size):
                if tree.network.mask[state] and variable.places[state] >= 0:
                    self.entries[first + variable.places[state]] = TRUE
        else:
            self.strides.clear()
            for parent in tree.network.variables[tensor.b].parents:
                self.strides.push_back(stride_of(tree.tensors, index, tree.axis[parent]))
            self.strides.push_back(stride_of(tree.tensors, index, tree.axis[tensor.b]))
            write_table(tree.network, tensor.b, self.strides.data(), &self.entries[first])
        return self.add_step(NO_OPERAND, NO_OPERAND, size, first, first + size)

    cdef int32_t add_contraction(self, JoinTree tree, int32_t index) except -1 nogil:
        cdef Tensor tensor = tree.tensors.tensors[index]
        cdef int32_t first = self.axes.size(), operand, axis, j, best
        cdef double block = 1
        cdef Axis loop
        self.strides.clear()  # here the axes of both operands
        for operand in range(2):
            operand = tensor.b if operand else tensor.a
            for j in range(tree.tensors.tensors[operand].count):
                self.strides.push_back(tree.tensors.axes_of(operand)[j])
        sort(self.strides.begin(), self.strides.end())
        self.strides.erase(unique(self.strides.begin(), self.strides.end()), self.strides.end())
        for axis in self.strides:
            loop.length = tree.tensors.lengths[axis]
            loop.strides[LEFT] = stride_of(tree.tensors, tensor.a, axis)
            loop.strides[RIGHT] = stride_of(tree.tensors, tensor.b, axis)
            loop.strides[RESULT] = stride_of(tree.tensors, index, axis)
            if <int32_t>self.axes.size() > first and continues(self.axes.back(), loop):
                loop.length *= self.axes.back().length
                self.axes.pop_back()
            self.axes.push_back(loop)
        best = self.axes.size() - 1
        for j in range(best, first - 1, -1):
            if block > BLOCK or self.axes[best].length >= LONG_ENOUGH:
                break
            if self.axes[j].length > self.axes[best].length:
                best = j
            block *= self.axes[j].length
        if best >= first:
            rotate(self.axes.begin() + best, self.axes.begin() + best + 1, self.axes.end())
        return self.add_step(
            self.step_of[tensor.a], self.step_of[tensor.b], <int32_t>tensor.size, first, self.axes.size()
        )
