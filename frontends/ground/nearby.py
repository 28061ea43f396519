"""Restricts the constraints and weights to the groundings that can share tuples with a question.

The question is first instantiated without them, to see which tuples it needs. Each condition then gets a guard, which
holds for the values in the clusters of those tuples, and demand carries that guard down through the rules.
"""

from __future__ import annotations

from collections.abc import Callable
from copy import copy
from dataclasses import replace
from functools import cache

from lineagec.compiler.model.literals import Column, Ints, as_ints
from lineagec.frontends.language import GOAL, Atom, Constant, Not, Predicate, Rule, atom_of
from lineagec.frontends.rewrite import Link, RuleSet, find_links

from .clusters import cluster_values
from .instances import Instantiator
from .workspace import Workspace

# All the conditions on fewer rows than this are grounded in about the time that it takes to find the nearby ones.
MANY_ROWS = 50_000
# Once the clusters have one value for so many rows, little is left to save. The value is an estimate.
ROWS_FOR_A_VALUE = 10


def keep_nearby(
    ruleset: RuleSet, space: Workspace, instantiate: Callable[[RuleSet], tuple[Instantiator, list[Ints]]]
) -> dict[Predicate, Column] | None:
    """Guard the conditions of the rule set, and return the values of each guard that has any.

    `instantiate` grounds a rule set in the workspace, and gives the signed atoms that it asks about. If nothing would
    be gained, the result is None, and the rule set is as it was.
    """

    @cache
    def count_values(link: Link) -> int:
        table, position = ruleset.tables[link[0]], link[1]
        return int(space.rows(f"SELECT approx_count_distinct(a{position}) FROM {table.stored}")[0][0])

    sizes = ruleset.sizes()
    conditions = [*ruleset.violations, *ruleset.weights]
    rows = max((sizes.get(atom.predicate, 0) for rule in conditions for atom in rule.atoms), default=0)
    if rows < MANY_ROWS or not _names_a_constant(ruleset):
        return None
    if not (links := find_links(ruleset, count_values)) or not links.anchors:
        return None
    question = copy(ruleset)
    question.violations = [rule for rule in ruleset.violations if rule not in links.anchors]
    question.weights = [rule for rule in ruleset.weights if rule not in links.anchors]
    instances, signed = instantiate(question)
    seeds = _needed_leaves(instances, signed, {predicate for predicate, _ in links.domains})
    if (values := cluster_values(space, ruleset, links.domains, seeds, rows // ROWS_FOR_A_VALUE)) is None:
        return None

    def guarded(rule: Rule) -> Rule:
        if rule not in links.anchors:
            return rule
        variable, domain = links.anchors[rule]
        return replace(rule, body=(*rule.body, Atom(GOAL.helper("near", domain), (variable,), rule.head.place)))

    ruleset.violations, ruleset.weights = [*map(guarded, ruleset.violations)], [*map(guarded, ruleset.weights)]
    return {GOAL.helper("near", domain): cells for domain, cells in values.items()}


def _names_a_constant(ruleset: RuleSet) -> bool:
    """Without one, a question mostly reads its tables whole, and so meets all their conditions."""
    seen, rules = set[Predicate](), list(ruleset.answers)
    for rule in rules:
        literals = (atom_of(each) if isinstance(each, Not) else each for each in rule.body)
        if any(isinstance(term, Constant) for each in literals for term in each.arguments):
            return True
        new = {atom.predicate for atom in rule.atoms} - seen
        seen |= new
        rules += [each for predicate in new for each in ruleset.rules.get(predicate, ())]
    return bool(ruleset.ground)


def _needed_leaves(instances: Instantiator, signed: list[Ints], linked: set[Predicate]) -> dict[Predicate, Ints]:
    """The ids of the linked rows and coins that these atoms need.

    Ground clauses can tie any atoms together, so all that they derive, and all that they need, counts as needed.
    """
    ruleset, extents = instances.ruleset, instances.space.extents
    listed = {
        key: as_ints(atoms) for key, atoms in ruleset.listed.items() if key in linked and not extents[key].certain
    }
    roots = [*signed, *(2 * (instances.listed + atoms) for atoms in listed.values())]
    needed = instances.program.slice(instances.space.atom_count, roots)
    tossed = (coins.groundings.predicate for coins in instances.first_coin)
    keys = [key for key in (*ruleset.tables, *tossed) if key in linked and not extents[key].certain]
    return listed | {key: needed.needed_among(extents[key].first, extents[key].count) for key in keys}
