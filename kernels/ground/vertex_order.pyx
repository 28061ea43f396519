"""Orders the vertices of a graph so that the frontier, the placed vertices with a neighbour still to come, stays small.

Greedy runs start from random vertices, and the best is kept. The search costs at most about as much as compiling would.
"""

from libc.math cimport INFINITY, pow
from libc.stdint cimport int64_t

from ..base.common cimport Bytes, fill, mix

cdef enum:  # The sizes and limits are estimates, unless a reason fixes them.
    WORK_BETWEEN_LOOKS = 1 << 14  # Less drops a wide order sooner, and interrupts the ordering more often.
    MOST_TRIES = 200  # More starts may find a narrower order. On a large graph the next limit ends the search first.
    SEARCH_WORK = 1 << 22  # More may find a narrower order, and delays grounding. This is some ten milliseconds.


cdef int order_vertices(
    Equations system, Lists& neighbours, Ints& vertices, int32_t staying, int32_t widest, Ints& best
) except -1 nogil:
    """Return whether an order no wider than `widest` was found. The vertex `staying`, if any, never leaves."""
    cdef Ints order
    cdef int32_t attempt, start
    cdef int64_t work = 0
    cdef double cost, least = INFINITY
    for attempt in range(MOST_TRIES):
        start = vertices[mix(0, attempt) % vertices.size()]
        if attempt % 12 >= 9 and not best.empty():  # The best order ends at the graph's rim, which is a good start.
            start = best.back()
        cost = place_greedily(system, neighbours, vertices, start, staying, attempt, widest, least, order, &work)
        if cost < least:
            least = cost
            best.swap(order)
        if work > min(SEARCH_WORK, least) and (attempt >= 3 or least < INFINITY):
            break
    return least < INFINITY


cdef int32_t treewidth(Equations system, Lists& neighbours) except -1 nogil:
    """An upper bound by min-fill, which stops once it passes WIDEST."""
    cdef int32_t vertex, other
    system.ordering.start(neighbours.size())
    for vertex in range(<int32_t>neighbours.size()):
        for other in neighbours[vertex]:
            system.charge(min(neighbours[vertex].size(), neighbours[other].size()))
            system.ordering.connect(vertex, other)
    while not system.ordering.run(system.ordering.work + WORK_BETWEEN_LOOKS) and system.ordering.width <= WIDEST:
        system.charge(WORK_BETWEEN_LOOKS)
    return max(0, system.ordering.width)


cdef double place_greedily(
    Equations system, Lists& neighbours, Ints& vertices, int32_t start, int32_t staying, int32_t seed, int32_t widest,
    double limit, Ints& order, int64_t* work,
) except -1 nogil:
    """Always place the vertex that widens the frontier least. Return an estimate of the states, or inf past `limit`."""
    cdef Ints missing, candidates  # `missing` counts the neighbours that are not placed yet.
    cdef Bytes placed, seen
    cdef int32_t vertex, other, width = 0, growth, links
    cdef int64_t score, least, steps, spent = 0
    cdef size_t i, chosen = 0, restart = 0
    cdef double cost = 0
    fill(missing, neighbours.size(), 0)
    fill(placed, neighbours.size(), False)
    fill(seen, neighbours.size(), False)
    for vertex in vertices:
        missing[vertex] = neighbours[vertex].size()
    work[0] += neighbours.size()
    order.clear()
    seen[start] = True
    candidates.push_back(start)
    while order.size() < vertices.size():
        if candidates.empty():
            while seen[vertices[restart]]:
                restart += 1
            seen[vertices[restart]] = True
            candidates.push_back(vertices[restart])
        least, steps = 1LL << 62, 1
        for i in range(candidates.size()):
            vertex = candidates[i]
            growth, links = missing[vertex] > 0, 0
            for other in neighbours[vertex]:
                links += placed[other]
                growth -= placed[other] & (missing[other] == 1)
            steps += neighbours[vertex].size()
            # Ties go to the best-linked vertex, and then to the oldest or, on some seeds, to any. Other seeds go
            # breadth first, which is worse at each step but crosses a lattice diagonally, where it is mostly narrower.
            if seed % 3 == 2:
                growth, links = min(growth, 0), 0
            score = (<int64_t>growth * 64 - min(links, 63)) * (<int64_t>1 << 32)
            score += mix(seed, vertex) >> 40 if seed % 3 == 1 else i
            if score < least:
                least, chosen = score, i
        vertex = candidates[chosen]
        candidates.erase(candidates.begin() + chosen)
        order.push_back(vertex)
        placed[vertex] = True
        width += (missing[vertex] > 0) | (vertex == staying)
        for other in neighbours[vertex]:
            missing[other] -= 1
            if placed[other] and not missing[other] and other != staying:
                width -= 1
            if not seen[other]:
                seen[other] = True
                candidates.push_back(other)
        cost += pow(3, width)
        spent += steps
        work[0] += steps
        system.charge(steps)
        if width > min(widest, WIDEST) or cost >= limit or spent > SEARCH_WORK + 1024 * <int64_t>order.size():
            return INFINITY
    return cost
