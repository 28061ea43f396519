"""Compiles many disjunctions, given a few clauses: the pieces of a stack of intervals under true evidence.

Literals that are in the same clauses form a block. An output splits each block in two, and all that matters of each
part is whether one of its literals holds. So the output and the clauses together take a few decisions for each block.

The parts are persistent segment trees over the block. A gate shares with its inputs every subtree that it does not
change, and equal subtrees get one circuit node. So outputs that differ by one literal cost log n gates each.
"""

cimport cython
from libcpp.algorithm cimport lower_bound, sort

from ..base.common cimport AND, FALSE, FIRST_LEAF, TRUE, Longs, shrink
from ..base.nodes cimport decide, pair

LEAST_VARIABLES = 64  # This is an estimate of where the other methods stop making smaller circuits.

cdef enum:
    MOST_CLAUSES = 6  # The decisions for an output may double with each clause.
    MOST_BLOCKS = 22  # Six instants divide the intervals of a stack into no more blocks than this.


@cython.final
cdef class Unions(Method):
    def __init__(self, core, budget):
        super().__init__(core, budget)
        self.least_variables = LEAST_VARIABLES

    cdef int start(self) except -1 nogil:
        cdef size_t block
        self.given_up = not (
            self.core.outputs.size() > 1
            and 0 < self.core.conjuncts.size() <= MOST_CLAUSES
            and self.core.variable_count() == self.core.graph.first_gate - FIRST_LEAF
            and self.core.variable_count() >= self.least_variables
            and self.find_blocks()
        )
        if self.given_up:
            return 0
        self.subsets.clear()
        self.roots.clear()
        self.full.clear()
        self.empty.clear()
        for block in range(self.masks.size()):
            self.full.push_back(self.uniform(self.starts[block], self.starts[block + 1], True))
            self.empty.push_back(self.uniform(self.starts[block], self.starts[block + 1], False))
        self.step, self.answer_bit = 0, 1 << self.core.conjuncts.size()
        return 0

    cdef int find_blocks(self) except -1 nogil:
        """Return whether all gates are disjunctions, each tuple has one sign in them, and the blocks are few."""
        cdef int32_t first = self.core.graph.first_gate, node, j, literal
        cdef Ints masks  # by literal: the clauses that it satisfies, or -1 if it is not used
        cdef Ints used
        cdef Longs keyed
        masks.assign(2 * self.core.graph.end(), -1)
        for literal in self.core.graph.inputs:
            if masks[literal ^ 1] < 0:
                masks[literal ^ 1] = 0
                used.push_back(literal ^ 1)
        for j in range(<int32_t>self.core.conjuncts.size()):
            literal = self.core.conjuncts[j]
            if masks[literal] < 0:
                used.push_back(literal)
            masks[literal] = max(masks[literal], 0) | 1 << j
        for literal in self.core.outputs:
            if literal >> 1 < first and masks[literal] < 0 and masks[literal ^ 1] < 0:
                masks[literal] = 0
                used.push_back(literal)
        for literal in used:
            if literal >> 1 < FIRST_LEAF or masks[literal ^ 1] >= 0 or (literal >> 1 >= first and not literal & 1):
                return False
        for node in range(self.core.graph.end() - 1, first - 1, -1):
            for j in range(self.core.graph.arity(node)):
                masks[self.core.graph.inputs_of(node)[j] ^ 1] |= max(masks[2 * node + 1], 0)
        for j in range(<int32_t>used.size()):  # Literals that are first used together stay close, and share subtrees.
            if used[j] >> 1 < first:
                keyed.push_back(<int64_t>masks[used[j]] << 32 | j)
        sort(keyed.begin(), keyed.end())
        self.literals.clear()
        self.starts.clear()
        self.masks.clear()
        self.places.assign(first, -1)
        for j in range(<int32_t>keyed.size()):
            if not j or keyed[j] >> 32 != self.masks.back():
                self.starts.push_back(j)
                self.masks.push_back(keyed[j] >> 32)
            self.literals.push_back(used[<int32_t>keyed[j]])
            self.places[self.literals.back() >> 1] = j
        self.starts.push_back(keyed.size())
        return self.masks.size() <= MOST_BLOCKS

    cdef int resume(self) except -1 nogil:
        cdef int32_t nodes = self.core.graph.end(), output
        cdef int64_t before
        while self.step < nodes + <int32_t>self.core.outputs.size():
            before = self.subsets.size() + self.circuit.end()
            if self.step < nodes:
                self.add_node(self.step)
            else:
                output = self.core.outputs[self.step - nodes]
                self.decided.assign(2 * self.answer_bit * self.masks.size(), -1)
                self.results.push_back(self.expand(output, 0, 2 * self.answer_bit - 1))
            self.step += 1
            if not self.proceed(1 + <int64_t>self.subsets.size() + self.circuit.end() - before):
                return 0
        return 0

    cdef int add_node(self, int32_t node) except -1 nogil:
        """Find the subset of each block that the node is the disjunction of."""
        cdef size_t blocks = self.masks.size(), block, j
        cdef int32_t first = self.core.graph.first_gate, child, subset, low, high
        cdef const int32_t* begin
        cdef const int32_t* end
        for block in range(blocks):
            self.roots.push_back(self.empty[block])
        self.chosen.clear()
        if node < first and self.places[node] >= 0:
            self.chosen.push_back(self.places[node])
        for j in range(<size_t>(0 if node < first else self.core.graph.arity(node))):
            child = self.core.graph.inputs_of(node)[j] >> 1
            if child < first:
                self.chosen.push_back(self.places[child])
                continue
            for block in range(blocks):
                subset = self.roots[node * blocks + block]
                subset = self.unite(subset, self.roots[child * blocks + block], self.empty[block])
                self.roots[node * blocks + block] = subset
        sort(self.chosen.begin(), self.chosen.end())
        end = self.chosen.data()
        for block in range(blocks):
            low, high, begin = self.starts[block], self.starts[block + 1], end
            end = lower_bound(begin, <const int32_t*>self.chosen.data() + self.chosen.size(), high)
            subset = self.insert(self.roots[node * blocks + block], self.full[block], low, high, begin, end)
            self.roots[node * blocks + block] = subset
        return 0

    cdef int32_t new_subset(self, int32_t left, int32_t right) except -1 nogil:
        self.subsets.push_back(Subset(left, right, -1, -1))
        return self.subsets.size() - 1

    cdef int32_t uniform(self, int32_t low, int32_t high, bint full) except -1 nogil:
        """The subset that has all the literals from `low` up to `high`, or none of them."""
        cdef int32_t middle = low + (high - low) // 2, left, inside
        if high - low > 1:
            left = self.uniform(low, middle, full)
            return self.new_subset(left, self.uniform(middle, high, full))
        inside = self.literals[low] if full else FALSE
        self.subsets.push_back(Subset(-1, -1, inside, FALSE if full else self.literals[low]))
        return self.subsets.size() - 1

    cdef int32_t insert(
        self, int32_t subset, int32_t full, int32_t low, int32_t high, const int32_t* first, const int32_t* last
    ) except -1 nogil:
        """The subset with the literals at these places added. The places are distinct and in order."""
        cdef int32_t middle = low + (high - low) // 2, left, right
        if first == last:
            return subset
        if last - first == high - low or high - low == 1:
            return full
        cdef const int32_t* split = lower_bound(first, last, middle)
        left = self.insert(self.subsets[subset].left, self.subsets[full].left, low, middle, first, split)
        right = self.insert(self.subsets[subset].right, self.subsets[full].right, middle, high, split, last)
        return self.new_subset(left, right)

    cdef int32_t unite(self, int32_t a, int32_t b, int32_t empty) except -1 nogil:
        """A range of one literal has just two subsets, so the recursion ends there at the latest."""
        cdef int32_t left, right
        if a == b or b == empty:
            return a
        if a == empty:
            return b
        left = self.unite(self.subsets[a].left, self.subsets[b].left, self.subsets[empty].left)
        right = self.unite(self.subsets[a].right, self.subsets[b].right, self.subsets[empty].right)
        return self.new_subset(left, right)

    cdef int32_t any_of(self, int32_t subset, bint inside) except -1 nogil:
        """The circuit literal for whether some literal inside the subset holds, or some literal outside it."""
        cdef int32_t result = self.subsets[subset].inside if inside else self.subsets[subset].outside, left, right
        if result >= 0:
            return result
        left = self.any_of(self.subsets[subset].left, inside)
        right = self.any_of(self.subsets[subset].right, inside)
        if left == FALSE or right == FALSE:
            result = max(left, right)
        else:
            result = pair(self.circuit, AND, left ^ 1, right ^ 1) ^ 1
        if inside:
            self.subsets[subset].inside = result
        else:
            self.subsets[subset].outside = result
        return result

    cdef int32_t expand(self, int32_t output, int32_t block, int32_t unmet) except -1 nogil:
        """The output and the clauses, if the blocks before this one leave the disjunctions in `unmet` false."""
        cdef int32_t blocks = self.masks.size(), node = output >> 1, subset, result, some, high, rest
        cdef bint negated = not output & 1
        if block == blocks:
            if not self.core.graph.is_gate(output):
                negated = output == TRUE or (node >= FIRST_LEAF and output != self.literals[self.places[node]])
            return TRUE if unmet == self.answer_bit * negated else FALSE
        if self.decided[unmet * blocks + block] >= 0:
            return self.decided[unmet * blocks + block]
        subset, rest = self.roots[<size_t>node * blocks + block], unmet & ~self.masks[block]
        result = self.expand(output, block + 1, unmet)
        some = FALSE if rest == unmet else self.any_of(subset, False)
        if some != FALSE:
            result = decide(self.circuit, some, self.expand(output, block + 1, rest), result)
        some = self.any_of(subset, True)
        if some != FALSE:
            high = self.expand(output, block + 1, rest & ~self.answer_bit)
            result = decide(self.circuit, some, high, result)
        self.decided[unmet * blocks + block] = result
        return result

    cdef int64_t size_in_bytes(self) noexcept nogil:
        return self.circuit.size_in_bytes() + sizeof(Subset) * self.subsets.capacity() + 4 * self.roots.capacity()

    cdef int release(self) except -1 nogil:
        shrink(self.roots)
        self.subsets.clear()
        self.subsets.shrink_to_fit()
        return self.circuit.release()
