"""Replaces the clauses of a flat core by fewer and shorter ones with the same models, so that gradients are unchanged.

Probing tries both values of each tuple, and finds those that are fixed or equal to another. Vivification (Piette,
Hamadi and Sais, 2008) drops a literal from a clause when propagation refutes the rest. Subsumed clauses go. No tuple is
eliminated: one that equals another keeps two clauses that say so, and these add nothing to the width.
"""

cimport cython
from libcpp.algorithm cimport rotate, stable_sort

from ..base.common cimport FALSE, FIRST_LEAF, TRUE, Bytes, fill
from ..base.graph cimport normalise
from .propagation cimport FAILS, HOLDS, OPEN

cdef enum:  # The sizes and limits are estimates, unless a reason fixes them.
    MOST_ROUNDS = 16  # More rounds may shorten more clauses, and each costs a pass over all.
    LEAST_GAIN = 200  # A round must remove one literal in this many, or it is the last.
    STEPS_PER_LITERAL = 400  # Probing and vivification may each take this many in a round, which keeps a round linear.
    STEPS_PER_WORK = 8  # So many of the solver's steps count as one unit of work. More give it more time in a turn.
    MOST_ROTATIONS = 4  # A clause is vivified with each literal last, up to so many.
    COMPARISONS = 256  # A clause is compared with at most so many that might subsume it.


cdef bint shorter(const Ints& a, const Ints& b) noexcept nogil:
    return a.size() < b.size()


