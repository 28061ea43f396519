"""The distribution of the sum, or the maximum, of the values of the answers that hold, group by group.

The answers of a group fall into parts that share no tuple, directly or through a condition. The parts' distributions
are multiplied as polynomials. Where at most one answer of a part can hold, their probabilities are its distribution.
Any other part is compiled as one formula that ties a fresh indicator tuple to each answer, and a pass over that
circuit weighs each indicator by x^value.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lineagec.compiler.evaluate.weights import weights_of
from lineagec.compiler.model.builder import Builder
from lineagec.compiler.model.circuit import Circuit
from lineagec.compiler.model.lineage import Lineage
from lineagec.compiler.model.literals import FIRST_LEAF, Bools, Floats, Ints, as_ints
from lineagec.compiler.model.names import Names
from lineagec.compiler.model.tuples import INDEPENDENT, Tuples
from lineagec.kernels.analyse import polynomials
from lineagec.kernels.base.budget import Budget
from lineagec.kernels.base.overlap import Overlap, conjuncts

Longs = NDArray[np.int64]

_SAFE_TO_SUBTRACT = 0.99


class Rows(NamedTuple):
    """Answers: the set that each belongs to, numbered from 0, its literal, and the value that it brings if it holds."""

    owner: Ints
    literal: Ints
    value: Longs

    def where(self, chosen: Bools) -> Rows:
        return Rows(self.owner[chosen], self.literal[chosen], self.value[chosen])


class Terms(NamedTuple):
    """Terms of polynomials, in any order."""

    part: Ints
    power: Longs
    weight: Floats


@dataclass(frozen=True)
class Aggregation:
    lineage: Lineage
    by_maximum: bool
    compile: Callable[[Lineage], Circuit]
    budget: Budget

    def distributions(self, rows: Rows, groups: int) -> tuple[Longs, Longs, Floats]:
        """(offsets, values, probabilities), with a run for each group. No answer at all gives the value 0."""
        graph, tuples = self.lineage.graph, self.lineage.tuples
        linking = np.append(rows.literal, conjuncts(graph, as_ints(self.lineage.conditions)))
        component = Overlap(graph, as_ints(tuples.group), linking).labels[: len(rows.literal)]
        keys = rows.owner.astype(np.int64) << 32 | component
        keys, part = np.unique(keys, return_inverse=True)
        rows = Rows(as_ints(part), rows.literal, rows.value)
        exclusive = self._exclusive(rows, len(keys))[part]
        found = [self._one_at_most(rows.where(exclusive))]
        if not exclusive.all():
            found.append(self._by_indicators(rows.where(~exclusive)))
        owner, power, weight = map(np.concatenate, zip(*found, strict=True))
        order = np.argsort(owner, kind="stable")
        return polynomials.combine(
            _offsets(keys >> 32, groups),
            _offsets(owner, len(keys)),
            power[order],
            weight[order],
            self.by_maximum,
            self.budget,
        )

    def _exclusive(self, rows: Rows, parts: int) -> Bools:
        """The parts that are a single answer, or distinct alternatives of one exclusive group."""
        tuples = self.lineage.tuples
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

    def _one_at_most(self, rows: Rows) -> Terms:
        parts, owner = np.unique(rows.owner, return_inverse=True)
        holds = self.compile(_asking(self.lineage, rows.literal)).probability()
        some = np.bincount(owner, holds, len(parts))
        none = 1.0 - some
        if (near_one := some > _SAFE_TO_SUBTRACT).any():
            chosen = near_one[owner]
            builder, literals, conditions = self._copy(rows.literal[chosen])
            roots = builder.all_by(owner[chosen], literals ^ 1, len(parts))[near_one]
            none[near_one] = self.compile(builder.finish(_numbered(len(roots)), roots, conditions)).probability()
        return Terms(np.append(rows.owner, parts), np.append(rows.value, 0 * parts), np.append(holds, none))

    def _by_indicators(self, rows: Rows) -> Terms:
        parts, owner = np.unique(rows.owner, return_inverse=True)
        builder, literals, conditions = self._copy(rows.literal)
        indicators = builder.add_tuples(Tuples(_numbered(len(literals)), np.full(len(literals), 0.5)))
        implied = [builder.any_of(np.column_stack([literals ^ side, indicators ^ side ^ 1])) for side in (0, 1)]
        roots = builder.all_by(np.tile(owner, 2), np.concatenate(implied), len(parts))
        circuit = self.compile(builder.finish(_numbered(len(parts)), roots, conditions))
        circuit.probability()  # refuses conditions that cannot hold

        weights = _leaf_weights(circuit.tuples)
        powers = np.zeros(len(weights), np.int64)
        powers[(indicators >> 1) - FIRST_LEAF] = rows.value
        offsets, power, weight = polynomials.weigh(
            circuit.graph, circuit.roots, weights, powers, self.by_maximum, self.budget
        )
        return Terms(np.repeat(parts, np.diff(offsets)), power, weight)

    def _copy(self, literals: Ints) -> tuple[Builder, Ints, Ints]:
        builder = Builder()
        copied = builder.include(self.lineage, np.append(literals, self.lineage.conditions))
        return builder, copied[: len(literals)], copied[len(literals) :]


def _offsets(owners: NDArray[np.integer], count: int) -> Longs:
    return np.append(0, np.cumsum(np.bincount(owners, minlength=count), dtype=np.int64))


def _numbered(count: int) -> Names:
    return Names(lambda: {"number": np.arange(count)}, count)


def _asking(lineage: Lineage, roots: Ints) -> Lineage:
    return Lineage(
        lineage.tuples, lineage.graph, _numbered(len(roots)), roots, np.zeros(len(roots), bool), lineage.conditions
    )


def _leaf_weights(tuples: Tuples) -> Floats:
    """A row (true, false) for each leaf of a circuit. The leaves of a group are never false, only undefined."""
    present, absent, none = weights_of(tuples, None)[0]
    false = (1 - present if absent is None else absent) * (not tuples.group_count or tuples.group == INDEPENDENT)
    return np.column_stack(
        [np.append(present, [] if none is None else none), np.append(false, np.zeros(tuples.group_count))]
    )
