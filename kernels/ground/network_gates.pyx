"""The gates of a Bayesian or Markov network, from the scopes of its tables.

Every entry of a table has a literal, and so has every state of a variable. Tables are row-major: the last variable of a
scope changes fastest, and in a Bayesian network it is the child. `FactorGraph` describes the arrays and checks them.
"""

from libc.stdint cimport int32_t
from libcpp.vector cimport vector

from ..base.common cimport AND, FALSE, TRUE, Bytes, Ints, fill, to_array
from ..base.graph cimport Graph, normalise

from ..base.interrupts import allow_interrupts

cdef enum:
    UNSEEN, OPEN, DONE


def parents_first(const int32_t[::1] scope_offsets, const int32_t[::1] scopes):
    """(the tables with parents before children, a table on a cycle or -1). Each variable is the child of one table."""
    cdef int32_t count = scope_offsets.shape[0] - 1, start, table, parent
    cdef Ints table_of, next_parent, stack, order
    cdef Bytes progress
    fill(table_of, count, 0)
    fill(progress, count, UNSEEN)
    for table in range(count):
        table_of[scopes[scope_offsets[table + 1] - 1]] = table
        next_parent.push_back(scope_offsets[table])
    for start in range(count):
        if progress[start] == UNSEEN:
            stack.push_back(start)
        while not stack.empty():
            table = stack.back()
            progress[table] = OPEN
            if next_parent[table] == scope_offsets[table + 1] - 1:
                progress[table] = DONE
                order.push_back(table)
                stack.pop_back()
                continue
            parent = table_of[scopes[next_parent[table]]]
            next_parent[table] += 1
            if progress[parent] == OPEN:
                return to_array(order), table
            if progress[parent] == UNSEEN:
                stack.push_back(parent)
    return to_array(order), -1


def join_tables(
    Graph graph,
    const int32_t[::1] state_offsets,
    const int32_t[::1] scope_offsets,
    const int32_t[::1] scopes,
    const int32_t[::1] entry_offsets,
    const int32_t[::1] entries,
    int32_t[::1] states,
    const int32_t[::1] order=None,
):
    """Conjoin each entry with the states that it is for, and disjoin the results.

    With an `order`, this defines `states`: a child has a state if the row of its parents' states chose it. Without
    one the states are given, and the result has a literal for each table, which says that its entry agrees with them.
    """
    cdef bint bayesian = order is not None
    cdef int32_t step, table, inputs, width, row, column, entry, i, context
    cdef const int32_t* scope = NULL
    cdef int32_t[2] pair
    cdef Ints digits, body, agreements
    cdef vector[Ints] cases  # the negated inputs of each disjunction
    graph.reserve(entries.shape[0], 3 * <size_t>entries.shape[0])
    for step in range(scope_offsets.shape[0] - 1):
        allow_interrupts()
        table = order[step] if bayesian else step
        inputs = scope_offsets[table + 1] - scope_offsets[table] - bayesian
        if inputs or bayesian:  # A table of a Markov network may be a constant, which has no scope.
            scope = &scopes[scope_offsets[table]]
        width = state_offsets[scope[inputs] + 1] - state_offsets[scope[inputs]] if bayesian else 1
        with nogil:
            cases.resize(max(cases.size(), <size_t>width))
            body.resize(inputs + 1)
            digits.resize(inputs)
            for i in range(inputs):
                digits[i] = state_offsets[scope[i]]
            for row in range((entry_offsets[table + 1] - entry_offsets[table]) // width):
                entry = entry_offsets[table] + row * width
                for i in range(inputs):
                    body[i] = states[digits[i]]
                body[inputs] = entries[entry]
                if bayesian:
                    context = graph.conjoin(body.data(), inputs)
                    for column in range(width):
                        pair[0], pair[1] = entries[entry + column], context
                        cases[column].push_back(new_conjunction(graph, pair, 2) ^ 1)
                elif entries[entry] != FALSE:
                    cases[0].push_back(new_conjunction(graph, body.data(), inputs + 1) ^ 1)
                for i in range(inputs - 1, -1, -1):
                    digits[i] += 1
                    if digits[i] < state_offsets[scope[i] + 1]:
                        break
                    digits[i] = state_offsets[scope[i]]
            for column in range(width):
                context = new_conjunction(graph, cases[column].data(), cases[column].size()) ^ 1
                cases[column].clear()
                if bayesian:
                    states[state_offsets[scope[inputs]] + column] = context
                else:
                    agreements.push_back(context)
    return to_array(agreements)


cdef inline int32_t new_conjunction(Graph graph, int32_t* inputs, int32_t count) except -1 nogil:
    """An entry's tuple is used once, so no equal gate can exist above it, and looking for one would only cost time."""
    count = normalise(inputs, count)
    if count > 1:
        return graph.append(AND, inputs, count)
    return inputs[0] if count else TRUE
