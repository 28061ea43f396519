"""Confidence intervals from samples, which stay valid however often they are looked at."""

from __future__ import annotations

from math import log, log1p, pi

import numpy as np
from numpy.typing import ArrayLike

from lineagec.compiler.model.literals import Floats
from lineagec.kernels.base.budget import Budget
from lineagec.kernels.bounds.residual import Formulas
from lineagec.kernels.bounds.sampling import Sampler

Interval = tuple[float, float]


def mean_interval(count: int, total: float, squares: float, delta: float) -> Interval:
    """Where the mean of independent samples from 0 to 1 lies, except with probability delta.

    Chernoff's bound is nearly tight for samples of 0 or 1; the empirical Bernstein bound (Maurer and Pontil, 2009)
    is tighter when they vary less. Each tail of each gets a quarter of delta.
    """
    mean = min(1.0, total / count)
    variance = max(0.0, squares - total * mean) / (count - 1)
    radius = float(bernstein_radius(count, variance, delta / 2))
    low, high = (_farthest(mean, end, log(4 / delta) / count) for end in (0.0, 1.0))
    return max(low, mean - radius), min(high, mean + radius)


def bernstein_radius(count: ArrayLike, variance: ArrayLike, delta: float) -> Floats:
    """The most that the mean of samples from 0 to 1 with this variance can err, except with probability delta."""
    samples, surprise = np.asarray(count, float), log(4 / delta)
    with np.errstate(divide="ignore", invalid="ignore"):
        radius = np.sqrt(2 * surprise * np.asarray(variance) / samples) + 7 * surprise / (3 * (samples - 1))
    return np.where(samples > 1, radius, np.inf)


def share_of_look(delta: float, look: int) -> float:
    """The chance that one look at the samples may err. Over all looks, counted from 1, these add up to delta."""
    return 6 * delta / (pi * look) ** 2


def _farthest(mean: float, outside: float, divergence: float) -> float:
    """The point towards `outside` where the relative entropy from the mean reaches `divergence`, rounded outwards."""
    inside = mean
    while abs(outside - inside) > 1e-4 * abs(outside - mean) and (middle := (inside + outside) / 2) not in (
        inside,
        outside,
    ):
        ones = mean * log(mean / middle) if mean else 0
        zeros = (1 - mean) * (log1p(-mean) - log1p(-middle)) if mean < 1 else 0
        inside, outside = (inside, middle) if ones + zeros > divergence else (middle, outside)
    return outside


class Estimate:
    """The probability of one formula, by sampling its hard core."""

    def __init__(self, formulas: Formulas, seed: tuple[int, ...], delta: float, budget: Budget) -> None:
        self._formulas, self._seed, self._delta, self._budget = formulas, seed, delta, budget
        self._core, self._looks = -1, 0

    def aim(self, core: int, if_true: float, if_false: float) -> None:
        """The formula has these probabilities where the core is true and where it is false."""
        if core != self._core:
            seed = int(np.random.SeedSequence([*self._seed, self._looks]).generate_state(1, np.uint64)[0])
            self._core, self._sampler = core, Sampler(self._formulas, core, seed, self._budget)
            self._count, self._total, self._squares = 0, 0.0, 0.0
        self._if_hit, self._if_missed = (if_false, if_true) if self._sampler.negated else (if_true, if_false)

    def look(self, work: int) -> Interval:
        """Sample some more."""
        count, total, squares = self._sampler.draw(1 + work // self._sampler.cost)
        self._count, self._total, self._squares = self._count + count, self._total + total, self._squares + squares
        self._looks += 1
        means = mean_interval(self._count, self._total, self._squares, share_of_look(self._delta, self._looks))
        hits = [min(1.0, mean * self._sampler.scale) for mean in means]
        ends = [hit * self._if_hit + (1 - hit) * self._if_missed for hit in hits]
        return min(ends), max(ends)
