"""Finds the files that make up a Parquet table: one file, or the parts in a folder or a pattern."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Iterator
from pathlib import Path

from lineagec.compiler.errors import Error

PARQUET_SUFFIXES = ".parquet", ".pq", ".parq"

_MAGIC = b"PAR1"
# Hive and Trino give their parts no suffix, and others a counter or a codec. A suffix such as .bak rules a file out.
_MAY_BE_PART = re.compile(r"|\.(c?\d+|snappy|gz|gzip|zst|zstd|lz4|br|brotli)|\.[\w-]{12,}", re.IGNORECASE)
# Each of these formats keeps deleted rows in its files, and lists the live ones in a log that such a pattern finds.
_FORMAT_BY_LOG = {"_delta_log": "a Delta", "metadata/*.metadata.json*": "an Iceberg", ".hoodie": "a Hudi"}


def parquet_files(path: Path) -> list[Path]:
    """The files that a path stands for, in order. Links are followed."""
    if path.is_dir() and not os.access(path, os.R_OK):  # A folder of tables may hold one such as lost+found.
        return []
    matches = [path] if path.exists() else map(Path, glob.glob(str(path), recursive=True))
    shown = (match for match in matches if match == path or not (match.is_dir() and _is_hidden(match.name)))
    files = {
        file
        for match in shown
        for file in (_files_in(match, (*match.resolve().parents,)) if match.is_dir() else [match])
    }
    return sorted(file for file in files if _is_part(file, is_chosen=file == path))


def check_unversioned(path: Path, files: list[Path]) -> None:
    """Refuse the parts of a table whose log says which of them count."""
    folders = {folder for file in files for folder in file.absolute().parents} if files != [path] else set()
    for folder in sorted(folders):
        for log, kind in _FORMAT_BY_LOG.items():
            if next(folder.glob(log), None):
                raise Error(
                    f"{folder} is {kind} table, whose files also hold deleted rows; read it with its own library, such"
                    " as Polars, and pass the frame or save it as plain Parquet"
                )


def _files_in(folder: Path, above: tuple[Path, ...]) -> Iterator[Path]:
    """A link to a folder above is not followed again."""
    if (real := folder.resolve()) in above:
        return
    try:
        entries = list(os.scandir(folder))
    except OSError as error:
        raise Error(f"cannot read {folder}: {error.strerror}") from None
    for entry in entries:
        if not _is_hidden(entry.name):
            yield from _files_in(Path(entry), (*above, real)) if entry.is_dir() else [Path(entry)]


def _is_hidden(name: str) -> bool:
    """Such files and folders are the writer's own."""
    return name.startswith((".", "_")) and "=" not in name


def _is_part(file: Path, is_chosen: bool) -> bool:
    """Where the name does not tell, the first bytes decide. `is_chosen` says that the user named this very file."""
    is_named = file.suffix.lower() in PARQUET_SUFFIXES
    if not file.is_file():
        if file.is_symlink() and not file.exists() and (is_named or "=" in file.name):
            raise Error(f"{file} links to {file.readlink()}, which does not exist; mend or remove the link")
        return False
    if is_named or not (is_chosen or _MAY_BE_PART.fullmatch(file.suffix)):
        return is_named
    try:
        with open(file, "rb") as opened:
            return opened.read(len(_MAGIC)) == _MAGIC
    except OSError as error:
        raise Error(f"cannot read {file}: {error.strerror}") from None
