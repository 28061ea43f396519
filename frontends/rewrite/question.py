"""A question as rules: its answers, its conditions, and the lookups of ground atoms."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from lineagec.frontends.language.flat import Rule, helper_atom
from lineagec.frontends.language.program import Program
from lineagec.frontends.language.statements import FALSE, TRUE, read_goal
from lineagec.frontends.language.syntax import (
    ALWAYS,
    And,
    Atom,
    Builtin,
    Constraint,
    Evidence,
    Goal,
    Not,
    Place,
    Query,
    Variable,
    WorldWeight,
    variables_in,
)
from lineagec.frontends.store import Relation

from .flatten import bound_by, outside_negation
from .ruleset import AMONG, RuleSet


@dataclass(frozen=True)
class Question:
    """The rules are roots: their heads are never derived, and only say what to show.

    Each grounding of an `answers` rule is an answer, with the lineage of the last literal; the literals before it
    only choose the answers. A grounding of a `violations` rule must not hold. `ground` has signed atoms of the listing.
    """

    ruleset: RuleSet
    answers: Sequence[Rule]
    ground: Sequence[int]
    violations: Sequence[Rule]
    lookups: Sequence[Rule]
    probes: Sequence[Rule] = ()
    weights: Sequence[Rule] = ()  # the head of each has the weight

    @property
    def roots(self) -> list[Rule]:
        return [*self.answers, *self.violations, *self.lookups, *self.probes, *self.weights]


def pose(
    program: Program,
    relations: Mapping[str, Relation],
    goal: str | Sequence[str] | None,
    among: Sequence[str] = (),
    probes: Sequence[tuple[Atom, ...]] = (),
    ruleset: RuleSet | None = None,
) -> Question:
    """Ask a goal, or some ground atoms, or else the program's own queries. The variables of the goal that are named in
    `among` take their values from the predicate AMONG."""
    atoms = [] if goal is None or isinstance(goal, str) else [program.signed_atom(text) for text in goal]
    ruleset = ruleset or RuleSet(program, relations)
    if isinstance(goal, str):
        answers, ground = [_goal_rule(ruleset, *read_goal(goal), among)], atoms
    elif goal is not None:
        answers, ground = [], atoms
    else:
        answers = [_query_rule(ruleset, each) for each in program.statements if isinstance(each, Query)]
        ground = list(dict.fromkeys(program.listing.queries))
    constraints = [each for each in program.statements if isinstance(each, Constraint)]
    constraints += [c for each in program.statements if isinstance(each, Evidence) for c in _as_constraints(each)]
    violations = [
        rule
        for constraint in constraints
        for rule in ruleset.flattener.rules(Atom("/0", (), constraint.place), constraint.body)
    ]
    weights = [_weight_rule(ruleset, each) for each in program.statements if isinstance(each, WorldWeight)]
    signed = [*ground, *(each for each, _ in program.listing.evidence)]
    probing = [Rule(Atom("/0", (), atoms[0].place), atoms) for atoms in probes]
    called = [atom for rule in answers + violations + probing + weights for atom in rule.atoms]
    ruleset.reach(called, [each >> 1 for each in signed])
    lookups = []
    for predicate, numbers in ruleset.asked.items():
        atom = ruleset.general_atom(predicate, Place(*program.listing.first_seen[numbers[0]]))
        lookups.append(Rule(Atom("/0", (), atom.place), (replace(atom, predicate=f"{predicate}#asked"), atom)))
    return Question(ruleset, answers, ground, violations, lookups, probing, weights)


def _goal_rule(ruleset: RuleSet, goal: Goal, place: Place, among: Sequence[str]) -> Rule:
    """Variables whose names start with an underscore are not shown."""
    shown = [variable for variable in outside_negation(goal) if not variable.name.startswith("_")]
    head = helper_atom("/0", "goal", shown, place)
    for name in among:
        if Variable(name) not in shown:
            raise place.error(f"there are values for {name}, which is not a variable of this goal")
    if among:
        goal = And((Atom(AMONG, tuple(map(Variable, among)), place), goal))
    return Rule(head, (_as_set(ruleset, head, goal),))


def _weight_rule(ruleset: RuleSet, statement: WorldWeight) -> Rule:
    """A rule with exactly one grounding for each of the statement's, however often a row or an alternative gives it."""
    place, weight = statement.place, Variable("_#weight")
    owner = Atom("/0", tuple(bound_by(statement.body)), place)
    (rule,) = ruleset.flattener.rules(owner, And((statement.body, Builtin("is", (weight, statement.weight), place))))
    body = (_as_set(ruleset, each, each) if isinstance(each, Atom) else each for each in rule.body)
    return Rule(Atom("/0", (weight,), place), tuple(body))


def _as_set(ruleset: RuleSet, head: Atom, goal: Goal) -> Atom:
    """An atom that has each binding of the head's variables once, and holds when the goal does."""
    shown = variables_in(head)
    if isinstance(goal, Atom) and variables_in(goal) == shown and ruleset.is_set(goal.predicate):
        return goal
    return ruleset.flattener.helper(head, shown, goal)


def _query_rule(ruleset: RuleSet, query: Query) -> Rule:
    """The head has a name of its own, `\\+p` for a negation, so that it is not taken for a rule of the predicate."""
    atom, flattener = query.atom, ruleset.flattener
    chosen = [variable for variable in variables_in(atom) if variable in bound_by(query.body)]
    choice = () if query.body == ALWAYS else (flattener.helper(atom, chosen, query.body),)
    found = _as_set(ruleset, atom, atom)
    head = replace(atom, predicate="\\+" * query.negated + f"{atom.predicate}#query")
    if not query.negated:
        return Rule(head, (*choice, found))
    return Rule(head, (*choice, Not(found)) if chosen == variables_in(atom) else (*choice, found, Not(found)))


def _as_constraints(evidence: Evidence) -> list[Constraint]:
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
