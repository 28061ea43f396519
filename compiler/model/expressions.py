"""Formulas as they were written, before they become gates."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lineagec.compiler.errors import Error
from lineagec.kernels.base.graph import Graph, group_by
from lineagec.kernels.text.expressions import ALL_KIND, NODE_BASE, PARITY_KIND, build_gates

from .literals import FIRST_LEAF, Ints, as_ints

__all__ = ["ALL", "ANY", "NODE_BASE", "PARITY", "Expressions", "node_literals"]

ALL, PARITY, ANY = ALL_KIND, PARITY_KIND, 1
MOST_COUNTING_STEPS = 50_000_000


def node_literals(nodes: ArrayLike) -> Ints:
    return as_ints(2 * (as_ints(nodes) + NODE_BASE))


class Expressions(NamedTuple):
    """Nodes in any order. A kind is ALL, PARITY, or k for "at least k". Operands are tuples' or nodes' literals."""

    kinds: Ints
    offsets: NDArray[np.int64]
    operands: Ints

    def with_disjunctions(self, keys: Ints, literals: Ints, count: int) -> tuple[Expressions, Ints]:
        """Add, for each key in range(count), the disjunction of the literals that have it. Return their literals."""
        offsets, operands = group_by(keys, literals, count)
        larger = Expressions(
            np.concatenate([self.kinds, np.full(count, ANY, np.int32)]),
            np.concatenate([self.offsets, self.offsets[-1] + offsets[1:]]),
            np.concatenate([self.operands, operands]),
        )
        return larger, node_literals(np.arange(len(self.kinds), len(larger.kinds)))

    def build(self, tuple_count: int, roots: Ints) -> tuple[Graph, Ints]:
        """A graph, and its literal for each root. Raises the kernel's CycleError."""
        counting = np.flatnonzero(self.kinds > ANY)
        least, count = self.kinds[counting], self.offsets[counting + 1] - self.offsets[counting]
        if (steps := least * (count - least).clip(min=0)).sum() > MOST_COUNTING_STEPS:
            raise Error(
                f"at least {least[steps.argmax()]:,} of {count[steps.argmax()]:,} is too large to spell out; summed"
                f" over all such formulas, k * (n - k) may be at most {MOST_COUNTING_STEPS:,}"
            )
        graph = Graph(FIRST_LEAF + tuple_count)
        return graph, build_gates(graph, self.kinds, self.offsets, self.operands, roots)
