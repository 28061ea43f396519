"""Reads the model and evidence files of the UAI inference competitions. Variables and states are numbered from 0."""

from __future__ import annotations

import os
import re
from math import prod
from pathlib import Path
from typing import NoReturn

import numpy as np

from lineagec.compiler.compression import read_text
from lineagec.compiler.model.literals import Floats

from .factor_graph import MOST_ENTRIES, FactorGraph, TableError
from .network import Network
from .text import Text

_COMMENT = re.compile(r"#[^\n]*")
_KIND = re.compile(r"\s*(?:(bayes)|markov)\b", re.I)
_SCOPE_BY_AGRUM = re.compile(r"^\d[\d ]*   # ", re.M)  # aGrUM names the child after each scope, in just this way.
_ORDER_IN_DOUBT = (
    "the comments look like pyAgrum's, which lets a table's first parent change fastest, against the UAI format; "
    "save the network as BIF or, if the last parent does change fastest, remove the comments"
)


class _Numbers:
    """The numbers of a file from some place on, which are taken in order."""

    def __init__(self, file: Text, start: int = 0) -> None:
        self._file, self._start = file, start
        self.values, self.taken = file.numbers(file.text[start:], start), 0

    def take(self, count: int, what: str) -> Floats:
        if self.taken + count > len(self.values):
            self._file.refuse(len(self._file.text.rstrip()), f"the file ends before {what}; is it cut short?")
        self.taken += count
        return self.values[self.taken - count : self.taken]

    def whole(self, count: int, what: str, least: int = 0, most: int = MOST_ENTRIES) -> list[int]:
        values = self.take(count, what).tolist()
        for i, value in enumerate(values, self.taken - count):
            if not (least <= value <= most and value.is_integer()):
                self.refuse(i, f"{what} must be a whole number from {least} to {most:,}, not {value:g}")
        return list(map(int, values))

    def finish(self, what: str) -> None:
        if self.taken < len(self.values):
            self.refuse(self.taken, f"the file goes on after {what}")

    def refuse(self, position: int, problem: str) -> NoReturn:
        self._file.refuse(self._file.place_of_word(position, self._start), problem)


def read_uai(path: Path) -> Network:
    text = read_text(path)
    file = Text(path, _COMMENT.sub("", text))
    if not (kind := _KIND.match(file.text)):
        file.refuse(len(file.text) - len(file.text.lstrip()), "a UAI file starts with BAYES or MARKOV")
    numbers = _Numbers(file, kind.end())
    sizes = numbers.whole(numbers.whole(1, "the number of variables", 1)[0], "a variable's number of states", 1)
    if sum(sizes) > MOST_ENTRIES:
        numbers.refuse(1, f"the variables have more than the limit of {MOST_ENTRIES:,} states")
    scopes, scope_starts = [], []
    for _ in range(numbers.whole(1, "the number of tables")[0]):
        scope_starts.append(numbers.taken)
        arity = numbers.whole(1, "a table's number of variables", 1 if kind[1] else 0)[0]
        scopes.append(numbers.whole(arity, "a table's variable", 0, len(sizes) - 1))
    tables, table_starts = [np.empty(0)], []
    for table, scope in enumerate(scopes):
        count = numbers.whole(1, "a table's number of entries")[0]
        if count != (needed := prod(sizes[variable] for variable in scope)):
            numbers.refuse(numbers.taken - 1, f"table {table} has {count:,} entries, but its variables need {needed:,}")
        table_starts.append(numbers.taken)
        tables.append(numbers.take(count, f"the last entry of table {table}"))
    numbers.finish("its last table")
    if kind[1] and len(_SCOPE_BY_AGRUM.findall(text)) == len(scopes):
        for scope, start in zip(scopes, scope_starts, strict=True):
            if sum(sizes[parent] > 1 for parent in scope[:-1]) > 1:
                numbers.refuse(start, _ORDER_IN_DOUBT)
    try:
        flat = [variable for scope in scopes for variable in scope]
        arities, entries = list(map(len, scopes)), np.concatenate(tables)
        graph = FactorGraph.of(range(len(sizes)), sizes, None, arities, flat, entries, bayesian=bool(kind[1]))
    except TableError as error:
        if error.table is None:
            numbers.refuse(1 + error.variable, str(error))
        if error.entry is None:
            numbers.refuse(scope_starts[error.table], str(error))
        numbers.refuse(table_starts[error.table] + error.entry, f"{error}; for any weights, start the file with MARKOV")
    return Network.of(graph)


def read_evidence(path: str | os.PathLike[str]) -> dict[str, str]:
    """The observed state of each variable in a UAI evidence file, for `given=` or `evidence=`."""
    path = Path(path).expanduser()
    numbers = _Numbers(Text(path, _COMMENT.sub("", read_text(path))))
    if len(values := numbers.values) > 1 and values[0] == 1 and len(values) == 2 + 2 * values[1]:
        # The files of 2010 and 2011 start with the number of samples.
        numbers.take(1, "the number of samples")
    observed: dict[str, str] = {}
    for _ in range(numbers.whole(1, "the number of observed variables")[0]):
        variable, state = map(str, numbers.whole(2, "an observed variable or its state"))
        if observed.setdefault(variable, state) != state:
            numbers.refuse(numbers.taken - 1, f"variable {variable} is observed in two states")
    numbers.finish("its last observation; keep one sample in a file")
    return observed
