"""Worlds and minimal sets in order of cost, by max-product on a circuit.

Both split what is left into parts with some tuples fixed, and keep the parts in a heap by their best members (Lawler,
1972). Fixing a tuple only changes weights, so nothing is compiled twice.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from heapq import heappop, heappush
from itertools import count

import numpy as np

from lineagec.compiler.model.circuit import Circuit
from lineagec.compiler.model.cone import cone_of, variables_of
from lineagec.compiler.model.lineage import Lineage
from lineagec.compiler.model.literals import (
    FALSE,
    FIRST_LEAF,
    PRODUCT,
    SUM,
    TRUE,
    UNDEFINED,
    Bools,
    as_ints,
    tuple_literals,
)
from lineagec.compiler.model.tuples import Tuples
from lineagec.kernels.analyse.polarity import literals_reached
from lineagec.kernels.analyse.worlds import Worlds
from lineagec.kernels.base.budget import Budget
from lineagec.kernels.base.graph import Graph
from lineagec.kernels.exchange.normal_form import shared_leaf, sort_gates
from lineagec.kernels.exchange.unfold import OVER_STATES, unfold

from .costs import Costs

Fixed = tuple[int, ...]


def worlds_of(circuit: Circuit, costs: Costs, budget: Budget) -> Worlds:
    """The worlds of a circuit's one answer and of all its conditions."""
    return next(worlds_for_each(circuit, [costs], budget))


def worlds_for_each(circuit: Circuit, costs: Iterable[Costs], budget: Budget) -> Iterator[Worlds]:
    """`worlds_of` under many sets of costs, unfolding the circuit once."""
    literals = as_ints([circuit.roots[0], TRUE if circuit.condition == circuit.divisors[0] else circuit.condition])
    graph, (root, condition) = unfold(circuit.graph, literals, *circuit.tuples.members, OVER_STATES, 0, budget)
    if condition != TRUE:
        graph, root = _with_other_conditions(circuit, graph, root, condition, budget)
    return map(_weigher(circuit.tuples, graph, root, budget), costs)


def worlds_without_compiling(lineage: Lineage, costs: Costs, budget: Budget) -> Worlds | None:
    """If no conjunction meets a variable twice, as in any DNF, max-product is exact on the lineage as it stands.

    It is not deterministic, so only the best world of a part can be asked for.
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
    kinds, ends = np.where(signs, SUM, PRODUCT).astype(np.uint8), as_ints(np.append(0, np.cumsum(arities)))
    graph, roots, _ = sort_gates(first + tuples.group_count, kinds, ends, renamed[below], renamed[lineage.roots])
    by_variable = Graph(graph.first_gate)
    leaves = np.r_[FALSE, UNDEFINED, tuple_literals(variables_of(tuples)), np.zeros(tuples.group_count)]
    by_variable.copy_from(graph, roots, as_ints(leaves))
    return None if shared_leaf(by_variable, budget) else _weigher(tuples, graph, int(roots[0]), budget)(costs)


def _weigher(tuples: Tuples, graph: Graph, root: int, budget: Budget) -> Callable[[Costs], Worlds]:
    offsets, members = tuples.members
    alone = tuple_literals(np.delete(np.arange(len(tuples)), members))
    nones = tuple_literals(len(tuples) + np.arange(tuples.group_count))
    states = np.append(np.column_stack([alone + 1, alone]), np.insert(tuple_literals(members), offsets[:-1], nones))
    ends = np.append(2 * np.arange(len(alone)), 2 * len(alone) + offsets + np.arange(len(offsets)))
    variables = as_ints(ends), as_ints(states)

    def weighed(costs: Costs) -> Worlds:
        by_node = np.zeros((FIRST_LEAF + len(tuples) + tuples.group_count, 2))
        own, of_nones = by_node[FIRST_LEAF : FIRST_LEAF + len(tuples)], by_node[FIRST_LEAF + len(tuples) :]
        own[:, 0], own[:, 1], of_nones[:, 0] = costs.present, costs.absent, costs.none
        return Worlds(graph, root, len(tuples), *variables, by_node.ravel(), budget)

    return weighed


def _with_other_conditions(
    circuit: Circuit, graph: Graph, root: int, condition: int, budget: Budget
) -> tuple[Graph, int]:
    """The root has the conditions that bear on it. The others are what is left of all in any one of its worlds."""
    tuples = circuit.tuples
    free = Costs(np.zeros(len(tuples)), np.zeros(len(tuples)), np.zeros(tuples.group_count))
    if (found := _weigher(tuples, graph, root, budget)(free).likeliest((), ())) is None:
        return graph, FALSE
    near = cone_of(tuples, circuit.graph, [circuit.roots[0], circuit.divisors[0]]).positions
    leaves = np.arange(0, 2 * graph.first_gate, 2, dtype=np.int32)
    joined = Graph(graph.first_gate)
    own = joined.copy_from(graph, [root], leaves)
    leaves[FIRST_LEAF + near] = found[1][near]
    members = np.intersect1d(near, tuples.members[1])
    leaves[FIRST_LEAF + len(tuples) + tuples.group[members]] = TRUE
    leaves[FIRST_LEAF + len(tuples) + tuples.group[members[found[1][members]]]] = FALSE
    others = joined.copy_from(graph, [condition], leaves)
    kinds, offsets, inputs = joined.arrays()
    gates = (
        np.append(kinds, np.uint8(PRODUCT)),
        as_ints(np.append(offsets, len(inputs) + 2)),
        np.r_[inputs, own, others],
    )
    folded, roots, _ = sort_gates(graph.first_gate, *gates, as_ints([2 * (graph.first_gate + len(kinds))]))
    return folded, int(roots[0])


def likeliest_worlds(worlds: Worlds) -> Iterator[Bools]:
    """The best world of each part in the heap is out already, so the part stands under its second best."""
    heap: list[tuple[float, int, Fixed, Fixed, bytes, bytes]] = []
    arrival = count()

    def push(present: Fixed, absent: Fixed, known: Bools) -> None:
        found = worlds.likeliest(present, absent, second=True)
        if found and np.array_equal(found[1], known):  # they tie, and have changed places
            found = worlds.likeliest(present, absent)
        if found:
            old, new = (np.packbits(world).tobytes() for world in (known, found[1]))
            heappush(heap, (found[0], next(arrival), present, absent, old, new))

    if best := worlds.likeliest((), ()):
        yield best[1]
        push((), (), best[1])
    while heap:
        _, _, present, absent, *packed = heappop(heap)
        known, new = (np.unpackbits(np.frombuffer(bits, np.uint8), count=worlds.tuples).view(bool) for bits in packed)
        yield new
        split = int((known != new).argmax())
        push((*present, split), absent, new if new[split] else known)
        push(present, (*absent, split), known if new[split] else new)


def minimal_sets(worlds: Worlds) -> Iterator[Bools]:
    """The worlds that have no other within them. A subset costs less, so it would have come out before."""
    heap: list[tuple[float, int, Fixed, Fixed, frozenset[int]]] = []
    arrival = count()
    by_first_tuple: dict[int, list[frozenset[int]]] = defaultdict(list)

    def push(present: Fixed, absent: Fixed) -> None:
        if found := worlds.likeliest(present, absent):
            heappush(heap, (found[0], next(arrival), present, absent, frozenset(np.flatnonzero(found[1]).tolist())))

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
        for place, position in enumerate(lacking):
            push((*present, *lacking[:place]), (*absent, position))
