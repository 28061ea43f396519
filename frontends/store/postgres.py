"""Reads PostgreSQL tables as Arrow streams, through ADBC."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from lineagec.compiler.errors import Error
from lineagec.frontends.tables import Table, decimal_type, identifier, open_table

from .addresses import for_libpq, without_pieces_of_password

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

Address = str | os.PathLike[str]

_NATIVE = "smallint", "integer", "bigint", "real", "double precision", "boolean"
# These travel as text, because the driver has no infinite dates and DuckDB reads PostgreSQL's spelling.
_CASTS = {
    "date": "DATE",
    "timestamp without time zone": "TIMESTAMP",
    "timestamp with time zone": "TIMESTAMPTZ",
    "time without time zone": "TIME",
    "uuid": "UUID",
}
_TABLES = """SELECT relname::text FROM pg_class WHERE relnamespace = to_regnamespace(quote_ident(current_schema()))
    AND relkind IN ('r', 'p', 'v', 'm', 'f') AND has_any_column_privilege(oid, 'SELECT')"""
_COLUMNS = """SELECT attrelid::regclass::text, attname::text,
    format_type(coalesce(nullif(typbasetype, 0), atttypid), NULL), format_type(atttypid, atttypmod),
    (SELECT string_agg('''' || replace(enumlabel::text, '''', '''''') || '''', ', ' ORDER BY enumsortorder)
        FROM pg_enum WHERE enumtypid IN (atttypid, typbasetype))
    FROM pg_attribute JOIN pg_type ON pg_type.oid = atttypid
    WHERE attrelid = to_regclass($1) AND attnum > 0 AND NOT attisdropped ORDER BY attnum"""


def table_names(address: Address) -> list[str]:
    """The tables, views and materialized views of the current schema."""
    with _cursor(address) as cursor:
        cursor.execute(_TABLES)
        return sorted(name for (name,) in cursor.fetchall())


def open_rows(address: Address, table: str, connection: DuckDBPyConnection, label: str) -> Table:
    """A copy of the rows of a table or view, which is named as in SQL."""
    with _cursor(address) as cursor:
        cursor.execute(_COLUMNS, (table,))
        if not (columns := cursor.fetchall()):
            raise Error(f"the PostgreSQL database has no table {table}; name one with table=")
        name, cells, types = columns[0][0], [], {}
        for _, column, kind, declared, labels in columns:
            cell = identifier(column)
            cells.append(cell if kind in _NATIVE else f"{cell}::text AS {cell}")
            type = f"ENUM({labels})" if labels else _CASTS.get(kind)
            types[" ".join(column.split())] = _numeric(cursor, name, cell, declared) if kind == "numeric" else type
        query = f"SELECT {', '.join(cells)} FROM {name}"
        cursor.execute(query)
        try:
            rows = open_table(cursor.fetch_record_batch(), connection, label=label)
        except Error as error:
            raise Error(without_pieces_of_password(str(error), address)) from None
    casts = {column: type for column, type in types.items() if type}
    cells = [
        f"{_spelt_for_duckdb(identifier(column), type)}::{type} AS {identifier(column)}"
        for column, type in casts.items()
    ]
    sql = f"(SELECT * REPLACE ({', '.join(cells)}) FROM {rows.sql})" if cells else rows.sql
    return replace(rows, sql=sql, types=dict(zip(rows.columns, map(str, connection.sql(sql).types), strict=True)))


def _spelt_for_duckdb(cell: str, type: str) -> str:
    if type.startswith("ENUM"):
        return cell
    return rf"nullif(regexp_replace({cell}, '^(\S+)(.*) BC$', '\1 (BC)\2'), 'NaN')"


def _numeric(cursor: Any, table: str, cell: str, declared: str) -> str | None:
    """The type for a numeric column. It stays text if its numbers are too long for a decimal, or infinite."""
    digits = re.fullmatch(r"numeric\((\d+),(\d+)\)", declared)
    if digits and (type := decimal_type(int(digits[1]) - int(digits[2]), int(digits[2]))):
        return type
    cursor.execute(
        f"""SELECT max(length(trunc(abs({cell}))::text)), max(scale({cell})), bool_or(scale({cell}) IS NULL)
        FROM {table} WHERE {cell} <> 'NaN'"""
    )
    whole, scale, infinite = cursor.fetchone()
    return None if infinite else decimal_type(whole or 1, scale or 0) if scale else decimal_type(max(whole or 0, 18), 0)


@contextmanager
def _cursor(address: Address) -> Iterator[Any]:
    uri = for_libpq(address)
    try:
        from adbc_driver_postgresql import dbapi  # type: ignore[import-untyped]
    except ImportError:
        raise Error("reading from PostgreSQL needs an extra: pip install 'lineagec[postgres]'") from None
    try:
        with dbapi.connect(uri, autocommit=True) as connection, connection.cursor() as cursor:
            for setting in ("client_encoding = 'UTF8'", "DateStyle = 'ISO'", "TimeZone = 'UTC'"):
                cursor.execute(f"SET {setting}")
            yield cursor
    except (dbapi.Error, OSError, UnicodeError) as error:
        cause = " ".join(without_pieces_of_password(str(error), address).split())
        raise Error(f"cannot read from PostgreSQL: {cause}") from None
