"""All the minimal sets of tuples that make a formula true, as one zero-suppressed decision diagram (Rauzy, 1993).

A node stands for the sets of `high`, each with the node's tuple added, and the sets of `low`. No set of a node lies
within another, and none has two tuples of one group. A negated leaf needs no tuple, which is right if no conjunction
meets a tuple under both signs: in a d-DNNF, and in lineage that has each tuple under one sign only.

A set may have a million tuples, so the operations run on a stack of steps instead of calling each other.
"""

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t
from libcpp.algorithm cimport sort
from libcpp.queue cimport priority_queue
from libcpp.utility cimport pair
from libcpp.vector cimport vector

from ..base.budget cimport Budget, spend
from ..base.common cimport FIRST_LEAF, SUM, TRUE, Floats, Ints, Longs, fill, hash_of, to_array
from ..base.graph cimport Graph

cdef enum:
    NO_SET = 0
    EMPTY_SET = 1
    TAKEN = -1  # an operand that an earlier step leaves on the stack of results
    UNLIMITED = 1 << 30

cdef enum:
    EITHER, BOTH, WITHOUT, MAKE


cdef struct ZddNode:
    int32_t level, low, high
    int32_t fewest, most  # the least and the greatest size of its sets
    int32_t lows, jump  # the length of its chain of `low`, and a node further down that chain (Myers, 1983)


cdef struct ZddCall:
    int32_t operation, a, b, limit
    int32_t level, result  # Of a MAKE, which finishes the operation that `result` names.


cdef struct Prefix:
    int32_t node, position, before  # The sets of `node`, with this tuple and those of an earlier prefix added.


