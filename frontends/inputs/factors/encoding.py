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
from lineagec.kernels.base.graph import Graph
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
    first, logs, formulas = _distinct(builder, bodies, log_weights)
    forbidden = first[np.isneginf(logs) & (formulas != FALSE)]
    constant = float(logs[np.isfinite(logs) & (formulas == TRUE)].sum())
    soft = np.isfinite(logs) & (formulas > TRUE) & (logs != 0)
    first, logs, sizes = _tables(builder, bodies, first[soft], logs[soft], group)

    # Each table also has the cell of weight 1 where none of its factors applies.
    count, starts = len(sizes), sizes.cumsum() - sizes
    owner = np.append(np.arange(count, dtype=np.int32).repeat(sizes), np.arange(count, dtype=np.int32))
    shares, largest = np.append(logs, np.zeros(count)), np.maximum.reduceat(logs, starts).clip(min=0)
    shares -= largest[owner]
    totals = np.bincount(owner, np.exp(shares, out=shares), count)
    shares /= totals[owner]

    # A table of one factor needs one tuple. It is for the lighter cell, so that subtracting it from 1 loses nothing.
    single = np.flatnonzero(sizes == 1)
    cell, none = starts[single], len(first) + single
    heavier, lighter = np.where(logs[cell] > 0, [cell, none], [none, cell])
    kept = np.ones(len(owner), bool)
    kept[heavier] = False

    def texts() -> dict[str, Column]:
        written = names()[first]
        others = as_text(np.where(sizes == 1, _UNLESS, _NONE)) + written[starts]
        return {"id": np.concatenate([written, others])[kept]}

    probability, complete = shares[kept], np.ones(count - len(single), bool)
    groups = as_ints(np.where(sizes > 1, np.cumsum(sizes > 1) - 1, INDEPENDENT))[owner[kept] if len(complete) else []]
    role = np.full(len(probability), Role.FACTOR, np.uint8)
    tuples = Tuples(Names(texts, len(probability)), probability, groups, role=role, complete=complete)
    chosen = np.empty(len(owner), np.int32)
    chosen[kept] = builder.add_tuples(tuples)
    chosen[heavier] = chosen[lighter] ^ 1

    # As in a Markov network, a table's condition is that the body of its chosen cell holds.
    rows = np.column_stack([chosen[: len(first)], bodies[first]])
    unmatched = _any_row(builder, rows[:, 1:], owner[: len(first)], sizes) ^ 1
    cases = np.append(builder.all_of(rows), builder.all_of(np.column_stack([chosen[len(first) :], unmatched])))
    conditions = np.append(builder.all_of(bodies[forbidden]) ^ 1, builder.any_by(owner, cases, count))
    causes = as_ints(np.append(forbidden, first[starts]))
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


def _numbers(rows: Ints, end: int) -> Ints:
    """What `Builder.all_of` gives for literals of nodes below `end`, but with gates that are not kept."""
    return Graph(end).conjoin_runs(np.arange(len(rows) + 1, dtype=np.int32) * np.int32(rows.shape[1]), rows.ravel())


def _distinct(builder: Builder, bodies: Ints, log_weights: Floats) -> tuple[Ints, Floats, Ints]:
    """For each different formula: its first row, the sum of its log weights, and its number."""
    formulas = _numbers(bodies, _end(builder))
    order = np.argsort(formulas, kind="stable")
    formulas = formulas[order]
    starts = np.flatnonzero(np.diff(formulas, prepend=np.int32(-1)))
    return as_ints(order[starts]), np.add.reduceat(log_weights[order], starts), formulas[starts]


def _tables(builder: Builder, bodies: Ints, first: Ints, logs: Floats, group: Ints) -> tuple[Ints, Floats, Column]:
    """Order the factors by table, and give the tables' sizes.

    The factors of a table set the same variables, in any order. As they differ, they exclude each other.
    """
    rows, end = bodies[first], _end(builder)
    # A literal's variable is its node, but the positive literals of a group's tuples share one new variable.
    variable = np.arange(2 * (FIRST_LEAF + len(group)), dtype=np.int32) & ~1
    variable[TRUE] = TRUE
    np.copyto(variable[2 * FIRST_LEAF :: 2], 2 * (end + group), where=group != INDEPENDENT)
    variables = np.where(rows < len(variable), variable.take(rows, mode="clip"), rows & ~1)
    table: Column = _numbers(variables, end + int(group.max(initial=0)) + 1)

    # Many groundings of one formula may weigh more than a double can hold. Such a factor is split into equal ones.
    if np.abs(logs).max(initial=0) > _HEAVIEST:
        pieces = np.ceil(np.abs(logs) / _HEAVIEST).astype(np.int64)
        piece = np.arange(pieces.sum()) - (pieces.cumsum() - pieces).repeat(pieces)
        first, logs, table = first.repeat(pieces), (logs / pieces).repeat(pieces), piece << 32 | table.repeat(pieces)
    order = np.argsort(table, kind="stable")
    return first[order], logs[order], np.unique(table, return_counts=True)[1]


def _any_row(builder: Builder, rows: Ints, table: Ints, sizes: Column) -> Ints:
    """For each table, whether the literals of one of its rows all hold.

    A table with every combination of its columns' literals needs only a gate for each column, not one for each row.
    """
    columns = [_sorted_pairs(table, column) for column in rows.T]
    is_full = sizes == np.prod([np.bincount(pairs >> 32, minlength=len(sizes)) for pairs in columns], 0, float)
    columns = [pairs[is_full[pairs >> 32]] for pairs in columns]
    by_column = [builder.any_by(pairs >> 32, pairs & 0xFFFFFFFF, len(sizes)) for pairs in columns]
    others = ~is_full[table]
    by_row = builder.any_by(table[others], builder.all_of(rows[others]), len(sizes))
    return as_ints(np.where(is_full, builder.all_of(np.column_stack(by_column)), by_row))


def _sorted_pairs(high: Ints, low: Ints) -> Column:
    """The different pairs, each packed in one number."""
    pairs = high.astype(np.int64)
    pairs <<= 32
    pairs |= low
    pairs.sort()
    return np.append(pairs[:1], pairs[1:][pairs[1:] != pairs[:-1]])


def _end(builder: Builder) -> int:
    return builder.graph.first_gate + len(builder.graph)
