"""Anytime bounds: a circuit that is compiled only in part, and whose unfinished leaves carry bounds.

After the d-trees of Olteanu, Huang and Koch (ICDE 2010). A part is a conjunction of independent parts, a weighted sum
of cases, or a leaf; equal formulas share one part, across answers too. Each round passes the bounds up and the
derivative of the root down, then works on the leaves whose gap matters most for what they cost. A leaf is given ever
more work for its own bounds while that pays, and is then split into cases. A floor is only ever raised.
"""

cimport cython
from libc.stdint cimport int32_t, int64_t
from libcpp.algorithm cimport sort
from libcpp.utility cimport pair
from libcpp.vector cimport vector

from ..base.budget cimport Budget
from ..base.common cimport Floats, Ints
from .chance cimport Chance, both, either, flip, gap, higher
from .decay cimport Decay
from .residual cimport ATOM, Formulas, Residual
from .splits cimport branch, factor
from .witnesses cimport bound_by_witnesses

cdef enum:
    FRESH = 0
    DEEPENING = 1
    STUCK = 2
    FACTORS = 3
    CASES = 4
    EXACT = 5

cdef double FIRST_EFFORT = 128  # The first bounds of a leaf get this much work for each edge. It is an estimate.
cdef double GROWTH = 5  # Each deepening gets this many times the work. Less repeats more work, and more overshoots.
cdef double WORTHWHILE = 0.9  # A leaf is deepened again only if its gap has shrunk to this share. It is an estimate.
cdef double SMALLEST_DEEPENED = 1000  # A leaf with fewer edges gains more from being split.


cdef struct Part:
    Chance[2] floors  # of the formula, and of its negation
    int32_t formula  # a node
    int32_t state, start, stop, visit
    bint factored
    int64_t debt
    double cost, slope


cdef struct Edge:
    int32_t literal  # over parts
    double weight


