"""Unit propagation over the clauses of a flat core, with two watched literals a clause, and learning from conflicts.

A conflict is resolved back to its first unique implication point (Zhang et al., 2001). The clause follows from the
whole core, so it may be used under any later assumptions.
"""

cimport cython
from libcpp.algorithm cimport sort

from ..base.common cimport FALSE, TRUE

cdef enum:  # The sizes and limits are estimates, unless a reason fixes them.
    NO_REASON = -1
    FACT = -2  # As a reason, this says that the literal holds in every model of the core.
    CONFLICTS_PER_HALVING = 128  # Fewer make the choice of a tuple follow recent conflicts more closely.
    CONFLICTS_OF_DISUSE = 8192  # A learned clause is no longer watched once so many have passed without it.
    SHORT = 4  # A learned clause of so few literals is watched for good.
    MOST_CONFLICTS = 1024  # One attempt to refute ends after so many, so that a turn stays short.


@cython.final
cdef class Propagation:
    cdef int load(self, Core core) except -1 nogil:
        """Return whether every conjunct is a clause of independent tuples. Those of one literal become facts."""
        cdef int32_t conjunct, literal, j, end = core.graph.first_gate
        if core.variable_count() != core.starts.back() - core.starts[0]:
            return False
        self.offsets.assign(1, 0)
        self.literals.clear()
        self.last_use.clear()
        self.facts.clear()
        self.watches.clear()
        self.watches.resize(2 * end)
        self.conflicts = 0
        for conjunct in core.conjuncts:
            if not core.graph.is_gate(conjunct):
                self.facts.push_back(conjunct)
                continue
            for j in range(core.graph.arity(conjunct >> 1)):
                literal = core.graph.inputs_of(conjunct >> 1)[j]
                if core.graph.is_gate(literal) or not conjunct & 1:
                    return False
                self.literals.push_back(literal ^ 1)
            self.close_clause()
        self.given = self.last_use.size()
        self.state.assign(2 * end, OPEN)
        self.state[TRUE], self.state[FALSE] = HOLDS, FAILS
        self.activity.assign(end, 0)
        self.seen.assign(end, False)
        self.reason.resize(end)
        self.position.resize(end)
        self.trail.clear()
        self.met.assign(end, -1)
        self.phase.resize(end)
        for j in range(end):
            self.phase[j] = 2 * j + 1
        return True

    cdef int close_clause(self) except -1 nogil:
        cdef int32_t start = self.offsets.back(), j
        for j in range(2):
            self.watches[self.literals[start + j]].push_back(self.offsets.size() - 1)
            self.watches[self.literals[start + j]].push_back(self.literals[start + 1 - j])
        self.offsets.push_back(self.literals.size())
        self.last_use.push_back(self.conflicts)
        return 0

    cdef int assume(self, int32_t literal) except -1 nogil:
        """Put the literal, the facts, and all that they imply on the trail. Return whether no clause fails."""
        cdef int32_t start = self.trail.size(), latest = self.last_use.size() - 1, j, clause
        self.enqueue(literal, NO_REASON)
        self.steps += self.facts.size() // 4
        for literal in self.facts:
            if not self.enqueue(literal, FACT):
                return False
        if start == 0 and self.conflicts == 0:  # Nothing will undo these.
            self.facts.clear()
        if latest >= self.given and self.state[self.literals[self.offsets[latest]]] == OPEN:
            for j in range(self.offsets[latest] + 1, self.offsets[latest + 1]):  # Its watches would not notice.
                if self.state[self.literals[j]] != FAILS:
                    break
            else:
                self.enqueue(self.literals[self.offsets[latest]], latest)
        clause = self.propagate(start)
        if clause >= 0:
            self.learn(clause, start)
        return clause < 0

    cdef int refutes(self, const int32_t* nodes, int32_t count, int32_t start) except -1 nogil:
        """Whether no values of these nodes extend the trail, whose last assumption is at `start`.

        This is a plain CDCL solver, with saved phases, and with the nodes of each conflict moved to the front. If it
        does not refute, it leaves on the trail only what the assumptions imply.
        """
        cdef int32_t i, kept, node, clause, following = 0, last = self.conflicts + MOST_CONFLICTS
        cdef size_t length
        self.ranked.clear()
        for i in range(count):
            if self.state[2 * nodes[i]] == OPEN:
                self.ranked.push_back(nodes[i] - self.met[nodes[i]] * (<int64_t>1 << 32))
        sort(self.ranked.begin(), self.ranked.end())
        count = self.ranked.size()
        self.queue.resize(count)
        for i in range(count):
            self.queue[i] = <int32_t>self.ranked[i]
        self.steps += 4 * count
        while following < count and self.conflicts < last:
            node, following, length = self.queue[following], following + 1, self.trail.size()
            if self.state[2 * node] != OPEN:
                continue
            self.decisions.push_back(length)
            self.enqueue(self.phase[node], NO_REASON)
            clause = self.propagate(length)
            while clause >= 0:
                if self.decisions.empty():
                    self.learn(clause, start)
                    return True
                self.learn(clause, self.decisions.back())
                i = self.position[self.lesson[1] >> 1] if self.lesson.size() > 1 else -1
                while not self.decisions.empty() and self.decisions.back() > i:
                    length = self.decisions.back()
                    self.decisions.pop_back()
                self.retreat(length)
                self.enqueue(self.lesson[0], <int32_t>self.last_use.size() - 1 if i >= 0 else FACT)
                self.ranked.clear()
                kept, following = count, 0
                for i in range(count - 1, -1, -1):
                    if self.met[self.queue[i]] == self.conflicts - 1:
                        self.ranked.push_back(self.queue[i])
                    else:
                        kept -= 1
                        self.queue[kept] = self.queue[i]
                for i in range(kept):
                    self.queue[i] = self.ranked[kept - 1 - i]
                self.steps += count // 2
                clause = self.propagate(length)
        if not self.decisions.empty():
            self.retreat(self.decisions[0])
            self.decisions.clear()
        return False

    cdef void retreat(self, size_t length) noexcept nogil:
        cdef size_t i
        for i in range(length, self.trail.size()):
            self.phase[self.trail[i] >> 1] = self.trail[i]
        self.undo(length)

    cdef bint is_redundant(self, int32_t node) noexcept nogil:
        """Whether the other literals of the lesson imply this one."""
        cdef int32_t clause = self.reason[node], j
        if clause < 0:
            return False
        for j in range(self.offsets[clause], self.offsets[clause + 1]):
            if not self.seen[self.literals[j] >> 1] and self.reason[self.literals[j] >> 1] != FACT:
                return False
        return True

    cdef int enqueue(self, int32_t literal, int32_t reason) except -1 nogil:
        """Return whether the literal holds now."""
        if self.state[literal] == OPEN:
            self.state[literal], self.state[literal ^ 1] = HOLDS, FAILS
            self.reason[literal >> 1] = reason
            self.position[literal >> 1] = self.trail.size()
            self.trail.push_back(literal)
        return self.state[literal] == HOLDS

    cdef int32_t propagate(self, size_t done) except -2 nogil:
        """The clause that fails, or -1."""
        cdef const unsigned char* state = self.state.data()
        cdef int32_t failed, clause, other, j, length, conflict = -1
        cdef size_t i, kept, count
        cdef int32_t* watched
        cdef int32_t* literals
        while conflict < 0 and done < self.trail.size():
            failed = self.trail[done] ^ 1
            watched, count, kept = self.watches[failed].data(), self.watches[failed].size() // 2, 0
            done += 1
            self.steps += count
            for i in range(count):
                clause, other = watched[2 * i], watched[2 * i + 1]
                if conflict < 0 and state[other] != HOLDS:
                    literals = &self.literals[self.offsets[clause]]
                    length = self.offsets[clause + 1] - self.offsets[clause]
                    if clause >= self.given and length > SHORT:
                        if self.conflicts - self.last_use[clause] > CONFLICTS_OF_DISUSE:
                            continue
                    other = literals[0] ^ literals[1] ^ failed
                    j = 2 if state[other] != HOLDS else length
                    while j < length and state[literals[j]] == FAILS:
                        j += 1
                    self.steps += 2
                    if j < length:
                        literals[0], literals[1], literals[j] = other, literals[j], failed
                        self.watches[literals[1]].push_back(clause)
                        self.watches[literals[1]].push_back(other)
                        continue
                    if not self.enqueue(other, clause):
                        conflict = clause
                watched[2 * kept], watched[2 * kept + 1] = clause, other
                kept += 1
            self.watches[failed].resize(2 * kept)
        return conflict

    cdef int learn(self, int32_t clause, int32_t start) except -1 nogil:
        """Resolve until one literal is left of those on the trail from `start` on."""
        cdef int32_t at = self.trail.size(), recent = 0, j, literal, node = 0, latest = 1
        self.lesson.assign(1, FALSE)
        while True:
            self.last_use[clause] = self.conflicts
            self.steps += 2 * (self.offsets[clause + 1] - self.offsets[clause])
            for j in range(self.offsets[clause], self.offsets[clause + 1]):
                literal = self.literals[j]
                if literal >> 1 != node and not self.seen[literal >> 1] and self.reason[literal >> 1] != FACT:
                    self.seen[literal >> 1] = True
                    self.activity[literal >> 1] += 1
                    self.met[literal >> 1] = self.conflicts
                    if self.position[literal >> 1] >= start:
                        recent += 1
                    else:
                        self.lesson.push_back(literal)
            if not recent:
                break
            at -= 1
            while not self.seen[self.trail[at] >> 1]:
                at -= 1
            node = self.trail[at] >> 1
            self.seen[node], clause = False, self.reason[node]
            recent -= 1
            if not recent:
                self.lesson[0] = self.trail[at] ^ 1
                break
        at = 1
        for j in range(1, <int32_t>self.lesson.size()):
            literal = self.lesson[j]
            if not self.is_redundant(literal >> 1):
                self.lesson[j] = self.lesson[at]
                self.lesson[at] = literal
                at += 1
        for literal in self.lesson:
            self.seen[literal >> 1] = False
        self.lesson.resize(at)
        for j in range(1, at):
            if self.position[self.lesson[j] >> 1] > self.position[self.lesson[latest] >> 1]:
                latest = j
        self.age()
        if self.lesson[0] == FALSE:
            return 0
        if self.lesson.size() == 1:
            self.facts.push_back(self.lesson[0])
            return 0
        literal = self.lesson[latest]
        self.lesson[latest] = self.lesson[1]
        self.lesson[1] = literal
        self.literals.insert(self.literals.end(), self.lesson.begin(), self.lesson.end())
        return self.close_clause()

    cdef void age(self) noexcept nogil:
        cdef size_t node
        self.conflicts += 1
        if self.conflicts % CONFLICTS_PER_HALVING == 0:
            for node in range(self.activity.size()):
                self.activity[node] /= 2

    cdef void undo(self, size_t length) noexcept nogil:
        while self.trail.size() > length:
            self.state[self.trail.back()] = self.state[self.trail.back() ^ 1] = OPEN
            self.trail.pop_back()
