"""Optimal probabilistic histograms, by dynamic programming on two levels.

After Cormode, Deligiannakis, Garofalakis and McGregor (VLDB 2009). The input is a matrix of items by values. A bucket
is a run of items, and a term is a run of values within a bucket: a rectangle that one height stands for. The inner
level finds a bucket's least cost for each number of terms; the outer level cuts the items into buckets and shares the
terms among them. A bucket grows one item at a time, so no rectangle is ever scanned.
"""

cimport cython
from libc.float cimport DBL_MIN
from libc.math cimport INFINITY, log
from libc.stdint cimport int32_t, int64_t, uint64_t
from libcpp.algorithm cimport fill as overwrite
from libcpp.vector cimport vector

from ..base.bits cimport count_bits
from ..base.budget cimport Budget, spend
from ..base.common cimport Floats, Ints, to_array

import numpy as np

# What a rectangle costs. The first two leave out a sum over cells that is the same for every histogram.
cdef enum:
    SQUARES = 0
    ENTROPY = 1
    DEVIATIONS = 2
    SPREAD = 3  # the only one whose costs combine by maximum
    TRANSPORT = 4

COSTS = {"squares": SQUARES, "entropy": ENTROPY, "deviations": DEVIATIONS, "spread": SPREAD, "transport": TRANSPORT}


cdef inline void relax(double* best, const double* before, double cost, Py_ssize_t count, bint worst) noexcept nogil:
    """Lower each of `best` to the matching `before` combined with `cost`."""
    cdef Py_ssize_t i
    cdef double total
    if worst:
        for i in range(count):
            total = before[i] if before[i] > cost else cost
            best[i] = total if total < best[i] else best[i]
    else:
        for i in range(count):
            total = before[i] + cost
            best[i] = total if total < best[i] else best[i]


cdef struct Median:
    int32_t rank, below  # how many cells lie below it
    double lower  # their sum


