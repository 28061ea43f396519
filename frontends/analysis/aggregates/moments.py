"""The exact mean and variance of an aggregate of any real numbers, without its distribution.

Both add up over the independent parts of a sum S. An average divides S by the number N of rows that hold, and 1 / N is
the integral of exp(-t N) over t. So its moments are integrals over those of S where each row that holds scales the
weight of a world by exp(-t).
"""

from __future__ import annotations

from collections.abc import Iterator
from math import log

import numpy as np

from lineagec.compiler.limits import current
from lineagec.compiler.model.lineage import Lineage
from lineagec.compiler.model.literals import Column, Floats, Ints
from lineagec.kernels.analyse.moments import weigh

from .convolution import outcomes
from .parts import Contributions, choices, indicated, split

# The trapezoid rule after the substitution t = exp(s - exp(-s)) / n. With this step and these margins it gives 1 / N
# and 1 / N^2 to twelve digits for every N up to n, as the tests check.
_STEP, _MARGIN = 0.25, 3.6


class _Sums:
    """The sum of each group, compiled once for any values and any t."""

    def __init__(self, lineage: Lineage, group: Ints, groups: int) -> None:
        self._groups, self._parts = groups, split(lineage, Contributions(group, lineage.roots, np.arange(len(group))))
        self._choices = choices(lineage, self._parts.exclusive, None)
        self._choice = np.searchsorted(self._choices.parts, self._parts.exclusive.owner)
        self._indicated = indicated(lineage, self._parts.tangled, None) if len(self._parts.tangled.owner) else None
        self._untilted: Floats | None = None

    def at(self, values: Floats, t: float = 0) -> tuple[Floats, Floats, Floats]:
        """By group: the logarithm of the mean of exp(-t N), and the mean and variance of S under those weights."""
        current().check()
        logs, means, variances = by_part = np.zeros((3, len(self._parts.group)))
        (parts, holds, none), choice, own = self._choices, self._choice, values[self._parts.exclusive.value]
        tilted = holds * np.exp(-t)
        total = none + np.bincount(choice, tilted, len(parts))
        mean = np.bincount(choice, tilted * own, len(parts)) / total
        spread = np.bincount(choice, tilted * (own - mean[choice]) ** 2, len(parts)) + none * mean**2
        logs[parts], means[parts], variances[parts] = np.log(total), mean, spread / total
        if self._indicated is not None:
            parts, circuit, indicators, weights = self._indicated
            weights, amounts = weights.copy(), np.zeros(len(weights))
            amounts[indicators] = values[self._parts.tangled.value]
            if self._untilted is None:
                self._untilted = weigh(circuit.graph, circuit.roots, weights, amounts, current().budget())[0]
            weights[indicators, 0] *= np.exp(-t)
            by_part[:, parts] = weigh(circuit.graph, circuit.roots, weights, amounts, current().budget())
            logs[parts] -= self._untilted
        logs, means, variances = (np.bincount(self._parts.group, each, self._groups).astype(float) for each in by_part)
        return logs, means, variances


def mean_and_variance(
    lineage: Lineage, group: Ints, groups: int, function: str, values: Column
) -> tuple[Floats, Floats]:
    """The moments of "sum", "avg", "min" or "max". Each answer is a row with a group and a value, or NaN for none.

    An empty sum is 0. The others are given that some row holds, and NaN where none can.
    """
    valued = np.flatnonzero(~np.isnan(values := np.asarray(values, float)))
    lineage, group, values = lineage.take(valued), group[valued], values[valued]
    if function == "sum":
        return _Sums(lineage, group, groups).at(values)[1:]
    with np.errstate(invalid="ignore", divide="ignore"):
        if function == "avg":
            return _of_averages(_Sums(lineage, group, groups), group, values)
        found = outcomes(lineage, group, groups, function, values)
        owner, p = found.owner, found.probabilities
        some = np.bincount(owner, p, groups)
        mean = np.bincount(owner, p * found.values, groups) / some
        return mean, np.bincount(owner, p * (found.values - mean[owner]) ** 2, groups) / some


def _of_averages(sums: _Sums, group: Ints, values: Floats) -> tuple[Floats, Floats]:
    def integrals(amounts: Floats) -> tuple[Floats, Floats]:
        """The means of S / N and of its square, where no row counts as 0."""
        first = second = np.zeros(1)
        for t, weight in _quadrature(np.bincount(group).max(initial=1)):
            logs, mean, variance = sums.at(amounts, t)
            share = weight * np.exp(logs)
            first, second = first + share * mean, second + share * t * (variance + mean**2)
        return first, second

    # Values are measured from a mean that is close to the right one, or the variance would be a difference of squares.
    ones = np.ones(len(values))
    some, centre = integrals(ones)[0], sums.at(values)[1] / sums.at(ones)[1]
    first, second = integrals(values - np.nan_to_num(centre)[group])
    return centre + first / some, (second / some - (first / some) ** 2).clip(min=0)


def independent_average(group: Ints, groups: int, p: Floats, copies: Floats, totals: Floats) -> Floats:
    """[groups, columns]: the expected average of independent rows, given that some row holds.

    Entry j stands for `copies[j, c]` rows of probability `p[j]`, whose values in column c add up to `totals[j, c]`.
    """
    from scipy.sparse import csr_array

    by_group = csr_array((np.ones(len(group)), (group, np.arange(len(group)))), (groups, len(group)))
    weighted, some = np.zeros((2, groups, copies.shape[1]))
    for t, weight in _quadrature(copies.sum(axis=0).max(initial=1)):
        current().check()
        kept = (1 - p) + p * np.exp(-t)
        logs = np.where(kept > 0.5, np.log1p((p * np.expm1(-t)).clip(min=-0.5)), np.log(kept))[:, None]
        share, holds = weight * np.exp(by_group @ (copies * logs)), (p * np.exp(-t) / kept)[:, None]
        weighted += share * (by_group @ (totals * holds))
        some += share * (by_group @ (copies * holds))
    with np.errstate(invalid="ignore"):
        return np.asarray(weighted / some)


def _quadrature(most: float) -> Iterator[tuple[float, float]]:
    """Pairs (t, weight) for integrals over t of mixtures of exp(-t N), with N from 1 to `most`."""
    steps = np.arange(-_MARGIN, log(most) + _MARGIN + _STEP, _STEP)
    points = np.exp(steps - np.exp(-steps)) / most
    return zip(points.tolist(), (_STEP * points * (1 + np.exp(-steps))).tolist(), strict=True)
