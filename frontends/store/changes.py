"""The statements that change a relation's rows. Each runs inside a transaction, which an error rolls back."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from lineagec.compiler.errors import Error
from lineagec.compiler.evaluate.weights import GROUP_TOLERANCE
from lineagec.frontends.tables import Source, Table

from .atoms import row_text
from .cells import probability_column, read_cells
from .relation import SQL_TYPES, Relation

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

_MARKS = {"p": "DOUBLE", "one_of": "VARCHAR"}


def as_source(rows: Source, relation: Relation) -> Source:
    """Also take a mapping with single values, and tuples: the arguments, then interval, probability and group."""
    if isinstance(rows, Mapping):
        count = max((len(cells) for cells in rows.values() if np.ndim(cells)), default=1)
        return {name: cells if np.ndim(cells) else [cells] * count for name, cells in rows.items()}
    if not isinstance(rows, list | tuple):
        return rows
    roles, names = relation.roles, [column.name for column in relation.columns]
    others = roles.valid_from, roles.valid_to, roles.probability or "probability", *roles.one_of
    names += [name for name in others if name and name not in names]
    listed: Sequence[Any] = [rows] if isinstance(rows, tuple) and not any(map(np.ndim, rows)) else rows
    widths = {len(row) if isinstance(row, list | tuple) else -1 for row in listed} or {len(names)}
    if len(widths) > 1 or not relation.arity <= min(widths) <= len(names):
        raise Error(f"each row of {relation.name} must be a tuple of the same columns, in the order {', '.join(names)}")
    return {name: [row[i] for row in listed] for i, name in enumerate(names[: min(widths)])}


def append(table: Table, relation: Relation, *, create: bool = False) -> Relation:
    """Add a table's rows, or with `create` make the relation from them."""
    connection, first = table.connection, relation.id_end
    _refuse_other_columns(table, relation, relation.roles.one_of + relation.roles.ignored)
    cells, settled = read_cells(table, relation, complete=True)
    types = {f"a{i}": SQL_TYPES[column.kind] for i, column in enumerate(settled.columns)}
    types |= dict.fromkeys(("valid_from", "valid_to"), SQL_TYPES[settled.time]) if settled.time else {}
    if column := probability_column(table, relation):
        # What is neither a number nor empty is stored out of range, and found below without a second read.
        cells["p"] = f"coalesce(nullif({cells['p']}, 'nan'::DOUBLE), if({table.text(column)} IS NULL, NULL, -1))"
    cells.setdefault("p", "1")
    values = (f"({cells.get(name, 'NULL')})::{sql} AS {name}" for name, sql in (types | _MARKS).items())
    rows = f"""SELECT row_number() OVER () + {first - 1} AS id, *,
        coalesce(p = 1 AND one_of IS NULL, false) AS certain, p IS NULL AS learn
        FROM (SELECT {", ".join(values)} FROM {table.sql})"""
    if not create and settled != relation:
        casts = ", ".join(f"{name}::{sql} AS {name}" for name, sql in types.items())
        connection.execute(
            f"CREATE OR REPLACE TABLE {relation.table} AS SELECT * REPLACE ({casts}) FROM {relation.table}"
        )
    with table.reading():
        target = f"CREATE TABLE {relation.table} AS" if create else f"INSERT INTO {relation.table}"
        ((count,),) = connection.execute(f"{target} {rows}").fetchall()

    added = f"FROM {relation.table} WHERE id >= {first}"
    if column and connection.execute(f"SELECT 1 {added} AND (p < 0 OR p > 1) LIMIT 1").fetchall():
        table.probability(column, allow_empty=True)
    if relation.time:
        query = (
            f"SELECT id, valid_from::VARCHAR, valid_to::VARCHAR {added} AND valid_from >= valid_to ORDER BY id LIMIT 1"
        )
        for row, start, end in connection.execute(query).fetchall():
            problem = "is empty, as its end is not included" if start == end else "ends before it starts"
            table.refuse(row - first, f"the interval from {start} to {end} {problem}")
    if overfull := _overfull_group(connection, relation):
        table.refuse(overfull[0] - first, overfull[1])
    return _counted(connection, replace(settled, id_end=first + count))


def delete(table: Table, relation: Relation) -> Relation:
    """Remove the rows that equal one of the table's in every column that it has."""
    cells = _matching_cells(table, relation)
    with table.reading():
        table.connection.execute(f"DELETE FROM {relation.table} USING {_given(table, cells)} WHERE {_equal(cells)}")
    return _counted(table.connection, relation)


def probability_changes(table: Table, relation: Relation, probability: float | str | None) -> str:
    """A query for the id and the new p of each row that the table matches."""
    if isinstance(probability, str):
        relation = replace(relation, roles=replace(relation.roles, probability=table.require(probability)))
    cells = _matching_cells(table, relation)
    if probability is None or isinstance(probability, str):
        table.probability(probability_column(table, relation) or table.require("p", remedy="or give probability="))
        new = cells.pop("p")
    elif np.ndim(probability):
        raise Error("probability is one number or the name of a column; put several values in a column p of the rows")
    else:
        new = f"'{float(probability)!r}'::DOUBLE"
    given = _given(table, cells | {"new": new, "position": "row_number() OVER () - 1"})
    with table.reading():
        query = f"SELECT min(given_position) FROM {given} ANTI JOIN {relation.table} ON {_equal(cells)}"
        ((unmatched,),) = table.connection.execute(query).fetchall()
    if unmatched is not None:
        table.refuse(unmatched, f"no row of {relation.name} matches; insert it first")
    return f"SELECT DISTINCT id, given_new AS p FROM {relation.table} JOIN {given} ON {_equal(cells)}"


