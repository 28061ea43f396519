"""Factors a disjunction of conjunctions, as a join gives it, as far as it is read-once.

Three rules, each a pass over the terms: literals in every term come out; terms that share no variable are an
independent disjunction; and terms that are all pairs from two sets are a product of sums. The factors of a product
are the components of the complement of the graph that joins variables of one term (Golumbic, Mintz and Rotics, 2006).
What no rule splits, once subsumed terms are gone, goes to `CoreCache`.
"""

cimport cython
from libcpp.algorithm cimport stable_sort

from ..base.common cimport FALSE, FIRST_LEAF, UNDEFINED, fill, find_root, prefetch, unite
from ..base.growth cimport ask_for_room, before_growing
from ..methods.subformula cimport known_literal

cdef enum:
    FACTOR, ALL, ANY  # actions

cdef enum:
    BYTES_PER_TERM = 24  # This is its place in `terms`, `moved`, `parts` and `sizes`.

cdef enum:
    # These values are estimates.
    AHEAD = 8  # Memory is fetched this many terms before it is read, which should hide the time that takes.
    SCATTERED = 1 << 12  # More terms than this do not stay in the processor's caches, so they are put in order.
    SUBSUMPTION_EFFORT = 64  # A term is compared with this many others on average, which keeps the search linear.


cdef bint shorter(const Term& a, const Term& b) noexcept nogil:
    return a.stop - a.start < b.stop - b.start


