"""Bounds on the probability of every node of lineage, from those of tuples that may be correlated in any way.

A tuple's *home* is the component of the conditions that it lies in, so tuples with different homes are independent.
A conjunction whose inputs each keep to a home of their own is a product. Any other lies within
Fréchet's bounds.
"""

from libc.stdint cimport int32_t

from ..base.common cimport FIRST_LEAF, Ints, fill
from ..base.graph cimport Graph

import numpy as np

cdef enum:
    SEVERAL = 0


def intervals(Graph lineage, const double[::1] chances, const int32_t[::1] homes, double slack):
    """(lower, upper) by literal. A home is the number of some node, and a tuple's chance may err by `slack`."""
    lowers, uppers = np.zeros(2 * <size_t>lineage.end()), np.zeros(2 * <size_t>lineage.end())
    cdef double[::1] lower = lowers, upper = uppers
    cdef Ints home, met_at
    cdef int32_t node, i, literal
    cdef double low, high, least, missing
    cdef bint apart
    with nogil:
        fill(home, lineage.end(), SEVERAL)
        fill(met_at, lineage.end(), 0)
        lower[1] = upper[1] = 1
        for node in range(FIRST_LEAF, lineage.end()):
            if node < lineage.first_gate:
                low = high = chances[node - FIRST_LEAF]
                home[node] = homes[node - FIRST_LEAF]
            else:
                low, high, least, missing, apart, met_at[SEVERAL] = 1, 1, 1, 0, True, node
                for i in range(lineage.arity(node)):
                    literal = lineage.inputs_of(node)[i]
                    low, high = low * lower[literal], high * upper[literal]
                    least, missing = min(least, upper[literal]), missing + upper[literal ^ 1]
                    apart &= met_at[home[literal >> 1]] != node
                    met_at[home[literal >> 1]] = node
                    home[node] = home[literal >> 1] if not i or home[node] == home[literal >> 1] else SEVERAL
                if not apart:
                    low, high = 1 - missing, least
            low, high = max(low - slack, 0), min(high + slack, 1)
            lower[2 * node], upper[2 * node], lower[2 * node + 1], upper[2 * node + 1] = low, high, 1 - high, 1 - low
    return lowers, uppers
