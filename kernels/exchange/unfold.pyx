"""Unfolds a circuit's partial functions into ordinary ones: where a node is true, and where it is false.

The rules are those by which the evaluator weighs T and F, so in negation normal form (Darwiche and Marquis, 2002) the
result is decomposable and deterministic. The same rules give plain lineage, for a SAT solver.
"""

cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t

from ..base.budget cimport Budget, spend
from ..base.common cimport AND, DECISION, FALSE, FIRST_LEAF, PRODUCT, SUM, TRUE, Bytes, Ints, fill
from ..base.graph cimport Graph

import numpy as np

cpdef enum:
    LINEAGE = 0  # conjunctions with negated edges
    OVER_TUPLES = 1  # normal form, in which a tuple of a group comes with the absence of those before it
    OVER_STATES = 2  # normal form over the circuit's own leaves, where those of a group are never negated


def unfold(
    Graph circuit,
    const int32_t[::1] roots,
    const int32_t[::1] offsets,
    const int32_t[::1] members,
    int form,
    int32_t selectors,
    Budget budget,
):
    """(graph, where each root is true). Each group's tuples are a run of `members`.

    In normal form the gates are PRODUCT and SUM, and only leaves are negated. With `selectors`, one for each root,
    the graph has as many further leaves and one further root, which is the first root whose selector is true.
    """
    cdef int32_t tuples = circuit.first_gate - FIRST_LEAF - (offsets.shape[0] - 1), i, chosen = FALSE
    cdef _Unfolding unfolding = _Unfolding.__new__(_Unfolding)
    result = np.empty(roots.shape[0] + (selectors > 0), np.int32)
    cdef int32_t[::1] out = result
    unfolding.circuit, unfolding.form = circuit, form
    unfolding.graph = Graph(circuit.first_gate if form == OVER_STATES else FIRST_LEAF + tuples + selectors)
    with nogil:
        unfolding.start(tuples, offsets, members)
        unfolding.mark(roots)
        unfolding.build(budget)
        for i in range(roots.shape[0]):
            out[i] = unfolding.true_at[roots[i]]
        for i in range(selectors - 1, -1, -1):
            chosen = unfolding.decide(2 * (FIRST_LEAF + tuples + i), out[i], 2 * (FIRST_LEAF + tuples + i) + 1, chosen)
            out[roots.shape[0]] = chosen
    return unfolding.graph, result


