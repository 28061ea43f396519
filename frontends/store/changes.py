"""The statements that change a relation's rows. Each runs inside a transaction, which an error rolls back."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from itertools import compress
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from lineagec.compiler.errors import Error
from lineagec.frontends.tables import Source, Table, Written

from . import history
from .atoms import row_text
from .cells import probability_column, read_cells
from .checks import refuse_any
from .loading import recounted, refuse_other_columns, widen
from .relation import ANNOTATIONS, Relation, new_version
from .rows import refuse_overfull_groups

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection


def as_source(rows: Source, relation: Relation) -> Source:
    """Also take a mapping with single values, and tuples: the arguments, then interval, probability and group."""
    if isinstance(rows, Mapping):
        count = max((len(cells) for cells in rows.values() if _is_column(cells)), default=1)
        return {name: cells if _is_column(cells) else [cells] * count for name, cells in rows.items()}
    if not isinstance(rows, list | tuple):
        return rows
    roles, names = relation.roles, [column.name for column in relation.columns]
    others = roles.valid_from, roles.valid_to, roles.probability or "probability", *roles.one_of
    names += [name for name in others if name and name not in names]
    listed: Sequence[Any] = [rows] if isinstance(rows, tuple) and not any(map(_is_column, rows)) else rows
    widths = {len(row) if isinstance(row, list | tuple) else -1 for row in listed} or {len(names)}
    if len(widths) > 1 or not relation.arity <= min(widths) <= len(names):
        raise Error(f"each row of {relation.name} must be a tuple of the same columns, in the order {', '.join(names)}")
    return {name: [row[i] for row in listed] for i, name in enumerate(names[: min(widths)])}


def _is_column(cells: Any) -> bool:
    return isinstance(cells, list | tuple | range) or (
        not isinstance(cells, str | int | float) and bool(np.ndim(cells))
    )


def delete(table: Table, relation: Relation) -> Relation:
    """Remove the rows that equal one of the table's in every column that it has."""
    cells = _matching_cells(table, relation)
    with table.reading():
        matched = f"id IN (SELECT id FROM {relation.table} SEMI JOIN {_given(table, cells)} ON {_equal(cells)})"
        rows = history.rows_where(table.connection, relation, matched)
        if rows is None or len(relation.removed) + len(rows) > history.MOST_ROWS:
            relation = history.with_new_history(relation)
        else:
            relation = replace(relation, removed=(*relation.removed, *rows))
        if rows is not None:
            matched = f"id IN ({', '.join(row[0] for row in rows) or -1})"
        table.connection.execute(f"DELETE FROM {relation.stored} WHERE {matched}")
    return recounted(table.connection, relation)


def probability_changes(table: Table, relation: Relation, probability: float | str | None) -> str:
    """A query for the id and the new p, tail and epsilon of each row that the table matches."""
    if isinstance(probability, str):
        relation = replace(relation, roles=replace(relation.roles, probability=table.require(probability)))
    cells = _matching_cells(table, relation)
    if probability is None or isinstance(probability, str):
        table.probability(probability_column(table, relation) or table.require("p", remedy="or give probability="))
        new = {name: cells.pop(name) for name in ("p", *ANNOTATIONS)}
    elif np.ndim(probability):
        raise Error("probability is one number or the name of a column; put several values in a column p of the rows")
    else:
        written = Written.of([probability if isinstance(probability, Decimal) else float(probability)])
        known = {name: each[0] for name, each in zip(("p", *ANNOTATIONS), written, strict=True) if each is not None}
        new = dict.fromkeys(ANNOTATIONS, "NULL") | {name: f"nullif('{x}'::DOUBLE, 'nan')" for name, x in known.items()}
    renamed = {f"new_{name}": f"({sql})::DOUBLE" for name, sql in new.items()}
    given = _given(table, cells | renamed | {"position": "row_number() OVER () - 1"})
    with table.reading():
        query = f"SELECT min(given_position) FROM {given} ANTI JOIN {relation.table} ON {_equal(cells)}"
        ((unmatched,),) = table.connection.execute(query).fetchall()
    if unmatched is not None:
        table.refuse(unmatched, f"no row of {relation.name} matches; insert it first")
    values = ", ".join(f"given_new_{name} AS {name}" for name in new)
    return f"SELECT DISTINCT id, {values} FROM {relation.table} JOIN {given} ON {_equal(cells)}"


