"""Builds the diagram of all the minimal sets of an answer, from its lineage or from its circuit."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from math import inf

import numpy as np

from lineagec.compiler.compile.pipeline import compile_lineage
from lineagec.compiler.errors import BudgetError
from lineagec.compiler.evaluate.circuit import Circuit
from lineagec.compiler.limits import current
from lineagec.compiler.model.lineage import Lineage
from lineagec.compiler.model.literals import FIRST_LEAF, Bools, Floats, Ints, as_ints
from lineagec.compiler.model.tuples import Tuples
from lineagec.compiler.worlds import normal_form
from lineagec.kernels.analyse.minimal_sets import MinimalSets
from lineagec.kernels.analyse.polarity import literals_reached
from lineagec.kernels.base.graph import Graph

from .question import Source, compiled, conjoined, for_sets

# The steps of a first attempt: about 10 ms, and enough for a table of derivations. More would delay a lazy search that
# needs only a few sets, and fewer would miss diagrams that are cheap.
_FEW_STEPS, _STEPS_AN_EDGE = 400_000, 100
# Each turn is this much longer than the last. The circuit gets one turn's lead, as it wins on most hard fault trees.
_GROWTH = 4
# While a diagram is built, a limit on cost is checked in this many grades. More prune better, and share fewer results.
_GRADES = 16
_UNLIMITED = 1 << 62


@dataclass(frozen=True)
class ZddBuilder:
    """Builds diagrams that lack the sets above `most_tuples`, and most of the sets above `most_cost`."""

    tuples: Tuples
    costs: Floats
    most_cost: float = inf
    most_tuples: int | None = None

    def whole(self, source: Source) -> MinimalSets:
        """The minimal sets that satisfy the source's one answer and its conditions.

        Building from the lineage wins where sets are few, and from the circuit where that is small, so both take turns.
        """
        source, form = source if isinstance(source, Circuit) else for_sets(conjoined(source)), None
        if isinstance(source, Circuit) or not is_unate(source):
            return self._built(*normal_form(compiled(source)), _UNLIMITED)
        work = _first_attempt(source.graph)
        while not (family := self._built(source.graph, int(source.roots[0]), work)).finished:
            work *= _GROWTH
            with suppress(BudgetError, MemoryError):
                form = form or normal_form(compile_lineage(source, work=work))
                if (family := self._built(*form, work)).finished:
                    break
        return family

    def attempt(self, source: Source, work: int = 0) -> Iterator[Bools] | None:
        """The sets one by one, if the diagram takes little work and no compiling. Lineage's conditions are ignored."""
        if isinstance(source, Lineage) and not is_unate(source):
            return None
        graph, root = normal_form(source) if isinstance(source, Circuit) else (source.graph, int(source.roots[0]))
        family = self._built(graph, root, max(work, _first_attempt(graph)))
        return self._one_by_one(family) if family.finished else None

    def _one_by_one(self, family: MinimalSets) -> Iterator[Bools]:
        while len((found := family.take(1, self.most_cost))[0]) > 1:
            chosen = np.zeros(len(self.tuples), bool)
            chosen[found[1]] = True
            yield chosen

    def _built(self, graph: Graph, root: int, work: int) -> MinimalSets:
        tuples, budget = self.tuples, current().budget()
        return MinimalSets(graph, root, self.costs, *self._sizes(), tuples.group, *tuples.members, work, budget)

    def _sizes(self) -> tuple[Ints, int]:
        """A whole number for each tuple, and the most that those of a wanted set sum to."""
        usable = (self.costs <= self.most_cost) & (self.costs < inf)
        # Even the cheapest tuples soon cost too much together, so a limit on cost is one on their number too.
        affordable = int(np.searchsorted(np.sort(self.costs[usable]).cumsum(), self.most_cost, "right"))
        if self.most_tuples is None and self.most_cost < inf and affordable > _GRADES // 4:
            return as_ints(np.where(usable, self.costs * (_GRADES / self.most_cost), _GRADES + 1)), _GRADES
        largest = affordable if self.most_tuples is None else min(affordable, self.most_tuples)
        return as_ints(np.where(usable, 1, largest + 1)), largest


def is_unate(lineage: Lineage) -> bool:
    """Whether the answer meets each tuple under one sign only."""
    reached = literals_reached(lineage.graph, lineage.roots)[2 * FIRST_LEAF : 2 * lineage.graph.first_gate]
    return not (reached[::2] & reached[1::2]).any()


def _first_attempt(graph: Graph) -> int:
    return _FEW_STEPS + _STEPS_AN_EDGE * len(graph.arrays()[2])
