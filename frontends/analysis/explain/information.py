"""Which tuple to check next: how much learning its truth would reduce the uncertainty of the answers.

For one answer that is their mutual information, which follows from their two probabilities and their covariance. The
covariance is the answer's derivative by the logarithm of the tuple's weight, so the gradient has it for every tuple.
"""

from __future__ import annotations

import numpy as np

from lineagec.compiler.errors import Error
from lineagec.compiler.evaluate.circuit import Circuit
from lineagec.compiler.model.literals import Floats, Ints
from lineagec.compiler.model.tuples import INDEPENDENT
from lineagec.compiler.worlds import chances


def information(circuit: Circuit) -> tuple[Ints, Floats]:
    """The tuples that the answers depend on, and for each the bits that it tells, summed over the answers."""
    tuples = circuit.tuples
    if tuples.scale is not None:
        raise Error("information needs probabilities, and these are the weights of a count")
    evaluation, (p, not_p, _) = circuit.evaluate(), chances(tuples)
    slopes = evaluation.gradient.tocoo()
    answer, column = slopes.row.astype(np.int64), slopes.col
    covariance = slopes.data * p[column] * not_p[column]
    if tuples.group_count and len(grouped := np.flatnonzero(tuples.group[column] != INDEPENDENT)):
        own, slope = p[column[grouped]], slopes.data[grouped]
        pair = np.unique(answer[grouped] * tuples.group_count + tuples.group[column[grouped]], return_inverse=True)[1]
        covariance[grouped] = own * (slope - np.bincount(pair, own * slope)[pair])
    holds, present = evaluation.probability[answer], evaluation.posterior[column]
    absent = 1 - present if circuit.conditioned else not_p[column]
    nats = sum(
        _divergence(row * cell, covariance * row_sign * sign)
        for row, row_sign in ((holds, 1), (1 - holds, -1))
        for cell, sign in ((present, 1), (absent, -1))
    )
    listed = np.unique(column)
    return listed, np.bincount(column, np.minimum(nats / np.log(2), 1), len(tuples))[listed].astype(float)


def _divergence(independent: Floats, excess: Floats) -> Floats:
    """One cell's term of the mutual information, in a form that is never negative, so that no terms cancel."""
    from scipy.special import xlog1py

    ratio = np.divide(excess, independent, out=np.zeros_like(excess), where=independent > 0).clip(min=-1)
    return np.asarray(independent * (xlog1py(1 + ratio, ratio) - ratio).clip(min=0))
