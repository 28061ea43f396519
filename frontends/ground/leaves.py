"""The tuples of a grounding: rows of tables, facts of the program, and the coins of its rules."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from lineagec.compiler.errors import Error
from lineagec.compiler.evaluate.weights import GROUP_TOLERANCE
from lineagec.compiler.model.literals import Column, Floats, Ints, as_ints
from lineagec.compiler.model.names import Names, as_text
from lineagec.compiler.model.tuples import INDEPENDENT, Tuples
from lineagec.frontends.language.flat import Coins
from lineagec.frontends.language.listing import ALONE, Listing
from lineagec.frontends.language.shapes import LINE, is_parameter
from lineagec.frontends.language.syntax import Constant, Expression, Head, Place, variables_in
from lineagec.frontends.store import Store
from lineagec.frontends.store.rows import with_alternatives
from lineagec.frontends.tables import string

from .arithmetic import as_float, evaluate
from .select import Select
from .values import spelt_atom
from .workspace import Workspace

FIXED = -1


@dataclass(frozen=True, eq=False)
class Leaves:
    """Tuples from one source: the rows `ids` of `table`, or else clauses of the program.

    `parameter` has, for each tuple, a position in `parameters` if it is to be learned, and otherwise FIXED. It is
    empty when nothing is. All the coins of one t(_) head share a parameter. `places` has the head of each parameter.
    """

    tuples: Tuples
    ids: Ints
    table: str | None = None
    parameter: Ints = field(default_factory=lambda: as_ints([]))
    parameters: Names = field(default_factory=lambda: Names.of("fact", []))
    places: tuple[Place, ...] = ()


def table_leaves(store: Store, table: str, ids: Ints, start: float | None) -> Leaves:
    """These rows and their alternatives. Without those, "none" would seem one world with the probability of several."""
    ids = with_alternatives(store.connection, store.relations[table], ids)
    if start is None or not store.relations[table].learnable:
        return Leaves(store.tuples(table, ids), ids, table)
    tuples, to_learn = store.tuples(table, ids, start=start), store.to_learn(table, ids)
    parameter = as_ints(np.where(to_learn, np.cumsum(to_learn) - 1, FIXED))
    return Leaves(tuples, ids, table, parameter, tuples.names.take(np.flatnonzero(to_learn)))


def listed_leaves(space: Workspace, listing: Listing, needed: Ints, start: float | None) -> Leaves:
    """The coins of the needed ground rules, and of the other alternatives of their disjunctions."""
    groups = as_ints(listing.groups)
    chosen = np.isin(groups, groups[needed][groups[needed] != ALONE])
    chosen[needed] = True
    rules = as_ints(np.flatnonzero(chosen))
    grouped, group = groups[rules] != ALONE, np.full(len(rules), INDEPENDENT, np.int32)
    group[grouped] = np.unique(groups[rules][grouped], return_inverse=True)[1]

    def place(position: int) -> Place:
        return Place(*listing.places[rules[position]])

    names = Names(lambda: {"id": as_text([*map(listing.spell_rule, rules.tolist())])}, len(rules))
    written = _constant_probabilities(space, listing, rules.tolist())
    tuples = _checked(Tuples(names, written, group if grouped.any() else as_ints([])), place, start)
    to_learn = np.isin(rules, listing.learnable)
    if not to_learn.any():
        return Leaves(tuples, rules)
    parameter, positions = as_ints(np.where(to_learn, np.cumsum(to_learn) - 1, FIXED)), np.flatnonzero(to_learn)
    return Leaves(tuples, rules, None, parameter, names.take(positions), tuple(map(place, positions.tolist())))


def _constant_probabilities(space: Workspace, listing: Listing, rules: list[int]) -> Floats:
    written = [listing.probabilities[rule] for rule in rules]
    formulas = {p: rule for p, rule in zip(written, rules, strict=True) if p is not None and not isinstance(p, float)}
    values: dict[object, float] = {}
    if formulas:
        cells = [_number_sql(formula, Select((), {}), Place(*listing.places[r])) for formula, r in formulas.items()]
        values = dict(zip(formulas, space.rows(f"SELECT [{', '.join(cells)}]")[0][0], strict=True))
    return np.array([values.get(p, p) for p in written] if values else written, float)


def _number_sql(probability: Expression, select: Select, place: Place) -> str:
    """NaN stands for t(_), so a probability that has no value becomes one that is out of range."""
    try:
        return f"coalesce(nullif({as_float(evaluate(probability, select.values))}, 'nan'), 'inf')"
    except Error as error:
        raise place.error(f"in the probability, {error}") from None


def coin_leaves(space: Workspace, coins: Coins, needed: Ints, start: float | None) -> Leaves:
    """All the alternatives of each grounding of which one is needed."""
    heads, place = coins.clause.heads, coins.clause.place
    groundings = np.unique(needed // len(heads))
    ids = as_ints((groundings[:, None] * len(heads) + np.arange(len(heads))).ravel())
    select = Select((coins.groundings,), space.extents)

    def fetched(cells: list[str]) -> Column:
        sql = select.sql(f"{cell} AS c{position}" for position, cell in enumerate(cells))
        return np.stack(space.columns(f"{sql} ORDER BY t0.id", place), axis=1)[groundings].ravel()

    def written(head: Head) -> str:
        return "CAST('nan' AS DOUBLE)" if head.probability is None else _number_sql(head.probability, select, place)

    def name(head: Head) -> str:
        atom = spelt_atom("\\+" * head.negated + head.atom.predicate.name, [*map(select.value, head.atom.arguments)])
        others = [v for v in variables_in(coins.groundings) if v not in head.atom.arguments and not is_parameter(v)]
        bindings = "".join(f" || {string(f', {v}=')} || {select.values[v].spelling}" for v in others)
        line = select.values[LINE].sql if LINE in select.values else place.line
        return f"{atom} || ' [line ' || {line}{bindings} || ']'"

    names = Names(lambda: {"id": as_text(fetched([*map(name, heads)]))}, len(ids))
    group = as_ints(np.arange(len(ids)) // len(heads) if heads[1:] else [])
    if all(isinstance(head.probability, Constant) for head in heads):
        probability = np.tile([float(str(head.probability)) for head in heads], len(groundings))
    else:
        probability = fetched([*map(written, heads)])
    tuples = _checked(Tuples(names, probability, group), lambda _: place, start)
    learned = [head for head in heads if head.learnable]
    if not learned:
        return Leaves(tuples, ids)
    to_learn = np.array([head.learnable for head in heads])
    parameter = as_ints(np.tile(np.where(to_learn, np.cumsum(to_learn) - 1, FIXED), len(groundings)))
    parameters = Names.of("fact", (f"{head.atom} [line {place.line}]" for head in learned))
    return Leaves(tuples, ids, None, parameter, parameters, tuple(head.atom.place for head in learned))


def _checked(tuples: Tuples, place: Callable[[int], Place], start: float | None) -> Tuples:
    """Refuse what is no probability, and give t(_) its start: within a disjunction, that share of what is left."""
    probability, unknown = tuples.probability, np.isnan(tuples.probability)
    for position in np.flatnonzero((probability < 0) | (probability > 1))[:1].tolist():
        value = "has no value" if np.isinf(probability[position]) else f"is {probability[position]}"
        raise place(position).error(f"the probability of {tuples.names[position]} {value}; it must be from 0 to 1")
    for position in np.flatnonzero(unknown)[:1].tolist() if start is None else ():
        raise place(position).error(
            f"the probability of {tuples.names[position]} is still to be learned; learn it, or give it as in t(0.5)"
        )
    share = np.ones(len(tuples))
    if len(grouped := np.flatnonzero(tuples.group != INDEPENDENT)):
        group = tuples.group[grouped]
        total = np.bincount(group, np.nan_to_num(probability[grouped]))[group]
        for index in np.flatnonzero(total > 1 + GROUP_TOLERANCE)[:1].tolist():
            raise place(grouped[index]).error(
                f"{tuples.names[int(grouped[index])]} and its alternatives exclude each other, "
                f"but their probabilities sum to {total[index]:.10g}, which is more than 1"
            )
        share[grouped] = np.maximum(1 - total, 0) / np.maximum(np.bincount(group, unknown[grouped])[group], 1)
    probability[unknown] = (start or 0) * share[unknown]
    return tuples


def distinct(names: Names) -> Names:
    """A fact that is given again is another tuple, and gets #2, #3... after its name."""

    def columns() -> dict[str, Column]:
        texts: list[str] = names.text.tolist()
        taken = set(texts)
        if len(taken) < len(texts):
            seen: Counter[str] = Counter()
            for position, text in enumerate(texts):
                seen[text] += 1
                while seen[text] > 1 and f"{text}#{seen[text]}" in taken:
                    seen[text] += 1
                texts[position] = text if seen[text] == 1 else f"{text}#{seen[text]}"
        return {"id": as_text(texts)}

    return Names(columns, len(names))
