"""Points in time as tables spell them. One reading must fit every cell of the columns that are read together."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from lineagec.compiler.errors import Error
from lineagec.compiler.options import phrase
from lineagec.frontends.tables import Table, identifier, string

from .checks import Check, any_fails, is_not
from .relation import Kind, Roles

SAMPLE = 100  # Cells that show what a column is meant to hold. All rows are then checked against that.
_LARGEST = 2**63 - 1  # Some tables write it for "no end", and it is tmax in the grounder.
_EARLIEST = "tmin", "-inf", "-infinity", str(-_LARGEST), str(-_LARGEST - 1)
_LATEST = "tmax", "inf", "+inf", "infinity", "+infinity", "present", str(_LARGEST)
_YEAR_LAST = r"^(\d\d?)[-/. ]+(\d\d?)[-/. ]+(\d{4})\b,?"
_YEAR_FIRST = r"^(\d{4})[-/. ]+(\d\d?)[-/. ]+(\d\d?)"
_NEEDLESS = r"(\d)(?:st|nd|rd|th)\b|\b(sep)t\b|^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*[., ]+"
_CLOCKS = "", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p"
_WORDED = [f"{day}{clock}" for day in ("%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y") for clock in _CLOCKS]
_PERIOD = r"^\+?(-?\d{1,4})(?:[-/](\d\d?|##|xx))?(?:-(?:00|##|xx)(?:T00:00:00Z)?)?$"
_MONTHS = ["%b %Y", "%B %Y", "%b-%Y", "%m/%Y", "%m.%Y", "%m-%Y"]
_STEPS = {"integer": "1", "date": "1", "timestamp": "to_microseconds(1)"}  # From one point in time to the next.
_TWELVE_HOURS = [f"%Y-%m-%d{clock}" for clock in _CLOCKS if "%p" in clock]


class Times(NamedTuple):
    """SQL for some columns as points in time, NULL where empty. The kind is None if no cell has a value."""

    cells: list[str]
    kind: Kind | None
    checks: list[Check]


def read_interval(table: Table, ends: Mapping[str, str], kind: Kind | None, roles: Roles) -> Times:
    """The columns that hold valid_from, valid_to or both, as the ends of half-open intervals. Open ends are NULL."""
    columns = list(ends.values())
    cells, kind, checks = _read(table, columns, kind, roles.date_format, roles.periods)
    for position, (end, column) in enumerate(ends.items()):
        cell = cells[position]
        finite = f"{cell} BETWEEN {1 - _LARGEST} AND {_LARGEST - 1}" if kind == "integer" else f"isfinite({cell})"
        wrong, wanted = (_LATEST, "a start") if end == "valid_from" else (_EARLIEST, "an end")
        swapped = f"CASE WHEN ({finite}) IS NOT TRUE THEN lower({table.text(column)}) IN {wrong} END"
        checks.append(is_not(table, column, swapped, f"{wanted} of any interval; are the two columns swapped?"))
        if end == "valid_to" and kind:
            cell += f" + {_STEPS[kind]}" if roles.inclusive else ""
            cell = f"coalesce({_period(table, column, last=True)}, {cell})" if roles.periods else cell
        cells[position] = f"CASE WHEN {finite} THEN {cell} END"
    if len(cells) == 2 and kind:
        (start, stop), written = cells, f"concat({table.text(columns[0])}, ' to ', {table.text(columns[1])})"
        is_period = f"{_period(table, columns[1])} IS NOT NULL" if roles.periods else "false"
        backwards = f"{start} > {stop} OR ({start} = {stop} AND ({roles.inclusive} OR {is_period}))"
        checks.append(Check(f"({backwards})", written, "the interval from {} ends before it starts".format))
        if not roles.inclusive:
            empty = f"the interval from {{}} is empty, as its end is not included; include it with {_flag('inclusive')}"
            checks.append(Check(f"{start} = {stop} AND NOT {is_period}", written, empty.format))
    return Times(cells, kind, checks)


def read_times(table: Table, column: str, kind: Kind | None, date_format: str | None) -> Times:
    """An argument's column, in which the words for open ends are infinite dates."""
    (cell,), kind, checks = _read(table, [column], kind, date_format, False)
    word = f"lower({table.text(column)})"
    infinite = (
        f"CASE WHEN {word} IN {_EARLIEST} THEN DATE '-infinity' WHEN {word} IN {_LATEST} THEN DATE 'infinity' END"
    )
    return Times([f"coalesce({cell}, {infinite})"], kind, checks)


def _flag(name: str) -> str:
    return phrase(python=f"{name}=True", command_line=f"--{name}")


