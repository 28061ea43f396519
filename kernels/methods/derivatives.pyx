"""Many outputs from one compilation: the backward pass of a circuit, written out as more circuit.

A mark is a gate that is always true, multiplied in wherever an output holds. The derivative of the root with respect
to the mark is then the root and that output together (Darwiche, 2003), and all derivatives cost a few times the
circuit. No edge above a mark is negated, and the nodes there are nowhere false.
"""

from libc.stdint cimport int64_t, uint8_t

from ..base.budget cimport spend
from ..base.common cimport DECISION, SUM, TRUE, UNDEFINED, Bytes, fill
from ..base.nodes cimport add_all, decide, multiply


cdef int differentiate(Graph circuit, int32_t root, Ints& marks, Budget budget) except -1 nogil:
    """Replace each mark by the derivative with respect to it."""
    cdef int32_t first = circuit.first_gate, end = circuit.end(), node, j, literal, outside, term
    cdef Bytes marked
    cdef Ints inside, inputs, terms, latest, earlier, gathered  # a node's terms are a list: latest, then earlier
    cdef uint8_t kind
    cdef int64_t since_poll = 0
    fill(marked, end, False)
    fill(inside, end, 0)
    fill(latest, end, -1)
    for node in range(end):
        inside[node] = 2 * node
    for literal in marks:
        marked[literal >> 1], inside[literal >> 1] = True, TRUE
    for node in range(first, end):  # the same nodes without their marks
        if marked[node]:
            continue
        inputs.clear()
        for j in range(circuit.arity(node)):
            literal = circuit.inputs_of(node)[j]
            marked[node] |= marked[literal >> 1]
            inputs.push_back(inside[literal >> 1] ^ (literal & 1))
        if marked[node]:
            kind = circuit.kinds[node - first]
            if kind == SUM:
                inside[node] = add_all(circuit, inputs.data(), inputs.size())
            elif kind == DECISION:
                inside[node] = decide(circuit, inputs[0], inputs[1], inputs[2])
            else:
                inside[node] = multiply(circuit, inputs[0], inputs[1])
        spend(budget, &since_poll, 4)

    latest[root >> 1] = 0
    terms.push_back(TRUE)
    earlier.push_back(-1)
    for node in range(end - 1, first - 1, -1):
        term = latest[node]
        if not marked[node] or term < 0:
            latest[node] = UNDEFINED
            continue
        gathered.clear()
        while term >= 0:
            gathered.push_back(terms[term])
            term = earlier[term]
        outside = latest[node] = add_all(circuit, gathered.data(), gathered.size())
        kind = circuit.kinds[node - first]
        inputs.assign(circuit.inputs_of(node), circuit.inputs_of(node) + circuit.arity(node))
        for j in range(<int32_t>inputs.size()):
            if not marked[inputs[j] >> 1]:
                continue
            if kind == SUM:
                term = outside
            elif kind == DECISION:
                term = decide(circuit, inputs[0] ^ (j == 2), outside, UNDEFINED)
            else:
                term = multiply(circuit, outside, inside[inputs[1 - j] >> 1] ^ (inputs[1 - j] & 1))
            earlier.push_back(latest[inputs[j] >> 1])
            latest[inputs[j] >> 1] = terms.size()
            terms.push_back(term)
        spend(budget, &since_poll, 8)
        budget.afford(circuit.size_in_bytes())
    for j in range(<int32_t>marks.size()):
        marks[j] = latest[marks[j] >> 1]
    return 0
