"""Compiles a core to an OBDD from the top down, by frontier-based search (Kawahara et al., 2017) on its gates.

Variables are decided one a level, and each gate takes in an input as soon as that is known. A *state* is the values of
the nodes that later levels still read; a level holds the distinct states that some world reaches. It wins where many
gates are live but few of their combinations occur, as in reachability, and no diagram is built for any inner gate.
States are rows of bits, transposed 64 at a time so that a gate costs one instruction for all of them.
"""

cimport cython
from libcpp.algorithm cimport sort

from ..base.budget cimport Budget
from ..base.common cimport FALSE, TRUE, UNDEFINED, fill, make_room, shrink
from ..base.nodes cimport choose, decide
from .core cimport Core

cdef enum:
    MOST_LIVE = 1024
    MOST_STATES = 1 << 28
    LATELY = 8  # levels
    CACHED_STATES = 1 << 15  # with more, looking one up misses the processor's cache
    DEAD = -1  # the successor of a state that breaks a conjunct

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
        self.number(self.values.data(), 1)
        self.level, self.end_task = -1, 0
        return self.open_level()

    cdef double forecast(self) noexcept nogil:
        """The work that is left, if the states multiply as they lately have, once more, and then level off."""
        cdef double states = self.counts.back() + 64.0
        states *= max(1.0, states / (self.counts[max(0, self.level - LATELY)] + 64.0))
        return (self.order.size() - self.level) * states * (3 + self.next_words) / 2

    cdef int order_variables(self, bint by_depth) except -1 nogil:
        """In the order in which gates first read them, or with the longest way up to a conjunct first.

        Both follow the steps of a computation; the second also when its inputs were all prepared beforehand.
        """
        cdef Ints rank
        cdef Longs ranked
        cdef int32_t node, j, child, variable, least, end = self.core.graph.end()
        cdef int64_t entry
        fill(rank, end, end)
        for node in range(end - 1, self.core.graph.first_gate - 1, -1):
            for j in range(self.core.graph.arity(node)):
                child = self.core.graph.inputs_of(node)[j] >> 1
                least = node
                if by_depth:
                    least = min(rank[child], rank[node] - 1)
                rank[child] = least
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
        cdef Ints images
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
                    self.agenda.push_back(<int64_t>level << 32 | literal >> 1)
            images.push_back(literal)
        for literal in self.core.conjuncts:
            literal = images[literal >> 1] ^ (literal & 1)
            self.agenda.push_back(<int64_t>self.time[literal >> 1] << 32 | CONDITION | literal)
        for node in range(first, self.program.end()):
            for j in range(2):
                literal = self.program.inputs_of(node)[j]
                level = max(self.last_use[literal >> 1], self.time[node])
                self.last_use[literal >> 1] = level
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
        cdef int32_t leaves = self.core.outcomes(variable), outcomes = max(2, leaves), successor, chosen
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
            chosen = leaf + outcome if leaves > 1 else leaf if outcome else UNDEFINED >> 1  # which nothing reads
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
            for i in range(count):
                successor = self.number(block + i, 64) if alive >> i & 1 else DEAD
                self.successors[base + <size_t>i * outcomes + outcome] = successor
        self.done += count
        return 0

    cdef int clear_states(self, int32_t words, size_t expected) except -1 nogil:
        cdef size_t size = 16
        while size < 4 * expected:
            size *= 2
        self.next_words, self.next_count = words, 0
        self.next_states.clear()
        return fill(self.slots, size, -1)

    cdef int32_t number(self, const uint64_t* state, Py_ssize_t stride) except -1 nogil:
        """The position of a state among the next ones, to which it is added if it is new."""
        cdef int32_t words = self.next_words, word, found
        cdef size_t slot
        if 2 * <size_t>self.next_count >= self.slots.size():
            fill(self.slots, 4 * self.slots.size(), -1)
            for found in range(self.next_count):
                slot = home(self, &self.next_states[<size_t>found * words], 1)
                while self.slots[slot] >= 0:
                    slot = (slot + 1) & (self.slots.size() - 1)
                self.slots[slot] = found
        slot = home(self, state, stride)
        while self.slots[slot] >= 0:
            found = self.slots[slot]
            for word in range(words):
                if self.next_states[<size_t>found * words + word] != state[word * stride]:
                    break
            else:
                return found
            slot = (slot + 1) & (self.slots.size() - 1)
        for word in range(words):
            self.next_states.push_back(state[word * stride])
        self.slots[slot] = self.next_count
        self.next_count += 1
        return self.next_count - 1

    cdef int write_circuit(self) except -1 nogil:
        """From the last level up, merging the states that have the same children."""
        cdef Ints below, here, children, distinct
        cdef int32_t level, leaf, outcomes, state, outcome, successor, place
        cdef size_t base = self.successors.size()
        cdef uint64_t key
        below.assign(self.counts.back(), TRUE)
        for level in range(<int32_t>self.order.size() - 1, -1, -1):
            leaf, outcomes = self.core.starts[self.order[level]], max(2, self.core.outcomes(self.order[level]))
            base -= <size_t>self.counts[level] * outcomes
            self.clear_states(1, self.counts[level] // 2)
            self.budget.poll()
            here.clear()
            distinct.clear()
            for state in range(self.counts[level]):
                children.assign(outcomes, FALSE)
                for outcome in range(outcomes):
                    successor = self.successors[base + <size_t>state * outcomes + outcome]
                    if successor != DEAD:
                        children[outcome] = below[successor]
                if self.core.outcomes(self.order[level]) > 1:
                    here.push_back(choose(self.circuit, leaf, children.data(), outcomes))
                    continue
                key = <uint64_t>children[1] << 32 | <uint64_t>children[0]
                place = self.number(&key, 1)
                if place == <int32_t>distinct.size():
                    distinct.push_back(decide(self.circuit, 2 * leaf, children[1], children[0]))
                here.push_back(distinct[place])
            below.swap(here)
        self.results.push_back(below[0])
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


cdef inline size_t home(Frontier self, const uint64_t* state, Py_ssize_t stride) noexcept nogil:
    cdef uint64_t code = 0
    cdef int32_t word
    for word in range(self.next_words):
        code = (code ^ state[word * stride]) * 0x9E3779B97F4A7C15ULL
        code ^= code >> 32
    return (code * 0x9E3779B97F4A7C15ULL >> 32) & (self.slots.size() - 1)


cdef void transpose(uint64_t* rows) noexcept nogil:
    """A square of 64 by 64 bits, by swapping ever smaller quarters."""
    cdef uint64_t mask = 0xFFFFFFFFULL, moved
    cdef int size = 32, row
    while size:
        row = 0
        while row < 64:
            moved = ((rows[row] >> size) ^ rows[row + size]) & mask
            rows[row] ^= moved << size
            rows[row + size] ^= moved
            row = (row + size + 1) & ~size
        size >>= 1
        mask ^= mask << size
