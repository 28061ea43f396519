"""Losses as functions of the tuples' probabilities."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from lineagec.compiler.caching import cached_property
from lineagec.compiler.compile.rearranging import of_tuples
from lineagec.compiler.evaluate.circuit import Circuit
from lineagec.compiler.evaluate.evaluation import Evaluation
from lineagec.compiler.model.literals import Floats, Ints
from lineagec.compiler.model.names import Names
from lineagec.compiler.model.tuples import Tuples

# Examples are evaluated in batches of this many probabilities (32 MB). Larger ones trade memory for fewer calls.
_CELLS_PER_BATCH = 1 << 22


@dataclass(frozen=True, eq=False)
class Fit:
    """The weighted distance of each answer's probability from its target.

    It is the squared error or, with `entropy`, the cross-entropy less the target's own entropy, so 0 at best.
    """

    circuit: Circuit
    targets: Floats
    weights: Floats
    entropy: bool

    def losses(self, result: Evaluation) -> Floats:
        p, y = result.probability, self.targets
        if not self.entropy:
            return self.weights * (p - y) ** 2
        with np.errstate(divide="ignore", invalid="ignore"):
            present = np.where((y > 0) & (self.weights > 0), y * (np.log(y) - result.log_probability), 0)
            absent = np.where(y < 1, (1 - y) * np.log((1 - y) / _complement(p)), 0)
        return np.asarray(self.weights * (present + absent))

    def loss_and_gradient(self, p: Floats) -> tuple[float, Floats]:
        result = self.circuit.evaluate(p)
        found, y = result.probability, self.targets
        slopes = (1 - y) * found / _complement(found) - y if self.entropy else 2 * (found - y)
        return float(self.losses(result).sum()), result.vjp(self.weights * slopes, log=self.entropy)

    def plus(self, other: Fit) -> Fit:
        """Add the labels of another fit, whose answers must be tuples or gates of this circuit."""
        a, b = self.circuit, other.circuit
        answers = Names.joined("answer", [a.answers, b.answers])
        circuit = replace(
            a, answers=answers, roots=np.append(a.roots, b.roots), divisors=np.append(a.divisors, b.divisors)
        )
        return Fit(
            circuit, np.append(self.targets, other.targets), np.append(self.weights, other.weights), self.entropy
        )


def prior_fit(tuples: Tuples, chosen: Ints, priors: Floats, weight: float, entropy: bool) -> Fit:
    """Express priors as labels on the tuples themselves. The evidence and constraints do not apply to them."""
    return Fit(of_tuples(tuples, chosen), priors, np.full(len(chosen), weight / max(len(chosen), 1)), entropy)


@dataclass(frozen=True, eq=False)
class Likelihood:
    """The negative weighted log-likelihood of examples, each of which is one row of a batch.

    The circuit's one answer says that each observable equals its *indicator*, an extra tuple after the others. A row of
    `indicators` has 1 or 0 for what was seen, and 1/2 for the rest, each of which just halves the probability.
    """

    circuit: Circuit
    indicators: Floats
    weights: Floats

    def log_likelihoods(self, p: Floats) -> Floats:
        logs = [result.log_probability[:, 0] for _, result in self._evaluations(p)]
        return np.concatenate(logs) + self._halvings

    def loss_and_gradient(self, p: Floats) -> tuple[float, Floats]:
        loss, gradient = 0.0, np.zeros(len(p))
        for rows, result in self._evaluations(p):
            weights = self.weights[rows]
            gradient -= result.vjp(weights[:, None], log=True)[:, : len(p)].sum(axis=0)
            loss -= float(weights @ np.where(weights > 0, result.log_probability[:, 0] + self._halvings[rows], 0))
        return loss, gradient

    @cached_property
    def _halvings(self) -> Floats:
        return np.asarray(np.log(2) * (self.indicators == 0.5).sum(axis=1))

    def _evaluations(self, p: Floats) -> Iterator[tuple[slice, Evaluation]]:
        step = max(16, _CELLS_PER_BATCH // len(self.circuit.tuples))
        for start in range(0, len(self.weights), step):
            seen = self.indicators[start : start + step]
            rows = np.hstack([np.broadcast_to(p, (len(seen), len(p))), seen])
            yield slice(start, start + step), self.circuit.evaluate(rows)


LossTerm = Fit | Likelihood  # one summand of the loss


def _complement(p: Floats) -> Floats:
    return np.maximum(1 - p, 1e-16)
