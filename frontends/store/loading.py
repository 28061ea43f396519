"""Adds a table's rows to a relation, and refuses or drops the bad ones."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from lineagec.compiler.errors import Error
from lineagec.compiler.options import phrase
from lineagec.frontends.tables import Table

from .cells import probability_column, read_cells
from .checks import EXAMPLES, Fault, any_fails, find_faults, listed
from .relation import ANNOTATIONS, LARGEST_EXACT, Relation
from .rows import overfull_groups

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

_BAD = -1  # A bad row is stored with this probability until it is reported, so a good table is read only once.
CERTAIN = "coalesce(p = 1 AND one_of IS NULL AND coalesce(tail, 0) >= 0, false)"


class DroppedRows(UserWarning):
    """Says how many bad rows were left out of a table, and why."""


def append(table: Table, relation: Relation, *, create: bool = False, drop_bad_rows: bool = False) -> Relation:
    """Add a table's rows, or with `create` make the relation from them."""
    connection, first = table.connection, relation.id_end
    refuse_other_columns(table, relation, relation.roles.one_of + relation.roles.ignored)
    cells, settled, checks = read_cells(table, relation, storing=True)
    cells["p"] = f"CASE WHEN {any_fails(checks)} THEN {_BAD} ELSE {cells.get('p', 1)} END"
    # DuckDB gives an empty cell the full width of its type, so these columns start narrow.
    narrow = {name: "TINYINT" for name in ANNOTATIONS if cells.get(name, "NULL") == "NULL"}
    values = (f"({cells.get(name, 'NULL')})::{type} AS {name}" for name, type in (settled.types | narrow).items())
    rows = f"""SELECT row_number() OVER () + {first - 1} AS id, *, {CERTAIN} AS certain, p IS NULL AS learn
        FROM (SELECT {", ".join(values)} FROM {table.sql})"""
    if not create and settled.types != relation.types:
        _retype(connection, relation, settled)
    for name in () if create else {*ANNOTATIONS} - narrow.keys():
        widen(connection, relation, name)
    with table.reading():
        target = f"CREATE TABLE {relation.stored} AS" if create else f"INSERT INTO {relation.stored} BY NAME"
        ((count,),) = connection.execute(f"{target} {rows}").fetchall()
    settled = replace(settled, id_end=first + count)

    removal = f"DELETE FROM {relation.stored} WHERE id >= {first} AND"
    bad = connection.execute(f"{removal} p = {_BAD}").fetchall()[0][0] if checks else 0
    faults = find_faults(table, checks) if bad else []
    if groups := overfull_groups(connection, settled, first):
        statement = f"{removal} one_of IN (SELECT unnest(?))"
        ((removed,),) = connection.execute(statement, [[group.key for group in groups]]).fetchall()
        faults.append(Fault(removed, [group.last - first for group in groups[:EXAMPLES]], groups[0].problem))
        bad += removed
    if bad:
        _report(table, faults, bad, count, drop_bad_rows)
    return with_rows_from(connection, replace(settled, dropped=relation.dropped + bad), first)


def _report(table: Table, faults: list[Fault], bad: int, count: int, dropping: bool) -> None:
    lines, share = listed(table, faults), f"{bad:,} of {count:,} rows"
    if dropping:
        warnings.warn("\n  ".join([f"{table.label}: dropped {share}:", *lines]), DroppedRows, stacklevel=5)
    elif bad == len(lines) == 1:
        raise Error(lines[0])
    else:
        option = phrase(python="drop_bad_rows=True", command_line="--drop-bad-rows")
        raise Error("\n  ".join([f"{table.label}: {share} are bad; correct them, or use {option}:", *lines]))


def _retype(connection: DuckDBPyConnection, before: Relation, after: Relation) -> None:
    old = {f"a{i}": column.as_kind(f"a{i}") for i, column in enumerate(before.columns)}
    changed = {name: type for name, type in after.types.items() if type != before.types[name]}
    casts = ", ".join(f"({old.get(name, name)})::{type} AS {name}" for name, type in changed.items())
    connection.execute(f"CREATE OR REPLACE TABLE {before.stored} AS SELECT * REPLACE ({casts}) FROM {before.stored}")


def widen(connection: DuckDBPyConnection, relation: Relation, annotation: str) -> None:
    """Make the stored table able to hold a tail or an epsilon."""
    table, cast = relation.stored, f"{annotation}::DOUBLE AS {annotation}"
    if str(connection.sql(f"SELECT {annotation} FROM {table}").types[0]) != "DOUBLE":
        connection.execute(f"CREATE OR REPLACE TABLE {table} AS SELECT * REPLACE ({cast}) FROM {table}")


def refuse_other_columns(table: Table, relation: Relation, also: Sequence[str]) -> None:
    """Ignoring a misspelt column would make rows certain, or change more of them than were meant."""
    roles, known = relation.roles, [column.name for column in relation.columns]
    known += filter(None, (roles.valid_from, roles.valid_to, probability_column(table, relation), *also))
    for name in table.columns:
        if name.lower() not in map(str.lower, known):
            raise Error(f"{relation.name} has no column {name!r}; it has {', '.join(map(repr, known))}")


def recounted(connection: DuckDBPyConnection, relation: Relation) -> Relation:
    """The relation with the count and the flags of the rows that it has now. An `extreme` column stays so."""
    empty = replace(relation, row_count=0, uncertain=False, grouped=False, learnable=False, annotated=False)
    return with_rows_from(connection, empty, 0, extremes=False)


def with_rows_from(connection: DuckDBPyConnection, relation: Relation, first: int, extremes: bool = True) -> Relation:
    """Take the rows from the id `first` on into the relation's count and flags."""
    flags = {"uncertain": "NOT certain", "learnable": "learn", "annotated": "coalesce(tail, epsilon) IS NOT NULL"}
    flags |= {"grouped": "one_of IS NOT NULL"} if relation.roles.one_of else {}
    tests = {
        i: f"a{i} NOT BETWEEN -{LARGEST_EXACT} AND {LARGEST_EXACT}" if column.kind == "integer" else f"isinf(a{i})"
        for i, column in enumerate(relation.columns)
        if extremes and column.kind in ("integer", "date", "timestamp")
    }
    cells = ", ".join(f"coalesce(bool_or({test}), false)" for test in (*flags.values(), *tests.values()))
    query = f"SELECT count(*), {cells} FROM {relation.stored} WHERE id >= {first}"
    ((count, *found),) = connection.execute(query).fetchall()
    extreme = {i for i, met in zip(tests, found[len(flags) :], strict=True) if met}
    columns = tuple(replace(c, extreme=True) if i in extreme else c for i, c in enumerate(relation.columns))
    raised = {name: True for name, met in zip(flags, found, strict=False) if met}
    return replace(relation, columns=columns, row_count=relation.row_count + count, **raised)  # type: ignore[arg-type]