def update(connection: DuckDBPyConnection, relation: Relation, changes: str) -> tuple[Relation, int, bool]:
    """Apply a query for ids and probabilities. Also return how many rows it names, and whether one was certain."""
    connection.execute(f"CREATE TEMPORARY TABLE lineagec_changes AS SELECT id, p AS new FROM ({changes})")
    changed = f"FROM {relation.table} JOIN lineagec_changes USING (id)"
    faults = f"""SELECT any_value({row_text(relation)}), min(new), max(new) FROM {relation.table} JOIN (
        FROM lineagec_changes SEMI JOIN (SELECT id FROM lineagec_changes GROUP BY id
        HAVING count(*) > 1 OR NOT coalesce(min(new) BETWEEN 0 AND 1, false) LIMIT 1) USING (id)
    ) USING (id) GROUP BY id"""
    for fact, low, high in connection.execute(faults).fetchall():
        given = f"both {low} and {high}" if low is not None and low < high else low
        raise Error(f"{fact} cannot have the probability {given}; give one number from 0 to 1")
    ((count, was_certain),) = connection.execute(f"SELECT count(*), bool_or(certain AND new < 1) {changed}").fetchall()
    connection.execute(
        f"""UPDATE {relation.table} AS stored SET p = new, certain = new = 1 AND one_of IS NULL AND NOT learn
        FROM lineagec_changes WHERE stored.id = lineagec_changes.id; DROP TABLE lineagec_changes"""
    )
    if overfull := _overfull_group(connection, relation):
        raise Error(overfull[1])
    return _counted(connection, relation), count, bool(was_certain)


def settle(connection: DuckDBPyConnection, relation: Relation, dropped: ArrayLike, certain: ArrayLike) -> Relation:
    """A row that becomes certain leaves its group if it is the last one in it."""
    table, chosen = relation.table, "id IN (FROM lineagec_ids)"
    alone = f"(one_of IS NULL OR one_of IN (SELECT one_of FROM {table} GROUP BY one_of HAVING count(*) = 1))"
    for ids, statement in (
        (dropped, f"DELETE FROM {table} WHERE {chosen}"),
        (certain, f"UPDATE {table} SET p = 1, learn = false WHERE {chosen}"),
        (certain, f"UPDATE {table} SET certain = true, one_of = NULL WHERE {chosen} AND {alone}"),
    ):
        connection.register("lineagec_ids", {"id": np.ascontiguousarray(ids, np.int64)})
        connection.execute(statement)
        connection.unregister("lineagec_ids")
    if overfull := _overfull_group(connection, relation):
        raise Error(overfull[1])
    return _counted(connection, relation)


def _refuse_other_columns(table: Table, relation: Relation, also: Sequence[str]) -> None:
    """Ignoring a misspelt column would make rows certain, or change more of them than were meant."""
    roles, known = relation.roles, [column.name for column in relation.columns]
    known += filter(None, (roles.valid_from, roles.valid_to, probability_column(table, relation), *also))
    for name in table.columns:
        if name.lower() not in map(str.lower, known):
            raise Error(f"{relation.name} has no column {name!r}; it has {', '.join(map(repr, known))}")


def _matching_cells(table: Table, relation: Relation) -> dict[str, str]:
    keys = relation.roles.one_of
    _refuse_other_columns(table, relation, keys if all(map(table.find, keys)) else ())
    cells, _ = read_cells(table, relation, complete=False)
    if column := probability_column(table, relation):
        table.probability(column, allow_empty=True)
    return cells


def _given(table: Table, cells: Mapping[str, str]) -> str:
    return f"(SELECT {', '.join(f'{sql} AS given_{name}' for name, sql in cells.items())} FROM {table.sql})"


def _equal(cells: Mapping[str, str]) -> str:
    return " AND ".join(f"{name} IS NOT DISTINCT FROM given_{name}" for name in cells) or "true"


def _overfull_group(connection: DuckDBPyConnection, relation: Relation) -> tuple[int, str] | None:
    """The last row of a group whose probabilities sum to more than 1, and the complaint."""
    query = f"""SELECT max(id) AS last, one_of, fsum(p) AS total FROM {relation.table} WHERE one_of IS NOT NULL
        GROUP BY one_of HAVING total > {1 + GROUP_TOLERANCE} ORDER BY last LIMIT 1"""
    for last, key, total in connection.execute(query).fetchall() if relation.roles.one_of else ():
        rows = f"the rows of {relation.name} with {', '.join(relation.roles.one_of)} = {key!r}"
        return last, f"{rows} exclude each other, so their probabilities must sum to at most 1, not {total:.10g}"
    return None


def _counted(connection: DuckDBPyConnection, relation: Relation) -> Relation:
    grouped = "count(one_of)" if relation.roles.one_of else "0"
    query = f"SELECT count(*), bool_or(NOT certain), {grouped}, bool_or(learn) FROM {relation.table}"
    ((count, uncertain, grouped, learnable),) = connection.execute(query).fetchall()
    return replace(
        relation, row_count=count, uncertain=bool(uncertain), grouped=bool(grouped), learnable=bool(learnable)
    )