@cython.final
cdef class MinimalSets:
    """A set costs the sum of its tuples' costs. `finished` is false if `work` steps did not suffice to find them."""
    cdef readonly bint finished
    cdef Budget budget
    cdef int64_t work, since_poll
    cdef int32_t root
    cdef vector[ZddNode] nodes
    cdef vector[ZddCall] steps, memos
    cdef Ints slots, results
    cdef Ints level_of, tuple_at, size_at, floor  # `floor` has, by level, the lowest level of the same group.
    cdef Floats cost_at, cheapest, dearest
    cdef vector[Prefix] prefixes
    cdef priority_queue[pair[double, int32_t]] waiting

    def __init__(
        self,
        Graph graph,
        int32_t root,
        const double[::1] costs,
        const int32_t[::1] sizes,
        int32_t largest,
        const int32_t[::1] group,
        const int32_t[::1] offsets,
        const int32_t[::1] members,
        int64_t work,
        Budget budget,
    ):
        """A set's size is the sum of its tuples' `sizes`, and a set above `largest` is left out."""
        cdef Ints order, families, parts
        cdef int32_t literal, position, i, leaf
        self.budget, self.work = budget, work
        with nogil:
            self.nodes.push_back(ZddNode(0, NO_SET, NO_SET, UNLIMITED, 0, 0, NO_SET))
            self.nodes.push_back(ZddNode(0, NO_SET, NO_SET, 0, 0, 0, EMPTY_SET))
            self.grow_tables(1 << 10)
            fill(families, 2 * <size_t>graph.end(), EMPTY_SET)
            for literal in range(2 * FIRST_LEAF):
                families[literal] = literal == TRUE
            fill(self.level_of, costs.shape[0], 0)
            self.tuple_at.push_back(-1)
            self.floor.push_back(0)
            deepest_first(graph, root, order)
            for literal in order:
                for i in range(graph.arity(literal >> 1) if graph.is_gate(literal) else 1):
                    leaf = graph.inputs_of(literal >> 1)[i] if graph.is_gate(literal) else literal
                    position = (leaf >> 1) - FIRST_LEAF
                    if 0 <= position < costs.shape[0] and not self.level_of[position]:
                        self.place(position, group, offsets, members)
            self.cost_at.push_back(0)
            self.size_at.push_back(0)
            for i in range(1, <int32_t>self.tuple_at.size()):
                position = self.tuple_at[i]
                self.cost_at.push_back(costs[position])
                self.size_at.push_back(sizes[position])
                leaf = self.make(i, NO_SET, EMPTY_SET) if sizes[position] <= largest else NO_SET
                families[2 * (FIRST_LEAF + position)] = leaf
            for literal in order:
                if graph.is_gate(literal):
                    parts.clear()
                    for i in range(graph.arity(literal >> 1)):
                        parts.push_back(families[graph.inputs_of(literal >> 1)[i] ^ (literal & 1)])
                    i = EITHER if literal & 1 or graph.kind(literal >> 1) == SUM else BOTH
                    families[literal] = self.combine(i, parts, largest)
            self.finished = self.work >= 0
            self.root = families[root] if self.finished else NO_SET
            self.weigh()

    def take(self, int64_t count, double most_cost):
        """(offsets, tuples) of up to `count` further sets, cheapest first, that cost at most `most_cost`."""
        cdef Longs offsets
        cdef Ints tuples
        cdef double cost
        cdef int32_t prefix, at, before
        cdef ZddNode node
        with nogil:
            offsets.push_back(0)
            while <int64_t>offsets.size() <= count and self.waiting.size() and -self.waiting.top().first <= most_cost:
                cost, prefix = -self.waiting.top().first, -self.waiting.top().second
                self.waiting.pop()
                at = self.prefixes[prefix].node
                while at > EMPTY_SET:  # Follow the cheapest set, and leave each other branch waiting.
                    node, before = self.nodes[at], prefix
                    self.prefixes.push_back(Prefix(node.high, self.tuple_at[node.level], before))
                    if self.cheapest[node.low] == self.cheapest[at]:
                        self.wait(cost + (self.cost_at[node.level] + self.cheapest[node.high] - self.cheapest[at]))
                        at = node.low
                        continue
                    prefix = self.prefixes.size() - 1
                    if node.low != NO_SET:
                        self.prefixes.push_back(Prefix(node.low, -1, before))
                        self.wait(cost + (self.cheapest[node.low] - self.cheapest[at]))
                    at = node.high
                while prefix >= 0:
                    if self.prefixes[prefix].position >= 0:
                        tuples.push_back(self.prefixes[prefix].position)
                    prefix = self.prefixes[prefix].before
                sort(tuples.begin() + offsets.back(), tuples.end())
                spend(self.budget, &self.since_poll, 16 * (1 + tuples.size() - offsets.back()))
                offsets.push_back(tuples.size())
                self.budget.afford(8 * tuples.size() + 24 * self.prefixes.size() + 32 * self.waiting.size())
        return to_array(offsets), to_array(tuples)

    def count(self, double most_cost):
        """The number of sets that cost at most `most_cost`. It is exact however large it is."""
        cdef vector[pair[double, int32_t]] stack
        cdef Longs whole  # by node: how often all of its sets count
        cdef double left
        cdef int32_t at
        with nogil:
            fill(whole, self.nodes.size(), 0)
            stack.push_back(pair[double, int32_t](most_cost, self.root))
            while not stack.empty():
                left, at = stack.back().first, stack.back().second
                stack.pop_back()
                spend(self.budget, &self.since_poll, 1)
                if self.dearest[at] <= left:
                    whole[at] += 1
                elif self.cheapest[at] <= left:
                    stack.push_back(pair[double, int32_t](left, self.nodes[at].low))
                    left -= self.cost_at[self.nodes[at].level]
                    stack.push_back(pair[double, int32_t](left, self.nodes[at].high))
        cdef list paths = to_array(whole).tolist()
        for at in range(self.root, EMPTY_SET, -1):
            if paths[at]:
                paths[self.nodes[at].low] += paths[at]
                paths[self.nodes[at].high] += paths[at]
                paths[at] = 0
        return paths[EMPTY_SET]

    cdef int wait(self, double cost) except -1 nogil:
        self.waiting.push(pair[double, int32_t](-cost, 1 - <int32_t>self.prefixes.size()))
        return 0

    cdef int weigh(self) except -1 nogil:
        cdef int32_t at
        cdef ZddNode node
        self.cheapest.assign(self.nodes.size(), INFINITY)
        self.dearest.assign(self.nodes.size(), -INFINITY)
        self.cheapest[EMPTY_SET] = self.dearest[EMPTY_SET] = 0
        for at in range(EMPTY_SET + 1, self.root + 1):
            node = self.nodes[at]
            self.cheapest[at] = min(self.cheapest[node.low], self.cost_at[node.level] + self.cheapest[node.high])
            self.dearest[at] = max(self.dearest[node.low], self.cost_at[node.level] + self.dearest[node.high])
        if self.root != NO_SET:
            self.prefixes.push_back(Prefix(self.root, -1, -1))
            self.wait(self.cheapest[self.root])
        return 0

    cdef int place(
        self, int32_t position, const int32_t[::1] group, const int32_t[::1] offsets, const int32_t[::1] members
    ) except -1 nogil:
        """Give a tuple the next level, or its whole group the next levels."""
        cdef bint alone = not group.shape[0] or group[position] < 0
        cdef int32_t first = self.tuple_at.size(), start = 0 if alone else offsets[group[position]], i, member
        for i in range(1 if alone else offsets[group[position] + 1] - start):
            member = position if alone else members[start + i]
            self.level_of[member] = first + i
            self.tuple_at.push_back(member)
            self.floor.push_back(first)
        return 0

    cdef int32_t combine(self, int32_t operation, Ints& parts, int32_t limit) except -1 nogil:
        """Pair by pair, since adding one part at a time would copy the growing result each time."""
        cdef size_t i
        while parts.size() > 1:
            for i in range(0, parts.size() - 1, 2):
                parts[i // 2] = self.run(ZddCall(operation, parts[i], parts[i + 1], limit, 0, 0))
            if parts.size() % 2:
                parts[parts.size() // 2] = parts.back()
            parts.resize((parts.size() + 1) // 2)
        return parts[0] if parts.size() else operation == BOTH

    cdef int32_t run(self, ZddCall step) except -1 nogil:
        cdef int32_t result, high
        self.steps.assign(1, step)
        self.results.clear()
        while not self.steps.empty():
            self.work -= 1
            if self.work < 0:
                return NO_SET
            spend(self.budget, &self.since_poll, 4)
            step = self.steps.back()
            self.steps.pop_back()
            if step.operation == MAKE:
                high = self.pop()
                result = self.make(step.level, self.pop(), high)
                step.operation, step.result = step.result, result
                self.memo(step)[0] = step
                self.results.push_back(result)
                continue
            if step.a == TAKEN:
                step.a = self.pop()
            if step.b == TAKEN:  # The last WITHOUT of a node takes its `low`, which MAKE needs as well.
                step.b = self.results.back() if step.operation == WITHOUT else self.pop()
            result = self.known(&step)
            if result >= 0:
                self.results.push_back(result)
            else:
                self.expand(step)
        return self.results.back()

    cdef inline int32_t known(self, ZddCall* step) noexcept nogil:
        """The result if it is plain or remembered, or else -1. Equal operations are given equal operands."""
        cdef int32_t a = step.a, b = step.b
        cdef ZddCall* memo
        if step.operation == WITHOUT:
            b = self.down_to(b, self.nodes[a].level) if a != NO_SET else b
            if a == NO_SET or a == b or b == EMPTY_SET:
                return NO_SET
            if self.nodes[b].fewest > self.nodes[a].most:
                return a
            step.b = b
        else:
            step.a, step.b = a, b = min(a, b), max(a, b)
            if step.operation == EITHER and (a <= EMPTY_SET or a == b):
                return a if a == EMPTY_SET else b
            if step.operation == BOTH:
                if max(self.nodes[a].fewest, self.nodes[b].fewest) > step.limit or a == NO_SET:
                    return NO_SET
                if (a == EMPTY_SET or a == b) and self.nodes[b].most <= step.limit:
                    return b
        if step.operation != BOTH or self.nodes[a].most + self.nodes[b].most <= step.limit:
            step.limit = UNLIMITED
        memo = self.memo(step[0])
        if memo.a == a and memo.b == b and memo.operation == step.operation and memo.limit == step.limit:
            return memo.result
        return -1

    cdef inline int expand(self, ZddCall step) except -1 nogil:
        """Push the steps that leave the new node's `low` and then its `high`. They run from the last to the first."""
        cdef ZddNode a = self.nodes[step.a], b = self.nodes[step.b]
        cdef int32_t level = max(a.level, b.level)
        cdef int32_t fewer = step.limit - self.size_at[level] if step.limit < UNLIMITED else UNLIMITED
        if a.level < level:
            a.low, a.high = step.a, NO_SET
        if b.level < level:
            b.low, b.high = step.b, NO_SET
        self.steps.push_back(ZddCall(MAKE, step.a, step.b, step.limit, level, step.operation))
        if step.operation == WITHOUT:
            self.push(WITHOUT, TAKEN, b.low, 0)
            self.push(WITHOUT, a.high, b.high, 0)
        elif step.operation == EITHER:
            self.push(WITHOUT, TAKEN, TAKEN, 0)
            self.push(EITHER, a.high, b.high, 0)
        else:
            self.push(WITHOUT, TAKEN, TAKEN, 0)
            if a.high != NO_SET and b.high != NO_SET:
                self.push(EITHER, TAKEN, TAKEN, 0)
                self.push(BOTH, a.low, b.high, fewer)
                self.push(BOTH, TAKEN, a.high, fewer)
                self.push(EITHER, b.low, b.high, 0)
            elif a.high != NO_SET:
                self.push(BOTH, a.high, b.low, fewer)
            else:
                self.push(BOTH, a.low, b.high, fewer)
        return self.push(step.operation, a.low, b.low, step.limit)

    cdef inline int push(self, int32_t operation, int32_t a, int32_t b, int32_t limit) except -1 nogil:
        self.steps.push_back(ZddCall(operation, a, b, limit, 0, 0))
        return 0

    cdef inline int32_t pop(self) noexcept nogil:
        cdef int32_t result = self.results.back()
        self.results.pop_back()
        return result

    cdef inline ZddCall* memo(self, ZddCall step) noexcept nogil:
        return self.memos.data() + (hash_of(0, &step.operation, 4) & (self.memos.size() - 1))

    cdef inline int32_t down_to(self, int32_t at, int32_t level) noexcept nogil:
        """The sets of a node that have no tuple above a level. Jumps make this logarithmic in a wide disjunction."""
        while self.nodes[at].level > level:
            at = self.nodes[at].jump if self.nodes[self.nodes[at].jump].level > level else self.nodes[at].low
        return at

    cdef int32_t make(self, int32_t level, int32_t low, int32_t high) except -1 nogil:
        cdef ZddNode node, below = self.nodes[low], far = self.nodes[below.jump]
        cdef int32_t* slot
        high = self.down_to(high, self.floor[level] - 1)
        if high == NO_SET:
            return low
        node.level, node.low, node.high = level, low, high
        slot = self.slot_of(&node)
        if slot[0]:
            return slot[0]
        node.fewest = min(below.fewest, self.nodes[high].fewest + self.size_at[level])
        node.most = max(below.most, self.nodes[high].most + self.size_at[level])
        node.lows = below.lows + 1
        node.jump = far.jump if below.lows - far.lows == far.lows - self.nodes[far.jump].lows else low
        slot[0] = self.nodes.size()
        self.nodes.push_back(node)
        if 2 * self.nodes.size() > self.slots.size():
            self.grow_tables(2 * self.slots.size())
        return self.nodes.size() - 1

    cdef inline int32_t* slot_of(self, ZddNode* node) noexcept nogil:
        cdef size_t mask = self.slots.size() - 1, slot = hash_of(0, &node.level, 3) & mask
        cdef ZddNode* other
        while self.slots[slot]:
            other = &self.nodes[self.slots[slot]]
            if other.low == node.low and other.high == node.high and other.level == node.level:
                break
            slot = (slot + 1) & mask
        return self.slots.data() + slot

    cdef int grow_tables(self, size_t size) except -1 nogil:
        cdef vector[ZddCall] old
        cdef ZddCall step
        cdef int32_t at
        self.budget.afford(size * (sizeof(ZddNode) + 2 * sizeof(ZddCall) + 12))
        fill(self.slots, size, 0)
        for at in range(EMPTY_SET + 1, <int32_t>self.nodes.size()):
            self.slot_of(&self.nodes[at])[0] = at
        old.swap(self.memos)
        self.memos.assign(size, ZddCall(MAKE, 0, 0, 0, 0, 0))
        for step in old:
            self.memo(step)[0] = step
        return 0


cdef int deepest_first(Graph graph, int32_t root, Ints& order) except -1 nogil:
    """The root and the gates below it, with their signs, each after its inputs and those in falling depth.

    Tuples get their levels in this order, from the bottom. So a path's links lie in its order, and each costs one node.
    """
    cdef Ints depth, seen, stack
    cdef Longs inputs
    cdef int32_t node, literal, i, below
    cdef int64_t packed
    fill(depth, graph.end(), 0)
    fill(seen, 2 * <size_t>graph.end(), False)
    for node in range(graph.first_gate, graph.end()):
        for i in range(graph.arity(node)):
            depth[node] = max(depth[node], depth[graph.inputs_of(node)[i] >> 1] + 1)
    stack.push_back(root)
    while not stack.empty():
        literal = stack.back()
        stack.pop_back()
        if literal < 0:
            order.push_back(~literal)
        elif not seen[literal]:
            seen[literal] = True
            stack.push_back(~literal)
            inputs.clear()
            for i in range(graph.arity(literal >> 1) if graph.is_gate(literal) else 0):
                below = graph.inputs_of(literal >> 1)[i] ^ (literal & 1)
                if graph.is_gate(below):
                    inputs.push_back(<int64_t>depth[below >> 1] << 32 | below)
            sort(inputs.begin(), inputs.end())
            for packed in inputs:
                stack.push_back(<int32_t>packed)
    return 0
