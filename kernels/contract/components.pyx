"""Compiles to contractions each independent part of a lineage that is mostly tables, and leaves the rest alone."""

cimport cython
from libc.math cimport log2
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy
from libcpp.vector cimport vector

from ..base.common cimport Ints, to_array
from ..base.graph cimport Graph
from ..evaluate.contractions cimport MOST_CELLS, Axis, Step
from ..methods.circuit_writer cimport CircuitWriter
from .domains cimport is_sink, narrow
from .families cimport Families
from .join_tree cimport ZERO, Answer, JoinTree
from .steps cimport CERTAIN, IMPOSSIBLE, OTHER_CONDITIONS, Steps
from .variables cimport Variable, Variables

import numpy as np

cdef enum:
    # The other methods take some hundreds of nanoseconds for a literal at their best, and a cell takes about one. So
    # work of this much for each literal is never a loss, whether it is planning or arithmetic.
    WORK_PER_LITERAL = 256
    SPARE_WORK = 1 << 16
    # On tables the other methods are exponentially slower, so each term of a table justifies far more arithmetic.
    WORK_PER_TERM = 1 << 21
    LARGE_GROUP = 64  # tuples; elimination is quadratic in a group that is joined with another
    BYTES_PER_CELL = 16  # a value and its derivative
    LEFT_ALONE = -1


@cython.final
cdef class Contractor:
    cdef Families families
    cdef Variables network
    cdef JoinTree joined, separate
    cdef Steps steps
    cdef int32_t least_terms, whole, count, width
    cdef double most_work
    cdef Ints roots, divisors, other_conditions

    cdef int run(self, const int32_t[::1] roots) except -1 nogil:
        cdef int32_t count = self.families.cyclic.size(), component, i, literal
        cdef vector[Ints] positions, conditions
        positions.resize(count)
        conditions.resize(count)
        for i in range(roots.shape[0]):
            positions[self.families.component[self.families.family[roots[i] >> 1]]].push_back(i)
        for literal in self.families.conditions:
            conditions[self.families.component[self.families.family[literal >> 1]]].push_back(literal)
        self.roots.assign(roots.shape[0], LEFT_ALONE)
        self.divisors.assign(roots.shape[0], CERTAIN)
        self.whole = OTHER_CONDITIONS
        for component in range(count):
            if self.compile(component, roots, positions[component], conditions[component]):
                self.count += 1
                continue
            for literal in conditions[component]:
                self.other_conditions.push_back(self.families.natural(literal))
        return 0

    cdef int compile(
        self, int32_t component, const int32_t[::1] roots, Ints& positions, Ints& conditions
    ) except -1 nogil:
        """Return False if the other methods suit the component better."""
        cdef int32_t i, family, start, stop, largest = 0
        cdef int64_t literals = 0, terms = 0, term_count = 0, answered = 0, linear
        cdef Ints answers
        cdef Variable* variable
        for i in range(self.families.order_offsets[component], self.families.order_offsets[component + 1]):
            family = self.families.order[i]
            start, stop = self.families.term_offsets[family], self.families.term_offsets[family + 1]
            term_count += stop - start
            if stop > start:
                literals += stop - start + self.families.terms[stop - 1].stop - self.families.terms[start].start
                if self.families.terms[start].start == self.families.terms[stop - 1].stop:
                    largest = max(largest, stop - start)
                elif stop > start + 1 and self.families.branches[family]:
                    terms += stop - start
        linear = WORK_PER_LITERAL * literals + SPARE_WORK
        if self.families.cyclic[component] or terms < self.least_terms:
            return False
        if not self.network.find(component, term_count, linear):
            return False
        for i in positions:
            answers.push_back(self.families.natural(roots[i]))
        if not narrow(self.network, conditions.data(), conditions.size(), answers):
            self.whole = self.steps.multiply(self.whole, IMPOSSIBLE)
            for i in positions:
                self.roots[i] = IMPOSSIBLE
            return True
        terms = 0
        for i in range(<int32_t>self.network.variables.size()):
            variable = &self.network.variables[i]
            if not is_sink(variable):
                terms += variable.terms
            elif variable.left > 2:  # The other methods would compile each of its states by itself.
                answered += variable.terms
        if terms + answered < self.least_terms and largest < LARGE_GROUP:
            return False
        self.joined.plan(answers, True, linear + (linear << 4 if terms else 0))
        if self.joined.cost > linear and self.joined.has_joins:
            self.separate.plan(answers, False, linear + (linear << 4 if terms else 0))
            if self.separate.cost < self.joined.cost:
                return self.accept(self.separate, positions, linear + <double>WORK_PER_TERM * terms)
        return self.accept(self.joined, positions, linear + <double>WORK_PER_TERM * terms)

    cdef int accept(self, JoinTree tree, Ints& positions, double most_work) except -1 nogil:
        """Write the plan's steps, unless they would take too much work or memory."""
        cdef double cells = self.steps.cell_count() + tree.cells
        cdef Answer answer
        cdef size_t i
        if tree.cost > min(most_work, self.most_work) or cells > MOST_CELLS:
            return False
        if BYTES_PER_CELL * cells > self.families.writer.budget.memory:
            return False
        self.steps.add_tree(tree)
        for i in range(positions.size()):
            answer = tree.answers[i]
            self.roots[positions[i]] = IMPOSSIBLE
            if answer.tensor != ZERO:
                self.roots[positions[i]] = self.steps.steps[self.steps.step_of[answer.tensor]].start + answer.cell
                self.divisors[positions[i]] = self.steps.steps[self.steps.step_of[answer.divisor]].start
        self.whole = self.steps.multiply(self.whole, self.steps.step_of[tree.total])
        self.width = max(self.width, <int32_t>(log2(tree.widest + 1) + 0.5))
        return True


