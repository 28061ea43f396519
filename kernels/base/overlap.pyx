"""Which formulas share tuples, directly or through each other. The tuples of an exclusive group count as one."""

cimport cython

from .common cimport FIRST_LEAF, TRUE, Bytes, fill, find_root, to_array, unite

import numpy as np

cdef enum:
    NO_PART = -1
    SEVERAL = -2


def conjuncts(Graph graph, const int32_t[::1] literals):
    """The distinct literals whose conjunction is that of these, none of them a conjunction itself."""
    cdef Ints stack, found
    cdef Bytes seen
    cdef int32_t literal
    cdef const int32_t* inputs
    if literals.shape[0]:
        stack.assign(&literals[0], &literals[0] + literals.shape[0])
        fill(seen, 2 * graph.end(), 0)
    while not stack.empty():
        literal = stack.back()
        stack.pop_back()
        if literal == TRUE or seen[literal]:
            continue
        seen[literal] = True
        if graph.is_gate(literal) and not literal & 1:
            inputs = graph.inputs_of(literal >> 1)
            stack.insert(stack.end(), inputs, inputs + graph.arity(literal >> 1))
        else:
            found.push_back(literal)
    return to_array(found)


@cython.final
cdef class Overlap:
    """Splits formulas into parts that share no variable. `labels` has the part of each, counted from 0."""

    def __init__(self, Graph graph, const int32_t[::1] group, const int32_t[::1] literals):
        cdef Ints sets, labels
        cdef int32_t node, i, groups = np.max(group, initial=-1) + 1
        self.graph = graph
        with nogil:
            self.connect(group, groups, literals, sets)
            fill(self.part, graph.end(), NO_PART)
            for i in range(literals.shape[0]):
                node = find_root(sets.data(), literals[i] >> 1)
                if self.part[node] < 0:
                    self.part[node] = self.sizes.size()
                    self.sizes.push_back(0)
                labels.push_back(self.part[node])
            self.label_nodes(sets)
        self.labels = to_array(labels)

    cdef int connect(
        self, const int32_t[::1] group, int32_t groups, const int32_t[::1] literals, Ints& sets
    ) except -1 nogil:
        """Unite the tuples of each group, and each gate that the literals reach with its inputs."""
        cdef Ints first_member
        cdef Bytes reached
        cdef int32_t node, i, child
        fill(reached, self.graph.end(), False)
        fill(sets, self.graph.end(), 0)
        fill(first_member, groups, 0)
        for node in range(self.graph.end()):
            sets[node] = node
        for i in range(group.shape[0]):
            if group[i] >= 0:
                node = FIRST_LEAF + i
                first_member[group[i]] = unite(sets.data(), node, first_member[group[i]] or node)
        for i in range(literals.shape[0]):
            reached[literals[i] >> 1] = True
        for node in range(self.graph.end() - 1, self.graph.first_gate - 1, -1):
            for i in range(self.graph.arity(node) if reached[node] else 0):
                child = self.graph.inputs_of(node)[i] >> 1
                reached[child] = True
                unite(sets.data(), node, child)
        return 0

    cdef int label_nodes(self, Ints& sets) except -1 nogil:
        cdef int32_t node, i, label, below
        cdef Ints by_set = self.part
        self.part[0] = NO_PART
        for node in range(1, self.graph.end()):
            label = by_set[find_root(sets.data(), node)]
            if label >= 0:
                self.sizes[label] += 1
            elif node >= self.graph.first_gate:
                for i in range(self.graph.arity(node)):
                    below = self.part[self.graph.inputs_of(node)[i] >> 1]
                    if below != NO_PART:
                        label = below if label == NO_PART or label == below else SEVERAL
            self.part[node] = label
        return 0

    cdef int64_t meet(self, int32_t literal, Ints& met) except -1 nogil:
        """Fill in the parts with which another formula shares variables, and return the steps that took."""
        cdef int32_t node, label, i
        cdef int64_t steps = 0
        self.node_seen.resize(self.part.size())
        self.part_seen.resize(self.sizes.size())
        self.visit += 1
        met.clear()
        self.stack.assign(1, literal >> 1)
        while not self.stack.empty():
            node = self.stack.back()
            self.stack.pop_back()
            label = self.part[node]
            steps += 1
            if label == SEVERAL and self.node_seen[node] != self.visit:
                self.node_seen[node] = self.visit
                for i in range(self.graph.arity(node)):
                    self.stack.push_back(self.graph.inputs_of(node)[i] >> 1)
            elif label >= 0 and self.part_seen[label] != self.visit:
                self.part_seen[label] = self.visit
                met.push_back(label)
        return steps

    def met_by(self, int32_t literal):
        """The parts with which another formula shares variables, in rising order."""
        cdef Ints met
        self.meet(literal, met)
        return np.sort(to_array(met))
