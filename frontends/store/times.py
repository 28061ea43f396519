"""Points in time as tables spell them. One reading must fit every cell of the columns that are read together."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from lineagec.compiler.errors import Error
from lineagec.frontends.tables import Table, identifier, string

from .relation import Kind

_LARGEST = 2**63 - 1  # tables write it for "no end", and it is tmax in the grounder
_EARLIEST = "tmin", "-inf", "-infinity", str(-_LARGEST), str(-_LARGEST - 1)
_LATEST = "tmax", "inf", "+inf", "infinity", "+infinity", "present", str(_LARGEST)
_YEAR_LAST = r"^(\d\d?)[-/. ]+(\d\d?)[-/. ]+(\d{4})\b,?"
_YEAR_FIRST = r"^(\d{4})[-/. ]+(\d\d?)[-/. ]+(\d\d?)"
_NEEDLESS = r"(\d)(?:st|nd|rd|th)\b|\b(sep)t\b|^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*[., ]+"
_CLOCKS = "", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p"
_WORDED = [f"{day}{clock}" for day in ("%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y") for clock in _CLOCKS]
_TWELVE_HOURS = [f"%Y-%m-%d{clock}" for clock in _CLOCKS if "%p" in clock]


def read_interval(
    table: Table, ends: Mapping[str, str], kind: Kind | None, date_format: str | None
) -> tuple[list[str], Kind | None]:
    """As `read_times`, for the columns that hold valid_from, valid_to or both."""
    cells, kind = read_times(table, list(ends.values()), kind, date_format)
    if kind == "integer":
        cells = [f"CASE WHEN {cell} BETWEEN {1 - _LARGEST} AND {_LARGEST - 1} THEN {cell} END" for cell in cells]
    for (end, column), cell in zip(ends.items(), cells, strict=True):
        wrong, wanted = (_LATEST, "a start") if end == "valid_from" else (_EARLIEST, "an end")
        text = table.text(column)
        if found := table.first(f"CASE WHEN {cell} IS NULL THEN lower({text}) IN {wrong} END", text):
            _refuse(table, (found[0], found[1], column), f"{wanted} of any interval; are the two columns swapped?")
    return cells, kind


def read_times(
    table: Table, columns: Sequence[str], kind: Kind | None, date_format: str | None
) -> tuple[list[str], Kind | None]:
    """SQL for each column, NULL where it is empty or open, and their kind, which is None if no cell has a value.

    Unless `kind` decides, whole numbers are integers, and times that all fall on midnight are dates.
    """
    if kind is None:
        sample = (table.first(f"{_spelling(table, name)} IS NOT NULL", _whole(table, name)) for name in columns)
        if (first := next(filter(None, sample), None)) is None:
            return ["NULL::BIGINT"] * len(columns), None
        kind = "integer" if first[1] is not None and date_format is None else None
    if kind == "integer":
        cells = [_whole(table, column) for column in columns]
        _refuse(table, _first_unread(table, columns, cells), "a whole number, as the other times are")
        return cells, kind
    cells = _instants(table, columns, date_format)
    if kind != "timestamp":
        clocked = (
            (*found, column)
            for column, cell in zip(columns, cells, strict=True)
            if (found := table.first(f"{cell} <> date_trunc('day', {cell})", _spelling(table, column)))
        )
        if (found := next(clocked, None)) is None:
            return [f"({cell})::DATE" for cell in cells], "date"
        if kind == "date":
            _refuse(table, found, f"a date; to keep the time of day, use types={{{found[2]!r}: 'timestamp'}}")
    return cells, "timestamp"


def _spelling(table: Table, column: str) -> str:
    return (
        f"CASE WHEN lower({table.text(column)}) NOT IN {('null', *_EARLIEST, *_LATEST)} THEN {table.text(column)} END"
    )


def _whole(table: Table, column: str) -> str:
    if table.types[column].endswith(("INT", "INTEGER")):
        return f"TRY_CAST({identifier(column)} AS BIGINT)"
    text = table.text(column)
    return rf"CASE WHEN regexp_full_match({text}, '[-+]?\d+([.]0)?') THEN TRY_CAST({text} AS BIGINT) END"


def _instants(table: Table, columns: Sequence[str], date_format: str | None) -> list[str]:
    """SQL for each column as timestamps in UTC."""

    def reading(order: str | None) -> list[str]:
        return [_instant(table, column, order, date_format) for column in columns]

    if not (unread := _first_unread(table, columns, plain := reading(None))):
        return plain
    readings = reading(r"\3-\2-\1"), reading(r"\3-\1-\2")
    failures = [_first_unread(table, columns, cells) for cells in readings] if date_format is None else [unread]
    if all(failures):
        remedy = "write YYYY-MM-DD, leave an open end empty, or give a date_format such as '%d.%m.%y'"
        wanted = f"of the form {date_format}" if date_format else f"a date or time spelt like the others; {remedy}"
        _refuse(table, max(filter(None, failures)), wanted)
    if not any(failures):
        for column, day_first, month_first in zip(columns, *readings, strict=True):
            if found := table.first(f"{day_first} <> {month_first}", table.text(column)):
                table.refuse(
                    found[0],
                    f"{column} is {found[1]!r}, and no row tells whether the day or the month comes first;"
                    " write dates as YYYY-MM-DD, or give a date_format such as '%d/%m/%Y'",
                )
    return readings[1 if failures[0] else 0]


def _instant(table: Table, column: str, order: str | None, date_format: str | None) -> str:
    """`order` rearranges dates that end in the year. Without one, only ISO 8601 is read, which is much faster."""
    cell, text = identifier(column), _spelling(table, column)
    if table.types[column].startswith(("DATE", "TIMESTAMP")):
        return f"CASE WHEN isfinite({cell}) THEN {cell}::TIMESTAMP END"
    if date_format is not None:
        if "%" not in date_format:
            raise Error(f"date_format must be a pattern such as '%d/%m/%Y', not {date_format!r}")
        return f"coalesce(try_strptime({text}, {string(date_format)})::TIMESTAMP, {_iso(text)})"
    if order is None:
        return _iso(text)
    ordered = rf"regexp_replace(regexp_replace({text}, '{_YEAR_LAST}', '{order}'), '{_YEAR_FIRST}', '\1-\2-\3')"
    words = rf"regexp_replace(regexp_replace({text}, '{_NEEDLESS}', '\1\2', 'gi'), '[-/., ]+', ' ', 'g')"
    spelt = f"coalesce(try_strptime({ordered}, {_TWELVE_HOURS}), try_strptime({words}, {_WORDED}))"
    return rf"coalesce({_iso(ordered)}, CASE WHEN regexp_matches({text}, '\d{{4}}') THEN {spelt} END)"


def _iso(text: str) -> str:
    # The cast alone would take 01-02-03 for a day of the year 1, and drop an offset or a PM.
    start = r"\d{4}-\d\d?-\d\d?"
    return rf"""CASE WHEN regexp_full_match({text}, '{start}([ T][\d:.]+)?') THEN TRY_CAST({text} AS TIMESTAMP)
        WHEN regexp_full_match({text}, '{start}[ T][\d:.]+ ?(Z|UTC|[-+][\d:]+)') THEN TRY_CAST(regexp_replace(
            regexp_replace({text}, ' ([-+Z])', '\1'), '([ T]\d+:\d+)([-+Z ])', '\1:00\2') AS TIMESTAMPTZ)::TIMESTAMP
        END"""


def _first_unread(table: Table, columns: Sequence[str], cells: Sequence[str]) -> tuple[int, str, str] | None:
    """The row, the text and the column of a value that these expressions fail to read."""
    for column, cell in zip(columns, cells, strict=True):
        if found := table.first(f"{cell} IS NULL AND {_spelling(table, column)} IS NOT NULL", table.text(column)):
            return found[0], found[1], column
    return None


def _refuse(table: Table, found: tuple[int, str, str] | None, wanted: str) -> None:
    if found:
        table.refuse(found[0], f"{found[2]} is {found[1]!r}, which is not {wanted}")