cdef object as_matrix(const void* start, size_t rows, size_t row_size):
    matrix = np.empty((rows, row_size // sizeof(int32_t)), np.int32)
    cdef int32_t[:, ::1] view = matrix
    if rows:
        memcpy(&view[0, 0], start, rows * row_size)
    return matrix


def contract(
    Graph graph,
    const int32_t[::1] roots,
    const int32_t[::1] conditions,
    CircuitWriter writer,
    find_possible,
    int32_t least_terms,
    double most_work,
):
    """Return None if no part has `least_terms` terms in tables and can be contracted. Otherwise return a dictionary.

    `find_possible()` says for each literal of a circuit's leaf whether its weight may be above 0. `entries` are
    literals of `graph`, and `roots`, `divisors` and `condition` are cells. A root is -1 if it was left alone.
    """
    cdef Contractor contractor = Contractor()
    cdef Families families = Families(graph, writer)
    with nogil:
        families.classify(roots, conditions)
    if least_terms and families.largest_group < LARGE_GROUP:
        if not (families.nested or families.dense) or not (families.largest_group > 1 or families.exclusive):
            return None
        if families.largest_group < 2 and roots.shape[0] + conditions.shape[0] < 2:
            return None
    families.possible = find_possible()
    writer.graph = Graph(families.possible.shape[0] // 2)
    contractor.families, contractor.network, contractor.steps = families, Variables(families), Steps()
    contractor.joined, contractor.separate = JoinTree(contractor.network), JoinTree(contractor.network)
    contractor.least_terms, contractor.most_work = least_terms, most_work
    with nogil:
        families.choose_parameters()
        families.lift_parameters()
        families.split_conditions(conditions)
        families.find_heads(roots)
        families.find_components()
        families.list_terms()
        families.sort_families()
        contractor.run(roots)
    if not contractor.count:
        return None
    cdef Steps steps = contractor.steps
    return {
        "graph": writer.graph,
        "steps": as_matrix(steps.steps.data(), steps.steps.size(), sizeof(Step)),
        "axes": as_matrix(steps.axes.data(), steps.axes.size(), sizeof(Axis)),
        "entries": to_array(steps.entries),
        "roots": to_array(contractor.roots),
        "divisors": to_array(contractor.divisors),
        "condition": steps.steps[contractor.whole].start,
        "other_conditions": to_array(contractor.other_conditions),
        "notes": {"contraction": contractor.count, "width": contractor.width},
    }
