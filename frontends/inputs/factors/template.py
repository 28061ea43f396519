"""One Markov network, compiled once and evaluated for many sets of weights (the shared factors of Sen et al., 2008)."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain, islice

import numpy as np

from lineagec.compiler.compile.pipeline import compile_lineage
from lineagec.compiler.errors import ImpossibleError
from lineagec.compiler.limits import current
from lineagec.compiler.model.builder import Builder
from lineagec.compiler.model.circuit import Circuit
from lineagec.compiler.model.literals import Column, Floats
from lineagec.compiler.model.names import Names
from lineagec.compiler.worlds import likeliest_worlds, normal_form, weigher, world_costs
from lineagec.frontends.inputs.networks import FactorGraph, encode_factors

# A batch has about this many weights. Fewer stay in the processor's cache, and more spread the cost of a call.
_WEIGHTS_AT_ONCE = 1 << 18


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
        roots = np.append(factors.states, builder.all_of([factors.conditions]))
        self._lineage = builder.finish(Names({"answer": np.arange(len(roots))}), roots)

    def batches(self, count: int) -> Iterator[slice]:
        """Slices of so many rows, each of which has a modest number of weights."""
        step = max(8, _WEIGHTS_AT_ONCE // len(self._lineage.tuples))
        for start in range(0, count, step):
            current().check()
            yield slice(start, start + step)

    def marginals(self, weights: Floats) -> Floats:
        """For each row, the probability of each state of each variable."""
        try:
            return self._conditioned.probability(self._whole_rows(weights))
        except ImpossibleError:
            self._log_totals(weights)
            raise

    def likeliest(self, weights: Floats, count: int) -> tuple[Column, Column, Floats]:
        """Up to `count` assignments for each row of the variables' weights: their rows, states and probabilities."""
        totals, tuples = self._log_totals(weights), self._lineage.tuples
        weighed, own = weigher(tuples, *normal_form(self._total), self.states), world_costs(tuples)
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
    def _total(self) -> Circuit:
        """Its one answer is that every table agrees with the states."""
        return compile_lineage(self._lineage.take([self.states]))

    @cached_property
    def _conditioned(self) -> Circuit:
        """Its answers are the states, given that every table agrees with them."""
        return compile_lineage(replace(self._lineage.take(np.arange(self.states)), conditions=self._lineage.roots[-1:]))

    def _log_totals(self, weights: Floats) -> Floats:
        parts = (self._total.evaluate(self._whole_rows(weights[rows])) for rows in self.batches(len(weights)))
        totals = np.concatenate([part.log_probability[:, 0] for part in parts])
        if np.isneginf(totals).any():
            raise ImpossibleRow(int(totals.argmin()))
        return totals

    def _whole_rows(self, weights: Floats) -> Floats:
        rest = self._lineage.tuples.probability[weights.shape[1] :]
        return np.hstack([weights, np.broadcast_to(rest, (len(weights), len(rest)))])
