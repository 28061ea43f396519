"""Flat rules: one head and a conjunction of literals. Every clause of a program becomes some of these."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Set
from dataclasses import dataclass, replace
from typing import cast

from .predicates import Predicate, Role
from .reductions import Reduction
from .syntax import Atom, Builtin, Clause, Not, Variable, variables_in

Literal = Atom | Builtin | Not  # the goal of a Not is an atom
Pattern = frozenset[int]  # the positions of the arguments that a call binds

INVENT = "#invent"  # With the arguments (Y, tag, X...), it binds Y to the unnamed individual for tag and X.
NAMED = "#named"  # With the argument X, it holds unless X is an unnamed individual.
UNLESS = "#unless"
HOLDS_IN_SQL = "#sql"  # It holds if its argument, an expression of SQL, is true.
DEFINE = "#define"  # With the arguments (X, expression of SQL), it gives X that value, which may be NULL.
KNOWN = "#known"  # With the argument X, it holds unless X is NULL.


@dataclass(frozen=True)
class Unless(Builtin):
    """A test that fails if `body` can hold when the `parameters` have the values of the arguments.

    The body has only certain facts, their negations and tests.
    """

    parameters: tuple[Variable, ...] = ()
    body: tuple[Literal, ...] = ()


@dataclass(frozen=True, eq=False)
class Coins:
    """The random choices of a probabilistic clause. Each atom of `groundings` has a *coin*, which picks one head."""

    clause: Clause
    groundings: Atom


@dataclass(frozen=True, eq=False)
class Rule:
    """A rule of a probabilistic clause has a `choice`: its coins, and the position of its own head. The body then
    starts with the `groundings` of the coins, and the rule applies only where the coin picks that head.

    A rule with `serves` is used only for the patterns of calls that it accepts. Other rules cover the other calls.
    """

    head: Atom
    body: tuple[Literal, ...]
    choice: tuple[Coins, int] | None = None
    serves: Callable[[Pattern], bool] | None = None
    reduction: Reduction | None = None

    def defining(self, predicate: Predicate) -> Rule:
        """The same rule for another predicate."""
        return replace(self, head=replace(self.head, predicate=predicate))

    @property
    def positives(self) -> list[Atom]:
        return [literal for literal in self.body if isinstance(literal, Atom)]

    @property
    def invented(self) -> list[Variable]:
        """The variables that stand for new, unnamed individuals."""
        tests = (test for test in self.body if isinstance(test, Builtin) and test.operator == INVENT)
        return variables_in(*(test.arguments[0] for test in tests))

    @property
    def computes(self) -> bool:
        """Whether the body can make numbers that are in none of its atoms."""
        tests = (test for test in self.body if isinstance(test, Builtin) and not test.implied)
        return any(test.operator in ("is", "between", "succ", DEFINE) for test in tests)

    @property
    def atoms(self) -> list[Atom]:
        """The atoms of the body, negated or not."""
        return [atom_of(literal) for literal in self.body if not isinstance(literal, Builtin)]


def atom_of(literal: Atom | Not) -> Atom:
    return cast(Atom, literal.goal) if isinstance(literal, Not) else literal


def helper_atom(owner: Atom, role: Role, number: int, variables: Iterable[Variable]) -> Atom:
    """An atom of a helper that serves the predicate of `owner`. Errors are reported at the place of `owner`."""
    return Atom(owner.predicate.helper(role, number), tuple(variables), owner.place)


def is_recursive(stratum: Collection[Predicate], rules: Mapping[Predicate, list[Rule]]) -> bool:
    return len(stratum) > 1 or any(
        atom.predicate == key for key in stratum for rule in rules[key] for atom in rule.atoms
    )


def missing(literal: Builtin | Not, known: Set[Variable]) -> list[Variable]:
    """The variables that must be bound before the literal can be decided, or can bind the rest."""
    if isinstance(literal, Not):
        return [variable for variable in variables_in(literal) if variable not in known]
    lacking = [[v for v in variables_in(argument) if v not in known] for argument in literal.arguments]
    if not literal.negated:
        if literal.operator in ("=", "succ") and not all(lacking):
            return []
        if literal.operator in ("is", "between", INVENT, DEFINE):
            lacking = lacking[1:]
    return [variable for each in lacking for variable in each]
