"""Tuples as the variables of a manager, and its diagrams as circuits."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from lineagec.compiler.model.cone import variables_of
from lineagec.compiler.model.literals import Ints, as_ints
from lineagec.compiler.model.tuples import Tuples
from lineagec.kernels.base.budget import Budget
from lineagec.kernels.base.graph import Graph
from lineagec.kernels.exchange.obdd import to_gates

from .managers import Diagram, Function, backend, is_cudd, new_manager, read_diagram
from .orders import firsts


class Encoding:
    """A manager for the tuples at the positions in `order`.

    A group is a number in binary, so that the diagram has no paths for impossible worlds. It stands where its first
    tuple does. The manager's variable `str(i)` is bit `bits[i]` of `owners[i]`, as `variables_of` numbers them.
    """

    def __init__(self, tuples: Tuples, order: Ints, budget: Budget) -> None:
        self._tuples, self._budget = tuples, budget
        self._offsets, self._members = tuples.members
        self._variable = variables_of(tuples)
        self._choice = np.zeros(len(tuples), np.int32)
        sizes = np.diff(self._offsets)
        self._choice[self._members] = np.arange(len(self._members)) - np.repeat(self._offsets[:-1], sizes)

        self._width = np.concatenate([np.ones(len(tuples), np.int32), np.frexp(sizes)[1]])
        variables = firsts(self._variable[order])
        self.owners = np.repeat(variables, self._width[variables])
        self._first = np.zeros(len(self._width), np.int32)
        self._first[variables] = np.cumsum(self._width[variables]) - self._width[variables]
        self._bits = as_ints(np.arange(len(self.owners)) - self._first[self.owners])
        self.manager = new_manager(list(map(str, range(len(self.owners)))), budget)

    def leaf(self, position: int) -> list[Function]:
        """The literals that together say that a tuple is present, from the lowest up."""
        variable = self._variable[position]
        first = self._first[variable]
        if variable == position:
            return [self.manager.var(str(first))]
        choice = int(self._choice[position])
        bits = [self.manager.var(str(first + bit)) for bit in range(self._width[variable])]
        return [bits[bit] if choice >> bit & 1 else ~bits[bit] for bit in reversed(range(len(bits)))]

    def start_sifting(self) -> None:
        if is_cudd(self.manager):
            wide = [owner for owner in np.unique(self.owners) if self._width[owner] > 1]
            self.manager.group({str(self._first[owner]): int(self._width[owner]) for owner in wide})
        self.manager.configure(reordering=True)

    def sift(self) -> None:
        if len(self.owners) > 1:
            backend().reorder(self.manager)

    def gates(self, functions: Sequence[Function], conjoined: int = 0) -> tuple[Graph, Ints, int]:
        """Convert the functions with the kernel `to_gates`, even if time has run out."""
        self.manager.configure(reordering=False)
        at_level = self._at_level()
        top = np.zeros(len(self._width), np.int32)
        top[self.owners[at_level]] = np.arange(len(at_level))
        together = at_level[np.argsort(top[self.owners[at_level]], kind="stable")]
        if not np.array_equal(together, at_level):  # Sifting in dd.autoref separates the bits of a group.
            backend().reorder(self.manager, {str(name): level for level, name in enumerate(together.tolist())})
        untimed = Budget(memory=self._budget.memory)
        diagram = read_diagram(self.manager, functions, untimed)
        tested = together[diagram.levels]
        return gates_of(diagram, self.owners[tested], self._bits[tested], conjoined, self._tuples, untimed)

    def _at_level(self) -> Ints:
        return as_ints([int(self.manager.var_at_level(level)) for level in range(len(self.owners))])


def gates_of(
    diagram: Diagram, owners: Ints, bits: Ints, conjoined: int, tuples: Tuples, budget: Budget
) -> tuple[Graph, Ints, int]:
    edges = diagram.lows, diagram.highs, diagram.roots
    return to_gates(owners, bits, *edges, conjoined, *tuples.members, len(tuples), budget)
