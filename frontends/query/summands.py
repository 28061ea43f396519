"""What a sum over the answers to a goal adds up.

Answers are a set, so two sales of 100 are one answer if the goal hides their key or the table has none. A sum must
count both. So the goal is grounded again, with an answer for each grounding and each row of the atoms that supply the
amount. If answers also merge in another way, it is unclear what was meant, and the sum is refused.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from lineagec.compiler.errors import Error
from lineagec.compiler.model.lineage import Lineage
from lineagec.compiler.model.names import Names
from lineagec.frontends.ground import VALID, ground
from lineagec.frontends.language import (
    And,
    Atom,
    Builtin,
    Constant,
    Definitions,
    Goal,
    MayNeedProlog,
    Or,
    Predicate,
    Program,
    Target,
    Timing,
    Variable,
    atoms_in,
    bound_by,
    conjuncts,
    variables_in,
)
from lineagec.frontends.store import Store

from .dependencies import Dependencies, rules_of


@dataclass(frozen=True)
class Summands:
    """Gives the lineage to sum over, for some answers to `target`."""

    store: Store
    program: Program
    dependencies: Dependencies
    target: Target
    timing: Timing

    def __call__(self, lineage: Lineage, heading: str) -> Lineage:
        target = self.target
        amounts = {variable for variable in target.shown if variable.name.lower() == heading.lower()}
        with self.store.reading():
            read = rules_of(self.program)  # A text that failed to be added may have been read into the program.
            if not self.dependencies.same_values() or read != self.store.rules[: len(read)]:
                raise Error(f"a sum reads the rows of {target.text}, which have changed since it was asked; ask again")
            try:
                definitions = Definitions(self.program, self.store.relations, target)
                if not target.is_written:
                    return self._unless_rows_merge(definitions, lineage, heading)
                goal, keys = _with_row_keys(definitions, target.goal, amounts)
                counted = self._ground(definitions, goal, keys) if set(keys) - set(target.shown) else lineage
                self._refuse_other_merges(definitions, goal, [*target.shown, *keys], amounts, heading)
                self._refuse_merged_sources(definitions, goal, [*target.shown, *keys], amounts, heading)
            except MayNeedProlog:
                if set(bound_by(target.goal)) - set(target.shown):
                    raise Error(f"name each _ in {target.text}, or equal values of {heading} count only once") from None
                return lineage
        if counted is lineage:
            return lineage
        # Only some of the answers may have been chosen.
        chosen = _facts(lineage.answers, lineage.answers.columns)
        return counted.take(np.flatnonzero(chosen.find(_facts(counted.answers, chosen.columns)) >= 0))

    def _unless_rows_merge(self, definitions: Definitions, lineage: Lineage, heading: str) -> Lineage:
        """A query in SQL has its own way to sum its rows."""
        goal, keys = _with_row_keys(definitions, self.target.goal, set(variables_in(self.target.goal)))
        few, many = (_count(self._ground(definitions, goal, each).answers) for each in ([], keys))
        if many > few:
            raise Error(
                f"equal rows of the query are one answer, so their {heading} would count once; "
                f"select expected(sum({heading})) or sum({heading}), or a column that tells the rows apart"
            )
        return lineage

    def _refuse_other_merges(
        self, definitions: Definitions, goal: Goal, keys: list[Variable], amounts: set[Variable], heading: str
    ) -> None:
        def merges(body: Goal, more: list[Variable]) -> bool:
            if not set(more) - set(keys):
                return False
            few, many = (_count(self._ground(definitions, body, each).answers) for each in (keys, [*keys, *more]))
            return many > few

        for atom in conjuncts(goal):
            if merges(goal, bound_by(atom)):
                raise Error(
                    f"{atom} holds in several ways for one {heading}; to count each, name the columns that it hides, "
                    "and to count one, move it into a rule whose head leaves them out"
                )
        for view, body in _unfoldings(definitions, goal, amounts):
            if merges(*_with_row_keys(definitions, body, amounts)):
                sources = " and ".join(_with_columns(definitions, atom) for atom in _suppliers(body, amounts))
                raise Error(
                    f"the rules for {view.predicate} merge rows that have equal values of {heading}, so the sum would "
                    f"count them once; keep in their head the columns that tell apart the rows of {sources}"
                )

    def _refuse_merged_sources(
        self, definitions: Definitions, goal: Goal, keys: list[Variable], amounts: set[Variable], heading: str
    ) -> None:
        """Two facts or two tables that give the same answer may or may not speak of the same amount."""
        for body in goal, *(body for _, body in _unfoldings(definitions, goal, amounts)):
            for part in _suppliers(body, amounts):
                if isinstance(part, Atom) and (fact := _repeated_fact(definitions, part.predicate)):
                    raise Error(
                        f"{fact} is stated twice, which makes one fact, so its {heading} would count once; "
                        "give the facts an argument that tells them apart, or state it once"
                    )
                if len(unions := _by_source(_cases(definitions, body, part), amounts)) > 1:
                    whole, *each = (self._ground(definitions, one, keys).answers for one in (Or(unions), *unions))
                    if sum(map(_count, each)) > _count(whole):
                        raise Error(
                            f"the alternatives for {part.predicate if isinstance(part, Atom) else heading} give equal "
                            f"answers from different rows, so their {heading} would count once; keep a column that "
                            "tells them apart, or sum over `answers.lineage` to count each answer once"
                        )

    def _ground(self, definitions: Definitions, goal: Goal, keys: list[Variable]) -> Lineage:
        target = self.target
        shown = tuple(dict.fromkeys([*target.shown, *keys]))
        headings = (*target.columns, *(f"key {at}" for at in range(len(shown) - len(target.shown))))
        asked = Target(target.text, goal, shown, target.place, target.rules, headings=headings)
        return ground(definitions.program, self.store, asked, timing=self.timing).lineage


def _facts(answers: Names, headings: Iterable[str]) -> Names:
    """Some columns of the answers, without their times, since further keys cut time into other pieces."""
    return Names({key: answers.columns[key] for key in headings if key not in VALID}, len(answers))


def _count(answers: Names) -> int:
    return len(set(_facts(answers, answers.columns))) if VALID[0] in answers.columns else len(answers)


def _suppliers(goal: Goal, amounts: set[Variable]) -> list[Atom | Or]:
    """The parts of a conjunction that give the amounts, or the values that they are computed from."""
    parts, amounts = list(conjuncts(goal)), set(amounts)
    equations = [part for part in parts if isinstance(part, Builtin) and part.operator in ("is", "=")]
    for _ in equations:
        for equation in equations:
            if not amounts.isdisjoint(variables_in(equation if equation.operator == "=" else equation.arguments[0])):
                amounts.update(variables_in(equation))
    return [part for part in parts if isinstance(part, Atom | Or) and not amounts.isdisjoint(variables_in(part))]


def _with_row_keys(definitions: Definitions, goal: Goal, amounts: set[Variable]) -> tuple[Goal, list[Variable]]:
    """The goal with the numbers of the rows that supply the amounts, and all the variables of those atoms."""
    suppliers, parts, keys = _suppliers(goal, amounts), [], []
    for position, part in enumerate(conjuncts(goal)):
        if part in suppliers:
            if isinstance(part, Atom) and definitions.is_table(part.predicate) and not part.row:
                row = Variable(f"_#row{position}.{len(variables_in(goal))}")
                part = replace(part, row=row)
            keys += bound_by(part)
        parts.append(part)
    return And(tuple(parts)), keys


def _unfoldings(definitions: Definitions, goal: Goal, amounts: set[Variable]) -> Iterator[tuple[Atom, Goal]]:
    """Each way to put the body of a rule in place of an atom that supplies the amounts, at any depth."""
    for atom in _suppliers(goal, amounts):
        if isinstance(atom, Atom):
            for unfolded in _cases(definitions, goal, atom):
                yield atom, unfolded
                yield from _unfoldings(definitions, unfolded, amounts)


def _cases(definitions: Definitions, goal: Goal, supplier: Atom | Or) -> list[Goal]:
    """The goal with each of the supplier's rules or alternatives in its place."""
    bodies: Iterable[Goal] = ()
    if isinstance(supplier, Or):
        bodies = supplier.goals
    elif not supplier.interval and _unfolds(definitions, supplier.predicate):
        bodies = definitions.unfold(supplier)
    return [And((*(part for part in conjuncts(goal) if part != supplier), body)) for body in bodies]


