"""A residual formula multiplied out into a disjunction of clauses, each a conjunction of its atoms' literals.

No clause holds a literal twice, both signs of an atom, or two alternatives of one group.
"""

cimport cython
from libcpp.vector cimport vector

from ..base.common cimport FALSE, FIRST_LEAF, Floats, fill
from ..base.graph cimport normalise
from .residual cimport ATOM, GATE, Node


cdef struct Goal:  # a cell of a list of literals that the clause must still make true
    int32_t literal, rest


cdef struct Choice:  # a disjunction, and the state to return to for its next input
    int32_t edge, stop, rest, goals, chosen


cdef double steps_to_expand(Residual residual, int32_t root) except -1 nogil:
    cdef Floats clauses, steps
    cdef const Node* node
    cdef int32_t i, edge, literal
    cdef double most = 1e100
    fill(clauses, 2 * residual.nodes.size(), 1)
    fill(steps, 2 * residual.nodes.size(), 1)
    for i in range(FIRST_LEAF, residual.root + 1):
        node = &residual.nodes[i]
        if node.role == GATE:
            clauses[2 * i + 1] = 0
            for edge in range(node.start, node.stop):
                literal = residual.inputs[edge]
                steps[2 * i] = min(most, steps[2 * i] * clauses[literal] + steps[literal] * clauses[2 * i])
                clauses[2 * i] = min(most, clauses[2 * i] * clauses[literal])
                steps[2 * i + 1] = min(most, steps[2 * i + 1] + steps[literal ^ 1])
                clauses[2 * i + 1] = min(most, clauses[2 * i + 1] + clauses[literal ^ 1])
    return steps[root]


@cython.final
cdef class Clauses:
    cdef int load(self, Residual residual, int32_t root, double limit) except -1 nogil:
        """Expand a literal of the residual and return True, unless that takes more steps than the limit."""
        cdef double steps = steps_to_expand(residual, root)
        cdef vector[Goal] goals
        cdef vector[Choice] choices
        cdef Ints chosen
        cdef const Node* node
        cdef Choice* choice
        cdef int32_t edge, literal, goal = 0
        residual.spend(residual.inputs.size())
        if steps > min(limit, residual.budget.memory / 64.0, 1e9):
            return False
        self.starts.assign(1, 0)
        self.literals.clear()
        fill(self.seen, residual.nodes.size(), 0)
        goals.push_back(Goal(root, -1))
        while True:
            if goal < 0:
                self.keep(residual, chosen)
            else:
                literal, goal = goals[goal].literal, goals[goal].rest
                node = &residual.nodes[literal >> 1]
                if node.role == ATOM:
                    chosen.push_back(literal)
                    continue
                if not literal & 1:
                    for edge in range(node.start, node.stop):
                        goals.push_back(Goal(residual.inputs[edge], goal))
                        goal = goals.size() - 1
                    continue
                choices.push_back(Choice(node.start, node.stop, goal, goals.size(), chosen.size()))
            if choices.empty():
                return True
            choice = &choices.back()
            goals.resize(choice.goals)
            chosen.resize(choice.chosen)
            goal = goals.size()
            goals.push_back(Goal(residual.inputs[choice.edge] ^ 1, choice.rest))
            choice.edge += 1
            if choice.edge == choice.stop:
                choices.pop_back()

    cdef int keep(self, Residual residual, const Ints& chosen) except -1 nogil:
        cdef int32_t literal
        cdef bint possible
        self.clause = chosen
        self.clause.resize(normalise(self.clause.data(), self.clause.size()))
        possible = self.clause[0] != FALSE
        for literal in self.clause:
            if not literal & 1:
                possible &= not self.seen[residual.nodes[literal >> 1].variable]
                self.seen[residual.nodes[literal >> 1].variable] = True
        for literal in self.clause:
            self.seen[residual.nodes[literal >> 1].variable] = False
        if possible:
            self.literals.insert(self.literals.end(), self.clause.begin(), self.clause.end())
            self.starts.push_back(self.literals.size())
        return residual.spend(4 * chosen.size())
