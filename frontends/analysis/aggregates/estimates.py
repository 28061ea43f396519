"""Estimates from sampled worlds. All those of one call hold together, except with probability delta."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from itertools import count
from math import ceil, log

import numpy as np

from lineagec.compiler.errors import Error
from lineagec.compiler.model.lineage import Lineage
from lineagec.compiler.model.literals import TRUE, Bools, Column, Floats, Ints, as_ints
from lineagec.compiler.model.scaled import Scaled
from lineagec.compiler.model.steps import Steps, Totals
from lineagec.compiler.options import option
from lineagec.frontends.analysis.bounds import (
    WORLDS_A_WORD,
    Bounds,
    RareConditions,
    Words,
    WorldSampler,
    bernstein_radius,
    share_of_look,
    words_of,
)

from ..components import WORK_AFTER_A_TRIAL, Components, cut_out
from .convolution import KnownOutcomes, Outcomes, outcomes
from .parts import offsets_of

Intervals = tuple[Floats, Floats, Floats]  # the estimate, and the two bounds

# The samples grow by this factor between looks. A smaller one draws fewer needless worlds, but divides delta further.
_FIRST_LOOK, _GROWTH = 512, 1.4
_CELLS_BETWEEN_MERGES = 1 << 22  # Samples are counted whenever they take about 32 MB.
# Once a result is sampled anyway, so are the largest components that tie answers together by conditions. Past this
# many tuples, sampling one was measured to be quicker than compiling its answers together.
_QUICKER_EXACT, _MOST_SAMPLED = 18, 1000
_MOST_FOR_A_RELATIVE_ERROR = 1 << 22  # A value that may still be 0 then would need billions of worlds.


def sampled_probabilities(
    lineage: Lineage, steps: Steps, epsilon: float, relative: bool, delta: float, seed: int
) -> Bounds:
    """An interval for each answer, at most 2 * epsilon wide, or that times its value if `relative`."""
    roots = as_ints(lineage.roots)
    certain = roots <= TRUE

    def look(words: Words, _: Floats, mask: int) -> Floats:
        hits = np.bitwise_count(words_of(words, roots) & np.uint64(mask))
        return np.array([np.full(len(roots), mask.bit_count()), hits, hits], float)

    def intervals(sums: Floats, chance: float) -> Intervals:
        mean, radius, _ = _statistics(sums, chance)
        radius[certain] = 0
        return mean, (mean - radius).clip(min=0), (mean + radius).clip(max=1)

    _, lower, upper = _until_narrow(WorldSampler(lineage, steps, seed), look, intervals, epsilon, relative, delta)
    return Bounds(lineage.answers, as_ints(np.arange(len(roots))), Scaled(lower), Scaled(upper), certain, delta)


def sampled_moments(
    lineage: Lineage,
    steps: Steps,
    group: Ints,
    groups: int,
    function: str,
    values: Floats,
    epsilon: float,
    relative: bool,
    delta: float,
    seed: int,
    variance: bool = False,
) -> Intervals:
    """The expectation, or the variance, of the aggregate of each column of `values` in each group: [groups, columns].

    Each answer is a row. Unless `relative`, epsilon is a share of the aggregate's range, or of its square.
    """
    columns = values.shape[1]
    owner = (group[:, None] * columns + np.arange(columns)).ravel()
    rows = _totals(function, owner, groups * columns, np.repeat(lineage.roots, columns), values.ravel())
    least, greatest = _ranges(rows)
    span = greatest - least

    def look(_: Words, numbers: Floats, mask: int) -> Floats:
        shares = (_accepted(numbers, rows, mask) - least[:, None]) / np.where(span > 0, span, 1)[:, None]
        return np.array([(shares == shares).sum(axis=1), np.nansum(shares, axis=1), np.nansum(shares**2, axis=1)])

    def intervals(sums: Floats, chance: float) -> Intervals:
        mean, radius, spread = _statistics(sums, chance)
        if not variance:
            shares = mean, (mean - radius).clip(min=0), (mean + radius).clip(max=1)
            return least + span * shares[0], least + span * shares[1], least + span * shares[2]
        # The bound on a standard deviation is from Maurer and Pontil (2009).
        deviation, radius = np.sqrt(spread), np.sqrt(2 * log(2 / chance) / (sums[0] - 1).clip(min=1))
        low, high = (deviation - radius).clip(min=0), (deviation + radius).clip(max=0.5)
        return span**2 * spread, (span * low) ** 2, (span * high) ** 2

    accuracy = epsilon if relative else epsilon * span ** (1 + variance)
    found = _until_narrow(WorldSampler(lineage, [*steps, rows], seed), look, intervals, accuracy, relative, delta)
    estimate, lower, upper = (each.reshape(groups, columns) for each in found)
    return estimate, lower, upper


def sampled_outcomes(
    lineage: Lineage, group: Ints, groups: int, function: str, values: Column, epsilon: float, delta: float, seed: int
) -> Outcomes:
    """A distribution for each group, in which every range of values has its probability to within epsilon."""
    levels, ranks = np.unique(values, return_inverse=True) if function in ("min", "max") else (None, values)
    rows = _totals(function, group, groups, lineage.roots, ranks.astype(float))
    worlds, pending = WorldSampler(lineage, [rows], seed), list[Floats]()
    found = Outcomes(np.zeros(groups + 1, np.int64), np.empty(0), np.empty(0), np.zeros(groups))

    def merged() -> Outcomes:
        samples = np.sort(np.hstack([np.empty((groups, 0)), *pending]), axis=1)
        is_new = np.ones(samples.shape, bool)
        is_new[:, 1:] = samples[:, 1:] != samples[:, :-1]
        starts = np.flatnonzero(is_new)
        owner = np.append(found.owner, starts // max(samples.shape[1], 1))
        seen = np.append(found.values, samples.ravel()[starts])
        counts = np.append(found.probabilities, np.diff(starts, append=samples.size))
        both = Outcomes.of(owner, seen, counts, seen == seen, groups)
        return both._replace(missing=both.missing + found.missing)

    # By the Dvoretzky-Kiefer-Wolfowitz inequality, every cumulative probability is then within epsilon / 2.
    wanted = ceil(2 * log(2 * max(groups, 1) / delta) / epsilon**2)
    for samples in worlds.draw(wanted, lambda _, numbers, mask: _accepted(numbers, rows, mask)):
        pending.append(samples)
        if len(pending) * groups * WORLDS_A_WORD > _CELLS_BETWEEN_MERGES + len(found.values):
            found, pending = merged(), []
    offsets, seen, counts, missing = merged()
    if levels is not None or (function == "sum" and values.dtype.kind != "f"):
        seen = seen.astype(np.int64) if levels is None else levels[seen.astype(np.int64)]
    return Outcomes(offsets, seen, counts / worlds.count, missing / worlds.count)


def mostly_exact_outcomes(
    lineage: Lineage,
    group: Ints,
    groups: int,
    function: str,
    values: Column,
    epsilon: float,
    delta: float,
    seed: int,
    work: int,
) -> tuple[Outcomes, bool]:
    """Of "sum", "min" or "max", where the small components are exact, and whether all are.

    Nothing is sampled unless some component is dense. Joining a sampled distribution with an independent exact one
    makes no cumulative probability err by more.
    """
    parts = Components(lineage)
    dense = parts.dense(np.ones(parts.count, bool))
    work = WORK_AFTER_A_TRIAL if parts.having(parts.of_answer, 2).sum() > 1 else work
    if not dense.any():
        return outcomes(lineage, group, groups, function, values, work), True

    def sampling(chosen: Bools) -> Outcomes:
        hard, easy = chosen[parts.of_answer], ~chosen[parts.of_answer]
        met, owner = np.unique(group[hard], return_inverse=True)
        rows = cut_out(parts.only(chosen)), as_ints(owner), len(met), function, values[hard]
        known = KnownOutcomes(as_ints(met), sampled_outcomes(*rows, epsilon, delta, seed))
        return outcomes(parts.only(~chosen), group[easy], groups, function, values[easy], work, known)

    tangled = parts.having(parts.of_answer, 2) & parts.having(parts.of_condition)
    sizes = np.bincount(parts.of_tuple, minlength=parts.count) * tangled
    large = sizes > max(_QUICKER_EXACT, np.sort(sizes)[-_MOST_SAMPLED:][0] * (len(sizes) >= _MOST_SAMPLED))
    if (large & ~dense).any():
        with suppress(RareConditions):
            return sampling(dense | large), False
    return sampling(dense), False


def _totals(function: str, owner: Column, groups: int, literals: Ints, values: Floats) -> Totals:
    order = np.flatnonzero(values == values)
    order = order[np.argsort(owner[order], kind="stable")]
    return Totals(function, as_ints(offsets_of(owner[order], groups)), as_ints(literals[order]), values[order])


def _ranges(rows: Totals) -> tuple[Floats, Floats]:
    groups = len(rows.offsets) - 1
    owner = np.repeat(np.arange(groups), np.diff(rows.offsets))
    if rows.function == "sum":
        ends = rows.values.clip(max=0), rows.values.clip(min=0)
        least, greatest = (np.bincount(owner, end, groups).astype(float) for end in ends)
        return least, greatest
    least, greatest = np.full((2, groups), np.nan)
    np.fmin.at(least, owner, rows.values)
    np.fmax.at(greatest, owner, rows.values)
    return least, greatest


def _accepted(numbers: Floats, rows: Totals, mask: int) -> Floats:
    """The numbers of the last step, in the worlds that meet the conditions. An empty sum is 0."""
    chosen = np.uint64(mask) >> np.arange(WORLDS_A_WORD, dtype=np.uint64) & np.uint64(1) > 0
    own = numbers[len(numbers) + 1 - len(rows.offsets) :, chosen]
    return np.nan_to_num(own) if rows.function == "sum" else own


def _statistics(sums: Floats, delta: float) -> tuple[Floats, Floats, Floats]:
    """The mean, its error and the variance, from the count, the total and the squares of samples from 0 to 1."""
    samples, total, squares = sums
    mean = total / samples.clip(min=1)
    variance = (squares - total * mean).clip(min=0) / (samples - 1).clip(min=1)
    return mean, bernstein_radius(samples, variance, delta), variance


def _until_narrow(
    worlds: WorldSampler,
    look: Callable[[Words, Floats, int], Floats],
    intervals: Callable[[Floats, float], Intervals],
    accuracy: float | Floats,
    relative: bool,
    delta: float,
) -> Intervals:
    sums: Floats = np.zeros(1)
    for number in count(1):
        sums = sum(worlds.draw(max(_FIRST_LOOK, ceil(_GROWTH * worlds.count)), look), sums)
        estimate, lower, upper = intervals(sums, share_of_look(delta, number) / max(sums.shape[1], 1))
        least = np.maximum(lower, -upper).clip(min=0) if relative else 1
        if not (upper - lower > 2 * accuracy * least).any():
            break
        if relative and worlds.count > _MOST_FOR_A_RELATIVE_ERROR and (np.min(least) == 0):
            raise Error(
                f"after {worlds.count:,} sampled worlds a value may still be 0, so that no relative error can be "
                f"promised; leave out {option('relative')}"
            )
    return estimate, lower, upper
