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

from lineagec.compiler.model.builder import Builder, conjoin_rows
from lineagec.compiler.model.lineage import Lineage
from lineagec.compiler.model.literals import FALSE, FIRST_LEAF, TRUE, Column, Floats, Ints, as_ints
from lineagec.compiler.model.names import Names, as_text
from lineagec.compiler.model.runs import sorted_runs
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
    end = builder.graph.first_gate + len(builder.graph)
    first, logs, formulas = _distinct(bodies, log_weights, end)
    forbidden = first[np.isneginf(logs) & (formulas != FALSE)]
    constant = float(logs[np.isfinite(logs) & (formulas == TRUE)].sum())
    soft = np.isfinite(logs) & (formulas > TRUE) & (logs != 0)
    first, logs, starts = _tables(bodies, first[soft], logs[soft], group, end)

    # Each table also has the cell of weight 1 where none of its factors applies.
    count, sizes = len(starts), np.diff(starts, append=len(first))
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


def _distinct(bodies: Ints, log_weights: Floats, end: int) -> tuple[Ints, Floats, Ints]:
    """For each different formula: its first row, the sum of its log weights, and its number.

    The numbers are literals of a graph that starts at the node `end` and is not kept.
    """
    formulas = conjoin_rows(Graph(end), bodies)
    order, starts = sorted_runs(formulas)
    first = as_ints(order[starts])
    return first, np.add.reduceat(log_weights[order], starts), formulas[first]


def _tables(bodies: Ints, first: Ints, logs: Floats, group: Ints, end: int) -> tuple[Ints, Floats, Column]:
    """Order the factors by table, and give where each table starts.

    The factors of a table set the same variables, in any order. As they differ, they exclude each other.
    """
    # A literal's variable is its node, but the positive literals of a group's tuples share one new variable.
    rows = bodies[first]
    variables = np.where(rows == TRUE, rows, rows & ~1)
    present = (rows == variables) & (rows > TRUE) & (rows < 2 * (FIRST_LEAF + len(group)))
    groups = group[(rows[present] >> 1) - FIRST_LEAF]
    variables[present] = np.where(groups == INDEPENDENT, rows[present], 2 * (end + groups))
    table: Column = conjoin_rows(Graph(end + int(groups.max(initial=0)) + 1), variables)

    # Many groundings of one formula may weigh more than a double can hold. Such a factor is split into equal ones.
    if np.abs(logs).max(initial=0) > _HEAVIEST:
        pieces = np.ceil(np.abs(logs) / _HEAVIEST).astype(np.int64)
        piece = np.arange(pieces.sum()) - (pieces.cumsum() - pieces).repeat(pieces)
        first, logs, table = first.repeat(pieces), (logs / pieces).repeat(pieces), piece << 32 | table.repeat(pieces)
    order, starts = sorted_runs(table)
    return first[order], logs[order], starts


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
    """The different pairs, each packed in one number. Sorting them in place is quicker than `np.unique`."""
    pairs = high.astype(np.int64)
    pairs <<= 32
    pairs |= low
    pairs.sort()
    return np.append(pairs[:1], pairs[1:][pairs[1:] != pairs[:-1]])
