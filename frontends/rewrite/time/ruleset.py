"""The flat rules of a question that involves time."""

from __future__ import annotations

from collections.abc import Mapping

from lineagec.frontends.language.flat import Literal, Rule
from lineagec.frontends.language.syntax import Atom, Goal, Not, Variable, variables_in
from lineagec.frontends.rewrite.flatten import Flattener
from lineagec.frontends.rewrite.ruleset import RuleSet
from lineagec.frontends.store import Relation

from .allen import as_comparisons
from .preparing import Prepared, spread_from


class TimedRuleSet(RuleSet):
    """After rewriting, some helper predicates mean more than their rules say.

    The intervals of those in `cuts` are cut into pieces, and those in `gaps` hold where their rules do not. An atom of
    those in `keys` and `possible` always holds if it may; `keys` have no numbers.
    """

    def __init__(self, prepared: Prepared, relations: Mapping[str, Relation]) -> None:
        super().__init__(prepared.program, relations)
        self.temporal, self.numbered = set(prepared.temporal), prepared.numbered
        self.flattener = _TimedFlattener(self)
        self.cuts: set[str] = set()
        self.gaps: set[str] = set()
        self.keys: set[str] = set()
        self.possible: set[str] = set()

    def is_defined(self, predicate: str) -> bool:
        return predicate in self._relations or predicate in self._clauses or predicate in self._heads

    def is_set(self, predicate: str) -> bool:
        return predicate not in self.temporal and super().is_set(predicate)

    def late(self) -> set[str]:
        """Intervals are cut once all are known, so no call that finds them may depend on their pieces."""
        uses = ((atom.predicate, key) for key, rules in self.rules.items() for rule in rules for atom in rule.atoms)
        return spread_from(self.cuts | self.gaps | self.keys, uses)

    def certain(self) -> set[str]:
        return super().certain() - self.late() | self.keys


class _TimedFlattener(Flattener):
    """Only an atom without an interval is negated as it stands."""

    def __init__(self, ruleset: TimedRuleSet) -> None:
        super().__init__(
            lambda predicate: predicate not in ruleset.temporal and ruleset.is_fixed(predicate),
            lambda predicate: predicate in ruleset.temporal or ruleset.is_set(predicate),
        )
        self._is_defined = ruleset.is_defined

    def rules(self, head: Atom, body: Goal) -> list[Rule]:
        return super().rules(head, as_comparisons(body, self._is_defined))

    def _negation(self, owner: Atom, goal: Goal, outside: set[Variable]) -> Literal:
        if isinstance(goal, Atom) and goal.interval:
            return Not(self.helper(owner, [variable for variable in variables_in(goal) if variable in outside], goal))
        return super()._negation(owner, goal, outside)
