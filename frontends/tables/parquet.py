"""A Parquet file, or a folder or pattern of them, as one table."""

from __future__ import annotations

import glob
import re
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote

from lineagec.compiler.errors import Error

from .sql import file_name, identifier, string

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

SUFFIXES = ".parquet", ".pq"

_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"
_WHOLE = re.compile(r"0|-?[1-9]\d{0,17}", re.ASCII)


def parquet_files(path: Path) -> list[Path]:
    """The files that a path stands for. In a folder, what starts with `.` or `_` is its writer's own."""
    if path.is_dir():
        files = [file for file in path.rglob("*") if not any(map(_is_hidden, file.relative_to(path).parts))]
    else:
        files = [path] if path.exists() else list(map(Path, glob.glob(str(path), recursive=True)))
    return sorted(file for file in files if file.suffix.lower() in SUFFIXES and file.is_file())


def parquet_query(path: Path, files: list[Path], connection: DuckDBPyConnection) -> str:
    """The columns of all files by name, then one for each `key=value` in the names of folders below `path`.

    DuckDB's own reading of such names takes in the folders above `path` too, and makes 007 a number.
    """
    names = ", ".join(map(file_name, files))
    scan = f"read_parquet([{names}], hive_partitioning = false, union_by_name = {len(files) > 1})"
    depth = len(path.parts if path.exists() else list(takewhile(lambda part: glob.escape(part) == part, path.parts)))
    by_file = [dict(part.split("=", 1) for part in file.parts[depth:-1] if "=" in part[1:]) for file in files]
    keys = list(dict.fromkeys(key for values in by_file for key in values))
    stored = [column.lower() for column in connection.sql(f"FROM {scan}").columns] if keys else []
    if "file_index" in stored:
        raise Error(f"{path} has a column file_index, which hides the values in its folders' names; rename the column")
    cells = {unquote(key): _constants([values.get(key, _NO_VALUE) for values in by_file]) for key in keys}
    added = [f"{cells[key]}[file_index::BIGINT + 1] AS {identifier(key)}" for key in cells if key.lower() not in stored]
    return f"SELECT {', '.join(['*', *added])} FROM {scan}"


def _is_hidden(name: str) -> bool:
    return name.startswith((".", "_")) and "=" not in name


def _constants(values: list[str]) -> str:
    kind = "BIGINT" if all(value == _NO_VALUE or _WHOLE.fullmatch(value) for value in values) else "VARCHAR"
    return f"([{', '.join('NULL' if value == _NO_VALUE else string(unquote(value)) for value in values)}]::{kind}[])"
