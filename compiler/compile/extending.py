"""Adds gates on top of a compiled circuit, in bulk."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from lineagec.compiler.evaluate.circuit import Circuit
from lineagec.compiler.model.literals import AND, TRUE, Ints, as_ints
from lineagec.compiler.model.names import Names
from lineagec.kernels.base.graph import graph_from_arrays, group_by

UNFINISHED = -2  # In place of a literal that ran out of budget. Its negation is negative too.


class Extension:
    """The caller keeps the promise of each kind of gate. A gate over an unfinished input is unfinished."""

    def __init__(self, base: Circuit) -> None:
        kinds, offsets, inputs = base.graph.arrays()
        self._base, self._end = base, base.graph.first_gate + len(base.graph)
        self._kinds, self._widths, self._inputs = [kinds], [np.diff(offsets)], [inputs]

    def by_row(self, kind: int, columns: Sequence[Ints | int]) -> Ints:
        """A gate for each row of the columns."""
        inputs = np.stack(np.broadcast_arrays(*columns), axis=1)
        if len(columns) == 1:
            return as_ints(inputs[:, 0])
        return self._add(kind, np.full(len(inputs), len(columns), np.int32), as_ints(inputs.ravel()))

    def all_by(self, keys: Ints, literals: Ints, count: int) -> Ints:
        """For each key in range(count), the conjunction of the independent literals that have it."""
        offsets, inputs = group_by(keys, as_ints(literals), count)
        widths, result = np.diff(offsets), np.full(count, TRUE, np.int32)
        result[widths == 1] = inputs[offsets[:-1][widths == 1]]
        result[widths > 1] = self._add(AND, widths[widths > 1], inputs[np.repeat(widths > 1, widths)])
        return result

    def circuit(self, answers: Names, roots: Ints, divisors: Ints, notes: Mapping[str, int]) -> Circuit:
        """The old gates and the new, for these answers."""
        base, offsets = self._base, as_ints(np.cumsum(np.concatenate([[0], *self._widths])))
        kinds, inputs = np.concatenate(self._kinds), np.concatenate(self._inputs)
        graph = graph_from_arrays(base.graph.first_gate, kinds, offsets, inputs)
        return Circuit(base.tuples, graph, answers, roots, divisors, base.condition, notes)

    def _add(self, kind: int, widths: Ints, inputs: Ints) -> Ints:
        finished = np.minimum.reduceat(inputs, np.cumsum(widths) - widths) >= 0 if len(widths) else np.zeros(0, bool)
        literals, count = np.full(len(widths), UNFINISHED, np.int32), int(finished.sum())
        literals[finished] = 2 * np.arange(self._end, self._end + count)
        self._kinds.append(np.full(count, kind, np.uint8))
        self._widths.append(widths[finished])
        self._inputs.append(inputs[np.repeat(finished, widths)])
        self._end += count
        return literals
