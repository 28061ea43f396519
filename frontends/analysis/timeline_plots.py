"""Plots of probabilities and of expectations over time."""

from __future__ import annotations

import os
from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from lineagec.compiler.errors import Error
from lineagec.compiler.model.literals import Column, Floats
from lineagec.compiler.model.names import Columns, Names
from lineagec.frontends.tables import ResultTable

from .plots import COLOURS, drawing, label

if TYPE_CHECKING:
    from matplotlib.axes import Axes

VALID = "valid_from", "valid_to"
_MARGIN = 0.08  # Open ends run on for this share of the time that is shown.
_MOST_STEPS = 4000  # A plot is no more pixels wide than this, and more steps only slow it.
# Each line is thinner than the one before it, so that where they coincide all can be seen. The widths are in points.
_THINNEST, _STEP_IN_WIDTH, _WIDEST = 1.4, 1.5, 8


class Series(NamedTuple):
    """What to draw for each row: the keys of its line, and two bounds. If `selective`, rows may have been left out.

    The line follows the `middle` if there is one, and otherwise the upper bound.
    """

    keys: Names
    lower: Floats
    upper: Floats
    name: str
    selective: bool = False
    quantity: str = "probability"
    middle: Floats | None = None


class Timeline(ResultTable):
    """Rows of the keys, `valid_from`, `valid_to` and an expectation. An open end is missing."""

    def plot(
        self,
        path: str | os.PathLike[str] | None = None,
        *,
        only: Iterable[object] | str | None = None,
        ax: Axes | None = None,
    ) -> Axes:
        """Plot the groups named in `only`, or else the largest, and save the picture to `path`."""
        *keys, heading = (heading for heading in self.columns if heading not in VALID)
        names, quantity = Names({key: self[key] for key in keys}, len(self)), heading.replace("_", " ")
        return plot_timeline(
            self.plain(), Series(names, self[heading], self[heading], quantity, False, quantity), path, only, ax
        )


def plot_timeline(
    columns: Columns,
    series: Series,
    path: str | os.PathLike[str] | None,
    only: Iterable[object] | str | None,
    ax: Axes | None,
) -> Axes:
    """One line for each fact in `only`, or else for those that are highest at some time."""
    if VALID[0] not in columns:
        raise Error("a timeline needs answers with a time; ask a temporal goal without at, sometime or throughout")
    if not len(series.keys):
        raise Error("there are no answers to plot")
    keys, lower, upper = series.keys.columns, series.lower, series.upper
    names, facts = np.unique(series.keys.text, return_inverse=True)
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
    times, dated = _numbers([columns[heading][shown] for heading in VALID])
    finite = times[~np.isnan(times)]
    first, last = (finite.min(), finite.max()) if len(finite) else (0.0, 1.0)
    left, right = first - _MARGIN * (last - first or 10), last + _MARGIN * (last - first or 10)
    starts, ends = np.nan_to_num(times[: len(shown)], nan=left), np.nan_to_num(times[len(shown) :], nan=right)
    with drawing(path, ax) as axes:
        for number, fact in enumerate(chosen):
            rows = np.flatnonzero(facts[shown] == fact)
            rows = rows[np.argsort(starts[rows])]
            colour, name = COLOURS[number % len(COLOURS)], label(names[fact] or series.name)
            steps = partial(_steps, starts[rows], ends[rows], limits=(left, right), selective=series.selective)
            x, high, low = steps((upper[shown][rows], lower[shown][rows]))
            line = high if series.middle is None else steps((series.middle[shown][rows],) * 2)[1]
            width = _THINNEST + (len(chosen) - 1 - number) * min(_STEP_IN_WIDTH, _WIDEST / len(chosen))
            axes.step(x, line, where="post", color=colour, linewidth=width, label=name)
            if "upper" in columns or series.middle is not None or len(rows) > _MOST_STEPS:
                axes.fill_between(x, low, high, step="post", color=colour, alpha=0.3, lw=0)
        _label_time(axes, dated)
        axes.set(xlim=(left, right), ylabel=series.quantity + " (bounds)" * ("upper" in columns))
        if series.quantity == "probability":
            axes.set_ylim(-0.04, 1.04)
        title = f"the {len(chosen)} highest of {len(names):,}" if only is None and len(chosen) < len(names) else None
        title = title or (None if list(keys) == ["answer"] else label(", ".join(keys)))
        axes.legend(title=title, loc="upper left", bbox_to_anchor=(0, -0.12), ncols=2, alignment="left")
    return axes


def _numbers(ends: list[Column]) -> tuple[Floats, bool]:
    """Times as numbers, NaN at the open ends, and whether those count days since 1970."""
    if any(isinstance(cell, str) for cells in ends for cell in cells[:1]):
        raise Error("some of these answers have integers as times and others dates; plot them apart")
    if any(cells.dtype.kind == "M" for cells in ends):
        times = np.concatenate([cells.astype("datetime64[us]") for cells in ends])
        return (times - np.datetime64("1970-01-01")) / np.timedelta64(1, "D"), True
    return np.concatenate([cells.astype(float) for cells in ends]), False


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
