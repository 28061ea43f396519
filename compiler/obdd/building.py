"""Applies the gates of lineage to diagrams, one conjunction at a time."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Sequence
from functools import partial, reduce

import numpy as np

from lineagec.compiler.model.literals import FIRST_LEAF, Ints
from lineagec.kernels.base.budget import Budget
from lineagec.kernels.base.graph import Graph

from .managers import Function, Manager, conjoin, guard_of

_FEW = 3  # Up to this many operands, sorting them costs more than it saves.


class Building:
    """Work in progress in one manager. After an OutgrownError, asking again goes on where it stopped.

    `leaf(position)` lists the conjuncts of a tuple. A gate not in `kept` is dropped after its last use.
    """

    def __init__(
        self, manager: Manager, graph: Graph, kept: Ints, leaf: Callable[[int], list[Function]], budget: Budget
    ) -> None:
        self.manager, self.guard = manager, guard_of(manager, budget)
        self.steps = 0
        self._conjoin = partial(conjoin, self.guard)
        self._leaf, self._budget, self._first_gate = leaf, budget, graph.first_gate
        _, self._offsets, self._inputs = graph.arrays()
        self._uses: list[int] = np.bincount(np.concatenate([self._inputs, kept]) >> 1).tolist()
        self._built: dict[int, Function] = {0: manager.false}
        self._stack: list[int] = []
        self._parts: deque[Function] = deque()

    def function(self, literal: int) -> Function:
        built, stack = self._built, self._stack
        stack[:] = stack or [literal >> 1]
        while literal >> 1 not in built:
            node = stack[-1]
            if node in built or not self._uses[node]:
                stack.pop()
            elif node < self._first_gate:
                built[node] = reduce(self._conjoin, self._leaf(node - FIRST_LEAF))
            else:
                gate = node - self._first_gate
                inputs = self._inputs[self._offsets[gate] : self._offsets[gate + 1]].tolist()
                if missing := [below >> 1 for below in reversed(inputs) if below >> 1 not in built]:
                    stack += missing
                    continue
                built[node] = self.conjunction([~built[x >> 1] if x & 1 else built[x >> 1] for x in inputs])
                for below in inputs:
                    self._uses[below >> 1] -= 1
                    if not self._uses[below >> 1]:
                        del built[below >> 1]
        if stack and stack[0] == literal >> 1:
            stack.clear()
        return ~built[literal >> 1] if literal & 1 else built[literal >> 1]

    def conjunction(self, functions: Sequence[Function]) -> Function:
        """Neighbours in the order are joined first, and then their results, which keeps the operands small."""
        self._budget.check()
        parts = self._parts
        if 0 < len(functions) <= _FEW:  # Most gates are this small, and need no state for resuming.
            self.steps += len(functions) - 1
            return reduce(self._conjoin, functions)
        if not parts:
            parts.extend(sorted(functions, key=self._level, reverse=True) or [self.manager.true])
            parts.append(None)  # None marks the end of a round.
        while len(parts) > 2:
            if parts[0] is None or parts[1] is None:
                parts.rotate(-1)
            else:
                parts.append(self._conjoin(parts[0], parts[1]))
                parts.popleft()
                parts.popleft()
                self.steps += 1
        result = parts[1] if parts[0] is None else parts[0]
        parts.clear()
        return result

    @staticmethod
    def _level(function: Function) -> int:
        return -1 if function.var is None else int(function.level)
