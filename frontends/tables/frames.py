"""Data frames, Arrow tables and mappings of columns as DuckDB queries, with no value changed on the way.

DuckDB types a column of Python objects from a sample, and NumPy turns large integers into floats. So such a column
is typed here from all its cells. Where no NumPy type holds them, it travels as text and is cast in SQL.
"""

from __future__ import annotations

import datetime
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from itertools import count
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from lineagec.compiler.errors import Error
from lineagec.compiler.model.literals import Column

from .inference import decimal_type
from .results import ResultTable
from .sql import identifier
from .table import Table

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

_HALF = "HALF"  # DuckDB has no 16-bit floats, so they travel as doubles.
_serial = count()


class _Cells(NamedTuple):
    """A column that DuckDB can scan, and the type to cast it to, if any."""

    values: Any
    type: str | None = None


class _Stream:
    """Shows DuckDB nothing of an object but its Arrow stream, which needs neither pyarrow nor the same database."""

    def __init__(self, source: Any) -> None:
        self._source = source

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._source.__arrow_c_stream__()


def open_frame(source: Any, connection: DuckDBPyConnection, label: str) -> Table:
    """Register an object on the connection, which holds it until the table is closed."""
    name = f"lineagec_source_{next(_serial)}"
    library, kind = type(source).__module__.partition(".")[0], type(source).__name__
    casts: dict[str, str] = {}
    if isinstance(source, ResultTable | Mapping):
        source, casts = _from_mapping(source.plain() if isinstance(source, ResultTable) else source, label)
    elif (library, kind) == ("pandas", "DataFrame"):
        source, casts = _from_pandas(source, label)
    elif library == "polars" and kind != "Series":
        source, casts = _from_polars(source.collect() if kind == "LazyFrame" else source, label)
    elif library == "pyarrow" and kind in ("Table", "RecordBatch"):
        source, casts = _from_arrow(sys.modules["pyarrow"].table(source), label)
    elif hasattr(source, "__arrow_c_stream__") and kind != "Series":
        if kind == "DuckDBPyRelation":
            source, casts = _from_duckdb(source)
        _copy(source, connection, name)
        return _table(connection, name, casts, label, f"DROP TABLE IF EXISTS {name}")
    else:
        raise Error(f"{label} must be a path, a data frame, an Arrow table or a DuckDB relation, not a {kind}")
    connection.register(name, source)
    return _table(connection, name, casts, label, f"DROP VIEW IF EXISTS {name}")


def _table(connection: DuckDBPyConnection, name: str, casts: dict[str, str], label: str, release: str) -> Table:
    cells = [f"{identifier(column)}::{to} AS {identifier(column)}" for column, to in casts.items() if to != _HALF]
    query = f"SELECT * REPLACE ({', '.join(cells)}) FROM {name}" if cells else f"FROM {name}"
    relation = connection.sql(query)
    types = dict(zip(relation.columns, map(str, relation.types), strict=True))
    halves = frozenset(" ".join(column.split()) for column, to in casts.items() if to == _HALF)
    return Table(connection, f"({query})", types, label, release=release, half_precision=halves)


def _copy(source: Any, connection: DuckDBPyConnection, name: str) -> None:
    """A stream may be readable only once, or in another order each time."""
    import duckdb

    try:
        connection.register(f"{name}_once", source)
    except duckdb.InvalidInputException:
        connection.register(f"{name}_once", _Stream(source))
    try:
        connection.execute(f"CREATE TEMPORARY TABLE {name} AS FROM {name}_once")
    finally:
        with suppress(duckdb.Error):  # After a failure, this error would hide the real one.
            connection.unregister(f"{name}_once")


def _from_mapping(columns: Mapping[Any, Any], label: str) -> tuple[dict[str, Column], dict[str, str]]:
    flat = all(hasattr(cells, "__len__") and not isinstance(cells, str | Mapping | set) for cells in columns.values())
    flat = flat and all(getattr(cells, "ndim", 1) == 1 for cells in columns.values())
    if not flat or len({len(cells) for cells in columns.values()}) != 1:
        raise Error(f"{label} must map each column's name to a flat list of its cells, with as many in every column")
    typed = {str(name): _column(cells, f"{label}: {name}") for name, cells in columns.items()}
    return {name: cells.values for name, cells in typed.items()}, _casts(typed)


