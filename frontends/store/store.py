"""The store: relations and rules, and the changes that can be made to them."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Collection, Container, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import Unpack

import numpy as np
from numpy.typing import ArrayLike

from lineagec.compiler.errors import Error
from lineagec.compiler.limits import LimitOptions, limited
from lineagec.compiler.model.literals import Bools, Floats
from lineagec.compiler.model.tuples import Tuples
from lineagec.compiler.progress import report
from lineagec.frontends.tables import Source, Table

from . import changes, history, rows
from .catalog import upgraded
from .cells import Types, describe, find_roles
from .few_rows import insert_plain
from .loading import append
from .origins import catalog_in, opened, tables_in
from .relation import Relation, Roles, new_version
from .session import Session


class Store(Session):
    """Relations and rules in DuckDB: in memory, or in the file at `path`. Each change is all or nothing."""

    def add_table(
        self,
        name: str,
        source: Source,
        *,
        probability: str | None = None,
        valid: Sequence[str | None] | None = None,
        one_of: str | Sequence[str] | None = None,
        types: Types | None = None,
        columns: Sequence[str] | None = None,
        date_format: str | None = None,
        inclusive: bool = False,
        periods: bool = False,
        drop_bad_rows: bool = False,
        table: str | None = None,
        replace: bool = False,
        **limits: Unpack[LimitOptions],
    ) -> Relation:
        """Copy a file, a frame, or a `table` of a DuckDB file or a postgresql:// address, as the relation `name`."""
        if not isinstance(name, str) or not name:
            raise Error(f"the first argument is the table's name, such as 'sold', not a {type(name).__name__}")
        reading = Roles(date_format=date_format, inclusive=inclusive, periods=periods)
        with self._limited_transaction(f"loading {name}", limits):
            if kept := catalog_in(source, self.connection).relations.get(table or name):
                if reading != Roles() or any((probability, valid, one_of, types, columns)):
                    raise Error(f"{kept.name} of {source} is a relation already, and takes no options for its columns")
                return self._copy(name, source, kept, replace)
            with opened(source, self.connection, name, table) as given:
                roles = find_roles(given, probability, valid, one_of, reading)
                empty = describe(name, self._make_room(name, replace), given, roles, columns, types or {})
                return self._keep(append(given, empty, create=True, drop_bad_rows=drop_bad_rows))

    def add_folder(
        self,
        folder: str | os.PathLike[str],
        *,
        probability: str | None = None,
        text: Collection[str] = (),
        types: Types | None = None,
        date_format: str | None = None,
        inclusive: bool = False,
        periods: bool = False,
        drop_bad_rows: bool = False,
        only: Container[str] | None = None,
        replace: bool = False,
        **limits: Unpack[LimitOptions],
    ) -> list[str]:
        """Add each table of a folder or a database, or `only` those named. Return the names of all that it holds.

        `probability` names that column in the tables that have it, and `text` and `types` name columns as TABLE.COLUMN.
        """
        with self._limited_transaction("loading the tables", limits):
            tables = tables_in(folder, self.connection)
            kept = catalog_in(folder, self.connection).relations
            declared: dict[str, dict[str, str | type]] = {name.lower(): {} for name in tables}
            for entry, kind in {
                **dict.fromkeys([text] if isinstance(text, str) else text, "text"),
                **(types or {}),
            }.items():
                name, _, column = entry.partition(".")
                if not column or name.lower() not in declared:
                    raise Error(f"{entry!r} must be TABLE.COLUMN, for one of {', '.join(tables)}")
                declared[name.lower()][column] = kind
            reading = Roles(date_format=date_format, inclusive=inclusive, periods=periods)
            chosen, named = [name for name in tables if only is None or name in only], False
            for done, name in enumerate(chosen):
                report("loading tables", done, len(chosen))
                source, table = tables[name]
                if name in kept:
                    self._copy(name, source, kept[name], replace)
                    continue
                with opened(source, self.connection, name, table) as given:
                    found = given.find(probability) if probability else None
                    roles = find_roles(given, found, None, None, reading)
                    empty = describe(name, self._make_room(name, replace), given, roles, None, declared[name.lower()])
                    self._keep(append(given, empty, create=True, drop_bad_rows=drop_bad_rows))
                    named |= found is not None
            if probability and chosen and not named:
                raise Error(f"none of the tables {', '.join(chosen)} has a column {probability!r} of probabilities")
        return list(tables)

    def add_view(self, name: str, text: str, *, replace: bool = False) -> None:
        """Keep the text of a SQL query under a name. The store does not read it."""
        with self.transaction():
            self._make_room(name, replace)
            self._record(views={**self.views, name: text})

    def drop_table(self, name: str) -> None:
        """Remove a table or a view."""
        with self.transaction():
            self._forget(name)

    def insert(self, name: str, rows: Source, *, drop_bad_rows: bool = False, **limits: Unpack[LimitOptions]) -> int:
        """Add rows with the columns that the table was made from, and return how many."""
        with self._limited_transaction(f"inserting into {name}", limits):
            before = self.relation(name)
            source = changes.as_source(rows, before)
            if drop_bad_rows or (after := insert_plain(self.connection, before, source)) is None:
                with opened(source, self.connection, name) as given:
                    after = append(given, before, drop_bad_rows=drop_bad_rows)
            if (after.columns, after.time) != (before.columns, before.time):
                after = history.with_new_history(after)
            return self._keep(after).row_count - before.row_count

    def delete(self, name: str, rows: Source, **limits: Unpack[LimitOptions]) -> int:
        """Remove the rows that match one of `rows` in the columns that it has, and return how many."""
        with self._changing(name, rows, limits) as (before, given):
            return before.row_count - self._keep(changes.delete(given, before)).row_count

    def set_probability(
        self, name: str, rows: Source, probability: float | str | None = None, **limits: Unpack[LimitOptions]
    ) -> int:
        """Give the rows that match one of `rows` its probability, or this one, and return how many there are."""
        with self._changing(name, rows, limits) as (before, given):
            return self._update(before, changes.probability_changes(given, before, probability))

    def set_probabilities(self, name: str, ids: ArrayLike, probabilities: ArrayLike) -> int:
        """`set_probability` by id."""
        cells = {"id": np.asarray(ids, np.int64), "p": np.asarray(probabilities, np.float64)}
        with self._changing(name, cells, {}) as (before, given):
            query = f"SELECT DISTINCT *, NULL::DOUBLE AS tail, NULL::DOUBLE AS epsilon FROM {given.sql}"
            return self._update(before, query)

    def settle(self, name: str, dropped: ArrayLike, certain: ArrayLike) -> None:
        """Delete the rows with the ids `dropped`, and give those in `certain` probability 1 for good."""
        with self.transaction():
            self._keep(changes.settle(self.connection, self.relation(name), dropped, certain))

    def add_rules(self, text: str, origin: str = "rules") -> None:
        """Keep the text of a program. The store does not read it."""
        with self.transaction():
            self._record(rules=(*self.rules, (origin, text)))

    def clear_rules(self) -> None:
        with self.transaction():
            self._record(rules=())

    def tuples(self, name: str, ids: ArrayLike, start: float | None = None) -> Tuples:
        """Distinct rows as the tuples of a lineage. Only rows of one call can exclude each other."""
        relation, ids = self.relation(name), np.asarray(ids)
        names = self._lazy_names(relation, lambda cursor, table: {"id": rows.names(cursor, table, ids)}, len(ids))
        cells = self._lazy_names(relation, lambda cursor, table: rows.own_columns(cursor, table, ids), len(ids))
        return rows.tuples(self.connection, relation, ids, names.of_rows(name, cells), start)

    def probabilities(self, name: str, ids: ArrayLike, start: float | None = None) -> Floats:
        """A row whose probability is still to be learned is an error, unless there is a `start` for it."""
        return rows.probabilities(self.connection, self.relation(name), ids, start)

    def to_learn(self, name: str, ids: ArrayLike) -> Bools:
        """Whether each row came without a probability."""
        return rows.fetch(self.connection, self.relation(name), ids, "learn")

    @contextmanager
    def _limited_transaction(self, doing: str, limits: LimitOptions) -> Iterator[None]:
        """The commit is outside the limits, so a change that runs out of budget is never kept."""
        with self.transaction(), limited(doing, **limits) if limits else nullcontext():
            yield

    @contextmanager
    def _changing(self, name: str, rows: Source, limits: LimitOptions) -> Iterator[tuple[Relation, Table]]:
        with self._limited_transaction(f"changing {name}", limits):
            relation = self.relation(name)
            with opened(changes.as_source(rows, relation), self.connection, name) as given:
                yield relation, given

    def _make_room(self, name: str, replace: bool) -> int:
        """The number for a new relation of this name."""
        if name in self.views and not replace:
            raise Error(f"there is a view {name} already; choose another name, or pass replace=True")
        if name in self.relations or name in self.views:
            if not replace:
                raise Error(f"there is a table {name} already; insert into it, or pass replace=True")
            self._forget(name)
        return max((relation.number for relation in self.relations.values()), default=0) + 1

    def _copy(self, name: str, file: Source, original: Relation, replace: bool) -> Relation:
        """Add a relation of another database file just as it is."""
        with opened(file, self.connection, name, original.stored) as given:
            copy = dataclasses.replace(
                history.with_new_history(original), name=name, number=self._make_room(name, replace)
            )
            casts = ", ".join(f"{cell}::{type} AS {cell}" for cell, type in copy.types.items() if cell in given.types)
            self.connection.execute(f"CREATE TABLE {copy.stored} AS SELECT * REPLACE ({casts}) FROM {given.sql}")
        return self._keep(upgraded(self.connection, copy))

    def _forget(self, name: str) -> None:
        if name in self.views:
            self._record(views={other: text for other, text in self.views.items() if other != name})
            return
        self.connection.execute(f"DROP TABLE {self.relation(name).stored}")
        self._record(relations={other: relation for other, relation in self.relations.items() if other != name})

    def _update(self, relation: Relation, query: str) -> int:
        # A row that was certain is in no circuit. One that becomes certain can stay where it is, at probability 1.
        relation, count, was_certain = changes.update(self.connection, relation, query)
        relation = self._keep(relation, reshaped=False)
        if was_certain:
            self._keep(relation)
        return count

    def _keep(self, relation: Relation, *, reshaped: bool = True) -> Relation:
        rows_version = new_version() if reshaped else relation.rows_version
        relation = dataclasses.replace(relation, rows_version=rows_version, probability_version=new_version())
        self._record(relations={**self.relations, relation.name: relation}, reshaped=reshaped)
        return relation
