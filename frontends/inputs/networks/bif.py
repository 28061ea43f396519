"""Reads the Bayesian Interchange Format (BIF), as bnlearn, pgmpy, aGrUM, Weka and JavaBayes write it.

Regular expressions find the blocks. The rows of a table are then split and converted all at once, and are only looked
at one by one to find the line of a fault.
"""

from __future__ import annotations

import re
from dataclasses import dataclass
from itertools import islice
from math import prod
from pathlib import Path
from typing import NoReturn

import numpy as np

from lineagec.compiler.compression import read_text
from lineagec.compiler.model.literals import Column, Floats

from .factor_graph import MOST_ENTRIES, FactorGraph, TableError
from .network import Network
from .text import Text, numbers_in

_QUOTE_OR_COMMENT = re.compile(r'"([^"\n]*)"|//[^\n]*|/\*.*?(?:\*/|\Z)', re.S)
_PROPERTY = re.compile(r"(?<=[{;])\s*+property\s++(?![,}])[^;]*+;?", re.I)
_BLOCK = re.compile(
    r"""[\s;]*+(?: (?P<network>network\b[^{}]*+\{[^{}]*+\})
    | variable\s++(?P<variable>[^{}]*+)\{\s*+type\s++discrete\s*+\[\s*+(?P<size>\d{1,18})\s*+\]
        \s*+\{(?P<states>[^{}]*+)\}[\s;]*+\}
    | probability\s*+\((?P<scope>[^(){}]*+)\)\s*+\{(?P<table>[^{}]*+)\}
    | (?P<end>\Z) | (?P<other>\S+) )""",
    re.I | re.X,
)
_WHOLE_TABLE = re.compile(r"(table|default)\b([^;()]*+)(?:;|\Z)", re.I)
_ROW = re.compile(r"\(([^()]*+)\)([^()]*+)")
_ALL_BUT_BRACKETS = bytes(set(range(256)) - set(b"()"))
_PROBLEMS = {
    "variable": "expected `variable NAME { type discrete [ N ] { STATE, ... }; }`",
    "probability": "expected `probability ( CHILD | PARENT, ... ) { ROWS }`; is the file cut short?",
}

# Between quotes these characters are part of a name, so they are moved to Unicode's private area while parsing.
_SYNTAX = " \t,;|(){}"
_HIDE = {ord(character): 0xF8F0 + i for i, character in enumerate(_SYNTAX)}
_SHOW = {hidden: plain for plain, hidden in _HIDE.items()}


def read_bif(path: Path) -> Network:
    file = Text(path, _without_remarks(read_text(path)))
    states: dict[str, dict[str, int]] = {}
    declared_at: list[int] = []
    blocks: list[re.Match[str]] = []
    for block in _BLOCK.finditer(file.text):
        if block["table"] is not None:
            blocks.append(block)
        elif block["variable"] is not None:
            _declare(file, block, states)
            declared_at.append(block.start("variable"))
        elif word := block["other"]:
            general = f"expected a block `network`, `variable` or `probability`, not {word[:40]!r}"
            file.refuse(block.start("other"), _PROBLEMS.get(re.split(r"\W", word)[0].lower(), general))
    if not states:
        file.refuse(0, "the file declares no variable")

    tables = [_Table.of(file, block, states) for block in blocks]
    if sum(table.rows * table.width for table in tables) > MOST_ENTRIES:
        file.refuse(blocks[-1].start("scope"), f"the tables have more than the limit of {MOST_ENTRIES:,} entries")
    number = {name: position for position, name in enumerate(states)}
    try:
        graph = FactorGraph.of(
            [name.translate(_SHOW) for name in states],
            [len(each) for each in states.values()],
            "\n".join(state for each in states.values() for state in each).translate(_SHOW).split("\n"),
            [len(table.scope) for table in tables],
            [number[name] for table in tables for name in table.scope],
            np.concatenate([np.empty(0), *(table.entries() for table in tables)]),
            bayesian=True,
        )
    except TableError as error:
        at = declared_at[error.variable] if error.table is None else tables[error.table].place_of(error.entry)
        file.refuse(at, str(error))
    return Network.of(graph)


