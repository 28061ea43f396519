"""Finds, in linear time, many of the gates that combine large and unrelated parts of a lineage.

Gates are read from the bottom up, and each joins the lists of variables below its inputs into one. In the final list,
parts that were built apart lie side by side, so a gate that combines them has inputs whose ranges do not overlap.
"""

from libc.stdint cimport int32_t, int64_t
from libcpp.algorithm cimport sort

from ..base.common cimport Longs, fill, find_root


cdef int find_separated(Graph graph, Ints& variable, Bytes& separated) except -1 nogil:
    """Flag gates whose inputs share no variable; others may share none too. `variable` is as in `independence`."""
    cdef Ints place, least, greatest
    cdef Longs ranges
    cdef int32_t gate, child, low, high, j
    number_by_parts(graph, variable, place)
    fill(least, graph.end(), 0)
    fill(greatest, graph.end(), 0)
    fill(separated, graph.end(), False)
    for gate in range(graph.first_gate, graph.end()):
        ranges.clear()
        for j in range(graph.arity(gate)):
            child = graph.inputs_of(gate)[j] >> 1
            if variable[child] < 0:
                low, high = least[child], greatest[child]
            else:
                low = high = place[variable[child]]
            ranges.push_back(<int64_t>low << 32 | high)
        sort(ranges.begin(), ranges.end())
        separated[gate], high = True, -1
        for j in range(<int32_t>ranges.size()):
            separated[gate] &= ranges[j] >> 32 > high
            high = max(high, <int32_t>ranges[j])
        if not ranges.empty():
            least[gate], greatest[gate] = ranges[0] >> 32, high
    return 0


cdef int number_by_parts(Graph graph, Ints& variable, Ints& place) except -1 nogil:
    """Each variable's place in the final list. The root of a set is the first of its list."""
    cdef Ints parent, following, last, member
    cdef int32_t end = graph.end(), count = 0, node, root, other, j
    fill(parent, end, 0)
    fill(following, end, -1)
    fill(member, end, 0)
    fill(place, end, 0)
    for node in range(end):
        parent[node], member[node] = node, variable[node]
    last = parent
    for node in range(graph.first_gate, end):
        root = 0
        for j in range(graph.arity(node)):
            other = find_root(parent.data(), member[graph.inputs_of(node)[j] >> 1])
            if j == 0:
                root = other
            elif other != root:
                parent[other], following[last[root]] = root, other
                last[root] = last[other]
        if member[node] < 0:
            member[node] = root
    for root in range(end):
        node = root if parent[root] == root else -1
        while node >= 0:
            place[node] = count
            count, node = count + 1, following[node]
    return 0
