"""Streams the cells of a table to the kernels, a batch at a time."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import cache
from threading import Lock
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np
from numpy.dtypes import StringDType
from numpy.typing import DTypeLike, NDArray

from lineagec.compiler.errors import BudgetError, Error
from lineagec.compiler.limits import current
from lineagec.compiler.model.literals import Bools, Column, Ints, as_ints
from lineagec.compiler.model.names import Names
from lineagec.compiler.options import phrase
from lineagec.compiler.progress import report
from lineagec.compiler.resources import free_memory, held_memory
from lineagec.frontends.tables import Table, connect, identifier
from lineagec.kernels.text.arrow import batches
from lineagec.kernels.text.ids import Ids

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

_INTEGERS = {"TINYINT", "SMALLINT", "INTEGER", "BIGINT", "UTINYINT", "USMALLINT", "UINTEGER"}
# Names pass through Python strings in runs of this length, which bounds their memory.
_STRINGS_AT_ONCE = 1 << 16
# One thread numbers the answers in order, so more than a few that fetch batches only hold more memory.
_MOST_THREADS = 8
# Asking the system for its free memory takes about a millisecond, and this many rows take a few dozen megabytes.
_ROWS_BETWEEN_CHECKS = 1_000_000

Item = TypeVar("Item")
Prepared = TypeVar("Prepared")


class ColumnBuffers(NamedTuple):
    """Numbers, or the bytes of texts with their offsets. A missing text is empty."""

    values: Column
    offsets: NDArray[np.int64] | None = None
    missing: Bools | None = None

    @classmethod
    def of(cls, texts: Sequence[str]) -> ColumnBuffers:
        encoded = [text.encode() for text in texts]
        return cls(np.frombuffer(b"".join(encoded), np.uint8), np.cumsum([0, *map(len, encoded)], dtype=np.int64))

    @property
    def rows(self) -> int:
        return len(self.values) if self.offsets is None else len(self.offsets) - 1

    def take(self, rows: Column) -> ColumnBuffers:
        if self.offsets is None:
            return ColumnBuffers(self.values[rows], None, None if self.missing is None else self.missing[rows])
        starts = self.offsets[rows]
        sizes = self.offsets[rows + 1] - starts
        offsets = np.concatenate([[0], np.cumsum(sizes)])
        return ColumnBuffers(self.values[np.repeat(starts - offsets[:-1], sizes) + np.arange(offsets[-1])], offsets)

    def among(self, ids: Ids) -> Bools:
        return self.numbered(ids, add=False).view(np.uint32) < len(ids)

    def numbered(self, ids: Ids, add: bool = True) -> Ints:
        """The position of each cell among the ids, to which new ones are added, and -1 where it is missing."""
        if self.offsets is None:
            return ids.number_integers(self.values, self.missing, add)
        return ids.number_texts(self.values, self.offsets[:-1], self.offsets[1:], add)


class GrowingColumn:
    """An array that batches are appended to. Unlike joining a list, it copies nothing if `expected` rows suffice."""

    def __init__(self, dtype: DTypeLike, expected: int) -> None:
        self._room: Column = np.empty(expected, dtype)
        self.values = self._room[:0]

    def extend(self, values: Column) -> None:
        start, end = len(self.values), len(self.values) + len(values)
        if len(self._room) < end:
            self._room = np.concatenate([self.values, np.empty(end, self._room.dtype)])
        self._room[start:end] = values
        self.values = self._room[:end]


def streaming_connection() -> DuckDBPyConnection:
    return _database(current().threads, os.getpid()).cursor()


@cache
def _database(threads: int, process: int) -> DuckDBPyConnection:
    """Starting DuckDB costs more than reading a small dump, so it is kept. Its threads do not survive a fork."""
    connection = connect(threads=threads, arrow_large_buffer_size=True, enable_external_file_cache=False)
    # Timestamps become the names of answers and choose their partitions, which must not depend on the machine.
    return connection.execute("SET GLOBAL TimeZone = 'UTC'; SET GLOBAL Calendar = 'gregorian'")


def stream(
    table: Table, expressions: Sequence[str], prepare: Callable[[list[ColumnBuffers]], Prepared]
) -> Iterator[tuple[int, Prepared]]:
    """The position of each batch's first row, and what `prepare` makes of its columns, in order.

    As many threads as the connection has fetch and prepare the next batches meanwhile.
    """
    first, held_at_first, stage = 0, 0, f"reading {table.label}"
    report(stage)
    threads = threads_of(table)

    def prepared(batch: Sequence[Any]) -> tuple[int, Prepared]:
        cells = [ColumnBuffers(*column) for column in batch]
        return cells[0].rows, prepare(cells)

    with table.reading():
        source = batches(table.select(*expressions).__arrow_c_stream__())
        with closing(_ahead(prepared, source, threads)) as results:
            for rows, result in results:
                yield first, result
                first += rows
                report(stage, first)
                if first // _ROWS_BETWEEN_CHECKS > (first - rows) // _ROWS_BETWEEN_CHECKS:
                    held_at_first = held_at_first or held_memory()
                    _check_memory(table, first, held_memory() - held_at_first)


def _ahead(work: Callable[[Item], Prepared], items: Iterator[Item], threads: int) -> Generator[Prepared, None, None]:
    """Like `map`, but threads fetch the next items and work on them."""
    if threads == 1:
        yield from map(work, items)
        return
    pool, lock, numbered = ThreadPoolExecutor(threads), Lock(), enumerate(items)

    def fetch() -> tuple[int, Prepared] | None:
        with lock:
            item = next(numbered, None)
        return None if item is None else (item[0], work(item[1]))

    try:
        fetching = deque(pool.submit(fetch) for _ in range(threads + 1))
        early: dict[int, Prepared] = {}
        due = 0
        while fetching:
            if (fetched := fetching.popleft().result()) is not None:
                early[fetched[0]] = fetched[1]
                fetching.append(pool.submit(fetch))
            while due in early:
                yield early.pop(due)
                due += 1
    finally:
        pool.shutdown(cancel_futures=True)


def _check_memory(table: Table, rows: int, taken: int) -> None:
    """Stop reading while memory is left, since the later steps need some and the system would kill the process."""
    if free_memory() < taken // 3:
        raise BudgetError(
            f"memory ran out after {rows:,} rows of {table.label}; take a share of the answers at a time, with"
            f" {phrase(python='compile_batch or evaluate_batch', command_line='--partitions N')}",
            resource="memory",
        )


def threads_of(table: Table) -> int:
    return min(int(table.connection.execute("SELECT current_setting('threads')").fetchall()[0][0]), _MOST_THREADS)


def require_in_all_parts(dump: Table, columns: Sequence[str]) -> None:
    """A Parquet part without a column would read as empty cells, and an empty cell of a derivation is true."""
    for column in columns:
        if column in dump.lacking:
            raise Error(f"{dump.lacking[column]} lacks the column {column!r} of {dump.label}; add it, with empty cells")


def holds_integers(table: Table, column: str) -> bool:
    return table.types[column] in _INTEGERS


def id_sql(table: Table, column: str, textual: bool) -> str:
    return table.text(column) if textual else f"{identifier(column)}::BIGINT"


def number_names(names: Names, ids: Ids) -> Ints:
    """The position of each name among the ids, to which new ones are added."""
    if not ids.textual:
        return ids.number_integers(np.ascontiguousarray(next(iter(names.columns.values())), np.int64))
    chunks = (names.text[start : start + _STRINGS_AT_ONCE] for start in range(0, len(names), _STRINGS_AT_ONCE))
    return np.concatenate([as_ints([]), *(ColumnBuffers.of(chunk.tolist()).numbered(ids) for chunk in chunks)])


def column_of(ids: Ids, count: int) -> Column:
    """The first ids, as an array."""
    if not ids.textual:
        return ids.integers()[:count]
    texts = np.empty(count, StringDType())
    for start in range(0, count, _STRINGS_AT_ONCE):
        texts[start : start + _STRINGS_AT_ONCE] = ids.texts(start, min(start + _STRINGS_AT_ONCE, count))
    return texts