def _without_remarks(text: str) -> str:
    """Drop comments, properties and quotes, and keep every line in its place."""

    def line_breaks(remark: re.Match[str]) -> str:
        return " " + "\n" * remark[0].count("\n")

    if '"' in text or "/" in text:
        text = _QUOTE_OR_COMMENT.sub(lambda m: line_breaks(m) if m[1] is None else m[1].translate(_HIDE), text)
    return _PROPERTY.sub(line_breaks, text) if "property" in text.lower() else text


def _names(text: str) -> list[str]:
    """A list is separated by commas, and then a name may hold spaces, or else by spaces."""
    return [name for part in text.split(",") if (name := " ".join(part.split()))] if "," in text else text.split()


def _declare(file: Text, block: re.Match[str], states: dict[str, dict[str, int]]) -> None:
    name, listed, size = " ".join(block["variable"].split()), _names(block["states"]), int(block["size"])
    if not name or name in states:
        file.refuse(block.start("variable"), f"{_shown(name)} is declared twice" if name else _PROBLEMS["variable"])
    if len(listed) != size:
        file.refuse(block.start("size"), f"{_shown(name)} is declared with {size} states, but lists {len(listed)}")
    states[name] = dict(zip(listed, range(size), strict=True))
    if len(states[name]) < size:
        file.refuse(block.start("states"), f"{_shown(name)} lists a state twice")


