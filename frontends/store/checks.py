"""What can be wrong with a row, and one report of all the bad rows of a table."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from lineagec.compiler.errors import Error
from lineagec.frontends.tables import Table

EXAMPLES = 3  # Enough to show a pattern, and few enough to keep each kind of fault on one line.


class Check(NamedTuple):
    """Rows that meet the `condition` are bad. `describe` words the fault from the value of `shown` in such a row."""

    condition: str
    shown: str
    describe: Callable[[str], str]


class Fault(NamedTuple):
    """One kind of bad row: how many there are, the positions of the first few, and what is wrong with the first."""

    row_count: int
    rows: Sequence[int]
    problem: str


def is_not(table: Table, column: str, condition: str, wanted: str) -> Check:
    """A check that a column's cells are what is `wanted`."""
    return Check(condition, table.text(column), lambda cell: f"{column} is {cell!r}, which is not {wanted}")


def any_fails(checks: Iterable[Check]) -> str:
    return " OR ".join(f"coalesce({check.condition}, false)" for check in checks) or "false"


def find_faults(table: Table, checks: Sequence[Check]) -> list[Fault]:
    """Good rows cost one pass. Bad ones cost a second, which numbers the rows."""
    with table.reading():
        if not checks or not table.connection.sql(f"FROM {table.sql} WHERE {any_fails(checks)} LIMIT 1").fetchall():
            return []
        cells = [f"({check.condition}) AS bad{i}, {check.shown} AS shown{i}" for i, check in enumerate(checks)]
        totals = [
            f"(count_if(bad{i}), min(n, {EXAMPLES}) FILTER (bad{i}), arg_min(shown{i}, n) FILTER (bad{i}))"
            for i in range(len(checks))
        ]
        numbered = f"SELECT row_number() OVER () - 1 AS n, {', '.join(cells)} FROM {table.sql}"
        (found,) = table.connection.sql(f"SELECT {', '.join(totals)} FROM ({numbered})").fetchall()
    return [
        Fault(count, rows, check.describe(shown))
        for check, (count, rows, shown) in zip(checks, found, strict=True)
        if count
    ]


def listed(table: Table, faults: Iterable[Fault]) -> list[str]:
    """A line for each fault, in the order of their first rows."""
    lines = []
    for count, (first, *others), problem in sorted(faults, key=lambda fault: fault.rows[0]):
        places = ", ".join(table.place(row).rpartition(", ")[2] for row in others)
        more = f" ({count:,} such rows; next {places})" if others else ""
        lines.append(f"{table.place(first)}: {problem}{more}")
    return lines


def refuse_any(table: Table, checks: Sequence[Check]) -> None:
    if faults := find_faults(table, checks):
        raise Error("\n".join(listed(table, faults)))
