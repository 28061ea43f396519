"""Factors as extra tuples and conditions.

A factor multiplies a world's weight by w where its formula holds. It becomes a tuple with the odds w, and the condition
that the tuple is present just where the formula holds. Each world then extends in exactly one way, so likeliest worlds
and samples stay right as well as marginals. Factors that exclude each other, like the cells of one table, become one
group, and cost a circuit one branch each instead of one for every pair.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from lineagec.compiler.model.builder import Builder
from lineagec.compiler.model.lineage import Lineage
from lineagec.compiler.model.literals import FALSE, FIRST_LEAF, TRUE, Column, Floats, Ints, as_ints
from lineagec.compiler.model.names import Names, as_text
from lineagec.compiler.model.tuples import INDEPENDENT, Role, Tuples
from lineagec.kernels.base.overlap import conjuncts

NAME, _UNLESS, _NONE = "world_weight(", "\\+", "none of the table of "
_HEAVIEST = 300  # The logarithm of the largest weight of one tuple. The ratio of two such weights is still a double.


@dataclass(frozen=True)
class Weighed:
    """A world's weight is its probability under `conditions` times exp(`log_normaliser`).

    `causes` has, for each condition, a factor that it comes from.
    """

    tuples: Tuples
    conditions: Ints
    causes: Ints
    log_normaliser: float


def weigh(builder: Builder, bodies: Ints, log_weights: Floats, group: Ints, names: Callable[[], Column]) -> Weighed:
    """Add a factor for each row of literals, which applies where they all hold.

    `group` has the group of each tuple of the builder, and `names` gives a name for each factor.
    """
    formulas, first, same = np.unique(builder.all_of(bodies), return_index=True, return_inverse=True)
    logs = np.bincount(same, log_weights, len(formulas)).astype(float)
    forbidden = np.isneginf(logs) & (formulas != FALSE)
    constant = float(logs[~forbidden & (formulas == TRUE)].sum())
    soft = np.flatnonzero(~forbidden & (formulas > TRUE) & (logs != 0))

    # Many groundings of one formula may weigh more than a double can hold. Such a factor is split into equal ones.
    pieces = np.ceil(np.abs(logs[soft]) / _HEAVIEST).astype(np.intp)
    logs[soft] /= pieces
    piece = np.arange(pieces.sum()) - (pieces.cumsum() - pieces).repeat(pieces)
    soft = soft.repeat(pieces)
    table = _tables(bodies[first[soft]], group, piece)
    order = np.lexsort((first[soft], table))
    soft, table = soft[order], table[order]

    # Each table also has the cell of weight 1 where none of its factors applies.
    _, starts, sizes = np.unique(table, return_index=True, return_counts=True)
    count = len(starts)
    owner = as_ints(np.append(table, np.arange(count)))
    cells, largest = np.append(logs[soft], np.zeros(count)), np.zeros(count)
    np.maximum.at(largest, owner, cells)
    shares = np.exp(cells - largest[owner])
    totals = np.bincount(owner, shares, count)

    # A table of one factor needs one tuple. It is for the lighter cell, so that subtracting it from 1 loses nothing.
    heavier = np.where(logs[soft[starts]] > 0, starts, len(soft) + np.arange(count))[sizes == 1]
    kept = np.delete(np.arange(len(owner)), heavier)
    groups = np.where(sizes > 1, np.cumsum(sizes > 1) - 1, INDEPENDENT)[owner[kept]]

    def texts() -> dict[str, Column]:
        written = names()[first[soft]]
        others = as_text(np.where(sizes == 1, _UNLESS, _NONE)) + written[starts]
        return {"id": np.concatenate([written, others])[kept]}

    probability = (shares / totals[owner])[kept]
    role, complete = np.full(len(kept), Role.FACTOR, np.uint8), np.ones((sizes > 1).sum(), bool)
    groups = as_ints(groups if len(complete) else [])
    tuples = Tuples(Names(texts, len(kept)), probability, groups, role=role, complete=complete)
    chosen = np.empty(len(owner), np.int32)
    chosen[kept] = builder.add_tuples(tuples)
    chosen[heavier] = chosen[np.where(heavier < len(soft), len(soft) + owner[heavier], starts[owner[heavier]])] ^ 1

    # As in a Markov network, a table's condition is that the body of its chosen cell holds.
    unmatched = builder.any_by(table, formulas[soft], count) ^ 1
    matched = builder.all_of(np.column_stack([chosen[: len(soft)], bodies[first[soft]]]))
    cases = np.append(matched, builder.all_of(np.column_stack([chosen[len(soft) :], unmatched])))
    parts = [(formulas[forbidden] ^ 1, first[forbidden]), (builder.any_by(owner, cases, count), first[soft[starts]])]
    conditions, causes = (as_ints(np.concatenate(each)) for each in zip(*parts, strict=True))
    log_normaliser = constant + float((largest + np.log(totals)).sum())
    return Weighed(tuples, conditions[conditions != TRUE], causes[conditions != TRUE], log_normaliser)


def hard_conditions(lineage: Lineage) -> Ints:
    """The conditions that rule worlds out. Each of the others has the tuple of a factor at most two gates below it."""
    if not len(lineage.conditions) or not (factors := lineage.tuples.have(Role.FACTOR)).any():
        return lineage.conditions
    _, offsets, inputs = lineage.graph.arrays()
    weighing = np.concatenate([np.zeros(FIRST_LEAF, bool), factors, np.zeros(len(lineage.graph), bool)])
    gates = np.arange(lineage.graph.first_gate, len(weighing)).repeat(np.diff(offsets))
    for _ in range(2):
        weighing[gates[weighing[inputs >> 1]]] = True
    conditions = conjuncts(lineage.graph, as_ints(lineage.conditions))
    return as_ints(conditions[~weighing[conditions >> 1]])


def _tables(bodies: Ints, group: Ints, piece: Column) -> Ints:
    """Number the rows so that those with one number set the same variables. If they differ, they exclude each other."""
    variables, tuples = bodies >> 1, (bodies >> 1) - FIRST_LEAF
    present = (bodies & 1 == 0) & (tuples >= 0) & (tuples < len(group))
    groups = group[tuples[present]]
    variables[present] = np.where(groups == INDEPENDENT, variables[present], -1 - groups)
    numbers = piece.astype(np.int64)
    for column in variables.T:
        numbers = np.unique((numbers << 32) + column, return_inverse=True)[1]
    return as_ints(numbers)