@dataclass
class _Table:
    """A `probability` block. `scope` has the parents and then the child, and `states` numbers the states of each."""

    file: Text
    block: re.Match[str]
    scope: list[str]
    states: list[dict[str, int]]
    rows: int
    width: int
    listed: Column | None = None  # for each row that the file lists, its position in the table

    @classmethod
    def of(cls, file: Text, block: re.Match[str], states: dict[str, dict[str, int]]) -> _Table:
        parts = [" ".join(part.split()) for part in block["scope"].split("|")]
        names = [name for part in parts for name in ([part] if part in states else _names(part))] or [""]
        for name in names:
            if name not in states:
                file.refuse(block.start("scope"), f"no variable {_shown(name)} is declared")
        scope = [*names[1:], names[0]]
        own = [states[name] for name in scope]
        return cls(file, block, scope, own, prod(map(len, own[:-1])), len(own[-1]))

    def entries(self) -> Floats:
        """The rows in order, where the last parent changes fastest."""
        body, entries = self.block["table"], np.full((self.rows, self.width), np.nan)
        if "table" in (lower := body.lower()) or "default" in lower:
            body = _WHOLE_TABLE.sub(lambda statement: self._fill(entries, statement), body)
        before, *parts = body.replace(")", "(").split("(")
        if stray := before.strip("; \t\n"):
            self._refuse(before.index(stray), f"expected `(STATES) NUMBERS;` or `table NUMBERS;`, not {_shown(stray)}")
        if parts:
            is_paired = body.encode().translate(None, _ALL_BUT_BRACKETS) == b"()" * (len(parts) // 2)
            if not is_paired or (rows := self._regular_rows(parts[::2], parts[1::2])) is None:
                rows = self._rows_one_by_one(body)
            self.listed, entries[rows[0]] = rows
            if np.bincount(self.listed).max() > 1:
                first = np.unique(self.listed, return_index=True)[1]
                again = int(np.delete(np.arange(len(self.listed)), first)[0])
                self.file.refuse(self._place_of_listed(again), "an earlier row has the same states; keep one")
        if np.isnan(entries.sum()):
            missing = np.unravel_index(np.isnan(entries).argmax(), [len(each) for each in self.states])
            states = ", ".join(list(each)[i] for each, i in zip(self.states[:-1], missing, strict=False))
            row = f"the row ({states.translate(_SHOW)})" if states else "`table NUMBERS;`"
            self._refuse(0, f"the table of {_shown(self.scope[-1])} lacks {row}")
        return entries.ravel()

    def place_of(self, entry: int | None) -> int:
        """Where the row of an entry stands in the file, or else the block."""
        if entry is None or self.listed is None or entry // self.width not in self.listed:
            return self.block.start("scope")
        return self._place_of_listed(int((self.listed == entry // self.width).argmax()))

    def _fill(self, entries: Floats, statement: re.Match[str]) -> str:
        """`default` is a row for all that are not given. `table` is all rows, where the child changes slowest."""
        if self.block["table"][: statement.start()].rstrip()[-1:] not in ";":  # the word is the name of a state
            return statement[0]
        is_default = statement[1].lower() == "default"
        values = self._numbers(statement[2], statement.start(2), self.width * (1 if is_default else self.rows))
        np.copyto(entries, values.reshape(self.width, -1).T, where=np.isnan(entries) if is_default else True)
        return " " * len(statement[0])

    def _regular_rows(self, heads: list[str], tails: list[str]) -> tuple[Column, Floats] | None:
        """The positions and the numbers of the rows, unless one is faulty or unusual. Marks show where rows end."""
        count, step = len(heads), len(self.scope)
        names = (" ; ".join(heads) + " ;").replace(",", " ").split()
        numbers = numbers_in((" -1 ".join(tails) + " -1").replace(",", " ").replace(";", " "))
        if numbers is None or len(numbers) != count * (self.width + 1) or names[step - 1 :: step] != [";"] * count:
            return None
        numbers, positions = numbers.reshape(count, -1), np.zeros(count, np.int64)
        if not numbers[:, :-1].min(initial=0) >= 0:
            return None
        try:
            for i, states in enumerate(self.states[:-1]):
                positions = positions * len(states) + np.fromiter(map(states.__getitem__, names[i::step]), int, count)
        except KeyError:
            return None
        return positions, numbers[:, :-1]

    def _rows_one_by_one(self, body: str) -> tuple[Column, Floats]:
        positions, numbers, end = [], [], body.replace(")", "(").index("(")
        for row in _ROW.finditer(body):
            if row.start() != end:
                break
            whole, position, end = " ".join(row[1].split()), 0, row.end()
            names = [whole] if len(self.scope) == 2 else _names(whole)
            if len(names) != len(self.scope) - 1:
                problem = f"the row names {len(names)} states, but the table has {len(self.scope) - 1} parents"
                self._refuse(row.start(), problem)
            for name, parent, states in zip(names, self.scope, self.states, strict=False):
                if name not in states:
                    self._refuse(row.start(), f"{_shown(parent)} has no state {_shown(name)}")
                position = position * len(states) + states[name]
            positions.append(position)
            numbers.append(self._numbers(row[2], row.start(2), self.width))
        if end != len(body):
            self._refuse(end, "a bracket has no partner")
        return np.array(positions), np.array(numbers)

    def _numbers(self, text: str, at: int, count: int) -> Floats:
        numbers = self.file.numbers(text.replace(",", " ").replace(";", " "), self.block.start("table") + at)
        if len(numbers) != count:
            hint = "; a decimal needs a point, not a comma" if len(numbers) > count and "." not in text else ""
            self._refuse(
                at, f"the table of {_shown(self.scope[-1])} needs {count} numbers here, not {len(numbers)}{hint}"
            )
        return numbers

    def _place_of_listed(self, row: int) -> int:
        return self.block.start("table") + next(islice(_ROW.finditer(self.block["table"]), row, None)).start()

    def _refuse(self, at: int, problem: str) -> NoReturn:
        self.file.refuse(self.block.start("table") + at, problem)


def _shown(name: str) -> str:
    return repr(name[:60].translate(_SHOW))
