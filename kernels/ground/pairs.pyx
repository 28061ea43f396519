"""Writes a disjunction of terms "guards and u is connected to v" as one formula over marked vertices, if it is one.

The same goes for "is not connected". It is one when the terms are all pairs from one set of *ends*, or from two, as
those with one source are. An end is a vertex with the guards that occur only in terms about that vertex.
"""

from libc.stdint cimport int64_t
from libcpp.algorithm cimport sort, unique
from libcpp.unordered_map cimport unordered_map
from libcpp.utility cimport pair

from ..base.common cimport FALSE, TRUE, Longs, fill

ctypedef pair[int64_t, int64_t] Ends  # An end is a vertex in the high half, and a literal in the low half.


cdef struct Owners:
    int32_t source, target  # Each is a vertex that all terms with the guard are about, or -1.
    size_t terms


cdef int mark_pairs(Graph lineage, vector[PairTerm]& terms, int32_t count, MarkedPair* formula) except -1 nogil:
    """Fill in the formula, whose `apart` is set, for a graph of `count` vertices. Return whether there is one."""
    cdef vector[Ends] pairs
    cdef Longs sources, targets
    cdef Ends ends
    cdef int32_t[3] conjuncts
    cdef size_t i
    if not find_ends(lineage, terms, pairs, &formula.literal):
        return False
    for ends in pairs:
        sources.push_back(ends.first)
        targets.push_back(ends.second)
    conjuncts[0] = formula.literal
    if not are_all_pairs(pairs, sources, targets, count):
        sources.insert(sources.end(), targets.begin(), targets.end())
        targets = sources
        for i in range(pairs.size()):
            pairs.push_back(Ends(pairs[i].second, pairs[i].first))
        if not are_all_pairs(pairs, sources, targets, count):
            return False
    if not formula.apart:
        mark(lineage, sources, count, formula.first)
        mark(lineage, targets, count, formula.second)
        return True
    # Some source is apart from some target just if there are both, and any two of them all are apart.
    conjuncts[1] = conjuncts[2] = TRUE
    if sources != targets:
        conjuncts[1] = mark(lineage, sources, count, formula.first)
        if sources.size() > 1:
            conjuncts[2] = mark(lineage, targets, count, formula.first)
    formula.literal = lineage.conjoin(conjuncts, 3)
    sources.insert(sources.end(), targets.begin(), targets.end())
    mark(lineage, sources, count, formula.first)
    fill(formula.second, count, FALSE)
    return True


cdef int find_ends(Graph lineage, vector[PairTerm]& terms, vector[Ends]& pairs, int32_t* common) except -1 nogil:
    """Give each guard to an end of its term, or to the conjunction `common`. Return whether all have a place."""
    cdef unordered_map[int32_t, Owners] owners
    cdef Owners* owner
    cdef PairTerm* term
    cdef Ints of_source, of_target, shared
    cdef int32_t guard
    cdef bint one_source = True, one_target = True
    cdef size_t i
    for i in range(terms.size()):
        term = &terms[i]
        one_source &= term.source == terms[0].source
        one_target &= term.target == terms[0].target
        for guard in term.guards:
            owner = &owners[guard]
            if not owner.terms:
                owner.source, owner.target = term.source, term.target
            owner.terms += 1
            if owner.source != term.source and owner.source != term.target:
                owner.source = -1
            if owner.target != term.source and owner.target != term.target:
                owner.target = -1
    for i in range(terms.size()):
        term = &terms[i]
        of_source.clear()
        of_target.clear()
        shared.clear()
        for guard in term.guards:
            owner = &owners[guard]
            if owner.terms == terms.size():
                shared.push_back(guard)
            elif one_target and not one_source:
                of_source.push_back(guard)
            elif one_source or term.target == owner.source or term.target == owner.target:
                of_target.push_back(guard)
            elif term.source == owner.source or term.source == owner.target:
                of_source.push_back(guard)
            else:
                return False
        pairs.push_back(Ends(
            <int64_t>term.source << 32 | lineage.conjoin(of_source.data(), of_source.size()),
            <int64_t>term.target << 32 | lineage.conjoin(of_target.data(), of_target.size()),
        ))
    common[0] = lineage.conjoin(shared.data(), shared.size())
    return True


cdef int are_all_pairs(vector[Ends]& pairs, Longs& sources, Longs& targets, int32_t count) except -1 nogil:
    """Whether each source is paired with each target at another vertex. All three are left sorted and distinct."""
    cdef Ints at_vertex
    cdef int64_t end, expected = 0
    sort(pairs.begin(), pairs.end())
    pairs.erase(unique(pairs.begin(), pairs.end()), pairs.end())
    make_set(sources)
    make_set(targets)
    fill(at_vertex, count, 0)
    for end in targets:
        at_vertex[end >> 32] += 1
    for end in sources:
        expected += targets.size() - at_vertex[end >> 32]
    return expected == <int64_t>pairs.size()


cdef int make_set(Longs& ends) except -1 nogil:
    sort(ends.begin(), ends.end())
    ends.erase(unique(ends.begin(), ends.end()), ends.end())
    return 0


cdef int32_t mark(Graph lineage, Longs& ends, int32_t count, Ints& marks) except -1 nogil:
    """Mark each vertex with the disjunction of its ends, and return the disjunction of all."""
    cdef Ints literals, marked
    cdef size_t i
    make_set(ends)
    fill(marks, count, FALSE)
    for i in range(ends.size()):
        literals.push_back(<int32_t>ends[i])
        if i + 1 == ends.size() or ends[i + 1] >> 32 != ends[i] >> 32:
            marked.push_back(lineage.disjoin(literals.data(), literals.size()))
            marks[ends[i] >> 32] = marked.back()
            literals.clear()
    return lineage.disjoin(marked.data(), marked.size())


cdef int is_ranking(vector[vector[Pair]]& stars, int32_t count) except -1 nogil:
    """Whether, in some order of the vertices, each but the first has one list that pairs it with all earlier ones."""
    cdef Longs pairs, all_pairs, sizes
    cdef Pair ends
    cdef int32_t first, second
    cdef size_t i
    for i in range(stars.size()):
        pairs.clear()
        first, second = stars[i][0].first, stars[i][0].second
        for ends in stars[i]:
            first = first if first == ends.first or first == ends.second else -1
            second = second if second == ends.first or second == ends.second else -1
            if ends.first == ends.second or first == second:
                return False
            pairs.push_back(<int64_t>min(ends.first, ends.second) << 32 | max(ends.first, ends.second))
        make_set(pairs)
        sizes.push_back(pairs.size())
        all_pairs.insert(all_pairs.end(), pairs.begin(), pairs.end())
    # The largest list has all pairs of one vertex. Without that vertex the same holds again, if no pair comes twice.
    make_set(sizes)
    make_set(all_pairs)
    return stars.size() == sizes.size() == <size_t>count - 1 and 2 * all_pairs.size() == sizes.size() * count
