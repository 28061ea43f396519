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
from copy import copy
from dataclasses import dataclass, field, replace
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar
from weakref import WeakValueDictionary

from lineagec.compiler.errors import Error
from lineagec.compiler.model.names import Columns, Names
from lineagec.frontends.tables import connect

from .catalog import FORMAT_VERSION, Catalog, read_catalog, upgraded, write_catalog
from .history import as_it_was, has_rows_of, only_rows_changed
from .locks import ReadWriteLock
from .origins import open_file
from .relation import Relation, new_version

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection


_Result = TypeVar("_Result")


class _Unread(Generic[_Result]):
    """What is read from some tables on first use, or else just before a commit after which it is not `recoverable`."""

    def __init__(
        self, shared: _Shared, read: Callable[[], _Result], recoverable: Callable[[Mapping[str, Relation]], bool]
    ) -> None:
        self.recoverable, self._shared, self._read, self._lock = recoverable, shared, read, threading.Lock()
        self.result: _Result | None = None
        self._failure: str | None = None

    def __call__(self) -> _Result:
        with self._shared.commits.reading(), self._lock:
            if self.result is None:
                if self._failure is not None:
                    raise Error(f"this result could not be read before its tables changed ({self._failure}); ask again")
                self.result = self._read()
            return self.result

    def read_or_give_up(self) -> None:
        """A failure must not stop the commit, so it is kept for whoever reads the result."""
        try:
            self()
        except Exception as error:
            self._failure = self._failure or str(error) or type(error).__name__


@dataclass
class _Shared:
    """What the sessions of one file have in common: its last commit, its locks, and the names not yet read."""

    catalog: Catalog = field(default_factory=Catalog)
    unread: WeakValueDictionary[int, _Unread[Any] | Names] = field(default_factory=WeakValueDictionary)
    guard: threading.Lock = field(default_factory=threading.Lock)  # It protects `unread` and the making of cursors.
    turn: threading.RLock = field(default_factory=threading.RLock)  # The thread in a transaction holds it.
    commits: ReadWriteLock = field(default_factory=ReadWriteLock)
    writer: Session | None = None


class _ThreadState(threading.local):
    cursor: DuckDBPyConnection | None = None
    pending: Catalog | None = None
    failed = False


_files: WeakValueDictionary[Path, _Shared] = WeakValueDictionary()
_opening = threading.Lock()


class Session:
    _seen: Catalog | None = None  # It stands in for the last commit.

    def __init__(self, path: str | os.PathLike[str] | None = None) -> None:
        self.path = None if path in (None, ":memory:") else os.fspath(path or "")
        self._thread, self._closed = _ThreadState(), threading.Event()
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
        if self._closed.is_set() or self._thread.cursor is None:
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

    def seeing(self, tables: Mapping[str, Relation]) -> Self:
        """The last commit, only to be read, with these tables in place of those of their names."""
        view, catalog = copy(self), self._shared.catalog
        view._thread, view._seen = _ThreadState(), replace(catalog, relations={**catalog.relations, **tables})
        if self.path is None:  # Tables in memory outlast `close`.
            view._closed = threading.Event()
        return view

    def later(self, tables: Mapping[str, Relation], read: Callable[[Self], _Result]) -> Callable[[], _Result]:
        """A function that reads once from these tables alone, as they are now, whatever has changed by then."""

        def recoverable(now: Mapping[str, Relation]) -> bool:
            return all(only_rows_changed(table, now.get(name)) for name, table in tables.items())

        def read_as_they_were() -> _Result:
            view, now = self.seeing({}), self._shared.catalog.relations
            view._seen = Catalog({name: as_it_was(table, now[name]) for name, table in tables.items()})
            return read(view)

        return self._unread(read_as_they_were, recoverable)

    def close(self) -> None:
        """Let go of the file, once the queries that are running have read it. Results stay readable."""
        with self._shared.commits.released(), self._shared.turn, self._shared.commits.writing():
            if not self._closed.is_set() and self.path is not None:
                self._read_in_time(None)
                self._database.close()
            self._closed.set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def _catalog(self) -> Catalog:
        return self._thread.pending or self._seen or self._shared.catalog

    def _new_cursor(self, *, even_if_closed: bool = False) -> DuckDBPyConnection:
        if self._closed.is_set() and not (even_if_closed and self.path is None):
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
                self._read_in_time(after.relations)
                try:
                    connection.commit()
                except (duckdb.Error, RuntimeError):
                    after = before
                    raise
                finally:  # Ctrl-C or a timeout that came during a long commit is raised just after it has succeeded.
                    shared.catalog = after
        except BaseException:
            with suppress(duckdb.Error):  # A commit that fails has rolled back already.
                connection.rollback()
            raise
        finally:
            thread.pending, shared.writer = None, None

    def _record(self, *, reshaped: bool = True, **changes: Any) -> None:
        """Note a change in the transaction that is open."""
        changes["shape_version" if reshaped else "probability_version"] = new_version()
        self._thread.pending = replace(self._catalog, **changes)

    def _lazy_names(
        self, relation: Relation, read: Callable[[DuckDBPyConnection, Relation], Columns], count: int
    ) -> Names:
        """Reading names costs more than most queries, and few callers look at them."""
        if self.in_transaction:
            return Names(read(self.connection, relation), count)

        def names() -> Columns:
            now = self._shared.catalog.relations.get(relation.name)
            return read(self._new_cursor(even_if_closed=True), as_it_was(relation, now))

        return Names(self._unread(names, lambda tables: has_rows_of(relation, tables.get(relation.name))), count)

    def _unread(
        self, read: Callable[[], _Result], recoverable: Callable[[Mapping[str, Relation]], bool]
    ) -> _Unread[_Result]:
        unread = _Unread(self._shared, read, recoverable)
        with self._shared.guard:
            self._shared.unread[new_version()] = unread
        return unread

    def _read_in_time(self, after: Mapping[str, Relation] | None) -> None:
        """Read what is still in use and could not be read from these tables, or with None after closing."""
        for _ in "lineage", "the names in that lineage":
            with self._shared.guard:
                waiting = list(self._shared.unread.values())
            for each in waiting:
                if isinstance(each, Names):
                    with suppress(Exception):  # Whoever reads these names meets the error again.
                        _ = each.columns if after is None else None
                elif each.result is None and (after is None or not each.recoverable(after)):
                    each.read_or_give_up()
