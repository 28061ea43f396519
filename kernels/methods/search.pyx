"""Compiles a flat core from the top down: decide on a tuple, propagate, split into components, and cache each.

This is the search of sharpSAT (Thurley, 2006). It wins on wide cores that decisions simplify quickly. The tuple to
decide is the one in most short clauses, weighed against its height in the tree decomposition (Korhonen and Järvisalo,
2021). A component's key is its tuples and its shortened clauses, which fix it exactly; whole keys are compared.

Learned clauses follow from the whole core, so they are right for one component only if the others can be satisfied.
When one of several cannot, all that was cached in that branch is dropped (Sang et al., 2004).
"""

cimport cython
from libc.math cimport exp, fmin
from libc.stdint cimport uint8_t, uint32_t

from ..base.budget cimport Budget
from ..base.common cimport AND, FALSE, FIRST_LEAF, TRUE, find_root, shrink
from ..base.nodes cimport decide
from .core cimport Core
from .distribute cimport distribute
from .propagation cimport HOLDS, OPEN

cdef enum:
    LITERALS_PER_WORK = 8  # Reading so many literals takes about as long as one probe of a hash table.
    TREE_WEIGHT = 10  # This is the weight of a tuple's height in the decomposition, tuned on model counting benchmarks.
    CALM = 4  # For so many branches after a conflict, a SAT solver goes first, which is far quicker where it refutes.

# A longer clause scores 1. More favours tuples that propagate at once over those that occur often.
cdef double BINARY_SCORE = 1.3


