"""Turns clauses into flat rules. Helper predicates take over nested disjunctions, negations and coins."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count
from math import prod

from lineagec.frontends.language import (
    ALWAYS,
    ANY,
    HOLDS_IN_SQL,
    INVENT,
    KNOWN,
    LINE,
    MEMBER,
    NEVER,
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
    Place,
    Predicate,
    Rule,
    Sql,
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
# Cases for missing values take about 10 ms each, even if no value is missing. Past this many, a missing one is refused.
_MOST_CASES = 32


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
        if self._definitions.tables and (ways := _multiplied_out(goals) or _split_on_missing(goals, head.place)):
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


def _split_on_missing(goals: Sequence[Goal], place: Place) -> list[Goal]:
    """The same body in cases, in each of which a value is known, or is missing and no nested goal mentions it.

    A nested goal such as `s(B), \\+ u(A)` can hold where A is missing, but its helper would join with nothing.
    """
    cases, pending = list[Goal](), [goals]
    while pending and len(cases) < _MOST_CASES:
        body = pending.pop()
        if found := next(_optional_values(body), None):
            variable, source = found
            known = Builtin(KNOWN, (variable,), place)
            rest = [goal if goal is source else _if_missing(goal, variable) for goal in body]
            if NEVER not in rest:
                pending.append([*conjuncts(And(tuple(rest))), replace(known, negated=True)])
            pending.append([*body, known])
        elif body is not goals:
            cases.append(And(tuple(body)))
    if not pending:
        return cases
    refusal = "error('a value is missing, and this rule passes too many values to nested goals; split it')"
    guards = (Sql(f"if({{0}} IS NULL, {refusal}, true)", (variable,)) for variable, _ in _optional_values(goals))
    return [And((*goals, *(Builtin(HOLDS_IN_SQL, (guard,), place) for guard in guards)))]


def _optional_values(goals: Sequence[Goal]) -> Iterator[tuple[Variable, Goal]]:
    """Each variable that may be missing while a nested goal that mentions it holds, with the goal that binds it."""
    nested = [goal.goal if isinstance(goal, Not) else goal for goal in goals if isinstance(goal, Not | Or)]
    for variable in variables_in(*nested):
        sources = [goal for goal in goals if variable in bound_by(goal)]
        # After a join or a test the value is known, and in SQL a missing value matches itself.
        if len(sources) == 1 and not isinstance(sources[0], Builtin) and not variable.type:
            users = (goal for goal in nested if goal is not sources[0] and variable in variables_in(goal))
            if any(_if_missing(goal, variable) != NEVER for goal in users):
                yield variable, sources[0]


def _if_missing(goal: Goal, variable: Variable) -> Goal:
    """What is left of a goal where the variable has no value, so that its atoms and tests fail."""
    if variable not in variables_in(goal):
        return goal
    if isinstance(goal, Atom | Builtin):
        return ALWAYS if isinstance(goal, Builtin) and goal.negated else NEVER
    if isinstance(goal, Not):
        inside = _if_missing(goal.goal, variable)
        return ALWAYS if inside == NEVER else NEVER if inside == ALWAYS else Not(inside)
    neutral, deciding = (ALWAYS, NEVER) if isinstance(goal, And) else (NEVER, ALWAYS)
    parts = tuple(part for each in goal.goals if (part := _if_missing(each, variable)) != neutral)
    return deciding if deciding in parts else parts[0] if len(parts) == 1 else replace(goal, goals=parts)
