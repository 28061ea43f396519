"""Answers the calls that a Prolog program makes to the tables of the database, with one query for each call."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from problog.errors import GroundingError
from problog.logic import Term, is_variable

from lineagec.frontends.ground import Workspace, constant, equal
from lineagec.frontends.language import Constant, Predicate, kind_of, respell, spell_text
from lineagec.frontends.store import Spellings, Store, met

from .arithmetic import number

ROW = "$row"  # The built-in predicate $row(Atom) holds for each row of the atom's table that matches it.


class Row(NamedTuple):
    """Identifies an uncertain row among the atoms of a ground formula."""

    table: str
    id: int


class Tables:
    def __init__(self, store: Store, space: Workspace) -> None:
        self.store, self.relations, self._space = store, store.relations, space
        self.read: set[str] = set()
        self.on_matches: Callable[[list[Term]], None] | None = None  # It sees equal rows, which Prolog then merges.
        self._spellings: Spellings = frozenset()  # Prolog may unify any two values, so all that are read must agree.

    def matches(self, call: Term, formula: Any) -> list[tuple[Term, int]]:
        """Each instance of the call that is a row, with its node in the formula."""
        relation, predicate = self.relations[call.functor], Predicate(call.functor, call.arity)
        if relation.time:
            raise GroundingError(f"{relation.name} has valid time, which a program that needs Prolog cannot use")
        if relation.name not in self.read:
            self._space.add_table(predicate, relation)
            self.read.add(relation.name)
        extent = self._space.extents[predicate]
        conditions, cells = ["true"], ["t.id", "t.certain"]
        for argument, value in zip(call.args, extent.values("t"), strict=True):
            self._spellings = met(self._spellings, value.sort.spellings)
            if is_variable(argument):
                cells.append(value.spelling)
            elif argument.signature == "-/2" and value.kind in ("date", "timestamp"):
                raise GroundingError(f"{argument} is a subtraction in Prolog; quote a date, as in '2024-02-29'")
            elif (spelling := _spelling(argument)) is not None:
                conditions.append(equal(value, constant(Constant(spelling))))
            else:
                return []
        query = f"SELECT {', '.join(cells)} FROM {extent.sql} t WHERE {' AND '.join(conditions)} ORDER BY t.id"
        found = []
        for row_id, is_certain, *spellings in self._space.rows(query):
            row = Row(relation.name, row_id)
            values = (_term(spelling, row, position) for position, spelling in enumerate(spellings))
            atom = call.with_args(*(next(values) if is_variable(argument) else argument for argument in call.args))
            found.append((atom, formula.TRUE if is_certain else formula.add_atom(row, Term(ROW))))
        if self.on_matches:
            self.on_matches([atom for atom, _ in found])
        return found


def _spelling(argument: Term) -> str | None:
    """None for a term that no cell can equal."""
    try:
        return None if argument.args else respell(str(argument))
    except ValueError:
        return None


def _term(spelling: str, row: Row, position: int) -> Term:
    """A date becomes a quoted atom. A missing value becomes a term that differs from all others."""
    if spelling == "_":
        return Term("missing", Term(row.table), number(row.id), number(position))
    kind = kind_of(spelling)
    if kind in ("integer", "float"):
        return number(int(spelling) if kind == "integer" else float(spelling))
    return Term(spelling if kind == "text" else spell_text(spelling))
