"""The kinds of file that hold lineage or a circuit. To add one, write its function and list it in `READERS`."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Unpack

from lineagec.compiler.compression import uncompressed_name
from lineagec.compiler.errors import Error
from lineagec.compiler.evaluate.circuit import Circuit
from lineagec.compiler.limits import LimitOptions, limited
from lineagec.compiler.model.lineage import Lineage
from lineagec.frontends.inputs.dimacs import DIMACS_SUFFIXES, read_dimacs
from lineagec.frontends.inputs.dumps import read_dump
from lineagec.frontends.inputs.networks import read_bif, read_uai
from lineagec.frontends.inputs.shards import is_shard_folder
from lineagec.frontends.tables import TABLE_SUFFIXES, Source

from .circuits import is_circuit_file, load_circuit_file, load_nnf, load_shard_folder


@dataclass(frozen=True)
class Reader:
    """`function` takes a path and the keyword arguments in `options`, and returns lineage or, if `compiled`, a circuit.

    A file is of this kind if its name ends in one of `suffixes`, compressed or not, or if `recognises` says so.
    """

    kind: str
    suffixes: tuple[str, ...]
    function: Callable[..., Any]
    options: tuple[str, ...] = ()
    compiled: bool = False
    recognises: Callable[[Path], bool] | None = None

    def matches(self, path: Path) -> bool:
        is_named = uncompressed_name(path).name.lower().endswith(self.suffixes)
        return is_named or (self.recognises is not None and self.recognises(path))

    def read(self, source: Source, limits: LimitOptions, **options: Any) -> Any:
        path = _path_of(source)
        with limited(f"reading {path or 'the dump'}", **limits):
            return self.function(path or source, **{name: options[name] for name in self.options})


_CIRCUIT_FILE = Reader("a circuit", (".lcc",), load_circuit_file, ("probs",), compiled=True, recognises=is_circuit_file)
_DUMP = Reader("a dump", TABLE_SUFFIXES, read_dump, ("probs", "answer"), recognises=Path.is_dir)

# The first reader that matches a path is taken.
READERS = (
    _CIRCUIT_FILE,
    Reader("a folder of shards", (), load_shard_folder, ("probs",), compiled=True, recognises=is_shard_folder),
    Reader("an .nnf file", (".nnf",), load_nnf, ("probs", "trust"), compiled=True),
    Reader("a DIMACS file", DIMACS_SUFFIXES, read_dimacs),
    Reader("a BIF file", (".bif",), read_bif),
    Reader("a UAI file", (".uai",), read_uai),
    _DUMP,
)
CIRCUIT_SUFFIXES = tuple(suffix for reader in READERS if reader.compiled for suffix in reader.suffixes)


def reader_for(source: Source) -> Reader | None:
    """The reader of a path. There is none for a program, a pipe or a table in memory."""
    path = _path_of(source)
    return next((reader for reader in READERS if path and reader.matches(path)), None)


def file_kind(path: str | os.PathLike[str]) -> str | None:
    """What `read` or `load` takes the file for, in words. It is None for anything else, such as a program."""
    return reader.kind if (reader := reader_for(path)) else None


def is_circuit(source: Source) -> bool:
    return (reader_for(source) or _DUMP).compiled


def is_dump(source: Source) -> bool:
    """Whether a source is read as a table, as is anything that no other reader matches."""
    return reader_for(source) in (None, _DUMP)


def read(
    dump: Source, probs: Source = None, *, answer: str | Sequence[str] = (), **limits: Unpack[LimitOptions]
) -> Lineage:
    """Read a table of derivations or of formulas, or a file that holds its own weights: DIMACS, BIF or UAI.

    Tables are paths, data frames, Arrow tables or DuckDB relations. `probs` is a table with the columns `id` and `p`,
    a mapping from ids to probabilities, or a mapping from the dump's columns to their own tables, in which None stands
    for all other columns. `answer` names the columns that tell answers apart.
    """
    reader = reader_for(dump) or _DUMP
    if reader.compiled:
        raise Error(f"{dump} is a compiled circuit, and lineage is needed here; name its dump, or use `lineagec.load`")
    if "probs" not in reader.options and (probs is not None or answer):
        raise Error(
            f"{dump} is {reader.kind}, which holds its own weights and answers;"
            " leave out the probabilities and answer columns"
        )
    lineage: Lineage = reader.read(dump, limits, probs=probs, answer=answer)
    return lineage


def load(
    path: str | os.PathLike[str], probs: Source = None, *, trust: bool = False, **limits: Unpack[LimitOptions]
) -> Circuit:
    """Read a circuit or a folder of shards that lineagec wrote, or an .nnf file from c2d or d4.

    `probs` gives it other probabilities. For another tool's .nnf file, it is a table of probabilities by variable
    number, or the weighted DIMACS file that was compiled; without it, c2d's file counts models. `trust` skips the proof
    that such a file is deterministic.
    """
    reader = reader_for(path) or _CIRCUIT_FILE
    if not reader.compiled:
        raise Error(f"{path} is not a circuit file or a folder of shards; `lineagec compile` makes one from a dump")
    circuit: Circuit = reader.read(path, limits, probs=probs, trust=trust)
    return circuit


def _path_of(source: Source) -> Path | None:
    return Path(source).expanduser() if isinstance(source, str | os.PathLike) else None
