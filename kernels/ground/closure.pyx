"""Solves linear equations as reachability: the transitive closure of a moving frontier, updated edge by edge.

The unknowns are placed one by one, and those with a neighbour still to come form the frontier. Because the gates
"a reaches b" are closed under transitivity, they take only as many combinations of values as the frontier has
partitions (or preorders), which is what frontier-based search (Kawahara et al. 2017) enumerates. Elimination leaves
gates that are not closed, and have far more. The constant terms are edges from a source, which never leaves.
"""

from libc.stdint cimport int32_t, int64_t

from ..base.common cimport FALSE, FIRST_LEAF, TRUE, Ints, fill
from .equations cimport Pair, unknown_in
from .vertex_order cimport MOST_ANSWER_GATES, WIDEST, Lists, order_vertices, treewidth

cdef enum:  # The sizes and limits are estimates, unless a reason fixes them.
    NARROW = 3  # Up to this treewidth, elimination makes less lineage, which compiles as well.
    SOURCE = 0  # This is the source's row and its column.
    FEW_WANTED = 2  # So few are eliminated last, and need no substituting back.
    FILL_FACTOR = 16  # Elimination gives way to iteration when the terms have multiplied by this.
    FREE_FILL = 1 << 14  # So many more terms are always allowed, so that a small system is solved by elimination.


cdef int solve_equations(Equations system) except -1 nogil:
    """Give the wanted unknowns their values, by the method that suits the system."""
    cdef int64_t most_terms = FILL_FACTOR * system.open_terms + FREE_FILL, wanted = 0
    cdef size_t unknown
    for unknown in range(system.wanted.size()):
        wanted += system.wanted[unknown]
    system.contract_links()
    if not close_along_frontier(system):
        if wanted <= FEW_WANTED:
            system.eliminate_up_to(most_terms, True)
        system.eliminate_up_to(most_terms, False)
        if system.open_terms:
            system.iterate()
    return system.substitute_back()


cdef int close_along_frontier(Equations system) except -1 nogil:
    """Give the open wanted unknowns their values and return 1, or return 0 if this method does not suit."""
    cdef Lists neighbours
    cdef Ints vertices, order
    cdef int32_t unknown, width, staying = -1
    cdef int64_t edges = 0, wanted = 0
    cdef Pair term
    if system.non_linear_terms or system.terms.size() - system.eliminated.size() <= NARROW + 1:
        return 0
    neighbours.resize(system.terms.size())
    for unknown in range(<int32_t>system.terms.size()):
        if not system.closed[unknown]:
            vertices.push_back(unknown)
            if system.wanted[unknown]:
                staying, wanted = -1 if wanted else unknown, wanted + 1
            for term in system.terms[unknown]:
                if term.first != TRUE:
                    neighbours[unknown].push_back(unknown_in(term.first))
                    if guard_of(system, unknown, unknown_in(term.first)) == FALSE:
                        neighbours[unknown_in(term.first)].push_back(unknown)
                    edges += 1
    if edges > 2 * WIDEST * <int64_t>vertices.size() or (wanted > 2 and wanted * edges * WIDEST > MOST_ANSWER_GATES):
        return 0
    width = treewidth(system, neighbours)
    if not NARROW < width <= WIDEST:
        return 0
    # A graph that is much more like a tree than a path is better eliminated.
    if not order_vertices(system, neighbours, vertices, staying, 2 * width + 1, order):
        return 0
    close(system, neighbours, order)
    return 1


cdef inline int32_t guard_of(Equations system, int32_t tail, int32_t head) except -1 nogil:
    """When `tail` derives `head`; a tail of -1 is the source."""
    cdef int32_t product = TRUE if tail < 0 else 2 * (FIRST_LEAF + tail)
    return system.terms[head][product] if system.terms[head].count(product) else FALSE


