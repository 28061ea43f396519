"""Divides a dump's answers into partitions, and notices when its files change."""

from __future__ import annotations

import os
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from lineagec.compiler.errors import Error
from lineagec.compiler.limits import memory_in_bytes
from lineagec.frontends.inputs.dumps import (
    holds_integers,
    open_dump,
    open_probabilities,
    services,
    sources_by_column,
    streaming_connection,
)
from lineagec.frontends.inputs.readers import is_dump
from lineagec.frontends.inputs.shards import Job
from lineagec.frontends.tables import Source, Table, identifier, is_pipe, parquet_files

MOST_PARTITIONS = 10_000

# Every partition scans the inputs again, so partitions are as large as a laptop's memory safely allows.
_BYTES_A_PARTITION = 3 << 30
# A small memory budget shrinks partitions only this far, since the repeated scans then take most of the time.
_FEWEST_BYTES_A_PARTITION = 64 << 20
# These estimate the peak memory, from reading to evaluating.
_BYTES_A_CELL, _BYTES_A_NUMBERED_TUPLE, _BYTES_A_NAMED_TUPLE = 12, 50, 80
# The rows of a text file are guessed from its size, with this for an id and its separator.
_FILE_BYTES_A_CELL = 8
# A sample of this size balances a few dozen ranges of keys to within a few percent.
_KEYS_SAMPLED = 50_000
# Only this much of each end of a file is checksummed, so that checking a large file for changes is instant.
_BYTES_CHECKED = 1 << 16


def job_of(dump: Source, probs: Source, answer: str | Sequence[str], given: str | Iterable[object], target: str) -> Job:
    sources = {} if probs is None else sources_by_column(probs)
    if not all(isinstance(source, str | os.PathLike) for source in (dump, *sources.values())):
        raise Error("a batch reads files; write the dump and its probabilities to Parquet, and pass their paths")
    if _has_pipe(dump, probs):
        raise Error("a batch reads its inputs many times, so they cannot be pipes; save them to files")
    columns, conditions = ([names] if isinstance(names, str) else [*map(str, names)] for names in (answer, given))
    pairs = [[column or "", absolute(source)] for column, source in sources.items()]
    return Job(absolute(dump), pairs, columns, conditions, target)


def planned(
    job: Job, partitions: int | None, workers: int, memory: int | str | None, earlier: Job | None = None
) -> Job:
    """The job with its partitions chosen. They are those of an earlier job if nothing has changed since."""
    if partitions is not None and not 1 <= partitions <= MOST_PARTITIONS:
        raise Error(f"partitions must be from 1 to {MOST_PARTITIONS:,}, not {partitions}")
    job = replace(job, inputs=_fingerprints(job), hasher=_hasher())
    if earlier is not None and earlier == replace(job, partitions=partitions or earlier.partitions, cuts=earlier.cuts):
        return earlier
    if not is_dump(job.dump):
        return replace(job, partitions=1)
    with streaming_connection() as connection:
        dump, keys = open_dump(job.dump, connection, job.answer)
        tables = open_probabilities(job.sources, dump)
        if partitions is None:
            fitting = _partitions_to_fit(dump, keys, tables, memory)
            partitions = min(-(-fitting // workers) * workers, MOST_PARTITIONS)
        if partitions > 1 and len(keys) == 1 and holds_integers(dump, keys[0]) and not dump.find("lineage"):
            cuts = _quantiles(dump, keys[0], partitions)
            return replace(job, partitions=len(cuts) + 1, cuts=cuts)
    return replace(job, partitions=partitions)


def check_inputs(job: Job) -> None:
    if job.hasher != _hasher():
        raise Error(f"this batch was planned with {job.hasher}, and a worker has {_hasher()}; install the same")
    if job.inputs != _fingerprints(job):
        raise Error(f"{job.dump} or its probabilities changed while the batch ran; run it again")


def _fingerprints(job: Job) -> list[list[object]]:
    """Each file's size and time, and a checksum of its ends, where Parquet keeps its statistics."""
    prints: list[list[object]] = []
    for source in map(Path, (job.dump, *(path for _, path in job.probs))):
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
    if dump.find("lineage"):  # Formulas may use any answer, so each partition reads them all.
        return 1
    size = 0
    for table, columns, textual, _ in services(dump, keys, tables):
        cells = _rows_in(dump) * len(columns)
        named = textual or not holds_integers(table, table.require("id"))
        size += cells * _BYTES_A_CELL
        size += min(cells, _rows_in(table)) * (_BYTES_A_NAMED_TUPLE if named else _BYTES_A_NUMBERED_TUPLE)
    return size // min(max(memory_in_bytes(memory), _FEWEST_BYTES_A_PARTITION), _BYTES_A_PARTITION) + 1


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

    return f"DuckDB {duckdb.__version__} in UTC"
