"""The types of a relation's arguments: found from the first rows, and widened or enforced for later ones."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from lineagec.compiler.errors import Error
from lineagec.frontends.tables import MOST_DECIMAL_DIGITS, Table, identifier, twin_spellings

from .checks import Check, find_faults, is_not, listed
from .relation import LARGEST_EXACT, SQL_TYPES, Column, decimal_width
from .spellings import Spelt, extended, spellings_in
from .times import SAMPLE, has_nanoseconds, read_times

_DAYS = r"\d\d?[-/. ](\d\d?|[a-z]{3,9})[-/. ]\d{2,4}", r"\d{4}[-/.]\d\d?[-/.]\d\d?", r"[a-z]{3,9} \d\w{0,3},? \d{4}"
_DATE_LIKE = re.compile(rf"({'|'.join(_DAYS)})([ T]\d\d?:.*)?|[-+]?infinity", re.IGNORECASE)
_ISO = re.compile(r"\d{4}-\d\d-\d\d")
_NUMBER_LIKE = re.compile(r"[-+$€£]?[\d.,' ]*\d([eE][-+]?\d+| ?%| \D{1,8})?")
_DIGITS_OF_A_DOUBLE = 15  # Every decimal of this many digits has a double of its own.
_KEPT_AS_TEXT = "BOOLEAN", "UUID", "TIME", "INTERVAL"


class Argument(NamedTuple):
    """A column, SQL for the table's cells that a cast turns into the column's type, and the checks on them."""

    column: Column
    cell: str
    checks: Sequence[Check] = ()


def inferred(table: Table, names: Sequence[str], date_format: str | None) -> dict[str, Argument]:
    """The arguments for those of these columns that have a type: all that hold a value, and empty typed ones."""
    typed = [name for name in names if table.types[name] not in ("VARCHAR", "DOUBLE", '"NULL"')]
    filled = [name for name in names if name in typed or table.first(f"{table.verbatim(name)} IS NOT NULL")]
    found = table.typed(text=[name for name in table.columns if name not in filled])
    return {name: _argument(table, name, found, date_format) for name in filled}


def with_spellings(table: Table, name: str, column: Column, label: str) -> Column:
    """A column that came from a text file, with the spellings of new rows that are given as text."""
    if not (column.spellings and table.types[name] == "VARCHAR"):
        return column
    as_file = replace(table, untyped=True, strings=frozenset())
    found = as_file.typed(text=[each for each in table.columns if each != name])
    new = Spelt(table.label, spellings_in(table, name, found.examples.get(name, "")))
    return replace(column, spellings=extended(Spelt(label, column.spellings), new))


def fitted(table: Table, name: str, column: Column, date_format: str | None, declared: bool) -> Argument:
    """New cells for a column of a known kind. If its type is too narrow for them, it gets the widest of that kind.

    Numbers are rounded to floats only for a column that is being `declared` so.
    """
    cell, text, kind = identifier(name), table.text(name), column.kind
    remedy = f"correct it, or add the table with other types=, such as {{{name!r}: 'text'}}"
    if column.exact:
        lossy = f"{_digits(f'TRY_CAST({text} AS {column.type})::VARCHAR')} IS DISTINCT FROM {_digits(text)}"
        return Argument(column, text, [is_not(table, name, lossy, f"of type {column.type}; {remedy}")])
    checks: list[Check] = []
    if kind == "text":
        value = table.verbatim(name)
        if column.type.startswith("ENUM"):  # As text, the column would lose its order.
            unknown = f"TRY_CAST({value} AS {column.type}) IS NULL AND {value} IS NOT NULL"
            return Argument(column, value, [is_not(table, name, unknown, f"a value of its enum; {remedy}")])
    elif kind in ("date", "timestamp"):
        (value,), _, checks = read_times(table, name, kind, date_format)
    else:
        number = f"nullif(TRY_CAST({text if table.types[name] != 'DOUBLE' else cell} AS DOUBLE), 'nan'::DOUBLE)"
        value = number if kind == "float" else f"TRY_CAST({cell} AS BIGINT)"
        fits = rf"{value}::DOUBLE = {number} AND NOT regexp_matches({text}, '\.\d*[1-9]\d*$')"
        if kind == "float":
            fits = f"{number} IS NOT NULL AND ({'true' if declared else _is_double(table, name, number)})"
        checks = [is_not(table, name, f"({fits}) IS NOT TRUE AND {text} IS NOT NULL", f"of type {kind}; {remedy}")]
    if column.type != SQL_TYPES[kind]:
        narrow = f"TRY_CAST(({value})::VARCHAR AS {column.type})"
        if not table.first(f"{column.as_kind(narrow)} IS DISTINCT FROM {value}"):
            return Argument(column, narrow, checks)
    return Argument(replace(column, type=SQL_TYPES[kind]), value, checks)


def _is_double(table: Table, name: str, number: str) -> str:
    """The condition that a cell is the double `number`. Text with a fraction may have been printed from it."""
    text, type = table.text(name), table.types[name]
    if type in ("FLOAT", "DOUBLE"):
        return "true"
    if decimal_width(type):
        return f"TRY_CAST({number}::VARCHAR AS {type}) = {identifier(name)}"
    whole = rf"regexp_full_match({text}, '[-+]?\d+')"
    return f"NOT {whole} OR TRY_CAST({number} AS HUGEINT) = TRY_CAST({text} AS HUGEINT)"


def _digits(text: str) -> str:
    """The significant digits of a number, which a cast that loses nothing leaves as they are."""
    return f"trim(regexp_replace({text}, '[eE].*|[-+.]', '', 'g'), '0')"


def _argument(table: Table, name: str, typed: Table, date_format: str | None) -> Argument:
    cell, type = identifier(name), typed.types[name]
    if type.endswith("]") or type.startswith(("STRUCT", "MAP", "UNION", "BLOB")):
        raise Error(f"{table.label}: {name} holds {type}, and arguments are plain values; omit it with columns=")
    if type.endswith(("INT", "INTEGER")) or decimal_width(type):
        return Argument(_exact_number(table, name, type), cell)
    if type in ("FLOAT", "DOUBLE"):
        # A data frame turns whole numbers into floats when one is missing.
        gaps = not table.untyped and type == "DOUBLE" and table.first(f"coalesce(isnan({cell}), true)")
        fraction = f"NOT isnan({cell}) AND ({cell} <> trunc({cell}) OR abs({cell}) > {LARGEST_EXACT})"
        if gaps and not table.first(fraction):
            return Argument(Column(name, "integer"), cell)
        # A single-precision 0.1 is read as 0.1, so that it equals the constant.
        number = f"TRY_CAST({cell}{'::VARCHAR' if type == 'FLOAT' else ''} AS DOUBLE)"
        spellings = spellings_in(table, name, typed.examples[name]) if table.untyped else ""
        return Argument(Column(name, "float", spellings=spellings), f"nullif({number}, 'nan'::DOUBLE)")
    if type == "DATE":
        return Argument(Column(name, "date"), cell)
    if type.endswith("_NS") and type.startswith("TIMESTAMP") and table.first(has_nanoseconds(table, name)):
        return Argument(
            Column(name, "text", doubt="its times have nanoseconds; round them to microseconds", type=type), cell
        )
    if type.startswith("TIMESTAMP"):
        zoned = "TIME ZONE" in type or "TZ" in type
        return Argument(Column(name, "timestamp", type="TIMESTAMP WITH TIME ZONE" if zoned else ""), cell)
    if type.startswith(_KEPT_AS_TEXT):
        return Argument(Column(name, "text", type=type), cell)
    found = _from_text(table, name, date_format)
    if type.startswith("ENUM") and found.column.type == "VARCHAR" and _has_own_order(table, type):
        doubt = "it is an enum, whose order only SQL follows"
        return found._replace(column=replace(found.column, type=type, doubt=doubt))
    return found


def _has_own_order(table: Table, enum: str) -> bool:
    """SQL orders an enum's values as they were declared. If that is the order of their text, text does as well."""
    values = f"enum_range(NULL::{enum})"
    return bool(table.first(f"{values} <> list_sort({values})"))


