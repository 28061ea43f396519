"""Writes contractions out as sums of products, for the uses of a circuit that need its gates."""

from libc.stdint cimport int32_t, int64_t, uint8_t
from libcpp.vector cimport vector

from ..base.budget cimport Budget, spend
from ..base.common cimport PRODUCT, SUM, TRUE, UNDEFINED, Ints, fill
from ..base.graph cimport Graph
from .contractions cimport LEFT, NO_OPERAND, RESULT, RIGHT, Axis, Contractions, Step
from .evaluate cimport Evaluator
from .sweeps cimport first_cell

import numpy as np


cdef int list_offsets(const Axis* axes, int32_t count, bint summed, vector[Axis]& offsets) except -1 nogil:
    """The offsets in each role for all positions on the axes that are summed, or on the others."""
    cdef Axis offset
    cdef int32_t j, position, role
    cdef size_t before, i
    offset.length = offset.strides[LEFT] = offset.strides[RIGHT] = offset.strides[RESULT] = 0
    offsets.assign(1, offset)
    for j in range(count):
        before = offsets.size()
        for position in range(1, axes[j].length if (axes[j].strides[RESULT] == 0) == summed else 0):
            for i in range(before):
                for role in range(3):
                    offset.strides[role] = offsets[i].strides[role] + position * axes[j].strides[role]
                offsets.push_back(offset)
    return 0


cdef inline int32_t add_gate(Graph graph, uint8_t kind, int32_t* inputs, int32_t count, bint merging) except -1 nogil:
    return graph.intern(kind, inputs, count) if merging else graph.append(kind, inputs, count)


cdef int expand_step(
    const Contractions* plan, Step step, int32_t* cells, Graph graph, bint merging, Budget budget, int64_t* work
) except -1 nogil:
    cdef const int32_t* left = cells + plan.steps[step.left].start
    cdef const int32_t* right = cells + plan.steps[step.right].start
    cdef vector[Axis] kept, summed
    cdef Axis outer, inner
    cdef Ints terms
    cdef int32_t[2] pair
    list_offsets(plan.axes + step.first, step.stop - step.first, False, kept)
    list_offsets(plan.axes + step.first, step.stop - step.first, True, summed)
    for outer in kept:
        terms.clear()
        for inner in summed:
            pair[0] = left[outer.strides[LEFT] + inner.strides[LEFT]]
            pair[1] = right[outer.strides[RIGHT] + inner.strides[RIGHT]]
            if pair[0] == UNDEFINED or pair[1] == UNDEFINED:
                continue
            if pair[0] == TRUE or pair[1] == TRUE:
                terms.push_back(pair[pair[0] == TRUE])
            else:
                terms.push_back(add_gate(graph, PRODUCT, pair, 2, merging))
        if terms.size() > 1:
            terms[0] = add_gate(graph, SUM, terms.data(), terms.size(), merging)
        if not terms.empty():
            cells[step.start + outer.strides[RESULT]] = terms[0]
        spend(budget, work, summed.size())
        budget.afford(graph.size_in_bytes())
    return 0


def expand(Evaluator evaluator, Graph graph, const int32_t[::1] outputs, bint merging, Budget budget):
    """Add gates to a copy of the evaluator's graph, and keep those that the outputs reach. Return their literals.

    `merging` makes equal gates one. That takes several times as long, and pays where tables have equal entries.
    """
    cdef const Contractions* plan = &evaluator.wiring.contractions
    cdef int32_t first = first_cell(&evaluator.wiring), index, i
    cdef Ints cells
    cdef Step step
    cdef int64_t work = 0
    literals = np.array(outputs, np.int32)
    cdef int32_t[::1] view = literals
    with nogil:
        fill(cells, plan.cells, UNDEFINED)
        for index in range(plan.count):
            step = plan.steps[plan.needed[index]]
            if step.left != NO_OPERAND:
                expand_step(plan, step, cells.data(), graph, merging, budget, &work)
            for i in range(step.size if step.left == NO_OPERAND else 0):
                cells[step.start + i] = plan.entries[step.first + i]
        for i in range(view.shape[0]):
            if view[i] >= first:
                view[i] = cells[view[i] - first]
        graph.copy_cones(graph, &view[0], view.shape[0], NULL)
    return literals
