"""Inserts a few rows of plain Python values with one statement.

Opening rows as a table and checking them takes about ten statements. Values that already have their column's type
need no reading, so they skip all that. Anything else, good or bad, is left to `loading.append`.
"""

from __future__ import annotations

import datetime
import math
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from lineagec.frontends.tables import PROBABILITY_COLUMNS, Source, string

from .relation import LARGEST_EXACT, SQL_TYPES, Relation
from .rows import refuse_overfull_groups

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

_MOST_CELLS = 1_000  # Beyond about this many, parsing the statement costs as much as the general way.
_INTEGER_LIMITS = {"BIGINT": LARGEST_EXACT, "INTEGER": 2**31 - 1, "DOUBLE": LARGEST_EXACT}
_TYPES = {str: "VARCHAR", bool: "BOOLEAN", datetime.date: "DATE", datetime.datetime: "TIMESTAMP"}


def insert_plain(connection: DuckDBPyConnection, relation: Relation, source: Source) -> Relation | None:
    """The relation with these rows, or None if they are not all plain, in which case nothing was done."""
    if (columns := _by_stored_name(relation, source)) is None:
        return None
    rows = [dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)]
    types, values = relation.types, []
    for number, row in enumerate(rows, relation.id_end):
        if type(row.get("one_of")) is int:
            row["one_of"] = str(row["one_of"])
        constants = [_constant(cell, types[name]) for name, cell in row.items()]
        if None in constants or not _is_good(row):
            return None
        values.append(f"({number}, {', '.join(map(str, constants))}, {_is_certain(row)}, false)")
    connection.execute(
        f"INSERT INTO {relation.stored} (id, {', '.join(columns)}, certain, learn) VALUES {', '.join(values)}"
    )
    after = replace(
        relation,
        id_end=relation.id_end + len(rows),
        row_count=relation.row_count + len(rows),
        uncertain=relation.uncertain or not all(map(_is_certain, rows)),
        grouped=relation.grouped or any(row.get("one_of") is not None for row in rows),
    )
    refuse_overfull_groups(connection, after, relation.id_end)
    return after


def _by_stored_name(relation: Relation, source: Source) -> dict[str, list[Any]] | None:
    """The cells of each stored column, if the source is a few rows with just the relation's own columns."""
    roles = relation.roles
    if not isinstance(source, Mapping) or not all(isinstance(cells, list) for cells in source.values()):
        return None
    settled = relation.time_settled and all(column.settled for column in relation.columns)
    if not settled or roles.inclusive or roles.periods or len(roles.one_of) > 1:
        return None
    names = {f"a{i}": column.name for i, column in enumerate(relation.columns)}
    probability = roles.probability or next(iter((source.keys() - names.values()) & {*PROBABILITY_COLUMNS}), None)
    others = {"valid_from": roles.valid_from, "valid_to": roles.valid_to, "p": probability}
    names |= {stored: name for stored, name in others.items() if name} | dict(
        zip(["one_of"], roles.one_of, strict=False)
    )
    lengths = {len(cells) for cells in source.values()}
    if source.keys() != set(names.values()) or len(lengths) != 1 or not 0 < min(lengths) * len(names) <= _MOST_CELLS:
        return None
    return {"p": [1] * min(lengths)} | {stored: source[name] for stored, name in names.items()}


def _constant(cell: object, type_name: str) -> str | None:
    """SQL for a value that is of a type as it stands."""
    if cell is None:
        return "NULL"
    if type(cell) is int:
        return str(cell) if abs(cell) <= _INTEGER_LIMITS.get(type_name, -1) else None
    if isinstance(cell, float):
        return f"'{float(cell)!r}'::DOUBLE" if type_name == SQL_TYPES["float"] and math.isfinite(cell) else None
    plain = _TYPES.get(type(cell)) == type_name and not getattr(cell, "tzinfo", None)
    return f"{string(str(cell))}::{type_name}" if plain else None


def _is_good(row: Mapping[str, Any]) -> bool:
    start, end = row.get("valid_from"), row.get("valid_to")
    in_order = start is None or end is None or start < end
    return in_order and row["p"] is not None and 0 <= row["p"] <= 1 and row.get("one_of") != ""


def _is_certain(row: Mapping[str, Any]) -> bool:
    return bool(row["p"] == 1 and row.get("one_of") is None)
