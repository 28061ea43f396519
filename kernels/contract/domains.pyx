"""Removes the states that conditions and zeros rule out, and lays out the tables over those that are left.

This is arc consistency, in one pass from children to parents and one pass back. A variable that is left with one state
joins no others any more, so evidence cuts the network into pieces.
"""

from ..base.common cimport FIRST_LEAF, TRUE, UNDEFINED, Bytes
from ..base.nodes cimport add, decide
from .variables cimport Entry, Meaning


cdef int narrow(Variables network, const int32_t* conditions, int32_t count, Ints& answers) except -1 nogil:
    """Set each variable's `places`. A sink keeps just the states that answers name. Return False on a clash."""
    cdef int32_t index, i, state, literal
    cdef RandomVariable* variable
    cdef Meaning meaning
    for index in range(<int32_t>network.variables.size()):
        network.variables[index].restricted = network.variables[index].asked = False
    for i in range(count + <int32_t>answers.size()):
        literal = conditions[i] if i < count else answers[i - count]
        index = network.meanings[literal >> 1].variable
        if literal & 1:
            network.close(index)
        network.variables[index].restricted |= i < count
        network.variables[index].asked |= i >= count
    network.variables[0].restricted = True
    for index in range(<int32_t>network.variables.size()):
        variable = &network.variables[index]
        state = -1 if is_sink(variable) else 0
        variable.places.assign(variable.size, state)
    for i in range(count + <int32_t>answers.size()):
        literal = conditions[i] if i < count else answers[i - count]
        meaning = network.meanings[literal >> 1]
        variable = &network.variables[meaning.variable]
        if i >= count and not is_sink(variable):
            continue
        if (literal & 1) == (i < count):  # Only the listed states change, which keeps a large group linear.
            for state in range(meaning.start, meaning.stop):
                variable.places[network.states[state]] = -(i < count)
            continue
        network.mark_states(literal)
        for state in range(variable.size):
            if network.mask[state] != (i < count):
                variable.places[state] = -(i < count)
    for index in range(<int32_t>network.variables.size() - 1, 0, -1):
        if network.variables[index].restricted:
            restrict_parents(network, index)
    network.variables[0].left = 1
    for index in range(<int32_t>network.variables.size() - 1, 0, -1):
        variable = &network.variables[index]
        variable.asked |= variable.restricted
        for i in variable.parents:
            network.variables[i].asked |= variable.asked
    for index in range(1, <int32_t>network.variables.size()):
        variable = &network.variables[index]
        variable.left = 0
        if variable.asked:
            number_states(network, index)
        if variable.asked and not (variable.left or is_sink(variable)):
            return False
    return network.variables[0].places[0] == 0


cdef int place_rows(Variables network, int32_t index, const int32_t* strides, Ints& offsets) except -1 nogil:
    """For each row, where it starts in a table with these strides by parent, or -1 if a parent's state is gone."""
    cdef RandomVariable* variable = &network.variables[index]
    cdef RandomVariable* parent
    cdef int32_t count = 1, row, state, base, j, offset
    offsets.assign(variable.owners.size(), 0)
    for j in range(<int32_t>variable.parents.size()):
        parent = &network.variables[variable.parents[j]]
        for row in range(count - 1, -1, -1):
            base = offsets[row]
            for state in range(parent.size):
                offset = base + parent.places[state] * strides[j] if strides else 0
                offsets[row * parent.size + state] = offset | -(base < 0 or parent.places[state] < 0)
        count *= parent.size
    return network.proceed(count)


cdef int restrict_parents(Variables network, int32_t index) except -1 nogil:
    """Remove each state of a parent under which the variable can take no state that is left."""
    cdef RandomVariable* variable = &network.variables[index]
    cdef RandomVariable* parent
    cdef int32_t j, row, state
    cdef Ints rows
    cdef Bytes supported
    cdef Entry entry
    place_rows(network, index, NULL, network.rows)
    for entry in variable.entries:
        if variable.places[entry.state] >= 0 and network.rows[entry.row] >= 0:
            network.rows[entry.row] = -1
            rows.push_back(entry.row)
    for j in range(<int32_t>variable.parents.size() - 1, -1, -1):
        parent = &network.variables[variable.parents[j]]
        supported.assign(parent.size, False)
        for row in range(<int32_t>rows.size()):
            supported[rows[row] % parent.size] = True
            rows[row] //= parent.size
        for state in range(parent.size):
            if parent.places[state] >= 0 and not supported[state]:
                parent.places[state], parent.restricted = -1, True
    return 0


cdef int number_states(Variables network, int32_t index) except -1 nogil:
    """Remove the states that no row that is left can give, and number the others."""
    cdef RandomVariable* variable = &network.variables[index]
    cdef int32_t state
    cdef Entry entry
    place_rows(network, index, NULL, network.rows)
    network.mask.assign(variable.size, False)
    for entry in variable.entries:
        network.mask[entry.state] |= network.rows[entry.row] >= 0
    for state in range(variable.size):
        if network.mask[state] and variable.places[state] >= 0:
            variable.places[state] = variable.left
            variable.left += 1
        else:
            variable.places[state] = -1
    return 0


cdef int write_table(Variables network, int32_t index, const int32_t* strides, int32_t* cells) except -1 nogil:
    """Fill cells that are all UNDEFINED with literals that are never false. Strides are by parent, then its own."""
    cdef RandomVariable* variable = &network.variables[index]
    cdef int32_t stride = strides[variable.parents.size()], literal, cell
    cdef Entry entry
    place_rows(network, index, strides, network.rows)
    for entry in variable.entries:
        if variable.places[entry.state] < 0 or network.rows[entry.row] < 0:
            continue
        cell, literal = network.rows[entry.row] + stride * variable.places[entry.state], entry.literal
        if FIRST_LEAF <= literal >> 1 < network.families.graph.first_gate:
            if network.families.writer.group_of(literal) < 0:
                literal = decide(network.families.writer.graph, literal, TRUE, UNDEFINED)
        cells[cell] = add(network.families.writer.graph, cells[cell], literal)
    return 0
