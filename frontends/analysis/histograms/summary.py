"""A probabilistic histogram, and the queries that run on it without the data."""

from __future__ import annotations

import os
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from lineagec.compiler.errors import Error
from lineagec.compiler.limits import current
from lineagec.compiler.model.literals import Bools, Column, Floats, Ints, as_ints
from lineagec.compiler.model.names import Names
from lineagec.frontends.analysis.aggregates import Distributions, Outcomes, natural
from lineagec.frontends.analysis.plots import drawing, name_ticks
from lineagec.frontends.tables import ResultTable
from lineagec.kernels.analyse.polynomials import combine

if TYPE_CHECKING:
    import pandas
    from matplotlib.axes import Axes

Range = tuple[Any, Any]

_COMPARABLE = "biuf", "TUO", "M"  # These are NumPy's kinds for numbers, for text and for times.
_VISIBLE = 0.02  # A term below this share of the greatest height would not be seen.


@dataclass(frozen=True, eq=False, repr=False)
class Histogram:
    """Buckets of items, each with one piecewise-constant distribution over the values.

    A term is a row (item, item stop, value, value stop) of `rectangles`, by position, and one of `heights`: the
    probability of each of those values for each of those items. `presence` is, for each bucket, the probability that
    an item has a value at all. Queries scale a bucket's heights to that total, which the best heights for the
    Hellinger, variation and maximum metrics miss. They treat the items as independent.
    """

    items: Names
    values: Column
    rectangles: Ints
    heights: Floats
    presence: Floats
    metric: str | None = None
    error: float | None = None

    def matrix(self) -> Floats:
        """The height for each item and value."""
        return self._heights()[self._bucket_of_items()]

    def select(self, *, items: Range = (None, None), values: Range = (None, None)) -> Histogram:
        """Keep a range of items and of values, ends included; None is open. An item with another value is absent."""
        keys = natural(next(iter(self.items.columns.values()), np.zeros(1)))
        rows, columns = np.flatnonzero(_within(keys, items, "items")), _within(self.values, values, "values")
        buckets = self._bucket_of_items()[rows]
        starts = np.flatnonzero(np.diff(buckets, prepend=-1))
        return _packed(self.items.take(rows), self.values[columns], starts, self._scaled()[buckets[starts]][:, columns])

    def join(self, other: Histogram) -> Histogram:
        """The items that take the same value here and in an independent histogram."""
        if not isinstance(other, Histogram):
            raise Error(f"a histogram joins another, not a {type(other).__name__}; see lineagec.histogram")
        _, ours, theirs = np.intersect1d(self.items.text.tolist(), other.items.text.tolist(), return_indices=True)
        ours, theirs = np.sort(ours), theirs[np.argsort(ours)]
        if not any(self.values.dtype.kind in kinds and other.values.dtype.kind in kinds for kinds in _COMPARABLE):
            raise Error(f"cannot join values such as {self.values[:1]} with values such as {other.values[:1]}")
        _, left, right = np.intersect1d(self.values.tolist(), other.values.tolist(), return_indices=True)
        a, b = self._bucket_of_items()[ours], other._bucket_of_items()[theirs]
        starts = np.flatnonzero(np.diff(a, prepend=-1) | np.diff(b, prepend=-1))
        cells = self._scaled()[a[starts]][:, left] * other._scaled()[b[starts]][:, right]
        return _packed(self.items.take(ours), self.values[left], starts, cells)

    def count(self) -> Distributions:
        """The distribution of the number of items that are present."""
        present = self.presence[self._bucket_of_items()]
        terms = np.arange(2 * len(present) + 1, dtype=np.int64)
        weights = np.column_stack([1 - present, present]).ravel()
        groups = np.array([0, len(present)], np.int64)
        found = combine(groups, terms[::2].copy(), terms[:-1] % 2, weights, False, current().budget())
        return Distributions("count", Names({}, 1), Outcomes(*found, np.zeros(1)))

    def expected_sum(self) -> float:
        """The expected total of the values of the items that are present."""
        if self.values.dtype.kind not in "iuf":
            raise Error("the values of this histogram are not numbers, so they cannot be summed")
        return float(np.diff(self._edges()) @ self._scaled() @ self.values)

    def table(self) -> ResultTable:
        """A row for each term, with ends included."""
        columns = list(self.items.columns.values())
        items = columns[0] if len(columns) == 1 else self.items.text
        first, stop, low, high = self.rectangles.T
        ends = {"first_item": items[first], "last_item": items[stop - 1]}
        ends |= {"first_value": self.values[low], "last_value": self.values[high - 1]}
        return ResultTable(ends | {"probability": self.heights})

    def df(self) -> pandas.DataFrame:
        return self.table().df()

    def plot(self, path: str | os.PathLike[str] | None = None, *, ax: Axes | None = None) -> Axes:
        """Draw each term as a rectangle, shaded by its height. With a path, save the picture."""
        with drawing(path, ax) as ax:
            from matplotlib.collections import PolyCollection

            corners = self.rectangles[:, [[0, 2], [1, 2], [1, 3], [0, 3]]] - 0.5
            terms = PolyCollection(list(corners), array=self.heights, cmap="Blues", edgecolor="#999999", linewidth=0.4)
            terms.set_clim(0, self.heights.max(initial=0) or 1)
            ax.add_collection(terms)
            ax.figure.colorbar(terms, ax=ax, label="probability")
            name_ticks(ax.xaxis, self.items)
            shown = int(self.rectangles[self.heights >= _VISIBLE * self.heights.max(initial=0), 3].max(initial=1))
            shown = min(
                len(self.values), shown + 1 + shown // 8
            )  # a count's long upper tail would leave most of it blank
            name_ticks(ax.yaxis, Names({"value": self.values[:shown]}))
            ax.set(xlim=(-0.5, max(1, len(self.items)) - 0.5), ylim=(-0.5, max(1, shown) - 0.5))
            ax.set_title(self._headline(), fontsize="medium")
            ax.grid(False)
        return ax

    def _edges(self) -> Ints:
        """Where each bucket starts, and where the last one stops."""
        return as_ints(np.unique(np.append(self.rectangles[:, 0], [0, len(self.items)])))

    def _bucket_of_items(self) -> Ints:
        sizes = np.diff(self._edges())
        return as_ints(np.repeat(np.arange(len(sizes)), sizes))

    def _heights(self) -> Floats:
        """A row for each bucket."""
        widths = self.rectangles[:, 3] - self.rectangles[:, 2]
        return np.repeat(self.heights, widths).reshape(len(self.presence), len(self.values))

    def _scaled(self) -> Floats:
        heights = self._heights()
        heights[~heights.any(axis=1)] = 1  # If all medians are 0, the shape is unknown and taken to be flat.
        return np.asarray(heights / heights.sum(axis=1, keepdims=True) * self.presence[:, None])

    def _headline(self) -> str:
        terms, buckets = len(self.heights), len(self.presence)
        size = f"{terms:,} term{'s' * (terms != 1)} in {buckets:,} bucket{'s' * (buckets != 1)}"
        return size if self.error is None else f"{size}, {self.metric} error {self.error:.4g}"

    def __repr__(self) -> str:
        return f"{self._headline()}\n{self.table()!r}"

    def _repr_html_(self) -> str:
        return f"<p>{self._headline()}</p>{self.table()._repr_html_()}"


def _within(labels: Column, ends: Range, name: str) -> Bools:
    try:
        low, high = (np.datetime64(end) if end is not None and labels.dtype.kind == "M" else end for end in ends)
        inside = np.ones(len(labels), bool)
        return inside & (low is None or labels >= low) & (high is None or labels <= high)
    except (TypeError, ValueError):
        raise Error(f"`{name}` must be a pair (low, high) of {name} such as {labels[:1]}, not {ends!r}") from None


def _packed(items: Names, values: Column, starts: Column, cells: Floats) -> Histogram:
    """The histogram whose buckets begin at `starts` and have the rows of `cells`, with a term for each equal run."""
    if not len(values):
        starts, cells = starts[:1], cells[:1]
    bucket, low = np.nonzero(np.diff(cells, axis=1, prepend=-1))
    high = np.where(np.roll(low, -1) == 0, len(values), np.roll(low, -1))
    edges = np.append(starts, [len(items)])
    rectangles = as_ints(np.column_stack([edges[bucket], edges[bucket + 1], low, high]))
    return Histogram(items, values, rectangles, cells[bucket, low], np.minimum(1, cells.sum(axis=1)))