cdef int close(Equations system, Lists& neighbours, Ints& order) except -1 nogil:
    """reach[column][row] says that the row's vertex reaches the column's. Only the frontier has rows."""
    cdef Lists reach
    cdef Ints row_of, column_of, missing, frontier, columns, free_rows, free_columns
    cdef int32_t vertex, other, row, column, retiring, source = neighbours.size()
    cdef bint symmetric = True
    for vertex in order:
        for other in neighbours[vertex]:
            symmetric &= guard_of(system, vertex, other) == guard_of(system, other, vertex)
    fill(row_of, source + 1, SOURCE)
    fill(column_of, source + 1, SOURCE)
    fill(missing, source, -1)
    for row in range(WIDEST + 1, SOURCE, -1):
        free_rows.push_back(row)
    reach.resize(1)
    # Any vertex may be said to reach the source, and so all that is reached: that merges states. A symmetric graph
    # merges them by edges back to the source instead, which lets (a, b) and (b, a) share their gates.
    fill(reach[SOURCE], WIDEST + 2, TRUE)
    frontier.push_back(SOURCE)
    columns.push_back(SOURCE)

    for vertex in order:
        row_of[vertex] = row = free_rows.back()
        free_rows.pop_back()
        for column in columns:
            reach[column][row] = FALSE
            if not symmetric:
                reach[column][row] = reach[column][SOURCE]
        if free_columns.empty():
            free_columns.push_back(reach.size())
            reach.resize(reach.size() + 1)
        column_of[vertex] = column = free_columns.back()
        free_columns.pop_back()
        fill(reach[column], WIDEST + 2, FALSE)
        reach[column][row] = TRUE
        frontier.push_back(row)
        columns.push_back(column)
        missing[vertex] = neighbours[vertex].size()
        link(
            system, reach, frontier, columns, Pair(SOURCE, SOURCE), Pair(row, column),
            guard_of(system, -1, vertex), guard_of(system, -1, vertex) if symmetric else FALSE,
        )
        for retiring in range(1, -1, -1):  # first the edges after which a neighbour leaves
            for other in neighbours[vertex]:
                if missing[other] > 0 and (missing[other] == 1) == retiring:
                    link(
                        system, reach, frontier, columns, Pair(row_of[other], column_of[other]), Pair(row, column),
                        guard_of(system, other, vertex), guard_of(system, vertex, other),
                    )
                    missing[vertex] -= 1
                    missing[other] -= 1
                    if not missing[other]:
                        release(frontier, free_rows, row_of[other])
                        if not system.wanted[other]:
                            release(columns, free_columns, column_of[other])
        if not missing[vertex]:
            release(frontier, free_rows, row)
            if not system.wanted[vertex]:
                release(columns, free_columns, column)

    for vertex in order:
        if system.wanted[vertex]:
            system.values[vertex] = reach[column_of[vertex]][SOURCE]
    return 0


cdef int release(Ints& used, Ints& free, int32_t place) except -1 nogil:
    cdef size_t i = used.size() - 1
    while used[i] != place:
        i -= 1
    used.erase(used.begin() + i)
    free.push_back(place)
    return 0


cdef int link(
    Equations system, Lists& reach, Ints& rows, Ints& columns, Pair u, Pair v, int32_t forth, int32_t back
) except -1 nogil:
    """Add the edges from u to v and back, under these guards. A vertex is given as its (row, column)."""
    cdef Ints to_u = reach[u.second], to_v = reach[v.second]
    cdef int32_t row, column, from_u, from_v
    cdef int32_t[3] ways, steps
    if forth == FALSE and back == FALSE:
        return 0
    for column in columns:
        from_u, from_v = reach[column][u.first], reach[column][v.first]
        for row in rows:
            ways[0] = reach[column][row]
            if ways[0] == TRUE:
                continue
            # A way that starts or ends with the old connection adds nothing to it.
            steps[0], steps[1], steps[2] = to_u[row], forth, from_v
            ways[1] = FALSE if ways[0] == to_u[row] or ways[0] == from_v else system.lineage.conjoin(steps, 3)
            steps[0], steps[1], steps[2] = to_v[row], back, from_u
            ways[2] = FALSE if ways[0] == to_v[row] or ways[0] == from_u else system.lineage.conjoin(steps, 3)
            reach[column][row] = system.lineage.disjoin(ways, 3)
    system.charge(16 * rows.size() * columns.size())
    return 0
