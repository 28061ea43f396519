"""Ordered decision diagrams: an order for their variables, and their nodes as circuit gates.

An exclusive group of k tuples is a number from 0 to k, where k and above mean none, spelled in bits on adjacent
levels. The nodes on those levels together become one decision on the group.
"""

from libc.stdint cimport int32_t, int64_t
from libcpp.algorithm cimport sort

from ..base.budget cimport Budget, spend
from ..base.common cimport DECISION, FIRST_LEAF, PRODUCT, SUM, TRUE, Bytes, Ints, Longs, fill, to_array
from ..base.graph cimport Graph

import numpy as np


def leaves_by_first_use(Graph graph, const int32_t[::1] roots, const int32_t[::1] rank):
    """The tuples as a depth-first walk meets them, if it takes the inputs of a gate in the order of their rank."""
    cdef Longs stack
    cdef Bytes seen
    cdef Ints order
    cdef int32_t node, below, j
    cdef size_t height
    cdef Py_ssize_t i
    with nogil:
        fill(seen, graph.end(), 0)
        for i in range(roots.shape[0] - 1, -1, -1):
            stack.push_back(roots[i] >> 1)
        while not stack.empty():
            node = <int32_t>stack.back()
            stack.pop_back()
            if seen[node] or node < FIRST_LEAF:
                continue
            seen[node] = True
            if node < graph.first_gate:
                order.push_back(node - FIRST_LEAF)
                continue
            height = stack.size()
            for j in range(graph.arity(node)):
                below = graph.inputs_of(node)[j] >> 1
                stack.push_back(-<int64_t>rank[below] * (<int64_t>1 << 32) + below)
            sort(stack.begin() + height, stack.end())
    return to_array(order)


def to_gates(
    const int32_t[::1] owners,
    const int32_t[::1] bits,
    const int32_t[::1] lows,
    const int32_t[::1] highs,
    const int32_t[::1] roots,
    Py_ssize_t conjoined,
    const int32_t[::1] offsets,
    const int32_t[::1] members,
    int32_t tuples,
    Budget budget,
):
    """(graph, the literal of each root, the conjunction of the last `conjoined` roots, which share no variable).

    Entry i describes node i + 1, after its children. It tests tuple `owners[i]`, or else bit `bits[i]` of group
    `owners[i] - tuples`, whose tuples are a run of `members`.
    """
    cdef Graph graph = Graph(FIRST_LEAF + tuples + offsets.shape[0] - 1)
    cdef int32_t count = owners.shape[0], i, owner, size, choice, edge, leaf, condition = TRUE
    cdef int32_t[3] decision
    cdef int64_t work = 0
    cdef Ints gates, parts, alike
    cdef Longs outcomes
    cdef Bytes entered  # Whether an edge from another variable leads here, so that a decision on a group starts.
    result = np.empty(roots.shape[0], np.int32)
    cdef int32_t[::1] out = result
    with nogil:
        budget.afford(<int64_t>40 * count)
        graph.reserve(count, <size_t>3 * count)
        fill(gates, count + 1, 0)
        fill(entered, count + 1, 0)
        for i in range(roots.shape[0]):
            entered[roots[i] >> 1] = True
        for i in range(count if offsets.shape[0] > 1 else 0):
            entered[lows[i] >> 1] |= lows[i] > TRUE and owners[(lows[i] >> 1) - 1] != owners[i]
            entered[highs[i] >> 1] |= highs[i] > TRUE and owners[(highs[i] >> 1) - 1] != owners[i]
        for i in range(count):
            owner = owners[i]
            spend(budget, &work, 1)
            if owner < tuples:
                decision[0] = 2 * (FIRST_LEAF + owner)
                decision[1] = gates[highs[i] >> 1] ^ (highs[i] & 1)
                decision[2] = gates[lows[i] >> 1] ^ (lows[i] & 1)
                gates[i + 1] = graph.append(DECISION, decision, 3)
            elif entered[i + 1]:
                size = offsets[owner - tuples + 1] - offsets[owner - tuples]
                outcomes.clear()
                for choice in range(size + 1):
                    edge = 2 * (i + 1)
                    while edge > TRUE and owners[(edge >> 1) - 1] == owner:
                        if choice >> bits[(edge >> 1) - 1] & 1:
                            edge = highs[(edge >> 1) - 1] ^ (edge & 1)
                        else:
                            edge = lows[(edge >> 1) - 1] ^ (edge & 1)
                    leaf = members[offsets[owner - tuples] + choice] if choice < size else owner
                    outcomes.push_back(<int64_t>(gates[edge >> 1] ^ (edge & 1)) << 32 | 2 * (FIRST_LEAF + leaf))
                gates[i + 1] = choose(graph, outcomes, parts, alike)
                spend(budget, &work, 16 * size)
                budget.afford(graph.size_in_bytes())
        parts.clear()
        for i in range(roots.shape[0]):
            out[i] = gates[roots[i] >> 1] ^ (roots[i] & 1)
            if i >= roots.shape[0] - conjoined:
                parts.push_back(out[i])
        if conjoined:
            condition = graph.append(PRODUCT, parts.data(), parts.size()) if conjoined > 1 else parts[0]
    return graph, result, condition


cdef int32_t choose(Graph graph, Longs& outcomes, Ints& parts, Ints& alike) except -1 nogil:
    """A decision on a group. Each outcome is a literal above the alternative that leads to it."""
    cdef int32_t[2] branch
    cdef size_t i
    sort(outcomes.begin(), outcomes.end())
    parts.clear()
    alike.clear()
    for i in range(outcomes.size()):
        alike.push_back(<int32_t>outcomes[i])
        if i + 1 == outcomes.size() or outcomes[i + 1] >> 32 != outcomes[i] >> 32:
            branch[0] = graph.intern(SUM, alike.data(), alike.size()) if alike.size() > 1 else alike[0]
            branch[1] = outcomes[i] >> 32
            parts.push_back(branch[0] if branch[1] == TRUE else graph.intern(PRODUCT, branch, 2))
            alike.clear()
    return graph.append(SUM, parts.data(), parts.size())
