"""Grounds a question: from rules and tables to lineage.

    pose ─ ontology ─ rewrite recursion ─ project early ─ restrict ─ discover ─ instantiate ─ slice ─ leaves ─ solve

Everything up to `restrict` works on flat rules alone. SQL then finds the possible atoms and the ground rules, and
the rest works on arrays.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from lineagec.compiler.errors import BudgetError, Error
from lineagec.compiler.limits import make_budget
from lineagec.compiler.model.builder import Builder
from lineagec.frontends.language.program import Program
from lineagec.frontends.language.syntax import Atom
from lineagec.frontends.rewrite.closures import rewrite_recursion
from lineagec.frontends.rewrite.demand import restrict
from lineagec.frontends.rewrite.ontology import resolve_ontology
from lineagec.frontends.rewrite.projection import project_early
from lineagec.frontends.rewrite.question import Question
from lineagec.frontends.rewrite.ruleset import AMONG
from lineagec.frontends.store import Store
from lineagec.kernels.base.budget import Budget

from .assembly import CyclicNegation, Slice
from .conditions import Conditions
from .dialect import Dialect, dialect_for
from .discovery import can_fire, discover
from .grounding import Grounding
from .instances import Instantiator
from .leaves import Leaves, coin_leaves, distinct, listed_leaves, table_leaves
from .padding import refuse_padded_codes
from .probes import Probes
from .weights import Factors
from .workspace import Workspace

_SHOWN_OF_A_CYCLE = 12


def ground(
    program: Program,
    store: Store,
    goal: str | Sequence[str] | None = None,
    *,
    among: Mapping[str, ArrayLike] | None = None,
    probes: Sequence[tuple[Atom, ...]] = (),
    start: float | None = None,
    max_atoms: int | None = None,
    budget: Budget | None = None,
    dialect: Dialect | None = None,
) -> Grounding:
    """The lineage of a goal's answers, of a list of ground atoms (one answer each, in order), or else of the
    program's queries, with its evidence and constraints as conditions.

    `among` restricts some variables of a goal to the rows of these columns, before anything else is read.
    Each of `probes` is a conjunction of derived atoms, whose groundings come back in `probed`.
    `start` is the probability of whatever is to be learned and has none; without it, that is an error.
    """
    if max_atoms is not None and max_atoms < 1:
        raise Error(f"max_atoms must be at least 1, not {max_atoms}")
    dialect = dialect or dialect_for(program, store.relations, goal)
    question = resolve_ontology(dialect.pose(program, store.relations, goal, list(among or ()), probes))
    rewrite_recursion(question.ruleset)
    project_early(question.ruleset)
    space = Workspace(store.connection, budget or make_budget())
    try:
        with space.within_budget():
            refuse_padded_codes(program, goal, question.ruleset.tables.values(), space)
            if among:
                space.add_bindings(AMONG, [np.asarray(cells) for cells in among.values()])
            text = goal if isinstance(goal, str) else None
            return dialect.finish(_ground(dialect, question, store, space, text, start, max_atoms), space.budget)
    except TimeoutError:
        raise BudgetError("time ran out while grounding; raise the timeout, or bind more arguments") from None
    except MemoryError:
        raise BudgetError("memory ran out while grounding; allow more, or bind more arguments") from None


def _ground(
    dialect: Dialect,
    question: Question,
    store: Store,
    space: Workspace,
    goal: str | None,
    start: float | None,
    max_atoms: int | None,
) -> Grounding:
    ruleset = question.ruleset
    rules = restrict(ruleset, question.roots)
    instances = dialect.instantiator(space, question)
    _add_given(instances)
    discover(space, rules, ruleset.certain(), max_atoms, instances.add_at_once, instances.ladders.possible)
    instances.add_listing()
    instances.add_rules({key: each for key, each in rules.items() if key in ruleset.rules})
    for lookup in question.lookups:
        instances.add_lookup(lookup)
    for rule in question.violations:
        if can_fire(rule, space.extents):
            instances.check_arithmetic(rule)
    answers = dialect.outputs(question, instances, goal)
    conditions, factors = Conditions(question, instances), Factors(question.weights, instances)
    probes = Probes(question.probes, space)
    signed = [*answers.signed, *conditions.signed, *factors.signed, *probes.signed]
    needed = instances.program.slice(space.atom_count, signed)
    builder = Builder()
    leaves = _add_leaves(builder, needed, instances, store, start)
    try:
        needed.solve(builder, space.budget)
    except CyclicNegation as cycle:
        raise _cycle_error(cycle.atoms, instances) from None
    names, roots, columns = answers.finish(needed, builder)
    hard, soft = conditions.finish(needed, builder), factors.finish(needed, builder, leaves)
    probed = probes.finish(needed, builder)
    lineage = builder.finish(names, roots, np.append(hard, soft))
    if any(each.table is None for each in leaves):
        lineage = replace(lineage, tuples=replace(lineage.tuples, names=distinct(lineage.variables)))

    def describe(position: int) -> str:
        return conditions.describe(position) if position < len(hard) else factors.describe(position - len(hard))

    return Grounding(lineage, columns, leaves, describe, probed, factors.log_normaliser)


def _add_given(instances: Instantiator) -> None:
    space, ruleset, texts = instances.space, instances.ruleset, instances.ruleset.listing.atoms
    for predicate, table in ruleset.tables.items():
        space.add_table(predicate, table)
    for predicate, atoms in ruleset.listed.items():
        space.add_atoms(predicate, [texts[a] for a in atoms], atoms, instances.listed, ruleset.is_fixed(predicate))
    for predicate, atoms in ruleset.asked.items():
        space.add_atoms(f"{predicate}#asked", [texts[a] for a in atoms], atoms, instances.asked, False)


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