def update(connection: DuckDBPyConnection, relation: Relation, changes: str) -> tuple[Relation, int, bool]:
    """Apply a query for ids and probabilities. Also return how many rows it names, and whether one was certain."""
    renamed = "id, p AS new, tail AS new_tail, epsilon AS new_epsilon, p = 1 AND coalesce(tail, 0) >= 0 AS sure"
    connection.execute(f"CREATE TEMPORARY TABLE lineagec_changes AS SELECT {renamed} FROM ({changes})")
    changed = f"FROM {relation.stored} JOIN lineagec_changes USING (id)"
    faults = f"""SELECT any_value({row_text(relation)}), min(new), max(new) FROM {relation.stored} JOIN (
        FROM lineagec_changes SEMI JOIN (SELECT id FROM lineagec_changes GROUP BY id
        HAVING count(*) > 1 OR NOT coalesce(min(new) BETWEEN 0 AND 1, false) LIMIT 1) USING (id)
    ) USING (id) GROUP BY id"""
    for fact, low, high in connection.execute(faults).fetchall():
        given = f"both {low} and {high}" if low is not None and low < high else low
        raise Error(f"{fact} cannot have the probability {given}; give one number from 0 to 1")
    unusual = "certain OR sure OR coalesce(tail, epsilon, new_tail, new_epsilon) IS NOT NULL"
    summary = f"SELECT count(*), bool_or(certain AND NOT sure), bool_or({unusual}), count(new_tail), count(new_epsilon)"
    ((count, was_certain, flags_may_change, *annotated),) = connection.execute(f"{summary} {changed}").fetchall()
    for name in compress(ANNOTATIONS, annotated):
        widen(connection, relation, name)
    connection.execute(
        f"""UPDATE {relation.stored} AS stored SET p = new, tail = new_tail, epsilon = new_epsilon,
        certain = sure AND one_of IS NULL AND NOT learn
        FROM lineagec_changes WHERE stored.id = lineagec_changes.id; DROP TABLE lineagec_changes"""
    )
    refuse_overfull_groups(connection, relation)
    relation = replace(relation, update_version=new_version())
    return recounted(connection, relation) if flags_may_change else relation, count, bool(was_certain)


def settle(connection: DuckDBPyConnection, relation: Relation, dropped: ArrayLike, certain: ArrayLike) -> Relation:
    """A row that becomes certain leaves its group if it is the last one in it."""
    table, chosen = relation.stored, "id IN (FROM lineagec_ids)"
    alone = f"(one_of IS NULL OR one_of IN (SELECT one_of FROM {table} GROUP BY one_of HAVING count(*) = 1))"
    for ids, statement in (
        (dropped, f"DELETE FROM {table} WHERE {chosen}"),
        (certain, f"UPDATE {table} SET p = 1, tail = NULL, learn = false WHERE {chosen}"),
        (certain, f"UPDATE {table} SET certain = true, one_of = NULL WHERE {chosen} AND {alone}"),
    ):
        connection.register("lineagec_ids", {"id": np.ascontiguousarray(ids, np.int64)})
        connection.execute(statement)
        connection.unregister("lineagec_ids")
    refuse_overfull_groups(connection, relation)
    return recounted(connection, history.with_new_history(relation))


def _matching_cells(table: Table, relation: Relation) -> dict[str, str]:
    keys = relation.roles.one_of
    refuse_other_columns(table, relation, keys if all(map(table.find, keys)) else ())
    cells, _, checks = read_cells(table, relation, storing=False)
    refuse_any(table, checks)
    return cells


def _given(table: Table, cells: Mapping[str, str]) -> str:
    return f"(SELECT {', '.join(f'{sql} AS given_{name}' for name, sql in cells.items())} FROM {table.sql})"


def _equal(cells: Mapping[str, str]) -> str:
    return (
        " AND ".join(f"{name} IS NOT DISTINCT FROM given_{name}" for name in cells if name not in ANNOTATIONS) or "true"
    )
