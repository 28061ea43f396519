"""Checks on negation normal form from outside: gates are PRODUCT and SUM, and only leaves are negated."""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libcpp.algorithm cimport sort

from ..base.budget cimport Budget, spend
from ..base.common cimport FALSE, FIRST_LEAF, PRODUCT, SUM, TRUE, Ints, Longs, Words, fill, to_array
from ..base.graph cimport Graph

import numpy as np

cdef enum:
    UNSEEN = -1
    OPEN = -2
    WORDS = 8  # A node's bit set then fills one cache line.
    BLOCK = 64 * WORDS  # One pass follows this many variables.
    LOOK_AHEAD = 512  # A branch is searched this far for literals that it implies. A miss leaves the proof to SAT.


def sort_gates(
    int32_t first_gate,
    const uint8_t[::1] kinds,
    const int32_t[::1] offsets,
    const int32_t[::1] inputs,
    const int32_t[::1] roots,
):
    """(graph, roots, the old number of each gate) for gates in any order, with constants folded.

    ValueError gives the number of a gate on a cycle.
    """
    cdef Graph graph = Graph(first_gate)
    cdef Ints copies, stack, parts, origins
    cdef int32_t gate, i, literal, neutral, below, cyclic = -1
    result = np.array(roots)
    cdef int32_t[::1] out = result
    with nogil:
        fill(copies, kinds.shape[0], UNSEEN)
        for i in range(roots.shape[0] - 1, -1, -1):
            if graph.is_gate(roots[i]):
                stack.push_back((roots[i] >> 1) - first_gate)
        while not stack.empty() and cyclic < 0:
            gate = stack.back()
            if copies[gate] == UNSEEN:
                copies[gate] = OPEN
                for i in range(offsets[gate + 1] - 1, offsets[gate] - 1, -1):
                    below = (inputs[i] >> 1) - first_gate
                    if below >= 0 and copies[below] == UNSEEN:
                        stack.push_back(below)
                    elif below >= 0 and copies[below] == OPEN:
                        cyclic = gate
                continue
            stack.pop_back()
            if copies[gate] != OPEN:
                continue
            neutral = TRUE if kinds[gate] == PRODUCT else FALSE
            parts.clear()
            for i in range(offsets[gate], offsets[gate + 1]):
                literal = copies[(inputs[i] >> 1) - first_gate] if graph.is_gate(inputs[i]) else inputs[i]
                if literal == FALSE and kinds[gate] == PRODUCT:
                    parts.assign(1, FALSE)
                    break
                if literal != neutral:
                    parts.push_back(literal)
            if parts.size() > 1:
                copies[gate] = graph.append(kinds[gate], parts.data(), parts.size())
                origins.push_back(gate)
            else:
                parts.push_back(neutral)
                copies[gate] = parts[0]
        for i in range(roots.shape[0]):
            if graph.is_gate(roots[i]):
                out[i] = copies[(roots[i] >> 1) - first_gate]
    if cyclic >= 0:
        raise ValueError(cyclic)
    return graph, result, to_array(origins)


