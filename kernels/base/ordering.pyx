"""Elimination orders by the min-fill rule, which give tree decompositions of small width.

Eliminating a vertex joins its neighbours pairwise; the next to go is the one that adds the fewest edges. An edge
counts as the product of the weights of its ends. Each vertex's count is updated as edges come and go, so no score is
ever computed afresh. The work can be paused and resumed.
"""

cimport cython
from libcpp.algorithm cimport pop_heap, push_heap

from .common cimport fill

cdef enum:
    ELIMINATED = -1  # This is the degree of a vertex that is gone.
    EASY = 2  # A vertex with at most this many neighbours may go next, even outside the region of a sweep.
    # A key of the heap packs a score, a tie-breaker and a vertex into 64 bits.
    VERTEX_BITS = 30
    TIE_BITS = 12
    SCORE_BITS = 22


cdef inline uint64_t edge_between(int32_t a, int32_t b) noexcept nogil:
    return <uint64_t>max(a, b) << 32 | <uint64_t>min(a, b)


cdef inline uint64_t* slot_of(Words& edges, uint64_t edge) noexcept nogil:
    """Where the edge is, or the empty slot where it would go."""
    cdef size_t mask = edges.size() - 1, slot = (edge * 0x9E3779B97F4A7C15ULL >> 32) & mask
    while edges[slot] and edges[slot] != edge:
        slot = (slot + 1) & mask
    return &edges[slot]


