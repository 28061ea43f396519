"""A user's columns as stored values: which column plays which part, and of what kind each argument is."""

from __future__ import annotations

import datetime
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from lineagec.compiler.errors import Error
from lineagec.frontends.tables import PROBABILITY_COLUMNS, Table, identifier

from .relation import SQL_TYPES, Column, Kind, Relation, Roles
from .times import read_interval, read_times

Types = Mapping[str, str | type]

_SPELLINGS: dict[object, Kind] = {
    **{spelling: kind for kind, sql in SQL_TYPES.items() for spelling in (kind, sql.lower())},
    **dict.fromkeys((int, "int"), "integer"),
    **dict.fromkeys((str, "str", "string"), "text"),
    float: "float",
    datetime.date: "date",
    datetime.datetime: "timestamp",
}
_SAMPLE = 100
_DAYS = r"\d\d?[-/. ](\d\d?|[a-z]{3,9})[-/. ]\d{2,4}", r"\d{4}[-/.]\d\d?[-/.]\d\d?", r"[a-z]{3,9} \d\w{0,3},? \d{4}"
_DATE_LIKE = re.compile(rf"({'|'.join(_DAYS)})([ T]\d\d?:.*)?", re.IGNORECASE)
_ISO = re.compile(r"\d{4}-\d\d-\d\d")
_NUMBER_LIKE = re.compile(r"[-+$€£]?[\d.,' ]*\d([eE][-+]?\d+| ?%| \D{1,8})?")


