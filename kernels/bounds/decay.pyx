"""Bounds for a disjunction of clauses, by correlation decay (Weitz 2006; Liu and Lu 2015 for monotone formulas).

No clause fires with probability Π (1 - P(clause i fires | no earlier one does)). A clause's chance is a product of
its literals' conditional chances. A literal's weight is its own chance, times the chance that none of its clauses fires
once it is true, which is a product of the first form again. It competes with its *rivals*, the opposite literal or the
other alternatives of its group, which are weighed alike. This recursion is exact, and it can stop anywhere: a clause's
chance is at least 0, and a literal's is greatest if its own clauses never fire and those of its rivals do whenever
their private atoms allow. It goes on only where the likely gain for each step of work passes a threshold.

A negated alternative of a group counts as false for the floor and true for the ceiling.
"""

cimport cython
from libc.math cimport exp, expm1, log, log1p
from libcpp.algorithm cimport sort
from libcpp.utility cimport pair

from ..base.common cimport FIRST_LEAF, Floats, fill
from .chance cimport both, either, flip, higher, signed_by
from .residual cimport Node

cdef enum:
    FREE = 0
    HOLDS = 1
    FAILS = 2
    DEEPEST = 24  # The recursion runs on the C stack, and the effect of a neighbour fades with each level.
    OVERRUN = 4  # A pass stops looking further once it has taken this many times its share of work.

cdef Chance NEVER, ALWAYS
NEVER.no = ALWAYS.yes = 1


cdef bint precedes(const Clause& a, const Clause& b) noexcept nogil:
    cdef int32_t i
    for i in range(min(a.size, b.size)):
        if a.variables[i] != b.variables[i]:
            return a.variables[i] < b.variables[i]
    return a.size < b.size if a.size != b.size else a.variables < b.variables


cdef Chance raised(const Node* nodes, int32_t literal) noexcept nogil:
    """Raise an alternative's chance so far that treating its group as independent gives an upper bound."""
    cdef const Node* node = &nodes[literal >> 1]
    if not (node.grouped and node.chance.yes):
        return signed_by(node.chance, literal)
    cdef Chance choice = nodes[node.variable].choice
    cdef double power = (log1p(-choice.yes) if choice.yes < 0.5 else log(choice.no)) * (node.chance.yes / choice.yes)
    return Chance(-expm1(power), exp(power))


cdef inline Chance share_of(double yes, double no, bint upper) noexcept nogil:
    return Chance(yes / (yes + no), no / (yes + no)) if yes + no else Chance(upper, not upper)


