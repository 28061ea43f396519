"""Improves an elimination order by simulated annealing on its elimination tree.

A vertex's *separator* is the vertices next to its subtree, and the tree costs the sum of 2 ** size over them. A
rotation lifts a vertex above its parent. Rotations connect all elimination trees, and each changes one separator, so a
move costs a few operations on sets of bits. Only the widest part of the tree moves; a subtree below it is a clique.
"""

cimport cython
from libc.math cimport exp2, log2

from ..base.bits cimport count_bits
from ..base.common cimport mix

cdef enum:  # The sizes and limits are estimates, unless a reason fixes them.
    WORDS = 8  # A separator is a set of this many words. More let more vertices move, and slow each move.
    MOST_MOVING = 64 * WORDS - 1
    NARROW = 3  # A separator of so few vertices is never worth changing.
    NONE = -1

# The heat falls from the first to the second. Hotter escapes more local minima, and settles more slowly. Both are
# estimates.
cdef double HOTTEST = 0.45, COLDEST = 0.1

# Energy is the logarithm of what the two rotated vertices cost, by how much wider the upper is. Unlike the whole cost,
# it keeps narrow parts of the tree narrow too.
cdef double[MOST_MOVING + 2] POWER, ENERGY
cdef double[256] LUCK  # the quantiles of an exponential distribution
cdef int entry
for entry in range(MOST_MOVING + 2):
    POWER[entry], ENERGY[entry] = exp2(entry), log2(1 + exp2(1 - entry))
for entry in range(256):
    LUCK[entry] = -log2((entry + 0.5) / 256)


cdef inline void put(uint64_t* members, int32_t place) noexcept nogil:
    members[place >> 6] |= 1ULL << (place & 63)


cdef inline bint has(const uint64_t* members, int32_t place) noexcept nogil:
    return members[place >> 6] >> (place & 63) & 1


