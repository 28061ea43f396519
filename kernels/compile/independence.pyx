"""Finds the gates whose inputs share no variable, without walking each gate's whole cone.

Each candidate hangs under its heaviest input, which makes a forest. Walking down it, everything below the present gate
is marked already, so a gate costs only the cones of its lighter inputs: n log n in all, for chains and segment trees.
"""

from libc.stdint cimport int64_t

from ..base.budget cimport spend
from ..base.common cimport fill

cdef enum:
    # The search takes at most this many steps for each edge, which keeps it linear. Gates that it has not reached by
    # then count as dependent, which costs only some sharing. The value is an estimate.
    EFFORT = 64


cdef int keep_independent(
    Graph graph, Ints& variable, Ints& heaviest, Bytes& candidates, Budget budget
) except -1 nogil:
    """Clear the candidates that are dependent. All arrays are by node.

    variable[node] is -1 for a gate to look into, and otherwise the node that stands for it. heaviest[gate] is an
    input to look into, or 0.
    """
    cdef Ints first_below, next_below, marked_at, trail, walk, stack
    cdef int32_t end = graph.end(), node, gate, start, i, j
    cdef int64_t effort = EFFORT * <int64_t>graph.inputs.size() + (1 << 20), since_poll = 0
    cdef bint is_root, apart
    fill(first_below, end, 0)
    fill(next_below, end, 0)
    fill(marked_at, end, -1)
    for gate in range(graph.first_gate, end):
        if candidates[gate] and heaviest[gate]:
            next_below[gate], first_below[heaviest[gate]] = first_below[heaviest[gate]], gate
    for gate in range(graph.first_gate, end):
        if not (candidates[gate] and heaviest[gate]) and (candidates[gate] or first_below[gate]):
            walk.push_back(gate)
    while not walk.empty():  # gates to enter, and complemented lengths to cut the trail back to
        gate = walk.back()
        walk.pop_back()
        if gate < 0:
            while <int32_t>trail.size() > ~gate:
                marked_at[trail.back()] = -1
                trail.pop_back()
            continue
        is_root, apart = trail.empty(), effort > 0
        walk.push_back(~<int32_t>trail.size())
        for i in range(graph.arity(gate)):
            if effort <= 0 or not (apart or first_below[gate]):
                apart = False
                break
            if graph.inputs_of(gate)[i] >> 1 == heaviest[gate] and not is_root:
                continue
            start = trail.size()
            stack.push_back(graph.inputs_of(gate)[i] >> 1)
            while not stack.empty():
                node = stack.back()
                stack.pop_back()
                j = variable[node]
                if j < 0:
                    j = node
                effort -= 1
                spend(budget, &since_poll, 1)
                if marked_at[j] >= 0:
                    apart &= marked_at[j] >= start
                    continue
                marked_at[j] = trail.size()
                trail.push_back(j)
                for j in range(graph.arity(node) if variable[node] < 0 else 0):
                    stack.push_back(graph.inputs_of(node)[j] >> 1)
        candidates[gate] &= apart
        marked_at[gate] = trail.size()
        trail.push_back(gate)
        node = first_below[gate]
        while node:
            walk.push_back(node)
            node = next_below[node]
    return 0
