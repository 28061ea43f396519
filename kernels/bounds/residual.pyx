"""A formula that is left to solve, copied out so that every pass over it costs its own size.

`Formulas` is the growing graph of all such formulas. A `Residual` numbers the nodes of one from FIRST_LEAF, inputs
first, and finds its atoms: the largest parts whose probability is known at once. Everything that bounds or samples a
formula treats an atom as one tuple.
"""

cimport cython

from ..base.budget cimport spend as spend_of
from ..base.common cimport FIRST_LEAF, fill
from .chance cimport both, signed_by

import numpy as np

cdef enum:
    BYTES_FOR_A_NODE = 256  # An estimate of its memory here and in the passes over a residual.


@cython.final
cdef class Formulas:
    def __init__(self, int32_t first_gate, chances, group, group_starts, members, none):
        """`chances` has a row (present, absent) for each tuple; `none` has each group's chance of no alternative."""
        if chances.shape != (first_gate - FIRST_LEAF, 2) or len(group) not in (0, len(chances)):
            raise ValueError("each tuple needs its chances and its group")
        if not len(group):
            group = np.full(len(chances), -1, np.int32)
        self.graph = Graph(first_gate)
        self.chances, self.group, self.none = chances, group, none
        self.group_starts, self.members = group_starts, members
        fill(self.group_places, len(none), 0)

    def adopt(self, Graph source, literals):
        """Copy formulas of lineage over the same tuples."""
        return self.graph.copy_from(source, literals, np.arange(0, 2 * self.graph.first_gate, 2, dtype=np.int32))

    def conjoin_runs(self, offsets, literals):
        return self.graph.conjoin_runs(offsets, literals)


