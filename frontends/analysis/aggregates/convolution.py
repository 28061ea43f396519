"""The exact distribution of an aggregate. Those of independent parts are multiplied as polynomials."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from lineagec.compiler.limits import current
from lineagec.compiler.model.builder import copied
from lineagec.compiler.model.lineage import Lineage
from lineagec.compiler.model.literals import TRUE, Column, Floats, Ints, as_ints
from lineagec.compiler.model.runs import sorted_runs
from lineagec.kernels.analyse import polynomials

from ..components import components, numbered
from .columns import in_whole_units
from .parts import Contributions, Longs, choices, indicated, offsets_of, split

_DEEPEST_GUARD = 8  # Each level costs a copy of the lineage, and joins are rarely nested deeper.


class Outcomes(NamedTuple):
    """Group g takes `values[offsets[g]:offsets[g + 1]]`, in rising order, or none with probability `missing`."""

    offsets: Longs
    values: Column
    probabilities: Floats
    missing: Floats

    @classmethod
    def of(cls, owner: Column, values: Column, probabilities: Floats, valued: Column, groups: int) -> Outcomes:
        """From entries in any order, of which some may be equal."""
        missing = np.bincount(owner[~valued], probabilities[~valued], groups).astype(float)
        order, starts = sorted_runs(owner[valued], values[valued])
        order = np.flatnonzero(valued)[order]
        first, sums = order[starts], np.add.reduceat(probabilities[order], starts)
        return cls(offsets_of(owner[first], groups), values[first], sums, missing)

    @property
    def owner(self) -> Longs:
        return np.repeat(np.arange(len(self.missing)), np.diff(self.offsets))


class KnownOutcomes(NamedTuple):
    """The outcomes of the same aggregate over further rows of these groups, which are independent of the others."""

    groups: Ints
    outcomes: Outcomes


class _Terms(NamedTuple):
    """Terms of polynomials, in any order."""

    part: Column
    power: Longs
    weight: Floats


def outcomes(
    lineage: Lineage,
    group: Ints,
    groups: int,
    function: str,
    values: Column,
    work: int | None = None,
    known: KnownOutcomes | None = None,
) -> Outcomes:
    """The distribution of "sum", "avg", "min" or "max". Each answer is a row with a group and a value."""
    values = values if known is None else np.append(values, known.outcomes.values)
    if by_maximum := function in ("min", "max"):  # The greatest rank wins, and 0 is left for no row at all.
        levels, rank = np.unique(values, return_inverse=True)
        powers = rank + 1 if function == "max" else len(levels) - rank
    elif function == "avg":  # One number holds both the sum and the count.
        base = int(np.bincount(group).max(initial=0)) + 1
        whole, unit = in_whole_units(lineage.answers, values, base + 1)
        powers = whole * base + 1
    else:
        powers, unit = in_whole_units(lineage.answers, values)
    powers, known_powers = np.split(powers, [len(group)])
    rows = Contributions(group, lineage.roots, powers).where(powers != 0)
    offsets, found, weights = _distributions(lineage, rows, groups, by_maximum, work, _DEEPEST_GUARD)
    if known is not None:  # Each group gets two parts: the exact one, and the known one or else the power 0.
        none = np.ones(groups)
        none[known.groups] = known.outcomes.missing
        exact = _Terms(2 * np.repeat(np.arange(groups), np.diff(offsets)), found, weights)
        others = _Terms(2 * known.groups[known.outcomes.owner] + 1, known_powers, known.outcomes.probabilities)
        empty = _Terms(2 * np.flatnonzero(none) + 1, np.zeros(np.count_nonzero(none), np.int64), none[none > 0])
        offsets, found, weights = _combined([exact, others, empty], np.arange(groups).repeat(2), groups, by_maximum)
    if function == "sum":
        return Outcomes(offsets, found if unit == 1 else found / unit, weights, np.zeros(groups))
    owner = np.repeat(np.arange(groups), np.diff(offsets))
    if function == "avg":
        total, count = np.divmod(found, base)
        return Outcomes.of(owner, total / (unit * count.clip(min=1)), weights, count > 0, groups)
    ranked = Outcomes.of(owner, found - 1 if function == "max" else len(levels) - found, weights, found > 0, groups)
    return ranked._replace(values=levels[ranked.values])


def _distributions(
    lineage: Lineage, rows: Contributions, groups: int, by_maximum: bool, work: int | None, depth: int
) -> tuple[Longs, Longs, Floats]:
    """(offsets, powers, probabilities), with a run for each group. No row at all gives the power 0."""
    budget, (group, exclusive, tangled) = current().budget(), split(lineage, rows)
    parts, holds, none = choices(lineage, exclusive, work)
    found = [_Terms(np.append(exclusive.owner, parts), np.append(exclusive.value, 0 * parts), np.append(holds, none))]
    if len(tangled.owner) and depth:
        guarded = _guarded(lineage, tangled, len(group), by_maximum, work, depth)
        found.append(guarded)
        tangled = tangled.where(np.bincount(guarded.part, minlength=len(group))[tangled.owner] == 0)
    if len(tangled.owner):
        parts, circuit, indicators, weights = indicated(lineage, tangled, work)
        powers = np.zeros(len(weights), np.int64)
        powers[indicators] = tangled.value
        offsets, power, weight = polynomials.weigh(circuit.graph, circuit.roots, weights, powers, by_maximum, budget)
        found.append(_Terms(np.repeat(parts, np.diff(offsets)), power, weight))
    return _combined(found, group, groups, by_maximum)


def _combined(found: list[_Terms], group: Column, groups: int, by_maximum: bool) -> tuple[Longs, Longs, Floats]:
    """The product of the parts of each group. `group` has the group of each part, in rising order."""
    owner, power, weight = map(np.concatenate, zip(*found, strict=True))
    order = np.argsort(owner, kind="stable")
    runs = offsets_of(group, groups), offsets_of(owner, len(group))
    return polynomials.combine(*runs, power[order], weight[order], by_maximum, current().budget())


def _guarded(
    lineage: Lineage, rows: Contributions, parts: int, by_maximum: bool, work: int | None, depth: int
) -> _Terms:
    """The parts whose rows all need one guard that is independent of the rest, as a join to a parent row gives them.

    Without its guard such a part often falls apart, which is much cheaper than compiling it.
    """
    literals, (_, offsets, inputs) = rows.literal, lineage.graph.arrays()
    gate = (literals >> 1) - lineage.graph.first_gate
    is_conjunction = (gate >= 0) & (literals & 1 == 0)
    starts, sizes = np.arange(len(literals)) + len(inputs), np.ones(len(literals), np.int64)
    starts[is_conjunction], sizes[is_conjunction] = (
        offsets[gate[is_conjunction]],
        np.diff(offsets)[gate[is_conjunction]],
    )
    row = np.repeat(np.arange(len(literals)), sizes)
    conjunct = np.append(inputs, literals)[np.arange(len(row)) + np.repeat(starts - (sizes.cumsum() - sizes), sizes)]
    part = rows.owner[row]
    _, pair, uses = np.unique(part.astype(np.int64) << 32 | conjunct, return_inverse=True, return_counts=True)
    shared = uses[pair] == np.bincount(rows.owner)[part]
    if not shared.any():
        return _Terms(part[:0], sizes[:0], np.empty(0))
    builder, conjunct, conditions = copied(lineage, conjunct)
    guards = builder.all_by(part[shared], conjunct[shared], parts)
    rests = builder.all_by(row[~shared], conjunct[~shared], len(literals))
    apart = builder.finish(numbered(parts + len(rests)), np.append(guards, rests), conditions)
    guards, rests = np.split(apart.roots, [parts])
    guard_label, rest_label = np.split(components(apart, apart.roots), [parts])
    usable = guards != TRUE
    usable[rows.owner[guard_label[rows.owner] == rest_label]] = False
    chosen, kept = as_ints(np.flatnonzero(usable)), usable[rows.owner]
    _, holds, fails = choices(apart, Contributions(chosen, guards[chosen], chosen), work)
    inner = Contributions(as_ints(np.cumsum(usable) - 1)[rows.owner], rests, rows.value).where(kept)
    runs, power, weight = _distributions(apart, inner, len(chosen), by_maximum, work, depth - 1)
    owner = np.repeat(np.arange(len(chosen)), np.diff(runs))
    return _Terms(
        np.append(chosen[owner], chosen), np.append(power, 0 * chosen), np.append(weight * holds[owner], fails)
    )
