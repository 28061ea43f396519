"""Shrinks a formula that does not factor, by folding independent tuples into one and propagating its conjuncts.

Twins are leaves that always occur together, as the tuples that occur once in a term do: they become their
conjunction. Siblings (a & X) | (b & X), where a and b occur nowhere else, become (a | b) & X. A conjunct of the root
is true wherever else it occurs. Each round is linear, and rounds stop when they gain little.
"""

cimport cython
from libc.stdint cimport int64_t
from libcpp.algorithm cimport sort

from ..base.common cimport AND, FALSE, FIRST_LEAF, TRUE
from ..methods.subformula cimport Known

cdef enum:  # The sizes and limits are estimates, unless a reason fixes them.
    LEAST_GAIN = 128  # A round must remove one edge in this many, or it is the last.
    MOST_ROUNDS = 12  # More rounds may shrink the formula further, and each copies all of it.


@cython.final
cdef class Simplifier:
    def __init__(self, CircuitWriter writer, Subformula formula):
        self.writer, self.formula, self.scratch = writer, formula, Graph()

    cdef int simplify(self) except -1 nogil:
        """Replace the formula, which has one root, by a smaller one with the same meaning."""
        cdef int32_t turn, gain, enough
        for turn in range(<int>MOST_ROUNDS):
            if not self.formula.graph.is_gate(self.formula.roots[0]):
                break
            enough = self.formula.graph.inputs.size() // LEAST_GAIN + 1
            self.count_uses()
            gain = self.merge_twins()
            if not gain:
                gain = self.merge_siblings()
            gain += self.count_repeated_conjuncts()
            if not gain:
                break
            self.rebuild()
            if turn and gain < enough:
                break
        return 0

    cdef int count_uses(self) except -1 nogil:
        cdef int32_t literal, node
        self.uses.assign(2 * self.formula.graph.end(), 0)
        for literal in self.formula.graph.inputs:
            self.uses[literal] += 1
        self.images.resize(self.formula.graph.end())
        for node in range(self.formula.graph.end()):
            self.images[node] = 2 * node
        return 0

    cdef int32_t merge_twins(self) except -1 nogil:
        """Refine classes of leaves by each gate in turn; those never told apart are twins."""
        cdef int32_t node, j, literal, old, newest, leaf_end = 2 * self.formula.graph.first_gate
        self.classes.assign(leaf_end, 0)
        self.splits.assign(1, 0)
        for node in range(self.formula.graph.first_gate, self.formula.graph.end()):
            newest = self.splits.size()
            for j in range(self.formula.graph.arity(node)):
                literal = self.formula.graph.inputs_of(node)[j]
                if literal < leaf_end:
                    old = self.classes[literal]
                    if self.splits[old] < newest:
                        self.splits[old] = self.splits.size()
                        self.splits.push_back(0)
                    self.classes[literal] = self.splits[old]
        self.alike.clear()
        for literal in range(2 * FIRST_LEAF, leaf_end):
            if self.uses[literal] and self.is_pure(literal):
                self.alike.push_back(<int64_t>self.classes[literal] << 32 | literal)
        return self.merge(False)

    cdef int32_t merge_siblings(self) except -1 nogil:
        """Two siblings are alike when their parent and their inputs, but for one leaf of their own, are the same."""
        cdef int32_t parent, i, j, child, literal, own
        self.scratch.clear(0)
        self.alike.clear()
        for parent in range(self.formula.graph.first_gate, self.formula.graph.end()):
            for i in range(self.formula.graph.arity(parent)):
                child = self.formula.graph.inputs_of(parent)[i]
                if not (child & 1 and self.formula.graph.is_gate(child)):
                    continue
                if self.uses[child] + self.uses[child ^ 1] > 1:
                    continue
                own = -1
                self.inputs.assign(1, parent)
                for j in range(self.formula.graph.arity(child >> 1)):
                    literal = self.formula.graph.inputs_of(child >> 1)[j]
                    if own < 0 and self.uses[literal] == 1 and self.is_pure(literal):
                        own = literal
                    else:
                        self.inputs.push_back(literal)
                if own >= 0:
                    literal = self.scratch.intern(AND, self.inputs.data(), self.inputs.size())
                    self.alike.push_back(<int64_t>literal << 32 | own)
        return self.merge(True)

    cdef bint is_pure(self, int32_t literal) noexcept nogil:
        """Whether it is an independent leaf that is never used negated."""
        return (
            not self.formula.graph.is_gate(literal)
            and not self.uses[literal ^ 1]
            and self.writer.group_of(self.formula.leaves[literal >> 1]) < 0
        )

    cdef int32_t merge(self, bint disjoin) except -1 nogil:
        """Let the first literal of each class in `alike` stand for all of it. Return the edges saved."""
        cdef int32_t count = self.alike.size(), start = 0, stop, literal, merged, gain = 0
        sort(self.alike.begin(), self.alike.end())
        while start < count:
            self.inputs.clear()
            stop = start
            while stop < count and self.alike[stop] >> 32 == self.alike[start] >> 32:
                literal = <int32_t>self.alike[stop]
                self.inputs.push_back(self.formula.leaves[literal >> 1] ^ (literal & 1) ^ disjoin)
                if stop > start:
                    self.images[literal >> 1] = (FALSE if disjoin else TRUE) ^ (literal & 1)
                    gain += self.uses[literal]
                stop += 1
            literal = <int32_t>self.alike[start]
            merged = self.writer.all_of(self.inputs.data(), self.inputs.size()) ^ disjoin
            self.formula.leaves[literal >> 1] = merged ^ (literal & 1)
            start = stop
        return gain

    cdef int32_t count_repeated_conjuncts(self) noexcept nogil:
        cdef int32_t root = self.formula.roots[0] >> 1, j, literal, count = 0
        for j in range(self.formula.graph.arity(root)):
            literal = self.formula.graph.inputs_of(root)[j]
            count += self.uses[literal] + self.uses[literal ^ 1] - 1
        return count

    cdef int rebuild(self) except -1 nogil:
        cdef int32_t root = self.formula.roots[0], node, j, literal
        self.classes.assign(self.formula.graph.end(), -1)  # now the value of each conjunct below the root
        for j in range(self.formula.graph.arity(root >> 1)):
            literal = self.formula.graph.inputs_of(root >> 1)[j]
            self.classes[literal >> 1] = TRUE ^ (literal & 1)
        self.scratch.clear(self.formula.graph.first_gate)
        for node in range(self.formula.graph.first_gate, (root >> 1) + 1):
            self.inputs.clear()
            for j in range(self.formula.graph.arity(node)):
                literal = self.formula.graph.inputs_of(node)[j]
                if node != root >> 1 and self.classes[literal >> 1] >= 0:
                    self.inputs.push_back(self.classes[literal >> 1] ^ (literal & 1))
                else:
                    self.inputs.push_back(self.images[literal >> 1] ^ (literal & 1))
            self.images[node] = self.scratch.conjoin(self.inputs.data(), self.inputs.size())
        root = self.images[root >> 1] ^ (root & 1)
        self.leaves.swap(self.formula.leaves)
        return self.formula.load(self.scratch, Known(self.leaves.data(), NULL), &root, 1, True)
