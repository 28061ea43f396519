"""Compiles clauses in which each literal satisfies a run of neighbours: do some intervals cover a whole window?

Literals are taken in the order of their first clauses. State r is the event that those taken so far satisfy the first
r clauses and not the next one, so states exclude each other. A literal that is true takes all the states within its run
to its end. They stand in a segment tree, where "and the literal is false" waits at a node until it is split.
So n literals make n log n gates, where an OBDD has n squared.

An event is a circuit node that is true where it happens, and undefined elsewhere.
"""

from libc.stdint cimport int64_t
from libcpp.algorithm cimport sort, stable_sort

from ..base.common cimport FIRST_LEAF, TRUE, UNDEFINED, shrink
from ..base.nodes cimport add, add_all, decide, is_undefined, multiply

LEAST_DEPTH = 12  # With fewer literals in a clause, the other methods make smaller circuits.

cdef enum:
    RUNS_FOR_AN_EDGE = 4  # The search for spans gives up after this many runs for each edge, so it stays linear.


cdef int add_run(vector[Run]& runs, Run run) except -1 nogil:
    """Add a run, or widen the last one if they touch."""
    if runs.empty() or run.second < runs.back().first or runs.back().second < run.first:
        runs.push_back(run)
    else:
        runs[runs.size() - 1] = Run(min(run.first, runs.back().first), max(run.second, runs.back().second))
    return 0


cdef int merge(vector[Run]& runs) except -1 nogil:
    cdef vector[Run] apart
    cdef Run run
    if runs.size() > 1:
        apart.swap(runs)
        sort(apart.begin(), apart.end())
        for run in apart:
            add_run(runs, run)
    return 0


cdef bint starts_earlier(const Span& a, const Span& b) noexcept nogil:
    return a.first < b.first


