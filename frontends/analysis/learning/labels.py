"""Labels: for some answers, the probability that they should have, and how much each matters."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from lineagec.compiler.errors import Error
from lineagec.compiler.model.literals import Column, Floats
from lineagec.compiler.model.names import Names, as_text
from lineagec.frontends.tables import PROBABILITY_COLUMNS, Table, connect, identifier, open_table

_WORDS = {"true": 1, "t": 1, "yes": 1, "false": 0, "f": 0, "no": 0}


@dataclass(frozen=True, eq=False)
class Labels:
    """`answers` has the column `answer`, or the key columns of a table of labels."""

    answers: Names
    targets: Floats
    weights: Floats

    def __post_init__(self) -> None:
        if not len(self.answers):
            raise Error("there are no labels; give some answers the probability that they should have")
        if len(wrong := np.flatnonzero(~((self.targets >= 0) & (self.targets <= 1)))):
            raise Error(f"the label of {self.answers[wrong[0]]!r} is {self.targets[wrong[0]]}; it must lie from 0 to 1")
        if len(wrong := np.flatnonzero(~((self.weights >= 0) & (self.weights < np.inf)))):
            raise Error(f"the weight of {self.answers[wrong[0]]!r} is {self.weights[wrong[0]]}; it must be 0 or more")
        if not self.weights.any():
            raise Error("every label has weight 0; at least one must have more")


def read_labels(source: Any, weights: Any = None, answers: Names | None = None, goal: str = "") -> Labels:
    """Read a mapping by name, a table, or numbers in the order of `answers`. `weights` are by name or in order."""
    if type(source).__name__ == "Series" and type(getattr(source, "index", ())).__name__ not in ("RangeIndex", "tuple"):
        source = source.to_dict()
    column = None
    if isinstance(source, Mapping) and not any(np.ndim(cells) for cells in list(source.values())[:1]):
        names, targets = Names.of("answer", map(str, source)), _targets(source.values())
    elif not isinstance(source, str | os.PathLike) and (
        isinstance(source, Sequence) or getattr(source, "ndim", 0) == 1
    ):
        targets = _numbers(source, "labels without names")
        if answers is None or targets.shape != (len(answers),):
            raise Error("labels without names need one number for each answer; or pass a mapping or a table")
        names = answers
    else:
        with connect() as connection:
            names, targets, column = _from_table(
                open_table(source, connection, label="the labels", expect=["label"]), goal
            )
    found = np.ones(len(names)) if column is None else column
    if isinstance(weights, Mapping):
        found[names.positions(weights, "label for")] = _numbers(list(weights.values()), "weights")
    elif weights is not None and (found := _numbers(weights, "weights")).shape != targets.shape:
        raise Error(f"{len(names):,} labels need as many weights, not the shape {found.shape}")
    return Labels(names, targets, found)


def _targets(labels: Iterable[object]) -> Floats:
    return _numbers(
        [_WORDS.get(each.strip().lower(), each) if isinstance(each, str) else each for each in labels], "labels"
    )


def _numbers(values: Any, what: str) -> Floats:
    try:
        return np.array(values, float)
    except (TypeError, ValueError) as error:
        raise Error(f"{what} must be numbers: {error}") from None


def _from_table(table: Table, goal: str) -> tuple[Names, Floats, Floats | None]:
    label = table.find("label") or table.find(*PROBABILITY_COLUMNS) or table.require("label")
    weight, answer = table.find("weight"), table.find("answer")
    keys = [answer] if answer else [column for column in table.columns if column not in (label, weight)]
    variables = {name.lower() for name in re.findall(r"\b[A-Z]\w*", goal)}
    if variables and variables <= {key.lower() for key in keys}:  # Other columns are taken for remarks.
        keys = [key for key in keys if key.lower() in (*variables, "valid_from", "valid_to")]
    if not keys:
        table.require("answer")
    words = " ".join(f"WHEN '{word}' THEN {value}" for word, value in _WORDS.items())
    target = f"coalesce({table.number(label)}, CASE lower({table.text(label)}) {words} END)"
    numbers = {label: (target, "1", "a number from 0 to 1, or true or false")}
    if weight:
        numbers[weight] = f"if({table.text(weight)} IS NULL, 1, {table.number(weight)})", "1e300", "a number from 0 up"
    for column, (number, greatest, remedy) in numbers.items():
        if found := table.first(f"NOT coalesce({number} BETWEEN 0 AND {greatest}, false)", table.text(column)):
            table.refuse(found[0], f"{column} is {'empty' if found[1] is None else repr(found[1])}; write {remedy}")
    for key in keys:
        if key.lower() not in ("valid_from", "valid_to") and (found := table.first(f"{table.text(key)} IS NULL")):
            table.refuse(found[0], f"{key} is empty; name the answer that the label is for")
    whole = [key for key in keys if table.types[key] in ("INTEGER", "BIGINT") and not key.lower().startswith("valid_")]
    cells = [identifier(key) if key in whole else f"coalesce({table.text(key)}, '')" for key in keys]
    cells += [number for number, _, _ in numbers.values()]
    with table.reading():
        columns: list[Column] = list(table.select(*(f"{c} AS c{i}" for i, c in enumerate(cells))).fetchnumpy().values())
    headings = ["answer"] if answer else keys
    names = {h: c if key in whole else as_text(c) for h, key, c in zip(headings, keys, columns, strict=False)}
    return Names(names), np.array(columns[len(keys)], float), np.array(columns[-1], float) if weight else None
