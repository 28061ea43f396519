"""The part of a graph that some literals reach, numbered afresh so that later work is in proportion to it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lineagec.kernels.base.graph import Graph, graph_from_arrays

from .literals import FIRST_LEAF, Floats, Ints, as_ints
from .tuples import INDEPENDENT, Tuples


@dataclass(frozen=True, eq=False)
class Cone:
    """Lineage or a circuit over fewer tuples. `positions` says where they stood, in rising order."""

    positions: Ints
    tuples: Tuples
    graph: Graph
    roots: Ints


def variables_of(tuples: Tuples) -> Ints:
    """For each tuple its variable: its own position if it is independent, else `len(tuples)` plus its group."""
    own = np.arange(len(tuples), dtype=np.int32)
    return as_ints(np.where(tuples.group == INDEPENDENT, own, len(tuples) + tuples.group)) if len(tuples.group) else own


def cone_of(tuples: Tuples, graph: Graph, literals: ArrayLike) -> Cone:
    """What the literals reach, with every tuple of each group that they touch."""
    first, count = graph.first_gate, len(tuples)
    reached = Graph(first)
    roots = reached.copy_from(graph, literals, np.arange(0, 2 * first, 2, dtype=np.int32))
    kinds, offsets, inputs = reached.arrays()
    used = np.zeros(first + len(kinds), bool)
    used[inputs >> 1] = used[roots >> 1] = used[:FIRST_LEAF] = used[first:] = True
    used_tuples, used_nones = used[FIRST_LEAF : FIRST_LEAF + count], used[FIRST_LEAF + count : first]

    group = tuples.group
    if len(group):
        touched = np.zeros(tuples.group_count + 1, bool)  # The last entry stands for INDEPENDENT.
        touched[: len(used_nones)] = used_nones
        touched[group[used_tuples]] = True
        touched[INDEPENDENT] = False
        used_tuples |= touched[group]
        used_nones[:] = touched[: len(used_nones)]

    positions = as_ints(np.flatnonzero(used_tuples))
    renamed = as_ints(2 * (np.cumsum(used) - 1))
    inputs, roots = (renamed[old >> 1] | (old & 1) for old in (inputs, roots))
    return Cone(
        positions, tuples.take(positions), graph_from_arrays(int(used[:first].sum()), kinds, offsets, inputs), roots
    )


def edges_of(cone: Cone) -> tuple[Ints, Ints]:
    """Pairs of nodes: each gate with each input, then each tuple of a group with one of that group."""
    _, offsets, inputs = cone.graph.arrays()
    gates = np.repeat(np.arange(len(cone.graph)) + cone.graph.first_gate, np.diff(offsets))
    group = cone.tuples.group
    grouped = np.flatnonzero(group != INDEPENDENT)
    leaders = grouped[np.unique(group[grouped], return_index=True)[1]][group[grouped]]
    return as_ints(np.r_[gates, leaders + FIRST_LEAF]), as_ints(np.r_[inputs >> 1, grouped + FIRST_LEAF])


def adjacency(graph: Graph, upper: Ints, lower: Ints, weights: Floats | None = None) -> Any:
    from scipy.sparse import csr_array

    size = graph.first_gate + len(graph)
    one_way = csr_array((np.ones(len(upper)) if weights is None else weights, (upper, lower)), (size, size))
    return one_way + one_way.T
