"""Grounds a question: from rules and tables to lineage.

    rewrite ─ restrict ─ discover ─ instantiate ─ slice ─ leaves ─ solve

Rewriting and restricting work on flat rules alone. SQL then finds the possible atoms and the ground rules, and the
rest works on arrays.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from lineagec.compiler.errors import Error
from lineagec.compiler.limits import current, limited
from lineagec.compiler.model.builder import Builder
from lineagec.compiler.model.literals import Column, Ints
from lineagec.frontends.language import AMONG, Asked, Atom, Predicate, Program, Target, Timing, Variable
from lineagec.frontends.rewrite import RuleSet, restrict, rewrite, stop_at_first_hits
from lineagec.frontends.store import Relation, Spelt, Store

from .assembly import CyclicNegation, Slice
from .conditions import Conditions
from .discovery import TooManyAtoms, can_fire, infer_sorts
from .grounding import Grounding
from .instances import Instantiator
from .leaves import Leaves, as_views_of, coin_leaves, distinct, listed_leaves, table_leaves
from .nearby import keep_nearby
from .outputs import AtomAnswers, GoalAnswers
from .padding import refuse_padded_codes
from .probes import Probes
from .timed_answers import TimedAnswers, has_pieces
from .values import Sort
from .weights import Factors
from .workspace import Workspace

# The atoms that an error lists, so that it stays a few lines long.
_SHOWN_OF_A_CYCLE = 12
# A closure with more atoms for each row than this, beyond a few, is given up for walks that stop at their first hit.
# Higher values waste more before giving up, and lower ones lose the sharing in large clusters. They are estimates.
_ATOMS_A_ROW, _FEW_ATOMS = 30, 100_000


def ground(
    program: Program,
    store: Store,
    goal: Asked = None,
    *,
    among: Mapping[Variable, ArrayLike] | None = None,
    probes: Sequence[tuple[Atom, ...]] = (),
    start: float | None = None,
    timing: Timing | None = None,
    relations: Mapping[str, Relation] | None = None,
    only_nearby: bool = False,
) -> Grounding:
    """The lineage of a goal's answers, of a list of ground atoms (one answer each, in order), or else of the
    program's queries, with its evidence and constraints as conditions.

    `among` restricts some variables of a goal to the rows of these columns, before anything else is read.
    Each of `probes` is a conjunction of derived atoms, whose groundings come back in `probed`.
    `start` is the probability of whatever is to be learned and has none; without it, that is an error.
    `relations` stands in for those of the store. With `only_nearby`, conditions that no answer meets may be left out.
    """
    ruleset = rewrite(program, relations or store.relations, goal, list(among or ()), probes, timing)
    sources = [*ruleset.definitions.program.sources, *([goal.place.source] if isinstance(goal, Target) else ())]
    stopped, closures = stop_at_first_hits(ruleset)
    sizes = ruleset.sizes() if closures else {}
    most_atoms = {key: _ATOMS_A_ROW * sizes[key] + _FEW_ATOMS for key in closures}

    def attempt(ruleset: RuleSet, most_atoms: dict[Predicate, int]) -> Grounding:
        space = Workspace(store.connection)
        space.most_atoms = most_atoms
        with space.within_limits():
            refuse_padded_codes(sources, ruleset.tables.values(), space)
            if among and (bindings := space.bindings([np.asarray(cells) for cells in among.values()])).count:
                space.extents[AMONG] = bindings
            guards = _guards(ruleset, store, goal) if only_nearby else None
            space.extents |= {predicate: space.bindings([cells]) for predicate, cells in (guards or {}).items()}
            return replace(_ground(Instantiator(space, ruleset), store, goal, start), is_partial=guards is not None)

    with limited("grounding"):
        try:  # A whole closure is shared by all who call it, so it is better than their own walks while it is small.
            grounding = attempt(ruleset, most_atoms)
        except TooManyAtoms:
            grounding = attempt(stopped, {})
        if ruleset.timing.coalesce:
            from .time import coalesced

            return coalesced(grounding)
        return grounding


def argument_sorts(program: Program, store: Store, target: Target) -> list[Sort]:
    """The sort of each column of a goal's answers. No rule is grounded for it."""
    ruleset = rewrite(program, store.relations, target)
    instances = Instantiator(Workspace(store.connection), ruleset)
    _add_given(instances)
    asked = ruleset.answers[0].positives[0].predicate
    sorts = infer_sorts([rule for each in ruleset.rules.values() for rule in each], instances.space.extents)
    found = sorts.get(asked) or (extent.sorts if (extent := instances.space.extents.get(asked)) else ())
    doubted = (
        replace(sort, spellings=frozenset([Spelt(sort.column or target.text, "", doubt=sort.doubt)]))
        if sort.doubt
        else sort
        for sort in found[: len(target.shown)]
    )
    return [*doubted] or [Sort("text")] * len(target.shown)


def _guards(ruleset: RuleSet, store: Store, goal: Asked) -> dict[Predicate, Column] | None:
    space = Workspace(store.connection)

    def instantiate(question: RuleSet) -> tuple[Instantiator, list[Ints]]:
        instances = Instantiator(space, question)
        return instances, [signed for part in _instantiate(instances, goal) for signed in part.signed]

    with space.within_limits():
        return keep_nearby(ruleset, space, instantiate)


