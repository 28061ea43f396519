"""What a sum over the answers to a goal adds up.

Answers are a set, so two sales of 100 are one answer if the goal hides their key or the table has none. A sum must
count both. So the goal is grounded again, with an answer for each grounding and each row of the atoms that supply the
amount. If answers also merge in another way, it is unclear what was meant, and the sum is refused.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Set
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from lineagec.compiler.errors import SumInDoubt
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
    Ranks,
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
    """Finds what to sum over, for some answers to `target`."""

    store: Store
    program: Program
    dependencies: Dependencies
    target: Target
    timing: Timing
    among: Mapping[Variable, ArrayLike] | None = None

    def of_column(self, lineage: Lineage, heading: str) -> Lineage:
        """The lineage with an answer for each row that supplies the column."""
        with self._reading() as definitions:
            goal, keys = self._refuse_doubts(definitions, [heading], heading)
            if not self.target.is_written:
                self._refuse_merged_rows(definitions, heading)
                return lineage
            if not set(keys) - set(self.target.shown):
                return lineage
            counted = self._ground(definitions, goal, keys)
        # Only some of the answers may have been chosen.
        chosen = _facts(lineage.answers, lineage.answers.columns)
        return counted.take(np.flatnonzero(chosen.find(_facts(counted.answers, chosen.columns)) >= 0))

    def check_array(self, headings: list[str]) -> None:
        """Refuse an array that may be meant for each row, as one that was computed from these columns would be."""
        with self._reading() as definitions:
            self._refuse_merged_rows(definitions, "value")
            if headings:
                self._refuse_doubts(definitions, headings, " or ".join(headings))

    @contextmanager
    def _reading(self) -> Iterator[Definitions]:
        text = self.target.text
        with self.store.reading():
            read = rules_of(self.program)  # A text that failed to be added may have been read into the program.
            if not self.dependencies.same_values() or read != self.store.rules[: len(read)]:
                raise SumInDoubt(f"a sum reads the rows of {text}, which have changed since it was asked; ask again")
            try:
                yield Definitions(self.program, self.store.relations, self.target)
            except MayNeedProlog:
                raise SumInDoubt(
                    f"{text} needs Prolog or bound arguments, so it is unknown how many rows gave each answer; "
                    "name in the goal a column that tells the rows apart"
                ) from None

    def _refuse_doubts(self, definitions: Definitions, headings: list[str], name: str) -> tuple[Goal, list[Variable]]:
        """If there is none, give the goal with keys for the rows that supply these columns."""
        target, names = self.target, {heading.lower() for heading in headings}
        amounts = {each for each, column in zip(target.shown, target.columns, strict=True) if column.lower() in names}
        try:
            for goal, shown, inner in _checked_whole(definitions, target.goal, amounts, set()):
                asked = replace(target, goal=goal, shown=shown, headings=tuple(each.name for each in shown))
                whole = replace(self, target=asked, among=None)
                keyed, keys = whole._refuse_merges(definitions, inner, name)
                if whole._merges(definitions, keyed, [*shown], keys):
                    raise self._equal_rows(name)
            return self._refuse_merges(definitions, amounts, name)
        except SumInDoubt:
            if target.is_written:
                raise
            raise self._equal_rows(name) from None  # The user has never seen the rules that stand for SQL.

    def _refuse_merges(
        self, definitions: Definitions, amounts: set[Variable], name: str
    ) -> tuple[Goal, list[Variable]]:
        target = self.target
        goal, keys = _with_row_keys(definitions, target.goal, amounts)
        self._refuse_other_merges(definitions, goal, [*target.shown, *keys], amounts, name)
        self._refuse_merged_sources(definitions, goal, [*target.shown, *keys], amounts, name)
        return goal, keys

    def _refuse_merged_rows(self, definitions: Definitions, heading: str) -> None:
        target = self.target
        goal, keys = _with_row_keys(definitions, target.goal, set(variables_in(target.goal)))
        if self._merges(definitions, goal, [*target.shown], keys):
            raise self._equal_rows(heading)

    def _equal_rows(self, heading: str) -> SumInDoubt:
        in_rules = "sum a column by its name, or name each _ and keep a key"
        in_sql = f"select expected(sum({heading})) or sum({heading}), or a column"
        return SumInDoubt(
            f"equal rows of the query are one answer, so their {heading} would count once; "
            f"{in_rules if self.target.is_written else in_sql} that tells the rows apart"
        )

    def _merges(self, definitions: Definitions, goal: Goal, keys: list[Variable], more: list[Variable]) -> bool:
        """Whether some groundings differ in `more` and agree in `keys`."""
        if not set(more) - set(keys):
            return False
        few, many = (_count(self._answers(definitions, goal, each)) for each in (keys, [*keys, *more]))
        return many > few

    def _refuse_other_merges(
        self, definitions: Definitions, goal: Goal, keys: list[Variable], amounts: set[Variable], heading: str
    ) -> None:
        for atom in conjuncts(goal):
            if self._merges(definitions, goal, keys, bound_by(atom)):
                raise SumInDoubt(
                    f"{atom} holds in several ways for one {heading}; to count each, name the columns that it hides, "
                    "and to count one, move it into a rule whose head leaves them out"
                )
        for view, body in _unfoldings(definitions, goal, amounts):
            keyed, more = _with_row_keys(definitions, body, amounts)
            if self._merges(definitions, keyed, keys, more):
                sources = " and ".join(_with_columns(definitions, atom) for atom in _suppliers(body, amounts))
                raise SumInDoubt(
                    f"the rules for {view.predicate} merge rows that have equal values of {heading}, so the sum would "
                    f"count them once; keep in their head the columns that tell apart the rows of {sources}"
                )

    def _refuse_merged_sources(
        self, definitions: Definitions, goal: Goal, keys: list[Variable], amounts: set[Variable], heading: str
    ) -> None:
        """Two facts or two tables that give the same answer may or may not speak of the same amount."""

        def count_rows(cases: list[Goal]) -> int:
            keyed = (_with_row_keys(definitions, case, amounts) for case in cases)
            found = (self._answers(definitions, case, [*keys, *more]) for case, more in keyed)
            return len(np.unique(np.concatenate([_facts(each, each.columns).text for each in found])))

        for body in goal, *(body for _, body in _unfoldings(definitions, goal, amounts)):
            for part in _suppliers(body, amounts):
                if isinstance(part, Atom) and (fact := _repeated_fact(definitions, part.predicate)):
                    raise SumInDoubt(
                        f"{fact} is stated twice, which makes one fact, so its {heading} would count once; "
                        "give the facts an argument that tells them apart, or state it once"
                    )
                unions = _by_source(_cases(definitions, body, part), amounts)
                cases = tuple(case for union in unions for case in union)
                if len(cases) > 1 and sum(map(count_rows, unions)) > _count(
                    self._answers(definitions, Or(cases), keys)
                ):
                    raise SumInDoubt(
                        f"the alternatives for {part.predicate if isinstance(part, Atom) else heading} give equal "
                        f"answers from different rows, so their {heading} would count once; keep a column that "
                        "tells them apart"
                    )

    def _answers(self, definitions: Definitions, goal: Goal, keys: list[Variable]) -> Names:
        return self._ground(definitions, goal, keys).answers

    def _ground(self, definitions: Definitions, goal: Goal, keys: list[Variable]) -> Lineage:
        target = self.target
        shown = tuple(dict.fromkeys([*target.shown, *keys]))
        headings = (*target.columns, *(f"key {at}" for at in range(len(shown) - len(target.shown))))
        asked = Target(target.text, goal, shown, target.place, target.rules, headings=headings)
        return ground(definitions.program, self.store, asked, among=self.among, timing=self.timing).lineage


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


def _unfoldings(
    definitions: Definitions, goal: Goal, amounts: set[Variable], above: Set[Predicate] = frozenset()
) -> Iterator[tuple[Atom, Goal]]:
    """Each way to put the body of a rule in place of an atom that supplies the amounts, at any depth.

    A recursion is unfolded once, so not below the predicates that are `above`.
    """
    for atom in _suppliers(goal, amounts):
        if isinstance(atom, Atom) and not (atom.predicate in above and definitions.is_recursive(atom.predicate)):
            for unfolded in _cases(definitions, goal, atom):
                yield atom, unfolded
                yield from _unfoldings(definitions, unfolded, amounts, above | {atom.predicate})


def _checked_whole(
    definitions: Definitions, goal: Goal, amounts: set[Variable], seen: set[Predicate]
) -> Iterator[tuple[Goal, tuple[Variable, ...], set[Variable]]]:
    """A goal, its columns and its amounts for each supplier that unfolding cannot follow to its rows.

    Those are recursions, atoms with an interval, and ranks. Their rows may merge anywhere, so all of them are checked.
    """
    for body in goal, *(body for _, body in _unfoldings(definitions, goal, amounts)):
        for atom in _suppliers(body, amounts):
            if not isinstance(atom, Atom) or atom.predicate in seen:
                continue
            clauses = [clause for clause, _ in definitions.clauses.get(atom.predicate, ())]
            wholes = [(each.heads[0].atom, each.body) for each in clauses if isinstance(each.reduction, Ranks)]
            if (atom.interval and not definitions.is_table(atom.predicate)) or definitions.is_recursive(atom.predicate):
                wholes = wholes or [(general := Atom.general(atom.predicate, atom.place), general)]
            for head, whole in wholes:
                seen.add(atom.predicate)
                shown = tuple(each for each in variables_in(head) if each in bound_by(whole))
                passed = {own for own, term in zip(head.arguments, atom.arguments, strict=True) if term in amounts}
                inner = {each for each in shown if each in passed or not passed}
                yield whole, shown, inner
                yield from _checked_whole(definitions, whole, inner, seen)


def _cases(definitions: Definitions, goal: Goal, supplier: Atom | Or) -> list[Goal]:
    """The goal with each of the supplier's rules or alternatives in its place."""
    bodies: Iterable[Goal] = ()
    if isinstance(supplier, Or):
        bodies = supplier.goals
    elif not supplier.interval and _unfolds(definitions, supplier.predicate):
        bodies = definitions.unfold(supplier)
    return [And((*(part for part in conjuncts(goal) if part != supplier), body)) for body in bodies]


