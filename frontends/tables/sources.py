"""Opens files, data frames, Arrow tables and DuckDB relations as tables."""

from __future__ import annotations

import os
import sys
import weakref
from collections.abc import Collection, Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from lineagec.compiler.errors import Error

from . import parquet
from .delimited import Delimited, plain_name, trimmed
from .results import ResultTable
from .sql import file_name, identifier, scannable, string
from .table import PROBABILITY_COLUMNS, Table, reading

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

Source: TypeAlias = Any
"""A path, a pandas or Polars frame, an Arrow table, a DuckDB relation, or a mapping of column names to cells."""

CIRCUIT_SUFFIXES = ".lcc", ".nnf"
_JSON = ".jsonl", ".ndjson", ".json"
_SPREADSHEETS = ".xlsx", ".xls", ".ods"
TABLE_SUFFIXES = ".csv", ".tsv", ".csv.gz", ".tsv.gz", *parquet.SUFFIXES, *_JSON
MOST_COLUMNS = 2_000
_STANDARD_INPUT = Path("-")
_serial = count()


def open_table(
    source: Source, connection: DuckDBPyConnection, *, label: str = "the table", expect: Collection[str] = ()
) -> Table:
    """Open a source on a connection. Errors call a file by its path, and anything else by `label`.

    `expect` has names that the header is likely to hold, which tell it from a title above it. A folder or a
    pattern stands for Parquet files, and `-` or a pipe for CSV or TSV.
    """
    is_path = isinstance(source, str | os.PathLike)
    label = os.fspath(source) if is_path else label
    with reading(label):
        if is_path:
            return _open_file(
                Path(source).expanduser(), connection, label, {*map(plain_name, expect), *PROBABILITY_COLUMNS}
            )
        return _open_object(source, connection, label)


def is_pipe(path: Path) -> bool:
    return path == _STANDARD_INPUT or path.is_fifo()


def _open_file(path: Path, connection: DuckDBPyConnection, label: str, expect: Collection[str]) -> Table:
    if is_pipe(path):
        return _open_pipe(path, connection, label, expect)
    if files := parquet.parquet_files(path):
        return _tidy(_described(connection, parquet.parquet_query(path, files, connection), label))
    if path.is_dir():
        raise Error(f"{label} is a folder with no Parquet files; name a file in it")
    if not path.exists():
        raise Error(f"there is no file {label}")
    if not path.is_file():
        raise Error(f"{label} is a device; name a file, or - for the standard input")
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix in _SPREADSHEETS:
        raise Error(f"{label} is a spreadsheet; save it as CSV UTF-8")
    if suffix in CIRCUIT_SUFFIXES:
        raise Error(f"{label} is a compiled circuit, and a table is needed here")
    if not path.stat().st_size:
        raise Error(f"{label} is empty; a table needs the names of its columns")
    return _open_json(path, connection, label) if suffix in _JSON else _open_delimited(path, connection, label, expect)


def _open_delimited(path: Path, connection: DuckDBPyConnection, label: str, expect: Collection[str]) -> Table:
    layout = Delimited.detect(path, label, expect)
    _check_width(layout.header, label)
    types = {f"c{i}": "VARCHAR" for i in range(len(layout.header))}
    return _tidy(Table(connection, f"({layout.sql()})", types, label, True, layout), layout.header)


def _open_pipe(path: Path, connection: DuckDBPyConnection, label: str, expect: Collection[str]) -> Table:
    """A table is read more than once, so it is copied to a file, which lasts as long as the table's layout."""
    import shutil
    import tempfile

    descriptor, name = tempfile.mkstemp(prefix="lineagec-")
    copy, is_input = Path(name), path == _STANDARD_INPUT
    try:
        with open(descriptor, "wb") as to, nullcontext(sys.stdin.buffer) if is_input else open(path, "rb") as pipe:
            shutil.copyfileobj(pipe, to)
        table = _open_delimited(copy, connection, "the standard input" if is_input else label, expect)
    except BaseException:
        copy.unlink()
        raise
    weakref.finalize(table.layout, copy.unlink, missing_ok=True)
    return table


