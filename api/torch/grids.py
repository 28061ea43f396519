"""Relations and answers as dense arrays, with an axis for each column."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from math import prod
from numbers import Integral
from typing import Any

import numpy as np

from lineagec.compiler.errors import Error
from lineagec.compiler.model.builder import copied
from lineagec.compiler.model.lineage import Lineage
from lineagec.compiler.model.literals import Bools, Column, Ints, as_ints
from lineagec.compiler.model.names import Names, as_text
from lineagec.compiler.model.tuples import Tuples

Axis = int | Iterable[Any]
Shape = Mapping[str, Axis] | Sequence[Axis] | int

MOST_CELLS = 1 << 24  # for one sample


@dataclass(frozen=True, eq=False)
class Grid:
    """`axes` has the values along each axis, by the heading of its column."""

    axes: dict[str, Column]

    @classmethod
    def declared(cls, name: str, shape: Shape) -> Grid:
        """An axis is a list of values, or a number n for the values from 0 to n - 1."""
        listed = [shape] if isinstance(shape, Integral) else shape
        if isinstance(listed, str) or not isinstance(listed, Mapping | Sequence):
            raise Error(f"the shape of {name} is a list of axes, or a mapping from columns to axes, not {shape!r}")
        named = listed if isinstance(listed, Mapping) else {f"column{i}": axis for i, axis in enumerate(listed)}
        axes = {c: np.array(list(axis)) if isinstance(axis, Iterable) else np.arange(axis) for c, axis in named.items()}
        for heading, values in axes.items():
            if values.ndim != 1 or not 0 < len(np.unique(values)) == len(values):
                raise Error(f"the axis {heading} of {name} needs a size, or a list of values that differ")
        return cls(axes).within_limit(name)

    @classmethod
    def spanned(cls, columns: Mapping[str, Column]) -> tuple[Grid, dict[str, Ints]]:
        """The grid of the distinct values of each column, in order, and where each row lies on each axis."""
        found = {heading: _distinct(cells) for heading, cells in columns.items()}
        return cls({h: values for h, (values, _) in found.items()}), {h: at for h, (_, at) in found.items()}

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(len, self.axes.values()))

    @property
    def size(self) -> int:
        return prod(self.shape)

    def within_limit(self, name: str) -> Grid:
        if self.size > MOST_CELLS:
            raise Error(f"{name} has the shape {list(self.shape)}, which is more than {MOST_CELLS:,} cells a sample")
        return self

    def without(self, headings: Iterable[str]) -> Grid:
        return Grid({heading: values for heading, values in self.axes.items() if heading not in headings})

    def rows(self) -> dict[str, Column]:
        """A row for each cell, with the last axis changing fastest."""
        cells = np.meshgrid(*self.axes.values(), indexing="ij")
        return {heading: column.ravel() for heading, column in zip(self.axes, cells, strict=True)}

    def cells(self, places: Mapping[str, Ints], count: int) -> Ints:
        """The cell of each of `count` rows, from its place on each axis."""
        cells = np.zeros(count, np.int64)
        for heading, values in self.axes.items():
            cells = cells * len(values) + places[heading]
        return as_ints(cells)

    def matches(self, heading: str, labels: Column) -> Bools:
        """For each label, which value of an axis it is. Floats are compared in the precision of the labels."""
        values = self.axes[heading]
        if values.dtype.kind == labels.dtype.kind == "f":
            values = values.astype(labels.dtype)
        elif values.dtype.kind in "TU" or labels.dtype.kind in "TU":  # A column that mixes numbers and text is text.
            values, labels = as_text(list(map(str, values))), labels.astype(str)
        found: Bools = labels[..., None] == values
        if (wrong := np.count_nonzero(found, axis=-1) != 1).any():
            label, column = labels[wrong][0], heading or "the goal"
            if found[wrong][0].any():
                raise Error(f"the label {label} fits several values of {column}; give labels in double precision")
            raise Error(f"no answer has {column} = {label}, so it cannot be a label")
        return found


TRUTH = Grid({"": np.array([False, True])})  # The labels of a goal that has no columns.


def _distinct(cells: Column) -> tuple[Column, Ints]:
    """The sorted values of a column, and the place of each cell among them. SQL's NULL is None, and comes last."""
    is_null = np.equal(cells, None) if cells.dtype == object else np.zeros(len(cells), bool)  # type: ignore[call-overload]
    values, known = np.unique(cells[~is_null], return_inverse=True)
    places = np.full(len(cells), len(values))
    places[~is_null] = known
    return np.append(values, cells[is_null][:1]), as_ints(places)


def with_labels(lineage: Lineage, grid: Grid, places: Mapping[str, Ints], labelled: Sequence[str]) -> Lineage:
    """One answer, which holds if for each cell of the other columns the answer with the labelled values holds.

    A label is a group of new tuples, one for each value, and a sample gives its own value the probability 1. So one
    circuit serves all labels. The new tuples come last, by labelled column, then by cell, then by value.
    """
    others = grid.without(labelled).within_limit("the labels")
    builder, roots, conditions = copied(lineage, lineage.roots)
    if grid is TRUTH:
        roots, places = builder.any_of([roots]) ^ as_ints([1, 0]), {"": as_ints([0, 1])}
    cell, conjuncts = others.cells(places, len(roots)), [roots]
    for heading in labelled:
        width = len(grid.axes[heading])
        count, group = others.size * width, as_ints(np.arange(others.size).repeat(width))
        names = Names.of("id", (f"label {number} of {heading}" for number in range(count)))
        labels = Tuples(names, np.full(count, 1 / width), group, complete=np.ones(others.size, bool))
        conjuncts.append(builder.add_tuples(labels)[cell * width + places[heading]])
    chosen = builder.any_by(cell, builder.all_of(np.column_stack(conjuncts)), others.size)[np.unique(cell)]
    return builder.finish(Names.of("answer", ["the labels"]), builder.all_of([chosen]), conditions)


def with_complete_groups(lineage: Lineage, members: Ints) -> Lineage:
    """The same lineage, where exactly one tuple holds in the group of each of these."""
    tuples = lineage.tuples
    if not len(members):
        return lineage
    group, probability = tuples.group[members], tuples.probability.copy()
    complete = np.zeros(tuples.group_count, bool) if tuples.complete is None else tuples.complete.copy()
    complete[group], probability[members] = True, 1 / np.bincount(group)[group]
    tuples = replace(tuples, probability=probability, complete=complete)
    return replace(lineage, tuples=tuples)
