"""Potentials: decision diagrams whose terminals are nodes of the circuit, and the algebra that elimination needs.

An even level is the value of a gate or tuple not yet eliminated; a diagram that skips it does not depend on it. An odd
level is a gate's flag, raised where an input already eliminated is false; a diagram that skips it is undefined where
it is raised. The level after a flag is that gate's value, which below a raised flag can only be false. A terminal is
defined in the worlds that raise exactly the flags on its path, and is false where they break a conjunct of the root.
"""

cimport cython

from ..base.common cimport AND
from ..base.nodes cimport add, choose, decide, multiply
from .diagrams cimport NO_LEVEL, Node

cdef enum:  # operations, in the memo; `select` has its condition there
    JOIN = -2
    MERGE = -3
    MERGE_TO_TOTAL = -4
    DECIDE = -5


cdef inline Node split(Potentials self, int32_t diagram, int32_t own_level, int32_t level) noexcept nogil:
    if own_level == level:
        return self.nodes[diagram >> 2]
    return Node(level, diagram, NOTHING if level & FLAG else diagram)


cdef inline int32_t make(Potentials self, int32_t level, int32_t low, int32_t high) except -1 nogil:
    return self.append(level, low, high) if self.plain else self.unique(level, low, high)


cdef inline int32_t finish(Potentials self, int32_t a, int32_t b, int32_t operation, int32_t result) noexcept nogil:
    if not self.plain:
        return self.remember(a, b, operation, result)
    self.depth -= 1
    return result