@cython.final
cdef class Residual:
    def __init__(self, Formulas formulas, Budget budget):
        self.formulas, self.budget = formulas, budget

    cdef int spend(self, int64_t work) except -1 nogil:
        self.work += work
        return spend_of(self.budget, &self.since_poll, work)

    cdef int load(self, int32_t origin) except -1 nogil:
        """Copy in the formula of a tuple or gate. Loads share `places`, so none may overlap or follow a failure."""
        self.formulas.places.resize(self.formulas.graph.end())
        self.copy(origin)
        return self.classify()

    cdef int copy(self, int32_t origin) except -1 nogil:
        cdef int32_t* places = self.formulas.places.data()
        cdef const int32_t* inputs = NULL
        cdef int32_t i, count, place
        cdef Node blank = Node(0, 0, 0, 0, 0, 0, INSIDE, 0, False, False, Chance(0, 1), Chance(0, 1))
        self.nodes.assign(FIRST_LEAF, blank)
        self.inputs.clear()
        self.scratch.assign(1, origin)  # a stack; a node comes up a second time, complemented, after its inputs
        while not self.scratch.empty():
            origin = self.scratch.back()
            self.scratch.pop_back()
            if origin >= 0 and places[origin]:
                continue
            count = 0
            if origin >= self.formulas.graph.first_gate:
                self.scratch.push_back(~origin)
                inputs = self.formulas.graph.inputs_of(origin)
                for i in range(self.formulas.graph.arity(origin)):
                    self.scratch.push_back(inputs[i] >> 1)
                continue
            if origin < 0:
                origin = ~origin
                inputs, count = self.formulas.graph.inputs_of(origin), self.formulas.graph.arity(origin)
            blank.origin, blank.variable, blank.start = origin, self.nodes.size(), self.inputs.size()
            for i in range(count):
                place = places[inputs[i] >> 1]
                self.inputs.push_back(2 * place + (inputs[i] & 1))
                self.nodes[place].uses += 1
            blank.stop = self.inputs.size()
            self.nodes.push_back(blank)
            places[origin] = blank.variable
            self.spend(4 + 4 * count)
            self.budget.afford(BYTES_FOR_A_NODE * <int64_t>self.nodes.size())
        return 0

    cdef int classify(self) except -1 nogil:
        cdef int32_t* firsts = self.formulas.group_places.data()
        cdef Node* nodes = self.nodes.data()
        cdef Node* node
        cdef Node* child
        cdef int32_t i, edge, group, position
        self.root = self.nodes.size() - 1
        for i in range(FIRST_LEAF, self.root + 1):
            node = nodes + i
            if node.start == node.stop:
                position = node.origin - FIRST_LEAF
                node.chance = Chance(self.formulas.chances[position, 0], self.formulas.chances[position, 1])
                group = self.formulas.group[position]
                if group >= 0 and firsts[group]:
                    node.variable, node.grouped, nodes[firsts[group]].grouped = firsts[group], True, True
                    node.sibling, nodes[firsts[group]].sibling = nodes[firsts[group]].sibling, i
                elif group >= 0:
                    firsts[group] = i
        for i in range(FIRST_LEAF, self.root + 1):
            node = nodes + i
            node.role = ATOM
            if node.start < node.stop:
                node.chance = Chance(1, 0)
            elif self.formulas.group[node.origin - FIRST_LEAF] >= 0:
                firsts[self.formulas.group[node.origin - FIRST_LEAF]] = 0
            for edge in range(node.start, node.stop):
                child = nodes + (self.inputs[edge] >> 1)
                if child.role == GATE or child.uses > 1 or child.grouped:
                    node.role = GATE
                    break
                node.chance = both(node.chance, signed_by(child.chance, self.inputs[edge]))
        for i in range(FIRST_LEAF, self.root + 1):
            if nodes[i].grouped and nodes[i].variable == i:
                nodes[i].choice = self.chance_of_choice(self.formulas.group[nodes[i].origin - FIRST_LEAF])
        nodes[self.root].signs = 1
        for i in range(self.root, FIRST_LEAF - 1, -1):
            node = nodes + i
            self.formulas.places[node.origin] = 0
            node.shared |= node.uses > 1 or node.grouped
            for edge in range(node.start, node.stop):
                child = nodes + (self.inputs[edge] >> 1)
                if node.role == GATE:
                    child.shared |= node.shared
                    child.signs |= (node.signs >> 1 | node.signs << 1) & 3 if self.inputs[edge] & 1 else node.signs
                else:
                    child.role = INSIDE
        return 0

    cdef Chance chance_of_choice(self, int32_t group) noexcept nogil:
        cdef Chance chance = Chance(0, self.formulas.none[group])
        cdef int32_t i, member
        for i in range(self.formulas.group_starts[group], self.formulas.group_starts[group + 1]):
            member = self.formulas.members[i]
            if self.formulas.places[FIRST_LEAF + member]:
                chance.yes += self.formulas.chances[member, 0]
            else:
                chance.no += self.formulas.chances[member, 0]
        self.work += self.formulas.group_starts[group + 1] - self.formulas.group_starts[group]
        return chance

    cdef int32_t original(self, int32_t literal) noexcept nogil:
        return 2 * self.nodes[literal >> 1].origin + (literal & 1)

    cdef int unfix(self) except -1 nogil:
        """Start a restriction: set `images` of atoms to FALSE or TRUE, then call `restricted`."""
        cdef int32_t i
        self.images.resize(self.nodes.size())
        for i in range(FIRST_LEAF, self.root + 1):
            self.images[i] = 2 * self.nodes[i].origin
        return 0

    cdef int32_t restricted(self) except -1 nogil:
        """The formula, in the graph of formulas, with each atom replaced by its image."""
        cdef int32_t i, edge, literal
        cdef bint changed
        for i in range(FIRST_LEAF, self.root + 1):
            if self.nodes[i].role == GATE:
                changed = False
                self.scratch.clear()
                for edge in range(self.nodes[i].start, self.nodes[i].stop):
                    literal = self.inputs[edge]
                    self.scratch.push_back(self.images[literal >> 1] ^ (literal & 1))
                    changed |= self.scratch.back() != self.original(literal)
                if changed:
                    self.images[i] = self.formulas.graph.conjoin(self.scratch.data(), self.scratch.size())
        self.spend(2 * (self.nodes.size() + self.inputs.size()))
        return self.images[self.root]
