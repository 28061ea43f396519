"""Compiles a core to an OBDD from the top down, by frontier-based search (Kawahara et al., 2017) on its gates.

Variables are decided one a level, and each gate takes in an input as soon as that is known. A *state* is the values of
the nodes that later levels still read; a level holds the distinct states that some world reaches. It wins where many
gates are live but few of their combinations occur, as in reachability, and no diagram is built for any inner gate.
States are rows of bits, transposed 64 at a time so that a gate costs one instruction for all of them.
"""

cimport cython
from libcpp.algorithm cimport sort

from ..base.budget cimport Budget
from ..base.common cimport FALSE, TRUE, UNDEFINED, Bytes, fill, make_room, prefetch, shrink
from ..base.nodes cimport choose, decide
from .core cimport Core

cdef enum:  # The sizes and limits are estimates, unless a reason fixes them.
    MOST_LIVE = 1024  # With more bits in a state, states are too slow to compare and too rarely equal.
    MOST_STATES = 1 << 28  # With more states on one level the method gives up, as they would take gigabytes.
    LATELY = 8  # The forecast looks back so many levels.
    CACHED_STATES = 1 << 15  # With more, looking one up misses the processor's cache.
    DEAD = -1  # This is the successor of a state that breaks a conjunct.

cdef int64_t CONDITION = 1LL << 31