def _by_source(cases: list[Goal], amounts: set[Variable]) -> list[list[Goal]]:
    """The cases that take their amounts from the same rows, for each such set of rows."""
    unions: dict[frozenset[object], list[Goal]] = {}
    for case in cases:
        source = frozenset(
            (atom.predicate, *(term if isinstance(term, Constant) else None for term in atom.arguments))
            for part in _suppliers(case, amounts)
            for atom in atoms_in(part)
        )
        if source:
            unions.setdefault(source, []).append(case)
    return list(unions.values())


def _repeated_fact(definitions: Definitions, predicate: Predicate) -> str | None:
    listing = definitions.listing
    for atom in definitions.listed.get(predicate, ()):
        if sum(not listing.bodies[rule] for rule in definitions.rules_of_atom[atom]) > 1:
            return listing.atoms[atom]
    return None


def _unfolds(definitions: Definitions, predicate: Predicate) -> bool:
    clauses = definitions.clauses.get(predicate, ())
    return bool(clauses) and not any(clause.reduction for clause, _ in clauses)


def _with_columns(definitions: Definitions, part: Atom | Or) -> str:
    if isinstance(part, Or):
        return "its alternatives"
    table = definitions.tables.get(part.predicate)
    return f"{table.name}({', '.join(column.name for column in table.columns)})" if table else str(part.predicate)
