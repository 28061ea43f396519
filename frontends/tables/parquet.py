"""Reads the parts of a Parquet table as one query, with the columns that folder names and pandas' metadata add."""

from __future__ import annotations

import glob
import json
from contextlib import suppress
from itertools import count, takewhile
from pathlib import Path
from re import fullmatch
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import unquote

from lineagec.compiler.errors import Error

from .parquet_parts import check_unversioned
from .sql import file_name, identifier, string

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"
# A float holds every integer below its limit here. DuckDB reads decimals wider than its own as doubles.
_EXACT_INTEGERS = {"FLOAT": 2**24, "DOUBLE": 2**53}
_WIDEST_DECIMAL = 38
_NANOSECOND_YEARS = "1678 AND 2261"  # 64 bits of nanoseconds span these years.


class _Part(NamedTuple):
    """What the footer of a file says: its number of rows, its fields by name in lower case, and pandas' index."""

    file: Path
    rows: int
    fields: dict[str, dict[str, Any]]
    levels: dict[str, range | None]

    @classmethod
    def of(cls, file: Path, about: dict[str, Any], schema: list[dict[str, Any]], notes: list[dict[str, Any]]) -> _Part:
        levels = next((_named_levels(note["value"]) for note in notes if note["key"] == b"pandas"), {})
        fields: dict[str, dict[str, Any]] = {}
        inner = 0  # The schema lists a nested column's own fields right after it.
        for field in schema[1:]:
            if not inner:
                name = field["name"].lower()
                # DuckDB numbers the names that differ only in letter case.
                names = (f"{name}_{number}" if number else name for number in count())
                fields[next(each for each in names if each not in fields)] = field
            inner = max(inner - 1, 0) + (field["num_children"] or 0)
        return cls(file, about["num_rows"], fields, levels)