@cython.final
cdef class ReadOnce:
    def __init__(self, CircuitWriter writer, CoreCache cores):
        self.writer, self.cores, self.numbers, self.gates = writer, cores, Table(), Graph()

    cdef int load(self, Graph source, Known known, const int32_t* conjuncts, int32_t count) except -1 nogil:
        """Take the negations of the conjuncts as terms. Return whether they are that flat."""
        cdef int32_t i, j, node, literal, start
        cdef int32_t* number
        self.literals.clear()
        self.terms.clear()
        if <size_t>count > self.terms.capacity():
            before_growing(count * <size_t>BYTES_PER_TERM)
        for i in range(count):
            if i + 2 * AHEAD < count and source.is_gate(conjuncts[i + AHEAD]):
                prefetch(&source.offsets[(conjuncts[i + 2 * AHEAD] >> 1) - source.first_gate])
                prefetch(source.inputs_of(conjuncts[i + AHEAD] >> 1))
            node, start = conjuncts[i] >> 1, self.literals.size()
            if known_literal(source, known, node) >= 0:
                self.literals.push_back(conjuncts[i] ^ 1)
            elif conjuncts[i] & 1:
                ask_for_room(self.literals, self.literals.size() + source.arity(node))
                for j in range(source.arity(node)):
                    literal = source.inputs_of(node)[j]
                    if source.is_gate(literal) and known_literal(source, known, literal >> 1) < 0:
                        return False
                    self.literals.push_back(literal)
            else:
                return False
            self.terms.push_back(Term(start, self.literals.size()))
        self.numbers.clear(min(count + count // 2, source.first_gate))
        self.leaves.assign(FIRST_LEAF, FALSE)
        self.leaves[1] = UNDEFINED
        count = self.literals.size()
        for i in range(count):
            if i + 2 * AHEAD < count:
                prefetch(self.numbers.home(self.literals[i + 2 * AHEAD] >> 1))
            node = self.literals[i] >> 1
            number = self.numbers.at(node)
            if number[0] < 0:
                number[0] = 2 * self.leaves.size()
                self.leaves.push_back(known_literal(source, known, node))
            self.literals[i] = number[0] | (self.literals[i] & 1)
        self.writer.find_variables(self.leaves, self.variable)
        if self.marks.size() < 2 * self.leaves.size():
            fill(self.marks, 2 * self.leaves.size(), -1)
            self.heads.resize(self.marks.size())
        return True

    cdef int32_t solve(self) except -1 nogil:
        """The circuit of the conjunction that was loaded."""
        cdef Step step
        cdef int32_t result, count
        self.results.clear()
        self.steps.assign(1, Step(FACTOR, 0, self.terms.size()))
        while not self.steps.empty():
            step = self.steps.back()
            self.steps.pop_back()
            if step.action == FACTOR:
                self.factor(step.start, step.stop)
                continue
            count = self.results.size() - step.start
            if step.action == ALL:
                result = self.writer.all_of(self.results.data() + step.start, count)
            else:
                result = self.writer.any_of(self.results.data() + step.start, count)
            self.results.resize(step.start)
            self.results.push_back(result)
        return self.results[0] ^ 1

    cdef int factor(self, int32_t start, int32_t stop) except -1 nogil:
        """Leave the circuit of these terms on `results`, or the steps that will."""
        cdef int32_t i, kept
        cdef Ints conjuncts
        self.writer.spend(stop - start)
        self.steps.push_back(Step(ALL, self.results.size(), 0))
        if self.take_common(start, stop) or self.split_parts(start, stop):
            return 0
        kept = self.drop_subsumed(start, stop)
        if kept < stop:
            self.steps.push_back(Step(FACTOR, start, kept))
        elif not self.split_product(start, stop):
            for i in range(start, stop):
                conjuncts.push_back(self.gate_of(self.terms[i]) ^ 1)
            self.results.push_back(
                self.cores.solve(self.gates, Known(self.leaves.data(), NULL), conjuncts.data(), conjuncts.size()) ^ 1
            )
        return 0

    cdef int take_common(self, int32_t start, int32_t stop) except -1 nogil:
        """Move the literals that every term has to `results`. Return whether that leaves a term empty."""
        cdef int32_t* literals = self.literals.data()
        cdef int64_t* marks = self.marks.data()
        cdef Term* terms = self.terms.data()
        cdef int64_t streak = self.clock
        cdef int32_t i, j, literal, kept, survivors = 0
        cdef bint emptied = False
        self.clock += stop - start
        for j in range(terms[start].start, terms[start].stop):
            if self.writer.group_of(self.leaves[literals[j] >> 1]) < 0:
                marks[literals[j]] = streak
                survivors += 1
        for i in range(start + 1, stop):
            if not survivors:
                break
            survivors = 0
            for j in range(terms[i].start, terms[i].stop):
                kept = marks[literals[j]] == streak
                marks[literals[j]] += kept
                survivors += kept
            streak += 1
        if not survivors:
            return False
        for j in range(terms[start].start, terms[start].stop):
            if marks[literals[j]] == streak:
                self.results.push_back(self.leaves[literals[j] >> 1] ^ (literals[j] & 1))
        for i in range(start, stop):
            kept = terms[i].start
            for j in range(terms[i].start, terms[i].stop):
                literal = literals[kept] = literals[j]
                kept += marks[literal] != streak
            terms[i].stop = kept
            emptied |= kept == terms[i].start
        return emptied

    cdef int split_parts(self, int32_t start, int32_t stop) except -1 nogil:
        """Plan the disjunction of the sets of terms that share no variable, unless there is just one."""
        cdef int32_t count = stop - start, part_count = count, i, j, root, other, position = start
        cdef int64_t base = self.clock
        cdef Term* terms = self.terms.data() + start
        cdef int64_t* mark
        cdef bint grouped = self.writer.grouped_end > FIRST_LEAF
        self.clock += count
        self.parts.resize(count)
        cdef int32_t* parts = self.parts.data()
        for i in range(count):
            if count > SCATTERED and i + AHEAD < count:
                for j in range(terms[i + AHEAD].start, terms[i + AHEAD].stop):
                    prefetch(&self.marks[self.literals[j] & ~1])
            root = parts[i] = i
            for j in range(terms[i].start, terms[i].stop):
                mark = &self.marks[2 * self.variable[self.literals[j] >> 1] if grouped else self.literals[j] & ~1]
                if mark[0] < base:
                    mark[0] = base + root
                else:
                    other = find_root(parts, mark[0] - base)
                    part_count -= other != root
                    root = unite(parts, other, root)
        if part_count == 1:
            return False
        self.steps.push_back(Step(ANY, self.results.size(), 0))
        self.sizes.assign(count, 0)
        for i in range(count):
            parts[i] = parts[parts[i]]
            self.sizes[parts[i]] += 1
        self.moved.assign(terms, terms + count)
        for i in range(count):
            if parts[i] == i:  # the first term of its part, whose size now becomes its next free place
                j = self.literals[self.moved[i].start]
                if (
                    self.sizes[i] == 1 == self.moved[i].stop - self.moved[i].start
                    and self.writer.group_of(self.leaves[j >> 1]) < 0
                ):
                    self.results.push_back(self.leaves[j >> 1] ^ (j & 1))
                    continue
                self.steps.push_back(Step(FACTOR, position, position + self.sizes[i]))
                self.sizes[i], position = position, position + self.sizes[i]
            self.terms[self.sizes[parts[i]]] = self.moved[i]
            self.sizes[parts[i]] += 1
        if count > SCATTERED and count == <int32_t>self.terms.size():
            self.lay_out(position)
        return True

    cdef int lay_out(self, int32_t count) except -1 nogil:
        """Number literals and leaves in the order of the terms that are left, so each part is close in memory."""
        cdef Term* terms = self.terms.data()
        cdef int32_t i, j, literal, used = 0, leaf_count = FIRST_LEAF
        ask_for_room(self.copied, self.literals.size())
        self.copied.resize(self.literals.size())
        for i in range(count):
            prefetch(&self.literals[terms[min(i + AHEAD, count - 1)].start])
            for j in range(terms[i].start, terms[i].stop):
                self.copied[used] = self.literals[j]
                used += 1
            terms[i] = Term(used - (terms[i].stop - terms[i].start), used)
        self.sizes.assign(self.leaves.size(), 0)  # now the new number of each leaf
        self.holders = self.leaves
        for j in range(used):
            literal = self.copied[min(j + 2 * AHEAD, used - 1)]
            prefetch(&self.sizes[literal >> 1])
            prefetch(&self.holders[literal >> 1])
            literal = self.copied[j]
            if not self.sizes[literal >> 1]:
                self.sizes[literal >> 1], self.leaves[leaf_count] = leaf_count, self.holders[literal >> 1]
                leaf_count += 1
            self.literals[j] = 2 * self.sizes[literal >> 1] + (literal & 1)
        self.leaves.resize(leaf_count)
        return self.writer.find_variables(self.leaves, self.variable)

    cdef int32_t drop_subsumed(self, int32_t start, int32_t stop) except -1 nogil:
        """Move the terms that contain no other to the front, and return where they stop.

        Short terms come first, and each that is kept is listed under one of its literals for longer ones to find.
        """
        cdef Term* terms = self.terms.data()
        cdef int32_t* literals = self.literals.data()
        cdef int32_t i, j, k, other, kept = start, listed = start
        cdef int64_t effort = SUBSUMPTION_EFFORT * <int64_t>(stop - start) + (1 << 16)
        cdef bint subsumed
        stable_sort(terms + start, terms + stop, shorter)
        self.gates.clear(self.leaves.size())
        self.numbers.clear(stop - start)
        self.links.resize(stop - start)
        for i in range(start, stop):
            for j in range(terms[i].start, terms[i].stop):
                self.heads[literals[j]] = -1
        for i in range(start, stop):
            while listed < kept and shorter(terms[listed], terms[i]):
                j = literals[terms[listed].stop - 1]
                self.links[listed - start], self.heads[j] = self.heads[j], listed
                listed += 1
            for j in range(terms[i].start, terms[i].stop):
                self.marks[literals[j]] = self.clock
            subsumed = False
            for j in range(terms[i].start, terms[i].stop):
                other = self.heads[literals[j]]
                while other >= 0 and not subsumed and effort > 0:
                    k = terms[other].start
                    while k < terms[other].stop and self.marks[literals[k]] == self.clock:
                        k += 1
                    subsumed, other = k == terms[other].stop, self.links[other - start]
                    effort -= 1
            self.clock += 1
            self.writer.spend(4)
            if not subsumed and self.is_new(terms[i]):
                terms[kept] = terms[i]
                kept += 1
        return kept

    cdef int split_product(self, int32_t start, int32_t stop) except -1 nogil:
        """Plan the conjunction of two disjunctions, if the terms, all distinct, are all pairs from them."""
        cdef int32_t i, j, middle, side, base = self.terms.size()
        cdef int32_t[3] bounds = [base, base, base]
        cdef Term term
        if not self.mark_first_factor(start, stop):
            return False
        for side in range(2):
            self.numbers.clear(0)
            for i in range(start, stop):
                term = self.terms[i]
                middle = term.start
                for j in range(term.start, term.stop):
                    if self.marks[2 * self.variable[self.literals[j] >> 1]] == self.clock - 1:
                        self.literals[j], self.literals[middle] = self.literals[middle], self.literals[j]
                        middle += 1
                if middle == term.start or middle == term.stop:
                    self.terms.resize(base)
                    return False
                term = Term(middle, term.stop) if side else Term(term.start, middle)
                if self.is_new(term):
                    self.terms.push_back(term)
            bounds[side + 1] = self.terms.size()
        if <int64_t>(bounds[1] - base) * (bounds[2] - bounds[1]) != stop - start:
            self.terms.resize(base)
            return False
        self.steps.push_back(Step(FACTOR, base, bounds[1]))
        self.steps.push_back(Step(FACTOR, bounds[1], bounds[2]))
        return True

    cdef int mark_first_factor(self, int32_t start, int32_t stop) except -1 nogil:
        """Mark, with `clock - 1`, variables that each share a term with every other. Return whether others exist."""
        cdef Ints inside, outside
        cdef int32_t i, j, variable, link, kept, done = 0
        self.links.clear()
        self.holders.clear()
        for i in range(start, stop):
            ask_for_room(self.links, self.links.size() + self.terms[i].stop - self.terms[i].start)
            ask_for_room(self.holders, self.holders.size() + self.terms[i].stop - self.terms[i].start)
            for j in range(self.terms[i].start, self.terms[i].stop):
                variable = 2 * self.variable[self.literals[j] >> 1]
                if self.marks[variable] != self.clock:
                    self.marks[variable], self.heads[variable] = self.clock, -1
                    outside.push_back(variable)
                self.links.push_back(self.heads[variable])
                self.heads[variable] = self.holders.size()
                self.holders.push_back(i)
        inside.push_back(outside.back())
        outside.pop_back()
        while done < <int32_t>inside.size() and not outside.empty():
            self.clock += 1
            link, kept = self.heads[inside[done]], 0
            while link >= 0:
                i = self.holders[link]
                for j in range(self.terms[i].start, self.terms[i].stop):
                    self.marks[2 * self.variable[self.literals[j] >> 1]] = self.clock
                self.writer.spend(self.terms[i].stop - self.terms[i].start)
                link = self.links[link]
            for variable in outside:
                if self.marks[variable] == self.clock:
                    outside[kept] = variable
                    kept += 1
                else:
                    inside.push_back(variable)
            outside.resize(kept)
            done += 1
        for variable in inside:
            self.marks[variable] = self.clock + 1
        self.clock += 2
        return not outside.empty()

    cdef int32_t gate_of(self, Term term) except -1 nogil:
        self.copied.assign(self.literals.data() + term.start, self.literals.data() + term.stop)
        return self.gates.conjoin(self.copied.data(), self.copied.size())

    cdef int is_new(self, Term term) except -1 nogil:
        """Whether no equal term was seen since `numbers` was cleared."""
        cdef int32_t* seen = self.numbers.at(self.gate_of(term))
        seen[0] += 1
        return seen[0] == 0
