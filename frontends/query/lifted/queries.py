"""Unions of conjunctive queries, as monotone formulas over connected components (Dalvi and Suciu, JACM 2012).

Equivalent components are one object, and formulas are kept minimal, so equivalent formulas are equal.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import combinations, count, product
from typing import NamedTuple, TypeVar

from lineagec.frontends.language import Atom, Constant, Goal, Predicate, Variable, spell_atom

_T = TypeVar("_T")


class Outside(Exception):
    """The query is not one that the theory decides. The message says why."""


@dataclass(frozen=True)
class BoundVariable:
    """A variable that has a value: one of the answer, or a separator."""

    variable: Variable

    def __str__(self) -> str:
        return str(self.variable)


Term = Variable | BoundVariable | Constant


class Subgoal(NamedTuple):
    """An uncertain atom, whose `symbol` is its predicate, or a certain goal over the variables 0, 1...

    Atoms with different `slices` read different rows of their relation.
    """

    symbol: Predicate | Goal
    terms: tuple[Term, ...]
    slices: tuple[object, ...] = ()

    @property
    def uncertain(self) -> bool:
        return isinstance(self.symbol, Predicate)

    @property
    def variables(self) -> list[Variable]:
        return [term for term in self.terms if isinstance(term, Variable)]

    def __str__(self) -> str:
        """Empty for anything but an atom."""
        if isinstance(self.symbol, Atom):
            terms = (self.terms[int(t.name)] if isinstance(t, Variable) else t for t in self.symbol.arguments)
            return spell_atom(self.symbol.predicate.name, map(str, terms))
        if not isinstance(self.symbol, Predicate):
            return ""
        return spell_atom(self.symbol.name, map(str, self.terms))

    def bound(self, terms: Mapping[Variable, Term]) -> Subgoal:
        return self._replace(terms=tuple(terms.get(t, t) if isinstance(t, Variable) else t for t in self.terms))


class Component:
    """A minimal conjunctive query that its variables connect. Components compare by the order of their making."""

    def __init__(self, subgoals: list[Subgoal], number: int) -> None:
        self.subgoals, self.number = subgoals, number
        self.atoms = [subgoal for subgoal in subgoals if subgoal.uncertain]
        self.variables = list(dict.fromkeys(variable for atom in self.atoms for variable in atom.variables))
        self.symbols = {(subgoal.symbol, subgoal.slices) for subgoal in subgoals}

    def __lt__(self, other: Component) -> bool:
        return self.number < other.number

    def __str__(self) -> str:
        return ", ".join(filter(None, map(str, self.subgoals)))


Components = tuple[Component, ...]
_Ordered = TypeVar("_Ordered", Component, Components)
Formula = tuple[Components, ...]  # a union of conjunctions or, where it is called clauses, a conjunction of unions


class Logic:
    """Makes components and formulas. The problems are NP-hard in the size of the query, so its work has a limit.

    Unless it is `minimising`, components stay as they are written.
    """

    def __init__(self, steps: int, minimising: bool = True) -> None:
        self._steps, self._minimising = steps, minimising
        self._known: list[Component] = []
        self._implies: dict[tuple[Component, Component], bool] = {}
        self._separators = count(1)

    def spend(self, steps: int = 1) -> None:
        self._steps -= steps
        if self._steps < 0:
            raise Outside("the query is too large to analyse")

    def union(self, conjunctions: Iterable[Iterable[Subgoal]]) -> Formula:
        formula = tuple(map(self._components, conjunctions))
        return self.minimal(formula, False) if self._minimising else formula

    def minimal(self, sets: Iterable[Iterable[Component]], clauses: bool) -> Formula:
        """A union of conjunctions, or `clauses`, without what is redundant."""

        def covers(one: Component, other: Component) -> bool:
            return self.implies(other, one) if clauses else self.implies(one, other)

        def absorbs(one: Components, other: Components) -> bool:
            return all(any(covers(theirs, own) for theirs in other) for own in one)

        return _undominated({_undominated(set(each), covers) for each in sets}, absorbs)

    def dual(self, formula: Formula, clauses: bool) -> Formula:
        """The clauses of a union of conjunctions, or the reverse if the formula is `clauses`."""
        result: Formula = ((),)
        for each in formula:
            result = self.minimal([(*earlier, one) for earlier in result for one in each], not clauses)
        return result

    def implies(self, one: Component, other: Component) -> bool:
        self.spend()
        if (one, other) not in self._implies:
            self._implies[one, other] = other.symbols <= one.symbols and self._maps(other.subgoals, one.subgoals, {})
        return self._implies[one, other]

    def separated(self, components: Components) -> tuple[BoundVariable, Formula] | None:
        """The union of the components with a separator fixed. Its values then read disjoint sets of rows."""
        roots = [[v for v in each.variables if all(v in atom.terms for atom in each.atoms)] for each in components]
        for choice in product(*roots):
            chosen = list(zip(components, choice, strict=True))
            placed = [(a, {i for i, t in enumerate(a.terms) if t == root}) for each, root in chosen for a in each.atoms]
            self.spend(len(placed))
            if all(here & there for (a, here), (b, there) in combinations(placed, 2) if _overlap(a, b)):
                parameter = BoundVariable(Variable(f"{choice[0]}#s{next(self._separators)}", type=choice[0].type))
                return parameter, self.union([s.bound({root: parameter}) for s in c.subgoals] for c, root in chosen)
        return None

    def _components(self, subgoals: Iterable[Subgoal]) -> Components:
        """The connected components of a conjunction. Minimising a component can disconnect it, so it is split again."""
        found: list[Component] = []
        for part in connected(dict.fromkeys(subgoals), _share_a_variable):
            core = part
            for subgoal in part if self._minimising else ():
                if self._maps(core, rest := [other for other in core if other != subgoal], {}):
                    core = rest
            found += [self._component(core)] if core == part else self._components(core)
        return tuple(found)

    def _component(self, subgoals: list[Subgoal]) -> Component:
        made = Component(subgoals, len(self._known))
        for known in self._known if self._minimising else ():
            if known.symbols == made.symbols and self.implies(known, made) and self.implies(made, known):
                return known
        self._known.append(made)
        return made

    def _maps(self, source: list[Subgoal], target: list[Subgoal], image: dict[Variable, Term]) -> bool:
        """Whether the `image` of some variables extends to a homomorphism."""
        if not source:
            return True
        first = source[0]
        self.spend(len(target))
        for candidate in target:
            if (candidate.symbol, candidate.slices) == (first.symbol, first.slices):
                wider = dict(image)
                pairs = zip(first.terms, candidate.terms, strict=True)
                fits = all((wider.setdefault(a, b) if isinstance(a, Variable) else a) == b for a, b in pairs)
                if fits and self._maps(source[1:], target, wider):
                    return True
        return False


def components_of(formula: Formula) -> Components:
    return tuple(sorted({component for each in formula for component in each}))


def independent(formula: Formula) -> list[Formula]:
    """The sets of the formula in groups that read no row in common."""

    def meet(one: Components, other: Components) -> bool:
        return any(_overlap(a, b) for first in one for a in first.atoms for second in other for b in second.atoms)

    return [tuple(group) for group in connected(formula, meet)]


def connected(items: Iterable[_T], meet: Callable[[_T, _T], bool]) -> Iterator[list[_T]]:
    waiting = list(items)
    while waiting:
        group = [waiting.pop(0)]
        for member in group:
            joined = [item for item in waiting if meet(member, item)]
            waiting = [item for item in waiting if item not in joined]
            group += joined
        yield group


def _undominated(items: set[_Ordered], dominates: Callable[[_Ordered, _Ordered], bool]) -> tuple[_Ordered, ...]:
    ordered = sorted(items)
    return tuple(one for one in ordered if not any(other != one and dominates(other, one) for other in ordered))


def _share_a_variable(one: Subgoal, other: Subgoal) -> bool:
    return any(variable in other.terms for variable in one.variables)


def _overlap(one: Subgoal, other: Subgoal) -> bool:
    """Whether two uncertain atoms may be the same row."""
    same_relation = (one.symbol, one.slices) == (other.symbol, other.slices)
    return same_relation and not any(map(never_equal, one.terms, other.terms))


def never_equal(one: Term, other: Term) -> bool:
    """Whether two terms are sure to differ. A column reads a constant as its own kind, so 1, 1.0 and '1' may not."""
    if not (isinstance(one, Constant) and isinstance(other, Constant)) or one == other:
        return False
    small = all(term.kind == "integer" and abs(int(term.spelling)) < 2**53 for term in (one, other))
    return small or (one.spelling[0].isalpha() and other.spelling[0].isalpha())
