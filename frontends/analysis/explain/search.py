"""The choice between max-product on a circuit and MaxSAT."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from time import process_time, thread_time

import numpy as np

from lineagec.compiler.compile.pipeline import compile_lineage
from lineagec.compiler.errors import BudgetError, Error
from lineagec.compiler.model.circuit import Circuit
from lineagec.compiler.model.lineage import Lineage
from lineagec.compiler.model.literals import FIRST_LEAF, Bools, as_ints
from lineagec.compiler.model.unfolding import as_lineage
from lineagec.kernels.analyse.polarity import literals_reached, substitute
from lineagec.kernels.base.budget import Budget
from lineagec.kernels.base.graph import Graph

from . import on_circuit
from .costs import Costs, set_costs, world_costs
from .question import Source, compiled, conjoined

METHODS = "auto", "circuit", "maxsat"
_WORK_A_SECOND = 50_000_000
_FIRST_TURN = _WORK_A_SECOND // 25
_WORK_AN_EDGE = 500
_REFUSALS = 32


@dataclass(frozen=True)
class Search:
    """Finds what satisfies a source's one answer and its conditions, lazily and best first."""

    method: str
    threads: int | None
    budget: Budget
    maxsat_first: bool = False

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise Error(f"method must be one of {', '.join(METHODS)}, not {self.method!r}")

    def worlds(self, source: Source) -> Iterator[Bools]:
        return self._in_order(source, world_costs(source.tuples), minimal=False)

    def minimal_sets(self, source: Source) -> Iterator[Bools]:
        costs = set_costs(source.tuples)
        if self.method == "auto" and isinstance(source, Lineage) and _only_forbids(source):
            return self._allowed(source, costs)
        return self._in_order(source, costs, minimal=True)

    def _allowed(self, lineage: Lineage, costs: Costs) -> Iterator[Bools]:
        """What the conditions forbid stays forbidden in a larger set, so they can sift the answer's own minimal sets.

        That spares compiling them with it, as long as they let enough through.
        """
        found, refused = set[bytes](), 0
        if (worlds := on_circuit.worlds_without_compiling(lineage, costs, self.budget)) is not None:
            for chosen in on_circuit.minimal_sets(worlds):
                leaves = as_ints(np.append(np.arange(2 * FIRST_LEAF), np.column_stack([chosen, ~chosen])))
                if substitute(Graph(FIRST_LEAF), lineage.graph, as_ints(lineage.conditions), leaves).all():
                    found.add(np.flatnonzero(chosen).tobytes())
                    yield chosen
                elif (refused := refused + 1) > _REFUSALS + len(found):
                    break
            else:
                return
        sets = self._in_order(lineage, costs, minimal=True)
        yield from (chosen for chosen in sets if np.flatnonzero(chosen).tobytes() not in found)

    def _in_order(self, source: Source, costs: Costs, minimal: bool) -> Iterator[Bools]:
        if isinstance(source, Circuit) and self.method == "maxsat":
            source = as_lineage(source, self.budget)
        if isinstance(source, Lineage):
            source = conjoined(source)
            if self.method == "auto":
                return self._automatically(source, costs, minimal)
        if isinstance(source, Lineage) and self.method == "maxsat":
            from .by_maxsat import cheapest

            return cheapest(source, costs, minimal, self.budget)
        find = on_circuit.minimal_sets if minimal else on_circuit.likeliest_worlds
        return find(on_circuit.worlds_of(compiled(source, self.threads, self.budget), costs, self.budget))

    def _automatically(self, lineage: Lineage, costs: Costs, minimal: bool) -> Iterator[Bools]:
        worlds = on_circuit.worlds_without_compiling(lineage, costs, self.budget)
        if worlds is None:
            yield from self._in_turns(lineage, costs, minimal)
        elif minimal:
            yield from on_circuit.minimal_sets(worlds)
        elif best := worlds.likeliest((), ()):
            yield best[1]
            yield from (world for world in self._in_turns(lineage, costs, minimal) if (world != best[1]).any())

    def _in_turns(self, lineage: Lineage, costs: Costs, minimal: bool) -> Iterator[Bools]:
        """Each method gets ever longer turns, both as long, and the first to find something carries on."""
        work = _FIRST_TURN + _WORK_AN_EDGE * len(lineage.graph.arrays()[2])
        compiling_work = 0 if self.maxsat_first else work
        work *= 32 if self.maxsat_first else 1
        while True:
            started = process_time()
            if compiling_work:
                with suppress(BudgetError, MemoryError):
                    circuit = compile_lineage(lineage, threads=self.threads, budget=self.budget, work=compiling_work)
                    return self._in_order(circuit, costs, minimal)
            self.budget.check()
            turn = _Turn(self.budget, max(work / _WORK_A_SECOND, process_time() - started))
            with suppress(TimeoutError):
                found = Search("maxsat", self.threads, turn.budget)._in_order(lineage, costs, minimal)
                first = list(islice(found, 1))
                turn.end = float("inf")
                return chain(first, found)
            compiling_work = work = min(4 * work, 1 << 60)


def _only_forbids(lineage: Lineage) -> bool:
    """Whether there are conditions, and no tuple's presence helps them."""
    graph, conditions = lineage.graph, as_ints(lineage.conditions)
    return (
        len(conditions) > 0 and not literals_reached(graph, conditions)[2 * FIRST_LEAF : 2 * graph.first_gate : 2].any()
    )


class _Turn:
    """Some CPU seconds of a budget, which can be extended to all of it."""

    def __init__(self, whole: Budget, seconds: float) -> None:
        self._whole, self.end = whole, thread_time() + seconds
        self.budget = Budget(memory=whole.memory, on_poll=self._check)

    def _check(self) -> None:
        self._whole.check()
        if thread_time() > self.end:
            raise TimeoutError
