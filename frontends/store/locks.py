"""A lock that lets any number of queries read together, and makes a commit wait until they are done."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from threading import Condition, get_ident


class ReadWriteLock:
    """A thread that reads or writes may ask to read. Others wait behind a writer, so that writers do not starve."""

    def __init__(self) -> None:
        self._changed = Condition()
        self._readers: set[int] = set()
        self._writer: int | None = None

    @contextmanager
    def reading(self) -> Iterator[None]:
        if get_ident() in self._readers or get_ident() == self._writer:
            yield
            return
        try:
            self._enter()
            yield
        finally:
            self._leave()

    @contextmanager
    def released(self) -> Iterator[None]:
        """Stop reading for the block. Two readers that both went on to write would otherwise wait for each other."""
        if get_ident() not in self._readers:
            yield
            return
        self._leave()
        try:
            yield
        finally:
            self._enter()

    @contextmanager
    def writing(self) -> Iterator[None]:
        """The caller makes sure that only one thread writes at a time."""
        try:
            with self._changed:
                self._writer = get_ident()
                self._changed.wait_for(lambda: self._readers <= {get_ident()})
            yield
        finally:
            with self._changed:
                self._writer = None
                self._changed.notify_all()

    def _enter(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._writer is None)
            self._readers.add(get_ident())

    def _leave(self) -> None:
        with self._changed:
            self._readers.discard(get_ident())
            self._changed.notify_all()
