"""A database and its catalog, changed together in transactions, from any number of threads.

Each thread has a cursor of its own, and so a transaction of its own. Transactions take turns. Queries run beside each
other and beside a transaction, whose changes they do not see; only its commit waits for them.
"""

from __future__ import annotations

import difflib
import os
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Self
from weakref import WeakValueDictionary

from lineagec.compiler.errors import Error
from lineagec.compiler.model.names import Columns, Names
from lineagec.frontends.tables import connect

from .catalog import FORMAT_VERSION, Catalog, read_catalog, upgraded, write_catalog
from .locks import ReadWriteLock
from .origins import open_file
from .relation import Relation, new_version

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection


class _UnreadNames:
    """Names that are read from the rows of a relation on first use, or else just before those rows go."""

    def __init__(self, relation: str, read: Callable[[], Columns]) -> None:
        self.relation, self._read, self._lock = relation, read, threading.Lock()
        self._columns: Columns | None = None

    def __call__(self) -> Columns:
        with self._lock:
            if self._columns is None:
                self._columns = self._read()
            return self._columns


@dataclass
class _Shared:
    """What the sessions of one file have in common: its last commit, its locks, and the names not yet read."""

    catalog: Catalog = field(default_factory=Catalog)
    unread: WeakValueDictionary[int, _UnreadNames | Names] = field(default_factory=WeakValueDictionary)
    guard: threading.Lock = field(default_factory=threading.Lock)  # It protects `unread` and the making of cursors.
    turn: threading.RLock = field(default_factory=threading.RLock)  # The thread in a transaction holds it.
    commits: ReadWriteLock = field(default_factory=ReadWriteLock)
    writer: Session | None = None


class _ThreadState(threading.local):
    cursor: DuckDBPyConnection | None = None
    pending: Catalog | None = None
    failed = False
    losing_rows: frozenset[str] = frozenset()


_files: WeakValueDictionary[Path, _Shared] = WeakValueDictionary()
_opening = threading.Lock()