@cython.final
cdef class MinFill:
    cdef int start(self, int32_t count) except -1 nogil:
        """Begin with no edges and weights of 1. Ties go by the weight of the neighbours, then by number."""
        cdef int32_t vertex
        if <int32_t>self.neighbours.size() < count:
            self.neighbours.resize(count)
            self.below.resize(count)
        for vertex in range(count):
            self.neighbours[vertex].clear()
            self.below[vertex].clear()
        self.above.assign(count, 0)
        self.on_front.assign(count, False)
        self.degree.assign(count, 0)
        self.missing.assign(count, 0)
        self.weight.assign(count, 1)
        self.around.assign(count, 0)
        self.keys.assign(count, 0)
        self.edges.assign(64, 0)
        self.order.clear()
        self.heap.clear()
        self.width, self.work, self.edge_count = 0, 0, 0
        return 0

    cdef int connect(self, int32_t a, int32_t b) except -1 nogil:
        """Add an edge, and return whether it is new."""
        cdef uint64_t* slot = slot_of(self.edges, edge_between(a, b))
        cdef int32_t other, shared = 0
        self.work += 1
        if slot[0] or a == b:
            return False
        slot[0] = edge_between(a, b)
        if self.degree[a] > self.degree[b]:
            a, b = b, a
        self.forget_eliminated(a)
        for other in self.neighbours[a]:
            if slot_of(self.edges, edge_between(b, other))[0]:
                self.missing[other] -= self.weight[a] * self.weight[b]
                self.touched.push_back(other)
                shared += self.weight[other]
        self.work += 8 + self.degree[a]
        self.missing[a] += <int64_t>self.weight[b] * (self.around[a] - shared)
        self.missing[b] += <int64_t>self.weight[a] * (self.around[b] - shared)
        self.around[a] += self.weight[b]
        self.around[b] += self.weight[a]
        self.degree[a] += 1
        self.degree[b] += 1
        self.neighbours[a].push_back(b)
        self.neighbours[b].push_back(a)
        self.edge_count += 1
        if 2 * self.edge_count > self.edges.size():
            self.grow_edges()
        return True

    cdef int connect_below(self, int32_t upper, int32_t lower) except -1 nogil:
        if self.connect(upper, lower) and self.patience:
            self.below[upper].push_back(lower)
            self.above[lower] += 1
        return 0

    cdef int run(self, int64_t limit) except -1 nogil:
        """Eliminate until `work` passes the limit, and return whether the order is complete."""
        cdef int32_t count = self.degree.size(), vertex, other, i
        cdef int64_t degree
        cdef uint64_t key
        if self.order.empty() and self.heap.empty():
            for vertex in range(count):
                self.rank(vertex)
        while <int32_t>self.order.size() < count:
            if self.work > limit:
                return False
            pop_heap(self.heap.begin(), self.heap.end())
            key = self.heap.back()
            self.heap.pop_back()
            vertex = ~key & ((1 << VERTEX_BITS) - 1)
            if key != self.keys[vertex] or self.degree[vertex] == ELIMINATED:
                continue
            degree = self.degree[vertex]
            if degree > self.width and self.missing[vertex] and self.work + degree * degree > limit:
                # One such step can take seconds, so the caller sees the new width first, and may give up.
                self.width, self.keys[vertex] = degree, 0
                self.rank(vertex)
                return False
            self.eliminate(vertex)
        self.touched.resize(count)  # From here on it holds the position of each vertex.
        self.parent.assign(count, -1)
        for i in range(count):
            self.touched[self.order[i]] = i
        for vertex in range(count):
            for other in self.neighbours[vertex]:
                if self.parent[vertex] < 0 or self.touched[other] < self.touched[self.parent[vertex]]:
                    self.parent[vertex] = other
        return True

    cdef int eliminate(self, int32_t vertex) except -1 nogil:
        cdef int32_t degree = self.degree[vertex], i, j, other
        cdef int64_t apart
        self.forget_eliminated(vertex)
        self.touched.assign(self.neighbours[vertex].begin(), self.neighbours[vertex].end())
        for i in range(degree - 1, 0, -1):  # the newest neighbours lack the most edges
            if not self.missing[vertex]:
                break
            for j in range(i):
                self.connect(self.touched[i], self.touched[j])
        self.degree[vertex] = ELIMINATED
        for other in self.neighbours[vertex]:
            self.degree[other] -= 1
            self.around[other] -= self.weight[vertex]
            apart = self.around[other] - (self.around[vertex] - self.weight[other])  # not neighbours of the vertex
            self.missing[other] -= self.weight[vertex] * apart
            self.on_front[other] |= degree > EASY
        for other in self.below[vertex]:
            self.above[other] -= 1
        for other in self.touched:
            if other != vertex:
                self.rank(other)
        self.order.push_back(vertex)
        self.width = max(self.width, degree)
        self.work += 16 + 4 * degree
        return 0

    cdef void forget_eliminated(self, int32_t vertex) noexcept nogil:
        cdef int32_t other, kept = 0
        if <int32_t>self.neighbours[vertex].size() > self.degree[vertex]:
            for other in self.neighbours[vertex]:
                self.neighbours[vertex][kept] = other
                kept += self.degree[other] != ELIMINATED
            self.neighbours[vertex].resize(kept)

    cdef int rank(self, int32_t vertex) except -1 nogil:
        """Queue the vertex under its present score. Earlier entries stay in the heap, and are skipped."""
        cdef int64_t degree = self.degree[vertex]
        cdef uint64_t score = self.missing[vertex] + self.patience * self.above[vertex]
        cdef uint64_t tie = min(self.around[vertex], (1 << TIE_BITS) - 1)
        if self.sweeping and degree > EASY and not self.on_front[vertex]:
            score += 1 << (SCORE_BITS - 1)
        score = min(score, <uint64_t>(1 << SCORE_BITS) - 1)
        cdef uint64_t key = ~((score << TIE_BITS | tie) << VERTEX_BITS | <uint64_t>vertex)
        if key != self.keys[vertex]:
            self.keys[vertex] = key
            self.heap.push_back(key)
            push_heap(self.heap.begin(), self.heap.end())
        return 0

    cdef int grow_edges(self) except -1 nogil:
        cdef Words old
        cdef uint64_t edge
        old.swap(self.edges)
        fill(self.edges, 4 * old.size(), 0)
        for edge in old:
            if edge:
                slot_of(self.edges, edge)[0] = edge
        return 0

    cdef int64_t size_in_bytes(self) noexcept nogil:
        return 8 * (self.edges.size() + self.heap.size()) + 16 * self.edge_count + 64 * self.degree.size()
