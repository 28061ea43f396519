"""Unfolds a goal into a union of conjunctive queries over independent rows, or says why it is none."""

from __future__ import annotations

from itertools import chain, product
from math import prod

from lineagec.frontends.language import (
    KNOWN,
    And,
    Atom,
    Builtin,
    Definitions,
    Goal,
    Not,
    Or,
    Predicate,
    Target,
    Term as Written,
    Variable,
    atoms_in,
    outside_negation,
    substituted,
    variables_in,
)

from .queries import BoundVariable, Outside, Subgoal, Term

# Unfolding can grow exponentially, and it runs before every query. Past these sizes, which are estimates, the query is
# compiled without analysis.
_MAX_CONJUNCTIONS, _MAX_SUBGOALS, _MAX_DEPTH, _MAX_CALLS = 256, 40, 40, 400


def conjunctions_of(definitions: Definitions, target: Target) -> list[list[Subgoal]]:
    """The goal as a union of conjunctions, in which the variables that the answers show are parameters."""
    if definitions.obstacle:
        raise Outside(definitions.obstacle)
    if target.bag or any(atom.row for atom in atoms_in(target.goal)):
        raise Outside("it counts rows")
    if definitions.has_time(target.goal):
        raise Outside("it has valid time")
    sources = definitions.sources(target.goal)
    for predicate in sorted(sources & definitions.exclusive):
        raise Outside(f"the alternatives of {predicate.name} exclude each other")
    for predicate in sorted(sources & definitions.sources(*definitions.forbidden)):
        raise Outside(f"evidence or constraints make the rows of {predicate.name} depend on each other")
    solved = (_solved(each, target.shown) for each in _Unfolder(definitions).alternatives(target.goal, 0))
    kept = (_without_null_tests(definitions, each) for each in solved if each is not None)
    return [[_subgoal(definitions, goal, each, target.shown) for goal in each] for each in kept]


def _without_null_tests(definitions: Definitions, goals: list[Goal]) -> list[Goal]:
    """A join in SQL says that its columns are not NULL, and only tables without missing values are lifted."""
    cells = variables_in(*(goal for goal in goals if isinstance(goal, Atom) and goal.predicate in definitions.tables))
    tests = (goal for goal in goals if isinstance(goal, Builtin) and goal.operator == KNOWN)
    implied = [test for test in tests if test.arguments[0] in cells or not variables_in(test)]
    return [goal for goal in goals if goal not in implied]


def as_goal(subgoal: Subgoal, target: Target) -> Goal:
    """The subgoal as a rule would say it."""
    terms = tuple(term.variable if isinstance(term, BoundVariable) else term for term in subgoal.terms)
    if isinstance(subgoal.symbol, Predicate):
        return Atom(subgoal.symbol, terms, target.place)
    return substituted(subgoal.symbol, {Variable(str(position)): term for position, term in enumerate(terms)})


class _Unfolder:
    def __init__(self, definitions: Definitions) -> None:
        self.definitions, self.calls = definitions, 0

    def alternatives(self, goal: Goal, depth: int) -> list[list[Goal]]:
        if isinstance(goal, And):
            parts = [self.alternatives(inside, depth) for inside in goal.goals]
            longest = sum(max(map(len, part), default=0) for part in parts)
            if prod(map(len, parts)) > _MAX_CONJUNCTIONS or longest > _MAX_SUBGOALS:
                raise Outside("the query is too large to analyse")
            return [list(chain(*choice)) for choice in product(*parts)]
        if isinstance(goal, Or):
            return [each for inside in goal.goals for each in self.alternatives(inside, depth)]
        if isinstance(goal, Builtin) or not self.definitions.sources(goal):
            return [[goal]]
        if isinstance(goal, Not):
            raise Outside(f"it negates {next(a for a in atoms_in(goal) if self.definitions.sources(a))}")
        return self._call(goal, depth)

    def _call(self, atom: Atom, depth: int) -> list[list[Goal]]:
        definitions, predicate, name = self.definitions, atom.predicate, atom.predicate.name
        if atom.row or definitions.reduces(predicate):
            raise Outside("it has an aggregate or a rank")
        if definitions.uncertain.isdisjoint(definitions.below(predicate)):  # then its atoms are independent
            return [[atom]]
        self.calls += 1
        if depth > _MAX_DEPTH or self.calls > _MAX_CALLS or len(definitions.rules(predicate)) > _MAX_CONJUNCTIONS:
            raise Outside("the query is too large to analyse")
        if definitions.is_recursive(predicate):
            raise Outside(f"{name} is recursive")
        if predicate in definitions.tables or predicate in definitions.facts:
            raise Outside(f"{name} has both rows and rules")
        if not definitions.is_view(predicate):
            raise Outside(f"a rule for {name} has an uncertain body, and a probability or a negation in its head")
        return self.alternatives(And((Or(tuple(definitions.unfold(atom))),)), depth + 1)


def _solved(goals: list[Goal], shown: tuple[Variable, ...]) -> list[Goal] | None:
    """The goals after substituting for each equation that binds a hidden variable, or None if an equation says that two
    different names are equal.
    """
    for position, goal in enumerate(goals):
        if isinstance(goal, Builtin) and goal.operator == "=" and not goal.negated:
            left, right = goal.arguments
            rest = goals[:position] + goals[position + 1 :]
            for one, other in (left, right), (right, left):
                if isinstance(one, Variable) and one not in shown and isinstance(other, Written):
                    return _solved([substituted(each, {one: other}) for each in rest], shown)
            if left != right and all(str(side)[0].islower() and not variables_in(side) for side in goal.arguments):
                return None
    return goals


def _subgoal(definitions: Definitions, goal: Goal, conjunction: list[Goal], shown: tuple[Variable, ...]) -> Subgoal:
    def term(written: Written) -> Term:
        return BoundVariable(written) if isinstance(written, Variable) and written in shown else written

    if isinstance(goal, Atom) and definitions.sources(goal):
        return Subgoal(goal.predicate, tuple(map(term, goal.arguments)))
    outer = [*shown, *outside_negation(And(tuple(conjunction)))]  # any other variable is local to a negation
    variables = [variable for variable in variables_in(goal) if variable in outer]
    numbered = substituted(goal, {variable: Variable(str(position)) for position, variable in enumerate(variables)})
    return Subgoal(numbered, tuple(map(term, variables)))
