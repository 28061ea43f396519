"""A network's tables as tuples and gates."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from lineagec.compiler.model.builder import Builder
from lineagec.compiler.model.literals import FALSE, Column, Floats, Ints
from lineagec.compiler.model.names import Names
from lineagec.compiler.model.tuples import Role, Tuples
from lineagec.kernels.ground.network_gates import join_tables

from .factor_graph import FactorGraph


def encode_bayesian(builder: Builder, graph: FactorGraph) -> Ints:
    """Add a tuple for each entry, and return the literal of each state.

    Each row of a table is a group that chooses the child's state, as an annotated disjunction does. No condition is
    needed, so a question about some variables involves only their ancestors.
    """
    names = Names(lambda: {"id": graph.entry_names(np.arange(len(graph.entries)))}, len(graph.entries))
    entries = builder.add_tuples(_complete_groups(names, graph.entries, np.diff(graph.row_offsets)))
    states = np.zeros(graph.state_offsets[-1], np.int32)
    join_tables(builder.graph, *_shape(graph), entries, states, graph.order)
    return states


@dataclass(frozen=True)
class EncodedTables:
    """The literal of each state, a condition for each table, and the entries that have tuples: those above 0.

    The tuples of the states come before those of the entries. An assignment's weight, the product of its entries, is
    the probability of its world times exp(`log_normaliser`).
    """

    states: Ints
    conditions: Ints
    kept: Column
    log_normaliser: float


def encode_factors(builder: Builder, graph: FactorGraph) -> EncodedTables:
    """Each variable and each table is a group, and a table's condition says that its entry agrees with the states.

    Each assignment is then exactly one world, which likeliest worlds and samples need. It suits any network.
    """
    count, sizes = int(graph.state_offsets[-1]), graph.sizes
    names, role = Names(lambda: {"id": graph.assignments}, count), np.full(count, Role.FACTOR, np.uint8)
    states = builder.add_tuples(_complete_groups(names, 1 / sizes.repeat(sizes), sizes, role))

    starts, counts = graph.entry_offsets[:-1], np.diff(graph.entry_offsets)
    largest = np.maximum.reduceat(graph.entries, starts).clip(min=np.finfo(float).smallest_subnormal)
    shares = graph.entries / largest.repeat(counts)  # Dividing in two steps keeps the sums in the range of a double.
    totals = np.add.reduceat(shares, starts).clip(min=1)
    kept, entries = np.flatnonzero(graph.entries), np.full(len(graph.entries), FALSE, np.int32)
    counts = np.diff(np.searchsorted(kept, graph.entry_offsets))
    names = Names(lambda: {"id": graph.entry_names(kept)}, len(kept))
    entries[kept] = builder.add_tuples(
        _complete_groups(names, shares[kept] / totals.repeat(counts), counts[counts > 0])
    )
    conditions = join_tables(builder.graph, *_shape(graph), entries, states)
    return EncodedTables(
        states, conditions, kept, float(np.log(largest).sum() + np.log(totals).sum() + np.log(sizes).sum())
    )


def _complete_groups(names: Names, probability: Floats, sizes: Column, role: Column | None = None) -> Tuples:
    group = np.arange(len(sizes), dtype=np.int32).repeat(sizes)
    return Tuples(names, probability, group, role=role, complete=np.ones(len(sizes), bool))


def _shape(graph: FactorGraph) -> tuple[Ints, Ints, Ints, Ints]:
    return graph.state_offsets, graph.scope_offsets, graph.scopes, graph.entry_offsets
