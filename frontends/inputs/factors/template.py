"""One factor graph, compiled once and evaluated for many sets of tables (the shared factors of Sen et al., 2008)."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import islice
from math import prod

import numpy as np

from lineagec.compiler.compile.pipeline import compile_lineage
from lineagec.compiler.model.builder import Builder
from lineagec.compiler.model.circuit import Circuit
from lineagec.compiler.model.literals import FIRST_LEAF, PRODUCT, SUM, TRUE, Floats, Ints, as_ints, tuple_literals
from lineagec.compiler.model.names import Names
from lineagec.compiler.model.tuples import Tuples
from lineagec.compiler.worlds import Costs, likeliest_worlds, normal_form, weigher
from lineagec.kernels.base.budget import Budget
from lineagec.kernels.base.graph import graph_from_arrays

from .encoding import implications

_CELLS_AT_ONCE = 1 << 20
_BYTES_A_CELL = 150
_ANSWER = Names.of("answer", ["the factors"])


class Template:
    """Variables with some values each, and factors with a table over some variables each.

    A row of weights has a distribution for each variable and then one over the cells of each factor, in row-major
    order. The circuit's one answer is that every variable has a value, and every factor the cell of those values.
    """

    def __init__(self, circuit: Circuit, variables: int, threads: int, budget: Budget) -> None:
        self.circuit, self.starts = circuit, circuit.tuples.members[0]
        self.values = int(self.starts[variables])
        self._threads, self._budget, self._variables = threads, budget, variables

    @classmethod
    def compiled(cls, sizes: Sequence[int], scopes: Sequence[Sequence[int]], threads: int, budget: Budget) -> Template:
        """Variable v has `sizes[v]` values, and each factor the variables of its scope."""
        tuples = _alternatives([*sizes, *(prod(sizes[v] for v in scope) for scope in scopes)])
        builder, starts = Builder(), tuples.members[0]
        leaves = builder.add_tuples(tuples)
        conditions = [builder.any_by(tuples.group, leaves, tuples.group_count)]
        for start, scope in zip(starts[len(sizes) :], scopes, strict=False):
            cells = np.indices([sizes[v] for v in scope]).reshape(len(scope), -1).T
            bodies = leaves[cells + starts[list(scope)]]
            conditions.append(implications(builder, leaves[start : start + len(cells)], bodies))
        lineage = builder.finish(_ANSWER, builder.all_of([np.concatenate(conditions)]))
        return cls(compile_lineage(lineage, threads=threads, budget=budget), len(sizes), threads, budget)

    @classmethod
    def chain(cls, length: int, size: int, threads: int, budget: Budget) -> Template:
        """With a factor between each two neighbours. The circuit is the trellis, which needs no search.

        A layer has a product for each value of the earlier variable and of the later, then a sum and a product for each
        value of the later.
        """
        layers, cells = length - 1, size * size
        if _BYTES_A_CELL * length * cells > budget.memory:
            raise MemoryError
        tuples = _alternatives([size] * length + [cells] * layers)
        first, leaves = FIRST_LEAF + len(tuples) + tuples.group_count, tuple_literals(np.arange(len(tuples)))
        values, pairs = leaves[: length * size].reshape(length, size), leaves[length * size :].reshape(-1, size, size)
        gates = 2 * (first + np.arange(layers * (cells + 2 * size))).reshape(layers, size + 2, size)
        steps, arrivals, reached = gates[:, :size], gates[:, size], np.vstack([values[:1], gates[:, size + 1]])
        inputs = [
            np.stack([reached[:-1, :, None].repeat(size, axis=2), pairs], axis=-1).reshape(layers, 2 * cells),
            steps.transpose(0, 2, 1).reshape(layers, cells),
            np.stack([arrivals, values[1:]], axis=-1).reshape(layers, 2 * size),
        ]
        kinds = np.append(np.tile(np.repeat([PRODUCT, SUM, PRODUCT], [cells, size, size]), layers), SUM)
        offsets = as_ints(np.append(0, np.where(kinds == SUM, size, 2).cumsum()))
        graph = graph_from_arrays(
            first, kinds.astype(np.uint8), offsets, as_ints(np.append(np.hstack(inputs), reached[-1]))
        )
        root = as_ints([2 * (first + len(kinds) - 1)])
        return cls(Circuit(tuples, graph, _ANSWER, root, as_ints([TRUE])), length, threads, budget)

    def batches(self, count: int) -> Iterator[slice]:
        """Slices of so many rows, each with a matrix of weights of a modest size."""
        step = max(1, _CELLS_AT_ONCE // int(self.starts[-1]))
        for start in range(0, count, step):
            self._budget.check()
            yield slice(start, start + step)

    def totals(self, weights: Floats) -> Floats:
        """For each row, the logarithm of its total weight."""
        return self.circuit.evaluate(weights, threads=self._threads).log_probability[:, 0]

    def marginals(self, weights: Floats) -> tuple[Floats, Floats]:
        """The `totals`, and for each row the probability of each value of each variable."""
        evaluation = self.circuit.evaluate(weights, threads=self._threads)
        # The total is linear in a variable's weights, with no constant term, so this needs no subtraction.
        prior, slopes = weights[:, : self.values], evaluation.vjp(log=True)[:, : self.values]
        shares = np.multiply(prior, slopes, out=np.zeros_like(prior), where=prior > 0)
        return evaluation.log_probability[:, 0], np.clip(shares, 0, 1)

    def likeliest(self, weights: Floats, count: int) -> tuple[Ints, Floats, Ints]:
        """Up to `count` assignments for each row, the heaviest first: their rows, log-weights and values."""
        absent, none = np.zeros(weights.shape[1]), np.full(len(self.starts) - 1, np.inf)
        with np.errstate(divide="ignore"):
            costs = -np.log(weights)
        each = map(
            weigher(self.circuit.tuples, *normal_form(self.circuit)), (Costs(row, absent, none) for row in costs)
        )
        found = [[world.nonzero()[0] for world in islice(likeliest_worlds(worlds), count)] for worlds in each]
        rows = as_ints(np.arange(len(found)).repeat(list(map(len, found))))
        chosen = as_ints([world for worlds in found for world in worlds]).reshape(len(rows), len(none))
        return rows, -costs[rows[:, None], chosen].sum(axis=1), (chosen - self.starts[:-1])[:, : self._variables]


def _alternatives(widths: Sequence[int]) -> Tuples:
    """An exclusive group of each width."""
    group = as_ints(np.repeat(np.arange(len(widths)), widths))
    return Tuples(Names({"id": np.arange(len(group))}), 1 / np.array(widths)[group], group)
