"""Reads PostgreSQL tables as Arrow streams, through ADBC."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from lineagec.compiler.errors import Error
from lineagec.frontends.tables import Source, identifier

_NATIVE = "smallint", "integer", "bigint", "real", "double precision", "boolean"
_COLUMNS = """SELECT attrelid::regclass::text, attname::text,
    format_type(coalesce(nullif(typbasetype, 0), atttypid), NULL)
    FROM pg_attribute JOIN pg_type ON pg_type.oid = atttypid
    WHERE attrelid = to_regclass($1) AND attnum > 0 AND NOT attisdropped ORDER BY attnum"""


def is_address(source: Source) -> bool:
    return isinstance(source, str) and source.startswith(("postgresql://", "postgres://"))


def table_names(address: str) -> list[str]:
    """The tables and views of the current schema."""
    with _cursor(address) as cursor:
        cursor.execute("SELECT table_name::text FROM information_schema.tables WHERE table_schema = current_schema()")
        return sorted(name for (name,) in cursor.fetchall())


@contextmanager
def rows_of(address: str, table: str) -> Iterator[Source]:
    """The rows of a table or view, named as in SQL."""
    with _cursor(address) as cursor:
        cursor.execute(_COLUMNS, (table,))
        if not (columns := cursor.fetchall()):
            raise Error(f"the PostgreSQL database has no table {table}; name one with table=")
        name, cells = columns[0][0], []
        for _, column, kind in columns:
            cell = sql = identifier(column)
            if kind == "numeric":  # the driver would send it as text
                cursor.execute(f"SELECT bool_and(scale({cell}) = 0), max(abs({cell})) < 9e18 FROM {name}")
                whole, small = cursor.fetchone()
                sql += "::float8" if not whole else "::bigint" if small else "::text"
            elif kind.startswith(("date", "timestamp")) and not kind.endswith(("]", "range")):
                sql = f"CASE WHEN isfinite({cell}) THEN {cell} END"
            elif kind not in _NATIVE:
                sql += "::text"
            cells.append(f"{sql} AS {cell}")
        cursor.execute(f"SELECT {', '.join(cells)} FROM {name}")
        yield cursor.fetch_record_batch()


@contextmanager
def _cursor(address: str) -> Iterator[Any]:
    try:
        from adbc_driver_postgresql import dbapi  # type: ignore[import-untyped]
    except ImportError:
        raise Error("reading from PostgreSQL needs an extra: pip install 'lineagec[postgres]'") from None
    try:
        with dbapi.connect(address) as connection, connection.cursor() as cursor:
            yield cursor
    except dbapi.Error as error:
        cause = " ".join(str(error).split())
        # A password with an unescaped @ or / is misread, and its pieces come back as the host or the port.
        for secret in re.findall(r"://[^:@]*:(.*)@", address) + re.findall(r"password=([^&]*)", address):
            for piece in filter(None, re.split("[@/:?]", secret)):
                cause = re.sub(rf"(?<!\w){re.escape(piece)}(?!\w)", "***", cause)
        raise Error(f"cannot read from PostgreSQL: {cause}") from None
