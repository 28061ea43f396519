"""Prepares a circuit for max-product and sampling, and lists its worlds in order of cost."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from heapq import heappop, heappush
from itertools import count

import numpy as np

from lineagec.compiler.evaluate.circuit import Circuit
from lineagec.compiler.evaluate.forms import ContractionArrays
from lineagec.compiler.limits import current
from lineagec.compiler.model.cone import cone_of
from lineagec.compiler.model.literals import FALSE, FIRST_LEAF, PRODUCT, TRUE, UNDEFINED, Bools, as_ints, tuple_literals
from lineagec.compiler.model.tuples import Tuples
from lineagec.compiler.model.weights import own_weights
from lineagec.kernels.analyse.worlds import Worlds
from lineagec.kernels.base.graph import Graph
from lineagec.kernels.exchange.normal_form import sort_gates
from lineagec.kernels.exchange.unfold import OVER_STATES, unfold

from .costs import Costs, world_costs

Fixed = tuple[int, ...]


def worlds_of(circuit: Circuit, costs: Costs, shown: int | None = None) -> Worlds:
    """The worlds of a circuit's one answer and of all its conditions. They show the first `shown` tuples, or all."""
    return weigher(circuit.tuples, *normal_form(circuit), shown)(costs)


def own_worlds(circuit: Circuit, shown: int | None = None) -> Worlds:
    """Like `worlds_of` at the circuit's own probabilities. The conditions' arrays are not written out as gates."""
    tuples, costs = circuit.tuples, world_costs(circuit.tuples)
    form = circuit.form_for(own_weights(tuples))
    cell = form.condition - 2 * (form.graph.first_gate + len(form.graph))
    if form.contractions is None or cell < 0 or (form.roots != form.divisors)[:1].any():
        return worlds_of(circuit.with_own_probabilities(), costs, shown)
    entries = as_ints(np.where(form.contractions.entries == UNDEFINED, FALSE, form.contractions.entries))
    graph, entries = unfold(form.graph, entries, *tuples.members, OVER_STATES, 0, current().budget())
    root = 2 * (graph.first_gate + len(graph)) + cell
    return weigher(tuples, graph, root, shown, form.contractions._replace(entries=entries))(costs)


def normal_form(circuit: Circuit) -> tuple[Graph, int]:
    """A d-DNNF and its root, which holds where the circuit's conditions do, and its answer if it has one."""
    answer = circuit.roots[0] if len(circuit.roots) else TRUE
    others = TRUE if circuit.condition in circuit.divisors else circuit.condition
    literals = as_ints([others, TRUE] if answer == TRUE else [answer, others])
    members, budget = circuit.tuples.members, current().budget()
    graph, (root, condition) = unfold(circuit.graph, literals, *members, OVER_STATES, 0, budget)
    return (graph, root) if condition == TRUE else _with_other_conditions(circuit, graph, root, condition)


def weigher(
    tuples: Tuples, graph: Graph, root: int, shown: int | None = None, contractions: ContractionArrays | None = None
) -> Callable[[Costs], Worlds]:
    """A function from costs to the worlds of a decomposable graph. The tuples that are shown must decide the rest."""
    (offsets, members), budget = tuples.members, current().budget()
    alone = tuple_literals(np.delete(np.arange(len(tuples)), members))
    nones = tuple_literals(len(tuples) + np.arange(tuples.group_count))
    states = np.append(np.column_stack([alone + 1, alone]), np.insert(tuple_literals(members), offsets[:-1], nones))
    ends = np.append(2 * np.arange(len(alone)), 2 * len(alone) + offsets + np.arange(len(offsets)))
    variables = as_ints(ends), as_ints(states)

    def weighed(costs: Costs) -> Worlds:
        by_node = np.zeros((FIRST_LEAF + len(tuples) + tuples.group_count, 2))
        own, of_nones = by_node[FIRST_LEAF : FIRST_LEAF + len(tuples)], by_node[FIRST_LEAF + len(tuples) :]
        own[:, 0], own[:, 1], of_nones[:, 0] = costs.present, costs.absent, costs.none
        listed = len(tuples) if shown is None else shown
        return Worlds(graph, root, listed, *variables, by_node.ravel(), budget, contractions)

    return weighed


def likeliest_worlds(worlds: Worlds) -> Iterator[tuple[float, Bools]]:
    """Every world with its cost, cheapest first (Lawler, 1972).

    The worlds are split into parts by fixing tuples, which only changes costs. The best world of each part has been
    yielded already, so a heap orders the parts by their second best.
    """
    heap: list[tuple[float, int, Fixed, Fixed, bytes, bytes]] = []
    arrival = count()

    def push(present: Fixed, absent: Fixed, known: bytes) -> None:
        found = worlds.likeliest(present, absent, second=True)
        if found and _packed(found[1]) == known:  # The two best tie, and have changed places.
            found = worlds.likeliest(present, absent)
        if found:
            heappush(heap, (found[0], next(arrival), present, absent, known, _packed(found[1])))

    if best := worlds.likeliest((), ()):
        yield best
        push((), (), _packed(best[1]))
    while heap:
        cost, _, present, absent, known, new = heappop(heap)
        world = np.unpackbits(np.frombuffer(new, np.uint8), count=worlds.tuples).view(bool)
        split = 8 * len(new) - (int.from_bytes(known) ^ int.from_bytes(new)).bit_length()  # They first differ here.
        having, lacking = (new, known) if world[split] else (known, new)
        yield cost, world
        push((*present, split), absent, having)
        push(present, (*absent, split), lacking)


def _packed(world: Bools) -> bytes:
    return np.packbits(world).tobytes()


def _with_other_conditions(circuit: Circuit, graph: Graph, root: int, condition: int) -> tuple[Graph, int]:
    """Conjoin the conditions that share no tuple with the answer, as its root already includes the others.

    They are what remains of the whole condition once the answer's tuples are fixed as in any one of its worlds.
    """
    tuples = circuit.tuples
    free = Costs(np.zeros(len(tuples)), np.zeros(len(tuples)), np.zeros(tuples.group_count))
    if (found := weigher(tuples, graph, root)(free).likeliest((), ())) is None:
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
        as_ints(np.append(offsets, [len(inputs) + 2])),
        np.r_[inputs, own, others],
    )
    folded, roots, _ = sort_gates(graph.first_gate, *gates, as_ints([2 * (graph.first_gate + len(kinds))]))
    return folded, int(roots[0])
