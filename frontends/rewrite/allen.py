"""Relations between two intervals by name: Allen's thirteen (1983), and the unions that constraints mostly need."""

from __future__ import annotations

from collections.abc import Callable

from lineagec.frontends.language import ALL, And, Atom, Builtin, Constant, Goal, Not, Operation, Or, Predicate

# The arguments are a, b, c, d, for the intervals [a, b) and [c, d).
_ONE_WAY = {
    ("before", "after"): "b < c",
    ("meets", "met_by"): "b =:= c",
    ("overlaps", "overlapped_by"): "a < c, c < b, b < d",
    ("starts", "started_by"): "a =:= c, b < d",
    ("during", "contains"): "c < a, b < d",
    ("finishes", "finished_by"): "c < a, b =:= d",
    ("equals", "equals"): "a =:= c, b =:= d",
    ("precedes", "follows"): "b =< c",
    ("within", "covers"): "c =< a, b =< d",
    ("intersects", "intersects"): "a < d, c < b",
}
RELATIONS = {
    name: [(order.index(left), sign, order.index(right)) for left, sign, right in map(str.split, tests.split(","))]
    for names, tests in _ONE_WAY.items()
    for name, order in zip(names, ("abcd", "cdab"), strict=True)
}
_OPPOSITES = {"disjoint": "intersects"}


def as_comparisons(goal: Goal, is_defined: Callable[[Predicate], bool], negated: bool = False) -> Goal:
    """The goal, or its negation, with comparisons in place of these relations.

    A predicate that the user defines hides the relation of the same name.
    """
    if isinstance(goal, Atom) and len(goal.arguments) == 4 and not goal.interval and not is_defined(goal.predicate):
        name, ends = goal.predicate.name, goal.arguments
        if relation := RELATIONS.get(_OPPOSITES.get(name, name)):
            tests = [(sign, (ends[left], ends[right])) for left, sign, right in relation]
            if negated == (name in _OPPOSITES):
                return And(tuple(Builtin(*test, goal.place) for test in tests))
            holds = Operation(ALL, tuple(Operation(*test) for test in tests))
            return Builtin("=:=", (holds, Constant("0")), goal.place)
    if isinstance(goal, Not) and not negated:
        return as_comparisons(goal.goal, is_defined, True)
    if isinstance(goal, Not):
        goal = as_comparisons(goal, is_defined)
    elif isinstance(goal, And | Or):
        goal = type(goal)(tuple(as_comparisons(inside, is_defined) for inside in goal.goals))
    return Not(goal) if negated else goal
