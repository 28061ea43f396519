"""Cuts the intervals of each fact at all their ends. Times are ticks: integers, with -TMAX and TMAX for open ends."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from lineagec.compiler.limits import current
from lineagec.compiler.model.builder import Builder
from lineagec.compiler.model.literals import Bools, Ints, as_ints
from lineagec.kernels.ground.timeline import cover

from ..values import TMAX

Ticks = NDArray[np.int64]


@dataclass(frozen=True)
class Cuts:
    """The ends of the intervals of each fact, in order. Piece i lies between the points i and i + 1.

    The interval that stood at `order[j]` covers the pieces from `firsts[j]` up to `ends[j]`.
    """

    facts: Ints
    points: Ticks
    order: Ints
    firsts: Ints
    ends: Ints

    def covered(self, chosen: Bools | slice = slice(None)) -> Bools:
        """Whether one of the intervals, or of those chosen, covers each piece."""
        size = len(self.points)
        change = np.bincount(self.firsts[chosen], minlength=size) - np.bincount(self.ends[chosen], minlength=size)
        return np.cumsum(change) > 0

    def covering(self, pieces: Ints) -> Cuts:
        """With just the intervals that cover one of these pieces."""
        before = np.cumsum(np.bincount(pieces + 1, minlength=len(self.points)))
        kept = before[self.ends] > before[self.firsts]
        return replace(self, order=self.order[kept], firsts=self.firsts[kept], ends=self.ends[kept])

    def lineage(self, literals: Ints, builder: Builder) -> Ints:
        """A literal for each piece, given one for each interval in the order of `order`."""
        return cover(builder.graph, self.firsts, self.ends, literals, len(self.points), current().budget())


def cut(facts: Ints, starts: Ticks, ends: Ticks, whole: int = 0) -> Cuts:
    """The first `whole` facts are cut from tmin to tmax, and not only where they have intervals."""
    times = np.concatenate([starts, ends, np.repeat([-TMAX, TMAX], whole)])
    owners = np.concatenate([facts, facts, np.tile(np.arange(whole, dtype=np.int32), 2)])
    ranks, span = _ranks(times)
    keys = owners * np.int64(span) + ranks
    by_time = np.argsort(keys)
    keys = keys[by_time]
    is_new = np.concatenate([[True], keys[1:] != keys[:-1]])[: len(keys)]
    point = np.empty(len(keys), np.int32)
    point[by_time] = np.cumsum(is_new, dtype=np.int32) - 1
    order, shown = by_time[by_time < len(facts)], by_time[is_new]
    return Cuts(owners[shown], times[shown], as_ints(order), point[order], point[order + len(facts)])


def _ranks(times: Ticks) -> tuple[Ticks, int]:
    """Numbers below a bound of 32 bits that are in the same order as the times, and that bound."""
    low, high = (
        int(end) for end in (times.min(initial=0, where=times > -TMAX), times.max(initial=0, where=times < TMAX))
    )
    if -(1 << 30) < low <= high < 1 << 30:
        return np.clip(times, low - 1, high + 1) - (low - 1), high - low + 3
    distinct, ranks = np.unique(times, return_inverse=True)
    return ranks, len(distinct)
