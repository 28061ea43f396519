"""Checks on probability vectors, and the probability that no tuple of an exclusive group is present."""

from libc.float cimport DBL_EPSILON
from libc.math cimport fabs, sqrt
from libc.stdint cimport int32_t

from ..base.common cimport Floats, Ints, fill
from .sweeps cimport Rows, rows_of

import numpy as np

cdef enum:
    TALLIES = 8  # This many sums are kept apart, so that the C++ compiler can use vector instructions.


def all_within(const double[:, ::1] matrix, double least, double greatest):
    """Whether every cell lies in the range. NaN does not."""
    cdef Rows rows = rows_of(matrix)
    cdef double outside = 0, cell
    cdef double[TALLIES] tally
    cdef Py_ssize_t i, j, size = rows.count * rows.width
    with nogil:
        for j in range(TALLIES):
            tally[j] = 0
        for i in range(size // TALLIES):
            for j in range(TALLIES):
                cell = rows.cells[TALLIES * i + j]
                tally[j] += 0.0 if (cell >= least) & (cell <= greatest) else 1.0
        for i in range(size - size % TALLIES, size):
            outside += not least <= rows.cells[i] <= greatest
        for j in range(TALLIES):
            outside += tally[j]
    return not outside


def remainders(const double[:, ::1] present, const double[:, ::1] absent, const int32_t[::1] group, int32_t groups):
    """For each row and group, 1 less the group's probabilities. What their rounding alone could explain is 0."""
    result = np.empty((present.shape[0], groups))
    cdef double[:, ::1] left = result
    cdef Ints likeliest, sizes
    cdef Floats others, lost
    cdef Py_ssize_t row, i, g
    cdef double p, total, rest, noise
    with nogil:
        for row in range(present.shape[0]):
            fill(likeliest, groups, -1)
            fill(sizes, groups, 1)
            fill(others, groups, 0)
            fill(lost, groups, 0)
            for i in range(group.shape[0]):
                g = group[i]
                if g >= 0 and (likeliest[g] < 0 or present[row, i] > present[row, likeliest[g]]):
                    likeliest[g] = i
            for i in range(group.shape[0]):
                g, p = group[i], present[row, i]
                if g >= 0 and i != likeliest[g]:  # Neumaier's compensated sum
                    total = others[g] + p
                    lost[g] += (max(others[g], p) - total) + min(others[g], p)
                    others[g] = total
                    sizes[g] += 1
            for g in range(groups):
                i = likeliest[g]
                if i < 0:
                    left[row, g] = 1
                    continue
                rest = 1 - present[row, i] if absent is None else absent[row, i]
                noise = 1 if absent is None or rest == 1 - present[row, i] else rest
                noise *= DBL_EPSILON * (1 + sqrt(sizes[g]))  # the errors of a sum add up like a random walk
                rest = (rest - others[g]) - lost[g]
                left[row, g] = 0 if others[g] and fabs(rest) <= noise else rest
    return result
