"""Finds keys in linear time by the shape of their conditions, where there are too many pairs of rivals to list.

A tuple is *exclusive*, and so is the disjunction of two exclusive literals whose conjunction is forbidden. The tuples
below a forbidden pair of exclusive literals are a key. The grounder writes "at most one" in this form.
"""

from libc.stdint cimport int32_t, int64_t
from libcpp.unordered_map cimport unordered_map

from ..base.budget cimport Budget, spend
from ..base.common cimport FIRST_LEAF, Bytes, Ints, fill, to_array
from ..base.graph cimport Graph


def find_chained_keys(Graph graph, const int32_t[::1] group, const int32_t[::1] conditions, Budget budget):
    """(each tuple's key, or -1; for each condition whether the keys imply it), or None if there is none or two meet."""
    cdef unordered_map[int64_t, int32_t] forbidding
    cdef Ints key, stack, proof
    cdef Bytes implied, is_below
    cdef int32_t i, node, side, below, keys = 0
    cdef int64_t work = 0
    with nogil:
        for i in range(conditions.shape[0]):
            if conditions[i] & 1 and graph.is_gate(conditions[i]) and graph.arity(conditions[i] >> 1) == 2:
                forbidding[pair_below(graph, conditions[i] >> 1, 0)] = i
        proof.assign(graph.end(), -1)  # For an exclusive disjunction, this is the condition on its inputs.
        for node in range(graph.first_gate, graph.end() if forbidding.size() else 0):
            spend(budget, &work, 1)
            if graph.arity(node) == 2 and has_exclusive_inputs(graph, group, proof, node, 1):
                if forbidding.count(pair_below(graph, node, 1)):
                    proof[node] = forbidding[pair_below(graph, node, 1)]
        fill(implied, conditions.shape[0], False)
        fill(is_below, conditions.shape[0], False)
        for entry in forbidding:
            node = conditions[entry.second] >> 1
            if has_exclusive_inputs(graph, group, proof, node, 0):
                implied[entry.second] = True
                for side in range(2):
                    below = proof[graph.inputs_of(node)[side] >> 1]
                    if below >= 0:
                        is_below[below] = True
        fill(key, graph.first_gate - FIRST_LEAF, -1)
        for i in range(conditions.shape[0]):
            if not implied[i] or is_below[i]:
                continue
            stack.assign(1, conditions[i] >> 1)
            while not stack.empty():
                node = stack.back()
                stack.pop_back()
                if node >= graph.first_gate:
                    for side in range(2):
                        stack.push_back(graph.inputs_of(node)[side] >> 1)
                elif key[node - FIRST_LEAF] < 0:
                    key[node - FIRST_LEAF] = keys
                else:
                    with gil:
                        return None
            keys += 1
    return (to_array(key), to_array(implied).view(bool)) if keys else None


cdef inline int64_t pair_below(Graph graph, int32_t gate, int32_t sign) noexcept nogil:
    cdef int32_t a = graph.inputs_of(gate)[0] ^ sign, b = graph.inputs_of(gate)[1] ^ sign
    return <int64_t>min(a, b) << 32 | max(a, b)


cdef bint has_exclusive_inputs(
    Graph graph, const int32_t[::1] group, Ints& proof, int32_t gate, int32_t sign
) noexcept nogil:
    cdef int32_t side, literal, position
    for side in range(2):
        literal = graph.inputs_of(gate)[side] ^ sign
        position = (literal >> 1) - FIRST_LEAF
        if graph.is_gate(literal):
            if not literal & 1 or proof[literal >> 1] < 0:
                return False
        elif literal & 1 or position < 0 or (group.shape[0] and group[position] >= 0):
            return False
    return True