@cython.final
cdef class Frontier(Method):
    def __init__(self, Core core, Budget budget):
        super().__init__(core, budget)
        self.program = Graph()

    cdef int start(self) except -1 nogil:
        if not self.core.outputs.empty() or not self.core.variable_count():
            self.given_up = True
            return 0
        self.order_variables(False)
        cdef int64_t by_use = self.lifetimes()
        self.order_variables(True)
        if by_use < self.lifetimes():
            self.order_variables(False)
        self.work += 8 * self.core.graph.inputs.size()
        self.values.assign(self.program.end(), 0)
        self.next_live.clear()
        self.successors.clear()
        self.counts.clear()
        self.clear_states(1, 1)
        self.next_states.assign(1, 0)
        self.next_count = 1
        self.level, self.end_task = -1, 0
        return self.open_level()

    cdef double forecast(self) noexcept nogil:
        """The work that is left, if the states multiply as they lately have, once more, and then level off."""
        cdef double states = self.counts.back() + 64.0
        states *= max(1.0, states / (self.counts[max(0, self.level - LATELY)] + 64.0))
        return (self.order.size() - self.level) * states * (3 + self.next_words) / 2

    cdef int order_variables(self, bint by_depth) except -1 nogil:
        """In the order in which gates first read them, or with the longest way up to a conjunct first.

        Both follow the steps of a computation; the second also when its inputs were all prepared beforehand. In the
        first, a conjunct counts as made right after its latest input, because it may tie a tuple to a step afterwards,
        as an aggregate does with its indicators.
        """
        cdef Ints rank
        cdef Longs ranked
        cdef int32_t node, j, child, variable, least, latest, end = self.core.graph.end()
        cdef int64_t entry
        cdef Bytes is_conjunct
        fill(rank, end, end)
        fill(is_conjunct, end, False)
        for node in self.core.conjuncts:
            is_conjunct[node >> 1] = True
        for node in range(end - 1, self.core.graph.first_gate - 1, -1):
            latest = 0
            for j in range(self.core.graph.arity(node) if is_conjunct[node] else 0):
                latest = max(latest, self.core.graph.inputs_of(node)[j] >> 1)
            least = rank[node] - 1 if by_depth else latest if latest >= self.core.graph.first_gate else node
            for j in range(self.core.graph.arity(node)):
                child = self.core.graph.inputs_of(node)[j] >> 1
                rank[child] = min(least, <int32_t>rank[child])
        for variable in range(self.core.variable_count()):
            least = end
            for node in range(self.core.starts[variable], self.core.starts[variable + 1]):
                least = min(least, rank[node])
            ranked.push_back(<int64_t>least << 32 | variable)
        sort(ranked.begin(), ranked.end())
        self.order.clear()
        for entry in ranked:
            self.order.push_back(<int32_t>entry)
        return self.schedule()

    cdef int64_t lifetimes(self) noexcept nogil:
        """The bits of a state, summed over the levels."""
        cdef int64_t total = 0
        cdef size_t node
        for node in range(self.time.size()):
            total += max(0, self.last_use[node] - self.time[node])
        return total

    cdef int schedule(self) except -1 nogil:
        """Chain each gate's inputs in the order in which they become known, and list the tasks by level."""
        cdef Ints images, first_use
        cdef Longs inputs
        cdef int32_t first = self.core.graph.first_gate, level, node, j, literal
        cdef int32_t[2] both
        self.program.clear(first)
        self.agenda.clear()
        self.time.assign(first, 0)
        self.last_use.assign(first, 0)
        for level in range(<int32_t>self.order.size()):
            for node in range(self.core.starts[self.order[level]], self.core.starts[self.order[level] + 1]):
                self.time[node] = level
        for node in range(first):
            images.push_back(2 * node)
        for node in range(first, self.core.graph.end()):
            inputs.clear()
            for j in range(self.core.graph.arity(node)):
                literal = self.core.graph.inputs_of(node)[j]
                literal = images[literal >> 1] ^ (literal & 1)
                inputs.push_back(<int64_t>self.time[literal >> 1] << 32 | literal)
            sort(inputs.begin(), inputs.end())
            literal = TRUE
            for j in range(<int32_t>inputs.size()):
                level, both[0], both[1] = inputs[j] >> 32, literal, <int32_t>inputs[j]
                literal = self.program.conjoin(both, 2)
                if self.program.end() > <int32_t>self.time.size():
                    self.time.push_back(level)
                    self.last_use.push_back(level)
            images.push_back(literal)
        for node in range(first, self.program.end()):
            for j in range(2):
                literal = self.program.inputs_of(node)[j]
                level = max(self.last_use[literal >> 1], self.time[node])
                self.last_use[literal >> 1] = level
        fill(first_use, self.program.end(), self.order.size())
        for literal in self.core.conjuncts:
            literal = images[literal >> 1] ^ (literal & 1)
            first_use[literal >> 1] = self.time[literal >> 1]
            self.agenda.push_back(<int64_t>self.time[literal >> 1] << 32 | CONDITION | literal)
        # While the state holds both inputs of a gate anyway, the gate waits, or it would be a further bit.
        for node in range(self.program.end() - 1, first - 1, -1):
            both[0], both[1] = self.program.inputs_of(node)[0] >> 1, self.program.inputs_of(node)[1] >> 1
            level = min(first_use[node], self.last_use[node], self.last_use[both[0]], self.last_use[both[1]])
            self.time[node] = level
            self.agenda.push_back(<int64_t>level << 32 | node)
            for j in range(2):
                first_use[both[j]] = min(level, <int32_t>first_use[both[j]])
        sort(self.agenda.begin(), self.agenda.end())
        return 0

    cdef int open_level(self) except -1 nogil:
        """The states that were found become those to expand."""
        cdef int32_t node, variable
        self.level += 1
        self.live.swap(self.next_live)
        self.states.swap(self.next_states)
        self.counts.push_back(self.next_count)
        self.words, self.done = self.next_words, 0
        if self.level == <int32_t>self.order.size():
            return 0
        self.next_live.clear()
        for node in self.live:
            if self.last_use[node] > self.level:
                self.next_live.push_back(node)
        variable = self.order[self.level]
        for node in range(self.core.starts[variable], self.core.starts[variable + 1]):
            if self.last_use[node] > self.level:
                self.next_live.push_back(node)
        self.first_task = self.end_task
        while self.end_task < self.agenda.size() and self.agenda[self.end_task] >> 32 == self.level:
            node = <int32_t>self.agenda[self.end_task]
            if node >= 0 and self.last_use[node] > self.level:
                self.next_live.push_back(node)
            self.end_task += 1
        self.given_up |= self.next_live.size() > MOST_LIVE
        return self.clear_states(self.next_live.size() // 64 + 1, self.next_count)

    cdef int resume(self) except -1 nogil:
        cdef int32_t count
        cdef int64_t each
        while self.level < <int32_t>self.order.size() and not self.given_up:
            if self.done == self.counts.back():
                self.open_level()
                continue
            count = min(64, self.counts.back() - self.done)
            self.advance(count)
            self.given_up |= self.next_count > MOST_STATES
            each = count * (3 + self.next_words) // 8 + 4 * self.next_words + (self.end_task - self.first_task) // 16
            each += count * (self.next_count > CACHED_STATES)
            if not self.proceed(each * max(2, self.core.outcomes(self.order[self.level]))):
                return 0
        return 0 if self.given_up else self.write_circuit()

    cdef int advance(self, int32_t count) except -1 nogil:
        """Find the successors of the next states, up to 64, under each outcome of this level's variable."""
        cdef int32_t variable = self.order[self.level], leaf = self.core.starts[variable], word, i, outcome, task
        cdef int32_t leaves = self.core.outcomes(variable), outcomes = max(2, leaves), chosen
        cdef size_t base = self.successors.size(), at
        cdef uint64_t* values = self.values.data()
        cdef const int32_t* inputs
        cdef uint64_t alive
        self.block.resize(64 * max(self.words, self.next_words))
        cdef uint64_t* block = self.block.data()
        for word in range(self.words):
            for i in range(count):
                block[64 * word + i] = self.states[<size_t>(self.done + i) * self.words + word]
            transpose(block + 64 * word)
        for i in range(<int32_t>self.live.size()):
            values[self.live[i]] = block[i]
        make_room(self.successors, base + <size_t>count * outcomes)
        self.successors.resize(base + <size_t>count * outcomes)
        for outcome in range(outcomes):
            chosen = leaf + outcome if leaves > 1 else leaf if outcome else UNDEFINED >> 1  # No gate reads that.
            values[chosen], alive = ~0ULL, ~0ULL
            for at in range(self.first_task, self.end_task):
                task = <int32_t>self.agenda[at]
                if task < 0:
                    alive &= value_of(values, task & 0x7FFFFFFF)
                else:
                    inputs = self.program.inputs_of(task)
                    values[task] = value_of(values, inputs[0]) & value_of(values, inputs[1])
            for i in range(<int32_t>self.next_live.size()):
                block[i] = values[self.next_live[i]]
            for i in range(<int32_t>self.next_live.size(), 64 * self.next_words):
                block[i] = 0
            values[chosen] = 0
            for word in range(self.next_words):
                transpose(block + 64 * word)
            self.number(block, count, alive, &self.successors[base + outcome], outcomes)
        self.done += count
        return 0

    cdef int clear_states(self, int32_t words, size_t expected) except -1 nogil:
        cdef size_t size = 16
        while size < 4 * expected:
            size *= 2
        self.next_words, self.next_count = words, 0
        return fill(self.slots, size, -1)

    cdef int number(
        self, const uint64_t* block, int32_t count, uint64_t alive, int32_t* positions, Py_ssize_t stride
    ) except -1 nogil:
        """Find up to 64 states among the next ones, adding those that are new. Word w of state i is block[64 * w + i].

        All their slots are fetched first, so that the misses of the processor's cache overlap.
        """
        cdef int32_t words = self.next_words, word, found, i
        cdef size_t[64] homes
        cdef size_t slot, mask
        if 2 * <size_t>(self.next_count + count) >= self.slots.size():
            fill(self.slots, max(4 * self.slots.size(), <size_t>256), -1)
            for found in range(self.next_count):
                slot = hash_state(&self.next_states[<size_t>found * words], words, 1) & (self.slots.size() - 1)
                while self.slots[slot] >= 0:
                    slot = (slot + 1) & (self.slots.size() - 1)
                self.slots[slot] = found
        if self.next_states.size() < <size_t>(self.next_count + count) * words:
            make_room(self.next_states, <size_t>(self.next_count + 1024) * words)
            self.next_states.resize(<size_t>(self.next_count + 1024) * words)
        cdef int32_t* slots = self.slots.data()
        cdef uint64_t* states = self.next_states.data()
        mask = self.slots.size() - 1
        for i in range(count):
            homes[i] = hash_state(block + i, words, 64) & mask
            prefetch(slots + homes[i])
        if self.next_count > CACHED_STATES:
            for i in range(count):
                prefetch(states + <size_t>max(0, slots[homes[i]]) * words)
        for i in range(count):
            slot, found = homes[i], DEAD
            while alive >> i & 1:
                found = slots[slot]
                if found < 0:
                    found = slots[slot] = self.next_count
                    self.next_count += 1
                    for word in range(words):
                        states[<size_t>found * words + word] = block[64 * word + i]
                    break
                word = 0
                while word < words and states[<size_t>found * words + word] == block[64 * word + i]:
                    word += 1
                if word == words:
                    break
                slot = (slot + 1) & mask
            positions[i * stride] = found
        return 0

    cdef int write_circuit(self) except -1 nogil:
        """From the last level up, merging the states that have the same children."""
        cdef Ints below
        cdef int32_t level, leaf, outcomes, state, count
        cdef int32_t* children = self.successors.data() + self.successors.size()
        cdef size_t i
        below.assign(1 + self.counts.back(), TRUE)  # State s is at 1 + s, after DEAD.
        self.circuit.reserve(self.successors.size() // 2, 3 * (self.successors.size() // 2))
        for level in range(<int32_t>self.order.size() - 1, -1, -1):
            leaf, outcomes = self.core.starts[self.order[level]], max(2, self.core.outcomes(self.order[level]))
            count = self.counts[level]
            children -= <size_t>count * outcomes
            below[0] = FALSE
            for i in range(<size_t>count * outcomes):
                children[i] = below[1 + children[i]]
            self.budget.poll()
            below.resize(1 + count)
            if self.core.outcomes(self.order[level]) == 1:
                self.write_decisions(leaf, children, count, below.data() + 1)
                continue
            for state in range(count):
                below[1 + state] = choose(self.circuit, leaf, children + <size_t>state * outcomes, outcomes)
        self.results.push_back(below[1])
        return 0

    cdef int write_decisions(self, int32_t leaf, const int32_t* children, int32_t count, int32_t* made) except -1 nogil:
        """Make one decision for each distinct pair of children."""
        cdef uint64_t[64] keys
        cdef uint64_t differing
        cdef int32_t[64] places
        cdef Ints distinct
        cdef int32_t start = 0, size, i
        self.clear_states(1, count // 2)
        while start < count:
            size, differing = min(64, count - start), 0
            for i in range(size):
                keys[i] = <uint64_t>children[2 * i + 1] << 32 | <uint64_t>children[2 * i]
                differing |= <uint64_t>(children[2 * i] != children[2 * i + 1]) << i
            self.number(keys, size, differing, places, 1)
            for i in range(size):
                if places[i] == <int32_t>distinct.size():
                    distinct.push_back(decide(self.circuit, 2 * leaf, children[2 * i + 1], children[2 * i]))
                made[start + i] = children[2 * i] if places[i] == DEAD else <int32_t>distinct[places[i]]
            start, children = start + size, children + 2 * size
        return 0

    cdef int64_t size_in_bytes(self) noexcept nogil:
        """A successor counts for the decision that it may become, too."""
        cdef int64_t states = 8 * (self.states.capacity() + self.next_states.capacity()) + 4 * self.slots.capacity()
        return states + 8 * self.successors.capacity() + self.program.size_in_bytes() + self.circuit.size_in_bytes()

    cdef int release(self) except -1 nogil:
        shrink(self.states)
        shrink(self.next_states)
        shrink(self.slots)
        shrink(self.successors)
        self.program.release()
        return self.circuit.release()


cdef inline uint64_t value_of(const uint64_t* values, int32_t literal) noexcept nogil:
    return values[literal >> 1] ^ -<uint64_t>(literal & 1)


cdef inline size_t hash_state(const uint64_t* state, int32_t words, Py_ssize_t stride) noexcept nogil:
    cdef uint64_t code = 0
    cdef int32_t word
    for word in range(words):
        code = (code ^ state[word * stride]) * 0x9E3779B97F4A7C15ULL
        code ^= code >> 32
    return code * 0x9E3779B97F4A7C15ULL >> 32


cdef void transpose(uint64_t* rows) noexcept nogil:
    """Transpose a square of 64 by 64 bits, by swapping ever smaller quarters."""
    swap_quarters(rows, 32, 0x00000000FFFFFFFFULL)
    swap_quarters(rows, 16, 0x0000FFFF0000FFFFULL)
    swap_quarters(rows, 8, 0x00FF00FF00FF00FFULL)
    swap_quarters(rows, 4, 0x0F0F0F0F0F0F0F0FULL)
    swap_quarters(rows, 2, 0x3333333333333333ULL)
    swap_quarters(rows, 1, 0x5555555555555555ULL)


cdef inline void swap_quarters(uint64_t* rows, int size, uint64_t mask) noexcept nogil:
    """The size is a constant once this is inlined, so that the C compiler can use vector instructions."""
    cdef uint64_t moved
    cdef int _square, row
    for _square in range(32 // size):
        for row in range(size):
            moved = ((rows[row] >> size) ^ rows[row + size]) & mask
            rows[row] ^= moved << size
            rows[row + size] ^= moved
        rows += 2 * size