def _read(table: Table, columns: Sequence[str], kind: Kind | None, date_format: str | None, periods: bool) -> Times:
    """Unless `kind` decides, whole numbers are integers, and times that all fall on midnight are dates."""
    if kind is None:
        with table.reading():
            samples = [
                f"""(SELECT {_whole(table, name)} FROM {table.sql}
                WHERE {_spelling(table, name)} IS NOT NULL LIMIT {SAMPLE})"""
                for name in columns
            ]
            sample = table.connection.sql(" UNION ALL ".join(samples)).fetchall()
        if not sample:
            return Times(["NULL::BIGINT"] * len(columns), None, [])
        mostly_whole = 2 * sample.count((None,)) <= len(sample)
        kind = "integer" if mostly_whole and date_format is None and not periods else None
    if kind == "integer":
        cells = [_whole(table, column) for column in columns]
        wanted = f"a whole number, as the other times are; for years beside dates, use {_flag('periods')}"
        return Times(cells, kind, _unread(table, columns, cells, wanted))
    cells, checks = _instants(table, columns, date_format, periods)
    clocked = [
        is_not(table, column, f"{cell} <> date_trunc('day', {cell})", f"a date; {remedy}")
        for column, cell in zip(columns, cells, strict=True)
        for remedy in [f"to keep the time of day, use types={{{column!r}: 'timestamp'}}"]
    ]
    if kind == "timestamp" or (kind is None and table.first(any_fails(clocked))):
        return Times(cells, "timestamp", checks)
    return Times([f"({cell})::DATE" for cell in cells], "date", checks + clocked if kind else checks)


def _period(table: Table, column: str, *, last: bool = False) -> str:
    """SQL for the first day of a year or a month, or with `last` for the day after it. It is NULL for other cells."""
    text = table.text(column)
    year, month = (f"TRY_CAST(regexp_extract({text}, '{_PERIOD}', {part}, 'i') AS INTEGER)" for part in (1, 2))
    whole_year = f"coalesce({month}, 0) = 0"
    numbered = f"TRY(make_date({year}, if({whole_year}, 1, {month}), 1))"
    worded = f"CASE WHEN regexp_matches({text}, '\\d{{4}}$') THEN try_strptime({text}, {_MONTHS}) END"
    length = f" + to_months(if({year} IS NOT NULL AND {whole_year}, 12, 1))" if last else ""
    return f"(coalesce({numbered}, {worded}){length})::DATE"


def _spelling(table: Table, column: str) -> str:
    return (
        f"CASE WHEN lower({table.text(column)}) NOT IN {('null', *_EARLIEST, *_LATEST)} THEN {table.text(column)} END"
    )


def _whole(table: Table, column: str) -> str:
    if table.types[column].endswith(("INT", "INTEGER")):
        return f"TRY_CAST({identifier(column)} AS BIGINT)"
    text = table.text(column)
    return rf"CASE WHEN regexp_full_match({text}, '[-+]?\d+([.]0)?') THEN TRY_CAST({text} AS BIGINT) END"


def _instants(
    table: Table, columns: Sequence[str], date_format: str | None, periods: bool
) -> tuple[list[str], list[Check]]:
    """SQL for each column as timestamps in UTC, in the reading that fits the most rows."""
    remedy = "write YYYY-MM-DD, leave an open end empty, or give a date_format such as '%d.%m.%y'"
    wanted = f"of the form {date_format}" if date_format else f"a date or time spelt like the others; {remedy}"

    def reading(order: str | None) -> tuple[list[str], list[Check]]:
        cells = [_instant(table, column, order, date_format) for column in columns]
        if periods:
            cells = [f"coalesce({_period(table, name)}, {cell})" for name, cell in zip(columns, cells, strict=True)]
        return cells, _unread(table, columns, cells, wanted)

    if not table.first(any_fails((plain := reading(None))[1])):
        return plain[0], []
    if date_format is not None:
        return plain
    day_first, month_first = reading(r"\3-\2-\1"), reading(r"\3-\1-\2")
    failures = [
        " + ".join(f"count(*) FILTER ({check.condition})" for check in each[1]) for each in (day_first, month_first)
    ]
    with table.reading():
        ((by_day, by_month),) = table.select(*failures).fetchall()
    if by_day != by_month:
        return day_first if by_day < by_month else month_first
    for column, one, other in zip(columns, day_first[0], month_first[0], strict=True):
        if found := table.first(f"{one} <> {other}", table.text(column)):
            table.refuse(
                found[0],
                f"{column} is {found[1]!r}, and no row tells whether the day or the month comes first;"
                " write dates as YYYY-MM-DD, or give a date_format such as '%d/%m/%Y'",
            )
    return day_first


def _instant(table: Table, column: str, order: str | None, date_format: str | None) -> str:
    """`order` rearranges dates that end in the year. Without one, only ISO 8601 is read, which is much faster."""
    cell, text = identifier(column), _spelling(table, column)
    if table.types[column].startswith(("DATE", "TIMESTAMP")):
        return f"TRY_CAST({cell} AS TIMESTAMP)"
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


def _unread(table: Table, columns: Sequence[str], cells: Sequence[str], wanted: str) -> list[Check]:
    """Checks for the values that these expressions fail to read, or would cut short."""
    checks = []
    for column, cell in zip(columns, cells, strict=True):
        checks.append(is_not(table, column, f"{cell} IS NULL AND {_spelling(table, column)} IS NOT NULL", wanted))
        if table.types[column].endswith(("_NS", "VARCHAR")):
            checks.append(is_not(table, column, has_nanoseconds(table, column), "in whole microseconds; round it"))
    return checks


def has_nanoseconds(table: Table, column: str) -> str:
    cell = identifier(column)
    if table.types[column] == "TIMESTAMP_NS":
        return f"CASE WHEN isfinite({cell}) THEN epoch_ns({cell}) % 1000 <> 0 END"
    return (
        rf"CASE WHEN strlen({cell}::VARCHAR) > 24 THEN regexp_matches({cell}::VARCHAR, ':\d\d[.,]\d{{6}}0*[1-9]') END"
    )