@cython.final
cdef class _Unfolding:
    cdef Graph circuit, graph
    cdef int form
    cdef Ints true_at  # by literal of the circuit
    cdef Bytes needed  # by literal
    cdef Bytes total  # by node: known to be defined in every world
    cdef Ints parts

    cdef int start(self, int32_t tuples, const int32_t[::1] offsets, const int32_t[::1] members) except -1 nogil:
        cdef int32_t node, group, i, literal, none
        cdef const int32_t* inputs
        fill(self.true_at, 2 * <size_t>self.circuit.end(), FALSE)
        fill(self.total, self.circuit.end(), False)
        for node in range(FIRST_LEAF + tuples):
            if node != 1:
                self.true_at[2 * node], self.true_at[2 * node + 1], self.total[node] = 2 * node, 2 * node + 1, True
        for group in range(offsets.shape[0] - 1):
            none = TRUE
            for i in range(offsets[group], offsets[group + 1]):
                literal = 2 * (FIRST_LEAF + members[i])
                self.true_at[literal] = self.pair(PRODUCT, none, literal) if self.form == OVER_TUPLES else literal
                self.true_at[literal + 1], self.total[literal >> 1] = FALSE, False
                if self.form != OVER_STATES:
                    none = self.pair(PRODUCT, none, literal + 1)
            literal = 2 * (FIRST_LEAF + tuples + group)
            self.true_at[literal] = literal if self.form == OVER_STATES else none
        for node in range(self.circuit.first_gate, self.circuit.end()):
            inputs = self.circuit.inputs_of(node)
            self.total[node] = self.kind(node) != SUM
            for i in range(0 if self.kind(node) == AND else self.circuit.arity(node)):
                self.total[node] &= self.total[inputs[i] >> 1]
        return 0

    cdef int mark(self, const int32_t[::1] roots) except -1 nogil:
        cdef int32_t node, side, i
        cdef const int32_t* inputs
        fill(self.needed, self.true_at.size(), False)
        for i in range(roots.shape[0]):
            self.needed[roots[i]] = True
        for node in range(self.circuit.end() - 1, self.circuit.first_gate - 1, -1):
            if self.needed[2 * node + 1] and self.is_complement(node):
                self.needed[2 * node], self.needed[2 * node + 1] = True, False
            inputs = self.circuit.inputs_of(node)
            for side in range(2):
                for i in range(self.circuit.arity(node) if self.needed[2 * node + side] else 0):
                    self.needed[inputs[i] ^ side] = True
                    if (i == 0 if self.kind(node) == DECISION else side == 1 and self.kind(node) != SUM):
                        self.needed[inputs[i] ^ side ^ 1] = True
        return 0

    cdef int build(self, Budget budget) except -1 nogil:
        cdef int32_t node, side
        cdef int64_t work = 0
        for node in range(self.circuit.first_gate, self.circuit.end()):
            spend(budget, &work, 16 * self.circuit.arity(node))
            budget.afford(self.graph.size_in_bytes())
            for side in range(2):
                if self.needed[2 * node + side]:
                    self.true_at[2 * node + side] = self.gate(node, side)
            if self.is_complement(node):
                self.true_at[2 * node + 1] = self.true_at[2 * node] ^ 1
        return 0

    cdef int32_t gate(self, int32_t node, int32_t side) except -1 nogil:
        cdef const int32_t* inputs = self.circuit.inputs_of(node)
        cdef const int32_t* at = self.true_at.data()
        cdef int32_t count = self.circuit.arity(node), i, fails = FALSE, defined = TRUE
        if self.kind(node) == DECISION:
            return self.decide(at[inputs[0]], at[inputs[1] ^ side], at[inputs[0] ^ 1], at[inputs[2] ^ side])
        if self.kind(node) == SUM or not side:
            self.parts.resize(count)
            for i in range(count):
                self.parts[i] = at[inputs[i] ^ side]
            return self.join(SUM if self.kind(node) == SUM else PRODUCT, self.parts.data(), count)
        for i in range(count - 1, -1, -1):  # an input is false and the rest are defined, or it is true and they fail
            fails = self.decide(at[inputs[i] ^ 1], defined, at[inputs[i]], fails)
            if i and self.kind(node) == PRODUCT and not self.total[inputs[i] >> 1]:
                defined = self.pair(PRODUCT, self.pair(SUM, at[inputs[i]], at[inputs[i] ^ 1]), defined)
        return fails

    cdef inline uint8_t kind(self, int32_t node) noexcept nogil:
        return self.circuit.kinds[node - self.circuit.first_gate]

    cdef inline bint is_complement(self, int32_t node) noexcept nogil:
        return self.total[node] and self.form == LINEAGE

    cdef int32_t decide(self, int32_t first, int32_t then, int32_t second, int32_t otherwise) except -1 nogil:
        return self.pair(SUM, self.pair(PRODUCT, first, then), self.pair(PRODUCT, second, otherwise))

    cdef int32_t pair(self, uint8_t kind, int32_t left, int32_t right) except -1 nogil:
        cdef int32_t[2] inputs = [left, right]
        return self.join(kind, inputs, 2)

    cdef int32_t join(self, uint8_t kind, int32_t* inputs, int32_t count) except -1 nogil:
        cdef int32_t neutral = TRUE if kind == PRODUCT else FALSE, kept = 0, i
        if self.form == LINEAGE:
            return self.graph.conjoin(inputs, count) if kind == PRODUCT else self.graph.disjoin(inputs, count)
        for i in range(count):
            if inputs[i] == neutral ^ 1:
                return inputs[i]
            if inputs[i] != neutral:
                inputs[kept] = inputs[i]
                kept += 1
        if kept > 1:
            return self.graph.append(kind, inputs, kept)
        return inputs[0] if kept else neutral
