"""Reads the parts of a Parquet table as one query, with the columns that folder names and pandas' metadata add."""

from __future__ import annotations

import glob
import json
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from re import fullmatch
from typing import TYPE_CHECKING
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


class Parquet:
    """`sql` has pandas' named index, the stored columns of all parts by name, and then the keys in folder names.

    `lacking` has, for each column that is not in every part, a part without it. `half_precision` has the columns of
    16-bit floats, which DuckDB widens.
    """

    def __init__(self, path: Path, files: list[Path], connection: DuckDBPyConnection) -> None:
        check_unversioned(path, files)
        self._path, self._files, self._connection = path, files, connection
        self._names = f"[{', '.join(map(file_name, files))}]"
        self._scan = f"read_parquet({self._names}, hive_partitioning = false, union_by_name = {len(files) > 1})"
        stored = connection.sql(f"FROM {self._scan}")
        self._types = dict(zip(stored.columns, map(str, stored.types), strict=True))
        self._added: set[str] = set()  # These are the columns that DuckDB must add to the scan.
        self.lacking: dict[str, Path] = {}
        self.half_precision: set[str] = set()
        self._check_parts()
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

    def _check_parts(self) -> None:
        """Refuse numbers that DuckDB would round, and note which parts lack a column and which floats are narrow."""
        if len(self._files) == 1 and _EXACT_INTEGERS.keys().isdisjoint(self._types.values()):
            return
        query = f"""SELECT lower(name), list(file_name), bool_or(type IN ('INT32', 'INT64')), max(precision),
            bool_or(logical_type LIKE 'Float16%') FROM parquet_schema({self._names}) GROUP BY ALL"""
        schema = {name: rest for name, *rest in self._connection.sql(query).fetchall()}
        for column, kind in self._types.items():
            holders, has_integers, digits, is_half = schema.get(column.lower(), ([], False, None, False))
            if is_half:
                self.half_precision.add(column)
            if held := set(holders):
                self._note_lacking(column, [str(file.absolute()) in held for file in self._files])
            if kind in _EXACT_INTEGERS and (digits or 0) > _WIDEST_DECIMAL:
                raise Error(f"{self._path}: {column} has decimals of over {_WIDEST_DECIMAL} digits; write it as text")
            if kind in _EXACT_INTEGERS and has_integers:
                large = f"FROM {self._scan} WHERE abs({identifier(column)}) >= {_EXACT_INTEGERS[kind]} LIMIT 1"
                if self._connection.sql(large).fetchall():
                    raise Error(
                        f"{self._path}: {column} has integers in some parts and floats in others, and some are too"
                        " large to be exact as floats; give it one type in all parts"
                    )

    def _index(self) -> dict[str, str]:
        """SQL for the named levels of a pandas index. A range of numbers is stored only in the metadata."""
        query = f"SELECT file_name, decode(value) FROM parquet_kv_metadata({self._names}) WHERE key = 'pandas'"
        levels = {file: _named_levels(text) for file, text in self._connection.sql(query).fetchall()}
        by_file = [levels.get(str(file.absolute()), {}) for file in self._files]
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
        query = f"SELECT file_name, num_rows FROM parquet_file_metadata({self._names})"
        rows = dict(self._connection.sql(query).fetchall())
        for file, numbers in zip(self._files, ranges, strict=True):
            if numbers is not None and len(numbers) != rows[str(file.absolute())]:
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


def is_unnamed_index(column: str) -> bool:
    """Whether pandas or Dask made this column up for an index with no name, which holds no data."""
    return fullmatch(r"__index_level_\d+__|__null_dask_index__", column) is not None


def _named_levels(metadata: str) -> dict[str, range | None]:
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
