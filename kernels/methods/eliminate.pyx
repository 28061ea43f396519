"""Compiles a core along a tree decomposition of its gate graph, by Shannon expansion from the leaves of the tree up.

This is bucket elimination (Dechter, 1999) over tuples and gates alike, with nodes of the circuit in place of numbers.
Eliminating a tuple decides on it, and eliminating a gate adds up the cases of its value. A wide gate never becomes a
clique: the inputs eliminated so far are summed up in one flag, which regroups the gate along the decomposition. A
potential maps the values and flags of a separator to the circuit below it, so it is a cache with exact keys, and as a
diagram it leaves out the combinations that cannot occur. Time and size are linear in the core at a fixed width.
"""

cimport cython
from libc.math cimport fmin
from libc.stdint cimport int64_t
from libcpp.algorithm cimport sort

from ..base.bits cimport count_bits
from ..base.budget cimport Budget
from ..base.common cimport AND, TRUE
from ..base.nodes cimport add
from .derivatives cimport differentiate
from .diagrams cimport NO_LEVEL
from .distribute cimport distribute
from .potentials cimport FLAG, NO, NOTHING, TOTAL, YES

cdef enum:  # The sizes and limits are estimates, unless a reason fixes them.
    WINDOW = 48  # The next join is chosen among so many potentials. More find narrower joins, in quadratic time.
    LARGE_SCOPE = 8  # With fewer levels, measuring potentials costs more than combining them plainly saves.
    LARGE_TABLE = 1 << 15  # A table of more slots does not stay in the processor's caches.
    MOST_RESERVED = 1 << 23  # Room is made beforehand for at most so many gates.

cdef double MOST_WASTE = 1.6  # Combining plainly may make so many times the nodes, because it looks none of them up.


cdef inline uint64_t bit_of(int32_t level) noexcept nogil:
    return 1ULL << (level >> 1 & 63)