def find_roles(
    table: Table,
    probability: str | None,
    valid: Sequence[str | None] | None,
    one_of: str | Sequence[str] | None,
    date_format: str | None,
) -> Roles:
    """The columns that are named, and for the other parts those with the usual names."""
    if valid is not None and (isinstance(valid, str) or len(valid) != 2):
        raise Error(f"valid names the two columns of an interval, as in ('since', 'until'), not {valid!r}")
    if not (probability is None or isinstance(probability, str)):
        raise Error(f"probability names a column, such as 'score', and cannot be {probability!r}")
    start, end = (
        [table.find("valid_from", "valid from"), table.find("valid_to", "valid to")] if valid is None else valid
    )
    if one_of is None:
        one_of = table.find("one_of", "one of") or ()
    return Roles(
        table.find(*PROBABILITY_COLUMNS) if probability is None else table.require(probability),
        start and table.require(start),
        end and table.require(end),
        tuple(map(table.require, [one_of] if isinstance(one_of, str) else one_of)),
        date_format,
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
    if len(times) > 1 or times & {"float", "text"}:
        raise Error(f"the ends of an interval in {name} must both be of type integer, date or timestamp")
    return Relation(name, number, described, roles, min(times, default="integer"), bool(times))


def read_cells(table: Table, relation: Relation, *, complete: bool) -> tuple[dict[str, str], Relation]:
    """SQL over the table for the stored columns, and the relation with the kinds that these rows settle.

    Unless `complete`, a column that the table lacks is left out. Probabilities are not checked.
    """
    find = table.require if complete else table.find
    roles, cells, columns = relation.roles, {}, list(relation.columns)
    present = {i: name for i, column in enumerate(columns) if (name := find(column.name))}
    inferred = _infer_kinds(table, [name for i, name in present.items() if not columns[i].settled])
    for i, name in present.items():
        if name in inferred and not columns[i].settled:
            found, doubt = _reconsidered(table, name, roles) if inferred[name] == "text" else (inferred[name], None)
            columns[i] = Column(columns[i].name, found, doubt=doubt)
        cells[f"a{i}"] = _argument(table, name, columns[i].kind, roles.date_format, name not in inferred)
    relation = replace(relation, columns=tuple(columns))

    stored = {"valid_from": roles.valid_from, "valid_to": roles.valid_to}
    if ends := {cell: name for cell, role in stored.items() if role and (name := find(role))}:
        kind = relation.time if relation.time_settled else None
        times, kind = read_interval(table, ends, kind, roles.date_format)
        cells |= zip(ends, times, strict=True)
        relation = replace(relation, time=kind, time_settled=True) if kind else relation
    if probability := probability_column(table, relation):
        cells["p"] = _number(table, probability)
        _refuse_thousands(table, probability, [name for name, kind in inferred.items() if kind == "float"])
    elif complete and roles.probability:
        table.require(roles.probability)
    keys = [find(name) for name in roles.one_of]
    if keys and all(keys):
        texts = [table.text(key) for key in keys if key]
        cells["one_of"] = " || ',' || ".join(rf"regexp_replace({text}, '[,\\]', '\\\0', 'g')" for text in texts)
        cells["one_of"] = texts[0] if len(texts) == 1 else cells["one_of"]
    return cells, relation


def probability_column(table: Table, relation: Relation) -> str | None:
    """The column that held the relation's probabilities, or else one with a usual name that is no argument."""
    arguments = {column.name.lower() for column in relation.columns}
    named = relation.roles.probability and table.find(relation.roles.probability)
    return named or table.find(*(name for name in PROBABILITY_COLUMNS if name not in arguments))


def _kind_named(spelling: str | type) -> Kind:
    if (kind := _SPELLINGS.get(spelling.lower() if isinstance(spelling, str) else spelling)) is None:
        raise Error(f"{spelling!r} is not a type of column; use {', '.join(SQL_TYPES)}")
    return kind


def _infer_kinds(table: Table, columns: Sequence[str]) -> dict[str, Kind]:
    """The kind of each of these columns that holds a value."""
    filled = [column for column in columns if table.first(f"{table.text(column)} IS NOT NULL")]
    types = table.typed(text=[column for column in table.columns if column not in filled]).types
    kinds: dict[str, Kind] = {}
    for column in filled:
        sql, cell = types[column], identifier(column)
        if sql.endswith("]") or sql.startswith(("STRUCT", "MAP", "UNION", "BLOB")):
            raise Error(f"{table.label}: {column} holds {sql}, and arguments are plain values; omit it with columns=")
        if sql.endswith(("INT", "INTEGER", ",0)")):
            kinds[column] = "integer"
        elif sql.startswith(("FLOAT", "DOUBLE", "DECIMAL")):
            # A data frame turns whole numbers into floats when one is missing.
            gaps = not table.untyped and sql == "DOUBLE" and table.first(f"coalesce(isnan({cell}), true)")
            whole = gaps and not table.first(
                f"NOT isnan({cell}) AND ({cell} <> trunc({cell}) OR abs({cell}) > 2 ** 53)"
            )
            kinds[column] = "integer" if whole else "float"
        else:
            kinds[column] = "date" if sql == "DATE" else "timestamp" if sql.startswith("TIMESTAMP") else "text"
    return kinds


def _reconsidered(table: Table, column: str, roles: Roles) -> tuple[Kind, str | None]:
    """Text that is dates in another spelling is dates. If it is nearly dates or numbers, say what stands in the way."""
    text = table.text(column)
    with table.reading():
        sample = [cell for (cell,) in table.select(text).limit(_SAMPLE).fetchall() if cell]
    dates, numbers = (2 * len([*filter(like.fullmatch, sample)]) > len(sample) for like in (_DATE_LIKE, _NUMBER_LIKE))
    if dates:
        try:
            kind = read_times(table, [column], None, roles.date_format)[1]
        except Error as error:
            return "text", str(error)
        if kind and (table.untyped or roles.date_format):
            return kind, None
        return "text", None if all(map(_ISO.match, sample)) else "its dates are strings"
    # Codes of one length have the same order as text and as numbers.
    if not numbers or not table.first(rf"NOT regexp_full_match({text}, '\d{{{min(len(sample[0]), 99)}}}')"):
        return "text", None
    if found := table.first(rf"NOT regexp_full_match({text}, '-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?')", text):
        return "text", f"{table.place(found[0])}: {column} is {found[1]!r}, which is not a plain number"
    return "text", "its numbers are strings, or too long"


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


def _number(table: Table, column: str) -> str:
    """A single-precision 0.1 is read as 0.1, so that it equals the constant, and alternatives still sum to 1."""
    return f"{identifier(column)}::VARCHAR::DOUBLE" if table.types[column] == "FLOAT" else table.number(column)


def _argument(table: Table, column: str, kind: Kind, date_format: str | None, check: bool) -> str:
    """SQL for a column as values of a kind. With `check`, a cell that is of another kind is refused."""
    cell, text = identifier(column), table.text(column)
    if kind == "text":
        return text
    if kind in ("date", "timestamp"):
        return read_times(table, [column], kind, date_format)[0][0]
    number = _number(table, column) if table.types[column] == "FLOAT" else f"TRY_CAST({cell} AS DOUBLE)"
    value = f"nullif({number}, 'nan'::DOUBLE)" if kind == "float" else f"TRY_CAST({cell} AS BIGINT)"
    if check or table.types[column].startswith(("UBIGINT", "HUGEINT", "UHUGEINT", "DECIMAL")):
        fits = f"coalesce({value}::DOUBLE = {number}, false)"
        if found := table.first(f"NOT {fits} AND {text} IS NOT NULL", text):
            remedy = f"correct it, or add the table with other types=, such as {{{column!r}: 'text'}}"
            table.refuse(found[0], f"{column} is {found[1]!r}, which is not of type {kind}; {remedy}")
    return value
