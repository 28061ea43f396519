"""Reads tables of probabilities."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from numbers import Number
from typing import TYPE_CHECKING, NoReturn

import numpy as np

from lineagec.compiler.errors import Error
from lineagec.compiler.limits import current
from lineagec.compiler.model.literals import Column, Floats, as_ints
from lineagec.compiler.model.names import Names
from lineagec.compiler.model.tuples import Role, Tuples
from lineagec.compiler.options import option
from lineagec.frontends.tables import (
    PROBABILITY_COLUMNS,
    Source,
    Table,
    Written,
    open_table,
    overfull,
    probability_cells,
)
from lineagec.kernels.text.ids import Ids

from .cells import ColumnBuffers, GrowingColumn, column_of, holds_integers, id_sql, stream

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

# `write` adds these columns where tuples are not plain facts, or where exactly one of a group holds.
TUPLE_ROLE, IS_COMPLETE = "tuple_role", "one_of_is_complete"

_EXPECTED = "id", "one_of"
_BYTES_AN_ID = 13  # The hash table has a bucket of 64 bytes for every five ids, and takes them all at once.


@dataclass(frozen=True)
class Probabilities:
    """The tuples of one table, the ids that number them, and their probabilities as they were written."""

    table: Table
    tuples: Tuples
    ids: Ids
    written: Written


def open_probabilities(probs: Source, dump: Table) -> dict[str | None, Table]:
    """The table for each of the dump's columns, and under None that for the rest. Equal sources are one table."""
    if probs is None:
        raise Error(f"{dump.label} needs a table of probabilities; pass it with {option('probs')}")
    tables: dict[object, Table] = {}
    by_column: dict[str | None, Table] = {}
    for column, source in sources_by_column(probs).items():
        key = os.path.realpath(source) if isinstance(source, str | os.PathLike) else id(source)
        if key not in tables:
            tables[key] = open_probability_table(source, dump.connection, column)
        by_column[None if column is None else dump.require(column)] = tables[key]
    return by_column


def sources_by_column(probs: Source) -> Mapping[str | None, Source]:
    if isinstance(probs, Mapping) and probs and all(map(_is_source, probs.values())):
        return probs
    return {None: probs}


def open_probability_table(source: Source, connection: DuckDBPyConnection, column: str | None = None) -> Table:
    is_series = type(source).__name__ == "Series" and hasattr(source, "items")
    if is_series or (isinstance(source, Mapping) and not any(np.ndim(value) for value in source.values())):
        pairs = list(source.items())
        source = {"id": np.array([str(id) for id, _ in pairs], str), "p": np.array([str(p) for _, p in pairs], str)}
    label = "the table of probabilities" + ("" if column is None else f" for {column}")
    return open_table(source, connection, label=label, expect=_EXPECTED)


def read_probabilities(table: Table, textual: bool, prefix: str = "", *, grouped: bool = False) -> Probabilities:
    """Read ids as text if `textual` or if they are no integers. The tuples' names start with `prefix`.

    `grouped` says that the tuples may be in groups although the table names none, so that more digits matter.
    """
    expected = table.size_hint()
    ids = ids_for(table, textual, expected)
    collector = TupleCollector(table, ids.textual, expected, grouped)
    for first, batch in stream(table, collector.sql, list):
        positions = batch[0].numbered(ids)
        if len(ids) != first + len(positions):
            at = int(np.argmax(positions != np.arange(first, first + len(positions))))
            if (earlier := int(positions[at])) < 0:
                table.refuse(first + at, "the id is empty")
            refuse_repeat(table, ids.texts(earlier, earlier + 1)[0], earlier, first + at)
        collector.add(batch)
    return Probabilities(table, collector.finish(tuple_names(prefix, ids)), ids, collector.written)


def ids_for(table: Table, textual: bool, expected: int) -> Ids:
    current().reserve(expected * _BYTES_AN_ID)
    return Ids(textual or not holds_integers(table, table.require("id")), expected)


