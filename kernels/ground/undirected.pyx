"""Recognises linear rules as reachability in an undirected graph, and brings that graph into a normal form.

Atom 0 is the source, and a rule is an arc under a guard. The normal form depends on the guards alone, so the rules for
path(a, _) and those for path(b, _) give one and the same graph, with different vertices as their sources.
"""

from libc.stdint cimport int64_t, uint64_t
from libcpp.algorithm cimport binary_search, sort
from libcpp.utility cimport pair

from ..base.common cimport FALSE, TRUE, Longs, Words, fill, find_root, mix, unite

ctypedef pair[uint64_t, int32_t] Ranked


cdef int as_undirected(Graph lineage, vector[Edge]& edges, Ints& vertex_of) except -1 nogil:
    """Turn arcs into sorted edges, and return the number of vertices, or 0 if the graph is directed.

    `vertex_of` has a place for each atom. Atoms that certainly derive each other get one vertex. In rules for paths of
    one edge or more, path(a, a) has just the edges of the source. It is left out, and gets the number after the last
    vertex. An atom that is left with no edge gets -1.
    """
    cdef int32_t atom, twin, count = vertex_of.size()
    cdef Edge edge
    cdef size_t i
    for atom in range(count):
        vertex_of[atom] = atom
    for edge in edges:
        if not edge.tail and edge.guard == TRUE:
            vertex_of[edge.head] = 0
    if has_one_way_arc(edges, vertex_of) or has_one_way_guard(lineage, edges, vertex_of):
        return 0
    rename(edges, vertex_of, False)
    if not is_symmetric(edges):
        add_conditions_of_tails(lineage, edges, count)
        if not is_symmetric(edges):
            return 0
    for edge in edges:
        if edge.guard == TRUE:
            unite(vertex_of.data(), edge.tail, edge.head)
    for atom in range(count):
        vertex_of[atom] = find_root(vertex_of.data(), atom)
    rename(edges, vertex_of, True)
    if edges.empty() or edges[0].tail:
        return 0
    twin = find_twin(edges, count)
    for i in range(edges.size()):
        if edges[i].tail == twin or edges[i].head == twin:
            edges[i].guard = FALSE
    rename(edges, vertex_of, True)
    return number_by_guards(edges, vertex_of, twin)


cdef bint precedes(const Edge& a, const Edge& b) noexcept nogil:
    if a.tail != b.tail:
        return a.tail < b.tail
    return a.head < b.head if a.head != b.head else a.guard < b.guard


cdef int rename(vector[Edge]& edges, Ints& names, bint undirected) except -1 nogil:
    """Rename the ends, sort, and drop repeats and the edges that lead nowhere new."""
    cdef vector[Edge] renamed
    cdef Edge edge
    for edge in edges:
        edge = Edge(names[edge.tail], names[edge.head], edge.guard)
        if undirected and edge.tail > edge.head:
            edge = Edge(edge.head, edge.tail, edge.guard)
        if edge.head and edge.tail != edge.head and edge.guard != FALSE:
            renamed.push_back(edge)
    sort(renamed.begin(), renamed.end(), precedes)
    edges.clear()
    for edge in renamed:
        if edges.empty() or precedes(edges.back(), edge):
            edges.push_back(edge)
    return 0


cdef int has_one_way_arc(vector[Edge]& arcs, Ints& names) except -1 nogil:
    """Whether some vertex's last successor is not its last predecessor. This spares most directed graphs the sorts."""
    cdef Ints successors, predecessors
    cdef Edge arc
    cdef int32_t tail, head
    fill(successors, names.size(), 0)
    fill(predecessors, names.size(), 0)
    for arc in arcs:
        tail, head = names[arc.tail], names[arc.head]
        if tail and head and tail != head and arc.guard != FALSE:
            successors[tail], predecessors[head] = max(head, successors[tail]), max(tail, predecessors[head])
    return successors != predecessors


cdef bint has_one_way_guard(Graph lineage, vector[Edge]& arcs, Ints& names) noexcept nogil:
    """Whether the last arc's guard is a tuple that neither guards a way back nor is needed to reach the head at all."""
    cdef Edge arc, last = arcs.back()
    cdef int32_t head = names[last.head]
    cdef bint avoidable = False
    if not head or names[last.tail] in (0, head) or last.guard <= TRUE or lineage.is_gate(last.guard):
        return False
    for arc in arcs:
        if arc.guard == last.guard or lineage.is_gate(arc.guard):
            if names[arc.tail] == head:
                return False
        elif names[arc.head] == head != names[arc.tail] and arc.guard != FALSE:
            avoidable = True
    return avoidable


