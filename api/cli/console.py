"""What commands say: results on stdout or in a file; notes, errors and progress on stderr."""

from __future__ import annotations

import os
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

import lineagec as lc
from lineagec.compiler.progress import watching

BAD_INPUT, OUT_OF_BUDGET, PIPE_CLOSED = 2, 3, 141

_SECONDS_BEFORE_PROGRESS = 0.7  # A quicker command shows no bar, and does not pay for importing Rich.
_SECONDS_BETWEEN_FRAMES = 0.1
_UNFINISHED_IN_A_TERMINAL = 10  # With more, the error and its advice would scroll off a screen.


def show(table: lc.ResultTable, output: Path | None = None, rows: bool = False) -> None:
    """Write a table to a file, or else print it: aligned in a terminal, and as CSV in a pipe."""
    table = table.rows() if rows else table
    if output is not None:
        table.write(output)
    elif sys.stdout.isatty():
        emit_lines(table.lines())
    else:
        emit(table.csv())


@contextmanager
def showing_partial_results(output: Path | None) -> Iterator[None]:
    """If the budget runs out in the block, show the results that were finished before the error is reported."""
    from lineagec.compiler.limits import overtime

    try:
        yield
    except lc.BudgetError as error:
        if error.table is not None:
            with overtime():
                show(error.table, output)
        raise


def emit(pieces: Iterable[bytes]) -> None:
    """Write to stdout, and stop quietly if its reader has gone."""
    _progress.clear()
    try:
        sys.stdout.flush()
        sys.stdout.buffer.writelines(pieces)
        sys.stdout.buffer.flush()
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes stdout again as it exits.
        if isinstance(error, BrokenPipeError):
            raise SystemExit(PIPE_CLOSED) from None
        raise lc.Error(f"cannot write the output: {error.strerror}") from None


def emit_lines(lines: Iterable[str]) -> None:
    emit(f"{line}\n".encode(sys.stdout.encoding, "backslashreplace") for line in lines)


def note(text: str) -> None:
    _progress.clear()
    print(text, file=sys.stderr)


def complain(error: lc.Error) -> int:
    """Print an error, and return the exit status that it calls for."""
    note(f"error: {error}")
    if not isinstance(error, lc.BudgetError):
        return BAD_INPUT
    shown = _UNFINISHED_IN_A_TERMINAL if sys.stderr.isatty() else len(error.unfinished)
    sys.stderr.writelines(f"{line}\n" for line in islice(error.listing(), shown))
    if shown < len(error.unfinished):
        note(f"and {len(error.unfinished) - shown:,} more; send stderr to a file to list them all")
    return OUT_OF_BUDGET


@contextmanager
def showing_progress() -> Iterator[None]:
    if not sys.stderr.isatty():
        yield
        return
    try:
        with watching(_progress.update):
            yield
    finally:
        _progress.clear()


class _Progress:
    """Draws the latest report from a thread of its own, once the work has taken a while."""

    def __init__(self) -> None:
        self._latest: tuple[str, int, int | None] = "", 0, None
        self._thread: threading.Thread | None = None
        self._stop = threading.Event()

    def update(self, stage: str, done: int, total: int | None) -> None:
        self._latest = stage, done, total
        if self._thread is None:
            self._stop.clear()
            self._thread = threading.Thread(target=self._draw, daemon=True)
            self._thread.start()

    def clear(self) -> None:
        if self._thread is not None:
            self._stop.set()
            self._thread.join()
            self._thread = None

    def _draw(self) -> None:
        if self._stop.wait(_SECONDS_BEFORE_PROGRESS):
            return
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

        stage, count = TextColumn("{task.description}", markup=False), TextColumn("{task.fields[count]}")
        with Progress(
            *(stage, BarColumn(), count, TimeElapsedColumn()),
            console=Console(stderr=True),
            auto_refresh=False,
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        ) as bar:
            task = bar.add_task("", total=None, count="")
            while not self._stop.wait(_SECONDS_BETWEEN_FRAMES):
                name, done, total = self._latest
                bar.tasks[0].total, bar.tasks[0].finished_time = (total if done else None), None
                counted = f"{done:,} of {total:,}" if total else f"{done:,}" if done else ""
                bar.update(task, description=name, completed=done, count=counted, refresh=True)


_progress = _Progress()
