"""The least solution of monotone Boolean equations, as lineage: Gaussian elimination, then iteration for the rest.

An unknown equals a disjunction of terms, each a *guard* (a literal of the lineage) and a *product* of unknowns. As
x = f(x) has the least solution f(false), a term that contains its own unknown is dropped, and the rest can stand in
for x everywhere. Taking the cheapest unknown first (Markowitz 1957) keeps the width of the dependency graph.
Products are conjunctions in a graph of their own, so equal ones have equal numbers and TRUE is the empty one.
"""

cimport cython

from ..base.budget cimport spend
from ..base.common cimport FALSE, TRUE, fill
from .strata cimport split_strongly

cdef enum:  # The sizes and limits are estimates, unless a reason fixes them.
    BYTES_PER_TERM = 128  # This is what the memory budget is charged for a term and its places in the maps.
    LINK_COST = 4  # A link has two neighbours, so eliminating it makes at most this many terms.
    NON_LINEAR_GROWTH = 16  # A step may add so many terms while there are products, which can multiply without end.


@cython.final
cdef class Equations:
    def __cinit__(self, Graph lineage not None, Budget budget not None):
        self.lineage, self.products, self.budget, self.ordering = lineage, Graph(), budget, MinFill()

    cdef int reset(self, int32_t count) except -1 nogil:
        self.budget.afford(<int64_t>count * BYTES_PER_TERM)
        self.products.clear(FIRST_LEAF + count)
        self.terms.clear()
        self.terms.resize(count)
        self.uses.clear()
        self.uses.resize(count)
        fill(self.wanted, count, False)
        fill(self.closed, count, False)
        fill(self.values, count, FALSE)
        self.eliminated.clear()
        self.open_terms = self.non_linear_terms = 0
        return 0

    cdef int32_t product_of(self, Ints& unknowns) except -1 nogil:
        """Overwrites `unknowns`."""
        cdef size_t i
        for i in range(unknowns.size()):
            unknowns[i] = 2 * (FIRST_LEAF + unknowns[i])
        return self.products.conjoin(unknowns.data(), unknowns.size())

    cdef int expand(self, int32_t product) except -1 nogil:
        """List the unknowns of a product in `factors`."""
        cdef int32_t i
        self.factors.clear()
        if self.products.is_gate(product):
            for i in range(self.products.arity(product >> 1)):
                self.factors.push_back(unknown_in(self.products.inputs_of(product >> 1)[i]))
        elif product != TRUE:
            self.factors.push_back(unknown_in(product))
        return 0

    cdef int add(self, int32_t unknown, int32_t product, int32_t guard) except -1 nogil:
        cdef map[int32_t, int32_t]* terms = &self.terms[unknown]
        cdef int32_t[2] either
        cdef int32_t factor
        cdef Pair term
        self.charge(16)
        if guard == FALSE or (terms.count(TRUE) and terms[0][TRUE] == TRUE):
            return 0
        self.expand(product)
        for factor in self.factors:
            if factor == unknown:
                return 0
        if terms.count(product):
            either[0], either[1] = guard, terms[0][product]
            guard = self.lineage.disjoin(either, 2)
        else:
            self.index(unknown, product, True)
        terms[0][product] = guard
        if product == TRUE and guard == TRUE:
            for term in terms[0]:
                if term.first != TRUE:
                    self.index(unknown, term.first, False)
            terms.clear()
            terms[0][TRUE] = TRUE
        return 0

    cdef int index(self, int32_t unknown, int32_t product, bint present) except -1 nogil:
        """Enter a term in `uses` and the counts, or take it out."""
        cdef int32_t factor, change = 1 if present else -1
        self.expand(product)
        for factor in self.factors:
            if present:
                self.uses[factor].insert(Pair(unknown, product))
            else:
                self.uses[factor].erase(Pair(unknown, product))
        self.open_terms += change
        self.non_linear_terms += change if self.factors.size() > 1 else 0
        return 0

    cdef int64_t cost_of(self, int32_t unknown) noexcept nogil:
        """How many terms with unknowns its elimination makes."""
        return <int64_t>self.uses[unknown].size() * (self.terms[unknown].size() - self.terms[unknown].count(TRUE))

    cdef int queue(self, int32_t unknown) except -1 nogil:
        if not self.closed[unknown]:
            self.cheapest.push(pair[int64_t, int32_t](-self.cost_of(unknown), -unknown))
        return 0

    cdef int queue_all(self) except -1 nogil:
        cdef int32_t unknown
        while not self.cheapest.empty():
            self.cheapest.pop()
        for unknown in range(<int32_t>self.terms.size()):
            self.queue(unknown)
        return 0

    cdef int32_t take_cheapest(self, bint spare_wanted) except -2 nogil:
        """An open unknown, or -1. It is queued again when its terms change."""
        cdef int64_t cost
        cdef int32_t unknown
        while not self.cheapest.empty():
            cost, unknown = -self.cheapest.top().first, -self.cheapest.top().second
            self.cheapest.pop()
            if not self.closed[unknown] and cost == self.cost_of(unknown):
                if not (spare_wanted and self.wanted[unknown] and cost):
                    return unknown
        return -1

    cdef int is_link(self, int32_t unknown) except -1 nogil:
        """Whether it only hangs on one unknown or joins two, so that none of its guards goes into two new terms."""
        cdef set[int32_t] neighbours
        cdef Pair entry
        for entry in self.uses[unknown]:
            neighbours.insert(2 * (FIRST_LEAF + entry.first))
        for entry in self.terms[unknown]:
            neighbours.insert(entry.first)
        return neighbours.size() <= 2

    cdef int contract_links(self) except -1 nogil:
        """Eliminate what no method gains from keeping: constants, dead ends, and unwanted links."""
        self.queue_all()
        cdef int32_t unknown = self.take_cheapest(True)
        while unknown >= 0 and self.cost_of(unknown) <= LINK_COST:
            if not self.cost_of(unknown) or self.is_link(unknown):
                self.eliminate(unknown)
            unknown = self.take_cheapest(True)
        return 0

    cdef int eliminate_up_to(self, int64_t terms, bint spare_wanted) except -1 nogil:
        """Eliminate until a step would leave more than `terms` open."""
        cdef int64_t growth
        self.queue_all()
        cdef int32_t unknown = self.take_cheapest(spare_wanted)
        while unknown >= 0:
            growth = self.cost_of(unknown) - <int64_t>(self.uses[unknown].size() + self.terms[unknown].size())
            if self.open_terms + growth > terms or (self.non_linear_terms and growth > NON_LINEAR_GROWTH):
                break
            self.eliminate(unknown)
            unknown = self.take_cheapest(spare_wanted)
        return 0

    cdef int eliminate(self, int32_t unknown) except -1 nogil:
        """Close an equation, and put its right side in place of its unknown in all that are open."""
        cdef vector[Pair] uses
        cdef Ints rest, touched
        cdef Pair use, term
        cdef int32_t[2] both
        cdef int32_t guard, factor, product
        self.closed[unknown] = True
        self.eliminated.push_back(unknown)
        for term in self.terms[unknown]:
            self.index(unknown, term.first, False)
            for factor in self.factors:
                self.wanted[factor] |= self.wanted[unknown]
                touched.push_back(factor)
        uses.assign(self.uses[unknown].begin(), self.uses[unknown].end())
        for use in uses:
            if not self.terms[use.first].count(use.second):
                continue  # its unknown has just become certain
            guard = self.terms[use.first][use.second]
            self.terms[use.first].erase(use.second)
            self.index(use.first, use.second, False)
            touched.push_back(use.first)
            rest.clear()
            for factor in self.factors:
                if factor != unknown:
                    rest.push_back(factor)
                    touched.push_back(factor)
            for term in self.terms[unknown]:
                self.expand(term.first)
                self.factors.insert(self.factors.end(), rest.begin(), rest.end())
                product = self.product_of(self.factors)
                if product != 2 * (FIRST_LEAF + use.first):
                    both[0], both[1] = guard, term.second
                    self.add(use.first, product, self.lineage.conjoin(both, 2))
        for factor in touched:
            self.queue(factor)
        return 0

    cdef int32_t evaluate(self, int32_t unknown) except -1 nogil:
        """The right side of an equation at `values`."""
        cdef Pair term
        cdef size_t i
        self.scratch.clear()
        for term in self.terms[unknown]:
            self.expand(term.first)
            for i in range(self.factors.size()):
                self.factors[i] = self.values[self.factors[i]]
            self.factors.push_back(term.second)
            self.scratch.push_back(self.lineage.conjoin(self.factors.data(), self.factors.size()))
        self.charge(16 * self.scratch.size())
        return self.lineage.disjoin(self.scratch.data(), self.scratch.size())

    cdef int iterate(self) except -1 nogil:
        """Solve the open equations in rounds, from false.

        A round is exact if the unknowns that it reads before it writes them are. In any world, one more of those
        becomes true in each round until all are right, which bounds the rounds.
        """
        cdef Ints offsets, targets, roots, order, component
        cdef Bytes written, read_early
        cdef int32_t count = self.terms.size(), unknown, rounds, value, i
        cdef size_t start = 0, end, member
        cdef bint changed
        cdef Pair term
        offsets.push_back(0)
        for unknown in range(count):
            if not self.closed[unknown]:
                if self.wanted[unknown]:
                    roots.push_back(unknown)
                for term in self.terms[unknown]:
                    self.expand(term.first)
                    targets.insert(targets.end(), self.factors.begin(), self.factors.end())
            offsets.push_back(targets.size())
        split_strongly(count, offsets.data(), targets.data(), roots.data(), roots.size(), order, component, self.budget)
        fill(written, count, False)
        fill(read_early, count, False)
        while start < order.size():
            end, rounds, changed = start, 1, True
            while end < order.size() and component[order[end]] == component[order[start]]:
                for i in range(offsets[order[end]], offsets[order[end] + 1]):
                    if not (written[targets[i]] or read_early[targets[i]]):
                        read_early[targets[i]] = True
                        rounds += 1
                written[order[end]] = True
                end += 1
            while rounds and changed:
                rounds, changed = rounds - 1, False
                for member in range(start, end):
                    value = self.evaluate(order[member])
                    changed |= value != self.values[order[member]]
                    self.values[order[member]] = value
            start = end
        return 0

    cdef int substitute_back(self) except -1 nogil:
        """Give each wanted unknown that was eliminated its value, once the open ones have theirs."""
        cdef Py_ssize_t i
        for i in range(<Py_ssize_t>self.eliminated.size() - 1, -1, -1):
            if self.wanted[self.eliminated[i]]:
                self.values[self.eliminated[i]] = self.evaluate(self.eliminated[i])
        return 0

    cdef int charge(self, int64_t work) except -1 nogil:
        spend(self.budget, &self.since_poll, work)
        if not self.since_poll:
            self.budget.afford(self.lineage.size_in_bytes() + BYTES_PER_TERM * (self.open_terms + self.terms.size()))
        return 0
