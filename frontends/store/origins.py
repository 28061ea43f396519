"""Where tables come from, besides single files and frames: folders, DuckDB files and PostgreSQL."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from lineagec.compiler.errors import Error
from lineagec.frontends.tables import TABLE_SUFFIXES, Source, Table, connect, identifier, open_table, parquet_files

from . import postgres
from .addresses import is_address
from .atoms import plain
from .catalog import Catalog, read_catalog

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

_DUCKDB_SUFFIXES = ".duckdb", ".ddb", ".db"
_HEADER_BYTES = 3 * 4096  # The three headers that every DuckDB file starts with.
_USUAL_COLUMNS = "valid_from", "valid_to", "one_of"


def tables_in(place: str | os.PathLike[str], own: DuckDBPyConnection) -> dict[str, tuple[Source, str | None]]:
    """For each relation of a folder or a database, its source and the table there.

    A relation of a file that a `Database` wrote has no table, and hides one of the same name.
    """
    found: list[tuple[str, Source, str | None]] = []
    kept: dict[str, tuple[Source, str | None]] = {}
    if is_address(place):
        found = [(name, place, identifier(name)) for name in postgres.table_names(place)]
    elif _is_database(place):
        with _database(place, own) as database:
            query = """SELECT table_name FROM information_schema.tables WHERE table_catalog = current_database()
                AND table_schema = 'main' AND NOT starts_with(table_name, 'lineagec_') ORDER BY ALL"""
            found = [(name, place, identifier(name)) for (name,) in database.execute(query).fetchall()]
            kept = dict.fromkeys(read_catalog(database, str(place)).relations, (place, None))
    elif not (folder := Path(place).expanduser()).is_dir():
        problem = f"{place} is not a folder" if folder.exists() else f"there is no folder {place}"
        raise Error(f"{problem}; name the folder that holds the tables, or a DuckDB file")
    else:
        for path in sorted(folder.iterdir()):
            suffix = next((suffix for suffix in TABLE_SUFFIXES if path.name.lower().endswith(suffix)), "")
            if not path.name.startswith((".", "_", "~$")) and (parquet_files(path) if path.is_dir() else suffix):
                found.append((path.name[: len(path.name) - len(suffix)], path, None))
    if not found and not kept:
        shown = "the database" if is_address(place) else place
        raise Error(f"{shown} holds no tables; table files end in {', '.join(TABLE_SUFFIXES)}")
    tables: dict[str, tuple[Source, str | None]] = {}
    for written, source, table in found:
        name = plain(written)
        if name in tables:
            raise Error(f"{tables[name][1] or tables[name][0]} and {table or source} are both {name}; rename one")
        tables[name] = source, table
    return tables | kept


def catalog_in(source: Source, own: DuckDBPyConnection) -> Catalog:
    """The relations and rules of a file that a `Database` wrote. Any other source has none."""
    if not _is_database(source):
        return Catalog()
    with _database(source, own) as database:
        return read_catalog(database, str(source))


@contextmanager
def opened(source: Source, connection: DuckDBPyConnection, name: str, table: str | None = None) -> Iterator[Table]:
    """A source as the rows of the relation `name`. Of a database it is `table`, or else the one of that name."""
    import duckdb

    if is_address(source):
        result = postgres.open_rows(
            source, table or identifier(name), connection, f"the PostgreSQL table {table or name}"
        )
    elif _is_database(source):
        with _database(source, connection) as database:
            label = f"the table {table or name} of {source}"
            try:
                rows = database.table(table or identifier(name))
            except duckdb.Error as error:
                raise Error(f"cannot read {label}: {str(error).splitlines()[0]} Name one with table=") from None
            result = open_table(rows, connection, label=label)
    elif table is not None:
        raise Error("table= names a table of a DuckDB file or a PostgreSQL database, and this source is neither")
    else:
        result = open_table(source, connection, label=f"the rows for {name}", expect=_USUAL_COLUMNS)
    yield result
    result.close()  # After an error, the rollback lets go of it.


def open_file(path: str | os.PathLike[str], *, read_only: bool = False) -> DuckDBPyConnection:
    import duckdb

    if is_address(path):
        raise Error("a database is kept in a file; to copy tables from a server, give its address to add_folder")
    file = Path(path).expanduser().absolute()
    is_new = not file.exists()
    try:
        if file.is_file():
            with open(file, "rb") as opened_file:
                start = opened_file.read(_HEADER_BYTES)
            if start[8:12] != b"DUCK" and start:  # DuckDB would open a CSV file as a view, and keep nothing.
                raise Error(f"{path} is not a DuckDB file")
            if len(start) < _HEADER_BYTES:
                raise Error(f"{path} is empty or cut short, as when a disk fills; it holds no tables, so delete it")
        elif read_only:
            raise Error(f"there is no file {path}")
        return connect(file, read_only=read_only)
    except (duckdb.Error, OSError) as error:
        cause = str(error).splitlines()[0]
        if is_new and "lock" not in cause.split() and file.is_file() and file.stat().st_size < _HEADER_BYTES:
            file.unlink()
        remedy = "; close it there first" if re.search("lock|configuration|already", cause) else ""
        raise Error(f"cannot open {path}: {cause}{remedy}") from None


def _is_database(source: Source) -> bool:
    if not isinstance(source, str | os.PathLike) or is_address(source):
        return False
    if (file := Path(source).expanduser()).suffix.lower() in _DUCKDB_SUFFIXES:
        return True
    with suppress(OSError):
        if file.is_file():
            with open(file, "rb") as start:
                return (header := start.read(20))[8:12] == b"DUCK" and b"\0" in header
    return False


@contextmanager
def _database(path: str | os.PathLike[str], own: DuckDBPyConnection) -> Iterator[DuckDBPyConnection]:
    """The file that the store itself keeps cannot be opened a second time for reading only."""
    query = "SELECT path FROM duckdb_databases() WHERE database_name = current_database()"
    ((own_path,),) = own.execute(query).fetchall()
    is_own = own_path and Path(own_path).resolve() == Path(path).expanduser().resolve()
    with own.cursor() if is_own else open_file(path, read_only=True) as database:
        yield database
