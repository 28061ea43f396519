"""Finds the separator and the header of a CSV or TSV file, from its first rows.

DuckDB's own sniffer is not used: it takes the `|` and `'` of formulas for separators and quotes, and silently skips the
rows above a longer one.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection
from typing import NamedTuple

from lineagec.compiler.errors import Error
from lineagec.kernels.text.csv_scanner import Scanner

_SEPARATORS = ",", ";", "\t", "|"
# The rows of data must outnumber any titles above the header. More rows would only slow the opening of small files.
_SAMPLE_ROWS = 60
_NUMBER_OR_DATE = re.compile(r"[-+.]?\d[-+\d.,:/eE]*")


class Record(NamedTuple):
    """A row of the sample, which covers its bytes from `start` to `end` and its lines from `line` to `next_line`."""

    cells: list[str]
    starts_quoted: bool
    is_tidy: bool
    start: int
    end: int
    line: int
    next_line: int

    @property
    def filled(self) -> int:
        return sum(bool(cell.strip()) for cell in self.cells)

    @property
    def used(self) -> int:
        """The number of cells up to the last filled one."""
        return max(at for at, cell in enumerate(self.cells, 1) if cell.strip())


class Header(NamedTuple):
    """`names` has one entry for each cell of a row, which is empty where a column has no name."""

    separator: str
    names: list[str]
    record: Record


def plain_name(heading: str) -> str:
    return "_".join(heading.lower().replace("-", " ").split())


def find_header(sample: bytes, label: str, expected: Collection[str]) -> Header:
    """The header is the first row with an expected name, or else the first that is as wide as most rows."""
    candidates = []
    for separator in _SEPARATORS:
        if rows := _records(sample, separator):
            candidates.append((*_header_among(rows, expected), separator, rows))
    if not candidates:
        raise Error(f"{label} is empty; a table needs a header row")
    (is_known, *_), at, separator, rows = max(candidates, key=lambda candidate: candidate[0])
    for short in (at,) if is_known or not at else (at, at - 1):
        if _has_row_numbers(rows[short], rows[short + 1 :]):
            return Header(separator, ["", *rows[short].cells], rows[short])
    if at and not is_known and _may_be_short_header(rows[at - 1], rows[at], rows[at + 1 :]):
        raise Error(
            f"{label}, line {rows[at - 1].line}: this may be a title, or a header that is one cell short, as R writes"
            " it above row names; name the first column, quote cells that contain the separator, or put an empty line"
            " below the title"
        )
    all_numbers = all(_NUMBER_OR_DATE.fullmatch(cell) for row in rows[at : at + 2] for cell in row.cells)
    if all_numbers and rows[at + 1 :] and not is_known:
        raise Error(f"{label}, line {rows[at].line}: the header is all numbers, like the rows; put names above them")
    return Header(separator, rows[at].cells, rows[at])


def _records(sample: bytes, separator: str) -> list[Record]:
    """The first rows that are not blank."""
    records, start, line = [], 0, 1
    for cells, starts_quoted, is_tidy, end, next_line in Scanner(separator).records(sample):
        records.append(Record(cells, starts_quoted, is_tidy, start, end, line, next_line))
        start, line = end, next_line
        if not records[-1].filled:
            records.pop()
        elif len(records) == _SAMPLE_ROWS:
            break
    return records


def _header_among(rows: list[Record], expected: Collection[str]) -> tuple[tuple[int, ...], int]:
    """How well the rows fit a table, and which is its header."""
    widths = Counter(len(row.cells) for row in rows)
    usual = max(widths, key=lambda width: (widths[width], width))
    usual = min(usual, max(row.used for row in rows))  # Rows may end in separators that the header lacks.
    wide = [at for at, row in enumerate(rows) if len(row.cells) >= usual]
    wide = [at for at in wide if rows[at].filled > 1 or len(rows[at].cells) == 1] or wide
    known = [any(plain_name(cell) in expected for cell in row.cells) for row in rows]
    # A title may be as wide as the table, but a row of data that repeats a column's name is no header.
    titled = [at for at, row in enumerate(rows) if known[at] and (at in wide or row.filled > 1)]
    header = titled[0] if titled and (titled[0] <= wide[0] or _has_most_names(rows[: titled[0] + 1])) else wide[0]
    width = len(rows[header].cells)
    return (known[header], width > 1, widths[width], width), header


def _has_most_names(rows: list[Record]) -> bool:
    """Whether the last row has more cells that look like names than any row above it."""
    *above, last = (sum(cell.strip().isidentifier() for cell in row.cells) for row in rows)
    return last > max(above, default=-1)


def _has_row_numbers(header: Record, rows: list[Record]) -> bool:
    """Whether this is the output of R's write.table: quoted row numbers, with no cell for them in the header."""
    rows = rows[:-1] if len(rows) > 1 else rows  # The sample may have cut the last row.
    numbered = (
        row.starts_quoted and row.cells[0].isdigit() and len(row.cells) == len(header.cells) + 1 for row in rows
    )
    return header.starts_quoted and bool(rows) and all(numbered)


def _may_be_short_header(above: Record, first: Record, rows: list[Record]) -> bool:
    """Whether `first` may be data, and not the header under a title."""
    if above.next_line != first.line or not above.filled == len(above.cells) == len(first.cells) - 1:
        return False
    if above.cells[0].startswith(("sep=", "#")) or not first.cells[0]:
        return False
    is_value = [bool(_NUMBER_OR_DATE.fullmatch(cell)) for cell in first.cells]
    for column, cell in enumerate(first.cells):
        below = [row.cells[column] for row in rows if column < len(row.cells) and row.cells[column]]
        if cell not in ("", "NA") and not is_value[column] and below and all(map(_NUMBER_OR_DATE.fullmatch, below)):
            return False
    if len(above.cells) > 1 or any(is_value):
        return True
    # One cell above a row of words is mostly a title. It is in doubt if it is spelled like a column's name, or if the
    # row may be one value, such as Smith, J.
    name = above.cells[0]
    return name.isidentifier() and (above.starts_quoted or name.islower() or not first.is_tidy)
