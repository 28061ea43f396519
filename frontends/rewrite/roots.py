"""States a question as root rules: its answers, its conditions, and the lookups of ground atoms."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from lineagec.frontends.language import (
    ALWAYS,
    AMONG,
    FALSE,
    GOAL,
    TRUE,
    And,
    Atom,
    Builtin,
    Constraint,
    EvidenceStatement,
    Goal,
    Not,
    Place,
    Query,
    Rule,
    Target,
    Variable,
    WorldWeight,
    bound_by,
    variables_in,
)

from .ruleset import RuleSet


def add_roots(
    ruleset: RuleSet, goal: Target | list[int] | None, among: Sequence[Variable], probes: Sequence[tuple[Atom, ...]]
) -> None:
    """Ask a goal, or signed atoms of the listing, or else the program's own queries, and reach all that they need."""
    statements, listing = ruleset.definitions.statements, ruleset.listing
    if isinstance(goal, Target):
        ruleset.answers = [_goal_rule(ruleset, goal, among)]
    elif goal is not None:
        ruleset.ground = goal
    else:
        ruleset.answers = [_query_rule(ruleset, each) for each in statements if isinstance(each, Query)]
        ruleset.ground = list(dict.fromkeys(listing.queries))
    constraints = [each for each in statements if isinstance(each, Constraint)]
    constraints += [c for each in statements if isinstance(each, EvidenceStatement) for c in _as_constraints(each)]
    for constraint in constraints:
        ruleset.violations += ruleset.flattener.rules(Atom(GOAL, (), constraint.place), constraint.body)
    ruleset.weights = [_weight_rule(ruleset, each) for each in statements if isinstance(each, WorldWeight)]
    ruleset.probes = [Rule(Atom(GOAL, (), atoms[0].place), atoms) for atoms in probes]
    signed = [*ruleset.ground, *(each for each, _ in listing.evidence)]
    ruleset.reach([atom for rule in ruleset.roots for atom in rule.atoms], [each >> 1 for each in signed])
    for predicate, numbers in ruleset.asked.items():
        atom = Atom.general(predicate, Place(*listing.first_seen[numbers[0]]))
        asked = replace(atom, predicate=predicate.helper("asked"))
        ruleset.lookups.append(Rule(asked, (asked, atom)))


def _goal_rule(ruleset: RuleSet, target: Target, among: Sequence[Variable]) -> Rule:
    """The variables `among` take their values from the predicate AMONG."""
    head, goal = target.atom or Atom(GOAL, target.shown, target.place), target.goal
    for variable in among:
        if variable not in target.shown:
            raise target.place.error(f"there are values for {variable}, which is not a variable of this goal")
    if target.bag:
        return ruleset.flattener.rules(replace(head, predicate=head.predicate.helper("query")), goal)[0]
    if among:
        goal = And((Atom(AMONG, tuple(among), target.place), goal))
    return Rule(replace(head, predicate=head.predicate.helper("query")), (_as_set(ruleset, head, goal),))


def _weight_rule(ruleset: RuleSet, statement: WorldWeight) -> Rule:
    """Each grounding of the statement must count once, even if several rows or alternatives give it."""
    place, weight = statement.place, Variable("_#weight")
    owner = Atom(GOAL, tuple(bound_by(statement.body)), place)
    (rule,) = ruleset.flattener.rules(owner, And((statement.body, Builtin("is", (weight, statement.weight), place))))
    body = (_as_set(ruleset, each, each) if isinstance(each, Atom) else each for each in rule.body)
    return Rule(Atom(GOAL, (weight,), place), tuple(body))


def _as_set(ruleset: RuleSet, head: Atom, goal: Goal) -> Atom:
    """An atom that has each binding of the head's variables once, and holds when the goal does."""
    shown = variables_in(head)
    if isinstance(goal, Atom) and variables_in(goal) == shown and ruleset.definitions.is_set(goal.predicate):
        return goal
    return ruleset.flattener.helper(head, shown, goal)


def _query_rule(ruleset: RuleSet, query: Query) -> Rule:
    """The head only names the answers, as `p(...)` or `\\+p(...)`. Its role keeps it apart from the rules for p."""
    atom, flattener = query.atom, ruleset.flattener
    chosen = [variable for variable in variables_in(atom) if variable in bound_by(query.body)]
    choice = () if query.body == ALWAYS else (flattener.helper(atom, chosen, query.body),)
    found = _as_set(ruleset, atom, atom)
    named = atom.predicate._replace(name="\\+" * query.negated + atom.predicate.name)
    head = replace(atom, predicate=named.helper("query"))
    if not query.negated:
        return Rule(head, (*choice, found))
    return Rule(head, (*choice, Not(found)) if chosen == variables_in(atom) else (*choice, found, Not(found)))


def _as_constraints(evidence: EvidenceStatement) -> list[Constraint]:
    atom, truth, place = evidence.atom, evidence.truth, evidence.atom.place
    if truth != FALSE:
        for variable in variables_in(atom):
            if variable not in bound_by(evidence.body):
                raise place.error(f"evidence is about ground atoms, and nothing gives the variable {variable} a value")
    cases: dict[object, Goal] = {TRUE: Not(atom), FALSE: atom}
    if truth in cases:
        return [Constraint(And((evidence.body, cases[truth])), place)]
    is_true, is_false = (Builtin("=", (truth, value), place) for value in (TRUE, FALSE))
    neither = And(tuple(Builtin("\\=", (truth, value), place) for value in (TRUE, FALSE)))
    branches = And((is_true, Not(atom))), And((is_false, atom)), neither
    return [Constraint(And((evidence.body, branch)), place) for branch in branches]
