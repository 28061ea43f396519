"""Compiles a core to an OBDD, gate by gate (Bryant, 1986), with complemented edges.

It wins where a good order of the tuples exists although the gate graph is wide, as in many fault trees. dd's
operations can be neither counted nor interrupted, so the automatic choice uses this one. A diagram's spare bit is its
complement, which is clear on every low edge; 0 is false. A group takes adjacent levels, as the bits of its outcome.
"""

cimport cython
from libc.stdint cimport int64_t
from libcpp.algorithm cimport sort

from ..base.budget cimport Budget
from ..base.common cimport FALSE, TRUE, fill
from ..base.nodes cimport choose, decide
from .core cimport Core
from .diagrams cimport DEEPEST, Node
from .variable_orders cimport order_variables


@cython.final
cdef class Apply(Diagrams):
    def __init__(self, Core core, Budget budget, Style style):
        super().__init__(core, budget)
        self.style = style

    cdef int start(self) except -1 nogil:
        """`held` has the diagram of each node of the core, then the conjunction, the results, and operands."""
        cdef int32_t variable, leaf, literal
        self.clear_diagrams()
        order_variables(self.core, self.style, self.order)
        self.variable_at.clear()
        self.first_level.resize(self.order.size())
        for variable in self.order:
            self.first_level[variable] = self.variable_at.size()
            self.variable_at.resize(self.variable_at.size() + self.core.bits(variable), variable)
        self.base = self.core.graph.end() + 1 + self.core.outputs.size()
        self.held.assign(self.base, FALSE)
        for variable in self.order:
            for leaf in range(self.core.starts[variable], self.core.starts[variable + 1]):
                literal = leaf - self.core.starts[variable] if self.core.outcomes(variable) > 1 else 1
                self.held[leaf] = self.outcome(variable, literal)
        self.uses.assign(self.core.graph.end(), 0)
        for literal in self.core.graph.inputs:
            self.uses[literal >> 1] += 1
        for literal in self.core.conjuncts:
            self.uses[literal >> 1] += 1
        for literal in self.core.outputs:
            self.uses[literal >> 1] += 1
        self.milestones.clear()
        self.step, self.gathered = self.core.graph.first_gate, False
        self.work += self.core.graph.inputs.size()
        return 0

    cdef double lag_behind(self, Apply other) noexcept nogil:
        """How many times as much work this has needed as the other. All orders take the gates in the same sequence."""
        cdef size_t steps = min(self.milestones.size(), other.milestones.size())
        if not (self.started and other.started and steps) or other.given_up:
            return 1
        if steps < other.milestones.size():
            return self.work / <double>other.milestones[steps]
        return self.milestones[steps - 1] / <double>other.milestones[steps - 1]

    cdef int32_t outcome(self, int32_t variable, int32_t code) except -1 nogil:
        """True where the variable's levels spell the code."""
        cdef int32_t bit, diagram = TRUE
        for bit in range(self.core.bits(variable) - 1, -1, -1):
            if code >> bit & 1:
                diagram = branch(self, self.first_level[variable] + bit, FALSE, diagram)
            else:
                diagram = branch(self, self.first_level[variable] + bit, diagram, FALSE)
        return diagram

    cdef int resume(self) except -1 nogil:
        cdef int32_t end = self.core.graph.end(), literal
        while self.step < self.base:
            if self.step < end:
                self.conjoin_all(self.core.graph.inputs_of(self.step), self.core.graph.arity(self.step))
            elif self.step == end:
                self.conjoin_all(self.core.conjuncts.data(), self.core.conjuncts.size())
            else:
                literal = self.core.outputs[self.step - end - 1]
                literal = self.conjoin(self.held[end], self.held[literal >> 1] ^ (literal & 1))
                self.held[self.step] = FALSE if self.paused else literal
            if self.paused:
                return 0
            self.step += 1
            self.milestones.push_back(self.work)
        self.held.erase(self.held.begin(), self.held.begin() + end + (not self.core.outputs.empty()))
        return self.write_circuit()

    cdef int conjoin_all(self, const int32_t* literals, int32_t count) except -1 nogil:
        """Set the diagram of this step. Operands are paired with their neighbours in the order, round after round."""
        cdef int32_t i, node, diagram, first
        cdef int64_t entry
        if not self.gathered:
            self.by_level.clear()
            for i in range(count):
                node = literals[i] >> 1
                diagram = self.held[node] ^ (literals[i] & 1)
                self.by_level.push_back(<int64_t>self.nodes[diagram >> 2].level << 32 | diagram)
                self.uses[node] -= 1
                if not self.uses[node]:
                    self.held[node] = FALSE
            sort(self.by_level.begin(), self.by_level.end())
            for entry in self.by_level:
                self.held.push_back(<int32_t>entry)
            if not count:
                self.held.push_back(TRUE)
            self.gathered, self.next_operand, self.combined = True, self.base, self.base
        while <int32_t>self.held.size() > self.base + 1:
            if self.node_count > self.next_collection:
                self.collect(True)
            first = self.next_operand
            if (self.held.size() - first) & 1:
                diagram, self.held[first] = self.held[first], FALSE
                self.next_operand += 1
            else:
                diagram = self.conjoin(self.held[first], self.held[first + 1])
                if self.paused:
                    return 0
                self.held[first] = self.held[first + 1] = FALSE
                self.next_operand += 2
            self.held[self.combined] = diagram
            self.combined += 1
            if self.next_operand == <int32_t>self.held.size():
                self.held.resize(self.combined)
                self.next_operand = self.combined = self.base
        self.held[self.step], self.gathered = self.held.back(), False
        self.held.pop_back()
        return 0

    cdef int32_t conjoin(self, int32_t a, int32_t b) except -1 nogil:
        """A recursion that gets too deep unwinds, and leaves waiting the pair that it had met halfway down.

        That pair is conjoined first, so the next attempt recalls its result, and has room for the pairs beside it.
        """
        cdef int32_t result
        cdef size_t count
        self.waiting.assign(1, <int64_t>a << 32 | b)
        while True:
            count = self.waiting.size()
            result = self.conjoin_recursively(self.waiting.back() >> 32, <int32_t>self.waiting.back())
            if self.waiting.size() > count:
                self.paused = False
            elif self.paused or count == 1:
                return result
            else:
                self.waiting.pop_back()

    cdef int32_t conjoin_recursively(self, int32_t a, int32_t b) except -1 nogil:
        cdef int32_t result, level, low
        cdef Node x, y
        if a > b:
            a, b = b, a
        if a <= TRUE:
            return b if a else FALSE
        if a >> 2 == b >> 2:
            return a if a == b else FALSE
        result = self.recall(a, b, 0)
        if result >= 0:
            return result
        if self.depth >= DEEPEST:
            if not self.paused:
                self.waiting.push_back(0)
                self.paused, self.next_check = True, 0
            return FALSE
        if not self.descend():
            return FALSE
        x, y = self.nodes[a >> 2], self.nodes[b >> 2]
        level = min(x.level, y.level)
        x = Node(level, x.low ^ (a & 1), x.high ^ (a & 1)) if x.level == level else Node(level, a, a)
        y = Node(level, y.low ^ (b & 1), y.high ^ (b & 1)) if y.level == level else Node(level, b, b)
        self.expect(min(x.high, y.high), max(x.high, y.high), 0)
        low = self.conjoin_recursively(x.low, y.low)
        result = branch(self, level, low, self.conjoin_recursively(x.high, y.high))
        if self.paused and self.depth == DEEPEST // 2 and not self.waiting.back():
            self.waiting[self.waiting.size() - 1] = <int64_t>a << 32 | b
        return self.remember(a, b, 0, result)

    cdef int write_circuit(self) except -1 nogil:
        """One decision for each node that the results reach, or for a group each node at which its levels begin."""
        cdef Ints written, children
        cdef int32_t index, variable, diagram, code, leaf
        fill(written, self.node_count, FALSE)
        for diagram in self.held:
            written[diagram >> 2] = TRUE
        for index in range(<int32_t>self.node_count - 1, 0, -1):
            if written[index]:
                variable = self.variable_at[self.nodes[index].level]
                for code in range(max(2, self.core.outcomes(variable))):
                    written[self.follow(4 * index, variable, code) >> 2] = TRUE
        written[0] = FALSE
        for index in range(1, <int32_t>self.node_count):
            if written[index]:
                variable = self.variable_at[self.nodes[index].level]
                leaf = self.core.starts[variable]
                children.clear()
                for code in range(max(2, self.core.outcomes(variable))):
                    diagram = self.follow(4 * index, variable, code)
                    children.push_back(written[diagram >> 2] ^ (diagram & 1))
                if self.core.outcomes(variable) > 1:
                    written[index] = choose(self.circuit, leaf, children.data(), children.size())
                else:
                    written[index] = decide(self.circuit, 2 * leaf, children[1], children[0])
        for diagram in self.held:
            self.results.push_back(written[diagram >> 2] ^ (diagram & 1))
        return 0

    cdef int32_t follow(self, int32_t diagram, int32_t variable, int32_t code) noexcept nogil:
        """Where a diagram leads once the variable has this outcome."""
        cdef int32_t first = self.first_level[variable], bits = self.core.bits(variable)
        cdef Node* node = self.nodes + (diagram >> 2)
        while node.level - first < bits:
            diagram = (node.high if code >> (node.level - first) & 1 else node.low) ^ (diagram & 1)
            if bits == 1:
                break
            node = self.nodes + (diagram >> 2)
        return diagram


cdef inline int32_t branch(Apply self, int32_t level, int32_t low, int32_t high) except -1 nogil:
    if low == high:
        return low
    return self.unique(level, low & ~1, high ^ (low & 1)) | (low & 1)