cdef bint is_symmetric(vector[Edge]& arcs) noexcept nogil:
    """An arc from the source needs no reverse, because that would derive nothing."""
    cdef Edge arc
    for arc in arcs:
        if arc.tail and arc.guard != FALSE:
            if not binary_search(arcs.begin(), arcs.end(), Edge(arc.head, arc.tail, arc.guard), precedes):
                return False
    return True


cdef int add_conditions_of_tails(Graph lineage, vector[Edge]& arcs, int32_t count) except -1 nogil:
    """Add to each guard what all arcs into its tail need. This makes a graph with failing nodes symmetric."""
    cdef vector[Ints] needs
    cdef Ints conjuncts, kept
    cdef int32_t literal
    cdef Edge arc
    cdef size_t i
    needs.resize(count, Ints(1, -1))
    needs[0].clear()
    for arc in arcs:
        list_conjuncts(lineage, arc.guard, conjuncts)
        kept.clear()
        for literal in needs[arc.head]:
            if literal < 0:
                kept = conjuncts
            elif binary_search(conjuncts.begin(), conjuncts.end(), literal):
                kept.push_back(literal)
        needs[arc.head].swap(kept)
    for i in range(arcs.size()):
        list_conjuncts(lineage, arcs[i].guard, conjuncts)
        for literal in needs[arcs[i].tail]:
            conjuncts.push_back(max(literal, <int32_t>TRUE))
        arcs[i].guard = lineage.conjoin(conjuncts.data(), conjuncts.size())
    sort(arcs.begin(), arcs.end(), precedes)
    return 0


cdef int list_conjuncts(Graph lineage, int32_t guard, Ints& conjuncts) except -1 nogil:
    if lineage.is_gate(guard) and not guard & 1:
        conjuncts.assign(lineage.inputs_of(guard >> 1), lineage.inputs_of(guard >> 1) + lineage.arity(guard >> 1))
    else:
        conjuncts.assign(guard != TRUE, guard)
    return 0


cdef int32_t find_twin(vector[Edge]& edges, int32_t count) except -2 nogil:
    """A vertex with the same neighbours and guards as the source, or -1."""
    cdef Longs of_source
    cdef Ints shared
    cdef Edge edge
    cdef int32_t vertex
    fill(shared, count, 0)
    for edge in edges:
        if not edge.tail:
            of_source.push_back(<int64_t>edge.head << 32 | edge.guard)
        for _ in range(2):
            if binary_search(of_source.begin(), of_source.end(), <int64_t>edge.head << 32 | edge.guard):
                shared[edge.tail] += 1
            else:
                shared[edge.tail] = -<int32_t>edges.size()
            edge = Edge(edge.head, edge.tail, edge.guard)
    for vertex in range(1, count):
        if shared[vertex] == <int32_t>of_source.size():
            return vertex
    return -1


cdef int32_t number_by_guards(vector[Edge]& edges, Ints& vertex_of, int32_t twin) except -1 nogil:
    """Order the vertices by their least guard, and then by a hash of all. Return how many have an edge."""
    cdef vector[Ranked] ranked
    cdef Words hashes
    cdef Ints least, names
    cdef Edge edge
    cdef int32_t vertex, count = vertex_of.size(), none = 0x7FFFFFFF
    fill(hashes, count, 0)
    fill(least, count, none)
    for edge in edges:
        least[edge.tail], least[edge.head] = min(least[edge.tail], edge.guard), min(least[edge.head], edge.guard)
        hashes[edge.tail] += mix(mix(0, edge.guard), 0)
        hashes[edge.head] += mix(mix(0, edge.guard), 0)
    for vertex in range(count):
        if least[vertex] != none:
            ranked.push_back(Ranked(<uint64_t>least[vertex] << 32 | hashes[vertex] >> 32, vertex))
    sort(ranked.begin(), ranked.end())
    fill(names, count, -1)
    for vertex in range(<int32_t>ranked.size()):
        names[ranked[vertex].second] = vertex
    if twin >= 0:
        names[twin] = ranked.size()
    for vertex in range(count):
        vertex_of[vertex] = names[vertex_of[vertex]]
    rename(edges, names, True)
    return ranked.size()
