"""Minimal sets of tuples in order of cost, by max-product on a circuit or straight on lineage."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator
from heapq import heappop, heappush

import numpy as np

from lineagec.compiler.limits import current
from lineagec.compiler.model.cone import variables_of
from lineagec.compiler.model.lineage import Lineage
from lineagec.compiler.model.literals import FALSE, PRODUCT, SUM, UNDEFINED, Bools, as_ints, tuple_literals
from lineagec.compiler.model.tuples import Tuples
from lineagec.compiler.worlds import Costs, weigher, world_costs
from lineagec.kernels.analyse.polarity import literals_reached
from lineagec.kernels.analyse.worlds import Worlds
from lineagec.kernels.base.graph import Graph
from lineagec.kernels.exchange.normal_form import shared_leaf, sort_gates

# Even a certain tuple costs this much in a set, so that a set comes before its supersets. It is far above the rounding
# of a sum of costs, and far below any difference in probability that matters.
LEAST_COST = 1e-9
_PASSES_BEFORE_A_DIAGRAM = 100  # An attempt at a diagram costs about this many, so a short search is spared it.

Fixed = tuple[int, ...]


def set_costs(tuples: Tuples) -> Costs:
    """A set pays for its tuples, and nothing for those that it leaves out."""
    present = np.maximum(world_costs(tuples).present, LEAST_COST)
    return Costs(present, np.zeros(len(tuples)), np.zeros(tuples.group_count))


def worlds_without_compiling(lineage: Lineage, costs: Costs) -> Worlds | None:
    """If no conjunction meets a variable twice, as in any DNF, max-product is exact on the lineage as it stands.

    Several paths may then lead to one world, so the result can give the best world but not the second best.
    """
    tuples, first = lineage.tuples, lineage.graph.first_gate
    reached = literals_reached(lineage.graph, lineage.roots)
    if reached[tuple_literals(tuples.members[1]) + 1].any():
        return None
    # De Morgan's laws: each gate becomes a product under a plain edge, and a sum under a negated one.
    _, offsets, inputs = lineage.graph.arrays()
    signs, gates = np.nonzero(reached[2 * first :].reshape(-1, 2).T)
    arities = np.diff(offsets)[gates]
    below = np.concatenate([inputs[reached[2 * first + sign :: 2].repeat(np.diff(offsets))] ^ sign for sign in (0, 1)])
    renamed = np.arange(len(reached), dtype=np.int32)
    renamed[2 * (first + gates) + signs] = 2 * (first + tuples.group_count + np.arange(len(gates)))
    kinds, ends = np.where(signs, SUM, PRODUCT).astype(np.uint8), as_ints(np.append([0], np.cumsum(arities)))
    graph, roots, _ = sort_gates(first + tuples.group_count, kinds, ends, renamed[below], renamed[lineage.roots])
    by_variable = Graph(graph.first_gate)
    leaves = np.r_[FALSE, UNDEFINED, tuple_literals(variables_of(tuples)), np.zeros(tuples.group_count)]
    by_variable.copy_from(graph, roots, as_ints(leaves))
    return None if shared_leaf(by_variable, current().budget()) else weigher(tuples, graph, int(roots[0]))(costs)


def minimal_sets(worlds: Worlds, by_diagram: Callable[[], Iterator[Bools] | None]) -> Iterator[Bools]:
    """The worlds that have no other within them, cheapest first (Lawler, 1972).

    A heap holds parts of the search space, each with some tuples fixed, under their cheapest sets. A subset costs
    less than its superset, so a set is minimal unless it contains one that was already found. After many passes,
    `by_diagram` is asked once for all the sets.
    """
    heap: list[tuple[float, int, Fixed, Fixed, frozenset[int]]] = []
    passes, asked = 0, False
    by_first_tuple: dict[int, list[frozenset[int]]] = defaultdict(list)

    def push(present: Fixed, absent: Fixed) -> None:
        nonlocal passes
        passes += 1
        if found := worlds.likeliest(present, absent):
            heappush(heap, (found[0], passes, present, absent, frozenset(np.flatnonzero(found[1]).tolist())))

    push((), ())
    while heap:
        _, _, present, absent, chosen = heappop(heap)
        within = [known for first in chosen for known in by_first_tuple.get(first, ()) if known <= chosen]
        if not within:
            world = np.zeros(worlds.tuples, bool)
            world[list(chosen)] = True
            yield world
            by_first_tuple[min(chosen, default=0)].append(chosen)
        # Every further set lacks some tuple of a minimal one.
        fewest = min((known.difference(present) for known in within or [chosen]), key=len)
        lacking = sorted(fewest)
        if passes + len(lacking) > _PASSES_BEFORE_A_DIAGRAM and not asked:
            every, asked = by_diagram(), True
            if every is not None:
                seen = {tuple(sorted(known)) for sets in by_first_tuple.values() for known in sets}
                yield from (world for world in every if tuple(np.flatnonzero(world).tolist()) not in seen)
                return
        for place, position in enumerate(lacking):
            push((*present, *lacking[:place]), (*absent, position))