cdef class Potentials(Diagrams):
    def __cinit__(self):
        self.choices = Graph()

    @cython.final
    cdef int32_t terminal(self, int32_t literal, bint total) except -1 nogil:
        if literal >> 29:
            with gil:
                raise MemoryError
        return 4 * literal + TERMINAL + total

    @cython.final
    cdef int32_t branch(self, int32_t level, int32_t low, int32_t high) except -1 nogil:
        if level & FLAG:
            return low if high == NOTHING else make(self, level, low, high)
        return low if low == high else make(self, level, low, high) | (low & high & TOTAL)

    @cython.final
    cdef int32_t cofactor(self, int32_t diagram, int32_t level, bint high) noexcept nogil:
        """One side of a level that nothing in the diagram lies above."""
        cdef Node node = split(self, diagram, self.level_of(diagram), level)
        return node.high if high else node.low

    @cython.final
    cdef int32_t join(self, int32_t a, int32_t b) except -1 nogil:
        """The product of potentials over different tuples. A flag is raised where either raises it."""
        cdef int32_t result, level, level_a, level_b, low, high
        cdef int32_t[2] both
        cdef Node x, y
        if a > b:
            a, b = b, a
        if a == NOTHING or b == NOTHING:
            return NOTHING
        if a == YES or b == YES:
            return b if a == YES else a
        if (a == NO or b == NO) and a & b & TOTAL:
            return NO
        if a & b & TERMINAL:
            if self.plain:
                both[0], both[1] = a >> 2, b >> 2
                return self.terminal(self.circuit.append(AND, both, 2), True)
            if not a & b & TOTAL:
                self.work += 1
                return self.terminal(multiply(self.circuit, a >> 2, b >> 2), False)
        result = -1 if self.plain else self.recall(a, b, JOIN)
        if result >= 0:
            return result
        if not self.descend():
            return NOTHING
        if a & b & TERMINAL:  # The memo finds most repeats, and its entry has been fetched already.
            both[0], both[1] = a >> 2, b >> 2
            return self.remember(a, b, JOIN, self.terminal(self.circuit.append(AND, both, 2), True))
        level_a, level_b = self.level_of(a), self.level_of(b)
        level = min(level_a, level_b)
        x, y = split(self, a, level_a, level), split(self, b, level_b, level)
        if not self.plain:
            self.expect(min(x.high, y.high), max(x.high, y.high), JOIN)
        low = self.join(x.low, y.low)
        if level & FLAG:
            x.low, y.low = self.cofactor(x.low, level + 1, False), self.cofactor(y.low, level + 1, False)
            high = self.join(x.low, y.high)
            if x.high != NOTHING:
                high = self.merge(high, self.join(x.high, self.merge(y.low, y.high, False)), False)
        else:
            high = self.join(x.high, y.high)
        return finish(self, a, b, JOIN, self.branch(level, low, high))

    @cython.final
    cdef int32_t merge(self, int32_t a, int32_t b, bint total) except -1 nogil:
        """The union of potentials that are never both defined. With `total`, they cover every world."""
        cdef int32_t result, level, level_a, level_b, low, operation = MERGE_TO_TOTAL if total else MERGE
        cdef Node x, y
        if a == NOTHING or b == NOTHING:
            return b if a == NOTHING else a
        if a & b & TERMINAL:
            self.work += 1
            return NOTHING if self.paused else self.terminal(add(self.circuit, a >> 2, b >> 2), total)
        result = self.recall(a, b, operation)
        if result >= 0:
            return result
        if not self.descend():
            return NOTHING
        level_a, level_b = self.level_of(a), self.level_of(b)
        level = min(level_a, level_b)
        x, y = split(self, a, level_a, level), split(self, b, level_b, level)
        low = self.merge(x.low, y.low, total)
        return self.remember(a, b, operation, self.branch(level, low, self.merge(x.high, y.high, total)))

    @cython.final
    cdef int32_t select(self, int32_t condition, int32_t a, int32_t b) except -1 nogil:
        """`a` where the condition, whose terminals are YES and NO, holds; elsewhere `b`."""
        cdef int32_t result, level, level_a, level_b, level_c, low
        cdef Node x, y, z
        if condition == YES or a == b:
            return a
        if condition & TERMINAL:
            return b
        result = self.recall(a, b, condition)
        if result >= 0:
            return result
        if not self.descend():
            return NOTHING
        level_a, level_b, level_c = self.level_of(a), self.level_of(b), self.level_of(condition)
        level = min(level_a, level_b, level_c)
        x, y = split(self, a, level_a, level), split(self, b, level_b, level)
        z = self.nodes[condition >> 2] if level_c == level else Node(level, condition, condition)
        if level & FLAG:
            z.high = self.cofactor(condition, level + 1, False)
        low = self.select(z.low, x.low, y.low)
        return self.remember(a, b, condition, self.branch(level, low, self.select(z.high, x.high, y.high)))

    @cython.final
    cdef int32_t decide_on(self, int32_t leaf, int32_t a, int32_t b) except -1 nogil:
        """Eliminate a tuple: `a` where it is present and `b` where it is absent."""
        cdef int32_t result, level, level_a, level_b, low
        cdef Node x, y
        if a == b:
            return a
        result = -1 if self.plain else self.recall(a, b, DECIDE - leaf)
        if result >= 0:
            return result
        if not self.descend():
            return NOTHING
        if a & b & TERMINAL:
            result = self.terminal(decide(self.circuit, 2 * leaf, a >> 2, b >> 2), a & b & TOTAL)
            return finish(self, a, b, DECIDE - leaf, result)
        level_a, level_b = self.level_of(a), self.level_of(b)
        level = min(level_a, level_b)
        x, y = split(self, a, level_a, level), split(self, b, level_b, level)
        if not self.plain:
            self.expect(x.high, y.high, DECIDE - leaf)
        low = self.decide_on(leaf, x.low, y.low)
        return finish(self, a, b, DECIDE - leaf, self.branch(level, low, self.decide_on(leaf, x.high, y.high)))

    cdef double redundancy(self, int32_t a, int32_t b) except -1 nogil:
        """How many times larger two total diagrams are as trees. Near 1, an operation on them has nothing to merge."""
        cdef double ratio = 1
        cdef int32_t[2] both = [a, b]
        if self.measured_at.size() < self.node_count:
            self.measured_at.resize(self.node_room)
            self.tree_size.resize(self.node_room)
        for a in both:
            self.measurements += 1
            self.distinct = 1
            ratio *= (1 + self.measure(a))
            ratio /= self.distinct
        return ratio

    @cython.final
    cdef double measure(self, int32_t diagram) noexcept nogil:
        cdef int32_t index = diagram >> 2
        cdef double size
        if diagram & TERMINAL:
            return 0
        if self.measured_at[index] != self.measurements:
            size = 1 + self.measure(self.nodes[index].low) + self.measure(self.nodes[index].high)
            self.measured_at[index], self.tree_size[index] = self.measurements, size
            self.distinct += 1
        return self.tree_size[index]

    cdef int32_t choose_on(self, int32_t first_leaf, const int32_t* diagrams, int32_t count) except -1 nogil:
        """Eliminate a group: one diagram for each outcome."""
        self.choices.clear(0)
        self.chosen.clear()
        self.operands.assign(diagrams, diagrams + count)
        return self.choose_among_operands(first_leaf, count)

    cdef int32_t choose_among_operands(self, int32_t first_leaf, int32_t count) except -1 nogil:
        cdef int32_t start = self.operands.size() - count, level = NO_LEVEL, total = TOTAL, i, side, index, result
        cdef int32_t[2] sides
        cdef bint same = True
        for i in range(start, start + count):
            level = min(level, self.level_of(self.operands[i]))
            same &= self.operands[i] == self.operands[start]
            total &= self.operands[i]
        if same:
            return self.operands[start]
        index = self.choices.intern(AND, &self.operands[start], count) >> 1
        if index < <int32_t>self.chosen.size():
            return self.chosen[index]
        self.chosen.push_back(NOTHING)
        self.work += count
        if not self.descend():
            return NOTHING
        self.operands.resize(start + 2 * count)
        if level == NO_LEVEL:
            for i in range(start, start + count):
                self.operands[i + count] = self.operands[i] >> 2
            result = choose(self.circuit, first_leaf, &self.operands[start + count], count)
            result = self.terminal(result, total)
        else:
            for side in range(2):
                for i in range(start, start + count):
                    self.operands[i + count] = self.cofactor(self.operands[i], level, side)
                sides[side] = self.choose_among_operands(first_leaf, count)
            result = self.branch(level, sides[0], sides[1])
        self.operands.resize(start + count)
        self.depth -= 1
        self.chosen[index] = result
        return result