@cython.final
cdef class Elimination(Potentials):
    def __init__(self, Core core, Budget budget):
        super().__init__(Core(), budget)
        self.original, self.decomposition = core, Decomposition(self.core)

    cdef int start(self) except -1 nogil:
        distribute(self.original, self.core)
        self.circuit.clear(self.core.graph.first_gate)
        self.planned = self.plain = False
        return self.decomposition.reset()

    cdef int plan(self) except -1 nogil:
        while not self.planned:
            if not self.decomposition.attempt(self):
                return False
            if not self.decomposition.is_worth_more():
                self.lay_out()
        return True

    cdef int lay_out(self) except -1 nogil:
        """Turn the order into levels, with the first to go on top."""
        cdef int32_t end = self.core.graph.end(), node, j, literal
        cdef int32_t[2] always = [TRUE, TRUE]
        self.planned, self.order = True, self.decomposition.order
        self.level.assign(end, NO_LEVEL)
        self.node_at.assign(1, 0)
        for node in self.order:
            self.level[node] = 2 * self.node_at.size()
            j = 1 if node >= self.core.graph.first_gate else self.core.bits(self.core.variable[node])
            self.node_at.resize(self.node_at.size() + j, node)
        self.order.push_back(0)  # whose bucket takes the potentials that depend on nothing
        self.required.assign(2 * end, False)
        for literal in self.core.conjuncts:
            self.required[literal] = True
        self.marks.assign(2 * end, TRUE)
        self.marked = self.core.outputs
        for literal in self.core.outputs:
            if self.core.conjuncts.empty():
                self.marked.push_back(literal ^ 1)
        for literal in self.marked:
            if self.marks[literal] == TRUE:
                self.marks[literal] = self.circuit.append(AND, always, 2)
        if self.decomposition.cost > LARGE_TABLE:  # Room that is never touched is free, and growing copies all of it.
            j = <int32_t>fmin(fmin(4 * self.decomposition.cost, self.allowance / 256), MOST_RESERVED)
            self.circuit.reserve(j, 3 * j)
        self.clear_diagrams()
        self.bucket.assign(end, -1)
        self.scopes.clear()
        self.operands_left.clear()
        self.step = 0
        return 0

    cdef int resume(self) except -1 nogil:
        cdef int32_t node, result, level
        if not self.plan():
            return 0
        while True:
            node = self.order[self.step]
            result = self.join_bucket(node)
            if not node:
                result = self.join(result, self.consequences(0, TRUE, 0))
            elif node < self.core.graph.first_gate:
                result = self.eliminate_variable(node, result)
            else:
                result = self.eliminate_gate(node, result)
            if not self.proceed(4):
                return 0
            if not node:
                break
            if not self.operands_left.empty():
                self.held[self.operands_left.back()] = 0
                self.operands_left.clear()
            level = self.level_of(result)
            node = 0 if level == NO_LEVEL else self.node_at[(level + 1) >> 1]
            self.scope.following = self.bucket[node]
            self.scope.levels &= ~bit_of(self.level[self.order[self.step]])
            self.scopes.push_back(self.scope)
            self.bucket[node] = self.held.size()
            self.held.push_back(result)
            self.step += 1
            self.tidy()
        return self.write_results(result >> 2)

    cdef int write_results(self, int32_t root) except -1 nogil:
        cdef int32_t count = self.core.outputs.size(), literal, i
        if not count:
            self.results.push_back(root)
            return 0
        for literal in self.marked:
            self.results.push_back(self.marks[literal])
        differentiate(self.circuit, root, self.results, self.budget)
        for i in range(<int32_t>self.marked.size() - count):  # total: where the output is true, and where it is false
            self.results[i] = add(self.circuit, self.results[i], self.results[count + i] ^ 1)
        self.results.resize(count)
        return 0

    cdef int32_t join_bucket(self, int32_t node) except -1 nogil:
        """Join the node's potentials into one, and take its scope."""
        cdef int32_t potential = self.bucket[node] if self.operands_left.empty() else -1
        while potential >= 0:
            self.operands_left.push_back(potential)
            potential = self.scopes[potential].following
            self.next_operand = 0
        while self.next_operand + 1 < <int32_t>self.operands_left.size() and not self.paused:
            self.join_closest()
        if self.operands_left.empty() or self.paused:
            self.scope = Scope(-1, 0, 0, 1)
            return YES
        self.scope = self.scopes[self.operands_left.back()]
        return self.held[self.operands_left.back()]

    cdef int join_closest(self) except -1 nogil:
        """Among the next potentials in the queue, join the narrowest to the one that widens it least."""
        cdef int32_t* queue = &self.operands_left[self.next_operand]
        cdef int32_t count = min(<int32_t>self.operands_left.size() - self.next_operand, <int32_t>WINDOW)
        cdef int32_t place, i, best, bits, fewest, joined
        cdef Scope scope = Scope(-1, 0, 0, 1)
        for place in range(2):
            best, fewest = place, 65
            for i in range(place, count):
                bits = count_bits(scope.levels | self.scopes[queue[i]].levels)
                if bits < fewest:
                    best, fewest = i, bits
            queue[place], queue[best] = queue[best], queue[place]
            scope.levels |= self.scopes[queue[place]].levels
            scope.last_flag = max(scope.last_flag, self.scopes[queue[place]].last_flag)
            scope.waste *= self.scopes[queue[place]].waste
        joined = self.combine(0, self.held[queue[0]], self.held[queue[1]], &scope)
        if not self.paused:
            i = queue[0]
            self.held[i], self.held[queue[1]], self.scopes[i] = joined, 0, scope
            self.operands_left.push_back(i)
            self.next_operand += 2
            self.tidy()
        return 0

    cdef int32_t combine(self, int32_t leaf, int32_t a, int32_t b, Scope* scope) except -1 nogil:
        """Decide on the leaf, or with none join. Large potentials that are all but trees are combined plainly."""
        cdef double waste = MOST_WASTE
        cdef int32_t result
        if count_bits(scope.levels) >= LARGE_SCOPE and a & b & TOTAL and scope.waste < MOST_WASTE:
            waste = scope.waste * self.redundancy(a, b)
            self.work += self.distinct // 8
        self.plain = waste < MOST_WASTE
        if self.plain:
            self.limit = max(self.limit, 2 * self.work)  # if it is cut short it starts again from nothing
        result = self.decide_on(leaf, a, b) if leaf else self.join(a, b)
        if self.plain:
            self.plain, scope.waste = False, waste
            self.forget()
        return result

    cdef int tidy(self) except -1 nogil:
        """Between operations. Tables that serve only the next few stay small enough for the processor's caches."""
        if self.node_count > self.next_collection:
            self.collect(False)
        elif self.slots.size() > LARGE_TABLE:
            self.forget()
        if self.circuit.slots.size() > LARGE_TABLE:
            self.circuit.truncate(self.circuit.end())
        return 0

    cdef int32_t eliminate_gate(self, int32_t node, int32_t joined) except -1 nogil:
        cdef int32_t level = self.level[node], j, literal, condition = YES, when_all_hold, otherwise
        cdef int32_t unbroken = self.cofactor(joined, level - FLAG, False)
        cdef int32_t broken = self.cofactor(joined, level - FLAG, True)
        cdef int32_t if_true = self.consequences(node, 2 * node, 0), if_false = self.consequences(node, 2 * node + 1, 0)
        cdef bint total = self.scope.last_flag < level and self.core.outputs.empty()
        self.flags.clear()
        for j in range(self.core.graph.arity(node)):
            literal = self.core.graph.inputs_of(node)[j]
            if self.level[self.core.leader(literal >> 1)] > level:
                self.flags.push_back(<int64_t>self.level[self.core.leader(literal >> 1)] << 32 | literal)
        sort(self.flags.begin(), self.flags.end())
        for j in range(<int32_t>self.flags.size() - 1, -1, -1):
            condition = self.join(self.holds(<int32_t>self.flags[j]), condition)
        when_all_hold = self.join(self.cofactor(unbroken, level, True), if_true)
        when_all_hold = self.merge(when_all_hold, self.join(broken, if_false), total)
        if condition == YES:
            return when_all_hold
        otherwise = self.join(self.merge(self.cofactor(unbroken, level, False), broken, total), if_false)
        return self.select(condition, when_all_hold, otherwise)

    cdef int32_t eliminate_variable(self, int32_t node, int32_t joined) except -1 nogil:
        cdef int32_t variable = self.core.variable[node], count = self.core.outcomes(variable), code, bit, diagram
        self.branches.clear()
        self.absences.clear()
        for code in range(count if count > 1 else 0):
            if self.consequences(node, 2 * (node + code) + 1, 0) != YES:
                self.absences.push_back(2 * (node + code) + 1)
        for code in range(max(count, 2)):
            diagram = joined
            for bit in range(self.core.bits(variable)):
                diagram = self.cofactor(diagram, self.level[node] + 2 * bit, code >> bit & 1)
            bit = 2 * (node + code) if count > 1 else 2 * node + 1 - code
            self.branches.push_back(self.join(diagram, self.consequences(node, bit, self.absences.size())))
            if code & 63 == 63:  # A large group takes quadratic time, in one step.
                self.budget.poll()
        if self.paused:
            return NOTHING
        if count > 1:
            return self.choose_on(node, self.branches.data(), count)
        return self.combine(node, self.branches[1], self.branches[0], &self.scope)

    cdef int32_t holds(self, int32_t literal) except -1 nogil:
        """YES where the literal is true, and NO elsewhere."""
        cdef int32_t node = self.core.leader(literal >> 1), bits = 1, code = 1, bit
        cdef int32_t diagram = NO if literal & 1 else YES, otherwise = YES if literal & 1 else NO
        if self.core.span(node) > 1:
            bits, code = self.core.bits(self.core.variable[node]), (literal >> 1) - node
        for bit in range(bits - 1, -1, -1):
            self.scope.levels |= bit_of(self.level[node] + 2 * bit)
            if code >> bit & 1:
                diagram = self.branch(self.level[node] + 2 * bit, otherwise, diagram)
            else:
                diagram = self.branch(self.level[node] + 2 * bit, diagram, otherwise)
        return diagram

    cdef int32_t consequences(self, int32_t first, int32_t chosen, int32_t absent) except -1 nogil:
        """What follows from a literal and so many `absences` of its alternatives: flags, marks, a broken conjunct."""
        cdef int32_t i, node, literal, edge, parent, diagram = YES, previous = NO_LEVEL
        self.flags.clear()
        for i in range(absent + 1):
            literal = self.absences[i] if i < absent else chosen
            node = literal >> 1
            if literal == chosen ^ 1:
                continue
            if self.required[literal ^ 1]:
                diagram = self.join(diagram, NO if self.core.outputs.empty() else NOTHING)
            if self.marks[literal] != TRUE:
                diagram = self.join(diagram, self.terminal(self.marks[literal], False))
            for edge in range(self.core.parent_offsets[node], self.core.parent_offsets[node + 1]):
                parent = self.core.parents[edge]
                if (parent ^ literal) & 1 and self.level[parent >> 1] > self.level[first]:
                    self.flags.push_back(self.level[parent >> 1] - FLAG)
        sort(self.flags.begin(), self.flags.end())
        for edge in range(<int32_t>self.flags.size() - 1, -1, -1):
            if self.flags[edge] != previous:
                previous = self.flags[edge]
                diagram = self.branch(previous, NOTHING, diagram)
                self.scope.last_flag = max(self.scope.last_flag, previous)
                self.scope.levels |= bit_of(previous + FLAG)
        self.work += (1 + absent + self.flags.size()) // 4
        return diagram
