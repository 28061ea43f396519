"""Worlds that satisfy a d-DNNF: the two likeliest, and samples. Each is a pass up and a trace down.

A state is a leaf literal, and a variable is a run of states. A cost is minus the logarithm of a weight. Costs are
taken relative to the variable's best state (or to its total), so a branch that skips a variable pays nothing for it.
By determinism, different traces reach different worlds.
"""

cimport cython
from libc.math cimport INFINITY, exp, log
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memcpy
from libcpp.random cimport mt19937_64

from ..base.budget cimport Budget, spend
from ..base.common cimport FALSE, FIRST_LEAF, SUM, TRUE, Bytes, Floats, Ints, fill
from ..base.graph cimport Graph
from .cells cimport Cells

import numpy as np

cdef enum:
    LANES = 8  # rows that go through a pass together: one cache line for each literal


@cython.final
cdef class Worlds:
    """Of a decomposable graph of PRODUCT and SUM gates. A world comes back as flags for the first `tuples`."""
    cdef Graph graph
    cdef Cells cells
    cdef Budget budget
    cdef int32_t root
    cdef readonly int32_t tuples
    cdef const int32_t[::1] offsets, states
    cdef const double[::1] costs
    cdef Ints variable_of  # by literal
    cdef Floats best, gap  # by literal: the least cost, and how much more the next trace costs
    cdef Ints chosen, runner_up, stack  # the first two by variable
    cdef Bytes traced

    def __init__(
        self,
        Graph graph,
        int32_t root,
        int32_t tuples,
        const int32_t[::1] offsets,
        const int32_t[::1] states,
        const double[::1] costs,
        Budget budget,
        contractions=None,
    ):
        """`costs` goes by literal. Every variable has at least two states.

        The root may be a cell of the `contractions`, whose entries are literals of the graph.
        """
        self.graph, self.root, self.tuples, self.budget = graph, root, tuples, budget
        self.offsets, self.states, self.costs = offsets, states, costs
        cdef int32_t variable, i
        cdef int64_t literals = 2 * <int64_t>graph.end()
        if contractions is not None:
            self.cells = Cells(*contractions, literals, budget)
            literals += self.cells.count
        budget.afford(graph.size_in_bytes() + 16 * literals + <int64_t>8 * graph.inputs.size())
        fill(self.variable_of, 2 * graph.first_gate, -1)
        fill(self.best, literals, 0)
        fill(self.gap, literals, 0)
        fill(self.chosen, offsets.shape[0] - 1, 0)
        fill(self.runner_up, offsets.shape[0] - 1, 0)
        for variable in range(offsets.shape[0] - 1):
            for i in range(offsets[variable], offsets[variable + 1]):
                self.variable_of[states[i]] = variable

    def likeliest(self, present, absent, bint second=False):
        """(cost, world) for the best world, or the second best, with these tuples present and absent; or None."""
        cdef int32_t position, variable, i, flipped = -1
        cdef double cost, extra
        for i in range(2 * FIRST_LEAF, 2 * self.graph.first_gate):
            self.best[i] = self.costs[i]
        for position in absent:
            self.best[2 * (FIRST_LEAF + position)] = INFINITY
        for position in present:
            variable = self.variable_of[2 * (FIRST_LEAF + position)]
            for i in range(self.offsets[variable], self.offsets[variable + 1]):
                if self.states[i] != 2 * (FIRST_LEAF + position):
                    self.best[self.states[i]] = INFINITY
        self.budget.check()
        with nogil:
            cost = self.rank_states()
            if cost < INFINITY:
                self.minimise()
                cost += self.best[self.root]
        if cost == INFINITY:
            return None
        self.trace(False)
        if second:  # another trace, or this one with a variable that it skips in its next best state
            extra = self.gap[self.root]
            for variable in range(<int32_t>self.chosen.size()):
                if not self.traced[variable] and self.best[self.runner_up[variable]] < extra:
                    extra, flipped = self.best[self.runner_up[variable]], variable
            if extra == INFINITY:
                return None
            cost += extra
            if flipped >= 0:
                self.chosen[flipped] = self.runner_up[flipped]
            else:
                self.rank_states()
                self.trace(True)
        world = np.zeros(self.tuples, bool)
        self.write(world.view(np.uint8))
        return cost, world

    def likeliest_of_each(self, const double[:, ::1] costs, uint8_t[:, ::1] worlds):
        """Fill rows of zeros with the best world under each row of costs, and return the cost of each.

        A row has the cost of each of the first `tuples`, which must be whole groups. The other costs stay as they are.
        """
        if self.cells is not None:
            raise ValueError("a batch of costs needs gates, not contractions")
        result = np.empty(costs.shape[0])
        cdef double[::1] totals = result
        cdef Floats lanes
        cdef Ints varied
        cdef double fixed
        cdef int32_t variable, literal, lane
        cdef int64_t work = 0
        cdef Py_ssize_t block, row
        self.budget.afford(<int64_t>16 * LANES * self.graph.end())
        with nogil:
            for literal in range(2 * FIRST_LEAF, 2 * self.graph.first_gate):
                self.best[literal] = self.costs[literal]
            for literal in range(2 * FIRST_LEAF, 2 * (FIRST_LEAF + self.tuples), 2):
                self.best[literal] = 0
                if varied.empty() or varied.back() != self.variable_of[literal]:
                    varied.push_back(self.variable_of[literal])
            fixed = self.rank_states()
            fill(lanes, 2 * LANES * <size_t>self.graph.end(), 0)
            for row in range(2 * LANES * <Py_ssize_t>self.graph.first_gate):
                lanes[row] = self.best[row // LANES]
            for block in range((costs.shape[0] + LANES - 1) // LANES):
                spend(self.budget, &work, 2 * self.graph.inputs.size() + self.tuples)
                for row in range(block * LANES, min((block + 1) * LANES, costs.shape[0])):
                    totals[row] = fixed
                    for variable in varied:
                        totals[row] += self.set_costs(variable, &costs[row, 0], lanes.data() + row % LANES)
                self.minimise_lanes(lanes.data())
                for row in range(block * LANES, min((block + 1) * LANES, costs.shape[0])):
                    lane = row % LANES
                    totals[row] += lanes[LANES * <size_t>self.root + lane]
                    if totals[row] < INFINITY:
                        self.trace_lane(lanes.data() + lane, varied, &worlds[row, 0])
        return result

    cdef inline double set_costs(self, int32_t variable, const double* costs, double* lane) noexcept nogil:
        """Give a group its costs, relative to the least, and return that. Its first state is that none is present."""
        cdef double least = INFINITY
        cdef int32_t i
        for i in range(self.offsets[variable] + 1, self.offsets[variable + 1]):
            least = min(least, costs[(self.states[i] >> 1) - FIRST_LEAF])
        for i in range(self.offsets[variable] + 1, self.offsets[variable + 1] if least < INFINITY else 0):
            lane[LANES * <size_t>self.states[i]] = costs[(self.states[i] >> 1) - FIRST_LEAF] - least
        return least

    cdef void minimise_lanes(self, double* lanes) noexcept nogil:
        cdef double[LANES] best
        cdef const double* below
        cdef const int32_t* inputs
        cdef int32_t node, i, lane
        for node in range(self.graph.first_gate, self.graph.end()):
            inputs = self.graph.inputs_of(node)
            memcpy(best, lanes + LANES * <size_t>inputs[0], sizeof(best))
            for i in range(1, self.graph.arity(node)):
                below = lanes + LANES * <size_t>inputs[i]
                if self.is_sum(node):
                    for lane in range(LANES):
                        best[lane] = min(best[lane], below[lane])
                else:
                    for lane in range(LANES):
                        best[lane] += below[lane]
            memcpy(lanes + 2 * LANES * <size_t>node, best, sizeof(best))

    cdef int trace_lane(self, const double* lane, Ints& varied, uint8_t* world) except -1 nogil:
        cdef int32_t literal, variable, i
        cdef const int32_t* inputs
        fill(self.traced, self.chosen.size(), False)
        self.stack.assign(1, self.root)
        while not self.stack.empty():
            literal = self.stack.back()
            self.stack.pop_back()
            if not self.graph.is_gate(literal):
                if FIRST_LEAF <= literal >> 1 < FIRST_LEAF + self.tuples:
                    world[(literal >> 1) - FIRST_LEAF] = self.traced[self.variable_of[literal]] = True
                continue
            inputs = self.graph.inputs_of(literal >> 1)
            if not self.is_sum(literal >> 1):
                self.stack.insert(self.stack.end(), inputs, inputs + self.graph.arity(literal >> 1))
                continue
            while lane[LANES * <size_t>inputs[0]] != lane[LANES * <size_t>literal]:
                inputs += 1
            self.stack.push_back(inputs[0])
        for variable in varied:
            if not self.traced[variable]:
                i = self.offsets[variable] + 1
                while lane[LANES * <size_t>self.states[i]] != 0:
                    i += 1
                world[(self.states[i] >> 1) - FIRST_LEAF] = True
        return 0

    cdef double rank_states(self) noexcept nogil:
        """Choose each variable's best state, make costs relative to it, and return what that takes off."""
        cdef int32_t variable, i, first, second
        cdef double least, total = 0
        for variable in range(<int32_t>self.chosen.size()):
            first, second = self.states[self.offsets[variable]], -1
            for i in range(self.offsets[variable] + 1, self.offsets[variable + 1]):
                if self.best[self.states[i]] < self.best[first]:
                    first, second = self.states[i], first
                elif second < 0 or self.best[self.states[i]] < self.best[second]:
                    second = self.states[i]
            self.chosen[variable], self.runner_up[variable], least = first, second, self.best[first]
            total += least
            if least == INFINITY:
                least = 0
            for i in range(self.offsets[variable], self.offsets[variable + 1]):
                self.best[self.states[i]] -= least
                self.gap[self.states[i]] = INFINITY
        self.best[FALSE], self.best[TRUE], self.gap[FALSE], self.gap[TRUE] = INFINITY, 0, INFINITY, INFINITY
        return total

    cdef int minimise(self) except -1 nogil:
        cdef int32_t node, i, below
        cdef double first, gap
        cdef int64_t work = 0
        for node in range(self.graph.first_gate, self.graph.end()):
            spend(self.budget, &work, 1)
            first, gap = INFINITY if self.is_sum(node) else 0, INFINITY
            for i in range(self.graph.arity(node)):
                below = self.graph.inputs_of(node)[i]
                if not self.is_sum(node):
                    first, gap = first + self.best[below], min(gap, self.gap[below])
                elif self.best[below] < first:
                    first, gap = self.best[below], min(first - self.best[below], self.gap[below])
                elif self.best[below] < INFINITY:
                    gap = min(gap, self.best[below] - first)
            self.best[2 * node], self.gap[2 * node] = first, gap
        return 0 if self.cells is None else self.cells.weigh(self.best.data(), self.gap.data())

    cdef int trace(self, bint second) except -1 nogil:
        """Follow the best trace, or the next. The stack holds literals, negative where the next trace is wanted."""
        cdef int32_t literal, node, i, first, rival
        cdef const int32_t* inputs
        fill(self.traced, self.chosen.size(), False)
        self.stack.assign(1, -self.root if second else self.root)
        while not self.stack.empty():
            second, literal = self.stack.back() < 0, max(self.stack.back(), -self.stack.back())
            self.stack.pop_back()
            if literal >> 1 >= self.graph.end():
                self.cells.follow(literal, second, self.best.data(), self.gap.data(), self.stack)
                continue
            if not self.graph.is_gate(literal):
                if literal != TRUE:
                    self.chosen[self.variable_of[literal]], self.traced[self.variable_of[literal]] = literal, True
                continue
            node = literal >> 1
            inputs, first, rival = self.graph.inputs_of(node), 0, -1
            if not self.is_sum(node):
                for i in range(self.graph.arity(node)):
                    first = i if self.gap[inputs[i]] < self.gap[inputs[first]] else first
                for i in range(self.graph.arity(node)):
                    self.stack.push_back(-inputs[i] if second and i == first else inputs[i])
                continue
            for i in range(1, self.graph.arity(node)):
                if self.best[inputs[i]] < self.best[inputs[first]]:
                    first, rival = i, first
                elif rival < 0 or self.best[inputs[i]] < self.best[inputs[rival]]:
                    rival = i
            if second and self.best[inputs[rival]] - self.best[inputs[first]] <= self.gap[inputs[first]]:
                self.stack.push_back(inputs[rival])
            else:
                self.stack.push_back(-inputs[first] if second else inputs[first])
        return 0

    def sample(self, uint8_t[:, ::1] worlds, uint64_t seed):
        """Fill rows of zeros with independent draws, or return False if no world has any weight."""
        cdef mt19937_64 generator = mt19937_64(seed)
        cdef Floats shares, state_shares
        cdef int32_t variable, node, start, count, i
        cdef int64_t work = 0
        cdef Py_ssize_t row
        with nogil:
            fill(shares, self.graph.inputs.size(), 0)
            fill(state_shares, self.states.shape[0], 0)
            for i in range(2 * FIRST_LEAF, 2 * self.graph.first_gate):
                self.best[i] = self.costs[i]
            self.best[FALSE], self.best[TRUE] = INFINITY, 0
            for variable in range(<int32_t>self.chosen.size()):
                start, count = self.offsets[variable], self.offsets[variable + 1] - self.offsets[variable]
                self.share_out(&self.states[start], count, &state_shares[start])
            for node in range(self.graph.first_gate, self.graph.end()):
                start, count = self.graph.offsets[node - self.graph.first_gate], self.graph.arity(node)
                spend(self.budget, &work, 4 * count)
                self.best[2 * node] = 0
                if self.is_sum(node):
                    self.best[2 * node] = self.share_out(self.graph.inputs_of(node), count, &shares[start])
                for i in range(0 if self.is_sum(node) else count):
                    self.best[2 * node] += self.best[self.graph.inputs_of(node)[i]]
            if self.cells is not None:
                self.cells.weigh(self.best.data(), NULL)
            for row in range(worlds.shape[0] if self.best[self.root] < INFINITY else 0):
                fill(self.traced, self.chosen.size(), False)
                self.stack.assign(1, self.root)
                while not self.stack.empty():
                    i, node = self.stack.back(), self.stack.back() >> 1
                    self.stack.pop_back()
                    if node < self.graph.first_gate:
                        if i != TRUE:
                            self.chosen[self.variable_of[i]], self.traced[self.variable_of[i]] = i, True
                    elif node >= self.graph.end():
                        self.cells.draw(i, uniform(generator), self.best.data(), self.stack)
                    elif self.is_sum(node):
                        i = draw(generator, &shares[self.graph.offsets[node - self.graph.first_gate]])
                        self.stack.push_back(self.graph.inputs_of(node)[i])
                    else:
                        for i in range(self.graph.arity(node)):
                            self.stack.push_back(self.graph.inputs_of(node)[i])
                self.draw_untraced(generator, state_shares.data())
                self.write(worlds[row])
                spend(self.budget, &work, 4 * self.chosen.size() + 1)
        return self.best[self.root] < INFINITY

    cdef void draw_untraced(self, mt19937_64& generator, const double* shares) noexcept nogil:
        cdef const int32_t* offsets = &self.offsets[0]
        cdef const int32_t* states = &self.states[0] if self.states.shape[0] else NULL
        cdef const uint8_t* traced = self.traced.data()
        cdef int32_t* chosen = self.chosen.data()
        cdef int32_t variable
        for variable in range(<int32_t>self.chosen.size()):
            if not traced[variable]:
                chosen[variable] = states[offsets[variable] + draw(generator, shares + offsets[variable])]

    cdef double share_out(self, const int32_t* literals, int32_t count, double* shares) noexcept nogil:
        """The cost of the sum of these literals. `shares` gets their running shares of it, which end at exactly 1."""
        cdef double least = INFINITY, total = 0
        cdef int32_t i
        for i in range(count):
            least = min(least, self.best[literals[i]])
        if least == INFINITY:
            return least
        for i in range(count):
            total += exp(least - self.best[literals[i]])
            shares[i] = total
        for i in range(count):
            shares[i] /= total
        return least - log(total)

    cdef void write(self, uint8_t[::1] world) noexcept nogil:
        cdef int32_t state, tuples = self.tuples
        for state in self.chosen:
            if not state & 1 and (state >> 1) - FIRST_LEAF < tuples:
                world[(state >> 1) - FIRST_LEAF] = True

    cdef inline bint is_sum(self, int32_t node) noexcept nogil:
        return self.graph.kinds[node - self.graph.first_gate] == SUM


cdef inline double uniform(mt19937_64& generator) noexcept nogil:
    return (<uint64_t>generator() >> 11) / <double>(<uint64_t>1 << 53)


cdef inline int32_t draw(mt19937_64& generator, const double* shares) noexcept nogil:
    cdef double point = uniform(generator)
    cdef int32_t i = 0
    while shares[i] <= point:
        i += 1
    return i
