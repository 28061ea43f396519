"""Tree decompositions of a core's gate graph: the best of three min-fill orders, then ever longer runs of annealing.

Width alone tells little of the work. A gate costs more when it is gathered from several sides, or both gathered and
used, so the greedy orders differ in how long they keep a node waiting for its parents, and in whether they sweep the
graph from one end. A forecast picks among all attempts.
"""

cimport cython
from libc.math cimport exp2, fmin, log2

from ..base.common cimport FIRST_LEAF

cdef enum:  # The sizes and limits are estimates, unless a reason fixes them.
    STEPS_PER_WORK = 4  # The steps of ordering are so much quicker than a probe of a hash table.
    STEPS_BETWEEN_CHARGES = 1 << 14  # More steps pass the end of a turn further, and fewer interrupt more often.
    WIDEST = 200  # A wider order neither lets elimination finish nor guides the search, and takes long to find.
    COST_PER_ORDERING_WORK = 8  # Better orders are looked for while the forecast is so many times the work on them.
    GREEDY_ATTEMPTS = 3  # So many greedy orders, which are cheap, come before annealing.
    FEWEST_SWEEPS = 16  # Annealing starts with so many, and doubles them at every second attempt.
    MOST_ATTEMPTS = 32  # More may find a narrower order, but the sweeps keep doubling.
    ATTEMPTS_WHEN_HOPELESS = 8  # The search still gains from a fair order.

cdef double HOPELESS = 1e11  # No luck with orders will bring such a forecast within reach.

cdef int32_t[GREEDY_ATTEMPTS] PATIENCE = [1, 1, 3]  # In each attempt, a waiting parent is worth so many fill edges.
cdef double BOTH = log2(3 / 4.0)  # A gate's flag and value have three states between them.
cdef double GATHERED_TWICE = log2(3 / 2.0)