@cython.final
cdef class Decay:
    def __init__(self, Residual residual):
        self.residual, self.source = residual, Clauses()

    cdef int bound(self, int32_t root, double work, Chance* floors) except -1 nogil:
        """Raise the lower bounds of a literal and of its negation. Return False if it is too large for this work."""
        if not self.source.load(self.residual, root, work / 4):
            return False
        cdef bint faithful = self.orient()
        cdef Chance lower, upper, trie
        self.prepare(False)
        self.some_clause(False, work, &lower)
        if not faithful:
            self.prepare(True)
        self.dissociate(&trie)
        self.some_clause(True, work, &upper)
        floors[root & 1] = higher(floors[root & 1], lower)
        floors[~root & 1] = higher(floors[~root & 1], higher(flip(trie), flip(upper)))
        return True

    cdef int orient(self) except -1 nogil:
        """Make a variable of each shared literal, the weightiest first. True if one formula serves for both bounds."""
        cdef const Node* nodes = self.residual.nodes.data()
        cdef const int32_t* literals = self.source.literals.data()
        cdef int32_t size = self.residual.nodes.size(), i, j, literal
        cdef Floats masses
        cdef Ints totals, ring
        cdef vector[pair[double, int32_t]] order
        cdef double mass, rest
        cdef bint faithful = True
        fill(masses, 2 * size, 0)
        fill(self.uses, 2 * size, 0)
        fill(totals, size, 0)
        for i in range(self.source.count()):
            mass = 1
            for j in range(self.source.starts[i], self.source.starts[i + 1]):
                mass *= signed_by(nodes[literals[j] >> 1].chance, literals[j]).yes
            for j in range(self.source.starts[i], self.source.starts[i + 1]):
                literal = literals[j]
                if nodes[literal >> 1].grouped and literal & 1:
                    faithful = False
                    continue
                masses[literal] += mass
                self.uses[literal] += 1
                totals[nodes[literal >> 1].variable] += 1
        for literal in range(2 * FIRST_LEAF, 2 * size):
            if self.uses[literal] and totals[nodes[literal >> 1].variable] > 1:
                order.push_back(pair[double, int32_t](-masses[literal], literal))
        sort(order.begin(), order.end())
        fill(self.ranks, 2 * size, -1)
        self.variables.resize(order.size())
        for i in range(<int32_t>order.size()):
            literal = order[i].second
            self.variables[i].chance = signed_by(nodes[literal >> 1].chance, literal)
            self.variables[i].raised = ALWAYS if self.ranks[literal ^ 1] >= 0 else raised(nodes, literal)
            self.ranks[literal] = i
        for i in range(FIRST_LEAF, size):
            if totals[i] > 1:
                ring.clear()
                j, rest = i, nodes[i].choice.no if nodes[i].grouped else 0
                while j:
                    for literal in range(2 * j, 2 * j + 2 - nodes[i].grouped):
                        if self.ranks[literal] >= 0:
                            ring.push_back(self.ranks[literal])
                        else:
                            rest += signed_by(nodes[j].chance, literal).yes
                    j = nodes[j].sibling
                self.link_rivals(ring, rest)
        return faithful

    cdef int link_rivals(self, const Ints& ring, double rest) except -1 nogil:
        cdef size_t i
        for i in range(ring.size()):
            self.variables[ring[i]].rival, self.variables[ring[i]].rest = ring[(i + 1) % ring.size()], rest
        return 0

    cdef int prepare(self, bint upper) except -1 nogil:
        """Lay out the clauses in the order of a trie: the weightiest atoms on top."""
        cdef int32_t i, j, literal, rank, total = 0
        cdef Clause clause
        cdef const Node* node
        cdef Occurrence* variable
        cdef double mass, cost = 0
        cdef size_t start
        self.clauses.clear()
        self.members.clear()
        self.members.reserve(self.source.literals.size() + self.source.count())  # It must never move.
        for i in range(<int32_t>self.variables.size()):
            self.variables[i].stop, self.variables[i].state = 0, FREE
        self.mass = 0
        for i in range(self.source.count()):
            start, clause.coin, mass = self.members.size(), ALWAYS, 1
            for j in range(self.source.starts[i], self.source.starts[i + 1]):
                literal = self.source.literals[j]
                rank, node = self.ranks[literal], &self.residual.nodes[literal >> 1]
                if rank >= 0:
                    self.members.push_back(rank)
                    mass *= self.variables[rank].chance.yes
                elif not (node.grouped and literal & 1):
                    clause.coin = both(clause.coin, signed_by(node.chance, literal))
                elif not upper:
                    clause.coin = NEVER
            if clause.coin.yes:
                sort(self.members.begin() + start, self.members.end())
                clause.variables, clause.size = self.members.data() + start, self.members.size() - start
                self.clauses.push_back(clause)
                self.members.push_back(-1)  # Even empty clauses then differ in address, which breaks ties.
                self.mass += mass * clause.coin.yes
                for j in range(clause.size):
                    self.variables[clause.variables[j]].stop += 1
        sort(self.clauses.begin(), self.clauses.end(), precedes)
        for i in range(<int32_t>self.variables.size()):
            variable = &self.variables[i]
            cost += <double>variable.stop * variable.stop
            variable.start, variable.stop, total = total, total, total + variable.stop
        self.mean_cost = 1 + cost / max(1, <int32_t>self.clauses.size())
        self.occurrences.resize(total)
        for i in range(<int32_t>self.clauses.size()):
            for j in range(self.clauses[i].size):
                variable = &self.variables[self.clauses[i].variables[j]]
                self.occurrences[variable.stop] = i
                variable.stop += 1
        self.set_ceilings()
        return self.residual.spend(16 * self.source.literals.size())

    cdef void set_ceilings(self) noexcept nogil:
        cdef Occurrence* variable
        cdef Occurrence* rival
        cdef int32_t i, j
        cdef double least
        for i in range(<int32_t>self.variables.size()):
            variable = &self.variables[i]
            variable.least = variable.chance.yes
            for j in range(variable.start, variable.stop):
                variable.least *= self.clauses[self.occurrences[j]].coin.no
        for i in range(<int32_t>self.variables.size()):
            variable = &self.variables[i]
            least, variable.cost = variable.rest, variable.stop - variable.start
            rival = &self.variables[variable.rival]
            while rival != variable:
                least += rival.least
                variable.cost += rival.stop - rival.start
                rival = &self.variables[rival.rival]
            variable.ceiling = share_of(variable.chance.yes, least, True)

    cdef int dissociate(self, Chance* some) except -1 nogil:
        """Find an upper bound by evaluating the trie of the clauses as if its branches shared no variable."""
        cdef vector[Chance] below  # for each variable on the path, the disjunction under it so far
        cdef const Clause* clause
        cdef const int32_t* path = NULL
        cdef size_t i, depth
        below.push_back(NEVER)
        for i in range(self.clauses.size() + 1):
            clause, depth = self.clauses.data() + i, 0
            if i < self.clauses.size():
                while depth < min(<size_t>clause.size, below.size() - 1) and clause.variables[depth] == path[depth]:
                    depth += 1
            while below.size() - 1 > depth:
                below[below.size() - 2] = either(
                    below[below.size() - 2], both(self.variables[path[below.size() - 2]].raised, below.back())
                )
                below.pop_back()
            if i < self.clauses.size():
                path = clause.variables
                below.resize(clause.size + 1, NEVER)
                below[clause.size] = either(below.back(), clause.coin)
        some[0] = below[0]
        return 0

    cdef int some_clause(self, bint upper, double work, Chance* some) except -1 nogil:
        cdef Chance fired
        cdef size_t i
        self.threshold, self.last_work = self.mass / work, self.residual.work + <int64_t>(OVERRUN * work)
        self.trail.clear()
        for i in range(self.clauses.size()):
            self.clauses[i].active = False
        some[0] = NEVER
        for i in range(self.clauses.size()):
            self.fires(&self.clauses[i], upper, 1, 0, &fired)
            some[0] = either(some[0], fired)
            self.clauses[i].active = True
        return 0

    cdef int fires(self, const Clause* clause, bint upper, double weight, int depth, Chance* chance) except -1 nogil:
        """The chance of a clause, given the pinned variables and that no active clause fires."""
        cdef Chance factor, ceiling = clause.coin
        cdef Occurrence* variable
        cdef int32_t i, cost = 0
        cdef size_t mark = self.trail.size()
        cdef double plain = clause.coin.yes
        for i in range(clause.size):
            variable = &self.variables[clause.variables[i]]
            if variable.state == FAILS:
                chance[0] = NEVER
                return 0
            if variable.state == FREE:
                ceiling, plain = both(ceiling, variable.ceiling), plain * variable.chance.yes
                cost += variable.cost
        # A lower bound gains from one level of neighbours. Without rivals, an upper bound needs two.
        cdef double gain = ceiling.yes - plain + plain / self.mean_cost if upper else plain
        if weight * gain <= self.threshold * cost or depth == DEEPEST or self.residual.work > self.last_work:
            chance[0] = NEVER if cost and not upper else ceiling
            return 0
        chance[0] = clause.coin
        for i in range(clause.size):
            variable = &self.variables[clause.variables[i]]
            if variable.state == FREE:
                self.holds(variable, upper, weight * plain, depth, &factor)
                self.trail.push_back(clause.variables[i])
                chance[0] = both(chance[0], factor)
        while self.trail.size() > mark:
            self.set_ring(&self.variables[self.trail.back()], FREE)
            self.trail.pop_back()
        return self.residual.spend(cost)

    cdef int holds(self, Occurrence* variable, bint upper, double weight, int depth, Chance* chance) except -1 nogil:
        """The chance of a variable, given the pinned ones and that no active clause fires. It is left pinned."""
        cdef Occurrence* rival = &self.variables[variable.rival]
        cdef double no = variable.rest
        self.set_ring(variable, FAILS)
        while rival != variable:
            rival.state = HOLDS
            no += rival.chance.yes * self.quiet(rival, not upper, weight * rival.chance.yes, depth)
            rival.state, rival = FAILS, &self.variables[rival.rival]
        variable.state = HOLDS
        chance[0] = share_of(variable.chance.yes * self.quiet(variable, upper, weight, depth), no, upper)
        return 0

    cdef double quiet(self, Occurrence* variable, bint upper, double weight, int depth) except -1 nogil:
        """The chance that no active clause of a variable that holds fires, given that no other active one does."""
        cdef size_t mark = self.trail.size(), stop, i
        cdef double quiet = 1
        cdef Chance fired
        for i in range(<size_t>variable.start, <size_t>variable.stop):
            if self.clauses[self.occurrences[i]].active:
                self.clauses[self.occurrences[i]].active = False
                self.trail.push_back(self.occurrences[i])
        stop = self.trail.size()
        for i in range(mark, stop):
            self.fires(&self.clauses[self.trail[i]], not upper, weight * quiet, depth + 1, &fired)
            self.clauses[self.trail[i]].active = True
            quiet *= fired.no
        self.trail.resize(mark)
        self.residual.work += 2 * (stop - mark)
        return quiet

    cdef void set_ring(self, Occurrence* variable, int32_t state) noexcept nogil:
        cdef Occurrence* rival = variable
        while True:
            rival.state, rival = state, &self.variables[rival.rival]
            if rival == variable:
                return
