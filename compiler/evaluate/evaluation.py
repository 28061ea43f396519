"""What a circuit says at one vector of probabilities, or at each row of a batch."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from lineagec.compiler.caching import cached_property
from lineagec.compiler.errors import Error, ImpossibleError
from lineagec.compiler.limits import LimitOptions, limited
from lineagec.compiler.model.display import html_table, text_table
from lineagec.compiler.model.literals import Floats
from lineagec.compiler.model.scaled import Scaled
from lineagec.compiler.model.weights import Weights
from lineagec.kernels.base.budget import Budget
from lineagec.kernels.evaluate.evaluate import Tape
from lineagec.kernels.evaluate.jacobian import jacobian

from .evidence import Evidence
from .passes import Passes
from .posterior import posterior

if TYPE_CHECKING:
    from scipy.sparse import csr_array

    from .circuit import Circuit


class Evaluation:
    """Probabilities given the conditions and the evidence. Derivatives and posteriors are computed when first read.

    Arrays have a leading axis for a batch, and `evaluation[i]` is one of its rows.
    """

    def __init__(
        self,
        circuit: Circuit,
        weights: Weights,
        batched: bool = False,
        evidence: Mapping[Any, bool] | None = None,
        limits: LimitOptions | None = None,
    ) -> None:
        self.circuit, self._prior = circuit, weights
        self._rows: Any = slice(None) if batched else 0
        self._evidence = None if evidence is None or not len(evidence) else Evidence(circuit.tuples, weights, evidence)
        self._weights = weights if self._evidence is None else self._evidence.weights
        self._form, weights, self._of_keys = circuit.form_for_values(self._weights)
        self._passes = Passes(self._form.evaluator_for(weights), weights, limits)
        if circuit.conditioned and not (possible := self._passes.outputs.mantissa[:, -1]).all():
            what = "the conditions" if self._evidence is None else "the conditions and the evidence together"
            where = f" in row {np.flatnonzero(possible == 0)[0]} of the batch" if batched else ""
            raise ImpossibleError(f"{what} are impossible{where}: they have probability 0")

    @property
    def probability(self) -> Floats:
        """The probability of each answer."""
        return self._passes.outputs.value[self._rows, :-1]

    @property
    def log_probability(self) -> Floats:
        """It is finite even where the probability is too small for a double."""
        return self.scaled_probability.log

    @property
    def scaled_probability(self) -> Scaled:
        """The probabilities as mantissas and exponents; `.text()` prints them."""
        return self._passes.outputs[self._rows, :-1]

    @property
    def condition_probability(self) -> Floats:
        """The probability that the conditions and the evidence hold."""
        return self.scaled_condition_probability.value

    @property
    def log_condition_probability(self) -> Floats:
        return self.scaled_condition_probability.log

    @property
    def scaled_condition_probability(self) -> Scaled:
        given = self._passes.outputs[:, -1]
        given = given if self._of_keys is None else given * self._of_keys
        return (given if self._evidence is None else given * self._evidence.probability())[self._rows]

    @cached_property
    def log_condition_gradient(self) -> Floats:
        """For each tuple, the derivative of `log_condition_probability`."""
        with self._limited("computing the gradient"):
            same = self._differentiable is self._passes
            gradient = self._condition_gradient if same else self._pull_back_conditions(self._differentiable)
        if self._evidence is not None:
            gradient = self._evidence.pull_back(gradient.copy()) + self._evidence.log_gradient()
        return np.array(gradient[self._rows])

    def vjp(self, weights: ArrayLike = 1.0, *, log: bool = False) -> Floats:
        """The gradient of the sum of the answers' probabilities times `weights`, from one backward pass.

        With `log`, it is that of their logarithms, and an answer of probability 0 then adds nothing.
        """
        seeds = self._no_seeds()
        try:
            seeds[self._rows, :-1] = weights
        except (TypeError, ValueError):
            raise Error(f"weights must be numbers that fit the shape {self.probability.shape} of the answers") from None
        with self._limited("computing the gradient"):
            gradient = self._differentiable.pull_back(seeds, log)
        return np.asarray((gradient if self._evidence is None else self._evidence.pull_back(gradient))[self._rows])

    @cached_property
    def gradient(self) -> csr_array[np.float64]:
        """A sparse matrix of answers by tuples, with an entry (perhaps 0) for each tuple that an answer depends on."""
        with self._limited("computing the gradient"):
            return self._jacobian(self._tape())[0]

    @property
    def scaled_gradient(self) -> Scaled:
        """`gradient.data` as mantissas and exponents."""
        with self._limited("computing the gradient"):
            matrix, entries = self._jacobian(self._tape())
            self.__dict__.setdefault("gradient", matrix)
            if entries is None:
                entries = self._jacobian(Tape(self.circuit.evaluator, *self._weights, Budget(), wide=True))[1]
        assert entries is not None
        return entries

    @cached_property
    def posterior(self) -> Floats:
        """Each tuple's probability given the conditions and the evidence."""
        return self._posterior(beyond_double=False).value

    @property
    def scaled_posterior(self) -> Scaled:
        return self._posterior(beyond_double=True)

    def _posterior(self, beyond_double: bool) -> Scaled:
        with self._limited("computing the posteriors"):
            return posterior(self._form, self._passes, self._condition_gradient, beyond_double)[self._rows]

    def _limited(self, doing: str) -> AbstractContextManager[object]:
        """The limits that `evaluate` was given. They also bound any compiling that a result needs."""
        return limited(doing, **self._passes.limits) if self._passes.limits else nullcontext()

    @cached_property
    def _condition_gradient(self) -> Floats:
        """The gradient of log P(conditions) at the weights given the evidence. It is right only for posteriors."""
        return self._pull_back_conditions(self._passes)

    @cached_property
    def _differentiable(self) -> Passes:
        """Unlike a value, a derivative depends on the worlds of weight 0 too."""
        evaluator, passes = self.circuit.evaluator_for(None), self._passes
        return passes if evaluator is passes.evaluator else Passes(evaluator, self._weights, passes.limits)

    def _pull_back_conditions(self, passes: Passes) -> Floats:
        if not self.circuit.conditioned:
            return np.zeros_like(self._prior.present)
        seeds = self._no_seeds()
        seeds[:, -1] = 1
        return passes.pull_back(seeds, True)

    def _no_seeds(self) -> Floats:
        return np.zeros((len(self._prior.present), len(self.circuit.answers) + 1))

    def _tape(self) -> Tape:
        if self._passes.tape is None or self._rows != 0:
            raise Error("a batch has a gradient for each row: use `evaluation[row].gradient`, or `evaluation.vjp()`")
        if self._passes.evaluator is self.circuit.evaluator:
            return self._passes.tape
        return Tape(self.circuit.evaluator, *self._weights, Budget())

    def _jacobian(self, tape: Tape) -> tuple[csr_array[np.float64], Scaled | None]:
        """The matrix, and its entries unless some were lost to underflow."""
        from scipy.sparse import csr_array

        with limited("computing the gradient") as limits:
            members = self.circuit.tuples.members
            offsets, columns, mantissas, exponents, underflowed = jacobian(tape, *members, limits.budget())
        entries, shape = Scaled(mantissas, exponents), (len(self.circuit.answers), len(self.circuit.tuples))
        small_offsets = offsets.astype(np.int32) if offsets[-1] < 2**31 else offsets  # SciPy would widen the columns.
        if self._evidence is None:
            return csr_array((entries.value, columns, small_offsets), shape=shape), None if underflowed else entries
        # The chain rule is linear, so each answer's row can pass through it at a scale of its own.
        mantissas, powers = entries.parts()
        scale = np.zeros(shape[0])
        if exponents is not None:
            rows = np.repeat(np.arange(shape[0]), np.diff(offsets))
            scale[:] = powers.min(initial=0)
            np.maximum.at(scale, rows[mantissas != 0], powers[mantissas != 0])
            entries = Scaled(mantissas, powers - scale[rows])
        matrix = self._evidence.pull_back_sparse(csr_array((entries.value, columns, small_offsets), shape=shape))
        entries = Scaled(matrix.data, np.repeat(scale, np.diff(matrix.indptr)))
        matrix.data = entries.value
        return matrix, None if underflowed else entries

    def __getitem__(self, row: int) -> Evaluation:
        if self._rows == 0:
            raise TypeError("only the evaluation of a batch has rows; the answers' probabilities are in `.probability`")
        row = range(len(self._prior.present))[row]
        observed = None if self._evidence is None else self._evidence.observed
        with self._limited("evaluating"):
            return Evaluation(self.circuit, self._prior.rows(slice(row, row + 1)), False, observed, self._passes.limits)

    def __repr__(self) -> str:
        if self._rows != 0:
            return f"<Evaluation: {len(self._prior.present):,} rows of {len(self.circuit.answers):,} answers>"
        return text_table(self.circuit.answers, self._heading, self.scaled_probability)

    def _repr_html_(self) -> str | None:
        return None if self._rows != 0 else html_table(self.circuit.answers, self._heading, self.scaled_probability)

    @property
    def _heading(self) -> str:
        return "probability" if self.circuit.tuples.scale is None else "count"
