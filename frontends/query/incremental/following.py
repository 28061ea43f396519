"""Follows inserts and deletes, so that asking again costs what they touch.

1. If few rows are connected to the changed ones, the goal is answered over just those, as they were and as they are.
   The one result is then exchanged for the other in the known probabilities.
2. Otherwise, and where that would lose digits, the answers that a changed row can bear on are answered again.
3. If those are many, or the goal is beyond this analysis, the planner grounds everything again.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence, Set
from copy import deepcopy
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from lineagec.compiler.caching import Recent
from lineagec.compiler.compile.pipeline import compile_lineage
from lineagec.compiler.errors import BudgetError, Error
from lineagec.compiler.model.lineage import Lineage
from lineagec.compiler.model.literals import Column
from lineagec.compiler.model.scaled import Scaled
from lineagec.frontends.ground import ground
from lineagec.frontends.language import And, Atom, Definitions, Or, Predicate, Program, Target, Variable, spell_text
from lineagec.frontends.store import (
    Relation,
    Row,
    Store,
    excerpt,
    in_doubt,
    only_rows_changed,
    removed_since,
    rows_where,
    with_rows,
)

from ..answers import Answers
from ..cache import QUERIES_KEPT, for_users
from ..deferred import Deferred
from ..dependencies import Dependencies
from .components import connected_rows
from .joins import CannotFollow, Joins
from .values import Values, exchanged

# Following a change takes several statements, which cost about as much as grounding this many rows.
_FEW_ROWS = 50_000
# Finding the touched answers is work too, so they are answered apart only if at most this share of all. An estimate.
_MOST_TOUCHED = 0.25


class _Known(NamedTuple):
    """The exact answers to a goal over these tables."""

    dependencies: Dependencies
    tables: Mapping[str, Relation]
    values: Values


class Follower:
    """Keeps the values of recent goals over large tables. They are copied, since a caller may change its arrays."""

    def __init__(self, store: Store) -> None:
        self._store, self._known = store, Recent[_Known](QUERIES_KEPT)

    def remember(self, target: Target, dependencies: Dependencies, answers: Answers) -> None:
        """Keep all the exact answers to a goal that has no conditions."""
        tables, probability = dependencies.tables, answers.columns["probability"]
        is_large = sum(table.row_count for table in tables.values()) >= _FEW_ROWS
        is_plain = not (target.bag or target.atom) and list(answers.columns) == [*target.columns, "probability"]
        if is_large and is_plain and isinstance(probability, Scaled):
            keys = [answers[heading] for heading in target.columns]
            self._known.keep(target, _Known(dependencies, tables, Values(keys, deepcopy(probability))))

    def answer(self, program: Program, target: Target) -> tuple[Dependencies, Answers] | None:
        """The answers as they are now, if they follow from those that were kept. It belongs in `store.reading()`."""
        if (known := self._known.get(target)) is None:
            return None
        if (known := self._followed(known, program, target)) is None:
            self._known.forget(target)
            return None
        self._known.keep(target, known)
        # Adding rules may extend the program in place.
        lineage = self._store.later(known.tables, partial(_lineage_of, program.copy(), target))
        columns = dict(zip(target.columns, known.values.keys, strict=True))
        return known.dependencies, Deferred({**columns, "probability": deepcopy(known.values.probability)}, lineage)

    def _followed(self, known: _Known, program: Program, target: Target) -> _Known | None:
        store, dependencies = self._store, known.dependencies.with_new_rows()
        tables = dependencies.tables
        if tables.keys() != known.tables.keys() or not dependencies.same_lineage():
            return None
        if not all(only_rows_changed(old, tables[name]) for name, old in known.tables.items()):
            return None
        earlier = [old for name, old in known.tables.items() if old.rows_version != tables[name].rows_version]
        try:
            values = _Change(store, program, target, earlier).applied_to(known.values) if earlier else known.values
        except BudgetError:
            raise
        except (CannotFollow, Error):  # Grounding again either succeeds, or reports the error in the user's terms.
            return None
        return _Known(dependencies, tables, values)


class _Change:
    """The inserts and deletes since the `earlier` states of some tables, as one goal sees them."""

    def __init__(self, store: Store, program: Program, target: Target, earlier: Sequence[Relation]) -> None:
        self._store, self._program, self._target = store, program, target
        definitions = Definitions(program, store.relations, target)
        self._now, reached = definitions.tables, definitions.reached(target.goal)
        if definitions.obstacle or definitions.forbidden or definitions.has_time(target.goal):
            raise CannotFollow
        # SQL leaves subqueries over certain tables to DuckDB. That shows in the target of a query, but not for a view.
        if store.views and not all(old.uncertain and store.relations[old.name].uncertain for old in earlier):
            raise CannotFollow
        by_predicate = {Predicate(spell_text(old.name), old.arity): old for old in earlier}
        self._earlier = {key: old for key, old in by_predicate.items() if key in reached}
        self._joins = Joins(definitions, target.goal, self._earlier.keys())
        self._removed = {key: removed_since(old, self._now[key]) for key, old in self._earlier.items()}
        self._rows = {key: [*self._removed[key], *self._inserted(key)] for key in self._earlier}

    def applied_to(self, values: Values) -> Values:
        if not any(self._rows.values()):
            return values
        self._checked(values.keys)
        if (near := connected_rows(self._store.connection, self._joins, self._rows)) is None:
            return self._answered_again(values, self._touched_keys())
        before, after = (self._store.seeing(tables) for tables in self._both_states(near))
        grounding = ground(self._program, after, self._target)
        circuit = compile_lineage(grounding.lineage)
        old = circuit.revised(tuples=grounding.refreshed(before).lineage.tuples).probability()
        new, doubtful = exchanged(values, self._checked([*grounding.columns.values()]), old, circuit.probability())
        values = values.replaced(new.keys, new)
        return self._answered_again(values, new.take(doubtful).keys) if doubtful.any() else values

    def _both_states(self, near: Mapping[Predicate, Set[Row]]) -> tuple[dict[str, Relation], dict[str, Relation]]:
        """The rows before and after. One that a state lacks has probability 0 there, so one circuit serves both."""
        before, after = dict[str, Relation](), dict[str, Relation]()
        for key, rows in near.items():
            old, now, removed = self._earlier.get(key, self._now[key]), self._now[key], {*self._removed.get(key, ())}
            ordered, changed = sorted(rows, key=lambda row: int(row[0])), {*self._rows.get(key, ())}
            table = replace(now, uncertain=now.uncertain or bool(changed), grouped=old.grouped or now.grouped)
            table = replace(table, annotated=old.annotated or now.annotated, learnable=old.learnable or now.learnable)
            for state, absent in (before, changed - removed), (after, removed):
                listed = [in_doubt(table, row, row in absent) if row in changed else row for row in ordered]
                state[now.name] = excerpt(table, listed)
        return before, after

    def _inserted(self, key: Predicate) -> list[Row]:
        now, first = self._now[key], self._earlier[key].id_end
        rows = rows_where(self._store.connection, now, f"id >= {first}") if now.id_end > first else []
        if rows is None or now.learnable:
            raise CannotFollow
        return rows

    def _touched_keys(self) -> Sequence[Column]:
        """The keys of the joins that have a changed row, among the rows of both states."""
        joins, bodies = self._joins, []
        if not self._target.shown:
            raise CannotFollow
        plain = joins.tables - joins.definitions.reached(*joins.others)
        tables = {self._now[key].name: _certain(self._now[key]) for key in plain}
        for key, rows in self._rows.items():
            now, name = self._now[key], f"#changed {self._now[key].name}"
            tables[now.name] = _certain(with_rows(now, now, self._removed[key]))
            tables[name] = replace(_certain(excerpt(now, rows)), name=name)
            for join in joins.all if rows else ():
                for at, atom in enumerate(join):
                    if isinstance(atom, Atom) and atom.predicate == key:
                        first = replace(atom, predicate=key._replace(name=spell_text(name)))
                        bodies.append(And((first, *join[:at], *join[at + 1 :])))
        asked = replace(self._target, goal=Or(tuple(bodies)))
        return self._checked([*ground(self._program, self._store.seeing(tables), asked).columns.values()])

    def _answered_again(self, values: Values, keys: Sequence[Column]) -> Values:
        if not keys or len(keys[0]) > _MOST_TOUCHED * len(values.probability):
            raise CannotFollow
        if not len(keys[0]):
            return values
        # Other kinds of value may not come back from an array as they went in, so they do not restrict the goal.
        pairs = zip(self._target.shown, keys, strict=True)
        if not (among := {variable: cells for variable, cells in pairs if cells.dtype.kind in "iT"}):
            raise CannotFollow
        grounding = ground(self._program, self._store, self._target, among=among)
        probability = compile_lineage(grounding.lineage).evaluate().scaled_probability
        return values.replaced(keys, Values(self._checked([*grounding.columns.values()]), probability))

    def _checked(self, keys: Sequence[Column]) -> Sequence[Column]:
        """Refuse keys that NumPy may not sort as DuckDB does."""
        for variable, cells in zip(self._target.shown, keys, strict=True):
            kind = cells.dtype.kind
            if len(cells) and (kind == "O" or (kind in "fM" and np.isnan(cells).any())):
                raise CannotFollow
            if len(cells) and kind == "T" and not self._is_text(variable):
                raise CannotFollow
        return keys

    def _is_text(self, variable: Variable) -> bool:
        """Numbers that are mixed with text, and some types of SQL, also arrive as text."""

        def types(atom: Atom) -> list[str]:
            columns = zip(atom.arguments, self._now[atom.predicate].columns, strict=True)
            return [column.type if column.settled else "" for term, column in columns if term == variable]

        tables = self._joins.tables
        found = [
            {type for atom in join if isinstance(atom, Atom) and atom.predicate in tables for type in types(atom)}
            for join in self._joins.all
        ]
        return variable.type == "VARCHAR" if variable.type else all(each == {"VARCHAR"} for each in found)


def _lineage_of(program: Program, target: Target, store: Store) -> Lineage:
    return for_users(ground(program, store, target), store, target).lineage


def _certain(table: Relation) -> Relation:
    """With certain rows, grounding finds the answers that may hold and makes no lineage."""
    return replace(table, uncertain=False, grouped=False)
