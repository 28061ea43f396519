"""What a batch compiles, and how its answers are divided into partitions."""

from __future__ import annotations

import hashlib
import json
import os
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from lineagec.compiler.errors import Error
from lineagec.compiler.limits import memory_in_bytes
from lineagec.frontends.inputs.dumps.cells import holds_integers, streaming_connection
from lineagec.frontends.inputs.dumps.derivations import services
from lineagec.frontends.inputs.dumps.probabilities import open_probabilities, sources_by_column
from lineagec.frontends.inputs.dumps.reading import is_dimacs, open_dump
from lineagec.frontends.tables import Source, Table, identifier
from lineagec.frontends.tables.parquet import parquet_files
from lineagec.frontends.tables.sources import is_pipe

MOST_PARTITIONS = 10_000

_BYTES_A_PARTITION = 3 << 30
_BYTES_A_CELL, _BYTES_A_NUMBERED_TUPLE, _BYTES_A_NAMED_TUPLE = 12, 50, 80  # at the peak, from reading to evaluating
_FILE_BYTES_A_CELL = 8
_KEYS_SAMPLED = 50_000
_BYTES_CHECKED = 1 << 16


@dataclass(frozen=True)
class Job:
    """The fields are JSON values, and paths are absolute.

    With `cuts`, partition i has the answers from cuts[i - 1] up to cuts[i], so that a reader skips the row groups of
    the others where the dump is sorted. Without, it has those whose hash is i, which `hasher` must agree on.
    """

    dump: str
    probs: list[list[str]]  # pairs of a column, or "" for the rest, and a path
    answer: list[str]
    given: list[str]
    target: str
    inputs: list[list[object]] = field(default_factory=list)
    partitions: int = 0
    cuts: list[int] | None = None
    hasher: str = ""

    @classmethod
    def of(
        cls, dump: Source, probs: Source, answer: str | Sequence[str], given: str | Iterable[object], target: str
    ) -> Job:
        sources = {} if probs is None else sources_by_column(probs)
        if not all(isinstance(source, str | os.PathLike) for source in (dump, *sources.values())):
            raise Error("a batch reads files; write the dump and its probabilities to Parquet, and pass their paths")
        if _has_pipe(dump, probs):
            raise Error("a batch reads its inputs many times, so they cannot be pipes; save them to files")
        columns, conditions = ([names] if isinstance(names, str) else [*map(str, names)] for names in (answer, given))
        pairs = [[column or "", absolute(source)] for column, source in sources.items()]
        return cls(absolute(dump), pairs, columns, conditions, target)

    @property
    def sources(self) -> dict[str | None, Path] | None:
        return {column or None: Path(path) for column, path in self.probs} or None

    @property
    def signature(self) -> str:
        return hashlib.sha256(json.dumps(asdict(self)).encode()).hexdigest()[:12]

    def planned(
        self, partitions: int | None, workers: int, memory: int | str | None, earlier: Job | None = None
    ) -> Job:
        """With its partitions chosen. They are those of an earlier job if nothing has changed since."""
        if partitions is not None and not 1 <= partitions <= MOST_PARTITIONS:
            raise Error(f"partitions must be from 1 to {MOST_PARTITIONS:,}, not {partitions}")
        job = replace(self, inputs=self._fingerprints(), hasher=_hasher())
        if earlier is not None and earlier == replace(
            job, partitions=partitions or earlier.partitions, cuts=earlier.cuts
        ):
            return earlier
        if is_dimacs(self.dump):
            return replace(job, partitions=1)
        with streaming_connection() as connection:
            dump, keys = open_dump(self.dump, connection, self.answer)
            tables = open_probabilities(self.sources, dump)
            if partitions is None:
                fitting = _partitions_to_fit(dump, keys, tables, memory)
                partitions = min(-(-fitting // workers) * workers, MOST_PARTITIONS)
            if partitions > 1 and len(keys) == 1 and holds_integers(dump, keys[0]) and not dump.find("lineage"):
                cuts = _quantiles(dump, keys[0], partitions)
                return replace(job, partitions=len(cuts) + 1, cuts=cuts)
        return replace(job, partitions=partitions)

    def check_inputs(self) -> None:
        if self.hasher != _hasher():
            raise Error(f"this batch was planned with {self.hasher}, and a worker has {_hasher()}; install the same")
        if self.inputs != self._fingerprints():
            raise Error(f"{self.dump} or its probabilities changed while the batch ran; run it again")

    def _fingerprints(self) -> list[list[object]]:
        """Each file's size and time, and a checksum of its ends, where Parquet keeps its statistics."""
        prints: list[list[object]] = []
        for source in map(Path, (self.dump, *(path for _, path in self.probs))):
            for path in parquet_files(source) or [source]:
                try:
                    with open(path, "rb") as file:
                        status, head = os.fstat(file.fileno()), file.read(_BYTES_CHECKED)
                        file.seek(max(0, status.st_size - _BYTES_CHECKED))
                        prints.append([str(path), status.st_size, status.st_mtime_ns, zlib.crc32(head + file.read())])
                except OSError as error:
                    raise Error(f"cannot read {path}: {error.strerror}") from None
        return prints


def absolute(path: str | os.PathLike[str]) -> str:
    return os.path.abspath(os.path.expanduser(path))


def is_large(dump: Path, probs: Source, answer: Sequence[str] = (), memory: int | str | None = None) -> bool:
    """Whether a dump is Parquet, and better compiled a partition at a time."""
    if sum(file.stat().st_size for file in parquet_files(dump)) < _BYTES_CHECKED or _has_pipe(dump, probs):
        return False
    with streaming_connection() as connection:
        table, keys = open_dump(dump, connection, answer)
        return _partitions_to_fit(table, keys, open_probabilities(probs, table), memory) > 1


def _has_pipe(dump: Source, probs: Source) -> bool:
    return any(path is not None and is_pipe(Path(path)) for path in (dump, *sources_by_column(probs).values()))


def _partitions_to_fit(dump: Table, keys: list[str], tables: dict[str | None, Table], memory: int | str | None) -> int:
    if dump.find("lineage"):  # formulas may use any answer, so each partition reads them all
        return 1
    size = 0
    for table, columns, textual, _ in services(dump, keys, tables):
        cells = _rows_in(dump) * len(columns)
        named = textual or not holds_integers(table, table.require("id"))
        size += cells * _BYTES_A_CELL
        size += min(cells, _rows_in(table)) * (_BYTES_A_NAMED_TUPLE if named else _BYTES_A_NUMBERED_TUPLE)
    return size // min(max(memory_in_bytes(memory), _BYTES_A_PARTITION // 48), _BYTES_A_PARTITION) + 1


def _rows_in(table: Table) -> int:
    """For a text file, a guess from its size."""
    if table.untyped:
        return Path(table.label).expanduser().stat().st_size // (_FILE_BYTES_A_CELL * len(table.columns))
    return table.size_hint()


def _quantiles(dump: Table, key: str, count: int) -> list[int]:
    sample = (
        f"SELECT {identifier(key)} AS key FROM {dump.sql} USING SAMPLE reservoir({_KEYS_SAMPLED} ROWS) REPEATABLE (1)"
    )
    shares = [i / count for i in range(1, count)]
    query = f"SELECT quantile_disc(key, {shares}), min(key) FROM ({sample})"
    with dump.reading():
        [(cuts, least)] = dump.connection.sql(query).fetchall()
    return sorted(set(cuts or ()) - {least})


def _hasher() -> str:
    import duckdb

    return f"DuckDB {duckdb.__version__}"
