"""The signs under which lineage meets its tuples.

A gate is a conjunction under a plain edge and, by De Morgan's laws, a disjunction under a negated one. A formula holds
whatever a tuple is just if it holds with both of the tuple's literals false, unless they *clash*: some disjunction has
one of them in one input and the other in another, as `a | ~a` has.
"""

from libc.stdint cimport int32_t, uint8_t, uint64_t
from libcpp.vector cimport vector

from ..base.budget cimport Budget
from ..base.common cimport Ints
from ..base.graph cimport Graph

import numpy as np


def literals_reached(Graph lineage, const int32_t[::1] roots):
    """For each literal, whether a path from a root meets its node under that sign."""
    result = np.zeros(2 * <size_t>lineage.end(), bool)
    cdef uint8_t[::1] reached = result.view(np.uint8)
    cdef int32_t literal, i
    with nogil:
        for i in range(roots.shape[0]):
            reached[roots[i]] = True
        for literal in range(2 * lineage.end() - 1, 2 * lineage.first_gate - 1, -1):
            for i in range(lineage.arity(literal >> 1) if reached[literal] else 0):
                reached[lineage.inputs_of(literal >> 1)[i] ^ (literal & 1)] = True
    return result


def clashing(Graph lineage, const int32_t[::1] roots, const int32_t[::1] leaves, Budget budget):
    """For each of these literals, whether it clashes with its negation in the disjunction of the roots."""
    cdef const uint8_t[::1] reached = literals_reached(lineage, roots).view(np.uint8)
    cdef vector[uint64_t] below  # by literal: which of 64 leaves it has, plainly
    cdef uint64_t clashes, plain, negated
    cdef int32_t start, node, i, literal
    result = np.zeros(leaves.shape[0], bool)
    cdef uint8_t[::1] found = result.view(np.uint8)
    with nogil:
        for start in range(0, leaves.shape[0], 64):
            budget.poll()
            below.assign(2 * <size_t>lineage.end() + 2, 0)
            for i in range(min(64, leaves.shape[0] - start)):
                below[leaves[start + i]] = 1ULL << i
            clashes = 0
            for node in range(lineage.first_gate, lineage.end() + 1):  # the last stands for the roots
                plain = negated = 0
                for i in range(lineage.arity(node) if node < lineage.end() else roots.shape[0]):
                    literal = lineage.inputs_of(node)[i] if node < lineage.end() else roots[i]
                    if node == lineage.end() or reached[2 * node + 1]:
                        clashes |= plain & below[literal ^ 1] | negated & below[literal]
                    plain, negated = plain | below[literal], negated | below[literal ^ 1]
                below[2 * node], below[2 * node + 1] = plain, negated
            for i in range(min(64, leaves.shape[0] - start)):
                found[start + i] = clashes >> i & 1
    return result


def substitute(Graph target, Graph lineage, const int32_t[::1] roots, const int32_t[::1] leaves):
    """Copy the roots into the target, with leaves[literal] in place of each literal below the gates."""
    if leaves.shape[0] != 2 * lineage.first_gate:
        raise ValueError("one literal is needed for each sign of each constant and leaf")
    cdef const uint8_t[::1] reached = literals_reached(lineage, roots).view(np.uint8)
    result = np.append(leaves, np.zeros(2 * len(lineage), np.int32))
    cdef int32_t[::1] images = result
    cdef int32_t literal, sign, i
    cdef Ints inputs
    with nogil:
        for literal in range(2 * lineage.first_gate, 2 * lineage.end()):
            if reached[literal]:
                sign = literal & 1
                inputs.clear()
                for i in range(lineage.arity(literal >> 1)):
                    inputs.push_back(images[lineage.inputs_of(literal >> 1)[i] ^ sign] ^ sign)
                images[literal] = target.conjoin(inputs.data(), inputs.size()) ^ sign
    return result[np.asarray(roots)]
