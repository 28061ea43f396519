"""Hands the parts of a lineage that are tables over many-valued variables to the kernels that contract arrays."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import inf

import numpy as np

from lineagec.compiler.evaluate.forms import ContractionArrays, Form, Zeros
from lineagec.compiler.model.lineage import Lineage
from lineagec.compiler.model.literals import FALSE, FIRST_LEAF, TRUE, Column, Ints, as_ints
from lineagec.compiler.model.tuples import INDEPENDENT, Tuples
from lineagec.kernels.base.graph import Graph
from lineagec.kernels.contract.components import contract
from lineagec.kernels.methods.circuit_writer import CircuitWriter

# A part with fewer terms in its tables takes the other methods under a millisecond, and its gates are then at hand.
LEAST_TERMS = 48
# Without groups every variable has two values, which elimination handles in linear time too. Looking for tables would
# double the time of a large join, so it is done only where it takes a few milliseconds.
_MOST_BOOLEAN_GATES = 1 << 14
_PRODUCTS_PER_WORK = 32  # A unit of counted work takes about as long as this many products.
_CERTAIN, _IMPOSSIBLE, _OTHER_CONDITIONS = range(3)  # the first cells, and the first entries


@dataclass(frozen=True)
class Networks:
    """What `contract` returns."""

    graph: Graph
    steps: Ints
    axes: Ints
    entries: Ints
    roots: Ints
    divisors: Ints
    condition: int
    other_conditions: Ints
    notes: dict[str, int]

    @classmethod
    def within(
        cls, lineage: Lineage, writer: CircuitWriter, zeros: Callable[[], Zeros | None], work: int | None
    ) -> Networks | None:
        if not lineage.tuples.group_count and not LEAST_TERMS <= len(lineage.graph) <= _MOST_BOOLEAN_GATES:
            return None
        roots, conditions = as_ints(lineage.roots), as_ints(lineage.conditions)
        products = inf if work is None else _PRODUCTS_PER_WORK * work
        found = contract(
            lineage.graph, roots, conditions, writer, lambda: _possible(lineage.tuples, zeros()), LEAST_TERMS, products
        )
        return None if found is None else cls(**found)

    def rest_of(self, lineage: Lineage) -> Lineage:
        """The answers and conditions that are left for the other methods. They share no variable with the networks."""
        return replace(lineage.take(np.flatnonzero(self.roots < 0)), conditions=self.other_conditions)

    def joined(self, rest: Form) -> Form:
        """The form for all answers. Those that `rest` did not finish keep their negative roots."""
        graph, entries, notes = self.graph, self.entries, {**rest.notes, **self.notes}
        notes["width"] = max(notes["width"], rest.notes.get("width", 0))
        outputs = as_ints(np.concatenate([rest.roots, rest.divisors, [rest.condition]]))
        if len(rest.graph):
            leaves = 2 * np.arange(graph.first_gate, dtype=np.int32)
            outputs = np.where(outputs < 0, outputs, graph.copy_from(rest.graph, outputs.clip(min=0), leaves))
        others = int(outputs[-1])
        entries[_OTHER_CONDITIONS] = TRUE if others < 0 else others
        first_cell = 2 * (graph.first_gate + len(graph))

        def literals(cells: Ints, left_alone: Ints) -> Ints:
            found = np.where(cells > _IMPOSSIBLE, cells + first_cell, np.where(cells == _CERTAIN, TRUE, FALSE))
            found[self.roots < 0] = left_alone
            return as_ints(found)

        roots, divisors = map(literals, (self.roots, self.divisors), np.split(outputs[:-1], 2))
        condition = others if others < 0 or self.condition == _OTHER_CONDITIONS else self.condition + first_cell
        return Form(
            rest.tuples, graph, roots, divisors, condition, notes, ContractionArrays(self.steps, self.axes, entries)
        )


def _possible(tuples: Tuples, zeros: Zeros | None) -> Column:
    """For each literal below a circuit's gates, whether its weight may be above 0."""
    possible = np.zeros((FIRST_LEAF + len(tuples) + tuples.group_count, 2), bool)
    leaves, groups = possible[FIRST_LEAF : FIRST_LEAF + len(tuples)], possible[FIRST_LEAF + len(tuples) :]
    possible[0, TRUE] = True
    leaves[:, 0] = True if zeros is None else ~zeros.present
    leaves[:, 1] = tuples.group == INDEPENDENT if tuples.group_count else True
    groups[:, 0] = True if tuples.complete is None else ~tuples.complete
    if zeros is not None:
        leaves[:, 1] &= ~zeros.absent
        groups[:, 0] &= ~zeros.none
    return possible.view(np.uint8).ravel()
