"""Pictures of distributions."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

import numpy as np

from lineagec.compiler.errors import Error
from lineagec.compiler.model.literals import Column
from lineagec.compiler.model.names import Names
from lineagec.frontends.analysis.plots import COLOURS, drawing, label, name_ticks, whole_ticks
from lineagec.frontends.analysis.timeline_plots import VALID, Series, plot_timeline

from .timelines import SpanNames

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from .distributions import Distributions

_MOST_CURVES = 6  # More distributions than this would hide each other, so they are drawn as ranges.
_MOST_STEMS = 60  # More values than this would touch, so they get no stem each.
_VISIBLE = 1e-4  # A probability below this share of the greatest would not be seen.


def plot_distributions(result: Distributions, path: str | os.PathLike[str] | None, ax: Axes | None) -> Axes:
    if len(result) > 1 and isinstance(result.groups, SpanNames):
        return plot_timeline(result.groups.columns, _series(result), path, None, ax)
    with drawing(path, ax) as ax:
        (_masses if len(result) <= _MOST_CURVES else _ranges)(result, ax)
    return ax


def _series(result: Distributions) -> Series:
    """The median of each span of time, within its range. Where no answer can hold, an average has no value."""
    keys = Names({key: cells for key, cells in result.groups.columns.items() if key not in VALID}, len(result))
    low, median, high = (result.quantile(q).astype(float) for q in (0.05, 0.5, 0.95))
    return Series(keys, low, high, result.name, result.name == "avg", f"{result.name} (median, 5% to 95%)", median)


def _masses(result: Distributions, ax: Axes) -> None:
    values = result.values
    if values.dtype.kind not in "iufM":
        texts, values = np.unique(values, return_inverse=True)
        name_ticks(ax.xaxis, Names({result.name: texts}))
    elif values.dtype.kind == "i":
        whole_ticks(ax.xaxis)
    for group, (name, colour) in enumerate(zip(result.groups, COLOURS, strict=False)):
        x, y = values[result.group == group], result.probabilities[result.group == group]
        visible = np.flatnonzero(y >= _VISIBLE * y.max(initial=0))
        shown = slice(visible[0], visible[-1] + 1) if len(visible) else slice(0)
        x, y = x[shown], y[shown]
        if len(x) <= _MOST_STEMS:
            ax.vlines(x, 0, y, colour, alpha=0.35)
            ax.plot(x, y, "o", color=colour, markersize=4, label=label(name), clip_on=False)
        else:
            ax.plot(x, y, color=colour, linewidth=1.2, label=label(name))
            ax.fill_between(x, y, color=colour, alpha=0.15, linewidth=0)
    ax.set(xlabel=label(result.name), ylabel="probability", ylim=(0, None))
    if result.groups.columns and len(result):
        ax.legend(title=label(", ".join(result.groups.columns)))


def _ranges(result: Distributions, ax: Axes) -> None:
    if result.values.dtype.kind not in "iufM":
        raise Error(f"a plot of text shows at most {_MOST_CURVES} groups; choose one with result[key].plot()")
    x = np.arange(len(result) + 1) - 0.5

    def steps(q: float) -> Column:
        quantiles = result.quantile(q)
        return np.append(quantiles, quantiles[-1])

    for tail, shade in (0.05, 0.15), (0.25, 0.3):
        text = f"{tail:.0%} to {1 - tail:.0%}"
        ax.fill_between(x, steps(tail), steps(1 - tail), step="post", color=COLOURS[0], alpha=shade, lw=0, label=text)
    ax.step(x, steps(0.5), where="post", color=COLOURS[0], linewidth=1.2, label="median")
    name_ticks(ax.xaxis, result.groups)
    if result.values.dtype.kind == "i":
        whole_ticks(ax.yaxis)
    ax.set(ylabel=label(result.name), xlim=(x[0], x[-1]))
    ax.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=3)
