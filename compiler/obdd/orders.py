"""Orders for the variables of a diagram.

Every automatic order lists the tuples as a depth-first walk meets them, which keeps the tuples of a subformula
together. The orders differ in how the walk ranks the inputs of a gate.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import ArrayLike

from lineagec.compiler.errors import Error
from lineagec.compiler.evaluate.circuit import Circuit
from lineagec.compiler.model.cone import Cone, adjacency, edges_of
from lineagec.compiler.model.literals import FIRST_LEAF, Ints, as_ints
from lineagec.compiler.model.names import Names
from lineagec.kernels.exchange.obdd import leaves_by_first_use

# Both values are estimates.
_SMOOTHING_ROUNDS = 30  # Each round of FORCE costs a pass over the edges, and gains less than the last.
_WIDE_GATE = 16  # A gate with this many inputs says little about which tuples are close.


def automatic_orders(cone: Cone) -> Iterator[Ints]:
    """Yield three orders, cheapest first: as written, with large inputs first, and along the length of the graph."""
    nodes = np.arange(cone.graph.first_gate + len(cone.graph))
    yield _walked(cone, _as_written(cone))
    yield _walked(cone, -nodes)
    yield _walked(cone, _along_the_graph(cone))


def given_order(cone: Cone, names: Names, order: Iterable[object]) -> Ints:
    """The user's order. Tuples that it leaves out come after, in the order of first use."""
    if isinstance(order, str | set | frozenset) or not isinstance(order, Iterable):
        raise Error(f"order must be a list of tuple ids, not the {type(order).__name__} {order!r:.60}")
    positions = names.positions(order, "tuple")
    if len(twice := np.flatnonzero(np.bincount(positions) > 1)):
        raise Error(f"the order lists {names[int(twice[0])]!r} twice")
    listed = np.searchsorted(cone.positions, positions[np.isin(positions, cone.positions)])
    return firsts(np.concatenate([listed, next(automatic_orders(cone))]))


def firsts(values: ArrayLike) -> Ints:
    """The distinct values, in order of first appearance."""
    return as_ints(values)[np.sort(np.unique(values, return_index=True)[1])]


def variable_order(circuit: Circuit) -> list[str]:
    """The tuples that a circuit decides, from the top down. Of an OBDD, this is its order."""
    inputs = np.concatenate([circuit.roots, circuit.graph.arrays()[2]])
    positions = firsts(inputs[::-1] >> 1) - FIRST_LEAF
    return list(circuit.variables.take(positions[(positions >= 0) & (positions < len(circuit.tuples))]))


def _walked(cone: Cone, keys: ArrayLike) -> Ints:
    return leaves_by_first_use(cone.graph, cone.roots, _ranks(keys))


def _ranks(keys: ArrayLike) -> Ints:
    return as_ints(np.argsort(np.argsort(keys, kind="stable")))


def _as_written(cone: Cone) -> Ints:
    """A gate of one tuple and one shared gate is a step of a computation, such as a count, and precedes other gates.

    That puts later steps on top, where each adds a node to the diagrams before it and need not rebuild them.
    """
    first_gate, (_, offsets, inputs) = cone.graph.first_gate, cone.graph.arrays()
    keys = np.arange(first_gate + len(cone.graph), dtype=np.int32)
    pairs = np.flatnonzero(np.diff(offsets) == 2)
    leaf, gate = np.sort(inputs[offsets[pairs] + np.array([[0], [1]])] >> 1, axis=0)
    is_step = (leaf < first_gate) & (gate >= first_gate) & (np.bincount(inputs >> 1)[gate] > 1)
    keys[first_gate + pairs[is_step]] = first_gate - 1
    return keys


def _along_the_graph(cone: Cone) -> Ints:
    """By distance from one end of the graph, after which each node is drawn towards its neighbours (Aloul's FORCE).

    Wide gates are left out at first: they are next to everything, and so tell nothing.
    """
    from scipy.sparse.csgraph import connected_components, dijkstra

    upper, lower = edges_of(cone)
    arity = np.bincount(upper)[upper]
    narrow = arity < _WIDE_GATE
    links = adjacency(cone.graph, upper[narrow], lower[narrow])
    parts = connected_components(links, directed=False)[1]
    order = np.argsort(parts, kind="stable")
    ends = np.cumsum(np.bincount(parts)) - 1
    for _ in range(2):  # The first sweep finds a far end of the graph.
        distances = dijkstra(links, indices=order[ends], unweighted=True, min_only=True)
        order = np.lexsort((distances, parts))
    places = as_ints(np.argsort(order))

    pulls = adjacency(cone.graph, upper, lower, 1 / arity**2)
    total = np.maximum(pulls.sum(axis=1), np.finfo(float).tiny)
    for _ in range(_SMOOTHING_ROUNDS):
        places = _ranks(places + pulls @ places / total)
    return places
