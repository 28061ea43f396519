"""The probability of answers over time."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

from lineagec.compiler.errors import Error
from lineagec.compiler.model.literals import Column, Floats
from lineagec.compiler.model.names import Names
from lineagec.frontends.analysis.plots import COLOURS, drawing, label
from lineagec.frontends.ground.clocks import VALID, open_as_missing

from .answers import Answers

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MARGIN = 0.08  # of the time that is shown, beyond which open ends run
_MOST_STEPS = 4000
_LINES = "-", "--", "-.", ":"


def plot_timeline(
    answers: Answers, path: str | os.PathLike[str] | None, only: Iterable[object] | str | None, ax: Axes | None
) -> Axes:
    """One line for each fact in `only`, or else for those that are likeliest at some time."""
    if VALID[0] not in answers.columns:
        raise Error("a timeline needs answers with a time; ask a temporal goal without at, sometime or throughout")
    if not len(answers):
        raise Error("there are no answers to plot")
    columns = answers.plain()
    keys = {heading: cells for heading, cells in answers.lineage.answers.columns.items() if heading not in VALID}
    names, facts = np.unique(Names(keys, len(answers)).text, return_inverse=True)
    lower, upper = (columns.get(bound, columns.get("probability")) for bound in ("lower", "upper"))
    assert lower is not None and upper is not None
    if only is None:
        peaks = np.zeros(len(names))
        np.maximum.at(peaks, facts, upper)
        chosen: Column = np.sort(np.argsort(-peaks, kind="stable")[: len(COLOURS)])
    else:
        wanted = [only] if isinstance(only, str) or not isinstance(only, Iterable) else only
        spelt = (",".join(map(str, fact)) if isinstance(fact, tuple) else fact for fact in wanted)
        chosen = Names({"answer": names}).positions(spelt, "answer")
        if not len(chosen):
            raise Error("`only` names no answer to plot")
    shown = np.flatnonzero(np.isin(facts, chosen))
    times, dated = _numbers(
        np.concatenate([columns[heading][shown].astype(np.dtypes.StringDType()) for heading in VALID])
    )
    finite = times[~np.isnan(times)]
    first, last = (finite.min(), finite.max()) if len(finite) else (0.0, 1.0)
    left, right = first - _MARGIN * (last - first or 10), last + _MARGIN * (last - first or 10)
    starts, ends = np.nan_to_num(times[: len(shown)], nan=left), np.nan_to_num(times[len(shown) :], nan=right)
    with drawing(path, ax) as axes:
        for number, fact in enumerate(chosen):
            rows = np.flatnonzero(facts[shown] == fact)
            rows = rows[np.argsort(starts[rows])]
            colour, name = COLOURS[number % len(COLOURS)], label(names[fact] or answers.origin.goal or "answer")
            bounds = upper[shown][rows], lower[shown][rows]
            x, high, low = _steps(starts[rows], ends[rows], bounds, (left, right), answers.origin.selective)
            style = _LINES[number % len(_LINES)]
            axes.step(x, high, where="post", color=colour, linestyle=style, linewidth=1.8, label=name)
            band = "upper" in columns or len(rows) > _MOST_STEPS
            axes.fill_between(x, low if band else 0, high, step="post", color=colour, alpha=0.3 if band else 0.08, lw=0)
        _label_time(axes, dated)
        axes.set(xlim=(left, right), ylim=(-0.02, 1.02), ylabel="probability" + " (bounds)" * ("upper" in columns))
        title = f"the {len(chosen)} likeliest of {len(names):,}" if only is None and len(chosen) < len(names) else None
        title = title or (None if list(keys) == ["answer"] else label(", ".join(keys)))
        axes.legend(title=title, loc="upper left", bbox_to_anchor=(0, -0.12), ncols=2, alignment="left")
    return axes


def _numbers(texts: Column) -> tuple[Floats, bool]:
    """Times as numbers, NaN at the open ends, and whether those count days since 1970."""
    times = open_as_missing(texts)
    if times.dtype.kind == "O" and isinstance(times[0], str):
        raise Error("some of these answers have integers as times and others dates; plot them apart")
    if times.dtype.kind == "M":
        return (times - np.datetime64("1970-01-01")) / np.timedelta64(1, "D"), True
    return times.astype(float), False


def _steps(
    starts: Floats, ends: Floats, bounds: tuple[Floats, Floats], limits: tuple[float, float], selective: bool
) -> tuple[Floats, Floats, Floats]:
    """Where the line steps, and its bounds from there on. Very many steps merge into their range.

    Between pieces the probability is 0, or not known if only some pieces were selected.
    """
    x = np.unique(np.concatenate([limits, starts, ends]))
    high, low = np.full((2, len(x)), np.nan if selective else 0.0)
    at = np.searchsorted(x, starts)
    high[at], low[at] = bounds
    high[-1], low[-1] = high[-2], low[-2]
    if len(x) <= _MOST_STEPS:
        return x, high, low
    kept = np.unique(np.searchsorted(x, np.linspace(*limits, _MOST_STEPS)))
    return x[kept], np.fmax.reduceat(high, kept), np.fmin.reduceat(low, kept)


def _label_time(axes: Axes, dated: bool) -> None:
    from matplotlib import dates, ticker

    if dated:
        axes.xaxis.set_major_locator(locator := dates.AutoDateLocator())  # type: ignore[no-untyped-call]
        axes.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
    else:
        axes.xaxis.set_major_locator(ticker.MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
        axes.ticklabel_format(axis="x", useOffset=False)
