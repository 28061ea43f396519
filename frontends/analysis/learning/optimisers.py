"""The two optimisers: coordinate descent in a kernel, and SciPy's L-BFGS, which moves all parameters at once."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache, reduce
from itertools import pairwise
from time import monotonic
from typing import Any

import numpy as np

from lineagec.compiler.limits import current, parallel_map
from lineagec.compiler.model.literals import FIRST_LEAF, Bools, Floats, Ints, as_ints
from lineagec.compiler.progress import report
from lineagec.kernels.analyse.descent import Descent
from lineagec.kernels.analyse.influence import Influence
from lineagec.kernels.base.budget import Budget
from lineagec.kernels.base.graph import group_by

from .objectives import Fit, LossTerm
from .parameters import Parameters
from .settings import Settings

# Threads take independent parts in tasks of about this many families. Smaller tasks balance better and cost more calls.
_FAMILIES_PER_TASK = 20_000
# L-BFGS has converged when this many iterations together gain too little, since a single one may do so by chance.
_PATIENCE = 3


@dataclass(frozen=True)
class Run:
    """The result of optimising from one start.

    The problem falls into independent parts. `part` has that of each parameter; `losses` and `converged` describe each.
    """

    values: Floats
    history: list[float]
    part: Ints
    losses: Floats
    converged: Bools

    def merged(self, other: Run) -> Run:
        """The better of the two in each part."""
        better = other.losses < self.losses * (1 - 1e-9)
        if not better.any():
            return self
        losses = np.where(better, other.losses, self.losses)
        history = other.history if better[self.part].all() else [*self.history, float(losses.sum())]
        values = np.where(better[self.part], other.values, self.values)
        return Run(values, history, self.part, losses, np.where(better, other.converged, self.converged))


@dataclass
class CoordinateDescent:
    """Runs the descent kernel. Check `influence.complete` first: it is false if a sweep would cost over `limit`."""

    fit: Fit
    parameters: Parameters
    p: Floats
    settings: Settings
    budget: Budget
    limit: int = 1 << 62
    influence: Influence = field(init=False)

    def __post_init__(self) -> None:
        parameters = self.parameters
        self._families = len(parameters.room)
        leaves = group_by(parameters.family[parameters.owners], parameters.tuples + FIRST_LEAF, self._families)
        self._groups = as_ints([0]), as_ints([])
        if (tuples := self.fit.circuit.tuples).group_count:
            grouped = parameters.tuples[tuples.group[parameters.tuples] >= 0]
            groups, first = np.unique(tuples.group[grouped], return_index=True)
            owners = parameters.family[parameters.of_tuple[grouped[first]]]
            self._groups = group_by(owners, as_ints(groups), self._families)
            owners = np.append(parameters.family[parameters.owners], owners)
            leaves = group_by(
                owners, as_ints(FIRST_LEAF + np.append(parameters.tuples, len(tuples) + groups)), self._families
            )
        sizes = as_ints(np.bincount(parameters.family))
        self.influence = Influence(
            self.fit.circuit.evaluator, *leaves, sizes, self.limit, Budget(memory=self.budget.memory)
        )

    def run(self, start: Floats) -> Run:
        fit, parameters, influence, settings = self.fit, self.parameters, self.influence, self.settings
        values, rest = parameters.inside(start)
        p = parameters.spread(values, self.p)
        losses, masses = self._by_part(fit.losses(fit.circuit.evaluate(p))), self._by_part(fit.weights)
        first, converged = float(losses.sum()), np.ones(influence.parts + 1, np.uint8)
        converged[:-1] = False
        families = _runs(influence.part, influence.parts)
        of_family = _runs(parameters.family, self._families)
        of_parameter = group_by(parameters.owners, parameters.tuples, len(parameters))
        wiring = fit.circuit.evaluator, influence, families, of_family, of_parameter, self._groups
        numbers = p, values, rest, fit.targets, fit.weights
        descent = Descent(*wiring, fit.circuit.tuples.members, *numbers, fit.entropy, Budget())
        rules = settings.tolerance, settings.relative(len(values)), settings.max_iterations

        def learn_parts(parts: tuple[int, int]) -> Floats:
            return descent.run(parts[0], parts[1], losses, masses, converged, *rules, self.budget)

        cuts = {*np.searchsorted(families[0], range(0, self._families, _FAMILIES_PER_TASK)).tolist(), influence.parts}
        tasks = list(pairwise(sorted(cuts)))
        gained = parallel_map(learn_parts, tasks, current().threads, self.budget, "learning")
        gains = np.zeros(max(map(len, gained)))
        for some in gained:
            gains[: len(some)] += some
        losses = self._by_part(fit.losses(fit.circuit.evaluate(parameters.spread(values, self.p))))
        history = [first, *(losses.sum() + np.cumsum(np.append([0], gains[:0:-1]))[::-1]).tolist()]
        return Run(values, history[: len(gains) + 1], influence.part[parameters.family], losses, converged.view(bool))

    def _by_part(self, values: Floats) -> Floats:
        return np.asarray(np.bincount(self.influence.label_part, values, self.influence.parts + 1), float)


@dataclass
class Lbfgs:
    """L-BFGS on the logits of the parameters, which need no bounds."""

    terms: Sequence[LossTerm]
    parameters: Parameters
    p: Floats
    settings: Settings
    budget: Budget

    def run(self, start: Floats) -> Run:
        from scipy.optimize import minimize

        settings, logits = self.settings, self.parameters.logits(start)
        history = [self._loss_and_gradient(logits)[0]]

        def settled() -> bool:
            stalled = (
                len(history) > _PATIENCE
                and history[-1 - _PATIENCE] - history[-1] <= settings.relative(len(logits)) * history[-1]
            )
            return history[-1] <= settings.tolerance or stalled

        def after_iteration(intermediate_result: Any) -> None:
            history.append(float(intermediate_result.fun))
            report("learning", len(history))
            if settled() or monotonic() > self.budget.deadline:
                raise StopIteration

        converged = settled()
        if not converged and settings.max_iterations:
            options: Any = {"maxiter": settings.max_iterations, "maxfun": 1 << 30, "ftol": 0, "gtol": 0, "maxcor": 10}
            with _thread_pools().limit(limits=1, user_api="blas"):
                found = minimize(
                    self._loss_and_gradient, logits, (), "L-BFGS-B", True, callback=after_iteration, options=options
                )
            # SciPy gives up by itself when no step lowers the loss by more than its rounding.
            cut_short = len(history) > settings.max_iterations or monotonic() > self.budget.deadline
            logits, converged = found.x, settled() or not cut_short
        whole = np.zeros(len(logits), np.int32)
        return Run(self.parameters.from_logits(logits), history, whole, np.array(history[-1:]), np.array([converged]))

    def _loss_and_gradient(self, logits: Floats) -> tuple[float, Floats]:
        parameters, values = self.parameters, self.parameters.from_logits(logits)
        p = parameters.spread(values, self.p)
        losses, gradients = zip(*(term.loss_and_gradient(p) for term in self.terms), strict=True)
        slopes = parameters.gather(reduce(np.add, gradients))
        average = parameters.family_sums(values * slopes) / parameters.room
        return sum(losses), values * (slopes - average[parameters.family])


@cache
def _thread_pools() -> Any:
    """BLAS is held to one thread: on a busy machine, waiting for its threads takes a hundred times the work itself."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def _runs(keys: Ints, count: int) -> tuple[Ints, Ints]:
    return group_by(keys, np.arange(len(keys), dtype=np.int32), count)
