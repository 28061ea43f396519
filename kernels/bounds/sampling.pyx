"""Samples from 0 to 1 whose mean, times a known scale, is the probability of a formula or of its negation.

Worlds are drawn 64 at a time, one to each bit of a word. The samples needed grow with the scale, so of three methods
the sampler takes the one with the least scale for its cost:

- WORLDS: whether the formula holds. The scale is 1.
- CLAUSES (Karp and Luby): pick a clause by its probability, force it true, and count it if no earlier clause holds.
  The scale is the sum of the clauses' probabilities.
- SHARED (as in Gribkoff and Suciu's SlimShot): draw only the shared atoms. The formula is then a circuit over the
  rest, which gives its exact probability. The scale is the most that this can be.
"""

cimport cython
from libc.math cimport ldexp
from libc.stdint cimport int32_t, int64_t, uint64_t
from libcpp.algorithm cimport upper_bound
from libcpp.vector cimport vector

from ..base.bits cimport count_bits
from ..base.budget cimport Budget
from ..base.common cimport FIRST_LEAF, Floats, Words, fill
from .chance cimport Chance, both, either, signed_by
from .clauses cimport Clauses
from .coins cimport next_word, threshold_of, toss
from .residual cimport ATOM, GATE, Formulas, Node, Residual

cdef enum:
    WORLDS = 0
    CLAUSES = 1
    SHARED = 2

cdef enum:
    LANES = 8  # This many worlds are evaluated together, in vector registers.
    SHARED_COST = 16  # A sample by SHARED is estimated to cost this many by WORLDS.
    PICKING_COST = 1024  # This is the estimated work of picking and forcing 64 clauses.
    CLAUSE_STEPS = 64  # Multiplying the formula out into clauses may take this many steps for each edge.

METHODS = "worlds", "clauses", "shared"

cdef uint64_t ALL = ~<uint64_t>0


cdef struct Coin:
    int32_t node
    bint follows  # an alternative of the same group as the coin before it
    uint64_t threshold  # its chance, given that no earlier alternative was chosen, in units of 2^-64


