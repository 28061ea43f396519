"""Connections to DuckDB, and quoting that keeps users' text text."""

from __future__ import annotations

import glob
import hashlib
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from lineagec.compiler.model.literals import Column

from .scratch import scratch_folder

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection


def connect(path: str | os.PathLike[str] = ":memory:", *, read_only: bool = False, **config: Any) -> DuckDBPyConnection:
    """A connection that fetches no extension, and spills rows only where their owner alone can read them."""
    import duckdb

    path = os.fspath(path)
    config |= {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    config |= {"python_enable_replacements": False}
    # Each database needs a folder of its own, and all connections to one file must agree on it.
    owner = os.urandom(8) if path == ":memory:" else hashlib.sha256(os.fsencode(os.path.realpath(path))).digest()[:8]
    config["temp_directory"] = str(scratch_folder() / owner.hex())
    connection = duckdb.connect(path, read_only, config)
    connection.execute("SET enable_progress_bar = false")
    return connection


def is_interrupt(error: Exception) -> bool:
    """DuckDB reports Ctrl-C as an error of its own."""
    return str(error).partition("\n")[0].lower().endswith(("query interrupted", "interrupted!"))


def plain_message(error: Exception) -> str:
    """What DuckDB says went wrong, without the statement and its columns, which the user has not written."""
    message = str(error).partition("\n")[0].partition("Error: ")[2]
    return re.sub(r" when casting from source column .*|(?<=by zero) in expression .*|_LITERAL", "", message)


def identifier(name: str) -> str:
    """A table's or column's name, quoted."""
    return '"' + name.replace('"', '""') + '"'


def string(text: str) -> str:
    """A string constant."""
    quoted = "'" + text.replace("'", "''") + "'"
    return "(" + quoted.replace("\0", "' || chr(0) || '") + ")" if "\0" in text else quoted


def file_name(path: Path) -> str:
    """A path as a constant. An absolute one is never taken for an address, and an escaped one never for a pattern."""
    return string(glob.escape(str(path.absolute())))


def scannable(columns: Mapping[str, Column]) -> dict[str, Column]:
    """NumPy columns in the types that `connection.register` takes. Dates become timestamps."""
    types = {"T": "O", "U": "O", "M": "datetime64[us]"}
    return {name: np.ascontiguousarray(cells, types.get(cells.dtype.kind)) for name, cells in columns.items()}
