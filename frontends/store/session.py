"""A connection and its catalog, changed together in transactions."""

from __future__ import annotations

import difflib
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Self
from weakref import WeakValueDictionary

from lineagec.compiler.errors import Error
from lineagec.compiler.model.names import Names
from lineagec.frontends.tables import connect

from .catalog import Catalog, new_version, read_catalog, write_catalog
from .origins import open_file
from .relation import Relation

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection


@dataclass
class _Shared:
    """What the sessions of one file have in common: its last commit, and the names not yet read from its rows."""

    catalog: Catalog
    unread: WeakValueDictionary[tuple[str, int], Names] = field(default_factory=WeakValueDictionary)


_files: WeakValueDictionary[Path, _Shared] = WeakValueDictionary()


class Session:
    def __init__(self, path: str | os.PathLike[str] | None = None) -> None:
        self.path = None if path in (None, ":memory:") else os.fspath(path or "")
        self._pending: Catalog | None = None
        self._failed = self._closed = False
        self._connection = connect() if self.path is None else open_file(self.path)
        self._connection.execute("SET TimeZone = 'UTC'")
        if self.path is None:
            self._shared = _Shared(Catalog())
            return
        try:
            catalog = read_catalog(self._connection, self.path)
        except Error:
            self._connection.close()
            raise
        self._shared = _files.setdefault(Path(self.path).expanduser().resolve(), _Shared(catalog))
        self._shared.catalog = catalog

    @property
    def connection(self) -> DuckDBPyConnection:
        if self._closed:
            raise Error("this database is closed; open it again")
        return self._connection

    @property
    def in_transaction(self) -> bool:
        """While so, a cursor of `connection` does not yet see the rows that `relations` describes."""
        return self._pending is not None

    @property
    def relations(self) -> Mapping[str, Relation]:
        return MappingProxyType(self._catalog.relations)

    @property
    def rules(self) -> tuple[tuple[str, str], ...]:
        """The origin and the text of each program that was added."""
        return self._catalog.rules

    @property
    def shape_version(self) -> int:
        """Changes whenever lineage must be grounded again."""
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

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Keep all the changes made inside, or after any exception none. An inner one is part of the outer."""
        import duckdb

        if self._failed:
            raise Error("a change in this transaction has failed, so none of it is kept; start it again")
        outermost, before = self._pending is None, self._catalog
        try:
            if outermost:
                self._pending = before
                self.connection.begin()
            yield
            if outermost:
                if self._failed:
                    raise Error("a change in this transaction has failed, so none of it was kept")
                if self.path is not None and self._catalog is not before:
                    write_catalog(self.connection, self._catalog, before)
                self.connection.commit()
                if self._catalog is not before:
                    self._shared.catalog = self._catalog
        except BaseException as error:
            self._failed = True
            if outermost:
                self._roll_back(before)
            if isinstance(error, duckdb.TransactionException | duckdb.IOException):
                raise Error(f"cannot change {self.path or 'the database'}: {str(error).splitlines()[0]}") from None
            raise
        finally:
            if outermost:
                self._pending, self._failed = None, False

    def close(self) -> None:
        """Let go of the file. Results that were handed out stay readable."""
        if not self._closed and self.path is not None:
            self._read_names()
            self._connection.close()
        self._closed = True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def _catalog(self) -> Catalog:
        return self._pending or self._shared.catalog

    def _record(self, *, reshaped: bool = True, **changes: Any) -> None:
        """Note a change in the transaction that is open."""
        changes["shape_version" if reshaped else "probability_version"] = new_version()
        self._pending = replace(self._catalog, **changes)

    def _read_names(self, relation: str | None = None) -> None:
        """Names are read from the rows on first use, so those still in use are read before their rows go."""
        for key, names in list(self._shared.unread.items()):
            if relation in (None, key[0]):
                _ = names.columns
                del self._shared.unread[key]

    def _roll_back(self, before: Catalog) -> None:
        import duckdb

        with suppress(duckdb.Error):
            for name, relation in self.relations.items():
                if relation != before.relations.get(name):
                    self._read_names(name)
        with suppress(duckdb.Error):  # a commit that fails has rolled back already
            self._connection.rollback()
