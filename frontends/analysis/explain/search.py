"""Chooses how to find the likeliest worlds and minimal sets: by max-product, in a diagram, or by MaxSAT."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from math import inf

import numpy as np

from lineagec.compiler.compile.pipeline import compile_lineage
from lineagec.compiler.errors import BudgetError, Error, ImpossibleError
from lineagec.compiler.evaluate.circuit import Circuit
from lineagec.compiler.evaluate.unfolding import as_lineage
from lineagec.compiler.limits import current
from lineagec.compiler.model.lineage import Lineage
from lineagec.compiler.model.literals import FIRST_LEAF, Bools, Ints, as_ints
from lineagec.compiler.model.tuples import Tuples
from lineagec.compiler.worlds import Costs, likeliest_worlds, own_worlds, world_costs, worlds_of
from lineagec.kernels.analyse.polarity import literals_reached, substitute
from lineagec.kernels.analyse.worlds import Worlds
from lineagec.kernels.base.graph import Graph

from ..components import Components
from . import max_product
from .maxsat import Allowance, AllowanceSpent, cheapest
from .question import Source, as_conditions, ask, compiled, conjoined, for_sets
from .set_diagrams import ZddBuilder

METHODS = "auto", "circuit", "maxsat"
# The work of the first turn: about 30 ms, and more for large lineage, since each turn starts from nothing.
_FIRST_TURN, _WORK_AN_EDGE = 500_000, 100
# Each turn is this much longer than the last. More would waste less on fresh starts, and more on the losing method.
_GROWTH = 4
# Where compiling is unlikely to finish, MaxSAT gets a first turn that is this much longer.
_HEAD_START = 4
# Sifting stops once it has refused this many more sets than it has kept, as each costs a pass over the conditions.
_REFUSALS = 32
# With fewer tuples, one search of all the components costs less than splitting them. The value is an estimate.
_MANY_TUPLES = 200


@dataclass(frozen=True)
class BestFirstSearch:
    """Finds what satisfies a source's one answer and its conditions, lazily and best first.

    Sets that cost more than `most_cost` are of no use to the caller, so they may be left out.
    """

    method: str = "auto"
    maxsat_first: bool = False
    most_cost: float = inf

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise Error(f"method must be one of {', '.join(METHODS)}, not {self.method!r}")

    def worlds(self, source: Source) -> Iterator[Bools]:
        return self._in_order(source, world_costs(source.tuples), minimal=False)

    def minimal_sets(self, source: Source) -> Iterator[Bools]:
        costs = max_product.set_costs(source.tuples)
        if self.method == "auto" and isinstance(source, Lineage) and _only_forbids(source):
            return self._sifted(source, costs)
        return self._in_order(source, costs, minimal=True)

    def _sifted(self, lineage: Lineage, costs: Costs) -> Iterator[Bools]:
        """What the conditions forbid stays forbidden in a larger set, so they can sift the answer's own minimal sets.

        That spares compiling them with it, as long as they let enough through.
        """
        found, refused = set[bytes](), 0
        if (worlds := max_product.worlds_without_compiling(lineage, costs)) is not None:
            for chosen in _search_then_diagram(lineage, costs, worlds):
                if holding(lineage, lineage.conditions, chosen).all():
                    found.add(np.flatnonzero(chosen).tobytes())
                    yield chosen
                elif (refused := refused + 1) > _REFUSALS + len(found):
                    break
            else:
                return
        sets = self._in_order(lineage, costs, minimal=True)
        yield from (chosen for chosen in sets if np.flatnonzero(chosen).tobytes() not in found)

    def _in_order(self, source: Source, costs: Costs, minimal: bool) -> Iterator[Bools]:
        if self.method == "maxsat":
            lineage = source if isinstance(source, Lineage) else as_lineage(source, current().budget())
            return cheapest(conjoined(lineage), costs, minimal, Allowance())
        if isinstance(source, Lineage):
            source = for_sets(conjoined(source)) if minimal else conjoined(source)
            if self.method == "auto":
                return self._automatically(source, costs, minimal)
            source = as_conditions(source)
        return _on_circuit(compiled(source), costs, minimal)

    def _automatically(self, lineage: Lineage, costs: Costs, minimal: bool) -> Iterator[Bools]:
        worlds = max_product.worlds_without_compiling(lineage, costs)
        if worlds is None and not minimal and (parts := _many_components(lineage)):
            if (first := self._by_components(lineage, costs, parts)) is not None:
                yield first
                yield from _other_than(first, self._in_turns(lineage, costs, minimal))
        elif worlds is None:
            yield from self._in_turns(lineage, costs, minimal)
        elif minimal:
            yield from _search_then_diagram(lineage, costs, worlds)
        elif best := worlds.likeliest((), ()):
            yield best[1]
            yield from _other_than(best[1], self._in_turns(lineage, costs, minimal))

    def _by_components(self, lineage: Lineage, costs: Costs, parts: Components) -> Bools | None:
        """Only the components whose conditions fail in the likeliest of all worlds need a search.

        A dense one gets a search of its own, since the method that suits it differs from that for the others.
        """
        world = _likeliest_of_all(lineage.tuples, costs)
        broken = parts.having(parts.of_condition[~holding(lineage, parts.conditions, world)])
        dense = parts.dense(broken)
        for chosen in broken & ~dense, *(np.arange(parts.count) == each for each in np.flatnonzero(dense)):
            question = ask(parts.only(chosen), None)
            assert isinstance(question.source, Lineage)
            found = next(self._in_turns(conjoined(question.source), world_costs(question.tuples), False), None)
            if found is None:
                return None
            world[question.positions] = found
        return world

    def _in_turns(self, lineage: Lineage, costs: Costs, minimal: bool) -> Iterator[Bools]:
        """The methods get ever longer turns of equal work, and the first to find something carries on."""
        work = (_FIRST_TURN + _WORK_AN_EDGE * len(lineage.graph.arrays()[2])) * (
            _HEAD_START if self.maxsat_first else 1
        )
        compiling = not self.maxsat_first
        diagrams = ZddBuilder(lineage.tuples, costs.present, self.most_cost) if minimal else None
        while True:
            if diagrams and (sets := diagrams.attempt(lineage, work)):
                return sets
            diagrams = diagrams if self.maxsat_first else None  # Against several adversaries it often wins late.
            if compiling:
                with suppress(BudgetError, MemoryError):
                    return _on_circuit(compile_lineage(as_conditions(lineage), work=work), costs, minimal)
            with suppress(AllowanceSpent):
                found = cheapest(lineage, costs, minimal, allowance := Allowance(work))
                first = list(islice(found, 1))
                allowance.work = inf
                return chain(first, found)
            compiling, work = True, min(_GROWTH * work, 1 << 60)


def holding(lineage: Lineage, literals: Ints, world: Bools) -> Bools:
    """Whether each literal holds where just these tuples are present."""
    leaves = as_ints(np.append(np.arange(2 * FIRST_LEAF), np.column_stack([world, ~world])))
    return np.asarray(substitute(Graph(FIRST_LEAF), lineage.graph, as_ints(literals), leaves), bool)


def likeliest_world(lineage: Lineage) -> Bools:
    """The tuples that are present in the likeliest world that meets the conditions."""
    question, world = ask(lineage, None), _likeliest_of_all(lineage.tuples, world_costs(lineage.tuples))
    if (found := next(BestFirstSearch().worlds(question.source), None)) is None:
        raise ImpossibleError("the conditions hold in no world that has any probability")
    world[question.positions] = found
    return world


def _likeliest_of_all(tuples: Tuples, costs: Costs) -> Bools:
    world: Bools = costs.present < costs.absent
    if tuples.group_count:
        offsets, members = tuples.members
        by_cost = members[np.argsort(costs.present[members], kind="stable")]
        cheapest = by_cost[np.argsort(tuples.group[by_cost], kind="stable")][offsets[:-1]]
        world[members] = False
        world[cheapest] = costs.present[cheapest] < costs.none
    return world


def _many_components(lineage: Lineage) -> Components | None:
    if len(lineage.tuples) < _MANY_TUPLES:
        return None
    parts = Components(as_conditions(lineage))
    return parts if parts.having(parts.of_condition).sum() > 1 else None


def _on_circuit(circuit: Circuit, costs: Costs, minimal: bool) -> Iterator[Bools]:
    if not minimal:
        return (world for _, world in likeliest_worlds(own_worlds(circuit)))
    return _search_then_diagram(circuit, costs, worlds_of(circuit, costs))


def _search_then_diagram(source: Source, costs: Costs, worlds: Worlds) -> Iterator[Bools]:
    """A search pays a pass for each tuple of each set that it leaves behind. A small diagram spares that."""
    return max_product.minimal_sets(worlds, lambda: ZddBuilder(source.tuples, costs.present).attempt(source))


def _other_than(known: Bools, worlds: Iterator[Bools]) -> Iterator[Bools]:
    return (world for world in worlds if (world != known).any())


def _only_forbids(lineage: Lineage) -> bool:
    """Whether there are conditions, and no tuple's presence helps them."""
    graph, conditions = lineage.graph, as_ints(lineage.conditions)
    return (
        len(conditions) > 0 and not literals_reached(graph, conditions)[2 * FIRST_LEAF : 2 * graph.first_gate : 2].any()
    )
