"""Columns of a model's tables as arrays. Values are matched by their text, so 7, 7.0 and "7" are one."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from lineagec.compiler.model.literals import Column, Floats, Ints, as_ints
from lineagec.compiler.model.names import as_text
from lineagec.frontends.tables import Table, identifier, open_table, string

MISSING = -1


def fetch(table: Table, cell: str) -> Column:
    with table.reading():
        return np.asarray(table.select(f"{cell} AS cell").fetchnumpy()["cell"])


def values_of(table: Table, column: str) -> Column:
    """A column that must be full, in its own type."""
    if found := table.first(f"{table.text(column)} IS NULL"):
        table.refuse(found[0], f"{column} is empty; fill it in")
    cells = fetch(table, identifier(column))
    return as_text(cells) if cells.dtype == object else cells


def distinct_texts(table: Table, column: str) -> list[str]:
    """Numbers in their order, then the rest in theirs."""
    with table.reading():
        query = f"""FROM (SELECT DISTINCT {table.text(column)} AS text FROM {table.sql}) WHERE text IS NOT NULL
            ORDER BY TRY_CAST(text AS DOUBLE), text"""
        return [text for (text,) in table.connection.execute(query).fetchall()]


def codes_of(table: Table, column: str, texts: Sequence[str]) -> Ints:
    """Each cell's position among the texts; one past the last for another value, and MISSING for none."""
    code = f"enum_code(TRY_CAST(text AS ENUM({', '.join(map(string, texts))})))::INTEGER" if texts else "NULL"
    spelt = replace(table, sql=f"(SELECT {table.text(column)} AS text FROM {table.sql})")
    return as_ints(fetch(spelt, f"if(text IS NULL, {MISSING}, coalesce({code}, {len(texts)}))"))


def typed(texts: Sequence[str], like: Table) -> Column:
    """Texts as whole numbers, numbers or dates if they all are."""
    table = open_table({"value": as_text(texts)}, like.connection)
    return values_of(replace(table, untyped=True).typed(), "value")


def numbers_of(table: Table, column: str, valid: str, wanted: str) -> Floats:
    """A column of numbers, each of which meets the condition `valid` on {}."""
    number = table.number(column)
    if found := table.first(f"NOT coalesce({valid.replace('{}', number)}, false)", table.text(column)):
        table.refuse(found[0], f"{column} is {'empty' if found[1] is None else repr(found[1])}; write {wanted}")
    return np.asarray(fetch(table, number), np.float64)


def refuse_repeats(table: Table, keys: Column, what: str) -> None:
    _, first = np.unique(keys, return_index=True)
    if len(first) < len(keys):
        table.refuse(int(np.delete(np.arange(len(keys)), first)[0]), f"an earlier row has the same {what}; keep one")