@cython.final
cdef class Annealing:
    cdef int load(self, MinFill ordering, Ints& edges) except -1 nogil:
        """Take over a complete order of the graph whose edges are pairs in a row."""
        cdef int32_t vertex, place, other, i
        self.order, self.parent = ordering.order, ordering.parent
        self.choose_vertices(ordering)
        self.count, self.words = self.vertices.size(), self.vertices.size() // 64 + 1
        self.adjacent.assign(self.count * self.words, 0)
        self.best_above.assign(self.count, self.count)
        for i in range(<int32_t>edges.size()):
            if self.places[edges[i]] >= 0 and self.places[edges[i ^ 1]] >= 0:
                put(&self.adjacent[self.places[edges[i]] * self.words], self.places[edges[i ^ 1]])
        for vertex in self.order:
            if self.parent[vertex] < 0 or self.places[self.parent[vertex]] < 0:
                continue
            if self.places[vertex] >= 0:
                self.best_above[self.places[vertex]] = self.places[self.parent[vertex]]
                continue
            for place in ordering.neighbours[vertex]:
                for other in ordering.neighbours[vertex]:
                    put(&self.adjacent[self.places[place] * self.words], self.places[other])
        self.random = 0
        return self.restore_best()

    cdef int choose_vertices(self, MinFill ordering) except -1 nogil:
        """Those with the widest separators in their subtrees, as many as fit."""
        cdef Ints counts
        cdef int32_t vertex, size, least = ordering.width + 1, taken = 0
        self.places.assign(self.order.size(), 0)  # first the widest separator in the subtree
        counts.assign(ordering.width + 1, 0)
        for vertex in self.order:
            size = max(self.places[vertex], <int32_t>ordering.neighbours[vertex].size())
            self.places[vertex] = size
            counts[size] += 1
            if self.parent[vertex] >= 0:
                self.places[self.parent[vertex]] = max(self.places[self.parent[vertex]], size)
        while least > NARROW + 1 and taken + counts[least - 1] <= MOST_MOVING:
            least -= 1
            taken += counts[least]
        self.vertices.clear()
        self.fixed_width = 0
        for vertex in self.order:
            if self.places[vertex] >= least:
                self.places[vertex] = self.vertices.size()
                self.vertices.push_back(vertex)
            else:
                self.fixed_width = max(self.fixed_width, self.places[vertex])
                self.places[vertex] = NONE
        return 0

    cdef int start(self, int32_t sweeps) except -1 nogil:
        """Begin a run from the cheapest tree so far."""
        self.sweeps, self.sweep, self.work = sweeps, 0, 0
        return 0

    cdef int run(self, int64_t limit) except -1 nogil:
        """Sweep over the vertices until `work` passes the limit, and return whether the run is complete."""
        cdef int32_t place
        cdef double heat
        while self.sweep < self.sweeps:
            if self.work > limit:
                return False
            heat = HOTTEST + (COLDEST - HOTTEST) * self.sweep / self.sweeps
            for place in range(self.count):
                while self.rotate(place, heat) and self.random & 7:
                    pass
            if self.cost < self.best_cost:
                self.best_cost, self.best_above = self.cost, self.above
            self.sweep += 1
        self.restore_best()
        return True

    cdef bint rotate(self, int32_t lower, double heat) noexcept nogil:
        """Lift the vertex above its parent, if the cost and the luck of the draw allow."""
        cdef int32_t upper = self.above[lower], words = self.words, child, following, size = 0, i
        if upper == self.count:
            return False
        cdef uint64_t* separators = self.separators.data()
        cdef int32_t* siblings = self.next_sibling.data()
        cdef uint64_t[WORDS] sunk  # the parent's separator afterwards
        self.work += 3 + words
        for i in range(words):
            sunk[i] = self.adjacent[upper * words + i] & separators[upper * words + i]
        for i in range(2):
            child = self.first_child[lower if i else upper]
            while child != NONE:
                if child != lower and has(separators + child * words, upper):
                    for following in range(words):
                        sunk[following] |= separators[child * words + following]
                child = siblings[child]
        put(sunk, lower)
        sunk[upper >> 6] &= ~(1ULL << (upper & 63))
        for i in range(words):
            size += count_bits(sunk[i])
        self.random = mix(self.random, 0)
        i = self.sizes[upper] + 1
        if ENERGY[i - size] - ENERGY[i - self.sizes[lower]] > heat * LUCK[self.random >> 56]:
            return False
        self.work += 3 + words
        self.cost += POWER[size] - POWER[self.sizes[lower]]
        self.sizes[lower], self.sizes[upper] = self.sizes[upper], size
        for i in range(words):
            separators[lower * words + i], separators[upper * words + i] = separators[upper * words + i], sunk[i]
        i = self.above[upper]
        leave(&self.first_child[i], siblings, upper)
        leave(&self.first_child[upper], siblings, lower)
        self.adopt(i, lower)
        child, self.first_child[lower] = self.first_child[lower], NONE
        while child != NONE:
            following = siblings[child]
            self.adopt(upper if has(separators + child * words, upper) else lower, child)
            child = following
        self.adopt(lower, upper)
        return True

    cdef void adopt(self, int32_t upper, int32_t lower) noexcept nogil:
        self.above[lower], self.next_sibling[lower] = upper, self.first_child[upper]
        self.first_child[upper] = lower

    cdef int restore_best(self) except -1 nogil:
        """Go back to the cheapest tree, work out its separators, and write it into `order` and `parent`."""
        cdef Ints downward
        cdef Words eliminated
        cdef int32_t words = self.words, kept = 0, place, vertex, i, j
        self.above.resize(self.count)
        self.next_sibling.resize(self.count)
        self.first_child.assign(self.count + 1, NONE)
        for place in range(self.count):
            self.adopt(self.best_above[place], place)
        downward.push_back(self.count)
        for i in range(self.count):
            place = self.first_child[downward[i]]
            while place != NONE:
                downward.push_back(place)
                place = self.next_sibling[place]
        for vertex in self.order:
            self.order[kept] = vertex
            kept += self.places[vertex] < 0
        self.separators = self.adjacent
        self.separators.resize((self.count + 1) * words)
        self.sizes.assign(self.count, 0)
        eliminated.assign(words, 0)
        self.cost, self.width = 0, self.fixed_width
        for i in range(self.count):
            place = downward[self.count - i]
            put(eliminated.data(), place)
            for j in range(words):
                self.separators[place * words + j] &= ~eliminated[j]
                self.separators[self.above[place] * words + j] |= self.separators[place * words + j]
                self.sizes[place] += count_bits(self.separators[place * words + j])
            self.cost, self.width = self.cost + POWER[self.sizes[place]], max(self.width, self.sizes[place])
            self.order[kept + i] = vertex = self.vertices[place]
            self.parent[vertex] = NONE if self.above[place] == self.count else self.vertices[self.above[place]]
        self.best_cost = self.cost
        return 0


cdef inline void leave(int32_t* link, int32_t* siblings, int32_t child) noexcept nogil:
    """Take a child out of the list that starts at the link."""
    while link[0] != child:
        link = siblings + link[0]
    link[0] = siblings[child]
