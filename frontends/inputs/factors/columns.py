"""Columns of a model's tables as arrays. Values are matched by their text, so 7, 7.0 and "7" are one."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import repeat

import numpy as np

from lineagec.compiler.model.literals import Bools, Column, Floats, Ints, as_ints
from lineagec.compiler.model.names import as_text
from lineagec.frontends.tables import Table, identifier, open_table, string

MISSING = -1
_SMALL_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")


@dataclass(frozen=True)
class Coded:
    """A column as its distinct texts, and each cell's position among them or MISSING."""

    texts: list[str]
    codes: Column

    def among(self, texts: Sequence[str]) -> Ints:
        """Each cell's position among other texts: one past the last for a value that they lack."""
        position = dict(zip(texts, range(len(texts)), strict=True))
        return as_ints([*map(position.get, self.texts, repeat(len(texts))), MISSING])[self.codes]


def coded(table: Table, column: str, *, full: bool = False) -> Coded:
    """With `full`, an empty cell is refused."""
    if is_integer(table, column):  # NumPy numbers these in a fraction of the time that spelling each cell takes.
        cells = _fetch(table, identifier(column))
        values, codes = _numbered(np.ma.getdata(cells), ~np.ma.getmaskarray(cells))
        found = Coded(list(map(str, values.tolist())), codes)
    else:
        found = Coded(texts := distinct_texts(table, column), codes_of(table, column, texts))
    if full and found.codes.min(initial=0) == MISSING:
        table.refuse(int(found.codes.argmin()), f"{column} is empty; fill it in")
    return found


def is_integer(table: Table, column: str) -> bool:
    return table.types[column].endswith(("INT", "INTEGER")) and "HUGE" not in table.types[column]


def values_of(table: Table, column: str) -> Column:
    """A column that must be full, in its own type."""
    cells = _fetch(table, identifier(column))
    if (np.ma.is_masked(cells) or not is_integer(table, column)) and (
        found := table.first(f"{table.text(column)} IS NULL")
    ):
        table.refuse(found[0], f"{column} is empty; fill it in")
    return as_text(cells) if cells.dtype == object else np.asarray(cells)


def distinct_texts(table: Table, column: str) -> list[str]:
    """Numbers in their order, then the rest in theirs."""
    with table.reading():
        query = f"""FROM (SELECT DISTINCT {table.text(column)} AS text FROM {table.sql}) WHERE text IS NOT NULL
            ORDER BY TRY_CAST(text AS DOUBLE), text"""
        return [text for (text,) in table.connection.execute(query).fetchall()]


def codes_of(table: Table, column: str, texts: Sequence[str]) -> Ints:
    """Each cell's position among the texts; one past the last for another value, and MISSING for none."""
    if is_integer(table, column):
        return coded(table, column).among(texts)
    code = f"enum_code(TRY_CAST(text AS ENUM({', '.join(map(string, texts))})))::INTEGER" if texts else "NULL"
    spelt = replace(table, sql=f"(SELECT {table.text(column)} AS text FROM {table.sql})")
    return as_ints(_fetch(spelt, f"if(text IS NULL, {MISSING}, coalesce({code}, {len(texts)}))"))


def typed(texts: Sequence[str], like: Table) -> Column:
    """Texts as whole numbers, numbers or dates if they all are."""
    if all(map(_SMALL_INTEGER.fullmatch, texts)):
        return np.array(list(map(int, texts)), np.int64)
    table = open_table({"value": as_text(texts)}, like.connection)
    return values_of(replace(table, untyped=True).typed(), "value")


def numbers_of(table: Table, column: str, valid: str, wanted: str) -> Floats:
    """A column of numbers, each of which meets the condition `valid` on {}."""
    number = table.number(column)
    is_valid = f"coalesce({valid.replace('{}', number)}, false)"
    numbers = _fetch(table, f"if({is_valid}, {number}, NULL)")
    if np.ma.is_masked(numbers) and (found := table.first(f"NOT {is_valid}", table.text(column))):
        table.refuse(found[0], f"{column} is {'empty' if found[1] is None else repr(found[1])}; write {wanted}")
    return np.asarray(numbers, np.float64)


def refuse_repeats(table: Table, keys: Column, what: str) -> None:
    _, first = np.unique(keys, return_index=True)
    if len(first) < len(keys):
        table.refuse(int(np.delete(np.arange(len(keys)), first)[0]), f"an earlier row has the same {what}; keep one")


def _fetch(table: Table, cell: str) -> Column:
    """The array is masked where a cell is NULL."""
    with table.reading():
        cells: Column = np.asanyarray(table.select(f"{cell} AS cell").fetchnumpy()["cell"])
    return cells


def _numbered(cells: Column, present: Bools) -> tuple[Column, Column]:
    """The distinct integers among the cells that are present, in order, and each cell's position among them."""
    given, codes = cells[present], np.full(len(cells), MISSING)
    if given.min(initial=0) < 0 or given.max(initial=0) > len(given):
        values, codes[present] = np.unique(given, return_inverse=True)
        return values, codes
    is_used = np.bincount(given := given.astype(np.intp)) > 0  # Small numbers need no sorting.
    codes[present] = (is_used.cumsum() - 1)[given]
    return np.flatnonzero(is_used), codes