def _by_source(cases: list[Goal], amounts: set[Variable]) -> tuple[Goal, ...]:
    """A union of the cases that take their amounts from the same rows, for each such set of rows."""
    unions: dict[frozenset[object], list[Goal]] = {}
    for case in cases:
        source = frozenset(
            (atom.predicate, *(term if isinstance(term, Constant) else None for term in atom.arguments))
            for part in _suppliers(case, amounts)
            for atom in atoms_in(part)
        )
        if source:
            unions.setdefault(source, []).append(case)
    return tuple(Or(tuple(union)) for union in unions.values())


def _repeated_fact(definitions: Definitions, predicate: Predicate) -> str | None:
    listing = definitions.listing
    for atom in definitions.listed.get(predicate, ()):
        if sum(not listing.bodies[rule] for rule in definitions.rules_of_atom[atom]) > 1:
            return listing.atoms[atom]
    return None


def _unfolds(definitions: Definitions, predicate: Predicate) -> bool:
    is_opaque = definitions.is_recursive(predicate) or any(
        clause.reduction for clause, _ in definitions.clauses.get(predicate, ())
    )
    return predicate in definitions.clauses and not is_opaque


def _with_columns(definitions: Definitions, part: Atom | Or) -> str:
    if isinstance(part, Or):
        return "its alternatives"
    table = definitions.tables.get(part.predicate)
    return f"{table.name}({', '.join(column.name for column in table.columns)})" if table else str(part.predicate)
