"""From a program and what is asked of it to the flat rules that are grounded."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from lineagec.frontends.language import Asked, Atom, Definitions, Program, Target, Timing, Variable
from lineagec.frontends.store import Relation

from .closures import rewrite_recursion
from .ontology import resolve_ontology
from .projection import project_early
from .rivals import separate_rivals
from .roots import add_roots
from .ruleset import RuleSet
from .stops import add_stops
from .time import lift_temporal_clauses, remove_time

# Each of these changes a RuleSet into an equivalent one, and does nothing to rules that it does not concern.
REWRITINGS = remove_time, resolve_ontology, rewrite_recursion, separate_rivals, project_early, add_stops


def rewrite(
    program: Program,
    relations: Mapping[str, Relation],
    goal: Asked,
    among: Sequence[Variable] = (),
    probes: Sequence[tuple[Atom, ...]] = (),
    timing: Timing | None = None,
) -> RuleSet:
    """Raises an error if the question uses a predicate that nothing defines."""
    atoms: list[int] = []
    if goal and not isinstance(goal, Target):
        program = program.copy()
        atoms = program.signed_atoms(goal)
    definitions, numbered = lift_temporal_clauses(Definitions(program, relations, goal), atoms)
    ruleset = RuleSet(definitions, timing or Timing())
    ruleset.numbered = numbered
    add_roots(ruleset, goal if goal is None or isinstance(goal, Target) else atoms, among, probes)
    for rewriting in REWRITINGS:
        rewriting(ruleset)
    return ruleset