class Parquet:
    """`sql` has pandas' named index, the stored columns of all parts by name, and then the keys in folder names.

    `lacking` has, for each column that is not in every part, a part without it. `half_precision` has the columns of
    16-bit floats, which DuckDB widens.
    """

    def __init__(self, path: Path, files: list[Path], connection: DuckDBPyConnection) -> None:
        check_unversioned(path, files)
        self._path, self._files, self._connection = path, files, connection
        self._names = _listed(files)
        self._open("timestamp")
        query = f"SELECT * EXCLUDE (parquet_metadata) FROM parquet_full_metadata({self._names})"
        footers = {about["file_name"]: (about, *rest) for (about,), *rest in connection.execute(query).fetchall()}
        self._parts = [_Part.of(file, *footers[str(file.absolute())]) for file in files]
        self.rows = sum(part.rows for part in self._parts)
        self._added: set[str] = set()  # These are the columns that DuckDB must add to the scan.
        self.lacking: dict[str, Path] = {}
        self.half_precision: set[str] = set()
        self._keep_nanoseconds()
        for column, kind in self._types.items():
            self._check_column(column, kind)
        cells = {name: identifier(name) for name in self._types}
        index = self._index()
        cells = index | {name: cell for name, cell in cells.items() if name not in index}
        taken = set(map(str.lower, cells))
        cells |= {key: cell for key, cell in self._folder_keys().items() if key.lower() not in taken}
        for column in self._types:
            if column.lower() in self._added:
                raise Error(f"{path} has a column {column}, which hides its index or its folders' keys; rename it")
        listed = ", ".join(f"{cell} AS {identifier(name)}" for name, cell in cells.items())
        self.sql = f"SELECT {listed} FROM {self._scan}"
        self.types = _types_of(connection, self.sql) if self._added else {name: self._types[name] for name in cells}

    def _open(self, int96_as: str) -> None:
        options = f"hive_partitioning = false, union_by_name = {len(self._files) > 1}, int96_as = '{int96_as}'"
        self._scan = f"read_parquet({self._names}, {options})"
        self._types = _types_of(self._connection, f"FROM {self._scan}")

    def _keep_nanoseconds(self) -> None:
        """Spark and Hive write times as INT96, which has both more digits and more years than any type of DuckDB."""
        fine = far = None
        for column in self._types:
            if files := [file for file, field in self._fields(column) if field["type"] == "INT96"]:
                cell, parts = identifier(column), _listed(files)
                query = f"""SELECT bool_or(nanosecond({cell}.time) % 1000 <> 0),
                        bool_or(year({cell}.date) NOT BETWEEN {_NANOSECOND_YEARS})
                    FROM read_parquet({parts}, hive_partitioning = false, union_by_name = true, int96_as = 'struct')"""
                ((is_fine, is_far),) = self._connection.execute(query).fetchall()
                fine, far = column if is_fine else fine, column if is_far else far
        if fine and far:
            raise Error(
                f"{self._path}: {fine} has nanoseconds, and {far} has a year that is not between"
                f" {_NANOSECOND_YEARS.lower()}; one table cannot hold both, so round the first to microseconds"
            )
        if fine:
            self._open("timestamp_ns")

    def _fields(self, column: str) -> list[tuple[Path, dict[str, Any]]]:
        """The parts that have a column, each with its description of it."""
        return [(part.file, field) for part in self._parts if (field := part.fields.get(column.lower()))]

    def _check_column(self, column: str, kind: str) -> None:
        """Refuse numbers that DuckDB would round, and note if a part lacks the column or its floats are narrow."""
        if fields := [field for _, field in self._fields(column)]:
            self._note_lacking(column, [column.lower() in part.fields for part in self._parts])
        if any(str(field["logical_type"]).startswith("Float16") for field in fields):
            self.half_precision.add(column)
        if kind in _EXACT_INTEGERS and any((field["precision"] or 0) > _WIDEST_DECIMAL for field in fields):
            raise Error(f"{self._path}: {column} has decimals of over {_WIDEST_DECIMAL} digits; write it as text")
        if kind in _EXACT_INTEGERS and any(field["type"] in ("INT32", "INT64") for field in fields):
            large = f"FROM {self._scan} WHERE abs({identifier(column)}) >= {_EXACT_INTEGERS[kind]} LIMIT 1"
            if self._connection.execute(large).fetchall():
                raise Error(
                    f"{self._path}: {column} has integers in some parts and floats in others, and some are too"
                    " large to be exact as floats; give it one type in all parts"
                )

    def _index(self) -> dict[str, str]:
        """SQL for the named levels of a pandas index. A range of numbers is stored only in the metadata."""
        by_file = [part.levels for part in self._parts]
        cells = {}
        for name in dict.fromkeys(name for index in by_file for name in index):
            ranges = [index.get(name) for index in by_file]
            if any(each is not None for each in ranges):
                counted = self._counted(name, ranges)
                cells[name] = f"coalesce({identifier(name)}, {counted})" if name in self._types else counted
                self._note_lacking(name, [name in index for index in by_file])
            elif name in self._types:
                cells[name] = identifier(name)
        return cells

    def _counted(self, name: str, ranges: list[range | None]) -> str:
        for (file, rows, *_), numbers in zip(self._parts, ranges, strict=True):
            if numbers is not None and len(numbers) != rows:
                raise Error(f"{file} has lost the values of its index {name}; write it with index=True or index=False")
        starts, steps = (
            self._by_file([str(getattr(numbers, part, "NULL")) for numbers in ranges], "BIGINT")
            for part in ("start", "step")
        )
        self._added.add("file_row_number")
        return f"{starts} + {steps} * file_row_number"

    def _folder_keys(self) -> dict[str, str]:
        """SQL for each `key=value` in the names of the folders below the table's path.

        DuckDB's own reading of such names takes in the folders above that path too, and makes 007 a number.
        """
        parts = self._path.parts
        depth = len(parts if self._path.exists() else list(takewhile(lambda part: glob.escape(part) == part, parts)))
        by_file = [dict(part.split("=", 1) for part in file.parts[depth:-1] if "=" in part[1:]) for file in self._files]
        cells = {}
        for key in dict.fromkeys(key for values in by_file for key in values):
            values = [each.get(key, _NO_VALUE) for each in by_file]
            is_whole = all(value == _NO_VALUE or fullmatch(r"0|-?[1-9][0-9]{0,17}", value) for value in values)
            constants = ["NULL" if value == _NO_VALUE else string(unquote(value)) for value in values]
            cells[unquote(key)] = self._by_file(constants, "BIGINT" if is_whole else "VARCHAR")
            if unquote(key) not in self._types:
                self._note_lacking(unquote(key), [key in each for each in by_file])
        return cells

    def _note_lacking(self, column: str, is_in_part: list[bool]) -> None:
        self.lacking.pop(column, None)
        if not all(is_in_part):
            self.lacking[column] = self._files[is_in_part.index(False)]

    def _by_file(self, constants: list[str], kind: str) -> str:
        """SQL for the constant of the part that a row comes from."""
        self._added.add("file_index")
        return f"([{', '.join(constants)}]::{kind}[])[file_index::BIGINT + 1]"


def _listed(files: list[Path]) -> str:
    return f"[{', '.join(map(file_name, files))}]"


def _types_of(connection: DuckDBPyConnection, query: str) -> dict[str, str]:
    relation = connection.sql(query)
    return dict(zip(relation.columns, map(str, relation.types), strict=True))


def is_unnamed_index(column: str) -> bool:
    """Whether pandas or Dask made this column up for an index with no name, which holds no data."""
    return fullmatch(r"__index_level_\d+__|__null_dask_index__", column) is not None


def _named_levels(metadata: bytes) -> dict[str, range | None]:
    """The named levels of an index, each with its range of numbers unless a column holds it."""
    levels: dict[str, range | None] = {}
    with suppress(ValueError, TypeError, KeyError):
        described = json.loads(metadata)
        stored = {column["name"] for column in described["columns"]}
        for level in described["index_columns"]:
            if isinstance(level, str):
                levels[level] = None
            elif level["name"] is not None and level["name"] not in stored:
                levels[str(level["name"])] = range(level["start"], level["stop"], level["step"])
    return {name: numbers for name, numbers in levels.items() if not is_unnamed_index(name)}
