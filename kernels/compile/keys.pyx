"""Finds keys: sets of independent tuples of which the conditions allow at most one.

A condition that forbids the conjunction of two tuples, or of two disjunctions of tuples, makes rivals of each pair.
A key is a clique of rivals. Keys are chosen greedily and share no tuple; the conditions between two keys remain.
"""

from libc.stdint cimport int32_t, int64_t
from libcpp.algorithm cimport binary_search, sort, unique
from libcpp.vector cimport vector

from ..base.budget cimport Budget, spend
from ..base.common cimport FIRST_LEAF, Bytes, Ints, Longs, fill, to_array
from ..base.graph cimport Graph

cdef enum:  # The sizes and limits are estimates, unless a reason fixes them.
    # Pairs are listed one by one, which takes a few milliseconds for a key of this size. Where a larger one occurs the
    # search ends, as elimination takes its chain of conditions in linear time.
    LARGEST_KEY = 256
    MOST_PAIRS = 1 << 24  # The search also ends at this many pairs in all, which bounds its memory.
    SEEDS = 4  # A tuple's key is grown from this many of its rivals, as some may lie in other keys. It is an estimate.


cdef int list_tuples(Graph graph, const int32_t[::1] group, int32_t literal, Ints& stack, Ints& found) except -1 nogil:
    """Return whether the literal is a disjunction of a few independent tuples, and list those that were met."""
    cdef int32_t node, j
    found.clear()
    stack.assign(1, literal)
    while not stack.empty():
        literal = stack.back()
        node = literal >> 1
        stack.pop_back()
        if graph.is_gate(literal) != literal & 1 or node < FIRST_LEAF or found.size() > LARGEST_KEY:
            return False
        if graph.is_gate(literal):
            for j in range(min(graph.arity(node), LARGEST_KEY + 2)):
                stack.push_back(graph.inputs_of(node)[j] ^ 1)
        elif group.shape[0] and (node - FIRST_LEAF >= group.shape[0] or group[node - FIRST_LEAF] >= 0):
            return False
        else:
            found.push_back(node - FIRST_LEAF)
    return True


cdef int list_rivals(
    Graph graph, const int32_t[::1] group, int32_t condition, Ints& stack, Ints& left, Ints& right
) except -1 nogil:
    """Return whether the condition makes rivals of each tuple on the left and each on the right."""
    left.clear()
    right.clear()
    if not (condition & 1 and graph.is_gate(condition) and graph.arity(condition >> 1) == 2):
        return False
    cdef const int32_t* sides = graph.inputs_of(condition >> 1)
    if not (list_tuples(graph, group, sides[0], stack, left) and list_tuples(graph, group, sides[1], stack, right)):
        return False
    return not left.empty() and not right.empty()


cdef int grow_clique(vector[Ints]& rivals, Ints& free, int32_t seed, Ints& clique) except -1 nogil:
    """Add the seed, and then each of the free tuples that is a rival of all that were added before it."""
    cdef int32_t candidate, member
    clique.assign(1, seed)
    for candidate in free:
        for member in clique:
            if not binary_search(rivals[member].begin(), rivals[member].end(), candidate):
                break
        else:
            clique.push_back(candidate)
    return 0


cdef int32_t cover(vector[Ints]& rivals, size_t least_size, Ints& key, Budget budget) except -1 nogil:
    """Give each key a number in `key`, and return how many there are. Each tuple's rivals are in rising order."""
    cdef int32_t keys = 0, first, other
    cdef Ints free, clique, largest
    cdef int64_t work = 0
    cdef size_t i, seeds
    for first in range(<int32_t>rivals.size()):
        if key[first] >= 0:
            continue
        free.clear()
        largest.clear()
        for other in rivals[first]:
            if key[other] < 0:
                free.push_back(other)
        seeds = min(free.size(), <size_t>SEEDS)
        for i in range(seeds):
            grow_clique(rivals, free, free[i * free.size() // seeds], clique)
            spend(budget, &work, free.size() + clique.size() * clique.size())
            if clique.size() > largest.size():
                largest.swap(clique)
            if 2 * largest.size() > free.size():
                break
        largest.push_back(first)
        if largest.size() >= least_size:
            for other in largest:
                key[other] = keys
            keys += 1
    return keys


def find_keys(Graph graph, const int32_t[::1] group, const int32_t[::1] conditions, int32_t least_size, Budget budget):
    """(each tuple's key, or -1; for each condition whether the keys imply it), or None if there is no key.

    `group` has each tuple's group. It may be empty if there are no groups and every leaf of the graph is a tuple.
    """
    cdef int32_t count = group.shape[0] if group.shape[0] else graph.first_gate - FIRST_LEAF, a, b, keys
    cdef Ints key, stack, left, right
    cdef Longs pairs
    cdef vector[Ints] rivals
    cdef Bytes implied
    cdef bint found
    cdef int64_t pair, work = 0
    cdef Py_ssize_t i
    with nogil:
        for i in range(conditions.shape[0]):
            found = list_rivals(graph, group, conditions[i], stack, left, right)
            spend(budget, &work, left.size() + right.size())
            if max(left.size(), right.size()) > LARGEST_KEY or pairs.size() > MOST_PAIRS:
                pairs.clear()
                break
            if found:
                for a in left:
                    for b in right:
                        pairs.push_back(<int64_t>min(a, b) << 32 | max(a, b))
    if pairs.empty():
        return None
    with nogil:
        sort(pairs.begin(), pairs.end())
        pairs.erase(unique(pairs.begin(), pairs.end()), pairs.end())
        rivals.resize(count)
        for pair in pairs:
            a, b = pair >> 32, <int32_t>pair
            if a != b:
                rivals[a].push_back(b)
                rivals[b].push_back(a)
        fill(key, count, -1)
        keys = cover(rivals, least_size, key, budget)
        for i in range(conditions.shape[0] if keys else 0):
            found = list_rivals(graph, group, conditions[i], stack, left, right) and key[left[0]] >= 0
            spend(budget, &work, left.size() + right.size())
            if found:
                for a in left:
                    for b in right:
                        found &= a != b and key[a] == key[b]
            implied.push_back(found)
    return (to_array(key), to_array(implied).view(bool)) if keys else None
