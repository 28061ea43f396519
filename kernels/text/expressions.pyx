"""Turns formulas as they were written into lineage gates. expressions.pxd has the encoding.

A conjunction that only one other conjunction uses is merged into it, so a chain of n binary operators becomes one gate
in linear time, and nothing shared is copied. "At least k of n" is a counter of about 2k(n - k) gates.
"""

from libc.stdint cimport int32_t, int64_t

from ..base.common cimport FALSE, TRUE, Bytes, Ints, fill
from ..base.graph cimport Graph

import numpy as np

from ..base.interrupts import allow_interrupts

cdef enum:
    UNSEEN = -1
    OPEN = -2
    SIGNAL_MASK = (1 << 18) - 1  # Ctrl-C is looked for once in this many steps, since that takes the GIL.

NODE_BASE, ALL_KIND, PARITY_KIND = FIRST_NODE, ALL, PARITY


class CycleError(ValueError):
    """Its argument lists the nodes of a cycle, each of which uses the next."""


cdef inline int32_t both(Graph graph, int32_t a, int32_t b) except -1 nogil:
    cdef int32_t[2] pair = [a, b]
    if not graph.end() & SIGNAL_MASK:
        with gil:
            allow_interrupts()
    return graph.conjoin(pair, 2)


cdef int32_t parity(Graph graph, const int32_t* inputs, int32_t count) except -1 nogil:
    cdef int32_t odd = FALSE, only_old, only_new, i
    for i in range(count):
        only_old = both(graph, odd, inputs[i] ^ 1)
        only_new = both(graph, odd ^ 1, inputs[i])
        odd = both(graph, only_old ^ 1, only_new ^ 1) ^ 1
    return odd


cdef int32_t at_least(Graph graph, int32_t k, int32_t* inputs, int32_t count) except -1 nogil:
    cdef Ints reached  # reached[j] is true where at least j of the inputs so far hold.
    cdef int32_t i, j
    if k == 0 or k > count:
        return k == 0
    if k == 1:
        return graph.disjoin(inputs, count)
    if k == count:
        return graph.conjoin(inputs, count)
    reached.assign(k + 1, FALSE)
    reached[0] = TRUE
    for i in range(count):
        for j in range(min(k, i + 1), max(0, k - count + i), -1):
            reached[j] = both(graph, reached[j] ^ 1, both(graph, inputs[i], reached[j - 1]) ^ 1) ^ 1
    return reached[k]


def build_gates(
    Graph graph,
    const int32_t[::1] kinds,
    const int64_t[::1] offsets,
    const int32_t[::1] operands,
    const int32_t[::1] roots,
):
    """The graph's literal for each root."""
    cdef Ints built, path, starts, values
    cdef Bytes kept  # A node is unused (0), merged into its only user (1), or a gate of its own (2).
    cursors = np.array(offsets)
    result = np.array(roots)
    cdef int64_t[::1] cursor = cursors
    cdef int32_t[::1] out = result
    cdef int32_t node, operand, child, count, cyclic = -1
    cdef int32_t* inputs
    cdef int64_t i
    cdef bint merged
    with nogil:
        fill(built, kinds.shape[0], UNSEEN)
        fill(kept, kinds.shape[0], 0)
        for node in range(kinds.shape[0]):
            for i in range(offsets[node], offsets[node + 1]):
                child = (operands[i] >> 1) - FIRST_NODE
                if child >= 0:
                    merged = not kept[child] and not operands[i] & 1 and kinds[node] == kinds[child] == ALL
                    kept[child] = 2 - merged
        for i in range(roots.shape[0]):
            if roots[i] >> 1 >= FIRST_NODE:
                kept[(roots[i] >> 1) - FIRST_NODE] = 2
        for i in range(roots.shape[0]):
            node = (roots[i] >> 1) - FIRST_NODE
            if node >= 0 and built[node] == UNSEEN:
                built[node] = OPEN
                path.push_back(node)
                starts.push_back(0)
            while not path.empty() and cyclic < 0:
                node = path.back()
                if cursor[node] < offsets[node + 1]:
                    operand = operands[cursor[node]]
                    child = (operand >> 1) - FIRST_NODE
                    if child >= 0 and built[child] == OPEN:
                        cyclic = child
                    elif child >= 0 and built[child] == UNSEEN:
                        built[child] = OPEN
                        path.push_back(child)
                        starts.push_back(values.size())
                    else:
                        cursor[node] += 1
                        if child < 0 or kept[child] == 2:
                            if child >= 0:
                                operand = built[child] ^ (operand & 1)
                            values.push_back(operand)
                    continue
                built[node] = TRUE  # A merged node leaves its operands among those of its user.
                if kept[node] == 2:
                    inputs, count = values.data() + starts.back(), values.size() - starts.back()
                    if kinds[node] == PARITY:
                        built[node] = parity(graph, inputs, count)
                    else:
                        built[node] = at_least(graph, count if kinds[node] == ALL else kinds[node], inputs, count)
                    values.resize(starts.back())
                if not node & SIGNAL_MASK:
                    with gil:
                        allow_interrupts()
                path.pop_back()
                starts.pop_back()
            if cyclic >= 0:
                break
            if node >= 0:
                out[i] = built[node] ^ (roots[i] & 1)
    if cyclic >= 0:
        nodes = list(path)
        raise CycleError(nodes[nodes.index(cyclic):])
    return result
