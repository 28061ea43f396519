"""Turns clauses into flat rules. Helper predicates take over nested disjunctions, negations and coins."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import count

from lineagec.frontends.language.flat import INVENT, Coins, Literal, Rule, helper_atom
from lineagec.frontends.language.syntax import (
    ANY,
    And,
    Atom,
    Builtin,
    Clause,
    Constant,
    Goal,
    Not,
    Or,
    Term,
    Variable,
    variables_in,
)

MAX_GOALS = 300


class Flattener:
    """`helpers` gathers the rules of the helper predicates.

    `is_fixed` tells the predicates that are given as certain facts, and `is_set` those that list no atom twice.
    """

    def __init__(self, is_fixed: Callable[[str], bool], is_set: Callable[[str], bool]) -> None:
        self.helpers: dict[str, list[Rule]] = {}
        self._is_fixed, self._is_set = is_fixed, is_set
        self._numbers = count(1)

    def clause(self, clause: Clause) -> list[list[Rule]]:
        """The rules for each head."""
        first = clause.heads[0]
        unnamed = [term for head in clause.heads for term in head.atom.arguments if _is_existential(term)]
        if unnamed or clause.conjoined:
            return self._ontology_rule(clause, variables_in(*unnamed))
        if not first.uncertain:
            return [self.rules(first.atom, clause.body)]
        parts = [part for head in clause.heads for part in (head.atom, head.probability)]
        groundings = self.helper(first.atom, variables_in(*parts, *bound_by(clause.body)), clause.body)
        coins = Coins(clause, groundings)
        return [[Rule(head.atom, (groundings,), (coins, index))] for index, head in enumerate(clause.heads)]

    def _ontology_rule(self, clause: Clause, unnamed: list[Variable]) -> list[list[Rule]]:
        """The body triggers one invention, from which all the heads follow. A probability is that of the trigger."""
        (first, *others), place = clause.heads, clause.place
        if any(head.negated for head in clause.heads) or any(head.uncertain for head in others):
            raise place.error("an ontology rule has plain atoms in its head, and a probability only before the first")
        for variable in variables_in(clause.body, first.probability):
            if variable in unnamed:
                raise place.error(f"!{variable} is a new individual, so {variable} cannot be in the body too")
        shared = [variable for variable in variables_in(*(h.atom for h in clause.heads)) if variable not in unnamed]
        cause = helper_atom(first.atom.predicate, str(next(self._numbers)), shared, place)
        (self.helpers[cause.predicate],) = self.clause(Clause((replace(first, atom=cause),), clause.body, place))
        if unnamed:
            tags = {variable: Constant(str(next(self._numbers))) for variable in unnamed}
            inventions = (Builtin(INVENT, (variable, tag, *shared), place) for variable, tag in tags.items())
            cause = self.helper(cause, [*shared, *unnamed], And((cause, *inventions)))
        return [[Rule(head.atom, (cause,))] for head in clause.heads]

    def rules(self, head: Atom, body: Goal) -> list[Rule]:
        """One rule for each alternative of the body."""
        if isinstance(body, Or):
            return [rule for goal in body.goals for rule in self.rules(head, goal)]
        goals = list(_conjuncts(body))
        if len(goals) > MAX_GOALS:
            raise head.place.error(f"this rule passes the limit of {MAX_GOALS} goals in a conjunction; split it")
        literals: list[Literal] = []
        for index, goal in enumerate(goals):
            if isinstance(goal, Atom | Builtin):
                literals.append(goal)
                continue
            others = goals[:index] + goals[index + 1 :]
            outside = set(variables_in(head, *outside_negation(And(tuple(others)))))
            if isinstance(goal, Not):
                literals.append(self._negation(head, goal.goal, outside))
            else:
                outside |= set(variables_in(*others)) & set(bound_by(goal))
                literals.append(self.helper(head, [v for v in variables_in(goal) if v in outside], goal))
        return [Rule(head, tuple(literals))]

    def helper(self, owner: Atom, variables: list[Variable], body: Goal) -> Atom:
        """A new atom over these variables, which holds when the body does."""
        head = helper_atom(owner.predicate, str(next(self._numbers)), variables, owner.place)
        self.helpers[head.predicate] = self.rules(head, body)
        return head

    def _negation(self, owner: Atom, goal: Goal, outside: set[Variable]) -> Literal:
        """A variable that occurs only under negations is existential in each of them."""
        local = [variable for variable in variables_in(goal) if variable not in outside]
        if isinstance(goal, Builtin) and not local:
            return replace(goal, negated=True)
        if isinstance(goal, Atom):
            if self._is_fixed(goal.predicate) and all(goal.arguments.count(variable) == 1 for variable in local):
                return Not(replace(goal, arguments=tuple(ANY if term in local else term for term in goal.arguments)))
            if self._is_set(goal.predicate) and not local:
                return Not(goal)
        return Not(self.helper(owner, [variable for variable in variables_in(goal) if variable in outside], goal))


def _is_existential(term: Term) -> bool:
    return isinstance(term, Variable) and term.existential


def _conjuncts(goal: Goal) -> Iterator[Atom | Builtin | Not | Or]:
    if isinstance(goal, And):
        for inside in goal.goals:
            yield from _conjuncts(inside)
    else:
        yield goal


def outside_negation(goal: Goal) -> list[Variable]:
    if isinstance(goal, And | Or):
        return variables_in(*(variable for inside in goal.goals for variable in outside_negation(inside)))
    return [] if isinstance(goal, Not) else variables_in(goal)


def bound_by(goal: Goal) -> list[Variable]:
    """The variables that have a value whichever way the goal holds."""
    if isinstance(goal, And):
        return variables_in(*(variable for inside in goal.goals for variable in bound_by(inside)))
    if isinstance(goal, Or):
        first, *others = [bound_by(inside) for inside in goal.goals] or [[]]
        return [variable for variable in first if all(variable in other for other in others)]
    return outside_negation(goal)