def _exact_number(table: Table, name: str, type: str) -> Column:
    """Rules see integers and decimals as 64-bit integers or doubles if that changes none of them."""
    cell, width = f"{identifier(name)}::{type}", decimal_width(type)
    if width and not type.endswith(",0)"):
        column = Column(name, "float", type=type)
        lossy = f"TRY_CAST({column.as_kind(cell)}::VARCHAR AS {type}) IS DISTINCT FROM {cell}"
    else:
        column = Column(name, "integer", type=type)
        lossy = f"TRY_CAST({cell} AS BIGINT) IS NULL AND {cell} IS NOT NULL"
    if (width > _DIGITS_OF_A_DOUBLE or type.endswith(("UBIGINT", "HUGEINT"))) and table.first(lossy):
        return Column(name, "text", type=type.replace(f"({width},", f"({MOST_DECIMAL_DIGITS},"), exact=True)
    return column


def _from_text(table: Table, name: str, date_format: str | None) -> Argument:
    """Text that is dates in another spelling is dates. If it is nearly dates or numbers, say what stands in the way."""
    text, is_string = table.text(name), not table.untyped or name in table.strings

    def as_text(doubt: str | None = None, type: str = "") -> Argument:
        return Argument(Column(name, "text", doubt=doubt, type=type, guessed=not is_string), table.verbatim(name))

    with table.reading():
        sample = [cell for (cell,) in table.select(text).limit(SAMPLE).fetchall() if cell]
    if not is_string and set(sample) <= {"true", "false"} and not table.first(f"{text} NOT IN ('true', 'false')"):
        return as_text(type="BOOLEAN")
    dates, numbers = (2 * len([*filter(like.fullmatch, sample)]) > len(sample) for like in (_DATE_LIKE, _NUMBER_LIKE))
    if dates:
        try:
            (cell,), kind, checks = read_times(table, name, None, date_format)
        except Error as error:
            return as_text(str(error))
        if faults := find_faults(table, checks):
            return as_text(listed(table, faults)[0])
        if kind and (table.untyped or date_format):
            return Argument(Column(name, kind), cell)
        return as_text(None if all(map(_ISO.match, sample)) else "its dates are strings")
    # Codes of one length have the same order as text and as numbers.
    if not numbers or not table.first(rf"NOT regexp_full_match({text}, '\d{{{min(len(sample[0]), 99)}}}')"):
        return as_text()
    if found := table.first(rf"NOT regexp_full_match({text}, '-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?')", text):
        return as_text(f"{table.place(found[0])}: {name} is {found[1]!r}, which is not a plain number")
    if not is_string and (twins := twin_spellings(table, name)):
        return as_text(f"{table.label}: {name} has both {twins[0]} and {twins[1]}, which would be one number")
    return as_text("its numbers are strings" if is_string else "its numbers are too long")