@cython.final
cdef class Expansion:
    cdef Formulas formulas
    cdef Residual residual
    cdef Decay decay
    cdef vector[Part] parts
    cdef vector[Edge] edges
    cdef Ints part_of, order, stack, children
    cdef Floats weights
    cdef int32_t visits

    def __init__(self, Formulas formulas, Budget budget):
        self.formulas, self.residual = formulas, Residual(formulas, budget)
        self.decay = Decay(self.residual)
        self.settle(self.find(0) >> 1, Chance(0, 1))

    def refine(self, int32_t formula, int64_t work):
        """Do about this much work on a formula. What one large step takes beyond that comes off the next calls.

        It is first only factored, and the call ends there: that may show that its hard part needs no work at all.
        """
        cdef int32_t root = self.checked(formula) >> 1
        cdef int64_t stop, pause
        with nogil:
            self.update(root)
            stop = self.residual.work + work - self.parts[root].debt
            while self.parts[root].state != EXACT and self.residual.work < stop:
                pause = min(stop, self.residual.work + max(work // 16, 256 * <int64_t>self.order.size()))
                if not self.improve_leaves(pause, not self.parts[root].factored):
                    self.parts[root].factored = True
                    break
                self.update(root)
            self.parts[root].debt = max(0, self.residual.work - stop)

    def bounds(self, int32_t formula):
        """(lower, upper)"""
        cdef int32_t literal = self.checked(formula)
        return self.floor(literal).yes, self.floor(literal ^ 1).no

    def core(self, int32_t formula):
        """(core, a, b): the formula has the chance a where the core is true, and b where it is false."""
        cdef int32_t literal = self.checked(formula), edge, unknown = 0, unknowns = 1
        cdef double if_true = 1, if_false = 0
        cdef Chance rest
        while True:
            if literal & 1:
                literal, if_true, if_false = literal ^ 1, if_false, if_true
            rest, unknowns = Chance(1, 0), 0
            if self.parts[literal >> 1].state == FACTORS:
                for edge in range(self.parts[literal >> 1].start, self.parts[literal >> 1].stop):
                    if self.parts[self.edges[edge].literal >> 1].state == EXACT:
                        rest = both(rest, self.floor(self.edges[edge].literal))
                    else:
                        unknown, unknowns = self.edges[edge].literal, unknowns + 1
            if unknowns != 1:
                return 2 * self.parts[literal >> 1].formula, if_true, if_false
            literal, if_true = unknown, rest.yes * if_true + rest.no * if_false

    cdef int32_t checked(self, int32_t formula) except -1:
        if not 0 <= formula >> 1 < self.formulas.graph.end() or formula >> 1 == 1:
            raise ValueError("there is no such formula")
        return self.find(formula)

    cdef inline Chance floor(self, int32_t literal) noexcept nogil:
        return self.parts[literal >> 1].floors[literal & 1]

    cdef int32_t find(self, int32_t formula) except -1 nogil:
        """The literal over parts for a literal over formulas."""
        cdef Part part
        cdef int32_t node = formula >> 1
        self.part_of.resize(self.formulas.graph.end(), -1)
        if self.part_of[node] < 0:
            part.floors[0] = part.floors[1] = Chance(0, 1)
            part.formula, part.state, part.start, part.stop, part.visit, part.cost = node, FRESH, 0, 0, 0, 1
            part.factored, part.debt = False, 0
            self.parts.push_back(part)
            self.part_of[node] = self.parts.size() - 1
        return 2 * self.part_of[node] + (formula & 1)

    cdef void settle(self, int32_t index, Chance chance) noexcept nogil:
        cdef Part* part = &self.parts[index]
        part.floors[0], part.floors[1], part.state = chance, flip(chance), EXACT

    cdef int update(self, int32_t root) except -1 nogil:
        """Pass the bounds up, and list the unfinished parts below the root in `order`, inputs first."""
        cdef int32_t index, edge
        self.visits += 1
        self.order.clear()
        self.stack.assign(1, root)
        while not self.stack.empty():
            index = self.stack.back()
            self.stack.pop_back()
            if index < 0:
                self.combine(~index)
                self.order.push_back(~index)
            elif self.parts[index].visit != self.visits and self.parts[index].state != EXACT:
                self.parts[index].visit, self.parts[index].slope = self.visits, 0
                self.stack.push_back(~index)
                for edge in range(self.parts[index].start, self.parts[index].stop):
                    self.stack.push_back(self.edges[edge].literal >> 1)
                self.residual.spend(8 + 4 * (self.parts[index].stop - self.parts[index].start))
        return 0

    cdef void combine(self, int32_t index) noexcept nogil:
        cdef Part* part = &self.parts[index]
        cdef Chance[2] floors
        cdef int32_t edge, literal, side
        cdef bint exact = True
        if part.state < FACTORS:
            return
        floors[0], floors[1] = Chance(part.state == FACTORS, 0), Chance(0, part.state == FACTORS)
        for edge in range(part.start, part.stop):
            literal = self.edges[edge].literal
            exact &= self.parts[literal >> 1].state == EXACT
            if part.state == FACTORS:
                floors[0], floors[1] = both(floors[0], self.floor(literal)), either(floors[1], self.floor(literal ^ 1))
            else:
                for side in range(2):
                    floors[side].yes += self.edges[edge].weight * self.floor(literal ^ side).yes
                    floors[side].no += self.edges[edge].weight * self.floor(literal ^ side).no
        if exact:
            self.settle(index, floors[0])
        else:
            part.floors[0], part.floors[1] = higher(part.floors[0], floors[0]), higher(part.floors[1], floors[1])

    cdef int improve_leaves(self, int64_t stop, bint only_fresh) except -1 nogil:
        """Work on the leaves whose gaps matter most. Return False if no leaf is unfinished."""
        cdef vector[pair[double, int32_t]] leaves
        cdef Part* part
        cdef int32_t i, edge
        cdef double product
        self.parts[self.order.back()].slope = 1
        for i in range(<int32_t>self.order.size() - 1, -1, -1):
            part = &self.parts[self.order[i]]
            if part.state == FRESH or (part.state < FACTORS and not only_fresh):
                product = part.slope * gap(part.floors[0], part.floors[1])
                leaves.push_back(pair[double, int32_t](-max(0.0, product) / part.cost, self.order[i]))
            elif part.state == CASES:
                for edge in range(part.start, part.stop):
                    self.parts[self.edges[edge].literal >> 1].slope += part.slope * self.edges[edge].weight
            elif part.state == FACTORS:  # by the other factors' ceilings
                product = part.slope
                for edge in range(part.start, part.stop):
                    self.edges[edge].weight = product
                    product *= self.floor(self.edges[edge].literal ^ 1).no
                product = 1
                for edge in range(part.stop - 1, part.start - 1, -1):
                    self.parts[self.edges[edge].literal >> 1].slope += product * self.edges[edge].weight
                    product *= self.floor(self.edges[edge].literal ^ 1).no
        sort(leaves.begin(), leaves.end())
        for i in range(<int32_t>leaves.size()):
            if i and self.residual.work >= stop:
                break
            self.stack.assign(1, leaves[i].second)
            while True:  # the leaf, then the fresh parts that it leads to
                edge = self.stack.back()
                self.stack.pop_back()
                self.improve(edge)
                if self.stack.empty() or self.residual.work >= stop:
                    break
        return not leaves.empty()

    cdef int improve(self, int32_t index) except -1 nogil:
        cdef Part* part = &self.parts[index]
        if part.state >= FACTORS:
            return 0
        self.residual.budget.afford(
            2 * (self.formulas.graph.size_in_bytes() + 8 * self.part_of.size())
            + 2 * (self.parts.size() * sizeof(Part) + self.edges.size() * sizeof(Edge))
        )
        self.residual.load(part.formula)
        self.residual.spend(200)
        cdef int32_t root = self.residual.root
        cdef bint bounded
        cdef double before = gap(part.floors[0], part.floors[1])
        if self.residual.nodes[root].role == ATOM:
            self.settle(index, self.residual.nodes[root].chance)
        elif part.state == STUCK:
            branch(self.residual, self.children, self.weights)
            self.link(index, CASES)
        elif part.state == DEEPENING:
            self.decay.bound(2 * root + 1, part.cost, part.floors)
            part.cost *= GROWTH
            if not gap(part.floors[0], part.floors[1]) < WORTHWHILE * before:
                part.state, part.cost = STUCK, 2 * FIRST_EFFORT * self.residual.inputs.size()
        else:
            bound_by_witnesses(self.residual, part.floors)
            if factor(self.residual, self.children):
                self.weights.resize(self.children.size())
                return self.link(index, FACTORS)
            part.cost = FIRST_EFFORT * self.residual.inputs.size()
            bounded = self.decay.bound(2 * root + 1, part.cost, part.floors)
            if bounded and self.residual.inputs.size() >= SMALLEST_DEEPENED:
                part.state, part.cost = DEEPENING, part.cost * GROWTH
            else:
                part.state, part.cost = STUCK, 2 * part.cost
        return 0

    cdef int link(self, int32_t index, int32_t state) except -1 nogil:
        """Give a part the `children` and `weights`, and put the fresh ones on the stack."""
        cdef int32_t start = self.edges.size()
        cdef size_t i
        for i in range(self.children.size()):
            self.edges.push_back(Edge(self.find(self.children[i]), self.weights[i]))
            if self.parts[self.edges.back().literal >> 1].state == FRESH:
                self.stack.push_back(self.edges.back().literal >> 1)
        self.parts[index].state, self.parts[index].start, self.parts[index].stop = state, start, self.edges.size()
        return 0
