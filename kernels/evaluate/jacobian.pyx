"""Every answer's own gradient, each from a backward pass over just the gates that the answer reaches."""

cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memchr
from libcpp.algorithm cimport sort

from ..base.budget cimport Budget, spend
from ..base.common cimport FIRST_LEAF, Bytes, Floats, Ints, Longs, fill, make_room, to_array
from ..base.growth cimport before_growing
from .contractions cimport NO_OPERAND, Contractions, Step
from .evaluate cimport Buffer, Evaluator, Tape, borrow, take_underflow
from .passes cimport Direct, backward_gate
from .semirings cimport STEP_BITS, Scalar, Wide, assign
from .sweeps cimport (Wiring, adjoint_count, derivative, first_cell, in_complete_group, literal_count, none_of, seed,
                      share_out)

import numpy as np


@cython.final
cdef class _Walk:
    """Finds cones, and gathers the rows of a sparse matrix."""
    cdef const Wiring* wiring
    cdef const int32_t[::1] member_offsets, members
    cdef Ints seen, stack, gates, tuples, groups, columns
    cdef Longs row_offsets
    cdef Floats mantissas, exponents

    cdef int meet(self, int32_t node, int32_t stamp) except -1 nogil:
        """List a leaf, or stack a gate with its first edge."""
        cdef int32_t leaf = node - FIRST_LEAF, i
        self.seen[node] = stamp
        if node >= self.wiring.first_gate:
            self.stack.push_back(node - self.wiring.first_gate)
            self.stack.push_back(self.wiring.offsets[node - self.wiring.first_gate])
        elif leaf >= self.wiring.tuples:
            leaf -= self.wiring.tuples
            self.groups.push_back(node)
            for i in range(self.member_offsets[leaf], self.member_offsets[leaf + 1]):
                if self.seen[FIRST_LEAF + self.members[i]] != stamp:
                    self.seen[FIRST_LEAF + self.members[i]] = stamp
                    self.tuples.push_back(self.members[i])
        elif leaf >= 0:
            self.tuples.push_back(leaf)
            if in_complete_group(self.wiring, leaf) and self.seen[none_of(self.wiring, leaf) >> 1] != stamp:
                self.meet(none_of(self.wiring, leaf) >> 1, stamp)
        return 0

    cdef int descend(self, int32_t literal, int32_t stamp, Budget budget, int64_t* work) except -1 nogil:
        """Add what the literal reaches; gates are listed after their inputs."""
        cdef int32_t gate, edge, end, node
        cdef size_t depth
        if self.seen[literal >> 1] != stamp:
            self.meet(literal >> 1, stamp)
        while self.stack.size():
            depth = self.stack.size()
            gate, edge = self.stack[depth - 2], self.stack[depth - 1]
            end = self.wiring.offsets[gate + 1]
            while edge < end and self.stack.size() == depth:
                node = self.wiring.inputs[edge] >> 1
                edge += 1
                if self.seen[node] != stamp:
                    self.meet(node, stamp)
            if self.stack.size() == depth:
                self.stack.resize(depth - 2)
                self.gates.push_back(gate)
                spend(budget, work, 1 + end - self.wiring.offsets[gate])
            else:
                self.stack[depth - 1] = edge
        return 0