@cython.final
cdef class Search(Method):
    def __init__(self, Core core, Budget budget, Decomposition decomposition):
        super().__init__(Core(), budget)
        self.original, self.in_words = core, WordSearch(self)
        self.decomposition, self.clauses, self.keys = decomposition, Propagation(), Graph(0)

    cdef int start(self) except -1 nogil:
        distribute(self.original, self.core)
        self.circuit.clear(self.core.graph.first_gate)
        self.given_up = not (self.core.outputs.empty() and self.clauses.load(self.core))
        self.small = not self.given_up and self.in_words.load(self.clauses, self.core.variable_count())
        return 0 if self.given_up or self.small else self.begin()

    cdef int begin(self) except -1 nogil:
        cdef int32_t end = self.core.graph.first_gate, count = self.clauses.given, i
        self.keys.clear(0)
        self.calm = CALM
        self.cached.clear()
        self.stored.clear()
        self.pool.clear()
        self.factors.clear()
        self.components.clear()
        self.sets.resize(end)
        self.labels.resize(end)
        self.scores.resize(end)
        self.open_clauses.resize(count)
        self.first_tuples.resize(count)
        self.key.resize(5 * (end + count) + 8)
        self.height.assign(end, 0)
        for i in range(FIRST_LEAF, end):
            self.pool.push_back(i)
        for i in range(count):
            self.pool.push_back(2 * i)
        self.weigh_decomposition()
        self.frames.assign(1, Frame(Component(0, end - FIRST_LEAF, count, 0, 0), 0, 0, 0, 0, 0, 0, 0, 0))
        return self.open_branch(TRUE)

    cdef int weigh_decomposition(self) except -1 nogil:
        """The narrower it is for the number of tuples, the more it counts."""
        cdef int32_t end = self.core.graph.first_gate, i, node, deepest = 1
        cdef Ints depth
        if not self.decomposition.attempts:
            return 0
        depth.assign(self.decomposition.parent.size(), 0)
        for i in range(<int32_t>self.decomposition.order.size() - 1, -1, -1):
            node = self.decomposition.order[i]
            if not self.decomposition.is_private(node):
                depth[node] = depth[self.decomposition.parent[node]] + (node < end)
                deepest = max(deepest, depth[node])
        cdef double weight = TREE_WEIGHT * exp(fmin(end / (self.decomposition.width + 1.0), 20)) / end
        for node in range(FIRST_LEAF, end):
            if depth[node]:
                self.height[node] = fmin(weight, 1e7) * (deepest + 1 - depth[node]) / deepest
        return 0

    cdef int resume(self) except -1 nogil:
        cdef Frame* frame
        cdef int32_t entry, literal, result
        if self.small:
            result = self.in_words.branch(&self.in_words.whole, -1)
            if not self.paused:
                self.results.push_back(result)
            return 0
        while self.proceed(1):
            frame = &self.frames.back()
            if frame.next < self.components.size():
                frame.next += 1
                entry = self.look_up(self.components[frame.next - 1])
                result = self.cached[entry]
                if result < 0:
                    literal = 2 * self.components[frame.next - 1].choice
                    self.frames.push_back(Frame(self.components[frame.next - 1], entry, -1, 0, 0, 0, 0, 0, 0))
                    self.open_branch(literal)
                    continue
            else:
                result, literal = self.close_branch(), 2 * frame.component.choice + 1
                if self.frames.size() == 1:
                    self.results.push_back(result)
                    return 0
                if frame.high < 0:
                    frame.high = result
                    self.open_branch(literal)
                    continue
                result = decide(self.circuit, literal ^ 1, frame.high, result)
                self.cached[frame.entry] = result
                self.stored.push_back(frame.entry)
                self.frames.pop_back()
            self.factors.push_back(result)
            if result == FALSE:
                self.frames.back().next = self.components.size()
        return 0

    cdef int open_branch(self, int32_t literal) except -1 nogil:
        """Assume the literal in the top frame."""
        cdef Frame* frame = &self.frames.back()
        frame.trail, frame.pool, frame.factors = self.clauses.trail.size(), self.pool.size(), self.factors.size()
        frame.next = frame.components = self.components.size()
        frame.stored = self.stored.size()
        self.clauses.steps = 0
        cdef int32_t conflicts = self.clauses.conflicts
        if not self.clauses.assume(literal) or (
            self.calm < CALM
            and self.clauses.refutes(self.pool.data() + frame.component.start, frame.component.tuples, frame.trail)
        ):
            self.factors.push_back(FALSE)
        else:
            self.split(frame.component)
        self.calm = min(self.calm + 1, <int32_t>CALM) if conflicts == self.clauses.conflicts else 0
        self.work += 2 + self.clauses.steps // LITERALS_PER_WORK
        return 0

    cdef int32_t close_branch(self) except -1 nogil:
        cdef Frame* frame = &self.frames.back()
        cdef int32_t count = self.factors.size() - frame.factors, result = TRUE
        if count:
            result = self.factors.back()
        if count > 1 and result != FALSE:
            result = self.circuit.append(AND, &self.factors[frame.factors], count)
        while result == FALSE and self.components.size() > frame.components + 1 and self.stored.size() > frame.stored:
            self.cached[self.stored.back()] = -1
            self.stored.pop_back()
        self.clauses.undo(frame.trail)
        self.pool.resize(frame.pool)
        self.components.resize(frame.components)
        self.factors.resize(frame.factors)
        return result

    cdef int split(self, Component whole) except -1 nogil:
        """Push the implied literals as factors, and the components of the open clauses, with members in order."""
        cdef const uint8_t* state = self.clauses.state.data()
        cdef const int32_t* literals = self.clauses.literals.data()
        cdef const int32_t* offsets = self.clauses.offsets.data()
        cdef int32_t* sets = self.sets.data()
        cdef double* scores = self.scores.data()
        cdef const int32_t* members = self.pool.data() + whole.start
        cdef int32_t i, j, node, clause, seen, failed, root, other, count = 0
        cdef size_t first = self.components.size(), position = self.pool.size(), k
        cdef Component* part
        cdef double score
        for i in range(whole.tuples):
            node = members[i]
            sets[node], scores[node] = node, 0
            if state[2 * node] != OPEN and node != whole.choice:
                self.factors.push_back(2 * node + (state[2 * node] != HOLDS))
        for i in range(whole.tuples, whole.tuples + whole.clauses):
            clause, seen, failed = members[i] >> 1, 0, 0
            for j in range(offsets[clause], offsets[clause + 1]):
                seen |= state[literals[j]]
                failed += state[literals[j]] >> 1
                if j - offsets[clause] > 3 and seen & HOLDS:  # In a short clause, this test would cost more.
                    break
            self.clauses.steps += 1 + j - offsets[clause]
            if seen & HOLDS:
                continue
            root, score = 0, BINARY_SCORE if offsets[clause + 1] - offsets[clause] - failed == 2 else 1.0
            for j in range(offsets[clause], offsets[clause + 1]):
                if state[literals[j]] == OPEN:
                    scores[literals[j] >> 1] += score
                    other = find_root(sets, literals[j] >> 1)
                    root = root or other
                    root, other = min(root, other), max(root, other)
                    sets[other] = root
            self.open_clauses[count], self.first_tuples[count] = 2 * clause + (failed > 0), root
            count += 1
        for i in range(whole.tuples):
            node = members[i]
            if scores[node]:
                if sets[node] == node:
                    self.labels[node] = self.components.size()
                    self.components.push_back(Component(0, 0, 0, 0, -1))
                self.labels[node] = self.labels[sets[node]]
                part = &self.components[self.labels[node]]
                part.tuples += 1
                score = scores[node] + self.height[node] + self.clauses.activity[node]
                if score > part.score:
                    part.choice, part.score = node, score
        for i in range(count):
            self.components[self.labels[self.first_tuples[i]]].clauses += 1
        for k in range(first, self.components.size()):  # `start` runs along as the members are written
            self.components[k].start = position
            position += self.components[k].tuples + self.components[k].clauses
        self.pool.resize(position)
        cdef int32_t* pool = self.pool.data()
        for i in range(whole.tuples):
            node = pool[whole.start + i]
            if scores[node]:
                part = &self.components[self.labels[node]]
                pool[part.start] = node
                part.start += 1
        for i in range(count):
            part = &self.components[self.labels[self.first_tuples[i]]]
            pool[part.start] = self.open_clauses[i]
            part.start += 1
        for k in range(first, self.components.size()):
            self.components[k].start -= self.components[k].tuples + self.components[k].clauses
        self.clauses.steps += whole.tuples
        return 0

    cdef int32_t look_up(self, Component component) except -1 nogil:
        """The component's entry in the cache. The key has the gaps between its numbers, seven bits to a byte."""
        cdef const int32_t* members = self.pool.data() + component.start
        cdef uint8_t* end = self.key.data()
        cdef int32_t i, number, previous = 0, entry
        cdef uint32_t gap
        for i in range(component.tuples + component.clauses):
            number = members[i]
            if i >= component.tuples:
                if not number & 1:
                    continue
                number = self.core.graph.first_gate + (number >> 1)
            gap, previous = number - previous, number
            while gap > 127:
                end[0] = gap | 128
                end, gap = end + 1, gap >> 7
            end[0] = gap
            end += 1
        end[0] = end[1] = end[2] = 0
        entry = self.keys.intern(AND, <const int32_t*>self.key.data(), (end - self.key.data() + 3) // 4) >> 1
        if entry == <int32_t>self.cached.size():
            self.cached.push_back(-1)
        return entry

    cdef int64_t size_in_bytes(self) noexcept nogil:
        cdef int64_t stacks = 4 * (2 * self.cached.capacity() + self.pool.capacity() + self.clauses.literals.capacity())
        return stacks + self.in_words.size_in_bytes() + self.keys.size_in_bytes() + self.circuit.size_in_bytes()

    cdef int release(self) except -1 nogil:
        shrink(self.cached)
        shrink(self.stored)
        shrink(self.pool)
        shrink(self.clauses.literals)
        self.keys.release()
        self.in_words.release()
        return self.circuit.release()