class TupleCollector:
    """Collects batches with the columns of `sql`, which has the ids first and any `one_of` last."""

    def __init__(self, table: Table, textual: bool, expected: int, grouped: bool = False) -> None:
        self._table, self._column = table, table.require(*PROBABILITY_COLUMNS)
        self.grouped = (one_of := table.find("one_of")) is not None
        self._cells = cells = probability_cells(table, self._column, grouped=grouped or self.grouped)
        self.sql = [id_sql(table, table.require("id"), textual), f"coalesce({cells.value}, 'nan')"]
        if cells.tail:
            self.sql.append(f"coalesce({cells.tail}, 'nan')")
        self._marks: dict[str, tuple[int, GrowingColumn]] = {}
        for name, mark in _marks(table).items():
            self._marks[name] = len(self.sql), GrowingColumn(np.uint8, expected)
            self.sql.append(f"coalesce({mark}, 0)::BIGINT")
        if one_of is not None:
            label = f"replace({table.verbatim(one_of)}, chr(160), ' ')"
            self.sql.append(f"CASE WHEN {table.text(one_of)} IS NOT NULL THEN {label} END")
        self._probability, self._labels = GrowingColumn(np.float64, expected), Ids(True)
        self._tails: list[tuple[Column, Floats]] = []
        self._groups = [as_ints([])]

    def add(self, batch: list[ColumnBuffers]) -> None:
        if self._cells.tail and len(known := np.flatnonzero(~np.isnan(batch[2].values))):
            self._tails.append((len(self._probability.values) + known, batch[2].values[known]))
        if self.grouped:
            self._groups.append(batch[-1].numbered(self._labels))
        for at, marks in self._marks.values():
            marks.extend(batch[at].values)
        self._probability.extend(batch[1].values)

    def finish(self, names: Names, row_of: Callable[[int], int] = int) -> Tuples:
        """`row_of` tells where a tuple stands in the table."""
        probability, labels = self._probability.values, self._labels
        if not 0 <= probability.min(initial=0) <= probability.max(initial=1) <= 1:
            self._table.probability(self._column)
        tail = None
        for rows, known in self._tails:
            tail = np.full(len(probability), np.nan) if tail is None else tail
            tail[rows] = known
        epsilon = np.broadcast_to(self._cells.epsilon, len(probability)) if self._cells.epsilon else None
        group = np.concatenate(self._groups[: None if len(labels) else 1])
        self.written = Written(probability, tail, epsilon)
        tuples = self.written.tuples(names, group)
        if TUPLE_ROLE in self._marks:
            tuples = replace(tuples, role=self._marks[TUPLE_ROLE][1].values)
        if IS_COMPLETE in self._marks and len(group):
            tuples = replace(tuples, complete=np.bincount(group + 1, self._marks[IS_COMPLETE][1].values)[1:] > 0)
        for number, total in overfull(tuples).items():
            self._table.refuse(
                row_of(int(np.argmax(group == number))),
                f"the rows with one_of {labels.texts(number, number + 1)[0]!r} exclude each other, but their"
                f" probabilities sum to {total:.9g}; the sum must be at most 1",
            )
        return tuples


def _marks(table: Table) -> dict[str, str]:
    """SQL for the optional columns that mark tuples, as small numbers."""
    marks = {}
    if column := table.find(TUPLE_ROLE):
        cell, roles = f"lower({table.text(column)})", [role.name.lower() for role in Role]
        if unknown := table.first(f"NOT list_contains({roles}, {cell})", cell):
            table.refuse(unknown[0], f"{unknown[1]!r} is no {TUPLE_ROLE}; write one of {', '.join(roles)}")
        marks[TUPLE_ROLE] = f"list_position({roles}, {cell}) - 1"
    if column := table.find(IS_COMPLETE):
        marks[IS_COMPLETE] = f"TRY_CAST({table.text(column)} AS BOOLEAN)::BIGINT"
    return marks


def tuple_names(prefix: str, ids: Ids) -> Names:
    """The ids as they are now."""
    count = len(ids)

    def columns() -> dict[str, Column]:
        cells = column_of(ids, count)
        return {"id": prefix + cells.astype("T") if prefix else cells}

    names = Names(columns, count)
    return names.of_rows(prefix.removesuffix(":"), Names(lambda: {"id": column_of(ids, count)}, count))


def refuse_repeat(table: Table, name: str, first_row: int, second_row: int) -> NoReturn:
    place = table.place(first_row).rpartition(", ")[2]
    table.refuse(second_row, f"the id {name!r} is listed twice, first in {place}; keep one")


def _is_source(value: object) -> bool:
    if isinstance(value, str):
        return not value.replace(",", ".").replace(".", "", 1).isdigit()
    is_cells = isinstance(value, Number | list | tuple | np.ndarray) or type(value).__name__ == "Series"
    return value is not None and not is_cells