def shared_leaf(Graph graph, Budget budget):
    """(gate, leaf), counted from 0, for a product with two inputs that reach the same leaf; None if there is none.

    Leaves are ranked by first use, so a node's leaves lie in a short span of ranks. Only where the spans of a
    product's inputs overlap are exact sets needed. Those are bit sets, a block of ranks at a time.
    """
    cdef Ints least, most, leaves, begin, end
    cdef Longs spans
    cdef Words sets
    cdef int32_t node, below, i, reached, block, word, bit
    cdef int64_t work = 0, span
    cdef uint64_t[WORDS] own, clash
    cdef uint64_t mask, clashes
    with nogil:
        fill(least, graph.end(), 1 << 30)
        fill(most, graph.end(), -1)
        for node in range(graph.first_gate, graph.end()):
            spans.clear()
            for i in range(graph.arity(node)):
                below = graph.inputs_of(node)[i] >> 1
                if FIRST_LEAF <= below < graph.first_gate and most[below] < 0:
                    if not leaves.size() % BLOCK:
                        begin.push_back(node)
                        end.push_back(node)
                    least[below] = most[below] = leaves.size()
                    leaves.push_back(below - FIRST_LEAF)
                least[node], most[node] = min(least[node], least[below]), max(most[node], most[below])
                if most[below] >= 0 and graph.kinds[node - graph.first_gate] == PRODUCT:
                    spans.push_back(<int64_t>least[below] << 32 | most[below])
            sort(spans.begin(), spans.end())
            reached = -1
            for span in spans:
                if span >> 32 <= reached:
                    for block in range((span >> 32) // BLOCK, min(reached, <int32_t>span) // BLOCK + 1):
                        end[block] = node + 1
                        spend(budget, &work, 1)
                reached = max(reached, <int32_t>span)

        for block in range(<int32_t>begin.size()):
            budget.afford(<int64_t>8 * WORDS * (end[block] - begin[block]))
            sets.resize(max(sets.size(), <size_t>WORDS * (end[block] - begin[block])))
            for node in range(begin[block], end[block]):
                if most[node] < block * BLOCK or least[node] >= (block + 1) * BLOCK:
                    continue
                spend(budget, &work, graph.arity(node))
                for word in range(WORDS):
                    own[word] = clash[word] = 0
                for i in range(graph.arity(node)):
                    below = graph.inputs_of(node)[i] >> 1
                    if most[below] < block * BLOCK or least[below] >= (block + 1) * BLOCK:
                        continue
                    if below < graph.first_gate:
                        word, mask = most[below] % BLOCK // 64, <uint64_t>1 << most[below] % 64
                        clash[word] |= own[word] & mask
                        own[word] |= mask
                        continue
                    for word in range(WORDS):
                        mask = sets[<size_t>WORDS * (below - begin[block]) + word]
                        clash[word] |= own[word] & mask
                        own[word] |= mask
                clashes = 0
                for word in range(WORDS):
                    sets[<size_t>WORDS * (node - begin[block]) + word] = own[word]
                    clashes |= clash[word]
                for bit in range(BLOCK if clashes and graph.kinds[node - graph.first_gate] == PRODUCT else 0):
                    if clash[bit // 64] >> bit % 64 & 1:
                        with gil:
                            return node - graph.first_gate, leaves[block * BLOCK + bit]
    return None


def decided_leaves(Graph graph):
    """For each sum of two inputs that plainly imply opposite literals, that leaf counted from 1. Otherwise 0."""
    result = np.zeros(graph.kinds.size(), np.int32)
    cdef int32_t[::1] out = result
    cdef Ints implied_for, implied
    cdef int32_t node, side, literal, below, i, limit, turn
    cdef size_t done
    with nogil:
        fill(implied_for, 4 * <size_t>graph.first_gate, 0)  # by literal and side: the sum that last saw it
        for node in range(graph.first_gate, graph.end()):
            if graph.kinds[node - graph.first_gate] != SUM or graph.arity(node) != 2:
                continue
            for turn in range(4):  # A short search of each side nearly always suffices, so it comes first.
                side, limit, done = turn & 1, 4 if turn < 2 else LOOK_AHEAD, 0
                implied.assign(1, graph.inputs_of(node)[side])
                while done < implied.size() and not out[node - graph.first_gate]:
                    literal = implied[done]
                    below = literal >> 1
                    done += 1
                    if FIRST_LEAF <= below < graph.first_gate:
                        implied_for[2 * <size_t>literal + side] = node
                        if implied_for[2 * <size_t>(literal ^ 1) + (side ^ 1)] == node:
                            out[node - graph.first_gate] = below - FIRST_LEAF + 1
                    elif below >= graph.first_gate and graph.kinds[below - graph.first_gate] == PRODUCT:
                        for i in range(min(graph.arity(below), limit - <int32_t>implied.size())):
                            implied.push_back(graph.inputs_of(below)[i])
    return result
