"""The layout of a CSV or TSV file: its separator, where its header is, and which line a fault is on.

DuckDB reads the rows. Its own sniffer is not used: it takes the `|` and `'` of formulas for separators and quotes, and
silently skips the rows above a longer one.
"""

from __future__ import annotations

import csv
import gzip
import io
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from lineagec.compiler.errors import Error

from .sql import file_name, string

LONGEST_LINE = 1 << 30

_SEPARATORS = ",", ";", "\t", "|"
_SAMPLE_CHARACTERS = 1 << 16
_SAMPLE_ROWS = 60
_ROOM_FOR_A_ROW = 1 << 25
_BLOCK = 1 << 20
_SPARE_COLUMNS = 3

csv.field_size_limit(max(csv.field_size_limit(), (1 << 31) - 1))


@dataclass(frozen=True)
class Delimited:
    path: Path
    label: str
    separator: str
    header: list[str]
    skipped: int  # records down to the header, inclusive

    @classmethod
    def detect(cls, path: Path, label: str, expected: Collection[str]) -> Delimited:
        """Find the header: the first row with an expected name, or else the first as wide as most."""
        with _open_text(path) as file:
            sample = file.read(_SAMPLE_CHARACTERS) + file.readline(_BLOCK)
        if "\0" in sample:
            raise Error(f"{label} is not UTF-8 text; save it as CSV UTF-8, or give it the extension of its format")
        candidates = []
        for separator in _SEPARATORS:
            records = islice(_records(io.StringIO(sample, newline=""), separator), _SAMPLE_ROWS)
            if rows := {at: row for at, row in enumerate(records) if any(map(str.strip, row))}:
                fit, at = _header_among(rows, expected)
                candidates.append((fit, cls(path, label, separator, rows[at], at + 1)))
        if not candidates:
            raise Error(f"{label} is empty; a table needs a header row")
        layout = max(candidates, key=lambda candidate: candidate[0])[1]
        if not _is_text(layout.header):
            raise Error(layout.fault())
        return layout

    def sql(self) -> str:
        """A query for the trimmed cells c0, c1, ... of each row that is not blank."""
        quotes, longest = self._survey()
        if quotes % 2 and (fault := self.fault()):
            raise Error(fault)
        cells = [f"c{i}" for i in range(len(self.header) + _SPARE_COLUMNS)]
        named, spare = cells[: len(self.header)], cells[len(self.header) :]
        scan = f"""read_csv({file_name(self.path)}, auto_detect = false, header = false, skip = {self.skipped},
            delim = {string(self.separator)}, quote = '"', escape = '"', strict_mode = false, null_padding = true,
            parallel = {not quotes}, max_line_size = {longest}, buffer_size = {longest}, hive_partitioning = false,
            nullstr = chr(1), columns = {dict.fromkeys(cells, "VARCHAR")})"""
        short = "c1 IS NULL" if len(named) > 1 else "false"  # only a cell that is not written is NULL
        return f"""SELECT {", ".join(f"{trimmed(cell)} AS {cell}" for cell in named)} FROM {scan} WHERE CASE
            WHEN {spare[0]} IS NULL AND NOT ({short}) AND c0 >= '!' AND c0 < chr(128) THEN true
            WHEN trim(concat({", ".join(cells)})) = '' THEN false
            WHEN trim(concat({", ".join(spare)})) = '' AND NOT ({short}) THEN true
            ELSE error('a row does not fit the header') END"""

    def line_of(self, row: int) -> int | None:
        """The line on which a row, counted from 0, starts."""
        lines = (line for line, cells in self._lines() if any(map(str.strip, cells)))
        return next(islice(lines, row, None), None)

    def fault(self) -> str | None:
        """What is wrong with the file, found the slow way once DuckDB has refused it."""
        if not _is_text(self.header):
            return f"{self.label}: the header is not UTF-8 text; save the file as CSV UTF-8"
        line, cells, lone = 0, [""], None
        for line, cells in self._lines():
            if not _is_text(cells):
                return f"{self.label}, line {line}: the text is not UTF-8; save the file as CSV UTF-8"
            if any(map(str.strip, cells[len(self.header) :])):
                return (
                    f"{self.label}, line {line}: {len(cells)} cells under a header of {len(self.header)};"
                    f" put double quotes around a cell that contains {self.separator!r}"
                )
            if lone is None and len(cells) == 1 < len(self.header) and cells[0].strip():
                lone = line, cells[0][:40]
        if lone is not None and not cells:
            return (
                f"{self.label}, line {lone[0]}: {lone[1]!r} stands alone under a header of {len(self.header)};"
                f" remove the line, or write its {self.separator!r} separators"
            )
        return f"{self.label}, line {line}: a double quote is never closed" if cells else None

    def _lines(self) -> Iterator[tuple[int, list[str]]]:
        """Each record below the header with its line, then an empty one unless a quote has swallowed it."""
        with _open_text(self.path) as file:
            reader = csv.reader(_then_blank(file), delimiter=self.separator, skipinitialspace=True)
            line = 1
            for at, cells in enumerate(reader):
                if at >= self.skipped:
                    yield line, cells
                line = reader.line_num + 1

    def _survey(self) -> tuple[int, int]:
        """The number of quotes, and room for the longest line. Only a file without quotes can be read in parallel."""
        quotes = unbroken = longest = 0
        with _open_bytes(self.path) as file:
            while block := file.read(_BLOCK):
                quotes += block.count(b'"') if b'"' in block else 0
                unbroken = 0 if b"\n" in block or b"\r" in block else unbroken + len(block)
                if (longest := max(longest, unbroken)) > LONGEST_LINE:
                    raise Error(f"{self.label} has a line longer than the limit of 1 GB; split it into several rows")
        return quotes, _ROOM_FOR_A_ROW + longest