@cython.final
cdef class Strengthener:
    def __init__(self, Core core, Budget budget):
        self.core, self.budget, self.solver = core, budget, Propagation()

    cdef bint suits(self) noexcept nogil:
        """For a flat core. Unless some tuple has both signs, propagation finds nothing."""
        cdef Bytes signs
        cdef int32_t literal
        cdef bint mixed = False
        signs.assign(2 * self.core.graph.first_gate, False)
        for literal in self.core.graph.inputs:
            signs[literal] = True
            mixed |= signs[literal ^ 1]
        return mixed and self.core.outputs.empty()

    cdef int run(self) except -1 nogil:
        """Rewrite the core, and return whether that made it smaller."""
        cdef int32_t node, i, literal
        cdef int64_t size, original = self.core.graph.inputs.size(), limit
        self.work, self.contradicted = 0, False
        if not self.solver.load(self.core):
            return False
        self.equal.clear()
        for node in range(self.core.graph.first_gate):
            self.equal.push_back(2 * node)
        self.clauses.resize(self.solver.given)
        for i in range(self.solver.given):
            self.clauses[i].assign(
                self.solver.literals.begin() + self.solver.offsets[i],
                self.solver.literals.begin() + self.solver.offsets[i + 1],
            )
        for _ in range(MOST_ROUNDS):
            size = self.core.graph.inputs.size()
            self.solver.steps = self.next_poll = 0
            self.settle(TRUE)
            self.probe(STEPS_PER_LITERAL * size)
            limit = self.solver.steps + STEPS_PER_LITERAL * size
            for i in range(<int32_t>self.clauses.size()):
                if self.clauses[i].size() > 2 and self.may_go_on(limit):
                    self.vivify(self.clauses[i])
            for literal in self.solver.trail:
                self.clauses.push_back(Ints(1, literal))
            self.work += size + self.solver.steps // STEPS_PER_WORK
            self.drop_subsumed()
            if self.contradicted:
                break
            self.write_core()
            if LEAST_GAIN * (size - <int64_t>self.core.graph.inputs.size()) < size:
                break
            self.solver.load(self.core)
        if self.contradicted:
            self.clauses.assign(1, Ints(1, 2 * FIRST_LEAF))
            self.clauses.push_back(Ints(1, 2 * FIRST_LEAF + 1))
            self.write_core()
            return True
        size = self.core.graph.inputs.size()
        for node in range(FIRST_LEAF, self.core.graph.first_gate):
            literal = self.leader(2 * node)
            for i in range(2 * (literal != 2 * node)):
                self.clauses.push_back(Ints(1, 2 * node + i))
                if literal > TRUE:
                    self.clauses.back().push_back(literal ^ i ^ 1)
                elif literal == i:  # The tuple is fixed to the other value.
                    self.clauses.pop_back()
        self.write_core()
        return size < original

    cdef int32_t leader(self, int32_t literal) noexcept nogil:
        """The earliest literal that is known to equal this one, which may be a constant."""
        cdef int32_t found = literal
        while self.equal[found >> 1] != found & ~1:
            found = self.equal[found >> 1] ^ (found & 1)
        self.equal[literal >> 1] = found ^ (literal & 1)
        return found

    cdef int settle(self, int32_t literal) except -1 nogil:
        """Make a literal true for good."""
        self.contradicted |= self.solver.state[literal] == FAILS
        self.contradicted = self.contradicted or not self.solver.assume(literal)
        self.solver.facts.clear()
        return 0

    cdef int may_go_on(self, int64_t limit) except -1 nogil:
        if self.solver.steps > self.next_poll:
            self.next_poll = self.solver.steps + (1 << 20)
            self.budget.poll()
        return self.solver.steps < limit and not self.contradicted

    cdef int probe(self, int64_t limit) except -1 nogil:
        cdef Ints implied, fixed
        cdef int32_t node, literal, a, b
        cdef size_t base
        for node in range(FIRST_LEAF, self.core.graph.first_gate):
            if self.solver.state[2 * node] != OPEN or self.leader(2 * node) != 2 * node or not self.may_go_on(limit):
                continue
            base = self.solver.trail.size()
            fixed.clear()
            if not self.solver.assume(2 * node):
                fixed.push_back(2 * node + 1)
            else:
                implied.assign(self.solver.trail.begin() + base + 1, self.solver.trail.end())
                self.solver.undo(base)
                if not self.solver.assume(2 * node + 1):
                    fixed.push_back(2 * node)
                    implied.clear()
                for literal in implied:
                    if self.solver.state[literal] == HOLDS:
                        fixed.push_back(literal)
                    elif self.solver.state[literal] == FAILS:
                        a, b = self.leader(literal), self.leader(2 * node)
                        self.contradicted |= a == b ^ 1
                        if a >> 1 != b >> 1:
                            self.equal[max(a, b) >> 1] = min(a, b) ^ (max(a, b) & 1)
            self.solver.undo(base)
            for literal in fixed:
                self.settle(literal)
        return 0

    cdef int vivify(self, Ints& clause) except -1 nogil:
        cdef Ints kept
        cdef int32_t literal
        cdef size_t base = self.solver.trail.size()
        for literal in clause:
            if self.solver.state[literal] == HOLDS:
                return 0
        for _ in range(min(<int>clause.size(), <int>MOST_ROTATIONS)):
            kept.clear()
            for literal in clause:
                if self.solver.state[literal] != FAILS:
                    kept.push_back(literal)
                    if self.solver.state[literal] == HOLDS or not self.solver.assume(literal ^ 1):
                        break
            self.solver.undo(base)
            clause.swap(kept)
            if clause.size() < 2:
                break
            rotate(clause.begin(), clause.end() - 1, clause.end())
        return 0

    cdef int drop_subsumed(self) except -1 nogil:
        """Put leaders in place of literals, and keep the clauses that contain no other."""
        cdef vector[Ints] kept, listed  # Each kept clause is listed under one of its literals.
        cdef Ints marks, counts
        cdef Ints* clause
        cdef int32_t i, literal, other, a, rarest, effort
        cdef size_t j
        for i in range(<int32_t>self.clauses.size()):
            if self.clauses[i].size() == 1:
                a = self.leader(self.clauses[i][0])
                self.contradicted |= a == FALSE
                if a > TRUE:
                    self.equal[a >> 1] = TRUE ^ (a & 1)
        fill(counts, 2 * self.equal.size(), 0)
        for i in range(<int32_t>self.clauses.size()):
            clause = &self.clauses[i]  # For `normalise`, it is negated into a conjunction and back.
            for j in range(clause.size()):
                clause[0][j] = self.leader(clause[0][j]) ^ 1
            clause.resize(normalise(clause.data(), clause.size()))
            self.contradicted |= clause.empty()
            for j in range(clause.size()):
                clause[0][j] ^= 1
                counts[clause[0][j]] += 1
        if self.contradicted:
            return 0
        stable_sort(self.clauses.begin(), self.clauses.end(), shorter)
        listed.resize(counts.size())
        fill(marks, counts.size(), -1)
        for i in range(<int32_t>self.clauses.size()):
            clause, effort = &self.clauses[i], COMPARISONS
            rarest = clause.front()
            for literal in clause[0]:
                marks[literal] = i
                rarest = literal if counts[literal] < counts[rarest] else rarest
            for literal in clause[0]:
                for other in listed[literal]:
                    j, effort = 0, effort - 1
                    while j < kept[other].size() and marks[kept[other][j]] == i:
                        j += 1
                    if j == kept[other].size():
                        rarest = TRUE
                    if rarest == TRUE or effort < 0:
                        break
            if rarest != TRUE:
                listed[rarest].push_back(kept.size())
                kept.push_back(clause[0])
        self.clauses.swap(kept)
        return 0

    cdef int write_core(self) except -1 nogil:
        cdef Ints inputs
        cdef size_t i
        self.core.graph.clear(self.core.graph.first_gate)
        self.core.conjuncts.clear()
        for i in range(self.clauses.size()):
            inputs = self.clauses[i]
            self.core.conjuncts.push_back(self.core.graph.disjoin(inputs.data(), inputs.size()))
        return 0
