"""Unfolds a goal into the joins in which the rows of its tables meet."""

from __future__ import annotations

from collections.abc import Iterator, Set
from itertools import chain, product
from math import prod

from lineagec.frontends.language import And, Atom, Builtin, Definitions, Goal, Not, Or, Predicate

# Unfolding can grow exponentially. Past these sizes, which are estimates, it would cost more than it is likely to save.
_MAX_JOINS, _MAX_CALLS = 64, 100

Join = list[Atom | Builtin]


class CannotFollow(Exception):
    """The change cannot be followed cheaply and safely, so the query must be grounded again."""


class Joins:
    """Each of `all` is one way for the goal to hold, or such a way together with one way for a negation in it to fail.

    Only the predicates that depend on the `changed` tables or on anything uncertain are unfolded. The goal `tosses`
    if one of those has a probabilistic rule.
    """

    def __init__(self, definitions: Definitions, goal: Goal, changed: Set[Predicate]) -> None:
        self.definitions, self.changed = definitions, changed
        self.tosses, self._calls = False, 0
        self.all = list(self._joins(goal, []))
        self.atoms = [each for join in self.all for each in join if isinstance(each, Atom)]
        self.tables = {atom.predicate for atom in self.atoms if definitions.is_table(atom.predicate)}
        self.others = [atom for atom in self.atoms if atom.predicate not in self.tables]
        if len(self.all) > _MAX_JOINS or any(atom.row for atom in self.atoms):
            raise CannotFollow
        if not changed.isdisjoint(definitions.reached(*self.others)):  # as in a recursion or an aggregate
            raise CannotFollow

    def _joins(self, goal: Goal, around: Join) -> Iterator[Join]:
        for literals in self._alternatives(goal):
            yield (join := [*around, *(each for each in literals if not isinstance(each, Not))])
            for negation in (each for each in literals if isinstance(each, Not)):
                yield from self._joins(negation.goal, join)

    def _alternatives(self, goal: Goal) -> list[list[Atom | Builtin | Not]]:
        if isinstance(goal, And):
            parts = [*map(self._alternatives, goal.goals)]
            if prod(map(len, parts)) > _MAX_JOINS:
                raise CannotFollow
            return [list(chain(*choice)) for choice in product(*parts)]
        if isinstance(goal, Or):
            return [each for inside in goal.goals for each in self._alternatives(inside)]
        if not isinstance(goal, Atom) or not self._unfolds(goal):
            return [[goal]]
        self._calls += 1
        if self._calls > _MAX_CALLS:
            raise CannotFollow
        self.tosses |= goal.predicate in self.definitions.uncertain
        return self._alternatives(Or(tuple(self.definitions.unfold(goal))))

    def _unfolds(self, atom: Atom) -> bool:
        definitions, predicate = self.definitions, atom.predicate
        if predicate in definitions.tables or predicate in definitions.facts or atom.row:
            return False
        if definitions.reduces(predicate) or definitions.is_recursive(predicate):
            return False
        if any(head.negated for head, _ in definitions.rules(predicate)):
            return False
        below = definitions.below(predicate)
        return not (below.isdisjoint(self.changed) and below.isdisjoint(definitions.uncertain))
