"""Modules: gates through which alone everything below them is reached, so that each acts as one independent tuple.

Dutuit and Rauzy (IEEE Transactions on Reliability, 1996): date every visit of a depth-first walk. A gate is a module
when all visits to its descendants fall between entering and leaving it.
"""

from libc.stdint cimport uint32_t
from libcpp.vector cimport vector

from ..base.common cimport Ints


cdef struct VisitTimes:
    uint32_t first, last


cdef int find_modules(
    Graph graph, const int32_t* roots, Py_ssize_t count, const int32_t* variable, Bytes& is_module
) except -1 nogil:
    """Flag the modules, by gate. variable[leaf] is the same leaf for all members of a group."""
    cdef vector[VisitTimes] visits  # by node; in the end, of the node and all below it
    cdef vector[uint32_t] left  # by gate: the date of leaving it
    cdef Ints stack  # nodes to visit, and complemented gates to leave
    cdef int32_t first = graph.first_gate, node, child, j
    cdef uint32_t date = 0
    cdef VisitTimes below
    cdef Py_ssize_t i
    visits.assign(graph.end(), VisitTimes(0, 0))
    left.assign(graph.kinds.size(), 0)
    for i in range(count):
        stack.push_back(roots[i] >> 1)
    while not stack.empty():
        node = stack.back()
        stack.pop_back()
        if node < 0:
            left[~node - first] = date
            continue
        date += 1
        node = variable[node] if node < first else node
        visits[node].last = date
        if not visits[node].first:
            visits[node].first = date
            if node >= first:
                stack.push_back(~node)
                for j in range(graph.arity(node)):
                    stack.push_back(graph.inputs_of(node)[j] >> 1)
    is_module.assign(graph.kinds.size(), False)
    for node in range(first, graph.end()):
        if visits[node].first:
            below = VisitTimes(date, 0)
            for j in range(graph.arity(node)):
                child = graph.inputs_of(node)[j] >> 1
                child = variable[child] if child < first else child
                below = VisitTimes(min(below.first, visits[child].first), max(below.last, visits[child].last))
            is_module[node - first] = below.first > visits[node].first and below.last <= left[node - first]
            visits[node] = VisitTimes(min(below.first, visits[node].first), max(below.last, visits[node].last))
    return 0
