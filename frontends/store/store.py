"""The store: relations and rules, and the changes that can be made to them."""

from __future__ import annotations

import os
from collections.abc import Collection, Sequence

import numpy as np
from numpy.typing import ArrayLike

from lineagec.compiler.errors import Error
from lineagec.compiler.model.literals import Bools, Floats
from lineagec.compiler.model.names import Names
from lineagec.compiler.model.tuples import Tuples
from lineagec.compiler.progress import report
from lineagec.frontends.tables import Source, Table

from . import changes, rows
from .catalog import new_version
from .cells import Types, describe, find_roles
from .origins import opened, tables_in
from .relation import Relation, Roles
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
        table: str | None = None,
        replace: bool = False,
    ) -> Relation:
        """Copy a file, a frame, or a `table` of a DuckDB file or a postgresql:// address, as the relation `name`."""
        if not isinstance(name, str) or not name:
            raise Error(f"the first argument is the table's name, such as 'sold', not a {type(name).__name__}")
        with self.transaction(), opened(source, self.connection, name, table) as given:
            if replace and name in self.relations:
                self._forget(name)
            return self._create(name, given, find_roles(given, probability, valid, one_of, date_format), columns, types)

    def add_folder(
        self,
        folder: str | os.PathLike[str],
        *,
        probability: str | None = None,
        text: Collection[str] = (),
        date_format: str | None = None,
        only: Collection[str] | None = None,
        replace: bool = False,
    ) -> list[str]:
        """Add each table of a folder or a database, or `only` those named. Return the names of all that it holds.

        `probability` names that column in the tables that have it, and `text` has columns as TABLE.COLUMN.
        """
        with self.transaction():
            tables = tables_in(folder, self.connection)
            texts = [entry.partition(".") for entry in ([text] if isinstance(text, str) else text)]
            for name, dot, column in texts:
                if not column or name.lower() not in map(str.lower, tables):
                    raise Error(f"{name + dot + column!r} must be TABLE.COLUMN, for one of {', '.join(tables)}")
            chosen, named = [name for name in tables if only is None or name in only], False
            for done, name in enumerate(chosen):
                report("loading tables", done, len(chosen))
                with opened(tables[name][0], self.connection, name, tables[name][1]) as given:
                    if replace and name in self.relations:
                        self._forget(name)
                    found = given.find(probability) if probability else None
                    types = {column: "text" for table, _, column in texts if table.lower() == name.lower()}
                    self._create(name, given, find_roles(given, found, None, None, date_format), None, types)
                    named |= found is not None
            if probability and chosen and not named:
                raise Error(f"none of the tables {', '.join(chosen)} has a column {probability!r} of probabilities")
        return list(tables)

    def drop_table(self, name: str) -> None:
        with self.transaction():
            self._forget(name)

    def insert(self, name: str, rows: Source) -> int:
        """Add rows with the columns that the table was made from, and return how many."""
        before = self.relation(name)
        with self.transaction(), opened(changes.as_source(rows, before), self.connection, name) as given:
            return self._keep(changes.append(given, before)).row_count - before.row_count

    def delete(self, name: str, rows: Source) -> int:
        """Remove the rows that match one of `rows` in the columns that it has, and return how many."""
        before = self.relation(name)
        with self.transaction(), opened(changes.as_source(rows, before), self.connection, name) as given:
            self._read_names(name)
            return before.row_count - self._keep(changes.delete(given, before)).row_count

    def set_probability(self, name: str, rows: Source, probability: float | str | None = None) -> int:
        """Give the rows that match one of `rows` its probability, or this one, and return how many there are."""
        before = self.relation(name)
        with self.transaction(), opened(changes.as_source(rows, before), self.connection, name) as given:
            return self._update(before, changes.probability_changes(given, before, probability))

    def set_probabilities(self, name: str, ids: ArrayLike, probabilities: ArrayLike) -> int:
        """`set_probability` by id."""
        cells = {"id": np.asarray(ids, np.int64), "p": np.asarray(probabilities, np.float64)}
        with self.transaction(), opened(cells, self.connection, name) as given:
            return self._update(self.relation(name), f"SELECT DISTINCT * FROM {given.sql}")

    def settle(self, name: str, dropped: ArrayLike, certain: ArrayLike) -> None:
        """Delete the rows with the ids `dropped`, and give those in `certain` probability 1 for good."""
        with self.transaction():
            self._read_names(name)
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
        connection, relation, ids = self.connection, self.relation(name), np.asarray(ids)
        names = Names(lambda: {"id": rows.names(connection, relation, ids)}, len(ids))
        tuples = Tuples(names, self.probabilities(name, ids, start), rows.groups(connection, relation, ids))
        self._shared.unread[name, new_version()] = names
        return tuples

    def probabilities(self, name: str, ids: ArrayLike, start: float | None = None) -> Floats:
        """A row whose probability is still to be learned is an error, unless there is a `start` for it."""
        return rows.probabilities(self.connection, self.relation(name), ids, start)

    def to_learn(self, name: str, ids: ArrayLike) -> Bools:
        """Whether each row came without a probability."""
        return rows.fetch(self.connection, self.relation(name), ids, "learn")

    def _create(
        self, name: str, table: Table, roles: Roles, columns: Sequence[str] | None, types: Types | None
    ) -> Relation:
        if name in self.relations:
            raise Error(f"there is a table {name} already; insert into it, or pass replace=True")
        number = max((relation.number for relation in self.relations.values()), default=0) + 1
        empty = describe(name, number, table, roles, columns, types or {})
        return self._keep(changes.append(table, empty, create=True))

    def _forget(self, name: str) -> None:
        self._read_names(name)
        self.connection.execute(f"DROP TABLE {self.relation(name).table}")
        self._record(relations={other: relation for other, relation in self.relations.items() if other != name})

    def _update(self, relation: Relation, query: str) -> int:
        # A row that was certain is in no circuit. One that becomes certain can stay where it is, at probability 1.
        relation, count, was_certain = changes.update(self.connection, relation, query)
        self._keep(relation, reshaped=False)
        if was_certain:
            self._record()
        return count

    def _keep(self, relation: Relation, *, reshaped: bool = True) -> Relation:
        self._record(relations={**self.relations, relation.name: relation}, reshaped=reshaped)
        return relation
