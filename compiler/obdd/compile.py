"""Compiles lineage to one shared OBDD.

No order suits all lineage, so several take turns under a doubling limit on nodes, and the first to finish is kept.
Nodes are counted, not seconds, so the same order wins every time.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import pairwise

import numpy as np

from lineagec.compiler.errors import BudgetError
from lineagec.compiler.evaluate.circuit import Circuit
from lineagec.compiler.limits import current, remedy, resource
from lineagec.compiler.model.cone import Cone, cone_of
from lineagec.compiler.model.lineage import Lineage
from lineagec.compiler.model.literals import Ints, as_ints
from lineagec.compiler.progress import report
from lineagec.kernels.base.budget import Budget
from lineagec.kernels.base.graph import group_by
from lineagec.kernels.base.overlap import Overlap

from .building import Building
from .encoding import Encoding
from .managers import NO_LIMIT, Function, OutgrownError, with_stack_for
from .orders import automatic_orders, given_order

# In its first turn an order may use this many nodes, and a few more for each edge of the lineage. A good order for
# small or narrow lineage then finishes before the others are computed, while a bad one wastes little.
_FIRST_LIMIT, _NODES_AN_EDGE = 10_000, 4


def compile_obdd(lineage: Lineage, *, order: Iterable[object] | None = None, sift: bool = False) -> Circuit:
    """Compile every answer, given the conditions. `order` lists tuple ids from the top down; `sift` improves on it.

    Out of budget it raises BudgetError, with the answers that finished.
    """
    budget = current().budget()
    cone = cone_of(lineage.tuples, lineage.graph, np.concatenate([lineage.roots, lineage.conditions]))
    orders = automatic_orders(cone) if order is None else iter([given_order(cone, lineage.variables, order)])
    return with_stack_for(len(cone.tuples), lambda: _Race(lineage, cone, budget).run(orders, sift), budget)


def never_hold(lineage: Lineage, order: Iterable[object], budget: Budget) -> bool:
    """Whether small diagrams in this order show that no answer holds in any world. False also means not shown."""
    cone = cone_of(lineage.tuples, lineage.graph, lineage.roots)

    def attempted() -> bool:
        attempt = _Attempt(_Race(lineage, cone, budget), given_order(cone, lineage.variables, order))
        limit = _FIRST_LIMIT + _NODES_AN_EDGE * len(cone.graph.arrays()[2])
        false = attempt.encoding.manager.false
        return attempt.advance(limit, budget.memory) and all(root == false for root in attempt.roots)

    with suppress(TimeoutError, MemoryError):
        return with_stack_for(len(cone.tuples), attempted, budget)
    return False


class _Race:
    def __init__(self, lineage: Lineage, cone: Cone, budget: Budget) -> None:
        self.lineage, self.cone, self.budget = lineage, cone, budget
        self.answers, conditions = np.split(cone.roots, [len(lineage.roots)])
        self.overlap = Overlap(cone.graph, as_ints(cone.tuples.group), conditions)
        offsets, grouped = group_by(self.overlap.labels, conditions, len(np.unique(self.overlap.labels)))
        self.conditions = [grouped[start:end].tolist() for start, end in pairwise(offsets)]

    def run(self, orders: Iterator[Ints], sift: bool) -> Circuit:
        attempts: list[_Attempt] = []
        try:
            winner = self._winner(attempts, orders, sift)
            if sift:
                winner.encoding.start_sifting()
                winner.advance(NO_LIMIT, self.budget.memory)
                winner.encoding.sift()
                with suppress(TimeoutError, MemoryError):  # Sifting that is cut short leaves a valid diagram.
                    winner.building.guard.raise_failure()
            return winner.circuit()
        except (TimeoutError, MemoryError) as error:
            spent = resource(error)
        best = max(attempts, key=lambda attempt: len(attempt.roots), default=None)
        circuit = None
        with suppress(MemoryError):
            circuit = best.circuit() if best and best.roots else None
        unfinished = self.lineage.answers[len(circuit.answers) if circuit else 0 :]
        raise BudgetError(
            f"{spent} ran out with the OBDDs of {len(unfinished):,} of {len(self.answers):,} answers unfinished; "
            f"{remedy(spent)}, sift, or use the default target, whose circuits are often far smaller",
            unfinished,
            circuit,
            spent,
        )

    def _winner(self, attempts: list[_Attempt], orders: Iterator[Ints], sift: bool) -> _Attempt:
        """The attempt that finishes first or, if sifting is to follow, that gets furthest in its first turn."""
        limit = _FIRST_LIMIT + _NODES_AN_EDGE * len(self.cone.graph.arrays()[2])
        for order in orders:
            attempts.append(_Attempt(self, order))
            if attempts[-1].advance(limit, self.budget.memory):
                return attempts[-1]
        while True:
            attempts.sort(key=lambda attempt: -attempt.building.steps)
            if sift:
                del attempts[1:]
                return attempts[0]
            limit = 2 * limit if len(attempts) > 1 else NO_LIMIT
            try:
                for attempt in attempts:
                    if attempt.advance(limit, self.budget.memory // len(attempts)):
                        return attempt
            except MemoryError:
                if len(attempts) == 1:
                    raise
                attempts.pop()


class _Attempt:
    """The diagrams under one order."""

    def __init__(self, race: _Race, order: Ints) -> None:
        self._lineage = race.lineage
        self._answers, self._conditions, self._overlap = race.answers, race.conditions, race.overlap
        self.encoding = Encoding(race.lineage.tuples, race.cone.positions[order], race.budget)
        leaf, positions = self.encoding.leaf, race.cone.positions
        self.building = Building(
            self.encoding.manager, race.cone.graph, race.cone.roots, lambda i: leaf(positions[i]), race.budget
        )
        self.roots: list[Function] = []
        self._divisors: list[Function] = []
        self._parts: list[Function] = []

    def advance(self, limit: int, memory: int) -> bool:
        """Go on until all is built, or more than `limit` nodes live."""
        building = self.building
        building.guard.limit, building.guard.memory = limit, memory
        try:
            for literals in self._conditions[len(self._parts) :]:
                self._parts.append(building.conjunction([building.function(literal) for literal in literals]))
            for literal in self._answers[len(self.roots) :].tolist():
                report("building OBDDs", len(self.roots), len(self._answers))
                answer = building.function(literal)
                if len(self._divisors) == len(self.roots):
                    met = [self._parts[part] for part in self._overlap.met_by(literal)]
                    self._divisors.append(building.conjunction(met))
                self.roots.append(building.conjunction([answer, self._divisors[-1]]))
        except OutgrownError:
            return False
        building.guard.limit = NO_LIMIT
        return True

    def circuit(self) -> Circuit:
        count = len(self.roots)
        self.building.guard.limit = NO_LIMIT
        functions = [*self.roots, *self._divisors[:count], *self._parts]
        graph, literals, condition = self.encoding.gates(functions, len(self._parts))
        roots, divisors, _ = np.split(literals, [count, 2 * count])
        answers = self._lineage.answers if count == len(self._answers) else self._lineage.answers[:count]
        return Circuit(self._lineage.tuples, graph, answers, roots, divisors, condition, {"obdd": 1})