@cython.final
cdef class Decomposition:
    def __init__(self, Core core):
        self.core, self.ordering, self.annealing = core, MinFill(), Annealing()

    cdef int reset(self) except -1 nogil:
        """Vertices are nodes counted down from the last, so that ties go to gates. The root is not among them."""
        cdef int32_t last = self.core.graph.end() - 1, node, j, child
        self.attempts, self.idle_attempts, self.work, self.under_way = 0, 0, 0, False
        self.core.find_parents()
        self.is_output.assign(last + 1, False)
        for child in self.core.outputs:
            self.is_output[child >> 1] = True
        self.edges.clear()
        for node in range(self.core.graph.first_gate, last + 1):
            for j in range(self.core.graph.arity(node)):
                child = self.core.graph.inputs_of(node)[j] >> 1
                if not self.is_private(child):
                    self.edges.push_back(last - node)
                    self.edges.push_back(last - self.core.leader(child))
        return 0

    cdef int attempt(self, Method method) except -1 nogil:
        """Go on with one more order, on the method's account. Return whether it is complete."""
        cdef bint greedy = self.attempts < GREEDY_ATTEMPTS, complete = False
        if not self.under_way:
            self.under_way, self.charged = True, 0
            if greedy:
                self.begin_ordering()
            else:
                self.annealing.start(FEWEST_SWEEPS << (self.attempts - GREEDY_ATTEMPTS) // 2)
        while not complete:
            if greedy:
                complete = self.ordering.run(self.ordering.work + STEPS_BETWEEN_CHARGES)
                method.given_up |= self.ordering.width > WIDEST or self.ordering.size_in_bytes() > method.allowance
            else:
                complete = self.annealing.run(self.annealing.work + STEPS_BETWEEN_CHARGES)
            self.charge(method, self.ordering.work if greedy else self.annealing.work)
            if method.given_up or not (complete or method.proceed(0)):
                return False
        if not greedy:
            self.consider(self.annealing.order, self.annealing.parent, self.annealing.width)
        elif self.consider(self.ordering.order, self.ordering.parent, self.ordering.width) and self.is_worth_more():
            self.annealing.load(self.ordering, self.edges)
        self.attempts += 1
        self.under_way = False
        return True

    cdef bint is_worth_more(self) noexcept nogil:
        """Whether looking for a better order is much cheaper than using the one in hand."""
        if self.attempts >= (MOST_ATTEMPTS if self.cost < HOPELESS else ATTEMPTS_WHEN_HOPELESS):
            return False
        return self.cost >= COST_PER_ORDERING_WORK * self.work * (1 + self.idle_attempts)

    cdef int charge(self, Method method, int64_t steps) except -1 nogil:
        """`steps` are all that this attempt has taken so far."""
        cdef int64_t work = (steps - self.charged) // STEPS_PER_WORK
        method.work += work
        self.work += work
        self.charged = steps
        return 0

    cdef int begin_ordering(self) except -1 nogil:
        cdef size_t i
        self.ordering.start(self.core.graph.end())
        self.ordering.sweeping = self.attempts == 1
        self.ordering.patience = PATIENCE[self.attempts]
        for i in range(0, self.edges.size(), 2):
            self.ordering.connect_below(self.edges[i], self.edges[i + 1])
        return 0

    cdef int consider(self, Ints& order, Ints& parent, int32_t width) except -1 nogil:
        """Keep an order of the vertices if it is the best so far, and return whether it is."""
        cdef int32_t last = self.core.graph.end() - 1, vertex, node, j
        self.candidate.clear()
        for vertex in order:
            node = last - vertex
            if node >= FIRST_LEAF and node == self.core.leader(node) and not self.is_private(node):
                self.candidate.push_back(node)
            for j in range(self.core.graph.arity(node) if node >= self.core.graph.first_gate else 0):
                if self.is_private(self.core.graph.inputs_of(node)[j] >> 1):
                    self.candidate.push_back(self.core.graph.inputs_of(node)[j] >> 1)
        cdef double cost = self.forecast()
        if self.attempts >= GREEDY_ATTEMPTS:
            self.idle_attempts = self.idle_attempts + 1 if cost > 0.95 * self.cost else 0
        if self.attempts and cost >= self.cost:
            return False
        self.cost, self.width = cost, width
        self.order.swap(self.candidate)
        self.parent.resize(last + 1)
        for vertex in range(last + 1):
            self.parent[last - vertex] = (last - parent[vertex]) % (last + 1)
        return True

    cdef bint is_private(self, int32_t node) noexcept nogil:
        """An independent tuple with one parent goes right after that parent, and is left out of the ordering.

        An output does not, as many of those under one gate would then all wait in one potential.
        """
        return (
            FIRST_LEAF <= node < self.core.graph.first_gate
            and self.core.parent_offsets[node + 1] - self.core.parent_offsets[node] == 1
            and self.core.span(node) == 1
            and not self.is_output[node]
        )

    cdef double forecast(self) except -1 nogil:
        """Eliminate in the candidate order with scopes alone. An entry is 2 * node, plus 1 for its flag."""
        cdef int32_t end = self.core.graph.end(), i, j, node, leaf, entry, first
        cdef double cost = 0, extra, size
        self.position.assign(end, end)
        self.counts.assign(2 * end, 0)
        self.sizes.assign(end, 0)  # by node, a bound on the logarithm of its bucket's entries
        if <int32_t>self.scopes.size() < end:
            self.scopes.resize(end)
        for i in range(<int32_t>self.candidate.size()):
            self.position[self.candidate[i]] = i
            self.scopes[self.candidate[i]].clear()
        for node in self.candidate:
            self.scope.clear()
            extra = 0
            for entry in self.scopes[node]:
                self.counts[entry] += 1
                if self.counts[entry] == 1:
                    self.scope.push_back(entry)
                elif self.counts[entry] == 2 and entry & 1:
                    extra += GATHERED_TWICE
            size = self.sizes[node]
            cost += exp2(fmin(fmin(self.bits_of_scope() + extra, size), 200))
            size += self.bits_of(node)
            for leaf in range(node, node + self.core.span(node)):
                for j in range(self.core.parent_offsets[leaf], self.core.parent_offsets[leaf + 1]):
                    self.widen(self.core.parents[j] | 1, node)
            for j in range(self.core.graph.arity(node) if node >= self.core.graph.first_gate else 0):
                size += self.widen(2 * self.core.leader(self.core.graph.inputs_of(node)[j] >> 1), node)
            self.counts[2 * node] = self.counts[2 * node + 1] = 0
            size = fmin(size, self.bits_of_scope())
            cost += 4 + 2 * exp2(fmin(size, 200))
            first = 0
            for entry in self.scope:
                if self.counts[entry] and self.position[entry >> 1] < self.position[first]:
                    first = entry >> 1
            self.sizes[first] += size
            for entry in self.scope:
                if self.counts[entry]:
                    self.scopes[first].push_back(entry)
                self.counts[entry] = 0
        return cost

    cdef double widen(self, int32_t entry, int32_t node) except -1 nogil:
        """Add an entry to the scope if it comes after the node, and return the bits that it adds."""
        if self.counts[entry] or self.position[entry >> 1] < self.position[node]:
            return 0
        self.counts[entry] = 1
        self.scope.push_back(entry)
        return self.bits_of(entry >> 1)

    cdef double bits_of(self, int32_t node) noexcept nogil:
        return log2(self.core.span(node)) if self.core.span(node) > 1 else 1.0

    cdef double bits_of_scope(self) noexcept nogil:
        cdef double bits = 0
        cdef int32_t entry
        for entry in self.scope:
            if self.counts[entry]:
                bits += self.bits_of(entry >> 1) + (BOTH if entry & 1 and self.counts[entry ^ 1] else 0)
        return bits
