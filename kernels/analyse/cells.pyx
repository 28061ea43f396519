"""The cells of contractions, as gates of `Worlds` that are never written out.

Each cell is a sum of terms, and each term is the product of a cell of the left operand and one of the right. Cells are
numbered after the graph's literals, so one array has the costs of both.
"""

cimport cython
from libc.math cimport INFINITY, exp, log

from ..base.budget cimport spend
from ..base.common cimport TRUE
from ..evaluate.contractions cimport LEFT, NO_OPERAND, RESULT, RIGHT
from ..evaluate.expand cimport list_offsets


cdef inline double cost_of(const Axis& term, const double* left, const double* right) noexcept nogil:
    return left[term.strides[LEFT]] + right[term.strides[RIGHT]]


cdef double cost_of_sum(vector[Axis]& terms, const double* left, const double* right) noexcept nogil:
    cdef double least = INFINITY, total = 0, cost
    cdef size_t i
    for i in range(terms.size()):
        least = min(least, cost_of(terms[i], left, right))
    if least == INFINITY or terms.size() == 1:
        return least
    for i in range(terms.size()):
        cost = cost_of(terms[i], left, right)
        if cost < INFINITY:
            total += exp(least - cost)
    return least - log(total)


cdef inline double cheapest(
    vector[Axis]& terms, const double* left, const double* right, size_t* first, size_t* rival, double* margin
) noexcept nogil:
    """The least cost. It sets which term has it, which is next, and how much more that one costs."""
    cdef double least = INFINITY, next_least = INFINITY, cost
    cdef size_t i
    first[0] = rival[0] = 0
    for i in range(terms.size()):
        cost = cost_of(terms[i], left, right)
        if cost < least:
            least, next_least, first[0], rival[0] = cost, least, i, first[0]
        elif cost < next_least:
            next_least, rival[0] = cost, i
    margin[0] = next_least - least if next_least < INFINITY else INFINITY
    return least


@cython.final
cdef class Cells:
    def __init__(
        self, const int32_t[:, ::1] steps, const int32_t[:, ::1] axes, const int32_t[::1] entries, int32_t first,
        Budget budget,
    ):
        self.arrays, self.first, self.budget = (steps, axes, entries), first, budget
        self.steps, self.step_count, self.entries = <const Step*>&steps[0, 0], steps.shape[0], &entries[0]
        self.axes = <const Axis*>&axes[0, 0] if axes.shape[0] else NULL
        self.count = self.steps[self.step_count - 1].start + self.steps[self.step_count - 1].size

    cdef int weigh(self, double* costs, double* gaps) except -1 nogil:
        """Give each cell the cost of its best trace and the gap to the next, or with no `gaps` that of all traces."""
        cdef int32_t index, i, cell, left, right
        cdef size_t first, rival
        cdef double margin
        cdef Step step
        cdef Axis outer
        for index in range(self.step_count):
            step = self.steps[index]
            if step.left == NO_OPERAND:
                for i in range(step.size):
                    costs[self.first + step.start + i] = costs[self.entries[step.first + i]]
                    if gaps:
                        gaps[self.first + step.start + i] = gaps[self.entries[step.first + i]]
                continue
            self.list_terms(step)
            list_offsets(self.axes + step.first, step.stop - step.first, False, self.kept)
            for outer in self.kept:
                cell = self.first + step.start + outer.strides[RESULT]
                left = self.first + self.steps[step.left].start + outer.strides[LEFT]
                right = self.first + self.steps[step.right].start + outer.strides[RIGHT]
                spend(self.budget, &self.work, 1 + (self.summed.size() >> 2))
                if not gaps:
                    costs[cell] = cost_of_sum(self.summed, costs + left, costs + right)
                    continue
                costs[cell] = cheapest(self.summed, costs + left, costs + right, &first, &rival, &margin)
                left, right = left + self.summed[first].strides[LEFT], right + self.summed[first].strides[RIGHT]
                gaps[cell] = min(margin, gaps[left], gaps[right])
        return 0

    cdef int follow(self, int32_t literal, bint second, double* costs, double* gaps, Ints& stack) except -1 nogil:
        """Push what a cell's best trace, or its next, goes through: negative where the next trace is wanted."""
        cdef int32_t left, right
        cdef size_t first, rival
        cdef double margin
        self.open(literal, &left, &right)
        cheapest(self.summed, costs + left, costs + right, &first, &rival, &margin)
        if second and margin <= gaps[literal]:
            first, second = rival, False
        left, right = left + self.summed[first].strides[LEFT], right + self.summed[first].strides[RIGHT]
        if gaps[right] < gaps[left]:
            left, right = right, left
        stack.push_back(-left if second else left)
        stack.push_back(right)
        return 0

    cdef int draw(self, int32_t literal, double point, double* costs, Ints& stack) except -1 nogil:
        """Push the two factors of the term in whose share of the cell a point from 0 to 1 lies."""
        cdef int32_t left, right
        cdef size_t i, chosen = 0
        cdef double cost
        self.open(literal, &left, &right)
        for i in range(self.summed.size() if self.summed.size() > 1 else 0):
            cost = cost_of(self.summed[i], costs + left, costs + right)
            if cost < INFINITY:
                chosen, point = i, point - exp(costs[literal] - cost)
                if point < 0:
                    break
        stack.push_back(left + self.summed[chosen].strides[LEFT])
        stack.push_back(right + self.summed[chosen].strides[RIGHT])
        return 0

    cdef int open(self, int32_t literal, int32_t* left, int32_t* right) except -1 nogil:
        """List a cell's terms, as offsets from the literals `left` and `right`. A table's cell has one term."""
        cdef int32_t low = 0, high = self.step_count, middle, j, position, cell = literal - self.first
        cdef Axis axis
        while high - low > 1:
            middle = (low + high) >> 1
            low, high = (middle, high) if self.steps[middle].start <= cell else (low, middle)
        cdef Step step = self.steps[low]
        cell -= step.start
        self.list_terms(step)
        spend(self.budget, &self.work, self.summed.size())
        if step.left == NO_OPERAND:
            left[0], right[0] = self.entries[step.first + cell], TRUE
            return 0
        left[0], right[0] = self.first + self.steps[step.left].start, self.first + self.steps[step.right].start
        for j in range(step.first, step.stop):
            axis = self.axes[j]
            position = cell // axis.strides[RESULT] % axis.length if axis.strides[RESULT] else 0
            left[0] += position * axis.strides[LEFT]
            right[0] += position * axis.strides[RIGHT]
        return 0

    cdef int list_terms(self, Step step) except -1 nogil:
        if step.left == NO_OPERAND:
            return list_offsets(NULL, 0, True, self.summed)
        return list_offsets(self.axes + step.first, step.stop - step.first, True, self.summed)
