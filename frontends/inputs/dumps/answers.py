"""Numbers the answers of a dump, in order of first appearance."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from lineagec.compiler.errors import Error
from lineagec.compiler.model.literals import Bools, Column, Ints, as_ints
from lineagec.compiler.model.names import Names, as_text
from lineagec.frontends.tables import Table
from lineagec.kernels.text.ids import Ids

from .cells import Cells, column_of, holds_integers, id_sql, number_names

HELPER_PREFIX = "_"
CONDITIONS = "_conditions"  # the helper that is always given


def key_columns(dump: Table, named: Sequence[str]) -> list[str]:
    """The columns that tell answers apart: those named, after `answer` if there is one."""
    if not named:
        return [dump.require("answer", remedy="name its key columns with --answer, or answer= in Python")]
    keys = list(dict.fromkeys(map(dump.require, named)))
    return keys if (answer := dump.find("answer")) in (None, *keys) else [str(answer), *keys]


class Answers:
    """Each key column has its own ids. With several, an answer is a pair: the answer so far, and the next column."""

    def __init__(self, dump: Table, keys: Sequence[str]) -> None:
        self._dump, self.keys = dump, keys
        self._cells = [Ids(not holds_integers(dump, key)) for key in keys]
        self._pairs = [Ids(False) for _ in keys[1:]]
        self.sql = [id_sql(dump, key, ids.textual) for key, ids in zip(keys, self._cells, strict=True)]

    def __len__(self) -> int:
        return len((self._pairs or self._cells)[-1])

    def add(self, first_row: int, batch: Sequence[Cells]) -> Ints:
        """The answer of each row of a batch that starts with the columns of `sql`."""
        codes = [cells.numbered(ids) for cells, ids in zip(batch, self._cells, strict=False)]
        if all(column.min() < 0 for column in codes) and (nameless := np.max(codes, axis=0) < 0).any():
            self._dump.refuse(first_row + int(nameless.argmax()), f"{self.keys[0]} is empty; name it in every row")
        answers = codes[0]
        for pairs, column in zip(self._pairs, codes[1:], strict=True):
            answers = pairs.number_integers((answers + 1).astype(np.int64) << 32 | (column + 1))
        return answers

    def finish(self) -> tuple[Names, Bools]:
        """The names, and which are helpers."""
        codes = [as_ints(np.arange(len(self)))]
        for pairs in reversed(self._pairs):
            packed = pairs.integers()[codes[0]]
            codes[:1] = as_ints(packed >> 32) - 1, as_ints(packed & 0xFFFFFFFF) - 1
        headings = ["answer" if key.lower() == "answer" else key for key in self.keys]
        for ids in self._cells:
            ids.freeze()
        parts = list(zip(headings, self._cells, codes, strict=True))
        names = Names(lambda: {heading: _key_cells(ids, chosen) for heading, ids, chosen in parts}, len(self))
        return names, np.append(self._cells[0].start_with(ord(HELPER_PREFIX)), False)[codes[0]]


def _key_cells(ids: Ids, codes: Ints) -> Column:
    cells = column_of(ids, len(ids))
    return (cells if codes.min(initial=0) >= 0 else np.append(as_text(cells), as_text([""])))[codes]


def positions_among(answers: Names, names: Sequence[str]) -> Ints:
    """Where each name stands among the answers, or -1."""
    ids = Ids(True, len(answers))
    number_names(answers, ids)
    if len(ids) != len(answers):
        raise Error("two answers have the same name once their keys are joined by commas, so none can be used by name")
    positions = Cells.of(names).numbered(ids)
    return as_ints(np.where(positions < len(answers), positions, -1))
