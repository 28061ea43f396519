"""The lineage of the least model of ground rules, one strongly connected component after another.

An atom on no cycle is the disjunction of its rules. The atoms of a cycle are the unknowns of monotone equations.
"""

cimport cython
from libc.stdint cimport int32_t, uint8_t
from libcpp.vector cimport vector

from ..base.budget cimport Budget
from ..base.common cimport FALSE, TRUE, Ints, fill, to_array
from ..base.graph cimport Graph
from .closure cimport solve_equations
from .equations cimport Equations
from .reachability cimport FEWEST_TERMS, Reachability
from .strata cimport split_strongly
from .undirected cimport Edge


@cython.final
cdef class _Model:
    cdef const int32_t[::1] rule_offsets, rules, guards, body_offsets, body, component
    cdef const uint8_t[::1] negated, exported
    cdef Graph lineage
    cdef Equations system
    cdef Reachability deferred
    cdef Ints values, unknown_of, inputs, inside, derivations

    cdef int32_t guard_of(self, int32_t rule, int32_t component) except -1 nogil:
        """The conjunction of what a rule needs from outside a component. Its other atoms are left in `inside`."""
        cdef int32_t i
        self.inputs.assign(1, self.guards[rule])
        self.inside.clear()
        for i in range(self.body_offsets[rule], self.body_offsets[rule + 1]):
            if self.component[self.body[i]] == component:
                self.inside.push_back(self.unknown_of[self.body[i]])
            else:
                self.inputs.push_back(self.values[self.body[i]] ^ (self.negated[i] != 0))
        self.system.charge(8 * (self.inputs.size() + self.inside.size()))
        return self.lineage.conjoin(self.inputs.data(), self.inputs.size())

    cdef int solve_atom(self, int32_t atom) except -1 nogil:
        cdef int32_t i
        self.derivations.clear()
        for i in range(self.rule_offsets[atom], self.rule_offsets[atom + 1]):
            # The atom is still false, which disposes of the rules that need it.
            self.derivations.push_back(self.guard_of(self.rules[i], -1))
        self.values[atom] = self.lineage.disjoin(self.derivations.data(), self.derivations.size())
        return 0

    cdef int32_t number_unknowns(self, const int32_t* atoms, int32_t count) except -1 nogil:
        """Atoms that certainly derive each other share an unknown. Return how many there are."""
        cdef Ints offsets, targets, everything, order, merged
        cdef int32_t member, i, unknowns
        for member in range(count):
            self.unknown_of[atoms[member]] = member
            everything.push_back(member)
        offsets.push_back(0)
        for member in range(count):
            for i in range(self.rule_offsets[atoms[member]], self.rule_offsets[atoms[member] + 1]):
                if self.guard_of(self.rules[i], self.component[atoms[0]]) == TRUE and self.inside.size() == 1:
                    targets.push_back(self.inside[0])
            offsets.push_back(targets.size())
        unknowns = split_strongly(
            count, offsets.data(), targets.data(), everything.data(), count, order, merged, self.system.budget
        )
        for member in range(count):
            self.unknown_of[atoms[member]] = merged[member]
        return unknowns

    cdef int defer(self, const int32_t* atoms, int32_t count) except -1 nogil:
        """Give the atoms placeholders and return True, if they are reachability in an undirected graph."""
        cdef vector[Edge] arcs
        cdef Ints literals
        cdef int32_t member, i, guard
        if count < FEWEST_TERMS:
            return False
        for member in range(count):
            self.unknown_of[atoms[member]] = member + 1
        for member in range(count):
            for i in range(self.rule_offsets[atoms[member]], self.rule_offsets[atoms[member] + 1]):
                guard = self.guard_of(self.rules[i], self.component[atoms[0]])
                if self.inside.size() > 1:
                    return False
                arcs.push_back(Edge(self.inside[0] if self.inside.size() else 0, member + 1, guard))
        if not self.deferred.defer(arcs, count + 1, literals):
            return False
        for member in range(count):
            self.values[atoms[member]] = literals[member + 1]
        return True

    cdef int solve_cycle(self, const int32_t* atoms, int32_t count) except -1 nogil:
        cdef int32_t member, atom, unknown, i, guard
        self.system.reset(self.number_unknowns(atoms, count))
        for member in range(count):
            atom = atoms[member]
            unknown = self.unknown_of[atom]
            if self.exported[atom]:
                self.system.wanted[unknown] = True
            for i in range(self.rule_offsets[atom], self.rule_offsets[atom + 1]):
                guard = self.guard_of(self.rules[i], self.component[atom])
                self.system.add(unknown, self.system.product_of(self.inside), guard)
        solve_equations(self.system)
        for member in range(count):
            self.values[atoms[member]] = self.system.values[self.unknown_of[atoms[member]]]
        return 0


def solve_components(
    Reachability deferred not None, order, component, exported, rule_offsets, rules, guards, body_offsets, body,
    negated, Budget budget not None,
):
    """A literal for each atom, which is right for those marked in `exported` once `deferred` has resolved it.

    `order` and `component` are those of `strong_components`, and no negated atom is in the component of its head.
    Atom a is the head of rules[rule_offsets[a]:rule_offsets[a + 1]]. The caller has checked all arrays.
    """
    cdef const int32_t[::1] atoms = order
    cdef _Model model = _Model()
    cdef Py_ssize_t start = 0, end
    deferred.system.budget = budget
    model.lineage, model.system, model.deferred = deferred.lineage, deferred.system, deferred
    model.component, model.exported, model.rule_offsets, model.rules = component, exported, rule_offsets, rules
    model.guards, model.body_offsets, model.body, model.negated = guards, body_offsets, body, negated
    with nogil:
        model.lineage.reserve(0, 0)  # This refuses a frozen graph.
        fill(model.values, model.component.shape[0], FALSE)
        fill(model.unknown_of, model.component.shape[0], 0)
        while start < atoms.shape[0]:
            end = start + 1
            while end < atoms.shape[0] and model.component[atoms[end]] == model.component[atoms[start]]:
                end += 1
            if end == start + 1:
                model.solve_atom(atoms[start])
            elif not model.defer(&atoms[start], end - start):
                model.solve_cycle(&atoms[start], end - start)
            start = end
    return to_array(model.values)
