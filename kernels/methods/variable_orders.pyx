"""Orders of a core's variables for an OBDD, top first: as a depth-first walk over its gates meets them.

HEAVIEST_FIRST enters the largest input of each gate first, the usual rule for fault trees. LATEST_FIRST takes a gate's
own tuples, then its inputs from the one made last. Where gates are steps of a computation, as in recursion, that puts
the last step on top, so each step's diagram is made of those before it. EARLIEST_FIRST and LEAVES_LAST
take the inputs as they were made, with the gate's own tuples first or last, which suits trees built level by level.
"""

from libc.math cimport fmin, log2
from libc.stdint cimport int32_t, int64_t
from libcpp.algorithm cimport sort

from ..base.common cimport FIRST_LEAF, Bytes, Floats, Longs


cdef int order_variables(Core core, Style style, Ints& order) except -1 nogil:
    cdef Bytes seen
    cdef Ints stack, roots = core.conjuncts
    cdef Longs ranked
    cdef Floats size
    cdef int32_t first_gate = core.graph.first_gate, node, j
    roots.insert(roots.end(), core.outputs.begin(), core.outputs.end())
    size.assign(core.graph.end(), 1)
    for node in range(first_gate, core.graph.end()):
        size[node] = 0
        for j in range(core.graph.arity(node)):
            size[node] = fmin(size[node] + size[core.graph.inputs_of(node)[j] >> 1], 1e300)
    seen.assign(core.graph.end(), False)
    order.clear()
    push_inputs(core, style, size, roots.data(), roots.size(), ranked, stack)
    while not stack.empty():
        node = core.leader(stack.back())
        stack.pop_back()
        if node >= FIRST_LEAF and not seen[node]:
            seen[node] = True
            if node < first_gate:
                order.push_back(core.variable[node])
            else:
                push_inputs(core, style, size, core.graph.inputs_of(node), core.graph.arity(node), ranked, stack)
    for j in range(core.variable_count()):
        if not seen[core.starts[j]]:
            order.push_back(j)
    return 0


cdef int push_inputs(
    Core core, Style style, Floats& size, const int32_t* inputs, int32_t count, Longs& ranked, Ints& stack
) except -1 nogil:
    cdef int32_t j, node
    cdef int64_t urgency
    ranked.clear()
    for j in range(count):
        node = inputs[j] >> 1
        if style == HEAVIEST_FIRST:
            urgency = <int64_t>(1024 * log2(size[node]))
        elif style == EARLIEST_FIRST:
            urgency = core.graph.end() - node
        elif style == LEAVES_LAST:
            urgency = core.graph.end() - node if node >= core.graph.first_gate else 0
        else:
            urgency = node if node >= core.graph.first_gate else core.graph.end()
        ranked.push_back(urgency << 32 | (core.graph.end() - node))
    sort(ranked.begin(), ranked.end())
    for j in range(count):
        stack.push_back(core.graph.end() - <int32_t>ranked[j])
    return 0
