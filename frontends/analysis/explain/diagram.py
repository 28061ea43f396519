"""Builds the diagram of all the minimal sets of an answer, from its lineage where that is sound and else its circuit."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from math import inf

import numpy as np

from lineagec.compiler.compile.pipeline import compile_lineage
from lineagec.compiler.errors import BudgetError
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

# The steps of a first attempt: about 10 ms, and enough for any table of derivations. A lazy search makes no second
# attempt, as it may need only a few sets. More would delay those, and fewer would miss diagrams that are cheap.
_FEW_STEPS, _STEPS_AN_EDGE = 400_000, 100
# Each turn is this much longer than the last. The circuit gets one turn's lead, as it wins on most hard fault trees.
_GROWTH = 4
_UNLIMITED = 1 << 62


def diagram_of(source: Source, costs: Floats, most_tuples: int) -> MinimalSets:
    """The minimal sets that satisfy the source's one answer and its conditions.

    Lineage of any width may have few sets, and a small circuit may make light of many, so the two take turns.
    """
    source, form = source if isinstance(source, Circuit) else for_sets(conjoined(source)), None
    build = partial(_built, source.tuples, costs, most_tuples)
    if isinstance(source, Circuit) or not _has_one_sign_a_tuple(source):
        return build(*normal_form(compiled(source)), _UNLIMITED)
    work = _first_attempt(source.graph)
    while not (family := build(source.graph, int(source.roots[0]), work)).finished:
        work *= _GROWTH
        with suppress(BudgetError, MemoryError):
            form = form or normal_form(compile_lineage(source, work=work))
            if (family := build(*form, work)).finished:
                break
    return family


def small_diagram(source: Source, costs: Costs) -> MinimalSets | None:
    """The diagram, if it takes little work and no compiling. The conditions of lineage are left out."""
    if isinstance(source, Lineage) and not _has_one_sign_a_tuple(source):
        return None
    graph, root = normal_form(source) if isinstance(source, Circuit) else (source.graph, int(source.roots[0]))
    family = _built(source.tuples, costs.present, len(source.tuples), graph, root, _first_attempt(graph))
    return family if family.finished else None


def _first_attempt(graph: Graph) -> int:
    return _FEW_STEPS + _STEPS_AN_EDGE * len(graph.arrays()[2])


def one_by_one(family: MinimalSets, tuples: int) -> Iterator[Bools]:
    while len((found := family.take(1, inf))[0]) > 1:
        chosen = np.zeros(tuples, bool)
        chosen[found[1]] = True
        yield chosen


def _built(tuples: Tuples, costs: Floats, most_tuples: int, graph: Graph, root: int, work: int) -> MinimalSets:
    return MinimalSets(graph, root, costs, tuples.group, *tuples.members, most_tuples, work, current().budget())


def _has_one_sign_a_tuple(lineage: Lineage) -> bool:
    reached = literals_reached(lineage.graph, lineage.roots)[2 * FIRST_LEAF : 2 * lineage.graph.first_gate]
    return not (reached[::2] & reached[1::2]).any()