cdef int differentiate(_Walk walk, const Scalar* value, Direct direct, Scalar* adjoint, Budget budget) except -1 nogil:
    cdef const Wiring* wiring = walk.wiring
    cdef Scalar one, slope
    cdef int32_t answer, gate, leaf, node
    cdef int64_t work = 0
    cdef Py_ssize_t i
    assign(&one, 1)
    for i in range(2 * FIRST_LEAF):
        assign(&adjoint[i], 0)
    for i in range(2 * (FIRST_LEAF + <Py_ssize_t>direct.count), <Py_ssize_t>literal_count(wiring)):
        assign(&adjoint[i], 0)
    for answer in range(wiring.outputs - 1):
        walk.gates.clear()
        walk.tuples.clear()
        walk.groups.clear()
        walk.descend(wiring.roots[answer], answer + 1, budget, &work)
        walk.descend(wiring.divisors[answer], answer + 1, budget, &work)
        seed(wiring, value, direct, adjoint, answer, one, False)
        for i in range(<Py_ssize_t>walk.gates.size() - 1, -1, -1):
            gate = walk.gates[i]
            backward_gate(
                wiring.kinds[gate], wiring.inputs + wiring.offsets[gate],
                wiring.offsets[gate + 1] - wiring.offsets[gate],
                value, direct, adjoint, wiring.first_gate + gate, adjoint + literal_count(wiring), 0,
            )
            spend(budget, &work, 1)
        sort(walk.tuples.begin(), walk.tuples.end())
        for leaf in walk.tuples:
            share_out(wiring, value, adjoint, leaf, True)
        for leaf in walk.tuples:
            share_out(wiring, value, adjoint, leaf, False)
        if walk.columns.size() + walk.tuples.size() > walk.columns.capacity():
            before_growing(walk.columns.size() * (sizeof(int32_t) + sizeof(Scalar)))  # The entries can be quadratic.
        make_room(walk.columns, walk.columns.size() + walk.tuples.size())
        make_room(walk.mantissas, walk.columns.size() + walk.tuples.size())
        for leaf in walk.tuples:
            walk.columns.push_back(leaf)
            if direct.count:
                walk.mantissas.push_back(direct.gradient[leaf])
                direct.gradient[leaf] = 0
                continue
            slope = derivative(wiring, adjoint, leaf)
            assign(&adjoint[2 * (FIRST_LEAF + leaf)], 0)
            assign(&adjoint[2 * (FIRST_LEAF + leaf) + 1], 0)
            if Scalar is Wide:
                walk.mantissas.push_back(slope.mantissa)
                walk.exponents.push_back(STEP_BITS * slope.steps if slope.mantissa else 0)
            else:
                walk.mantissas.push_back(slope)
        for node in walk.groups:
            assign(&adjoint[2 * node], 0)
        walk.row_offsets.push_back(walk.columns.size())
    return 0


def jacobian(Tape tape, const int32_t[::1] member_offsets, const int32_t[::1] members, Budget budget):
    """(row offsets, columns, mantissas, exponents or None, whether doubles underflowed) of the sparse matrix.

    Run g of `members` holds the tuples of group g.
    """
    cdef _Walk walk = _Walk()
    cdef const Wiring* wiring = &tape.evaluator.wiring
    cdef Buffer adjoints = borrow(tape.evaluator, (1 + tape.wide) * sizeof(double) * adjoint_count(wiring))
    cdef double[::1] slopes = np.zeros(tape.direct.count + 1)
    cdef Direct direct = Direct(tape.direct.count, tape.direct.probability, &slopes[0])
    cdef bint underflowed = False
    walk.wiring, walk.member_offsets, walk.members = wiring, member_offsets, members
    with nogil:
        fill(walk.seen, wiring.first_gate + wiring.gates, 0)
        walk.row_offsets.push_back(0)
        if tape.wide:
            differentiate(walk, <Wide*>tape.values.start, direct, <Wide*>adjoints.start, budget)
        else:
            take_underflow()
            differentiate(walk, <double*>tape.values.start, direct, <double*>adjoints.start, budget)
            underflowed = take_underflow() or tape.underflowed
    exponents = to_array(walk.exponents) if tape.wide else None
    return to_array(walk.row_offsets), to_array(walk.columns), to_array(walk.mantissas), exponents, underflowed


def reached(Evaluator evaluator, const int32_t[::1] literals):
    """For each node, whether one of the literals depends on it. A cell depends on all of the arrays below it."""
    cdef const Wiring* wiring = &evaluator.wiring
    result = np.zeros(wiring.first_gate + wiring.gates, np.uint8)
    cdef uint8_t[::1] marks = result
    cdef const Contractions* plan = &wiring.contractions
    cdef Py_ssize_t i, gate, index
    cdef Bytes cells  # whether each is reached; a step's first cell also stands for all of the step
    cdef Step step
    with nogil:
        fill(cells, plan.cells, False)
        for i in range(literals.shape[0]):
            if <size_t>literals[i] < first_cell(wiring):
                marks[literals[i] >> 1] = True
            else:
                cells[literals[i] - first_cell(wiring)] = True
        for index in range(plan.count - 1, -1, -1):
            step = plan.steps[plan.needed[index]]
            if not memchr(&cells[step.start], True, step.size):
                continue
            if step.left != NO_OPERAND:
                cells[plan.steps[step.left].start] = cells[plan.steps[step.right].start] = True
            for i in range(step.size if step.left == NO_OPERAND else 0):
                marks[plan.entries[step.first + i] >> 1] = True
        for gate in range(wiring.gates - 1, -1, -1):
            if marks[wiring.first_gate + gate]:
                for i in range(wiring.offsets[gate], wiring.offsets[gate + 1]):
                    marks[wiring.inputs[i] >> 1] = True
    return result.view(np.bool_)