def _from_pandas(frame: Any, label: str) -> tuple[Any, dict[str, str]]:
    """A named index is data, as it is in the frame's Parquet file."""
    levels = [level for level in frame.index.names if level is not None and level not in frame.columns]
    frame, typed = frame.reset_index(levels) if levels else frame.copy(deep=False), {}
    for position, (name, series) in enumerate(list(frame.items())):
        plain = getattr(series.dtype, "categories", series).dtype
        objects = isinstance(plain, np.dtype) and plain.kind == "O"
        inexact = series.dtype.kind == "m" or (series.dtype.kind == "M" and getattr(series.dtype, "unit", "") == "ns")
        if objects or inexact or str(series.dtype).startswith(("float16", "halffloat")):
            typed[str(name)] = cells = _column(series, f"{label}: {name}")
            frame.isetitem(position, type(series)(cells.values, frame.index, cells.values.dtype))
    return frame, _casts(typed)


def _from_polars(frame: Any, label: str) -> tuple[_Stream, dict[str, str]]:
    _check_durations({name: frame[name] for name, kind in frame.schema.items() if "Duration" in str(kind)}, label)
    travel = {"Float16": (float, _HALF), "Int128": (str, "HUGEINT"), "UInt128": (str, "UHUGEINT")}
    changed = {name: travel[str(kind)] for name, kind in frame.schema.items() if str(kind) in travel}
    frame = frame.cast({name: to for name, (to, _) in changed.items()})
    return _Stream(frame), {name: cast for name, (_, cast) in changed.items()}


def _from_arrow(table: Any, label: str) -> tuple[Any, dict[str, str]]:
    _check_durations({field.name: table[field.name] for field in table.schema if field.type == "duration[ns]"}, label)
    halves = {position: field.name for position, field in enumerate(table.schema) if field.type == "halffloat"}
    for position, name in halves.items():
        table = table.set_column(position, name, table.column(position).cast("float64"))
    return table, dict.fromkeys(halves.values(), _HALF)


def _from_duckdb(relation: Any) -> tuple[Any, dict[str, str]]:
    """Arrow would drop the offset of a time, and make the largest integers negative."""
    types = zip(relation.columns, map(str, relation.types), strict=True)
    casts = {name: kind for name, kind in types if kind in ("UHUGEINT", "TIME WITH TIME ZONE")}
    cells = ", ".join(f"{cell}::VARCHAR AS {cell}" for cell in map(identifier, casts))
    return relation.project(f"* REPLACE ({cells})") if casts else relation, casts


def _check_durations(columns: Mapping[str, Any], label: str) -> None:
    """DuckDB would drop the nanoseconds of a duration."""
    for name, cells in columns.items():
        _from_times(np.asarray(cells), f"{label}: {name}")


def _casts(columns: Mapping[str, _Cells]) -> dict[str, str]:
    return {name: cells.type for name, cells in columns.items() if cells.type}


def _column(cells: Any, label: str) -> _Cells:
    if isinstance(cells, list | tuple) or np.ma.is_masked(cells):
        return _from_objects(cells if isinstance(cells, list | tuple) else cells.tolist(), label)
    if getattr(getattr(cells, "dtype", None), "tz", None):
        in_utc = _column(cells.to_numpy(f"datetime64[{cells.dtype.unit}]"), label)
        return _Cells(in_utc.values, None if in_utc.values.dtype == "datetime64[ns]" else "TIMESTAMPTZ")
    array = np.ascontiguousarray(cells)
    if array.dtype == np.float16:
        return _Cells(array.astype(float), _HALF)
    if array.dtype.kind == "f" and "int" in str(getattr(cells, "dtype", getattr(cells, "type", ""))).lower():
        return _from_objects(cells.to_pylist() if hasattr(cells, "to_pylist") else cells.to_list(), label)
    if array.dtype.kind in "Mm":
        return _from_times(array, label)
    if array.dtype.kind == "O":
        return _from_objects(array.tolist(), label)
    return _Cells(array.astype(object) if array.dtype.kind in "TU" else array)


def _from_times(array: Column, label: str) -> _Cells:
    micro = array.astype(f"{array.dtype.kind}8[us]")
    if np.array_equal(micro, array, equal_nan=True):
        return _Cells(micro, "DATE" if array.dtype == "datetime64[D]" else None)
    if array.dtype == "datetime64[ns]":
        return _Cells(array)
    raise Error(f"{label} has fractions of a microsecond; round them, or pass them as integers")


