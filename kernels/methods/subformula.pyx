"""An independent part of a formula, copied out with dense numbers of its own.

Leaves are numbered in the order of first use, so parts of one shape come out identical. Gates keep their order. A
conjunction that is used only as a conjunct is merged into its parent, and equal gates become one.
"""

cimport cython
from libc.stdint cimport int64_t
from libcpp.algorithm cimport sort

from ..base.common cimport FALSE, FIRST_LEAF, UNDEFINED
from ..base.growth cimport ask_for_room, before_growing


@cython.final
cdef class Subformula:
    def __init__(self, CircuitWriter writer):
        self.writer, self.graph, self.visited = writer, Graph(), Table()

    cdef int load(
        self, Graph source, Known known, const int32_t* roots, int32_t count, bint conjoined
    ) except -1 nogil:
        """Copy the cones of the roots; `conjoined` makes their conjunction the one root."""
        cdef int32_t i, visit
        cdef int64_t gate
        self.visited.clear(count)
        self.edges.assign(roots, roots + count)
        self.visits.assign(1, Visit(0, count, 0, 0))
        self.leaves.assign(FIRST_LEAF, FALSE)
        self.leaves[1] = UNDEFINED
        self.explore(source, known)
        self.writer.find_variables(self.leaves, self.variable)
        if not conjoined:
            for i in range(count):
                self.visits[self.edges[i] >> 1].uses = 2
        self.graph.clear(self.leaves.size())
        sort(self.gates.begin(), self.gates.end())
        for gate in self.gates:
            visit = <int32_t>gate
            if self.visits[visit].uses != 1:
                self.visits[visit].image = self.rebuild(visit)
        self.roots.clear()
        if conjoined:
            self.roots.push_back(self.rebuild(0))
        else:
            for i in range(count):
                self.roots.push_back(self.visits[self.edges[i] >> 1].image ^ (self.edges[i] & 1))
        return self.writer.spend(2 * self.edges.size())

    cdef int explore(self, Graph source, Known known) except -1 nogil:
        """Depth first from visit 0. Each edge is rewritten to name a visit; `gates` lists node above visit."""
        cdef int32_t visit = 0, edge = 0, literal, node, target, start
        cdef int32_t* found
        self.gates.clear()
        self.stack.clear()
        while True:
            if edge == self.visits[visit].stop:
                if self.stack.empty():
                    return 0
                visit, edge = self.stack[self.stack.size() - 2], self.stack.back()
                self.stack.resize(self.stack.size() - 2)
                continue
            literal = self.edges[edge]
            node = literal >> 1
            found = self.visited.at(node)
            target = found[0]
            self.edges[edge] = 2 * (target if target >= 0 else <int32_t>self.visits.size()) + (literal & 1)
            edge += 1
            if target >= 0:
                self.visits[target].uses = 2
                continue
            target = found[0] = self.visits.size()
            if self.visits.size() == self.visits.capacity():
                before_growing(self.visits.size() * (sizeof(Visit) + sizeof(int64_t)))  # `gates` grows in step.
            if node < FIRST_LEAF:
                self.visits.push_back(Visit(0, 0, 2, FALSE))
            elif known_literal(source, known, node) >= 0:
                self.visits.push_back(Visit(0, 0, 2, 2 * self.leaves.size()))
                self.leaves.push_back(known_literal(source, known, node))
            else:
                start = self.edges.size()
                ask_for_room(self.edges, self.edges.size() + source.arity(node))
                self.edges.insert(self.edges.end(), source.inputs_of(node), source.inputs_of(node) + source.arity(node))
                self.visits.push_back(Visit(start, self.edges.size(), 1 + (literal & 1), 0))
                self.gates.push_back(<int64_t>node << 32 | target)
                self.stack.push_back(visit)
                self.stack.push_back(edge)
                visit, edge = target, start
                self.writer.spend(1)

    cdef int32_t rebuild(self, int32_t visit) except -1 nogil:
        cdef int32_t edge, target
        self.inputs.clear()
        self.stack.assign(1, visit)
        while not self.stack.empty():
            visit = self.stack.back()
            self.stack.pop_back()
            for edge in range(self.visits[visit].start, self.visits[visit].stop):
                target = self.edges[edge] >> 1
                if self.visits[target].uses == 1:
                    self.stack.push_back(target)
                else:
                    self.inputs.push_back(self.visits[target].image ^ (self.edges[edge] & 1))
        self.writer.spend(1)
        return self.graph.conjoin(self.inputs.data(), self.inputs.size())
