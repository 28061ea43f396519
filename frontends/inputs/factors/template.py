"""One Markov network, compiled once and evaluated for many sets of weights (the shared factors of Sen et al., 2008)."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice

import numpy as np

from lineagec.compiler.caching import cached_property
from lineagec.compiler.compile.pipeline import compile_lineage
from lineagec.compiler.errors import ImpossibleError
from lineagec.compiler.evaluate.circuit import Circuit
from lineagec.compiler.evaluate.passes import Passes
from lineagec.compiler.limits import current
from lineagec.compiler.model.builder import Builder
from lineagec.compiler.model.literals import Column, Floats
from lineagec.compiler.model.names import Names
from lineagec.compiler.model.scaled import Scaled
from lineagec.compiler.model.weights import Weights
from lineagec.compiler.worlds import Costs, likeliest_worlds, normal_form, weigher, world_costs
from lineagec.frontends.inputs.networks import FactorGraph, encode_factors
from lineagec.kernels.analyse.worlds import Worlds

# A batch has about this many weights. Fewer stay in the processor's cache, and more spread the cost of a call.
_WEIGHTS_AT_ONCE = 1 << 19


class ImpossibleRow(ImpossibleError):
    """Every assignment has the weight 0 in one row of a batch. The caller knows what that row stands for."""

    def __init__(self, row: int) -> None:
        super().__init__(f"every assignment has the weight 0 in row {row}")
        self.row = row


class Template:
    """Variable v has `sizes[v]` states, and each table has the variables of its scope.

    A row of weights has a distribution for each variable. It may go on with one over the entries of each table that are
    above 0; if it does not, the tables are as `entries` gives them.
    """

    def __init__(self, sizes: Sequence[int], scopes: Sequence[Sequence[int]], entries: Floats) -> None:
        arities, flat = list(map(len, scopes)), list(chain.from_iterable(scopes))
        self._graph = FactorGraph.of(range(len(sizes)), sizes, None, arities, flat, entries, bayesian=False)
        builder, self.states = Builder(), sum(sizes)
        factors = encode_factors(builder, self._graph)
        self._lineage = builder.finish(Names({"state": np.arange(self.states)}), factors.states, factors.conditions)
        self._rows: Floats = np.empty((0, 0))

    def batches(self, count: int) -> Iterator[slice]:
        """Slices of so many rows, each of which has a modest number of weights."""
        step = max(8, _WEIGHTS_AT_ONCE // len(self._lineage.tuples))
        for start in range(0, count, step):
            current().check()
            yield slice(start, start + step)

    def marginals(self, weights: Floats) -> Floats:
        """For each row of a batch, the probability of each state of each variable."""
        return self._outputs(self._marginals, weights).value[:, :-1]

    def likeliest(self, weights: Floats, count: int) -> tuple[Column, Column, Floats]:
        """Up to `count` assignments for each row of the variables' weights: their rows, states and probabilities."""
        totals, (weighed, own) = self._outputs(self._total, weights).log[:, 0], self._weigher
        with np.errstate(divide="ignore"):
            costs = -np.log(weights)
        if count == 1:
            rows, worlds = np.arange(len(weights)), np.zeros(weights.shape, np.uint8)
            paid = weighed(own).likeliest_of_each(costs, worlds)
        else:
            each = (weighed(replace(own, present=np.append(row, own.present[self.states :]))) for row in costs)
            found = [list(islice(likeliest_worlds(worlds), count)) for worlds in each]
            rows = np.arange(len(found)).repeat(list(map(len, found)))
            paid, worlds = map(np.array, zip(*chain.from_iterable(found), strict=True))
        states = np.flatnonzero(worlds.view(bool)).reshape(len(rows), -1) % self.states - self._graph.state_offsets[:-1]
        return rows, states, np.exp(np.minimum(-paid - totals[rows], 0))

    @cached_property
    def _marginals(self) -> Circuit:
        return compile_lineage(self._lineage)

    @cached_property
    def _total(self) -> Circuit:
        return compile_lineage(self._lineage.take([]))

    @cached_property
    def _weigher(self) -> tuple[Callable[[Costs], Worlds], Costs]:
        tuples = self._lineage.tuples
        return weigher(tuples, *normal_form(self._total), self.states), world_costs(tuples)

    def _outputs(self, circuit: Circuit, given: Floats) -> Scaled:
        """The answers and then the total weight of each row. The rows are known to be sound, so none is checked."""
        tuples = self._lineage.tuples
        if len(self._rows) < len(given):  # What the rows leave out is written once, and serves every batch.
            self._rows = np.tile(tuples.probability, (len(given), 1))
        self._rows[: len(given), : given.shape[1]] = given
        whole = Weights(self._rows[: len(given)], None, np.zeros((len(given), tuples.group_count)))
        outputs = Passes(circuit.evaluator_for(whole), whole).outputs
        if not (possible := outputs.mantissa[:, -1] > 0).all():
            raise ImpossibleRow(int(possible.argmin()))
        return outputs