def _instantiate(
    instances: Instantiator, goal: Asked
) -> tuple[GoalAnswers | AtomAnswers | TimedAnswers, Conditions, Factors, Probes]:
    """Fill the ground program, and return the parts of the question that read it."""
    space, ruleset = instances.space, instances.ruleset
    rules = restrict(ruleset)
    _add_given(instances)
    instances.add_listing()
    instances.add_rules(rules)
    for rule in ruleset.violations:
        if can_fire(rule, space.extents):
            instances.check_arithmetic(rule)
    answers = _answers(instances, goal)
    return answers, Conditions(instances), Factors(ruleset.weights, instances), Probes(ruleset.probes, space)


def _ground(instances: Instantiator, store: Store, goal: Asked, start: float | None) -> Grounding:
    space, ruleset = instances.space, instances.ruleset
    answers, conditions, factors, probes = _instantiate(instances, goal)
    signed = [*answers.signed, *conditions.signed, *factors.signed, *probes.signed]
    needed = instances.program.slice(space.atom_count, signed)
    builder = Builder()
    leaves = _add_leaves(builder, needed, instances, store, start)
    try:
        needed.solve(builder, current().budget())
    except CyclicNegation as cycle:
        raise _cycle_error(cycle.atoms, instances) from None
    names, roots, columns = answers.finish(needed, builder)
    hard = conditions.finish(needed, builder)
    soft = factors.finish(needed, builder, leaves, hard)
    probed = probes.finish(needed, builder)
    steps = instances.reducer.sampling.finish(builder)
    lineage = builder.finish(names, roots, np.append(hard, soft))
    leaves = as_views_of(leaves, lineage.tuples)
    if any(each.table is None for each in leaves):
        lineage = replace(lineage, tuples=replace(lineage.tuples, names=distinct(lineage.variables)))

    def describe(position: int) -> str:
        return conditions.describe(position) if position < len(hard) else factors.describe(position - len(hard))

    predicates = frozenset(predicate for predicate in ruleset.read if predicate.role is None)
    relations = frozenset(table.name for table in ruleset.tables.values())
    return Grounding(lineage, columns, leaves, describe, probed, factors.log_normaliser, predicates, relations, steps)


def _answers(instances: Instantiator, goal: Asked) -> GoalAnswers | AtomAnswers | TimedAnswers:
    rules = instances.ruleset.answers
    target = goal if isinstance(goal, Target) and goal.atom is None else None
    named_in_time = target is None and (instances.ruleset.timing or any(rule.head.interval for rule in rules))
    if named_in_time or any(map(has_pieces, rules)):
        return TimedAnswers(instances, target)
    return AtomAnswers(instances, rules) if target is None else GoalAnswers(rules[0], target, instances)


def _add_given(instances: Instantiator) -> None:
    space, ruleset, texts = instances.space, instances.ruleset, instances.ruleset.listing.atoms
    for predicate, table in ruleset.tables.items():
        space.add_table(predicate, table)
    for predicate, atoms in ruleset.listed.items():
        space.add_atoms(predicate, [texts[a] for a in atoms], atoms, instances.listed, ruleset.is_fixed(predicate))
    for predicate, atoms in ruleset.asked.items():
        space.add_atoms(predicate.helper("asked"), [texts[a] for a in atoms], atoms, instances.asked, False)


def _add_leaves(
    builder: Builder, needed: Slice, instances: Instantiator, store: Store, start: float | None
) -> list[Leaves]:
    space, ruleset, listing = instances.space, instances.ruleset, instances.ruleset.listing
    found: list[tuple[int, Leaves]] = []
    for predicate, table in ruleset.tables.items():
        first = space.extents[predicate].first
        if table.uncertain and len(ids := needed.needed_among(first, table.id_end)):
            found.append((first, table_leaves(store, table.name, ids, start)))
    if len(ids := needed.needed_among(instances.coins, len(listing.heads))):
        found.append((instances.coins, listed_leaves(space, listing, ids, start)))
    for coins, first in instances.first_coin.items():
        count = space.extents[coins.groundings.predicate].count * len(coins.clause.heads)
        if len(ids := needed.needed_among(first, count)):
            found.append((first, coin_leaves(space, coins, ids, start)))
    for first, leaves in found:
        needed.literals[first:][leaves.ids] = builder.add_tuples(leaves.tuples)
    return [leaves for _, leaves in found]


def _cycle_error(numbers: list[int], instances: Instantiator) -> Error:
    """Helper atoms are left out. The negation is in the step from the last atom to the first that is shown."""
    shown: list[str] = []
    for number in numbers[1:] + numbers[:1]:
        if (text := instances.spell(number)) and text not in shown:
            shown.append(text)
        if len(shown) > _SHOWN_OF_A_CYCLE:
            shown[-1] = "..."
            break
    cycle = " -> ".join([*shown, f"\\+ {shown[0]}"])
    return Error(
        f"negation runs in a cycle, so the program has no single meaning: {cycle} (each depends on the next); "
        "change a rule so that no atom depends on its own negation"
    )
