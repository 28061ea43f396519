"""Circuits that need no compiling: a part of a circuit, several circuits as one, and bare tuples."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from lineagec.compiler.evaluate.circuit import Circuit
from lineagec.compiler.model.cone import cone_of
from lineagec.compiler.model.literals import FALSE, FIRST_LEAF, TRUE, UNDEFINED, Ints, as_ints, tuple_literals
from lineagec.compiler.model.names import Names
from lineagec.compiler.model.tuples import Tuples
from lineagec.kernels.base.graph import Graph


def cut_out(circuit: Circuit, answer: Names, root: int, divisor: int, condition: int) -> tuple[Circuit, Ints]:
    """A circuit of one answer over just the tuples that these literals reach, and where those tuples stood."""
    cone = cone_of(circuit.tuples, circuit.graph, [root, divisor, condition])
    return Circuit(cone.tuples, cone.graph, answer, cone.roots[:1], cone.roots[1:2], int(cone.roots[2])), cone.positions


def merged(circuits: Sequence[Circuit], places: Sequence[Ints], tuples: Tuples, answers: Names) -> Circuit:
    """The answers of circuits that have the same condition. `places` says where the tuples of each are in `tuples`."""
    graph, outputs = _no_gates(tuples), list[list[Ints]]()
    for circuit, place in zip(circuits, places, strict=True):
        offsets, members = circuit.tuples.members
        nones = len(tuples) + tuples.group[place[members[offsets[:-1]]]]
        leaves = as_ints(np.r_[FALSE, UNDEFINED, tuple_literals(place), tuple_literals(nones)])
        condition = [] if outputs else [circuit.condition]
        copied = graph.copy_from(circuit.graph, np.concatenate([circuit.roots, circuit.divisors, condition]), leaves)
        outputs.append(np.split(copied, [len(circuit.roots), 2 * len(circuit.roots)]))
    roots, divisors, whole = (np.concatenate(column) for column in zip(*outputs, strict=True))
    return Circuit(tuples, graph, answers, roots, divisors, int(whole[0]))


def of_tuples(tuples: Tuples, chosen: Ints) -> Circuit:
    """An answer for each chosen tuple, which says that it is present."""
    always = as_ints(np.full(len(chosen), TRUE))
    return Circuit(tuples, _no_gates(tuples), tuples.names.take(chosen), tuple_literals(chosen), always)


def _no_gates(tuples: Tuples) -> Graph:
    return Graph(FIRST_LEAF + len(tuples) + tuples.group_count)
