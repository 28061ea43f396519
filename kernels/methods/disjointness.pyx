"""Compiles the constraint that two stacks of intervals never hold together, and the pieces of both under it.

At each instant a conjunct denies a pair of disjunctions, one from each side. As in `Coverage`, each literal must
belong to a run of instants, and a sweep takes the literals by their first instants. A state is the event that the true
literals so far reach just to some later instant. Only one side can do so, and each side has a segment tree of states.
In the remaining state, `idle`, neither does. A piece holds in all states of its side, so it puts one mark at the root
of that tree, and `differentiate` gives every piece from those marks. So n literals make n log n gates.
"""

cimport cython
from libc.stdint cimport int64_t
from libcpp.algorithm cimport find, sort
from libcpp.vector cimport vector

from ..base.common cimport AND, FALSE, FIRST_LEAF, TRUE, UNDEFINED, Longs, find_root, unite
from ..base.nodes cimport add, add_all, decide, is_undefined, multiply
from .coverage cimport Run, Span
from .derivatives cimport differentiate

cdef enum:
    ROOT = 2  # The tree of side s starts at node ROOT + s.


@cython.final
cdef class Disjointness(Coverage):
    cdef int start(self) except -1 nogil:
        self.given_up = not (self.suits() and self.find_required())
        if self.given_up:
            return 0
        self.events.assign(8 * <size_t>self.clause_count, UNDEFINED)
        self.pending.assign(self.events.size(), TRUE)
        self.reached.assign(2 * self.clause_count, False)
        self.failures.clear()
        self.step, self.instant, self.idle = 0, 0, TRUE
        return 0

    cdef int find_runs(self, vector[vector[Run]]& runs) except -1 nogil:
        cdef int32_t literal, i
        if not self.find_pairs():
            return False
        for literal in self.core.outputs:
            if literal >> 1 < FIRST_LEAF:
                return False
        if not self.find_sides():
            return False
        self.find_instants()
        self.clause_count = self.pieces.size() // 2
        runs.resize(2 * self.core.graph.end())
        for i in range(<int32_t>self.pieces.size()):
            runs[self.pieces[i]].push_back(Run(i // 2, i // 2 + 1))
        return True

    cdef int find_pairs(self) except -1 nogil:
        """Return whether each conjunct denies a pair or is a clause, and some are pairs."""
        cdef int32_t literal, last
        self.pairs.clear()
        self.clauses.clear()
        for literal in self.core.conjuncts:
            if not (self.core.graph.is_gate(literal) and literal & 1):
                return False
            last = self.core.graph.inputs_of(literal >> 1)[self.core.graph.arity(literal >> 1) - 1]
            if self.core.graph.arity(literal >> 1) == 2 and (last & 1 or not self.core.graph.is_gate(last)):
                self.pairs.push_back(literal)
            else:
                self.clauses.push_back(literal)
        return self.pairs.size() > self.clauses.size()

    cdef int find_required(self) except -1 nogil:
        """Return whether each clause is a piece, or lists just the literals that one side has at some instant."""
        cdef int32_t clause, j, literal, side, first, end, arity
        cdef Ints depths  # by instant and side
        cdef vector[Run] runs  # by literal
        cdef Span span
        self.required.assign(2 * self.clause_count, False)
        depths.assign(2 * self.clause_count + 2, 0)
        runs.resize(2 * self.core.graph.end())
        for span in self.spans:
            runs[span.literal] = Run(span.first, span.end)
            depths[2 * span.first + self.sides[span.literal >> 1]] += 1
            depths[2 * span.end + self.sides[span.literal >> 1]] -= 1
        for j in range(2 * self.clause_count):
            depths[j + 2] += depths[j]
        for clause in self.clauses:
            j = find(self.pieces.begin(), self.pieces.end(), clause) - self.pieces.begin()
            if j < 2 * self.clause_count:
                self.required[j] = True
                continue
            first, end, side, arity = 0, self.clause_count, self.sides[clause >> 1], self.core.graph.arity(clause >> 1)
            for j in range(arity):
                literal = self.core.graph.inputs_of(clause >> 1)[j] ^ 1
                first, end = max(first, runs[literal].first), min(end, runs[literal].second)
            while first < end and depths[2 * first + side] != arity:
                first += 1
            if first >= end:
                return False
            self.required[2 * first + side] = True
        return True

    cdef int find_sides(self) except -1 nogil:
        """Return whether each pair can have a piece on each side, while other gates are on the side of their inputs."""
        cdef int32_t end = self.core.graph.end(), node, j, child, literal
        cdef Ints sets  # Member 2 * node + side says that the node is on that side.
        cdef Bytes denied
        denied.assign(end, False)
        for literal in self.pairs:
            denied[literal >> 1] = True
        for j in range(2 * end):
            sets.push_back(j)
        for node in range(self.core.graph.first_gate, end):
            for j in range(self.core.graph.arity(node)):
                child = (self.core.graph.inputs_of(node)[j] & ~1) + (j if denied[node] else 0)
                unite(sets.data(), 2 * node, child)
                unite(sets.data(), 2 * node + 1, child ^ 1)
        self.sides.clear()
        for node in range(end):
            if find_root(sets.data(), 2 * node) == find_root(sets.data(), 2 * node + 1):
                return False
            self.sides.push_back(find_root(sets.data(), 2 * node) > find_root(sets.data(), 2 * node + 1))
        return True

    cdef int find_instants(self) except -1 nogil:
        """Take the pairs in order. An output that is in none gets an instant after the one before it on its side.

        Grounding makes both in the order of time. In another order the runs break, which `find_spans` notices.
        """
        cdef int32_t count = self.pairs.size(), i, j, literal, side
        cdef int32_t[2] cursors = [0, 0]
        cdef Ints paired, firsts
        cdef Longs alone  # the pair that follows an output, above the output's position
        paired.resize(2 * count)
        firsts.assign(2 * self.core.graph.end(), -1)
        for i in range(count - 1, -1, -1):
            for j in range(2):
                literal = self.core.graph.inputs_of(self.pairs[i] >> 1)[j]
                paired[2 * i + self.sides[literal >> 1]], firsts[literal] = literal, i
        for i in range(<int32_t>self.core.outputs.size()):
            literal = self.core.outputs[i]
            side = self.sides[literal >> 1]
            cursors[side] = max(cursors[side], firsts[literal])
            while cursors[side] < count and paired[2 * cursors[side] + side] == literal:
                cursors[side] += 1
            if firsts[literal] < 0:
                alone.push_back(<int64_t>cursors[side] << 32 | i)
        sort(alone.begin(), alone.end())
        self.pieces.clear()
        j = 0
        for i in range(count + 1):
            while j < <int32_t>alone.size() and alone[j] >> 32 == i:
                literal = self.core.outputs[<int32_t>alone[j]]
                self.pieces.resize(self.pieces.size() + 2, FALSE)
                self.pieces[self.pieces.size() - 2 + self.sides[literal >> 1]] = literal
                j += 1
            if i < count:
                self.pieces.push_back(paired[2 * i])
                self.pieces.push_back(paired[2 * i + 1])
        self.marks.assign(firsts.size(), FALSE)
        for literal in self.core.outputs:
            self.marks[literal] = TRUE
        return 0

    cdef int resume(self) except -1 nogil:
        cdef int32_t before, literal
        while self.instant < self.clause_count:
            before = self.circuit.end()
            if self.step < <int32_t>self.spans.size() and self.spans[self.step].first == self.instant:
                self.add_span(self.spans[self.step])
                self.step += 1
            else:
                self.pass_instant()
            if not self.proceed(1 + self.circuit.end() - before):
                return 0
        if self.core.outputs.empty():
            literal = add_all(self.circuit, self.failures.data(), self.failures.size())
            self.results.push_back(add(self.circuit, self.idle, literal ^ 1))
            return 0
        for literal in self.core.outputs:
            self.results.push_back(self.marks[literal])
        return differentiate(self.circuit, self.idle, self.results, self.budget)

    cdef int add_span(self, Span span) except -1 nogil:
        cdef int32_t side = self.sides[span.literal >> 1], other = ROOT + 1 - side
        self.absent = decide(self.circuit, span.literal, UNDEFINED, TRUE)
        if self.core.outputs.empty() and not is_undefined(self.events[other]):
            self.failures.push_back(decide(self.circuit, span.literal, self.events[other], UNDEFINED))
        self.narrow(other, self.absent)
        self.extended.assign(not is_undefined(self.idle), self.idle)
        self.idle = multiply(self.circuit, self.idle, self.absent)
        self.reached[2 * (span.end - 1) + side] = True
        return self.extend(ROOT + side, 0, self.clause_count, span.end - 1, span.literal)

    cdef int extend(self, int32_t node, int32_t low, int32_t high, int32_t last, int32_t literal) except -1 nogil:
        """If the literal is true, the states before its last instant move there. The node has `low` up to `high`."""
        cdef int32_t middle = low + (high - low) // 2
        if high - low == 1:
            self.events[node] = add(self.circuit, self.events[node], self.extension(literal))
            return 0
        self.hand_down(node)
        if last < middle:
            self.extend(2 * node, low, middle, last, literal)
        else:
            if not is_undefined(self.events[2 * node]):
                self.extended.push_back(self.events[2 * node])
            self.narrow(2 * node, self.absent)
            self.extend(2 * node + 1, middle, high, last, literal)
        self.events[node] = add(self.circuit, self.events[2 * node], self.events[2 * node + 1])
        return 0

    cdef int pass_instant(self) except -1 nogil:
        """Apply what is required at this instant, mark new outputs, and end the states that reach no further."""
        cdef int32_t side, piece
        cdef int32_t[2] always = [TRUE, TRUE]
        for side in range(2):
            piece = self.pieces[2 * self.instant + side]
            if self.required[2 * self.instant + side]:
                self.failures.push_back(add(self.circuit, self.idle, self.events[ROOT + 1 - side]))
                if is_undefined(self.failures.back()):
                    self.failures.pop_back()
                self.idle = UNDEFINED
                self.narrow(ROOT + 1 - side, UNDEFINED)
            if self.marks[piece] == TRUE:
                self.marks[piece] = self.circuit.append(AND, always, 2)
                self.narrow(ROOT + side, self.marks[piece])
        for side in range(2):
            if self.reached[2 * self.instant + side]:
                self.retire(ROOT + side, 0, self.clause_count)
        self.instant += 1
        return 0

    cdef int retire(self, int32_t node, int32_t low, int32_t high) except -1 nogil:
        cdef int32_t middle = low + (high - low) // 2
        if high - low == 1:
            self.idle = add(self.circuit, self.idle, self.events[node])
            self.events[node] = UNDEFINED
            return 0
        self.hand_down(node)
        if self.instant < middle:
            self.retire(2 * node, low, middle)
        else:
            self.retire(2 * node + 1, middle, high)
        self.events[node] = add(self.circuit, self.events[2 * node], self.events[2 * node + 1])
        return 0
