"""Aggregates over time. The pieces of each group's answers cut its time into spans, and each span is a group."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from lineagec.compiler.errors import Error
from lineagec.compiler.limits import current
from lineagec.compiler.model.literals import Column, Floats, Ints, as_ints
from lineagec.compiler.model.names import Names, as_text
from lineagec.frontends.analysis.timeline_plots import VALID

from .columns import natural

_BYTES_A_PAIR = 200  # An answer in a span takes about so much on its way through the compiler.


class SpanNames(Names):
    """The keys and times of all the spans of a timeline. Unlike other groups, they can be drawn along a time axis."""


class Spans(NamedTuple):
    """Answer i lasts from span `first[i]` up to `stop[i]`. `names` has the keys and the times of the spans."""

    names: Names
    first: Ints
    stop: Ints

    def pairs(self) -> tuple[Ints, Ints]:
        """Each answer with each span that it lasts through."""
        lengths = (self.stop - self.first).astype(np.int64)
        current().reserve(_BYTES_A_PAIR * int(lengths.sum()))
        answer = np.repeat(np.arange(len(lengths)), lengths)
        return as_ints(answer), as_ints(np.arange(len(answer)) + (self.first - (lengths.cumsum() - lengths))[answer])

    def totals(self, amounts: Floats) -> Floats:
        """For each span, the sum over its answers. They go through a segment tree, so that nothing is subtracted."""
        count = len(self.names)
        totals, low, high, level = np.zeros(count), self.first, self.stop, 0
        while (open := low < high).any():
            low, high, amounts = low[open], high[open], amounts[open]
            odd = (low & 1) * amounts, (high & 1) * amounts
            blocks = np.bincount(np.append(low, high - 1), np.concatenate(odd), (count >> level) + 1)
            totals += blocks[np.arange(count) >> level]
            low, high, level = (low + 1) >> 1, high >> 1, level + 1
        return totals


def has_pieces(answers: Names) -> bool:
    return answers.columns.keys() >= set(VALID)


def spans_of(answers: Names, groups: Names, group: Ints) -> Spans:
    """Only the spans in which some answer may hold are kept."""
    times, ticks = _ranked(np.concatenate([as_text(answers.columns[heading]) for heading in VALID]))
    cuts, cut = np.unique(np.tile(group, 2).astype(np.int64) * len(times) + ticks, return_inverse=True)
    first, stop = np.split(cut, 2)
    covered = np.cumsum(np.bincount(first, minlength=len(cuts)) - np.bincount(stop, minlength=len(cuts))) > 0
    kept, number = np.flatnonzero(covered), as_ints(np.cumsum(covered)) - covered
    owner, tick = np.divmod(cuts, max(len(times), 1))
    ends = {VALID[0]: _typed(times[tick[kept]]), VALID[1]: _typed(times[tick[kept + 1]])}
    names = SpanNames({**groups.take(owner[kept]).columns, **ends})
    return Spans(names, as_ints(number[first]), as_ints(number[stop]))


def _ranked(texts: Column) -> tuple[Column, Column]:
    """The distinct times in order, with None or NaT for the open ends, and the place of each text among them."""
    early, late = texts == "tmin", texts == "tmax"
    finite = natural(texts[~early & ~late])
    try:
        finite = finite if finite.dtype.kind == "i" else np.array(finite.tolist(), "datetime64")
    except ValueError:
        raise Error("some of these answers have integers as times and others dates; ask for them apart") from None
    times, place = np.unique(finite, return_inverse=True)
    ticks = np.where(early, 0, len(times) + 1)
    ticks[~early & ~late] = place + 1
    end = np.array([None], times.dtype if times.dtype.kind == "M" else object)
    return np.concatenate([end, times, end]), ticks


def _typed(times: Column) -> Column:
    return times.astype(np.int64) if times.dtype == object and None not in times else times
