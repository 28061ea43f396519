"""Numbers the answers of a dump, in order of first appearance."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from lineagec.compiler.model.lineage import HELPER_PREFIX
from lineagec.compiler.model.literals import Bools, Column, Ints, as_ints
from lineagec.compiler.model.names import Names, as_text
from lineagec.compiler.options import option
from lineagec.frontends.tables import Table, identifier
from lineagec.kernels.text.ids import Ids

from .cells import ColumnBuffers, column_of, holds_integers, id_sql, number_names

CONDITIONS = "_conditions"  # This helper is always given.
_EMPTY_TEXT = -2  # Frames and Parquet tell an empty key from a missing one, which has the number -1.


def key_columns(dump: Table, named: Sequence[str]) -> list[str]:
    """The columns that tell answers apart: those named, after `answer` if there is one."""
    if not named:
        return [dump.require("answer", remedy=f"name its key columns with {option('answer')}")]
    keys = list(dict.fromkeys(map(dump.require, named)))
    return keys if (answer := dump.find("answer")) in (None, *keys) else [str(answer), *keys]


def key_text(dump: Table, key: str) -> str:
    """SQL for a key column as text. Unlike an id, a key keeps its padding, which may tell answers apart."""
    return f"{identifier(key)}::VARCHAR" if dump.types[key].startswith(("VARCHAR", "ENUM")) else dump.text(key)


def key_sql(dump: Table, key: str) -> str:
    return id_sql(dump, key, textual=False) if holds_integers(dump, key) else key_text(dump, key)


class AnswerNumbers:
    """Numbers the cells of each key column, and then, column by column, the pairs of the number so far and the cell."""

    def __init__(self, dump: Table, keys: Sequence[str]) -> None:
        self._dump, self.keys = dump, keys
        self._cells = [Ids(not holds_integers(dump, key)) for key in keys]
        self._pairs = [Ids(False) for _ in keys[1:]]
        self.sql = [key_sql(dump, key) for key in keys]

    def __len__(self) -> int:
        return len((self._pairs or self._cells)[-1])

    def add(self, first_row: int, batch: Sequence[ColumnBuffers]) -> Ints:
        """The answer of each row of a batch that starts with the columns of `sql`."""
        codes = [cells.numbered(ids) for cells, ids in zip(batch, self._cells, strict=False)]
        if all(column.min() < 0 for column in codes) and (nameless := np.max(codes, axis=0) < 0).any():
            self._dump.refuse(first_row + int(nameless.argmax()), f"{self.keys[0]} is empty; name it in every row")
        for cells, column in zip(batch, codes, strict=False):
            if cells.offsets is not None and column.min() < 0:
                column[(column < 0) & (True if cells.missing is None else ~cells.missing)] = _EMPTY_TEXT
        answers = codes[0]
        for pairs, column in zip(self._pairs, codes[1:], strict=True):
            answers = pairs.number_integers((answers - _EMPTY_TEXT).astype(np.int64) << 32 | (column - _EMPTY_TEXT))
        return answers

    def finish(self) -> tuple[Names, Bools]:
        """The names, and which of them start as a helper's does."""
        codes = [as_ints(np.arange(len(self)))]
        for pairs in reversed(self._pairs):
            packed = pairs.integers()[codes[0]]
            codes[:1] = as_ints(packed >> 32) + _EMPTY_TEXT, as_ints(packed & 0xFFFFFFFF) + _EMPTY_TEXT
        headings = ["answer" if key.lower() == "answer" else key for key in self.keys]
        for ids in self._cells:
            ids.freeze()
        parts = list(zip(headings, self._cells, codes, strict=True))
        names = Names(lambda: {heading: _key_cells(ids, chosen) for heading, ids, chosen in parts}, len(self))
        return names, np.append(self._cells[0].start_with(ord(HELPER_PREFIX)), [False, False])[codes[0]]


def _key_cells(ids: Ids, codes: Ints) -> Column:
    """A missing key is empty text, or None in a column that has empty text too."""
    cells = column_of(ids, len(ids))
    if codes.min(initial=0) >= 0:
        return cells[codes]
    has_both = -1 in codes and _EMPTY_TEXT in codes
    return np.append(as_text(cells), np.array(["", None]) if has_both else as_text(["", ""]))[codes]


def are_conditions(answers: Names) -> Bools:
    return np.asarray(next(iter(answers.columns.values())) == CONDITIONS)


def positions_among(answers: Names, names: Sequence[str]) -> Ints:
    """Where each name stands among the answers, or -1."""
    ids = Ids(True, len(answers))
    number_names(answers, ids)
    positions = ColumnBuffers.of(names).numbered(ids)
    return as_ints(np.where(positions < len(answers), positions, -1))