def plain_name(heading: str) -> str:
    return "_".join(heading.lower().replace("-", " ").split())


def trimmed(cell: str) -> str:
    """SQL for text less the spaces around it, and NULL if nothing is left. Most cells skip `trim`, which is slow."""
    bare = f"{cell} >= '!' AND {cell} < chr(128) AND NOT suffix({cell}, ' ') AND NOT suffix({cell}, chr(160))"
    return f"CASE WHEN {bare} THEN {cell} ELSE nullif(trim({cell}), '') END"


def _header_among(rows: dict[int, list[str]], expected: Collection[str]) -> tuple[tuple[int, ...], int]:
    """How well the rows fit a table, and which is its header."""
    widths = Counter(map(len, rows.values()))
    usual = max(widths, key=lambda width: (widths[width], width))
    filled = {at: sum(bool(cell.strip()) for cell in row) for at, row in rows.items()}
    wide = [at for at, row in rows.items() if len(row) >= usual]
    wide = [at for at in wide if filled[at] > 1 or len(rows[at]) == 1] or wide
    known = {at: sum(plain_name(cell) in expected for cell in row) for at, row in rows.items()}
    # A title may be as wide as the table, but a row of data that repeats a column's name is no header.
    titled = [at for at in rows if known[at] and (at in wide or filled[at] > 1)]
    header = titled[0] if titled and (titled[0] <= wide[0] or _are_names(rows, titled[0])) else wide[0]
    width = len(rows[header])
    return (known[header] > 0, width > 1, widths[width], width), header


def _are_names(rows: dict[int, list[str]], at: int) -> bool:
    """Whether a row below the first wide one is the header: nothing above it fills as many cells with names."""
    names = {above: sum(cell.strip().isidentifier() for cell in row) for above, row in rows.items() if above <= at}
    return all(count < names[at] for above, count in names.items() if above < at)


def _records(lines: io.StringIO, separator: str) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _then_blank(lines: io.TextIOWrapper) -> Iterator[str]:
    yield from lines
    yield "\n"


def _is_text(cells: list[str]) -> bool:
    text = "".join(cells)
    return text.isascii() or not any("\udc80" <= character <= "\udcff" for character in text)


def _open_bytes(path: Path) -> gzip.GzipFile | io.BufferedReader:
    return gzip.open(path) if path.suffix.lower() == ".gz" else open(path, "rb")


def _open_text(path: Path) -> io.TextIOWrapper:
    return io.TextIOWrapper(_open_bytes(path), encoding="utf-8-sig", errors="surrogateescape", newline="")
