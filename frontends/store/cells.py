"""Which of a user's columns plays which part, and their cells as stored values."""

from __future__ import annotations

import datetime
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from lineagec.compiler.errors import Error
from lineagec.frontends.tables import PROBABILITY_COLUMNS, Table, identifier, probability_cells

from .arguments import fitted, inferred, with_spellings
from .checks import Check, is_not
from .relation import SQL_TYPES, Column, Kind, Relation, Roles
from .times import read_interval

Types = Mapping[str, str | type]

_SPELLINGS: dict[object, Kind] = {
    **{spelling: kind for kind, sql in SQL_TYPES.items() for spelling in (kind, sql.lower())},
    **dict.fromkeys((int, "int"), "integer"),
    **dict.fromkeys((str, "str", "string"), "text"),
    float: "float",
    datetime.date: "date",
    datetime.datetime: "timestamp",
}


def find_roles(
    table: Table,
    probability: str | None,
    valid: Sequence[str | None] | None,
    one_of: str | Sequence[str] | None,
    reading: Roles,
) -> Roles:
    """`reading` with the columns that are named, and for the other parts those with the usual names."""
    if valid is not None and (isinstance(valid, str) or len(valid) != 2):
        raise Error(f"valid names the two columns of an interval, as in ('since', 'until'), not {valid!r}")
    if not (probability is None or isinstance(probability, str)):
        raise Error(f"probability names a column, such as 'score', and cannot be {probability!r}")
    start, end = (
        [table.find("valid_from", "valid from"), table.find("valid_to", "valid to")] if valid is None else valid
    )
    if one_of is None:
        one_of = table.find("one_of", "one of") or ()
    return replace(
        reading,
        probability=table.find(*PROBABILITY_COLUMNS) if probability is None else table.require(probability),
        valid_from=start and table.require(start),
        valid_to=end and table.require(end),
        one_of=tuple(map(table.require, [one_of] if isinstance(one_of, str) else one_of)),
    )


def describe(
    name: str, number: int, table: Table, roles: Roles, columns: Sequence[str] | None, types: Types
) -> Relation:
    """An empty relation for a table. Only the kinds in `types` are settled."""
    special = roles.probability, roles.valid_from, roles.valid_to, *roles.one_of
    if columns is None:
        columns = [column for column in table.columns if column not in special]
    if not isinstance(types, Mapping):
        raise Error(f"types maps columns to their types, as in {{'zip': 'text'}}, and is not a {type(types).__name__}")
    declared = {table.require(column): _kind_named(kind) for column, kind in types.items()}
    arguments = map(table.require, [columns] if isinstance(columns, str) else columns)
    described = tuple(Column(column, declared.get(column, "text"), column in declared) for column in arguments)
    used = *special, *(column.name for column in described)
    roles = replace(roles, ignored=tuple(column for column in table.columns if column not in used))
    if not (ends := [end for end in (roles.valid_from, roles.valid_to) if end]):
        return Relation(name, number, described, roles)
    times = {declared[end] for end in ends if end in declared}
    if roles.periods and "integer" in times:
        raise Error(f"periods are dates, so the ends of an interval in {name} cannot be of type integer")
    if len(times) > 1 or times & {"float", "text"}:
        raise Error(f"the ends of an interval in {name} must both be of type integer, date or timestamp")
    return Relation(name, number, described, roles, min(times, default="integer"), bool(times))


class Cells(NamedTuple):
    """SQL over a table for the stored columns, the relation with the types that these rows settle, and the checks."""

    sql: dict[str, str]
    relation: Relation
    checks: list[Check]


def read_cells(table: Table, relation: Relation, *, storing: bool) -> Cells:
    """Cells to store, or else cells to match with `relation.table`, of which the table may have only some."""
    find = table.require if storing else table.find
    roles, cells, columns, checks = relation.roles, {}, list(relation.columns), list[Check]()
    present = {i: name for i, column in enumerate(columns) if (name := find(column.name))}
    new = inferred(table, [name for i, name in present.items() if not columns[i].settled], roles.date_format)
    declared = storing and not relation.id_end
    for i, name in present.items():
        is_new = name in new and not columns[i].settled
        column, cell, own = new[name] if is_new else fitted(table, name, columns[i], roles.date_format, declared)
        column = column if is_new else with_spellings(table, name, column, f"{relation.name}.{column.name}")
        columns[i], cells[f"a{i}"] = replace(column, name=columns[i].name), f"TRY_CAST({cell} AS {column.type})"
        cells[f"a{i}"] = cells[f"a{i}"] if storing else column.as_kind(cells[f"a{i}"])
        checks += own
    relation = replace(relation, columns=tuple(columns))

    stored = {"valid_from": roles.valid_from, "valid_to": roles.valid_to}
    if ends := {cell: name for cell, role in stored.items() if role and (name := find(role))}:
        times = read_interval(table, ends, relation.time if relation.time_settled else None, roles)
        cells |= zip(ends, times.cells, strict=True)
        relation = replace(relation, time=times.kind, time_settled=True) if times.kind else relation
        checks += times.checks
    if probability := probability_column(table, relation):
        value, tail, epsilon = probability_cells(table, probability, grouped=bool(roles.one_of))
        cells |= {"p": f"nullif({value}, 'nan'::DOUBLE)", "tail": tail or "NULL", "epsilon": str(epsilon or "NULL")}
        wrong = f"NOT coalesce({value} BETWEEN 0 AND 1, false) AND {table.text(probability)} IS NOT NULL"
        checks.append(is_not(table, probability, wrong, "a probability; write a number from 0 to 1"))
        _refuse_thousands(table, probability, [name for name, each in new.items() if each.column.kind == "float"])
    elif storing and roles.probability:
        table.require(roles.probability)
    keys = [find(name) for name in roles.one_of]
    if keys and all(keys):
        texts = [f"nullif({table.verbatim(key)}, '')" for key in keys if key]
        escaped = (rf"regexp_replace({text}, '[,\\]', '\\\0', 'g')" for text in texts)
        cells["one_of"] = texts[0] if len(texts) == 1 else " || ',' || ".join(escaped)
    return Cells(cells, relation, checks)


def probability_column(table: Table, relation: Relation) -> str | None:
    """The column that held the relation's probabilities, or else one with a usual name that is no argument."""
    arguments = {column.name.lower() for column in relation.columns}
    named = relation.roles.probability and table.find(relation.roles.probability)
    return named or table.find(*(name for name in PROBABILITY_COLUMNS if name not in arguments))


def _kind_named(spelling: str | type) -> Kind:
    if (kind := _SPELLINGS.get(spelling.lower() if isinstance(spelling, str) else spelling)) is None:
        raise Error(f"{spelling!r} is not a type of column; use {', '.join(SQL_TYPES)}")
    return kind


def _refuse_thousands(table: Table, probability: str, columns: Sequence[str]) -> None:
    """Where probabilities are written 0,5, a cell such as 1.200 may well be a whole number."""
    for column in columns if table.untyped else ():
        cell = identifier(column)
        if table.first(rf"contains({cell}, '.') AND NOT regexp_full_match({cell}, '-?[1-9]\d?\d?\.\d{{3}}')"):
            continue
        if (found := table.first(f"contains({cell}, '.')", cell)) and table.first(
            f"{identifier(probability)} LIKE '%,%'"
        ):
            remedy = f"drop a thousands separator, or keep a decimal point with types={{{column!r}: 'float'}}"
            table.refuse(found[0], f"{column} is {found[1]!r}, but {probability} has decimal commas; {remedy}")
