"""The tuples of a grounding: rows of tables, facts of the program, and the coins of its rules."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import product, takewhile
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lineagec.compiler.errors import Error
from lineagec.compiler.model.literals import Column, Floats, Ints, as_ints
from lineagec.compiler.model.names import Columns, Names, as_text
from lineagec.compiler.model.tuples import INDEPENDENT, Tuples
from lineagec.frontends.language import (
    ALONE,
    LINE,
    MEMBER,
    Coins,
    Constant,
    Expression,
    Head,
    Listing,
    LongProbability,
    Parameter,
    Place,
    Variable,
    name_for_keys,
    read_probability,
    substituted,
    table_of,
    variables_in,
)
from lineagec.frontends.store import Store, with_alternatives
from lineagec.frontends.tables import Written, overfull, string

from .arithmetic import as_float, evaluate
from .select import Select
from .values import spelt_atom
from .workspace import Workspace

FIXED = -1
_ROUNDING = 1e-14  # A few dozen operations on doubles near 1 can err by this much.


@dataclass(frozen=True, eq=False)
class Leaves:
    """Tuples from one source: the rows `ids` of `table`, or else clauses of the program.

    `parameter` has, for each tuple of a clause, a position in `parameters` if it is to be learned, and otherwise FIXED.
    It is empty when nothing is.
    """

    tuples: Tuples
    ids: Ints
    table: str | None = None
    parameter: Ints = field(default_factory=lambda: as_ints([]))
    parameters: Sequence[Parameter] = ()


def table_leaves(store: Store, table: str, ids: Ints, start: float | None) -> Leaves:
    """The tuples of these rows, and of the other rows of their groups.

    Without those, "none of the group" would look like one world that has the probability of several.
    """
    ids = with_alternatives(store.connection, store.relations[table], ids)
    return Leaves(store.tuples(table, ids, start), ids, table)


def as_views_of(leaves: Sequence[Leaves], joined: Tuples) -> list[Leaves]:
    """The same leaves, where the rows of tables share their arrays with `joined`, in which they come first."""
    views, end = [], 0
    for each in takewhile(lambda each: each.table is not None, leaves):
        start, end = end, end + len(each.tuples)
        probability, complement = joined.probability[start:end], each.tuples.complement
        if complement is not None and joined.complement is not None:
            complement = joined.complement[start:end]
        views.append(replace(each, tuples=replace(each.tuples, probability=probability, complement=complement)))
    return [*views, *leaves[len(views) :]]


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

    def texts() -> Columns:
        return {"id": as_text([*map(listing.spell_rule, rules.tolist())])}

    names = Names(texts, len(rules), lambda: listing.facts_as_rows(rules.tolist()))
    written = _constant_probabilities(space, listing, rules.tolist())
    tuples = checked_tuples(names, written, group if grouped.any() else as_ints([]), place, start)
    to_learn = np.isin(rules, listing.learnable)
    if not to_learn.any():
        return Leaves(tuples, rules)
    parameter, positions = as_ints(np.where(to_learn, np.cumsum(to_learn) - 1, FIXED)), np.flatnonzero(to_learn)
    return Leaves(tuples, rules, None, parameter, [Parameter(place(position)) for position in positions.tolist()])


def _constant_probabilities(space: Workspace, listing: Listing, rules: list[int]) -> Written:
    written: list[Any] = [listing.probabilities[rule] for rule in rules]
    formulas = {p: rule for p, rule in zip(written, rules, strict=True) if p is not None and not isinstance(p, float)}
    values: dict[object, float] = {}
    if formulas:
        cells = [_number_sql(formula, Select((), {}), Place(*listing.places[r])) for formula, r in formulas.items()]
        values = dict(zip(formulas, within_range(space.rows(f"SELECT [{', '.join(cells)}]")[0][0]), strict=True))
    return as_written([values.get(p, p) for p in written] if values else written)


def _number_sql(probability: Expression, select: Select, place: Place) -> str:
    """SQL for a probability. One that has no value becomes infinity, which is refused later, since NaN means t(_)."""
    try:
        return f"coalesce(nullif({as_float(evaluate(probability, select.values, denoise=True))}, 'nan'), 'inf')"
    except Error as error:
        raise place.error(f"in the probability, {error}") from None


def coin_leaves(space: Workspace, coins: Coins, needed: Ints, start: float | None) -> Leaves:
    """The tuples of the needed coins of a clause: one for each head of each such grounding."""
    heads, place, members = coins.clause.heads, coins.clause.place, coins.clause.members
    groundings = np.unique(needed // len(heads))
    ids = as_ints((groundings[:, None] * len(heads) + np.arange(len(heads))).ravel())
    atoms, carried = [coins.groundings], set(coins.groundings.arguments) - {MEMBER}
    if table := table_of(coins.clause):  # It has the probabilities of each member.
        apart = (Variable(f"_#{i}") if term in carried else term for i, term in enumerate(table.arguments))
        atoms.append(replace(table, arguments=tuple(apart)))
    select = Select(atoms, space.extents)

    def fetched(cells: list[str]) -> Column:
        sql = select.sql(f"{cell} AS c{position}" for position, cell in enumerate(cells))
        return np.stack(space.columns(f"{sql} ORDER BY t0.id", place), axis=1)[groundings].ravel()

    def written(head: Head) -> str:
        return "CAST('nan' AS DOUBLE)" if head.probability is None else _number_sql(head.probability, select, place)

    def name(head: Head) -> str:
        atom = spelt_atom("\\+" * head.negated + head.atom.predicate.name, [*map(select.value, head.atom.arguments)])
        others = [v for v in variables_in(coins.groundings) if v not in head.atom.arguments and not v.parameter]
        bindings = "".join(f" || {string(f', {v}=')} || {select.values[v].spelling}" for v in others)
        line = select.values[LINE].sql if LINE in select.values else place.line
        return f"{atom} || ' [line ' || {line}{bindings} || ']'"

    def place_of(position: int) -> Place:
        return members[fetched([select.values[MEMBER].sql])[position // len(heads)]].place if members else place

    names = Names(lambda: {"id": as_text(fetched([*map(name, heads)]))}, len(ids))
    group = as_ints(np.arange(len(ids)) // len(heads) if heads[1:] else [])
    constants = as_written([read_probability(head.digits or _spelling(head.probability)) for head in heads])
    given = constants.take(as_ints(ids % len(heads)))
    if not all(head.probability is None or isinstance(head.probability, Constant) for head in heads):
        given = given._replace(value=within_range(fetched([*map(written, heads)])))
    learned, to_learn = [head for head in heads if head.learnable], np.array([head.learnable for head in heads])
    if not learned:
        return Leaves(checked_tuples(names, given, group, place_of, start), ids)
    parameters, of_grounding = [Parameter(head.atom.place) for head in learned], np.zeros(len(groundings), int)
    if members:
        parameters = [Parameter(head.atom.place) for member in members for head in member.heads if head.learnable]
        of_grounding = fetched([select.values[MEMBER].sql])
    elif keys := learned[0].keys:
        cells = as_text(fetched([select.value(key).spelling for key in keys])).reshape(-1, len(keys)).tolist()
        rows: dict[tuple[str, ...], int] = {}
        of_grounding = np.array([rows.setdefault(tuple(row), len(rows)) for row in cells], int)
        parameters = _keyed_parameters(learned, list(rows))
    parameter = np.where(to_learn, of_grounding[:, None] * len(learned) + np.cumsum(to_learn) - 1, FIXED).ravel()
    known = {(head.atom.place, key): value for head in learned for key, value in head.learned}
    stored = np.array([*(known.get((each.place, each.key or ""), np.nan) for each in parameters), np.nan])[parameter]
    given = given._replace(value=np.where(np.isnan(stored), given.value, stored))
    return Leaves(checked_tuples(names, given, group, place_of, start), ids, None, as_ints(parameter), parameters)


def _spelling(probability: Expression | None) -> str:
    return str(probability) if isinstance(probability, Constant) else "nan"


def _keyed_parameters(heads: Sequence[Head], rows: list[tuple[str, ...]]) -> list[Parameter]:
    """For each of the rows of values of the keys, a parameter for each head."""
    parameters = []
    for row, head in product(rows, heads):
        values = {key: Constant(cell) for key, cell in zip(head.keys, row, strict=True) if isinstance(key, Variable)}
        others = {str(key): str(value) for key, value in values.items() if key not in head.atom.arguments}
        name = name_for_keys(str(substituted(head.atom, values)), others)
        parameters.append(Parameter(head.atom.place, ",".join(row), name))
    return parameters


def within_range(computed: ArrayLike) -> Floats:
    """Take computed probabilities that miss the range from 0 to 1 only by rounding for its ends."""
    nearest = np.clip(np.asarray(computed, float), 0, 1)
    return np.where(np.abs(nearest - computed) <= _ROUNDING, nearest, computed)


def as_written(probabilities: Sequence[float]) -> Written:
    if not any(isinstance(each, LongProbability) for each in probabilities):
        return Written(np.array(probabilities, float))
    return Written.of([each.digits if isinstance(each, LongProbability) else each for each in probabilities])


def checked_tuples(
    names: Names, written: Written, group: Ints, place: Callable[[int], Place], start: float | None
) -> Tuples:
    """Refuse values outside 0 to 1, and give each t(_) the probability `start`.

    In a disjunction, the t(_) heads share that fraction of what the other heads leave.
    """
    probability, unknown = written.value, np.isnan(written.value)
    for position in np.flatnonzero((probability < 0) | (probability > 1))[:1].tolist():
        value = "has no value" if np.isinf(probability[position]) else f"is {probability[position]}"
        raise place(position).error(f"the probability of {names[position]} {value}; it must be from 0 to 1")
    for position in np.flatnonzero(unknown)[:1].tolist() if start is None else ():
        raise place(position).error(
            f"the probability of {names[position]} is still to be learned; learn it, or give it as in t(0.5)"
        )
    probability[unknown], share = 0, np.ones(len(names))
    if len(grouped := np.flatnonzero(group != INDEPENDENT)):
        of_member = group[grouped]
        total = np.bincount(of_member, probability[grouped])[of_member]
        share[grouped] = np.maximum(1 - total, 0) / np.maximum(np.bincount(of_member, unknown[grouped])[of_member], 1)
    probability[unknown] = (start or 0) * share[unknown]
    tuples = written.tuples(names, group, exact=True)
    for number, excessive in overfull(tuples).items():
        position = int(np.argmax(group == number))
        raise place(position).error(
            f"{names[position]} and its alternatives exclude each other, "
            f"but their probabilities sum to {excessive:.10g}, which is more than 1"
        )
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

    return Names(columns, len(names), names.rows)
