"""Builds the diagram of all the minimal sets of an answer, from its lineage where that is sound and else its circuit."""

from __future__ import annotations

from collections.abc import Iterator
from math import inf

import numpy as np

from lineagec.compiler.limits import current
from lineagec.compiler.model.circuit import Circuit
from lineagec.compiler.model.lineage import Lineage
from lineagec.compiler.model.literals import FIRST_LEAF, Bools, Floats
from lineagec.compiler.model.tuples import Tuples
from lineagec.compiler.worlds import Costs, normal_form
from lineagec.kernels.analyse.minimal_sets import MinimalSets
from lineagec.kernels.analyse.polarity import literals_reached
from lineagec.kernels.base.graph import Graph

from .question import Source, compiled, conjoined, for_sets

# A diagram counts as small within this many steps, about 30 ms and 3 µs an edge. A lazy search gives up on a larger
# one, which it may never need; a higher limit would delay its second set, and a lower one slow all the later ones.
_FEW_STEPS, _STEPS_AN_EDGE = 1_000_000, 100
_UNLIMITED = 1 << 62


def diagram_of(source: Source, costs: Floats, most_tuples: int) -> MinimalSets:
    """The minimal sets that satisfy the source's one answer and its conditions."""
    source = source if isinstance(source, Circuit) else conjoined(source)
    if isinstance(source, Lineage) and _has_one_sign_a_tuple(source):
        return _built(source.tuples, source.graph, int(source.roots[0]), costs, most_tuples, _UNLIMITED)
    circuit = compiled(source if isinstance(source, Circuit) else for_sets(source))
    return _built(source.tuples, *normal_form(circuit), costs, most_tuples, _UNLIMITED)


def small_diagram(source: Source, costs: Costs) -> MinimalSets | None:
    """The diagram, if it takes little work and no compiling. The conditions of lineage are left out."""
    if isinstance(source, Lineage) and not _has_one_sign_a_tuple(source):
        return None
    graph, root = normal_form(source) if isinstance(source, Circuit) else (source.graph, int(source.roots[0]))
    work = _FEW_STEPS + _STEPS_AN_EDGE * len(graph.arrays()[2])
    family = _built(source.tuples, graph, root, costs.present, len(source.tuples), work)
    return family if family.finished else None


def one_by_one(family: MinimalSets, tuples: int) -> Iterator[Bools]:
    while len((found := family.take(1, inf))[0]) > 1:
        chosen = np.zeros(tuples, bool)
        chosen[found[1]] = True
        yield chosen


def _built(tuples: Tuples, graph: Graph, root: int, costs: Floats, most_tuples: int, work: int) -> MinimalSets:
    return MinimalSets(graph, root, costs, tuples.group, *tuples.members, most_tuples, work, current().budget())


def _has_one_sign_a_tuple(lineage: Lineage) -> bool:
    reached = literals_reached(lineage.graph, lineage.roots)[2 * FIRST_LEAF : 2 * lineage.graph.first_gate]
    return not (reached[::2] & reached[1::2]).any()
