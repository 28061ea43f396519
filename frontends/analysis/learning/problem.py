"""Runs an optimiser on compiled labels or examples: the start, the priors, the choice of method, the restarts."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from time import monotonic

import numpy as np

from lineagec.compiler.errors import BudgetError, Error
from lineagec.compiler.limits import current, overtime
from lineagec.compiler.model.literals import TRUE, Bools, Floats, Ints, as_ints
from lineagec.compiler.model.tuples import Tuples
from lineagec.compiler.options import option
from lineagec.frontends.tables import ResultTable
from lineagec.kernels.base.budget import Budget

from .objectives import Fit, Likelihood, LossTerm, prior_fit
from .optimisers import CoordinateDescent, Lbfgs, Run
from .parameters import Parameters
from .results import Learned
from .settings import Settings

# Descent needs fewer iterations than L-BFGS, but each is a sweep over all parameters. It is chosen while one costs at
# most this many passes over the circuit, plus a number of steps that is too small to notice.
_PASSES_PER_SWEEP, _CHEAP_SWEEP = 12, 100_000
# Descent computes in doubles and divides by squares of probabilities, which underflow not far below e**-300.
_LEAST_LOG_FOR_DOUBLES = -300
# An answer this near to 0 or 1 gives almost no slope to follow. The start is then shifted by each of these logits.
_FLAT = 1e-6
_SHIFTS = 0, *range(-16, 0, 2), *range(2, 18, 2)


@dataclass(frozen=True)
class Problem:
    """`describe(p)` is the table of labels for the result."""

    term: LossTerm
    parameters: Parameters
    tuples: Tuples
    describe: Callable[[Floats], ResultTable]
    objective: str

    def solve(self, settings: Settings) -> Learned:
        """At the deadline the optimisers stop by themselves, and the best values so far are returned."""
        budget = current().budget()
        with overtime():
            return self._solve(settings, budget)

    def _solve(self, settings: Settings, budget: Budget) -> Learned:
        everything = self.parameters if settings.start is None else self.parameters.starting_at(settings.start)
        used = self.term.circuit.depends_on(conditions=False)
        touched = everything.touched(used[used < len(self.tuples)])
        values, parameters = everything.filled().copy(), everything.only(touched)
        p, random = everything.spread(values, self.tuples.probability), np.random.default_rng(settings.seed)
        start = parameters.filled(random)
        term, tiny, flat = self._prepared(parameters.spread(parameters.inside(start)[0], p), 1 - settings.prior_weight)
        terms = self._with_priors(term, touched, settings)
        if not len(parameters):
            loss = sum(term.loss_and_gradient(p)[0] for term in terms)
            history, converged, method = [loss], True, ""
        else:
            if isinstance(term, Fit) and len(flat):
                start = _off_the_plateau(term, flat, parameters, start, p)
            run, method = _optimised(terms, parameters, start, p, settings, budget, tiny, random)
            values[touched], history, converged = run.values, run.history, bool(run.converged.all())
        found = everything.spread(values, p)
        outcome = np.array(history), converged, method, self.objective, touched
        return Learned(everything.names, values, found, *outcome, lambda: self.describe(found))

    def _prepared(self, p: Floats, share: float) -> tuple[LossTerm, bool, Ints]:
        """Return the term with weights that sum to `share`, whether it needs numbers too small for doubles, and the
        labels that are so wrong that their loss has almost no slope.

        No parameter is 0 or 1 in `p`, so a label that is impossible there is impossible always. It gets the weight 0.
        """
        term, tiny, flat = self.term, False, np.zeros(0, bool)
        if isinstance(term, Likelihood):
            possible = np.isfinite(term.log_likelihoods(p))
        else:
            result = term.circuit.evaluate(p)
            logs = result.log_probability
            possible = np.isfinite(logs) | (term.targets == 0) if term.entropy else np.ones(len(logs), bool)
            tiny = term.entropy and bool((logs[np.isfinite(logs)] < _LEAST_LOG_FOR_DOUBLES).any())
            found = result.probability
            flat = (found > 1 - _FLAT) | ((found < _FLAT) & (not term.entropy))
            flat &= (np.abs(found - term.targets) > 1000 * _FLAT) & (term.circuit.roots > TRUE)
            if term.circuit.condition != TRUE:  # The answers need only their own divisors.
                term = replace(term, circuit=replace(term.circuit, condition=TRUE))
                below = replace(term.circuit, roots=term.circuit.divisors, divisors=as_ints(np.full(len(logs), TRUE)))
                tiny |= bool((below.evaluate(p).log_probability < _LEAST_LOG_FOR_DOUBLES).any())
        return (
            replace(term, weights=term.weights * possible * (share / term.weights.sum())),
            tiny,
            as_ints(np.flatnonzero(flat)),
        )

    def _with_priors(self, term: LossTerm, touched: Bools, settings: Settings) -> list[LossTerm]:
        if not settings.prior_weight:
            return [term]
        parameters = self.parameters
        priors = parameters.start if settings.priors is None else parameters.values_from(settings.priors, "prior")
        example = np.full(len(parameters), -1, np.int32)
        example[parameters.owners] = parameters.tuples
        held = touched & ~np.isnan(priors) & (example >= 0)
        entropy = isinstance(term, Likelihood) or term.entropy
        prior = prior_fit(self.tuples, example[held], priors[held], settings.prior_weight, entropy)
        return [term.plus(prior)] if isinstance(term, Fit) else [term, prior]


def _off_the_plateau(fit: Fit, flat: Ints, parameters: Parameters, start: Floats, p: Floats) -> Floats:
    """Find a better start by shifting the logits of all parameters that the flat labels depend on, by one amount.

    A disjunction of a thousand tuples at 1/2 is all but certain, and stays so when only one of them moves.
    """
    circuit = fit.circuit.take(flat)
    labels = Fit(circuit, fit.targets[flat], fit.weights[flat], fit.entropy)
    behind, logits = parameters.touched(circuit.depends_on(conditions=False)), parameters.logits(start)

    def loss(shift: int) -> float:
        values = parameters.from_logits(logits + shift * behind)
        return float(labels.losses(circuit.evaluate(parameters.spread(values, p))).sum())

    losses = np.array([loss(shift) for shift in _SHIFTS])
    best = int(losses.argmin()) if losses.min() < 0.99 * losses[0] else 0
    return parameters.from_logits(logits + _SHIFTS[best] * behind)


def _optimised(
    terms: list[LossTerm],
    parameters: Parameters,
    start: Floats,
    p: Floats,
    settings: Settings,
    budget: Budget,
    tiny: bool,
    random: np.random.Generator,
) -> tuple[Run, str]:
    """The best run and its method. Descent is slow in narrow valleys, so L-BFGS takes over half-way."""
    optimiser = _optimiser(terms, parameters, p, settings, budget, tiny)
    if isinstance(optimiser, Lbfgs):
        return _best_run(optimiser, start, settings, random), "lbfgs"
    kept_back = settings.max_iterations // 2 if settings.method == "auto" else 0
    if kept_back:
        optimiser.settings = replace(settings, max_iterations=settings.max_iterations - kept_back)
    run = _best_run(optimiser, start, settings, random)
    if kept_back and not run.converged.all() and monotonic() < budget.deadline:
        rest = Lbfgs(terms, parameters, p, replace(settings, max_iterations=kept_back), budget).run(run.values)
        if rest.history[-1] <= run.history[-1]:
            history = np.minimum.accumulate(run.history + rest.history[1:]).tolist()
            return replace(rest, history=history), "descent, then lbfgs"
    return run, "descent"


def _optimiser(
    terms: list[LossTerm], parameters: Parameters, p: Floats, settings: Settings, budget: Budget, tiny: bool
) -> CoordinateDescent | Lbfgs:
    fit = terms[0]
    if settings.method == "descent" and (tiny or not isinstance(fit, Fit)):
        raise Error("descent cannot work with probabilities below 1e-130, as these are; use method='lbfgs'")
    if settings.method != "lbfgs" and isinstance(fit, Fit) and not tiny:
        size = fit.circuit.evaluator.size + len(fit.targets)
        limit = 1 << 62 if settings.method == "descent" else _CHEAP_SWEEP + _PASSES_PER_SWEEP * size
        try:
            if (descent := CoordinateDescent(fit, parameters, p, settings, budget, limit)).influence.complete:
                return descent
        except MemoryError:
            if settings.method == "descent":
                message = f"descent needs more memory here; raise {option('memory')}, or use lbfgs"
                raise BudgetError(message, resource="memory") from None
    return Lbfgs(terms, parameters, p, settings, budget)


def _best_run(
    optimiser: CoordinateDescent | Lbfgs, start: Floats, settings: Settings, random: np.random.Generator
) -> Run:
    best = optimiser.run(start)
    # A run that gained nothing may have started on a saddle, as 1/2 is for a parity, so it gets one random restart.
    stuck = best.history[-1] > max(settings.tolerance, best.history[0] * (1 - 1e-9)) and settings.max_iterations > 0
    anywhere = replace(optimiser.parameters, start=np.full(len(start), np.nan))
    for _ in range(max(settings.restarts, stuck)):
        if best.history[-1] <= settings.tolerance or monotonic() > optimiser.budget.deadline:
            break
        best = best.merged(optimiser.run(anywhere.filled(random)))
    return best
