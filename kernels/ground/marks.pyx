"""Lineage for "some two marked vertices are connected", or "are not", in one sweep over an undirected graph.

The gates say which vertices of the frontier are connected so far, and which are connected to a mark. They take only as
many combinations of values as the frontier has partitions with marked parts, however many vertices are marked. These
are the states of Hardy, Lucet and Limnios (2007). Two marks are connected if an edge ever joins their parts, and apart
if the part of one leaves the frontier without the other. All formulas share the gates for the partition.
"""

cimport cython

from ..base.common cimport FALSE, TRUE, fill


@cython.final
cdef class Sweep:
    def __init__(self, Equations system):
        self.system = system

    cdef int run(self, vector[Edge]& edges, Ints& order, vector[MarkedPair]& formulas) except -1 nogil:
        cdef vector[vector[Edge]] arriving
        cdef Ints position, missing
        cdef Edge edge
        cdef int32_t vertex, retiring
        cdef size_t i
        fill(position, order.size(), 0)
        fill(missing, order.size(), 0)
        arriving.resize(order.size())
        for i in range(order.size()):
            position[order[i]] = i
        for edge in edges:
            if position[edge.tail] > position[edge.head]:
                edge = Edge(edge.head, edge.tail, edge.guard)
            arriving[edge.head].push_back(edge)
            missing[edge.tail] += 1
            missing[edge.head] += 1
        self.start(&formulas, order.size())
        for vertex in order:
            self.enter(vertex)
            for retiring in range(1, -1, -1):  # The edges after which a neighbour leaves come first.
                for i in range(arriving[vertex].size()):
                    edge = arriving[vertex][i]
                    if edge.guard != FALSE and (missing[edge.tail] == 1 or not retiring):
                        arriving[vertex][i].guard = FALSE
                        self.link(self.place[edge.tail], self.place[vertex], edge.guard)
                        missing[vertex] -= 1
                        missing[edge.tail] -= 1
                        if not missing[edge.tail]:
                            self.leave(self.place[edge.tail])
            if not missing[vertex]:
                self.leave(self.place[vertex])
        self.closings.pop_back()
        for i in range(formulas.size()):
            formulas[i].literal = self.both(formulas[i].literal, self.any_of(self.witnesses[i]))
        return 0

    cdef int start(self, vector[MarkedPair]* formulas, int32_t count) except -1 nogil:
        cdef MarkedPair* formula
        cdef Progress* progress
        cdef int32_t vertex
        cdef size_t i
        self.formulas = formulas
        self.progress.resize(formulas.size())
        self.witnesses.clear()
        self.witnesses.resize(formulas.size())
        fill(self.place, count, 0)
        self.vacant.clear()
        self.closings.clear()
        for vertex in range(PLACES):
            self.vacant.push_back(vertex)
        for i in range(formulas.size()):
            formula, progress = &formulas[0][i], &self.progress[i]
            progress.closed, progress.certain, progress.overlapping = FALSE, 0, False
            for vertex in range(count):
                progress.overlapping |= formula.first[vertex] != FALSE and formula.second[vertex] != FALSE
                progress.certain += formula.first[vertex] == TRUE
        return 0

    cdef int enter(self, int32_t vertex) except -1 nogil:
        cdef int32_t place = self.vacant.back(), other
        cdef Progress* progress
        cdef size_t i
        self.vacant.pop_back()
        self.place[vertex] = place
        for other in self.frontier:
            self.connected[place][other] = self.connected[other][place] = FALSE
        self.connected[place][place] = TRUE
        self.frontier.push_back(place)
        for i in range(self.progress.size()):
            progress = &self.progress[i]
            progress.first[place] = self.formulas[0][i].first[vertex]
            progress.second[place] = self.formulas[0][i].second[vertex]
            progress.certain -= progress.first[place] == TRUE
            self.witnesses[i].push_back(self.both(progress.closed, progress.first[place]))
        return 0

    cdef int link(self, int32_t u, int32_t v, int32_t guard) except -1 nogil:
        """Add an edge between two places."""
        cdef int32_t[PLACES] near, joining, to_u, to_v
        cdef int32_t row, column, meeting, joined
        cdef Progress* progress
        cdef size_t i
        for row in self.frontier:
            to_u[row], to_v[row] = self.connected[row][u], self.connected[row][v]
            near[row] = self.either(to_u[row], to_v[row])
            joining[row] = self.both(guard, near[row])
        for i in range(self.progress.size()):
            progress = &self.progress[i]
            if not self.formulas[0][i].apart:
                meeting = self.either(
                    self.both(progress.first[u], progress.second[v]), self.both(progress.second[u], progress.first[v])
                )
                if progress.overlapping:  # Both marks of one part may be on one vertex.
                    meeting = self.both(meeting, to_u[v] ^ 1)
                self.witnesses[i].push_back(self.both(guard, meeting))
                self.spread(progress.second, u, v, joining)
            self.spread(progress.first, u, v, joining)
        for row in self.frontier:
            for column in self.frontier:
                if row < column and (to_u[row] | to_u[column]) != FALSE and (to_v[row] | to_v[column]) != FALSE:
                    joined = self.either(self.connected[row][column], self.both(joining[row], near[column]))
                    self.connected[row][column] = self.connected[column][row] = joined
        return self.system.charge(16 * self.frontier.size() * (self.frontier.size() + self.progress.size()))

    cdef int spread(self, int32_t* marks, int32_t u, int32_t v, const int32_t* joining) except -1 nogil:
        cdef int32_t marked = self.either(marks[u], marks[v]), row
        for row in self.frontier:
            marks[row] = self.either(marks[row], self.both(joining[row], marked))
        return 0

    cdef int leave(self, int32_t place) except -1 nogil:
        cdef Ints others, literals
        cdef int32_t other, alone, closing
        cdef Progress* progress
        cdef size_t i
        for other in self.frontier:
            if other != place:
                others.push_back(other)
                literals.push_back(self.connected[place][other])
        self.frontier.swap(others)
        self.vacant.push_back(place)
        alone = self.any_of(literals) ^ 1
        self.closings.push_back(alone)
        for i in range(self.progress.size()):
            progress = &self.progress[i]
            if self.formulas[0][i].apart:
                closing = self.both(alone, progress.first[place])
                literals.assign(1, TRUE if progress.certain else FALSE)
                for other in self.frontier:
                    literals.push_back(progress.first[other])
                self.witnesses[i].push_back(self.both(closing, self.any_of(literals)))
                if not progress.certain:
                    progress.closed = self.either(progress.closed, closing)
        return 0

    cdef int32_t both(self, int32_t a, int32_t b) except -1 nogil:
        cdef int32_t[2] inputs = [a, b]
        return self.system.lineage.conjoin(inputs, 2)

    cdef int32_t either(self, int32_t a, int32_t b) except -1 nogil:
        return self.both(a ^ 1, b ^ 1) ^ 1

    cdef int32_t any_of(self, Ints& literals) except -1 nogil:
        return self.system.lineage.disjoin(literals.data(), literals.size())
