"""Lineage for "u is connected to v" for all pairs of an undirected graph at once.

Vertices are eliminated, fewest neighbours first, and each passes its paths on to its neighbours. They then come back in
reverse, and each reaches a vertex through one of those neighbours. All sources share these gates, so a clique of n
vertices takes about n^3 of them, where solving for each source in turn takes n^5.
"""

from ..base.common cimport FALSE, TRUE, Bytes, Ints, fill


cdef int connect_all_pairs(Equations system, vector[Edge]& edges, int32_t vertices, Lists& connected) except -1 nogil:
    """Fill a square matrix with the literals."""
    cdef Lists guard, later
    cdef Ints order, degree, ways
    cdef Bytes gone
    cdef Edge edge
    cdef int32_t vertex, a, b, step, earlier
    guard.assign(vertices, Ints(vertices, FALSE))
    later.resize(vertices)
    fill(degree, vertices, 0)
    fill(gone, vertices, False)
    for edge in edges:
        add_way(system, guard, degree, edge.tail, edge.head, edge.guard)
    for _ in range(vertices):
        vertex = -1
        for a in range(vertices):
            if not gone[a] and (vertex < 0 or degree[a] < degree[vertex]):
                vertex = a
        gone[vertex] = True
        order.push_back(vertex)
        for a in range(vertices):
            if not gone[a] and guard[vertex][a] != FALSE:
                degree[a] -= 1
                for b in later[vertex]:
                    add_way(system, guard, degree, a, b, both(system, guard[vertex][a], guard[vertex][b]))
                later[vertex].push_back(a)
        system.charge(16 * vertices * (1 + later[vertex].size()))
    connected.assign(vertices, Ints(vertices, TRUE))
    for step in range(vertices - 1, -1, -1):
        vertex = order[step]
        for earlier in range(step + 1, vertices):
            b = order[earlier]
            ways.clear()
            for a in later[vertex]:
                ways.push_back(both(system, guard[vertex][a], connected[a][b]))
            connected[vertex][b] = connected[b][vertex] = system.lineage.disjoin(ways.data(), ways.size())
        system.charge(16 * vertices * later[vertex].size())
    return 0


cdef int32_t from_pairs(Equations system, MarkedPair& formula, Lists& connected) except -1 nogil:
    """The literal of a formula over marked vertices, as a disjunction over their pairs."""
    cdef Ints witnesses
    cdef int32_t marks
    cdef size_t u, v
    for u in range(connected.size()):
        for v in range(connected.size() if formula.first[u] != FALSE else 0):
            marks = both(system, formula.first[u], formula.first[v] if formula.apart else formula.second[v])
            if u != v and marks != FALSE:
                witnesses.push_back(both(system, marks, connected[u][v] ^ formula.apart))
    system.charge(connected.size() + 16 * witnesses.size())
    return both(system, formula.literal, system.lineage.disjoin(witnesses.data(), witnesses.size()))


cdef int add_way(Equations system, Lists& guard, Ints& degree, int32_t a, int32_t b, int32_t way) except -1 nogil:
    if guard[a][b] == FALSE and way != FALSE:
        degree[a] += 1
        degree[b] += 1
    guard[a][b] = guard[b][a] = both(system, guard[a][b] ^ 1, way ^ 1) ^ 1
    return 0


cdef inline int32_t both(Equations system, int32_t a, int32_t b) except -1 nogil:
    cdef int32_t[2] inputs = [a, b]
    return system.lineage.conjoin(inputs, 2)