@cython.final
cdef class _Medians:
    """The median of each run of values, over a growing set of items. One more item moves each by a few cells.

    All cells are ranked, and a set of cells is a set of bits. Those of a run lie between two prefixes of the values.
    """
    cdef Py_ssize_t width
    cdef const double[:, ::1] cells
    cdef const int32_t[:, ::1] ranks
    cdef const double[::1] by_rank
    cdef const uint64_t[:, ::1] before  # before[v]: the cells of the values below v
    cdef vector[uint64_t] inside
    cdef vector[Median] of_run

    def __cinit__(self, cells, Budget budget):
        self.cells, self.width = cells, cells.shape[1]
        words = cells.size // 64 + 1
        budget.afford(8 * words * (self.width + 2) + 16 * (self.width + 1) * self.width + 32 * cells.size)
        order = np.argsort(cells, axis=None, kind="stable")
        self.by_rank, self.ranks = cells.ravel()[order], np.argsort(order).astype(np.int32).reshape(cells.shape)
        before, rank = np.zeros((self.width + 1, words), np.uint64), np.arange(cells.size, dtype=np.uint64)
        np.bitwise_or.at(before, (order % self.width + 1, rank >> 6), 1 << (rank & 63))
        self.before = np.bitwise_or.accumulate(before, out=before)

    cdef int clear(self) except -1 nogil:
        self.inside.assign(self.before.shape[1], 0)
        self.of_run.assign((self.width + 1) * self.width, Median(0, 0, 0))
        return 0

    cdef void add(self, Py_ssize_t item, Py_ssize_t size) noexcept nogil:
        """Add an item, after which there are `size` items."""
        cdef const int32_t* ranks = &self.ranks[item, 0]
        cdef const double* cells = &self.cells[item, 0]
        cdef Py_ssize_t start, stop, value, half
        cdef Median median
        cdef bint is_below
        for value in range(self.width):
            self.inside[ranks[value] >> 6] |= 1ULL << (ranks[value] & 63)
        for stop in range(1, self.width + 1):
            for start in range(stop):
                median, half = self.of_run[stop * self.width + start], size * (stop - start) >> 1
                if size == 1:
                    median.rank = self.above(-1, start, stop)
                for value in range(start, stop):
                    is_below = ranks[value] < median.rank
                    median.below += is_below
                    median.lower += is_below * cells[value]
                while median.below < half:
                    median.below += 1
                    median.lower += self.by_rank[median.rank]
                    median.rank = self.above(median.rank, start, stop)
                while median.below > half:
                    median.rank = self.beneath(median.rank, start, stop)
                    median.below -= 1
                    median.lower -= self.by_rank[median.rank]
                self.of_run[stop * self.width + start] = median

    cdef inline double discount(self, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t size) noexcept nogil:
        """What to take off the sum of a run's cells to leave the upper half less the lower half."""
        cdef const Median* median = &self.of_run[stop * self.width + start]
        return 2 * median.lower + (size * (stop - start) & 1) * self.by_rank[median.rank]

    cdef inline uint64_t word(self, Py_ssize_t place, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
        return self.inside[place] & (self.before[stop, place] ^ self.before[start, place])

    cdef inline int32_t above(self, int32_t rank, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
        cdef Py_ssize_t place = (rank + 1) >> 6
        cdef uint64_t bits = self.word(place, start, stop) & ~0ULL << ((rank + 1) & 63)
        while not bits:
            place += 1
            bits = self.word(place, start, stop)
        return 64 * place + count_bits(~bits & (bits - 1))

    cdef inline int32_t beneath(self, int32_t rank, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
        cdef Py_ssize_t place = rank >> 6, shift
        cdef uint64_t bits = self.word(place, start, stop) & ~(~0ULL << (rank & 63))
        while not bits:
            place -= 1
            bits = self.word(place, start, stop)
        for shift in range(6):  # set every bit below the highest
            bits |= bits >> (1 << shift)
        return 64 * place + count_bits(bits) - 1


@cython.final
cdef class _Transport:
    """The earth mover's distance, which on a line is the area between two cumulative distributions.

    Every term keeps its mass. So the summary's cumulative distribution meets the mean of the items' at the ends of each
    term and is straight in between, and the area over a term does not depend on the other terms.
    """
    cdef Py_ssize_t width, items
    cdef const double[::1] gaps  # from each value to the next
    cdef Floats ordered, sums  # For each value: the items' cumulative probabilities in order, and their running sums.
    cdef Ints below  # For each term and value: how many of those were below the summary's when last asked.

    def __cinit__(self, cells, gaps, Budget budget):
        self.items, self.width, self.gaps = cells.shape[0], cells.shape[1], gaps
        budget.afford(4 * self.width ** 3 + 32 * cells.size)
        self.ordered.resize(self.width * (self.items + 1))
        self.sums.resize(self.width * (self.items + 1))
        self.below.resize(self.width ** 3)

    cdef void add(self, const double* cells, Py_ssize_t size) noexcept nogil:
        """Add an item, after which there are `size` items."""
        cdef Py_ssize_t value, place
        cdef double cumulative = 0
        cdef double* ordered
        cdef double* sums
        for value in range(self.width):
            ordered, sums = &self.ordered[value * (self.items + 1)], &self.sums[value * (self.items + 1)]
            cumulative += cells[value]
            place = size - 1
            while place and ordered[place - 1] > cumulative:
                ordered[place], sums[place + 1] = ordered[place - 1], sums[place] + cumulative
                place -= 1
            ordered[place], sums[place + 1] = cumulative, sums[place] + cumulative

    cdef double area(self, Py_ssize_t start, Py_ssize_t stop, const double* totals, Py_ssize_t size) noexcept nogil:
        cdef double level = totals[start] / size, height = (totals[stop] - totals[start]) / (size * (stop - start))
        cdef double area = 0
        cdef int32_t* below = &self.below[(stop - 1) * self.width * self.width + start * self.width]
        cdef const double* ordered
        cdef const double* sums
        cdef Py_ssize_t value, count
        for value in range(start, stop):
            ordered, sums = &self.ordered[value * (self.items + 1)], &self.sums[value * (self.items + 1)]
            level, count = level + height, min(below[value], size)
            while count and ordered[count - 1] > level:
                count -= 1
            while count < size and ordered[count] < level:
                count += 1
            below[value] = count
            area += self.gaps[value] * (sums[size] - 2 * sums[count] + (2 * count - size) * level)
        return area


@cython.final
cdef class _Bucket:
    """A set of items, and the best ways to cut their values into terms."""
    cdef const double[:, ::1] cells
    cdef int kind
    cdef Py_ssize_t width, most_terms, size
    cdef Floats totals, lows, highs  # by value; totals run over all earlier values
    cdef Floats least  # least[v * (most_terms + 1) + t]: the first v values in t terms
    cdef Floats costs
    cdef _Medians medians
    cdef _Transport transport

    def __cinit__(self, cells, gaps, int kind, Py_ssize_t terms, Budget budget):
        self.cells, self.kind, self.width = cells, kind, cells.shape[1]
        self.most_terms = min(terms, self.width)
        self.least.assign((self.width + 1) * (self.most_terms + 1), INFINITY)
        self.least[0] = 0
        self.costs.resize(self.width)
        if kind == DEVIATIONS:
            self.medians = _Medians(cells, budget)
        elif kind == TRANSPORT:
            self.transport = _Transport(cells, gaps, budget)

    cdef int clear(self) except -1 nogil:
        self.size = 0
        self.totals.assign(self.width + 1, 0)
        self.lows.assign(self.width, INFINITY)
        self.highs.assign(self.width, -INFINITY)
        if self.kind == DEVIATIONS:
            self.medians.clear()
        return 0

    cdef void add(self, Py_ssize_t item) noexcept nogil:
        cdef Py_ssize_t value
        cdef double cell, total = 0
        self.size += 1
        for value in range(self.width):
            cell = self.cells[item, value]
            total += cell
            self.totals[value + 1] += total
            self.lows[value], self.highs[value] = min(self.lows[value], cell), max(self.highs[value], cell)
        if self.kind == DEVIATIONS:
            self.medians.add(item, self.size)
        elif self.kind == TRANSPORT:
            self.transport.add(&self.cells[item, 0], self.size)

    cdef void price(self, Py_ssize_t stop, double* costs) noexcept nogil:
        """The cost of the term from each earlier value up to `stop`."""
        cdef Py_ssize_t start
        cdef double total, low = INFINITY, high = -INFINITY
        if self.kind == SQUARES:
            for start in range(stop):
                total = self.totals[stop] - self.totals[start]
                costs[start] = -total * total / (self.size * (stop - start))
        elif self.kind == ENTROPY:
            for start in range(stop):
                total = self.totals[stop] - self.totals[start]
                costs[start] = -total * log(max(total / (self.size * (stop - start)), DBL_MIN))
        elif self.kind == SPREAD:
            for start in range(stop - 1, -1, -1):
                low, high = min(low, self.lows[start]), max(high, self.highs[start])
                costs[start] = high - low
        elif self.kind == TRANSPORT:
            for start in range(stop):
                costs[start] = self.transport.area(start, stop, self.totals.data(), self.size)
        else:
            for start in range(stop):
                costs[start] = self.totals[stop] - self.totals[start] - self.medians.discount(start, stop, self.size)

    cdef const double* solve(self) noexcept nogil:
        """The least cost by number of terms."""
        cdef Py_ssize_t start, stop, stride = self.most_terms + 1
        cdef double* least = self.least.data()
        cdef double* row
        cdef bint worst = self.kind == SPREAD
        for stop in range(1, self.width + 1):
            self.price(stop, self.costs.data())
            row = least + stop * stride
            overwrite(row + 1, row + stride, INFINITY)
            row[1] = self.costs[0]
            for start in range(1, stop):
                relax(row + 2, least + start * stride + 1, self.costs[start], min(start, stride - 2), worst)
        return least + self.width * stride

    cdef double combine(self, double a, double b) noexcept nogil:
        return max(a, b) if self.kind == SPREAD else a + b

    cdef Py_ssize_t last_cut(self, Py_ssize_t stop, Py_ssize_t terms) noexcept nogil:
        """After `solve`: where the last of these terms starts."""
        cdef Py_ssize_t start, cut = 0
        cdef double cost, best = INFINITY
        self.price(stop, self.costs.data())
        for start in range(stop):
            cost = self.combine(self.least[start * (self.most_terms + 1) + terms - 1], self.costs[start])
            if cost < best:
                best, cut = cost, start
        return cut


def best_terms(cells, gaps, str cost, Py_ssize_t terms, Budget budget):
    """At most this many rectangles that cover the matrix at least cost: rows (item, item stop, value, value stop).

    `gaps` has the distance from each value to the next.
    """
    cdef Py_ssize_t items = cells.shape[0], stride = terms + 1, start, stop, used, left, cut = 0, share = 0
    budget.afford(8 * (items + cells.shape[1] + 2) * stride)
    cdef _Bucket bucket = _Bucket(cells, gaps, COSTS[cost], terms, budget)
    cdef Floats least  # least[i * stride + t]: the first i items in at most t terms
    cdef Ints found
    cdef const double* costs
    cdef double best, total
    cdef int64_t since_poll = 0, work = bucket.width ** 3 + bucket.most_terms * terms
    with nogil:
        least.assign((items + 1) * stride, INFINITY)
        overwrite(least.data(), least.data() + stride, 0.0)
        for stop in range(1, items + 1):
            bucket.clear()
            for start in range(stop - 1, -1, -1):
                bucket.add(start)
                costs = bucket.solve()
                for used in range(1, bucket.most_terms + 1):
                    relax(
                        &least[stop * stride + used], &least[start * stride], costs[used], stride - used,
                        bucket.kind == SPREAD,
                    )
                spend(budget, &since_poll, work)

        # Retrace the choices from the last item back.
        stop, left = items, terms
        while stop:
            best = INFINITY
            bucket.clear()
            for start in range(stop - 1, -1, -1):
                bucket.add(start)
                costs = bucket.solve()
                for used in range(min(bucket.most_terms, left), 0, -1):
                    total = bucket.combine(least[start * stride + left - used], costs[used])
                    if total <= best:  # Ties go to the widest bucket and the fewest terms.
                        best, cut, share = total, start, used
                spend(budget, &since_poll, work)
            bucket.clear()
            for start in range(stop - 1, cut - 1, -1):
                bucket.add(start)
            bucket.solve()
            start = bucket.width
            for used in range(share, 0, -1):
                found.push_back(start)
                start = bucket.last_cut(start, used)
                found.push_back(start)
                found.push_back(stop)
                found.push_back(cut)
            stop, left = cut, left - share
    return to_array(found)[::-1].reshape(-1, 4)
