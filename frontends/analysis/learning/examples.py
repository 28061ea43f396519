"""Partially observed examples: in each, some answers were seen to be true or false, and the rest not seen."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import repeat
from pathlib import Path
from typing import Any

import numpy as np

from lineagec.compiler.errors import Error
from lineagec.compiler.model.builder import copied
from lineagec.compiler.model.lineage import Lineage
from lineagec.compiler.model.literals import Floats, Ints, as_ints
from lineagec.compiler.model.names import Names
from lineagec.compiler.model.tuples import Tuples

from .evidence_files import read_evidence_file

_UNSEEN = -1
_NOTHING_SEEN = "the examples hold no observation"


@dataclass(frozen=True, eq=False)
class Examples:
    """Distinct examples, each seen `counts` times, first as number `first` (from 1).

    Observation i says that in example `example[i]` the answer `observables[observable[i]]` was `value[i]`.
    """

    observables: Names
    example: Ints
    observable: Ints
    value: Ints
    counts: Floats
    first: Ints

    @property
    def dense(self) -> bool:
        """Whether to evaluate all examples as a batch on one circuit, and not compile each by itself.

        That pays once they fill the evaluator's vector lanes and share a fair part of their observables.
        """
        return len(self.counts) >= 8 and 8 * len(self.value) >= len(self.counts) * len(self.observables)

    def conjunctions(self, lineage: Lineage) -> Lineage:
        """Lineage with one answer for each example, from lineage with one for each observable."""
        builder, roots, conditions = copied(lineage, lineage.roots)
        roots = builder.all_by(self.example, roots[self.observable] ^ (1 - self.value), len(self.counts))
        return builder.finish(Names({"example": self.first}), roots, conditions)

    def with_indicators(self, lineage: Lineage) -> tuple[Lineage, Floats]:
        """The lineage and the rows that `objectives.Likelihood` takes."""
        builder, roots, conditions = copied(lineage, lineage.roots)
        seen = builder.add_tuples(Tuples(self.observables, np.full(len(roots), 0.5)))
        differences = builder.all_of(np.column_stack([np.append(roots, roots ^ 1), np.append(seen ^ 1, seen)]))
        rows = np.full((len(self.counts), len(roots)), 0.5)
        rows[self.example, self.observable] = self.value
        return builder.finish(Names.of("answer", ["examples"]), builder.all_of([differences ^ 1]), conditions), rows


def read_examples(source: Any) -> Examples:
    """Read an evidence file, mappings from names to truth values, or a data frame with a column for each answer."""
    if isinstance(source, str | os.PathLike):
        source = read_evidence_file(Path(source))
    elif hasattr(source, "columns"):
        return _from_frame(source.df() if hasattr(type(source), "df") else source)
    first: dict[tuple[tuple[int, int], ...], int] = {}
    counts: Counter[int] = Counter()
    numbers: dict[str, int] = {}
    listed: Any = source if isinstance(source, Iterable) else [source]
    for position, example in enumerate(listed, 1):
        if not hasattr(example, "items"):
            raise Error(f"example {position} must map the names of answers to True or False, not be {example!r}")
        seen = []
        for name, value in example.items():
            if (truth := _truth(value, position, name)) != _UNSEEN:
                seen.append((numbers.setdefault(str(name), len(numbers)), truth))
        counts[first.setdefault(tuple(sorted(seen)), position)] += 1
    if not numbers:
        raise Error(_NOTHING_SEEN)
    example = as_ints(np.repeat(np.arange(len(first)), list(map(len, first))))
    observable, value = np.array([observation for seen in first for observation in seen], np.int32).T
    repeats = np.array(list(counts.values()), float)
    return Examples(Names.of("answer", numbers), example, observable, value, repeats, as_ints(list(counts)))


def _truth(value: Any, position: int, name: object) -> int:
    if value is True or value is False:
        return int(value)
    if str(value) in ("None", "nan", "<NA>"):
        return _UNSEEN
    if value not in (True, False):
        raise Error(f"in example {position}, {name!r} is {value!r}; write True, False, or None if not seen")
    return int(value)


def _from_frame(frame: Any) -> Examples:
    names = list(getattr(frame, "column_names", frame.columns))
    cells = np.full((len(frame), len(names)), _UNSEEN, np.int8)
    for name, truths in zip(names, cells.T, strict=True):
        column, odd = np.asarray(frame[name]), np.ones(len(frame), bool)
        if column.dtype.kind in "biuf":
            truths[column == 0], truths[column == 1] = 0, 1
            odd = (truths == _UNSEEN) & ~np.isnan(column)
        truths[odd] = list(map(_truth, column[odd].tolist(), (np.flatnonzero(odd) + 1).tolist(), repeat(name)))
    if not len(seen := np.flatnonzero((cells != _UNSEEN).any(axis=0))):
        raise Error(_NOTHING_SEEN)
    cells = np.ascontiguousarray(cells[:, seen])
    _, first, counts = np.unique(cells.view(f"V{len(seen)}"), return_index=True, return_counts=True)
    first, counts = np.sort(first), counts[first.argsort()]
    example, observable = map(as_ints, np.nonzero(cells[first] != _UNSEEN))
    observables, values = Names.of("answer", (str(names[i]) for i in seen)), as_ints(cells[first[example], observable])
    return Examples(observables, example, observable, values, counts.astype(float), as_ints(first + 1))
