"""Finds the best histogram within a budget of terms."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from numbers import Integral
from typing import Any, NamedTuple, Unpack

import numpy as np
from numpy.typing import ArrayLike

from lineagec.compiler.errors import Error
from lineagec.compiler.limits import LimitOptions, current, limited
from lineagec.compiler.model.literals import Column, Floats
from lineagec.compiler.model.names import Names
from lineagec.frontends.analysis.aggregates import Distributions
from lineagec.kernels.analyse.histogram import best_terms

from .summary import Histogram

_ROUNDING = 1e-6  # A row may sum to this much over 1, as numbers printed to six digits do.


class _Metric(NamedTuple):
    cost: str
    height: Callable[[Floats], Any]  # It gives the best height for a rectangle.
    error: Callable[[Floats, Floats], Any]  # It gives the total, or the error per unit of distance after each value.
    prepare: Callable[[Floats], Floats] = np.ascontiguousarray


def _divergence(p: Floats, q: Floats) -> float:
    positive = (p > 0) & (q > 0)  # A mean of positive cells is 0 only by underflow.
    return max(0.0, float(p[positive] @ np.log2(p[positive] / q[positive])))


_METRICS = {
    "squared": _Metric("squares", np.mean, lambda p, q: np.sum((p - q) ** 2)),
    "hellinger": _Metric(
        "squares", lambda p: np.sqrt(p).mean() ** 2, lambda p, q: np.sum((np.sqrt(p) - np.sqrt(q)) ** 2) / 2, np.sqrt
    ),
    "kl": _Metric("entropy", np.mean, _divergence),
    "variation": _Metric("deviations", np.median, lambda p, q: np.abs(p - q).sum()),
    "max": _Metric("spread", lambda p: (p.min() + p.max()) / 2, lambda p, q: np.abs(p - q).max()),
    "emd": _Metric("transport", np.mean, lambda p, q: np.abs(np.cumsum(p - q, axis=1)).sum(axis=0)),
}


def histogram(
    distributions: Distributions | ArrayLike,
    terms: int,
    metric: str = "squared",
    *,
    items: ArrayLike | None = None,
    values: ArrayLike | None = None,
    **limits: Unpack[LimitOptions],
) -> Histogram:
    """The summary of least error with at most `terms` terms.

    `distributions` is an aggregate, or a matrix with a row of probabilities for each item. The rows of a matrix are
    named by `items` and its columns by `values`; both rise, and are a pandas frame's own, or else count from 0.
    A row that sums to less than 1 may be absent. `metric` is "squared", "hellinger", "kl", "variation", "max"
    or "emd".
    """
    if metric not in _METRICS:
        raise Error(f"there is no metric {metric!r}; choose from {', '.join(map(repr, _METRICS))}")
    if not isinstance(terms, Integral) or terms < 1:
        raise Error(f"terms must be a whole number from 1 up, not {terms!r}")
    chosen = _METRICS[metric]
    with limited("building the histogram", **limits) as allowed:
        if not isinstance(distributions, Distributions):
            cells = _checked(distributions)
            if hasattr(distributions, "index") and hasattr(distributions, "columns"):  # a pandas frame has its labels
                items = distributions.index if items is None else items
                values = distributions.columns if values is None else values
            names, labels = Names({"item": _axis(items, len(cells), "items")}), _axis(values, cells.shape[1], "values")
        elif items is None and values is None:
            names, (labels, cells) = distributions.groups, _matrix(distributions)
        else:
            raise Error("an aggregate has its own items and values; give `items` and `values` only with a matrix")
        gaps = _gaps(labels)
        rectangles = best_terms(chosen.prepare(cells), gaps, chosen.cost, min(int(terms), cells.size), allowed.budget())

    heights = np.array([chosen.height(cells[a:b, c:d]) for a, b, c, d in rectangles])
    starts, stops = np.unique(rectangles[:, 0]), np.unique(rectangles[:, 1])
    presence = np.minimum(1, np.add.reduceat(cells.sum(axis=1), starts) / (stops - starts))
    summary = Histogram(names, labels, rectangles, heights, presence)
    error = chosen.error(cells, summary.matrix())
    return replace(summary, metric=metric, error=float(error @ gaps if np.ndim(error) else error))


def _gaps(values: Column) -> Floats:
    """The distance from each value to the next. "Absent" comes last, as far on as the values are apart on average."""
    gaps = np.diff(values.astype(float) if values.dtype.kind in "iuf" else np.arange(len(values), dtype=float))
    return np.append(gaps, gaps.mean() if len(gaps) else 1.0)


def _checked(matrix: ArrayLike) -> Floats:
    try:
        cells = np.array(matrix, float, order="C")
    except (TypeError, ValueError) as error:
        raise Error(f"a histogram needs an aggregate, or a matrix of probabilities: {error}") from None
    if cells.ndim != 2 or not cells.size:
        raise Error(f"a histogram needs a row of probabilities for each item, not an array of shape {cells.shape}")
    if len(wrong := np.argwhere(~(cells >= 0))):
        row, column = wrong[0]
        raise Error(f"row {row}, column {column} is {cells[row, column]}, which is not a probability")
    totals = cells.sum(axis=1)
    if totals.max() > 1 + _ROUNDING:
        raise Error(f"the probabilities in row {totals.argmax()} sum to {totals.max():.9g}; divide each row by its sum")
    return cells


def _axis(labels: ArrayLike | None, count: int, name: str) -> Column:
    axis = np.arange(count) if labels is None else np.array(labels)
    if axis.shape != (count,) or not (axis[1:] > axis[:-1]).all():
        raise Error(f"`{name}` must be {count:,} labels in rising order, without repeats")
    if axis.dtype.kind == "M" and (axis == (days := axis.astype("datetime64[D]"))).all():
        return days  # pandas holds dates as timestamps at midnight.
    return axis


def _matrix(distributions: Distributions) -> tuple[Column, Floats]:
    values, column = np.unique(distributions.values, return_inverse=True)
    if not len(values):
        raise Error("this aggregate has no values to summarise")
    current().reserve(32 * len(distributions) * len(values))
    cells = np.zeros((len(distributions), len(values)))
    cells[distributions.group, column] = distributions.probabilities
    return values, cells
