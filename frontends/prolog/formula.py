"""Turns ProbLog's ground formula into lineage.

The formula is a graph of conjunctions and disjunctions that may have cycles. Each node is read as a ground atom and
its inputs as the bodies of rules, so the solver for our own recursions finds its least model.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np

from lineagec.compiler.errors import Error
from lineagec.compiler.limits import current
from lineagec.compiler.model.builder import Builder
from lineagec.compiler.model.literals import TRUE, Ints, as_ints
from lineagec.compiler.model.tuples import INDEPENDENT
from lineagec.compiler.recursion import NegativeCycle, least_model

Node = int | None  # ProbLog's literals: 0 is true, None is false, and -n is the negation of node n.


class GroundFormula:
    """The part of a formula that some nodes depend on. `atoms` has its leaves, by their numbers in rising order."""

    def __init__(self, formula: Any, roots: Iterable[Node]) -> None:
        self._size = len(formula) + 1
        self._heads: list[int] = [0]  # Node 0 has one rule, with an empty body.
        self._lengths: list[int] = [0]
        self._bodies: list[int] = []
        self.atoms: dict[int, Any] = {}
        waiting, seen = [abs(root) for root in roots if root], {0}
        while waiting:
            if (number := waiting.pop()) not in seen:
                seen.add(number)
                waiting += map(abs, self._add(number, formula.get_node(number)))
        self.atoms = dict(sorted(self.atoms.items()))

    def _add(self, number: int, node: Any) -> Sequence[int]:
        kind = type(node).__name__
        if kind == "atom":
            self.atoms[number] = node
            return ()
        inputs = [child for child in node.children if child is not None]
        if kind == "disj":
            self._heads += [number] * len(inputs)
            self._lengths += [1] * len(inputs)
        elif len(inputs) == len(node.children):
            self._heads.append(number)
            self._lengths.append(len(inputs))
        else:
            return ()
        self._bodies += inputs
        return inputs

    def literals(self, builder: Builder, leaves: Ints, roots: Sequence[Node]) -> Ints:
        """The lineage of these nodes, given a literal of the builder for each of `atoms`."""
        heads, guards = [*self._heads, *self.atoms], np.append(np.full(len(self._heads), TRUE), leaves)
        offsets, bodies = np.cumsum([0, *self._lengths, *[0] * len(leaves)]), as_ints(self._bodies)
        wanted, negated = [abs(root or 0) for root in roots], as_ints([root is None or root < 0 for root in roots])
        rules = heads, guards, offsets, np.abs(bodies), bodies < 0
        try:
            return least_model(builder, self._size, *rules, wanted, current().budget()) ^ negated
        except NegativeCycle:
            raise Error("negation runs in a cycle, so the program has no single meaning") from None


def group_numbers(groups: list[Hashable]) -> Ints:
    """Number the groups from 0, as `Tuples` has them. None is no group."""
    numbers: dict[Hashable, int] = {}
    return as_ints([INDEPENDENT if group is None else numbers.setdefault(group, len(numbers)) for group in groups])
