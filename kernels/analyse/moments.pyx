"""The mean and the variance of a sum over the true leaves of a circuit, from one forward pass."""

from libc.math cimport log
from libc.stdint cimport int32_t, int64_t
from libcpp.vector cimport vector

from ..base.budget cimport Budget, spend
from ..base.common cimport FIRST_LEAF
from ..base.graph cimport Graph
from ..evaluate.passes cimport Direct, forward_gate, set_constants
from ..evaluate.semirings cimport STEP, Moments, widened

import numpy as np


def weigh(
    Graph circuit, const int32_t[::1] roots, const double[:, ::1] weights, const double[::1] amounts, Budget budget
):
    """Three rows: the logarithm of each root's weight, and the mean and variance of the sum where the root is true.

    `weights` has a row (true, false) for each leaf. Wherever a root is true, the other leaves must determine each leaf
    that has an amount: then no branch that counts skips one, and the circuit need not be smooth.
    """
    cdef vector[Moments] values  # by literal
    cdef Moments found
    cdef int32_t node, count
    cdef int64_t work = 0
    cdef Py_ssize_t i
    if not weights.shape[0] == amounts.shape[0] == circuit.first_gate - FIRST_LEAF:
        raise ValueError("each leaf needs its weights and its amount")
    budget.afford(2 * <int64_t>circuit.end() * sizeof(Moments))
    result = np.empty((3, roots.shape[0]))
    cdef double[:, ::1] out = result
    with nogil:
        values.resize(2 * circuit.end())
        set_constants(values.data())
        for i in range(weights.shape[0]):
            values[2 * (FIRST_LEAF + i)] = Moments(widened(weights[i, 0]), amounts[i], 0)
            values[2 * (FIRST_LEAF + i) + 1] = Moments(widened(weights[i, 1]), 0, 0)
        for node in range(circuit.first_gate, circuit.end()):
            count = circuit.arity(node)
            spend(budget, &work, 8 * count)
            forward_gate(
                circuit.kind(node), circuit.inputs_of(node), count, values.data(), Direct(0, NULL, NULL),
                &values[2 * node], 0,
            )
        for i in range(roots.shape[0]):
            found = values[roots[i]]
            out[0, i] = log(found.weight.mantissa) + found.weight.steps * log(STEP)
            out[1, i], out[2, i] = found.mean, found.variance
    return result
