"""Keeps track of the gates that depend on placeholders, and lists such a gate as terms.

A placeholder is a gate that stands for a literal not yet made. A gate above one is *open*.
"""

cimport cython

from ..base.budget cimport Budget
from ..base.common cimport MAX_NODES

cdef enum:
    MOST_GUARDS = 16  # Guards are copied into each term below them, so this keeps flattening linear.


cdef class Placeholders:
    def __init__(self, Graph lineage not None):
        self.lineage, self.system, self.first = lineage, Equations(lineage, Budget()), MAX_NODES

    @cython.final
    cdef int find_roles(self) except -1 nogil:
        """Extend `roles`, `uses` and `images` to the gates that were made since the last call."""
        cdef int32_t node, j, literal, role
        if self.first == MAX_NODES:
            return 0
        self.uses.resize(self.lineage.end() - self.first, 0)
        self.images.resize(self.uses.size(), -1)
        for node in range(self.first + <int32_t>self.roles.size(), self.lineage.end()):
            role = SETTLED
            for j in range(self.lineage.arity(node)):
                literal = self.lineage.inputs_of(node)[j]
                if self.role(literal) != SETTLED:
                    role = OPEN
                    self.uses[(literal >> 1) - self.first] += self.uses[(literal >> 1) - self.first] < 2
            self.roles.push_back(role)
        return 0

    @cython.final
    cdef int32_t role(self, int32_t literal) noexcept nogil:
        return self.roles[(literal >> 1) - self.first] if literal >> 1 >= self.first else SETTLED

    @cython.final
    cdef int32_t image(self, int32_t literal) noexcept nogil:
        """The literal without placeholders, or a negative number if that is not yet made."""
        return literal if self.role(literal) == SETTLED else self.images[(literal >> 1) - self.first] ^ (literal & 1)

    @cython.final
    cdef int flatten(self, int32_t gate, vector[Term]& terms, Ints& passed) except -1 nogil:
        """List the negation of a gate as terms, through disjunctions, and conjunctions with one open input."""
        cdef vector[Term] stack
        cdef Term term
        cdef int32_t j, node, inner
        cdef const int32_t* inputs
        terms.clear()
        passed.clear()
        term.network, term.formula = 0, UNCOVERED
        for j in range(self.lineage.arity(gate)):
            term.literal, term.position = self.lineage.inputs_of(gate)[j] ^ 1, j
            stack.push_back(term)
        while not stack.empty():
            term = stack.back()
            stack.pop_back()
            self.system.charge(16)
            node, inner = term.literal >> 1, -1
            if self.role(term.literal) == OPEN:
                inputs, inner = self.lineage.inputs_of(node), self.only_open_input(node)
                if self.uses[node - self.first] > 1 and (inner < 0 or self.role(inner) == OPEN):
                    inner = -1
                elif term.literal & 1 and (self.uses[node - self.first] < 2 or self.lineage.arity(node) <= SMALL):
                    passed.push_back(term.literal)
                    for j in range(self.lineage.arity(node)):
                        term.literal = inputs[j] ^ 1
                        stack.push_back(term)
                    continue
            if inner < 0 or term.literal & 1 or term.guards.size() + self.lineage.arity(node) > MOST_GUARDS:
                terms.push_back(term)
                continue
            for j in range(self.lineage.arity(node)):
                if inputs[j] != inner:
                    term.guards.push_back(inputs[j])
            term.literal = inner
            stack.push_back(term)
        return 0

    @cython.final
    cdef int32_t only_open_input(self, int32_t gate) noexcept nogil:
        """The one input that depends on a placeholder, or -1 if there are several."""
        cdef int32_t j, found = -1
        for j in range(self.lineage.arity(gate)):
            if self.role(self.lineage.inputs_of(gate)[j]) != SETTLED:
                if found >= 0:
                    return -1
                found = self.lineage.inputs_of(gate)[j]
        return found
