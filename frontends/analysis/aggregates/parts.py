"""Splits the answers of each group into parts that are independent, and compiles each part for aggregation.

Two answers are in one part if they share a tuple, directly or through a condition. Where at most one answer of a part
can hold, their probabilities say all. Any other part is compiled as one formula that ties a fresh indicator tuple to
each answer, so that a pass over its circuit can count the value of each indicator that is true.
"""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lineagec.compiler.compile.pipeline import compile_lineage
from lineagec.compiler.evaluate.circuit import Circuit
from lineagec.compiler.model.builder import copied
from lineagec.compiler.model.lineage import Lineage
from lineagec.compiler.model.literals import FIRST_LEAF, Bools, Column, Floats, Ints, as_ints
from lineagec.compiler.model.tuples import INDEPENDENT, Tuples
from lineagec.compiler.model.weights import own_chances

from ..components import components, numbered

Longs = NDArray[np.int64]

_SAFE_TO_SUBTRACT = 0.99  # 1 - p loses at most two digits up to here. Beyond it, the negation is compiled.


class Contributions(NamedTuple):
    """Answers: the set that each belongs to, numbered from 0, its literal, and the value that it brings if it holds."""

    owner: Ints
    literal: Ints
    value: Column

    def where(self, chosen: Bools) -> Contributions:
        return Contributions(self.owner[chosen], self.literal[chosen], self.value[chosen])


class Parts(NamedTuple):
    """`group` has the group of each part, in rising order. The owner of each row is its part."""

    group: Ints
    exclusive: Contributions
    tangled: Contributions


class Choices(NamedTuple):
    """Parts in which at most one row holds: the probability of each row, and for each part that of none."""

    parts: Ints
    holds: Floats
    none: Floats


class Indicated(NamedTuple):
    """A circuit with an answer for each of the parts. `indicators` has the leaf of each row."""

    parts: Ints
    circuit: Circuit
    indicators: Ints
    weights: Floats  # a row (true, false) for each leaf


def split(lineage: Lineage, rows: Contributions) -> Parts:
    keys = rows.owner.astype(np.int64) << 32 | components(lineage, rows.literal)
    keys, part = np.unique(keys, return_inverse=True)
    rows = Contributions(as_ints(part), rows.literal, rows.value)
    exclusive = _exclusive(lineage.tuples, rows, len(keys))[part]
    return Parts(as_ints(keys >> 32), rows.where(exclusive), rows.where(~exclusive))


def _exclusive(tuples: Tuples, rows: Contributions, parts: int) -> Bools:
    """The parts that are a single answer, or distinct alternatives of one exclusive group."""
    position = (rows.literal >> 1) - FIRST_LEAF
    plain = (position >= 0) & (position < len(tuples)) & (rows.literal & 1 == 0)
    group = np.full(len(position), INDEPENDENT)
    if tuples.group_count:
        group[plain] = tuples.group[position[plain]]
    some_group = np.empty(parts, group.dtype)
    some_group[rows.owner] = group
    alternative = (group != INDEPENDENT) & (group == some_group[rows.owner])
    distinct = np.unique(rows.owner[alternative].astype(np.int64) << 32 | rows.literal[alternative])
    size = np.bincount(rows.owner, minlength=parts)
    exclusive: Bools = (size == 1) | (size == np.bincount(distinct >> 32, minlength=parts))
    return exclusive


def choices(lineage: Lineage, rows: Contributions, work: int | None) -> Choices:
    parts, owner = np.unique(rows.owner, return_inverse=True)
    holds = compile_lineage(asking(lineage, rows.literal), work=work).probability()
    some = np.bincount(owner, holds, len(parts))
    none = 1 - some.astype(float)
    if (near_one := some > _SAFE_TO_SUBTRACT).any():
        chosen = near_one[owner]
        builder, literals, conditions = copied(lineage, rows.literal[chosen])
        roots = builder.all_by(owner[chosen], literals ^ 1, len(parts))[near_one]
        none[near_one] = compile_lineage(
            builder.finish(numbered(len(roots)), roots, conditions), work=work
        ).probability()
    return Choices(parts, holds, none)


def indicated(lineage: Lineage, rows: Contributions, work: int | None) -> Indicated:
    parts, owner = np.unique(rows.owner, return_inverse=True)
    builder, literals, conditions = copied(lineage, rows.literal)
    indicators = builder.add_tuples(Tuples(numbered(len(literals)), np.full(len(literals), 0.5)))
    implied = [builder.any_of(np.column_stack([literals ^ side, indicators ^ side ^ 1])) for side in (0, 1)]
    roots = builder.all_by(np.tile(owner, 2), np.concatenate(implied), len(parts))
    circuit = compile_lineage(builder.finish(numbered(len(parts)), roots, conditions), work=work)
    circuit.probability()  # Raise an error if the conditions cannot hold.
    return Indicated(parts, circuit, (indicators >> 1) - FIRST_LEAF, _leaf_weights(circuit.tuples))


def offsets_of(owners: NDArray[np.integer], count: int) -> Longs:
    return np.append([0], np.cumsum(np.bincount(owners, minlength=count), dtype=np.int64))


def asking(lineage: Lineage, roots: Ints) -> Lineage:
    return replace(lineage, answers=numbered(len(roots)), roots=roots, helper=np.zeros(len(roots), bool))


def _leaf_weights(tuples: Tuples) -> Floats:
    """A row (true, false) for each leaf of a circuit. The leaves of a group are never false, only undefined."""
    present, absent, none = own_chances(tuples)
    false = absent * (not tuples.group_count or tuples.group == INDEPENDENT)
    return np.column_stack([np.append(present, none), np.append(false, np.zeros(tuples.group_count))])
