"""Splits conditions into parts that share no variable, and pairs each answer with just the parts that it meets.

The other parts cancel in P(answer and conditions) / P(conditions) (Koch and Olteanu, 2008).
"""

from libc.stdint cimport int32_t, int64_t

from ..base.budget cimport Budget, spend
from ..base.common cimport AND, TRUE, Ints, to_array
from ..base.graph cimport Graph
from ..base.overlap cimport Overlap

from ..base.graph import group_by
from ..base.overlap import conjuncts


def condition(
    Graph graph, const int32_t[::1] roots, const int32_t[::1] conditions, const int32_t[::1] group, Budget budget
):
    """Add gates to the graph, and return (numerators, divisors, all conditions, the first numerator gate).

    `Plan` says what a numerator gate is.
    """
    cdef Ints parts, met, rests, anchors, divisors, inputs, others
    cdef int32_t i, j, label, largest, anchor, whole, first_numerator
    cdef int32_t[2] pair
    cdef int32_t[::1] offsets, grouped
    cdef int64_t since_poll = 0
    split = conjuncts(graph, conditions)
    cdef Overlap overlap = Overlap(graph, group, split)
    offsets, grouped = group_by(overlap.labels, split, overlap.sizes.size())
    with nogil:
        for i in range(offsets.shape[0] - 1):
            parts.push_back(graph.conjoin(&grouped[offsets[i]], offsets[i + 1] - offsets[i]))
        for i in range(roots.shape[0]):
            spend(budget, &since_poll, overlap.meet(roots[i], met))
            inputs.clear()
            largest, anchor = 0, TRUE
            for label in met:
                inputs.push_back(parts[label])
                if overlap.sizes[label] > largest and graph.is_gate(parts[label]):
                    largest, anchor = overlap.sizes[label], parts[label]
            others.assign(1, <int32_t>roots[i])
            for j in inputs:
                if j != anchor:
                    others.push_back(j)
            anchors.push_back(anchor)
            rests.push_back(graph.conjoin(others.data(), others.size()))
            divisors.push_back(graph.conjoin(inputs.data(), inputs.size()))
            budget.afford(graph.size_in_bytes())
        whole = graph.conjoin(parts.data(), parts.size())
        first_numerator = graph.end()
        for i in range(roots.shape[0]):
            if anchors[i] != TRUE and rests[i] > TRUE:
                pair[0], pair[1] = rests[i], anchors[i]
                rests[i] = graph.append(AND, pair, 2)
    return to_array(rests), to_array(divisors), whole, first_numerator
