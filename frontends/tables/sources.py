"""Opens files, data frames, Arrow tables and DuckDB relations as tables."""

from __future__ import annotations

import os
import sys
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from lineagec.compiler.compression import (
    BLOCK_BYTES,
    COMPRESSION_SUFFIXES,
    is_compressed,
    read_blocks,
    uncompressed_name,
)
from lineagec.compiler.errors import Error
from lineagec.compiler.limits import interrupting

from .delimited import Delimited
from .frames import open_frame
from .header import plain_name
from .json_rows import JsonRows
from .parquet import Parquet, is_unnamed_index
from .parquet_parts import PARQUET_SUFFIXES, parquet_files
from .scratch import ScratchFile
from .sql import identifier
from .table import PROBABILITY_COLUMNS, Table, reading

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

Source: TypeAlias = Any
"""A path, a pandas or Polars frame, an Arrow table, a DuckDB relation, or a mapping of column names to cells."""

_CIRCUITS = ".lcc", ".nnf"
_JSON = ".jsonl", ".ndjson", ".json"
_SPREADSHEETS = ".xlsx", ".xls", ".ods"
TABLE_SUFFIXES = tuple(
    kind + packed for packed in ("", *COMPRESSION_SUFFIXES) for kind in (".csv", ".tsv", *PARQUET_SUFFIXES, *_JSON)
)
MOST_COLUMNS = 2_000
_STANDARD_INPUT = Path("-")


def open_table(
    source: Source, connection: DuckDBPyConnection, *, label: str = "the table", expect: Collection[str] = ()
) -> Table:
    """Open a source on a connection. Errors call a file by its path, and anything else by `label`.

    `expect` has names that the header is likely to hold, which tell it from a title above it. A folder or a
    pattern stands for Parquet files, and `-` for the standard input.
    """
    is_path = isinstance(source, str | os.PathLike)
    label = os.fspath(source) if is_path else label
    with reading(label), interrupting(connection, reused=True):
        if is_path:
            return _open_file(
                Path(source).expanduser(), connection, label, {*map(plain_name, expect), *PROBABILITY_COLUMNS}
            )
        table = open_frame(source, connection, label)
        _check_width(table.columns, label)
        return _tidy(table)


def is_pipe(path: Path) -> bool:
    return path == _STANDARD_INPUT or path.is_fifo()


def _open_file(path: Path, connection: DuckDBPyConnection, label: str, expect: Collection[str]) -> Table:
    if is_pipe(path) or (is_compressed(path) and path.is_file() and not parquet_files(path)):
        return _open_copy(path, connection, label, expect)
    if files := parquet_files(path):
        parquet = Parquet(path, files, connection)
        lacking = {" ".join(column.split()): part for column, part in parquet.lacking.items()}
        halves = frozenset(" ".join(column.split()) for column in parquet.half_precision)
        _check_width([*parquet.types], label)
        table = Table(connection, f"({parquet.sql})", parquet.types, label, rows=parquet.rows)
        return _tidy(replace(table, lacking=lacking, half_precision=halves))
    if path.is_dir():
        raise Error(f"{label} is a folder with no Parquet files; name a file in it")
    if not path.exists():
        raise Error(f"there is no file {label}")
    if not path.is_file():
        raise Error(f"{label} is a device; name a file, or - for the standard input")
    suffix = path.suffix.lower()
    if suffix in _SPREADSHEETS:
        raise Error(f"{label} is a spreadsheet; save it as CSV UTF-8")
    if suffix in _CIRCUITS:
        raise Error(f"{label} is a compiled circuit, and a table is needed here")
    if not path.stat().st_size:
        raise Error(f"{label} is empty; a table needs the names of its columns")
    return _open_json(path, connection, label) if suffix in _JSON else _open_delimited(path, connection, label, expect)


def _open_delimited(path: Path, connection: DuckDBPyConnection, label: str, expect: Collection[str]) -> Table:
    layout = Delimited(path, label, expect)
    _check_width(layout.header, label)
    types = {f"c{i}": "VARCHAR" for i in range(len(layout.header))}
    return _tidy(Table(connection, f"({layout.sql})", types, label, True, layout), layout.header)


def _open_copy(path: Path, connection: DuckDBPyConnection, label: str, expect: Collection[str]) -> Table:
    """A table is read several times, so a pipe or a compressed file is copied once to a plain file."""
    blocks: Iterator[bytes] = read_blocks(path)
    if path == _STANDARD_INPUT:
        blocks, label = iter(lambda: sys.stdin.buffer.read(BLOCK_BYTES), b""), "the standard input"
    copy = ScratchFile(blocks, "" if is_compressed(name := uncompressed_name(path)) else name.suffix)
    return replace(_open_file(copy.path, connection, label, expect), copy=copy)


def _open_json(path: Path, connection: DuckDBPyConnection, label: str) -> Table:
    rows = JsonRows(path, connection, label)
    _check_width(rows.keys, label)
    return _tidy(rows.table())


def _check_width(columns: Sequence[str], label: str) -> None:
    if len(columns) > MOST_COLUMNS:
        raise Error(f"{label} has {len(columns):,} columns; the limit is {MOST_COLUMNS:,}, so keep those you need")


def _tidy(table: Table, header: Sequence[str] | None = None) -> Table:
    """Trim the columns' names, and drop the margins of a sheet and the row numbers that pandas and R write."""
    names: dict[str, str] = {}
    taken: set[str] = set()
    for position, (column, written) in enumerate(zip(table.types, header or table.columns, strict=True)):
        name = " ".join(written.split())
        if name.lower() in taken:
            raise Error(f"{table.label} has two columns named {name!r}; rename one")
        if name and not is_unnamed_index(name):
            names[column] = name
            taken.add(name.lower())
        elif not name and position and (found := table.first(f"{identifier(column)} IS NOT NULL", identifier(column))):
            table.refuse(found[0], f"{found[1]!r} is in column {position + 1}, which has no name; give it one")
    cells = ", ".join(f"{identifier(column)} AS {identifier(name)}" for column, name in names.items())
    types = {name: table.types[column] for column, name in names.items()}
    return replace(table, sql=f"(SELECT {cells} FROM {table.sql})", types=types)