def _from_objects(cells: Sequence[Any], label: str) -> _Cells:
    kinds: set[Any] = set(map(type, cells))
    if kinds <= {str, type(None)}:
        return _Cells(np.fromiter(cells, object, len(cells)), None if str in kinds else "VARCHAR")
    one_number_type = len(kinds) == 1 and issubclass(next(iter(kinds)), float | bool | np.number | np.bool_)
    if one_number_type or (kinds == {int} and -(2**63) <= min(cells) <= max(cells) < 2**63):
        return _column(np.array(cells), label)
    cells = [None if _is_missing(cell) else cell for cell in cells]
    if not (kinds := set(map(type, cells)) - {type(None)}):
        return _Cells(np.full(len(cells), None), "VARCHAR")
    if any(issubclass(kind, list | tuple | np.ndarray | Mapping | bytes) for kind in kinds):
        return _Cells(np.fromiter(cells, object, len(cells)))
    if kinds <= {bool, np.bool_}:
        return _Cells(_texts(cells), "BOOLEAN")
    if kinds.isdisjoint((bool, np.timedelta64)) and all(issubclass(kind, Real | Decimal) for kind in kinds):
        return _from_numbers(cells, kinds)
    if all(issubclass(kind, datetime.date | np.datetime64) for kind in kinds):
        return _from_dates(cells, kinds, label)
    if len(kinds) == 1 and kinds <= {datetime.time, datetime.timedelta, *_uuid_type()}:
        return _Cells(np.fromiter(cells, object, len(cells)))
    seen: dict[str, Any] = {}
    for cell in cells:
        if cell is not None and (other := seen.setdefault(str(cell), cell)) != cell:
            raise Error(f"{label} holds both {other!r} and {cell!r}; convert the column to one type")
    return _Cells(_texts(cells))


def _from_numbers(cells: Sequence[Any], kinds: set[type]) -> _Cells:
    if all(issubclass(kind, Integral) for kind in kinds):
        bits = max(abs(int(cell)) for cell in cells if cell is not None).bit_length()
        return _Cells(_texts(cells), "BIGINT" if bits < 64 else "HUGEINT" if bits < 128 else None)
    if len(kinds) == 1 and issubclass(kind := next(iter(kinds)), float | np.floating):
        return _column(np.array(cells, kind), "")
    if Decimal not in kinds and not any(isinstance(cell, Integral) and abs(int(cell)) > 2**53 for cell in cells):
        return _Cells(np.array(cells, float))
    exact = [None if cell is None else _as_decimal(cell) for cell in cells]
    numbers = [number for number in exact if number is not None]
    if not all(number.is_finite() for number in numbers):
        return _Cells(_texts(exact))
    whole = max(number.adjusted() + 1 for number in numbers)
    scale = max(-int(number.as_tuple().exponent) for number in numbers)
    return _Cells(_texts(exact), decimal_type(whole, scale))


def _as_decimal(number: Any) -> Decimal:
    return Decimal(str(number if isinstance(number, Decimal | Integral | np.floating) else float(number)))


def _from_dates(cells: Sequence[Any], kinds: set[type], label: str) -> _Cells:
    if kinds == {datetime.date}:
        return _Cells(_texts(cells), "DATE")
    zoned = {getattr(cell, "tzinfo", None) is not None for cell in cells if cell is not None}
    if zoned == {False}:
        return _from_times(np.array(_texts(cells).tolist(), "datetime64"), label)
    if len(zoned) > 1:
        raise Error(f"{label} holds times with a time zone and times without one; give all of them one")
    finer = any(getattr(cell, "nanosecond", 0) for cell in cells)
    return _Cells(_texts(cells), "TIMESTAMPTZ_NS" if finer else "TIMESTAMPTZ")


def _uuid_type() -> list[type]:
    return [sys.modules["uuid"].UUID] if "uuid" in sys.modules else []


def _is_missing(cell: Any) -> bool:
    if isinstance(cell, float | np.floating | np.datetime64 | Decimal):
        return bool(cell != cell)
    return cell is None or type(cell).__name__ in ("NAType", "NaTType")


def _texts(cells: Sequence[Any]) -> Column:
    return np.fromiter((None if cell is None else str(cell) for cell in cells), object, len(cells))