class Session:
    def __init__(self, path: str | os.PathLike[str] | None = None) -> None:
        self.path = None if path in (None, ":memory:") else os.fspath(path or "")
        self._thread, self._closed = _ThreadState(), False
        with _opening:
            self._database = connect() if self.path is None else open_file(self.path)
            self._shared = _Shared()
            if self.path is not None:
                self._shared = _files.setdefault(Path(self.path).expanduser().resolve(), self._shared)
        self._database.execute("SET GLOBAL TimeZone = 'UTC'")
        try:
            if self.path is not None:
                self._load_catalog(self.path)
        except Error:
            self._database.close()
            raise

    @property
    def connection(self) -> DuckDBPyConnection:
        """This thread's cursor."""
        if self._closed or self._thread.cursor is None:
            self._thread.cursor = self._new_cursor()
        return self._thread.cursor

    @property
    def in_transaction(self) -> bool:
        """Whether this thread is in one. Other cursors do not yet see the rows that `relations` then describes."""
        return self._thread.pending is not None

    @property
    def relations(self) -> Mapping[str, Relation]:
        return MappingProxyType(self._catalog.relations)

    @property
    def rules(self) -> tuple[tuple[str, str], ...]:
        """The origin and the text of each program that was added."""
        return self._catalog.rules

    @property
    def views(self) -> Mapping[str, str]:
        """The SQL of each view, in the order in which they were added."""
        return MappingProxyType(self._catalog.views)

    @property
    def shape_version(self) -> int:
        """Changes with the rules and views, and with the `rows_version` of any relation."""
        return self._catalog.shape_version

    @property
    def probability_version(self) -> int:
        """Changes when probabilities do. If the shape is the same, circuits still hold."""
        return self._catalog.probability_version

    def relation(self, name: str) -> Relation:
        if name not in self.relations:
            close = difflib.get_close_matches(str(name), self.relations, 1)
            raise Error(f"there is no table {name!r}" + (f"; did you mean {close[0]!r}?" if close else ""))
        return self.relations[name]

    def reading(self) -> AbstractContextManager[None]:
        """In the block, no other thread commits, so the rows and `relations` agree and stay as they are."""
        return self._shared.commits.reading()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Keep all the changes made inside, or after any exception none. An inner one is part of the outer."""
        import duckdb

        if self._thread.failed:
            raise Error("a change in this transaction has failed, so none of it is kept; start it again")
        try:
            if self.in_transaction:
                yield
            else:
                with self._shared.commits.released(), self._shared.turn, self._outermost():
                    yield
        except BaseException as error:
            self._thread.failed = self.in_transaction
            if isinstance(error, duckdb.TransactionException | duckdb.IOException | duckdb.FatalException):
                raise Error(f"cannot change {self.path or 'the database'}: {str(error).splitlines()[0]}") from None
            raise

    def keep_readable(self, names: Names) -> None:
        """Have names that are read from this database on first use read before it closes."""
        with self._shared.guard:
            self._shared.unread[new_version()] = names

    def close(self) -> None:
        """Let go of the file, once the queries that are running have read it. Results stay readable."""
        with self._shared.commits.released(), self._shared.turn, self._shared.commits.writing():
            if not self._closed and self.path is not None:
                self._read_names(None)
                self._database.close()
            self._closed = True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def _catalog(self) -> Catalog:
        return self._thread.pending or self._shared.catalog

    def _new_cursor(self, *, even_if_closed: bool = False) -> DuckDBPyConnection:
        if self._closed and not (even_if_closed and self.path is None):
            raise Error("this database is closed; open it again")
        with self._shared.guard:
            return self._database.cursor()

    def _load_catalog(self, path: str) -> None:
        with self._shared.turn:
            self._shared.catalog = catalog = read_catalog(self.connection, path)
            if catalog.format not in (None, FORMAT_VERSION):
                with self.transaction():
                    self._record(
                        relations={name: upgraded(self.connection, old) for name, old in catalog.relations.items()}
                    )

    @contextmanager
    def _outermost(self) -> Iterator[None]:
        import duckdb

        thread, shared, connection = self._thread, self._shared, self.connection
        if shared.writer is not None:
            raise Error(f"cannot change {self.path}: another Database of this thread is in a transaction on it")
        before = shared.catalog
        try:
            thread.pending, shared.writer = before, self
            connection.begin()
            yield
            if thread.failed:
                raise Error("a change in this transaction has failed, so none of it was kept")
            after = self._catalog
            if self.path is not None and after is not before:
                write_catalog(connection, after, before)
                after = replace(after, format=FORMAT_VERSION)
            with shared.commits.writing():
                self._read_names(thread.losing_rows)
                connection.commit()
                shared.catalog = after
        except BaseException:
            with suppress(duckdb.Error):  # A commit that fails has rolled back already.
                connection.rollback()
            raise
        finally:
            thread.pending, thread.losing_rows, shared.writer = None, frozenset(), None

    def _record(self, *, reshaped: bool = True, **changes: Any) -> None:
        """Note a change in the transaction that is open."""
        changes["shape_version" if reshaped else "probability_version"] = new_version()
        self._thread.pending = replace(self._catalog, **changes)

    def _will_lose_rows(self, relation: str) -> None:
        self._thread.losing_rows |= {relation}

    def _lazy_names(self, relation: str, read: Callable[[DuckDBPyConnection], Columns], count: int) -> Names:
        """Reading names costs more than most queries, and few callers look at them."""
        if self.in_transaction:
            return Names(read(self.connection), count)
        unread = _UnreadNames(relation, lambda: read(self._new_cursor(even_if_closed=True)))
        with self._shared.guard:
            self._shared.unread[new_version()] = unread
        return Names(unread, count)

    def _read_names(self, relations: frozenset[str] | None) -> None:
        """Read the names still in use of these relations, or all names, as of the last commit."""
        with self._shared.guard:
            waiting = list(self._shared.unread.values()) if relations != frozenset() else []
        for names in waiting:
            if isinstance(names, _UnreadNames) and (relations is None or names.relation in relations):
                names()
            elif isinstance(names, Names) and relations is None:
                _ = names.columns
