"""Partially observed examples: in each, some answers were seen to be true or false, and the rest not seen."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import repeat
from pathlib import Path
from typing import Any

import numpy as np

from lineagec.compiler.errors import Error
from lineagec.compiler.model.builder import Builder
from lineagec.compiler.model.lineage import Lineage
from lineagec.compiler.model.literals import Floats, Ints, as_ints
from lineagec.compiler.model.names import Names
from lineagec.compiler.model.tuples import Tuples

_UNSEEN = -1
_NOTHING_SEEN = "the examples hold no observation"
_SKIPPED = r"(?:\s++|%[^\n]*+|/\*.*?\*/)*+"
_ATOM = r"""\w+(?:\s*\((?:[^()'"\n]|'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+")*+\))?(?:\s*@\s*\[[^()]*+\))?"""
_STATEMENT = re.compile(
    rf"{_SKIPPED}(?:(---+)|evidence\s*\(\s*(\\\+|not\s)?\s*({_ATOM})\s*(?:,\s*(true|false|none)\s*)?\)\s*\.|(\Z)|.)",
    re.S,
)
_SPACE_OUTSIDE_QUOTES = re.compile(r"""('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")|\s+""")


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
        """Whether one circuit for all, evaluated as a batch, is better than one for each."""
        return len(self.counts) >= 8 and 8 * len(self.value) >= len(self.counts) * len(self.observables)

    def conjunctions(self, lineage: Lineage) -> Lineage:
        """An answer for each example. `lineage` has one for each observable."""
        builder, roots, conditions = copied(lineage)
        roots = builder.all_by(self.example, roots[self.observable] ^ (1 - self.value), len(self.counts))
        return builder.finish(Names({"example": self.first}), roots, conditions)

    def with_indicators(self, lineage: Lineage) -> tuple[Lineage, Floats]:
        """The lineage and the rows that `objectives.Batch` takes."""
        builder, roots, conditions = copied(lineage)
        seen = builder.add_tuples(Tuples(self.observables, np.full(len(roots), 0.5)))
        differences = builder.all_of(np.column_stack([np.append(roots, roots ^ 1), np.append(seen ^ 1, seen)]))
        rows = np.full((len(self.counts), len(roots)), 0.5)
        rows[self.example, self.observable] = self.value
        return builder.finish(Names.of("answer", ["examples"]), builder.all_of([differences ^ 1]), conditions), rows


def copied(lineage: Lineage) -> tuple[Builder, Ints, Ints]:
    """A builder that holds the lineage, with its roots and its conditions."""
    builder = Builder()
    literals = builder.include(lineage, np.append(lineage.roots, lineage.conditions))
    return builder, literals[: len(lineage.roots)], literals[len(lineage.roots) :]


def read_examples(source: Any) -> Examples:
    """From an evidence file, mappings from names to truth, or a data frame with a column an answer."""
    if isinstance(source, str | os.PathLike):
        source = _from_file(Path(source))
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


def _from_file(path: Path) -> list[Mapping[str, bool]]:
    try:
        text = path.read_text("utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise Error(f"cannot read {path}: {getattr(error, 'strerror', None) or 'save it as UTF-8'}") from None
    examples: list[dict[str, bool]] = [{}]
    names: dict[str, str] = {}
    for statement in _STATEMENT.finditer(text):
        rule, negated, atom, truth, end = statement.groups()
        problem = None
        if rule:
            examples.append({})
        elif atom and truth != "none":
            if atom not in names:
                names[atom] = _SPACE_OUTSIDE_QUOTES.sub(r"\1", atom)
            value = (truth != "false") != bool(negated)
            if examples[-1].setdefault(names[atom], value) != value:
                problem = f"{atom} is both true and false in one example; put --- between examples"
        elif not atom and end is None:
            problem = "expected evidence(ATOM, true). or evidence(ATOM, false). or --- between examples"
        if problem:
            line = text.count("\n", 0, statement.end() - 1) + 1
            raise Error(f"{path}, line {line}: {problem}")
    return [example for example in examples if example]
