"""Turns clauses into flat rules. Helper predicates take over nested disjunctions, negations and coins."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import count
from math import prod

from lineagec.frontends.language import (
    ANY,
    INVENT,
    LINE,
    MEMBER,
    And,
    Atom,
    Builtin,
    Clause,
    Coins,
    Constant,
    Definitions,
    Goal,
    Literal,
    Not,
    Or,
    Predicate,
    Rule,
    Variable,
    bound_by,
    conjuncts,
    helper_atom,
    outside_negation,
    table_of,
    variables_in,
)

from .allen import as_comparisons

# A conjunction becomes one SQL join, and DuckDB limits the depth of a statement.
MAX_GOALS = 300
_MOST_WAYS = 256  # A body is multiplied out into at most this many rules, each of which is a join to run.


class Flattener:
    """`helpers` gathers the rules of the helper predicates, and `looked_up` the predicates that might be built in."""

    def __init__(self, definitions: Definitions) -> None:
        self.helpers: dict[Predicate, list[Rule]] = {}
        self.looked_up: set[Predicate] = set()
        self._definitions, self._numbers = definitions, count(1)

    def clause(self, clause: Clause) -> list[list[Rule]]:
        """The rules for each head."""
        first = clause.heads[0]
        if clause.unnamed or clause.conjoined:
            return self._ontology_rule(clause, clause.unnamed)
        if clause.reduction:
            return [[replace(rule, reduction=clause.reduction) for rule in self.rules(first.atom, clause.body)]]
        if not first.uncertain:
            return [self.rules(first.atom, clause.body)]
        parts = [part for head in clause.heads for part in (head.atom, head.probability)]
        variables = variables_in(*parts, *bound_by(clause.body))
        if table_of(clause):  # The member tells its probabilities, which would be a column each in every grounding.
            in_heads = {MEMBER, LINE, *variables_in(*(head.atom for head in clause.heads))}
            variables = [variable for variable in variables if variable in in_heads or not variable.parameter]
        groundings = self.helper(first.atom, variables, clause.body)
        coins = Coins(clause, groundings)
        return [[Rule(head.atom, (groundings,), (coins, index))] for index, head in enumerate(clause.heads)]

    def _ontology_rule(self, clause: Clause, unnamed: list[Variable]) -> list[list[Rule]]:
        """A helper holds where the body does, and invents the unnamed individuals.

        All the heads follow from it. A probability before the first head is that of the helper.
        """
        (first, *others), place = clause.heads, clause.place
        if any(head.negated for head in clause.heads) or any(head.uncertain for head in others):
            raise place.error("an ontology rule has plain atoms in its head, and a probability only before the first")
        for variable in variables_in(clause.body, first.probability):
            if variable in unnamed:
                raise place.error(f"!{variable} is a new individual, so {variable} cannot be in the body too")
        shared = [variable for variable in variables_in(*(h.atom for h in clause.heads)) if variable not in unnamed]
        cause = helper_atom(replace(first.atom, place=place), "auxiliary", next(self._numbers), shared)
        (self.helpers[cause.predicate],) = self.clause(Clause((replace(first, atom=cause),), clause.body, place))
        if unnamed:
            tags = {variable: Constant(str(next(self._numbers))) for variable in unnamed}
            inventions = (Builtin(INVENT, (variable, tag, *shared), place) for variable, tag in tags.items())
            cause = self.helper(cause, [*shared, *unnamed], And((cause, *inventions)))
        return [[Rule(head.atom, (cause,))] for head in clause.heads]

    def rules(self, head: Atom, body: Goal) -> list[Rule]:
        """One rule for each alternative of the body."""
        body = as_comparisons(body, self._is_defined)
        if isinstance(body, Or):
            return [rule for goal in body.goals for rule in self.rules(head, goal)]
        goals = list(conjuncts(body))
        if len(goals) > MAX_GOALS:
            raise head.place.error(f"this rule passes the limit of {MAX_GOALS} goals in a conjunction; split it")
        if self._definitions.tables and (ways := _multiplied_out(goals)):
            return [rule for way in ways for rule in self.rules(head, way)]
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
        head = helper_atom(owner, "auxiliary", next(self._numbers), variables)
        self.helpers[head.predicate] = self.rules(head, body)
        return head

    def _is_defined(self, predicate: Predicate) -> bool:
        self.looked_up.add(predicate)
        return self._definitions.defines(predicate)

    def _negation(self, owner: Atom, goal: Goal, outside: set[Variable]) -> Literal:
        """A variable that occurs only under negations is existential in each of them."""
        local = [variable for variable in variables_in(goal) if variable not in outside]
        if isinstance(goal, Builtin) and not local:
            return replace(goal, negated=True)
        if isinstance(goal, Atom) and not goal.interval:
            temporal = goal.predicate in self._definitions.temporal
            fixed = not temporal and self._definitions.is_fixed(goal.predicate)
            if fixed and all(goal.arguments.count(variable) == 1 for variable in local):
                return Not(replace(goal, arguments=tuple(ANY if term in local else term for term in goal.arguments)))
            if (temporal or self._definitions.is_set(goal.predicate)) and not local:
                return Not(goal)
        return Not(self.helper(owner, [variable for variable in variables_in(goal) if variable in outside], goal))


def _multiplied_out(goals: Sequence[Goal]) -> list[Goal]:
    """The same body without the first disjunction that has an alternative which ignores a value from an atom.

    That value may be missing. The alternative must hold all the same, but a call of a helper would join with nothing.
    """
    given = set(variables_in(*(goal for goal in goals if isinstance(goal, Atom))))

    def is_uneven(goal: Goal) -> bool:
        passed = given.intersection(variables_in(goal))
        return isinstance(goal, Or) and not all(passed.issubset(variables_in(each)) for each in goal.goals)

    ways = prod(len(goal.goals) for goal in goals if isinstance(goal, Or) and is_uneven(goal))
    for index, goal in enumerate(goals):
        before, after = goals[:index], goals[index + 1 :]
        if isinstance(goal, Or) and is_uneven(goal) and ways <= _MOST_WAYS:
            return [And((*before, each, *after)) for each in goal.goals]
        if isinstance(goal, Not) and isinstance(goal.goal, Or) and is_uneven(goal.goal):
            return [And((*before, *map(Not, goal.goal.goals), *after))]
    return []
