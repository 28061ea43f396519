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
from .domains cimport narrow
from .families cimport Families
from .join_tree cimport ZERO, Answer, JoinTree
from .steps cimport CERTAIN, IMPOSSIBLE, OTHER_CONDITIONS, Mark, Steps
from .variables cimport Variables

import numpy as np

cdef enum:  # The sizes and limits are estimates, unless a reason fixes them.
    # The other methods take some hundreds of nanoseconds for a literal at their best, and a cell takes about one. So
    # work of this much for each literal is never a loss, whether it is planning or arithmetic.
    WORK_PER_LITERAL = 256
    SPARE_WORK = 1 << 16  # Any component may take this much more, so that a small one is never refused.
    # On tables the other methods are exponentially slower, so each term of a table justifies far more arithmetic.
    WORK_PER_TERM = 1 << 21
    PLANNING_FOR_TABLES = 16  # Likewise they justify this many times as much planning.
    LARGE_GROUP = 64  # A group of so many tuples is contracted, as elimination is quadratic in a joined group.
    BYTES_PER_CELL = 16  # A cell has a value and its derivative.
    LEFT_ALONE = -1


@cython.final
cdef class Contractor:
    cdef Families families
    cdef Variables network
    cdef JoinTree joined, separate
    cdef Steps steps
    cdef int32_t least_terms, whole, count, width
    cdef double most_work
    cdef int64_t linear, in_tables  # of the component: the work that its size justifies, and the terms in its tables
    cdef bint has_large_group
    cdef Ints roots, divisors, other_conditions

    cdef int run(self, const int32_t[::1] roots) except -1 nogil:
        cdef int32_t count = self.families.cyclic.size(), component, i, literal
        cdef vector[Ints] positions, conditions
        cdef Mark before
        positions.resize(count)
        conditions.resize(count)
        for i in range(roots.shape[0]):
            literal = roots[i]
            if self.families.is_split(i):
                literal = self.families.conjuncts[self.families.conjunct_offsets[i]]
            positions[self.families.component[self.families.family[literal >> 1]]].push_back(i)
        for literal in self.families.conditions:
            conditions[self.families.component[self.families.family[literal >> 1]]].push_back(literal)
        self.roots.assign(roots.shape[0], LEFT_ALONE)
        self.divisors.assign(roots.shape[0], CERTAIN)
        self.whole = OTHER_CONDITIONS
        for component in range(count):
            before = self.steps.mark()
            if self.find_variables(component) and self.compile(roots, positions[component], conditions[component]):
                self.count += 1
                continue
            self.steps.go_back_to(before)
            for i in positions[component]:
                self.roots[i] = LEFT_ALONE
            for literal in conditions[component]:
                self.other_conditions.push_back(self.families.natural(literal))
        return 0

    cdef int find_variables(self, int32_t component) except -1 nogil:
        """Return False if the component has too little that looks like a table."""
        cdef int32_t i, family, start, stop, literals_of_family
        cdef int64_t literals = 0, in_tables = 0, terms = 0
        self.has_large_group = False
        for i in range(self.families.order_offsets[component], self.families.order_offsets[component + 1]):
            family = self.families.order[i]
            start, stop = self.families.term_offsets[family], self.families.term_offsets[family + 1]
            if stop > start:
                literals_of_family = self.families.terms[stop - 1].stop - self.families.terms[start].start
                literals, terms = literals + literals_of_family, terms + stop - start
                self.has_large_group |= not literals_of_family and stop - start >= LARGE_GROUP
                in_tables += stop - start if self.families.branches[family] and stop > start + 1 else 0
        self.linear = WORK_PER_LITERAL * (literals + terms) + SPARE_WORK
        if self.families.cyclic[component] or in_tables < self.least_terms:
            return False
        return self.network.find(component, terms, self.linear)

    cdef int compile(self, const int32_t[::1] roots, Ints& positions, Ints& conditions) except -1 nogil:
        """Return False if the other methods suit the component better."""
        cdef int32_t i, total, divisor
        cdef Ints answers, plain, more, nothing
        cdef const int32_t* conjuncts = self.families.conjuncts.data()
        for i in positions:
            if not self.families.is_split(i):
                plain.push_back(i)
                answers.push_back(self.families.natural(roots[i]))
        if not self.has_tables(answers):
            return False
        divisor = self.weigh(conditions, answers, plain)
        for i in positions:
            if divisor != LEFT_ALONE and self.families.is_split(i):
                more = conditions
                more.insert(
                    more.end(), conjuncts + self.families.conjunct_offsets[i],
                    conjuncts + self.families.conjunct_offsets[i + 1],
                )
                total = self.weigh(more, nothing, nothing)
                if total == LEFT_ALONE:
                    return False
                self.roots[i], self.divisors[i] = self.steps.steps[total].start, self.steps.steps[divisor].start
        if divisor != LEFT_ALONE:
            self.whole = self.steps.multiply(self.whole, divisor)
        return divisor != LEFT_ALONE

    cdef int has_tables(self, Ints& answers) except -1 nogil:
        """Set `in_tables`, and return whether the variables that were found are worth it."""
        cdef int64_t answered = 0
        cdef int32_t literal
        cdef size_t index
        cdef Ints counts
        counts.assign(self.network.variables.size(), 0)
        for literal in answers:
            counts[self.network.meanings[literal >> 1].variable] += 1
        self.in_tables = 0
        for index in range(counts.size()):
            if self.network.variables[index].has_children or not counts[index]:
                self.in_tables += self.network.variables[index].terms
            elif counts[index] > 2 or self.is_full_table(index):  # The other methods compile each state by itself.
                answered += self.network.variables[index].terms
        return self.has_large_group or self.in_tables + answered >= self.least_terms

    cdef bint is_full_table(self, int32_t index) noexcept nogil:
        """Whether it has many terms, and one for most rows. The derivations of a join fill almost none of theirs."""
        cdef int64_t terms = self.network.variables[index].terms
        return terms >= self.least_terms and 2 * terms >= <int64_t>self.network.variables[index].owners.size()

    cdef int32_t weigh(self, Ints& conditions, Ints& answers, Ints& positions) except -2 nogil:
        """Write the steps for the answers, and return the step that weighs the conditions, or else LEFT_ALONE."""
        cdef int64_t planning = self.linear * (PLANNING_FOR_TABLES if self.in_tables else 1)
        cdef int32_t i
        if not narrow(self.network, conditions.data(), conditions.size(), answers):
            for i in positions:
                self.roots[i] = IMPOSSIBLE
            return IMPOSSIBLE
        self.joined.plan(answers, True, planning)
        if self.joined.cost > self.linear and self.joined.has_joins:
            self.separate.plan(answers, False, planning)
            if self.separate.cost < self.joined.cost:
                return self.accept(self.separate, positions)
        return self.accept(self.joined, positions)

    cdef int32_t accept(self, JoinTree tree, Ints& positions) except -2 nogil:
        """Write the plan's steps, unless they would take too much work or memory."""
        cdef double cells = self.steps.cell_count() + tree.cells
        cdef Answer answer
        cdef size_t i
        if tree.cost > min(self.linear + <double>WORK_PER_TERM * self.in_tables, self.most_work):
            return LEFT_ALONE
        if cells > MOST_CELLS or BYTES_PER_CELL * cells > self.families.writer.budget.memory:
            return LEFT_ALONE
        self.steps.add_tree(tree)
        for i in range(positions.size()):
            answer = tree.answers[i]
            self.roots[positions[i]] = IMPOSSIBLE
            if answer.tensor != ZERO:
                self.roots[positions[i]] = self.steps.steps[self.steps.step_of[answer.tensor]].start + answer.cell
                self.divisors[positions[i]] = self.steps.steps[self.steps.step_of[answer.divisor]].start
        self.width = max(self.width, <int32_t>(log2(tree.widest + 1) + 0.5))
        return self.steps.step_of[tree.total]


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
        families.split_answers(roots)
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