@cython.final
cdef class Sampler:
    cdef readonly int method
    cdef readonly bint negated
    cdef readonly double scale
    cdef readonly int64_t cost  # the work of one batch
    cdef int side  # of the residual's root
    cdef Residual residual
    cdef Clauses clauses
    cdef uint64_t state
    cdef vector[Coin] coins
    cdef Words truth  # by node
    cdef Floats running  # the total probability of the clauses up to each
    cdef Words picked  # by clause
    cdef Floats chances  # by literal and lane

    def __init__(self, Formulas formulas, int32_t formula, uint64_t seed, Budget budget):
        if not FIRST_LEAF <= formula >> 1 < formulas.graph.end():
            raise ValueError("there is no such formula")
        self.residual, self.state = Residual(formulas, budget), seed
        self.residual.load(formula >> 1)
        self.choose_method()
        self.negated = self.side != formula & 1
        self.make_coins()
        fill(self.truth, self.residual.nodes.size(), 0)
        if self.method == SHARED:
            fill(self.chances, 2 * LANES * self.residual.nodes.size(), 0)

    def draw(self, int64_t batches):
        """(count, sum, sum of squares) of the samples in this many batches."""
        cdef double total = 0, squares = 0
        cdef int64_t _batch
        with nogil:
            for _batch in range(batches):
                self.draw_atoms()
                if self.method == SHARED:
                    self.weigh_the_rest(&total, &squares)
                else:
                    total += count_bits(self.first_clauses() if self.method == CLAUSES else self.satisfied())
                    squares = total
                self.residual.spend(self.cost)
        return 64 * batches, total, squares

    cdef int choose_method(self) except -1:
        cdef int64_t edges = self.residual.inputs.size(), drawing = 4 * self.residual.nodes.size() + 64, cost
        cdef Clauses clauses
        cdef Floats running
        cdef Chance[2] floors
        self.method, self.scale, self.cost = WORLDS, 1, drawing + edges // 2
        self.bound_the_rest(floors)
        for side in range(2):
            self.consider(SHARED, side, floors[1 - side].no, SHARED_COST * (drawing + edges // 2))
            clauses = Clauses()
            if clauses.load(self.residual, 2 * self.residual.root + side, CLAUSE_STEPS * edges):
                self.weigh_clauses(clauses, running)
                cost = drawing + clauses.literals.size() + PICKING_COST
                if running.size() and self.consider(CLAUSES, side, running.back(), cost):
                    self.clauses, self.running = clauses, running
                    fill(self.picked, running.size(), 0)
        return 0

    cdef bint consider(self, int method, int side, double scale, int64_t cost) noexcept:
        if not 0 < scale * cost < self.scale * self.cost:
            return False
        self.method, self.side, self.scale, self.cost = method, side, scale, cost
        return True

    cdef int bound_the_rest(self, Chance* root) except -1:
        """The floors of the root and of its negation, whatever the shared atoms are."""
        cdef vector[Chance] floors
        cdef const Node* node
        cdef int32_t i, edge
        floors.resize(2 * self.residual.nodes.size(), Chance(0, 1))
        for i in range(FIRST_LEAF, self.residual.root + 1):
            node = &self.residual.nodes[i]
            if node.role == ATOM and not node.shared:
                floors[2 * i], floors[2 * i + 1] = node.chance, signed_by(node.chance, 1)
            elif node.role == GATE:
                floors[2 * i] = Chance(1, 0)
                for edge in range(node.start, node.stop):
                    floors[2 * i] = both(floors[2 * i], floors[self.residual.inputs[edge]])
                    floors[2 * i + 1] = either(floors[2 * i + 1], floors[self.residual.inputs[edge] ^ 1])
        root[0], root[1] = floors[2 * self.residual.root], floors[2 * self.residual.root + 1]
        return 0

    cdef inline bint forced(self, int32_t literal) noexcept nogil:
        """Whether sampling forces this literal. An absent alternative is not, as its group would need a new draw."""
        return not (literal & 1 and self.residual.nodes[literal >> 1].grouped)

    cdef int weigh_clauses(self, Clauses clauses, Floats& running) except -1:
        cdef int32_t i, j, literal
        cdef double total = 0, weight
        running.clear()
        for i in range(clauses.count()):
            weight = 1
            for j in range(clauses.starts[i], clauses.starts[i + 1]):
                literal = clauses.literals[j]
                if self.forced(literal):
                    weight *= signed_by(self.residual.nodes[literal >> 1].chance, literal).yes
            total += weight
            running.push_back(total)
        return 0

    cdef int make_coins(self) except -1:
        cdef const Node* nodes = self.residual.nodes.data()
        cdef int32_t i, member
        cdef double left
        cdef size_t first, j
        for i in range(FIRST_LEAF, self.residual.root + 1):
            if nodes[i].role != ATOM or nodes[i].variable != i or (self.method == SHARED and not nodes[i].shared):
                continue
            first, member = self.coins.size(), i
            while member:
                self.coins.push_back(Coin(member, member != i, 0))
                member = nodes[member].sibling
            left = nodes[i].choice.no if nodes[i].grouped else nodes[i].chance.no
            for j in reversed(range(first, self.coins.size())):
                left += nodes[self.coins[j].node].chance.yes
                if left:
                    self.coins[j].threshold = threshold_of(nodes[self.coins[j].node].chance.yes / left)
        return 0

    cdef void draw_atoms(self) noexcept nogil:
        cdef uint64_t state = self.state, undecided = ALL, word
        cdef const Coin* coin
        cdef size_t i
        for i in range(self.coins.size()):
            coin = &self.coins[i]
            undecided = undecided if coin.follows else ALL
            word = toss(&state, coin.threshold, undecided)
            self.truth[coin.node] = word
            undecided ^= word
        self.state = state

    cdef inline uint64_t all_true(self, const int32_t* literals, int32_t start, int32_t stop) noexcept nogil:
        cdef uint64_t word = ALL
        cdef int32_t i
        for i in range(start, stop):
            word &= self.truth[literals[i] >> 1] ^ -<uint64_t>(literals[i] & 1)
        return word

    cdef uint64_t satisfied(self) noexcept nogil:
        cdef const Node* nodes = self.residual.nodes.data()
        cdef int32_t i
        for i in range(FIRST_LEAF, self.residual.root + 1):
            if nodes[i].role == GATE:
                self.truth[i] = self.all_true(self.residual.inputs.data(), nodes[i].start, nodes[i].stop)
        return self.truth[self.residual.root] ^ -<uint64_t>self.side

    cdef uint64_t first_clauses(self) noexcept nogil:
        """The lanes in which the clause that was picked is the first that holds."""
        cdef const int32_t* literals = self.clauses.literals.data()
        cdef const int32_t* starts = self.clauses.starts.data()
        cdef uint64_t lane = 1, holds, earlier = 0, first = 0
        cdef int32_t clause, i, member
        cdef double point
        while lane:
            point = ldexp(next_word(&self.state) >> 11, -53) * self.scale
            clause = upper_bound(self.running.begin(), self.running.end() - 1, point) - self.running.begin()
            self.picked[clause] |= lane
            for i in range(starts[clause], starts[clause + 1]):
                if self.forced(literals[i]):
                    member = self.residual.nodes[literals[i] >> 1].variable
                    while member:
                        self.truth[member] = self.truth[member] & ~lane | lane * (2 * member == literals[i])
                        member = self.residual.nodes[member].sibling
            lane <<= 1
        for clause in range(<int32_t>self.picked.size()):
            holds = self.all_true(literals, starts[clause], starts[clause + 1])
            first |= holds & self.picked[clause] & ~earlier
            earlier |= holds
            self.picked[clause] = 0
        return first

    cdef void weigh_the_rest(self, double* total, double* squares) noexcept nogil:
        cdef const Node* node
        cdef double* ours
        cdef const double* yes
        cdef const double* no
        cdef double[2 * LANES] gate
        cdef int32_t turn, i, edge, lane
        cdef double sample
        for turn in range(64 // LANES):
            for i in range(FIRST_LEAF, self.residual.root + 1):
                node, ours = &self.residual.nodes[i], &self.chances[<size_t>2 * LANES * i]
                if node.role == ATOM:
                    for lane in range(<int>LANES):
                        sample = self.truth[i] >> (turn * LANES + lane) & 1
                        ours[lane] = sample if node.shared else node.chance.yes
                        ours[LANES + lane] = 1 - sample if node.shared else node.chance.no
                elif node.role == GATE:
                    for lane in range(<int>LANES):
                        gate[lane], gate[LANES + lane] = 1, 0
                    for edge in range(node.start, node.stop):
                        yes = &self.chances[<size_t>LANES * self.residual.inputs[edge]]
                        no = &self.chances[<size_t>LANES * (self.residual.inputs[edge] ^ 1)]
                        for lane in range(<int>LANES):
                            gate[LANES + lane] += gate[lane] * no[lane]
                            gate[lane] *= yes[lane]
                    for lane in range(2 * LANES):
                        ours[lane] = gate[lane]
            yes = &self.chances[<size_t>LANES * (2 * self.residual.root + self.side)]
            for lane in range(<int>LANES):
                sample = min(1.0, yes[lane] / self.scale)
                total[0] += sample
                squares[0] += sample * sample