cdef class Coverage(Method):
    def __init__(self, core, budget):
        super().__init__(core, budget)
        self.least_depth = LEAST_DEPTH

    cdef int start(self) except -1 nogil:
        cdef int32_t node = 1, high
        self.given_up = not self.suits()
        if self.given_up:
            return 0
        self.events.assign(4 * <size_t>self.clause_count, UNDEFINED)
        self.pending.assign(self.events.size(), TRUE)
        self.reached.assign(self.clause_count, False)
        self.successes.clear()
        self.failures.clear()
        self.step, self.lowest, self.reached[0], high = 0, 0, True, self.clause_count
        while high:
            self.events[node] = TRUE
            node, high = 2 * node, high // 2
        return 0

    cdef int suits(self) except -1 nogil:
        """Return whether the core is a deep stack of independent tuples. If so, `spans` has them in order."""
        cdef vector[vector[Run]] runs
        if not (
            self.core.variable_count() == self.core.graph.first_gate - FIRST_LEAF
            and self.core.variable_count() >= 2 * self.least_depth
            and self.find_runs(runs)
            and self.find_spans(runs)
            and self.depth() >= self.least_depth
        ):
            return False
        stable_sort(self.spans.begin(), self.spans.end(), starts_earlier)
        return True

    cdef int find_clauses(self, Ints& clauses) except -1 nogil:
        """Return whether all gates are disjunctions. List the conjuncts in order, less the subsumed ones."""
        cdef int32_t node, j, literal
        cdef Bytes stated, implied  # by literal
        stated.assign(2 * self.core.graph.end(), False)
        implied = stated
        for literal in self.core.conjuncts:
            if self.core.graph.is_gate(literal) and not literal & 1:
                return False
            stated[literal] = True
        for node in range(self.core.graph.first_gate, self.core.graph.end()):
            for j in range(self.core.graph.arity(node)):
                literal = self.core.graph.inputs_of(node)[j] ^ 1
                if self.core.graph.is_gate(literal) and not literal & 1:
                    return False
                implied[2 * node + 1] |= stated[literal] | implied[literal]
        for literal in range(2 * FIRST_LEAF, 2 * self.core.graph.end()):
            if stated[literal] and not implied[literal]:
                clauses.push_back(literal)
        return not clauses.empty()

    cdef int find_runs(self, vector[vector[Run]]& runs) except -1 nogil:
        """Put the clauses in a row, and list by literal where each stands. Return False if there is no such row."""
        cdef int32_t j
        cdef Ints clauses
        if not self.core.outputs.empty() or not self.find_clauses(clauses):
            return False
        self.clause_count = clauses.size()
        runs.resize(2 * self.core.graph.end())
        for j in range(self.clause_count):
            runs[clauses[j]].push_back(Run(j, j + 1))
        return True

    cdef int find_spans(self, vector[vector[Run]]& runs) except -1 nogil:
        """Return whether each tuple has one sign and one run. Gates hand their runs down, and may have several."""
        cdef int32_t literal, j
        cdef size_t effort = 0
        cdef Run run
        self.spans.clear()
        for literal in range(2 * self.core.graph.end() - 1, 2 * FIRST_LEAF - 1, -1):
            if runs[literal].empty():
                continue
            merge(runs[literal])
            if not self.core.graph.is_gate(literal):
                if runs[literal].size() + runs[literal ^ 1].size() > 1:
                    return False
                self.spans.push_back(Span(runs[literal][0].first, runs[literal][0].second, literal))
                continue
            effort += runs[literal].size() * self.core.graph.arity(literal >> 1)
            if not literal & 1 or effort > RUNS_FOR_AN_EDGE * self.core.graph.inputs.size():
                return False
            for run in runs[literal]:
                for j in range(self.core.graph.arity(literal >> 1)):
                    add_run(runs[self.core.graph.inputs_of(literal >> 1)[j] ^ 1], run)
        return True

    cdef int64_t depth(self) noexcept nogil:
        """The literals in an average clause."""
        cdef int64_t total = 0
        cdef Span span
        for span in self.spans:
            total += span.end - span.first
        return total // self.clause_count

    cdef int resume(self) except -1 nogil:
        cdef int32_t before, covered
        while self.step < <int32_t>self.spans.size():
            before = self.circuit.end()
            self.add_span(self.spans[self.step])
            self.step += 1
            if not self.proceed(1 + self.circuit.end() - before):
                return 0
        if not is_undefined(self.events[1]):
            self.failures.push_back(self.events[1])
        covered = add_all(self.circuit, self.successes.data(), self.successes.size())
        self.results.push_back(
            add(self.circuit, covered, add_all(self.circuit, self.failures.data(), self.failures.size()) ^ 1)
        )
        return 0

    cdef int add_span(self, Span span) except -1 nogil:
        while self.lowest < span.first and not self.reached[self.lowest]:
            self.lowest += 1
        self.absent = decide(self.circuit, span.literal, UNDEFINED, TRUE)
        self.extended.clear()
        self.update(1, 0, self.clause_count, span)
        self.lowest = max(self.lowest, span.first)
        if span.end < self.clause_count:
            self.reached[span.end] = True
        elif not self.extended.empty():
            self.successes.push_back(self.extension(span.literal))
        return 0

    cdef int update(self, int32_t node, int32_t low, int32_t high, Span span) except -1 nogil:
        """The node has the states from `low` up to `high`. Those before the span fail: no literal is left."""
        cdef int32_t middle = low + (high - low) // 2
        if low > span.end or (high <= span.end and is_undefined(self.events[node])):
            return 0
        if high <= span.first:
            self.failures.push_back(self.events[node])
            self.events[node] = UNDEFINED
        elif high <= span.end and max(low, self.lowest) >= span.first:
            self.extended.push_back(self.events[node])
            self.narrow(node, self.absent)
        elif high - low == 1:
            self.events[node] = add(self.circuit, self.events[node], self.extension(span.literal))
        else:
            self.hand_down(node)
            self.update(2 * node, low, middle, span)
            self.update(2 * node + 1, middle, high, span)
            self.events[node] = add(self.circuit, self.events[2 * node], self.events[2 * node + 1])
        return 0

    cdef int hand_down(self, int32_t node) except -1 nogil:
        self.narrow(2 * node, self.pending[node])
        self.narrow(2 * node + 1, self.pending[node])
        self.pending[node] = TRUE
        return 0

    cdef int narrow(self, int32_t node, int32_t condition) except -1 nogil:
        if not is_undefined(self.events[node]):
            self.events[node] = multiply(self.circuit, self.events[node], condition)
            self.pending[node] = multiply(self.circuit, self.pending[node], condition)
        return 0

    cdef int32_t extension(self, int32_t literal) except -1 nogil:
        """The event that the literal is true, in one of the states within its run."""
        cdef int32_t within = add_all(self.circuit, self.extended.data(), self.extended.size())
        return decide(self.circuit, literal, within, UNDEFINED)

    cdef int64_t size_in_bytes(self) noexcept nogil:
        return self.circuit.size_in_bytes() + 8 * self.events.capacity() + sizeof(Span) * self.spans.capacity()

    cdef int release(self) except -1 nogil:
        shrink(self.events)
        shrink(self.pending)
        self.spans.clear()
        self.spans.shrink_to_fit()
        return self.circuit.release()