def _open_json(path: Path, connection: DuckDBPyConnection, label: str) -> Table:
    """Read every value as the text that was written. DuckDB's own detection respells dates, and ignores Ctrl-C."""
    largest = min(max(path.stat().st_size, 1 << 24), 1 << 28)
    scan = f"{file_name(path)}, hive_partitioning = false, maximum_object_size = {largest}"
    listed = f"SELECT json_keys(json) AS keys FROM read_json_objects({scan}, format = 'auto')"
    first = connection.sql(f"{listed} LIMIT 1").fetchall()
    others = connection.sql(f"SELECT DISTINCT keys FROM ({listed}) ORDER BY len(keys) DESC, keys").fetchall()
    if not (keys := list(dict.fromkeys(key for (row,) in first + others for key in row))):
        raise Error(f"{label} holds no JSON object with keys; write each row as one")
    _check_width(keys, label)
    columns = ", ".join(f"{string(key)}: 'VARCHAR'" for key in keys)
    cells = ", ".join(f"{trimmed(identifier(key))} AS {identifier(key)}" for key in keys)
    sql = f"(SELECT {cells} FROM read_json({scan}, format = 'auto', records = true, columns = {{{columns}}}))"
    return _tidy(Table(connection, sql, dict.fromkeys(keys, "VARCHAR"), label, untyped=True))


class _Stream:
    """Shows DuckDB nothing of an object but its Arrow stream, which needs neither pyarrow nor the same database."""

    def __init__(self, source: Source) -> None:
        self._source = source

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._source.__arrow_c_stream__()


def _open_object(source: Source, connection: DuckDBPyConnection, label: str) -> Table:
    import duckdb

    name = f"lineagec_source_{next(_serial)}"
    library, kind = type(source).__module__.partition(".")[0], type(source).__name__
    if isinstance(source, ResultTable):
        source = source.plain()
    elif (library, kind) == ("pandas", "DataFrame"):  # a named index is data, as it is in the frame's Parquet file
        levels = [level for level in source.index.names if level is not None and level not in source.columns]
        source = source.reset_index(levels) if levels else source
    if isinstance(source, Mapping):
        source = _from_cells(source, label)
    elif library == "polars":
        source = _Stream(source.collect() if kind == "LazyFrame" else source)
    elif not hasattr(source, "__arrow_c_stream__") or kind == "Series":
        raise Error(f"{label} must be a path, a data frame, an Arrow table or a DuckDB relation, not a {kind}")
    elif (library, kind) not in (("pandas", "DataFrame"), ("pyarrow", "Table")):
        # It may be readable only once, or in another order each time, so it is copied.
        try:
            connection.register(f"{name}_once", source)
        except duckdb.InvalidInputException:
            connection.register(f"{name}_once", _Stream(source))
        try:
            connection.execute(f"CREATE TEMPORARY TABLE {name} AS FROM {name}_once")
        finally:
            connection.unregister(f"{name}_once")
        return _tidy(replace(_described(connection, f"FROM {name}", label), release=f"DROP TABLE IF EXISTS {name}"))
    connection.register(name, source)
    return _tidy(replace(_described(connection, f"FROM {name}", label), release=f"DROP VIEW IF EXISTS {name}"))


def _from_cells(columns: Mapping[Any, Any], label: str) -> dict[str, Any]:
    with suppress(ValueError):
        arrays = {str(name): np.asarray(cells) for name, cells in columns.items()}
        [(_,)] = {array.shape for array in arrays.values()}
        return scannable(arrays)
    raise Error(f"{label} must map each column's name to a flat list of its cells, with as many in every column")


def _described(connection: DuckDBPyConnection, query: str, label: str) -> Table:
    relation = connection.sql(query)
    _check_width(relation.columns, label)
    return Table(connection, f"({query})", dict(zip(relation.columns, map(str, relation.types), strict=True)), label)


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
        if name and name != "__index_level_0__":
            names[column] = name
            taken.add(name.lower())
        elif not name and position and (found := table.first(f"{identifier(column)} IS NOT NULL", identifier(column))):
            table.refuse(found[0], f"{found[1]!r} is in column {position + 1}, which has no name; give it one")
    cells = ", ".join(f"{identifier(column)} AS {identifier(name)}" for column, name in names.items())
    types = {name: table.types[column] for column, name in names.items()}
    return replace(table, sql=f"(SELECT {cells} FROM {table.sql})", types=types)
