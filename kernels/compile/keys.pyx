"""Finds keys: sets of independent tuples of which the conditions allow at most one.

A condition that forbids the conjunction of two tuples, or of two disjunctions of tuples, makes rivals of each pair.
Tuples that are connected as rivals form a key if every pair among them is one.
"""

from libc.stdint cimport int32_t, int64_t
from libcpp.algorithm cimport sort, unique

from ..base.budget cimport Budget, spend
from ..base.common cimport FIRST_LEAF, Bytes, Ints, Longs, fill, find_root, to_array, unite
from ..base.graph cimport Graph

cdef enum:
    # Pairs are listed one by one, which takes a few milliseconds for a key of this size. Where a larger one occurs the
    # search ends, as elimination takes its chain of conditions in linear time.
    LARGEST_KEY = 256
    MOST_PAIRS = 1 << 24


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
        elif group.shape[0] and group[node - FIRST_LEAF] >= 0:
            return False
        else:
            found.push_back(node - FIRST_LEAF)
    return True


def find_keys(Graph graph, const int32_t[::1] group, const int32_t[::1] conditions, int32_t least_size, Budget budget):
    """(each tuple's key, or -1; for each condition whether the keys imply it), or None if there is no key."""
    cdef int32_t count = graph.first_gate - FIRST_LEAF, literal, a, b, root, keys = 0
    cdef Ints sets, sizes, key, witnesses, stack, left, right
    cdef Longs pairs, pair_counts
    cdef Bytes implied
    cdef bint both
    cdef int64_t pair, work = 0
    cdef Py_ssize_t i
    with nogil:
        witnesses.assign(conditions.shape[0], -1)  # by condition: one of its rivals
        for i in range(conditions.shape[0]):
            literal = conditions[i]
            if not (literal & 1 and graph.is_gate(literal) and graph.arity(literal >> 1) == 2):
                continue
            spend(budget, &work, left.size() + right.size())
            a, b = graph.inputs_of(literal >> 1)[0], graph.inputs_of(literal >> 1)[1]
            both = list_tuples(graph, group, a, stack, left) and list_tuples(graph, group, b, stack, right)
            if max(left.size(), right.size()) > LARGEST_KEY or pairs.size() > MOST_PAIRS:
                pairs.clear()
                break
            if both and left.size() * right.size():
                witnesses[i] = left[0]
                for a in left:
                    for b in right:
                        pairs.push_back(<int64_t>min(a, b) << 32 | max(a, b))
    if pairs.empty():
        return None
    with nogil:
        sort(pairs.begin(), pairs.end())
        pairs.erase(unique(pairs.begin(), pairs.end()), pairs.end())
        fill(sets, count, 0)
        fill(sizes, count, 0)
        fill(pair_counts, count, 0)
        fill(key, count, -1)
        for a in range(count):
            sets[a] = a
        for pair in pairs:
            unite(sets.data(), pair >> 32, <int32_t>pair)
        for pair in pairs:  # A tuple that is its own rival spoils the count for good.
            pair_counts[find_root(sets.data(), pair >> 32)] += 1 if pair >> 32 != <int32_t>pair else -MOST_PAIRS
        for a in range(count):
            sizes[find_root(sets.data(), a)] += 1
        for a in range(count):
            root = find_root(sets.data(), a)
            if root == a and sizes[a] >= least_size and 2 * pair_counts[a] == <int64_t>sizes[a] * (sizes[a] - 1):
                key[a], keys = keys, keys + 1
            key[a] = key[root]
        for a in witnesses:
            b = a >= 0 and key[a] >= 0
            implied.push_back(b)
    return (to_array(key), to_array(implied).view(bool)) if keys else None
