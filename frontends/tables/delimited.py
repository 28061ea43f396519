"""Reads a CSV or TSV file strictly.

A kernel checks every row when the file is opened. DuckDB then reads the file itself if it is tidy, and otherwise a tidy
copy, so its own guesses about quotes and ragged rows never come into play.
"""

from __future__ import annotations

from codecs import BOM_UTF8
from collections import deque
from collections.abc import Collection, Iterator
from itertools import chain
from pathlib import Path
from typing import NoReturn

from lineagec.compiler.compression import BLOCK_BYTES
from lineagec.compiler.errors import Error
from lineagec.compiler.limits import current
from lineagec.kernels.text.csv_scanner import RowError, Scanner

from .header import find_header
from .scratch import ScratchFile
from .sql import file_name, string

LONGEST_LINE = 1 << 30

# The sample holds a header of 2,000 long names. A larger one is slow to split where rows are huge formulas.
_SAMPLE_BYTES = 1 << 18
# DuckDB divides a file among threads in buffers of this size, which is its own default.
_BUFFER_BYTES = 1 << 25

_PROBLEMS = {
    "unclosed quote": "a double quote is never closed",
    "text after quote": "text follows a closing double quote; put quotes around the whole cell, and write each quote"
    ' inside it twice, as in "5"" disk"',
    "too many cells": "{count} cells under a header of {width}; put double quotes around a cell that contains"
    " {separator!r}, or give every column a name",
    "lone cell": "{first!r} stands alone under a header of {width}; remove the line, or write its {separator!r}"
    " separators",
    "cut short": "the last row has {count} of {width} cells and no line end; is the file cut short?",
}


class Delimited:
    """A checked file. `sql` is a query for the cells c0, c1, ... of each row that is not blank, NULL where empty."""

    def __init__(self, path: Path, label: str, expected: Collection[str]) -> None:
        self._path, self._label = path, label
        with open(path, "rb") as file:
            self._start = len(BOM_UTF8) if file.read(len(BOM_UTF8)) == BOM_UTF8 else 0
            file.seek(self._start)
            sample = file.read(_SAMPLE_BYTES)
        if b"\0" in sample:
            raise Error(f"{label} is not UTF-8 text; save it as CSV UTF-8, or give it the extension of its format")
        self._separator, self.header, self._record = find_header(sample, label, expected)
        heading = sample[self._record.start : self._record.end]
        if self._record.end == _SAMPLE_BYTES:
            raise Error(f"{label} has a header longer than the limit of 256 KB; is a line end or a quote missing?")
        self._newline = b"\r\n" if heading.endswith(b"\r\n") else b"\n"
        scanner = Scanner(self._separator, len(self.header), line=self._record.line)
        scanner.rewriting = True
        self._scan_block(scanner, heading, is_last=True)
        # DuckDB takes the first line for the header, and its ending for that of all lines.
        is_first_line = self._record.next_line == 2 and heading.endswith(b"\n")
        self.sql = self._query(is_first_line and self._record.is_tidy and len(self._record.cells) == len(self.header))

    def line_of(self, row: int) -> int | None:
        """The line on which a row, counted from 0, starts."""
        scanner = self._scanner(rewriting=True)
        scanner.last_row = row
        deque(self._scan(scanner), 0)
        return scanner.line if scanner.paused else None

    def _query(self, has_tidy_header: bool) -> str:
        path, scanner = self._path, self._scanner(rewriting=False)
        if has_tidy_header:
            deque(self._scan(scanner), 0)
        if scanner.paused or not has_tidy_header:
            scanner, heading = self._scanner(rewriting=True), self._separator.join("c" * len(self.header)) + "\n"
            self._copy = ScratchFile(chain([heading.encode()], self._scan(scanner)))
            path = self._copy.path
        room = _BUFFER_BYTES + 2 * scanner.longest
        columns = {f"c{i}": "VARCHAR" for i in range(len(self.header))}
        in_parallel = not scanner.has_quoted_breaks  # Otherwise a thread could start to read inside a cell.
        return f"""FROM read_csv({file_name(path)}, auto_detect = false, header = true, columns = {columns},
            delim = {string(self._separator)}, quote = '"', escape = '"',
            strict_mode = true, parallel = {in_parallel}, max_line_size = {room}, buffer_size = {room},
            compression = 'none', hive_partitioning = false)"""

    def _scanner(self, rewriting: bool) -> Scanner:
        named = max(at for at, name in enumerate(self.header, 1) if name.strip())
        scanner = Scanner(self._separator, len(self.header), named, self._record.next_line, self._newline)
        scanner.rewriting = rewriting
        return scanner

    def _scan(self, scanner: Scanner) -> Iterator[bytes]:
        """Feed the rows below the header to a scanner until it pauses, and yield what it writes."""
        limits, rest, is_last = current(), b"", False
        with open(self._path, "rb") as file:
            file.seek(self._start + self._record.end)
            while not (is_last or scanner.paused):
                limits.check()
                if len(rest) > LONGEST_LINE:
                    self._refuse(scanner.line, "the row is longer than the limit of 1 GB; is a quote never closed?")
                block = file.read(max(BLOCK_BYTES, len(rest)))  # Doubling keeps the time for a long row linear.
                text, is_last = rest + block, not block
                used, tidy = self._scan_block(scanner, text, is_last)
                rest = text[used:]
                yield tidy

    def _scan_block(self, scanner: Scanner, text: bytes, is_last: bool) -> tuple[int, bytes]:
        line = scanner.line
        try:
            used, tidy = scanner.scan(text, is_last)
            if not text.isascii():
                text[:used].decode()
        except RowError as error:
            line, fault, cells = error.args
            sizes = {"count": len(cells), "width": len(self.header)}
            self._refuse(line, _PROBLEMS[fault].format(first=cells[0][:40], separator=self._separator, **sizes))
        except UnicodeDecodeError as error:
            line += len(text[: error.start + 1].splitlines()) - 1
            self._refuse(line, "the text is not UTF-8; save the file as CSV UTF-8")
        return used, tidy

    def _refuse(self, line: int, problem: str) -> NoReturn:
        raise Error(f"{self._label}, line {line}: {problem}") from None


def trimmed(cell: str) -> str:
    """SQL for text less the spaces around it, and NULL if nothing is left. Most cells skip `trim`, which is slow."""
    bare = f"{cell} >= '!' AND {cell} < chr(128) AND NOT suffix({cell}, ' ') AND NOT suffix({cell}, chr(160))"
    return f"CASE WHEN {bare} THEN {cell} ELSE nullif(trim({cell}), '') END"
