"""Runs the evaluator's passes over one probability vector or a batch. Outputs are the answers, then the condition."""

from __future__ import annotations

import numpy as np

from lineagec.compiler.limits import LimitOptions, limited, parallel_map
from lineagec.compiler.model.literals import Floats
from lineagec.compiler.model.scaled import Scaled
from lineagec.compiler.model.weights import Weights
from lineagec.kernels.base.budget import Budget
from lineagec.kernels.evaluate.evaluate import Evaluator, Tape

from .stages import STEPS_WORTH_A_THREAD, driver_of

_LANES = 4  # The kernel evaluates this many rows at once, in vector registers.


class Passes:
    """The forward pass, and backward passes on demand.

    One vector keeps the weights of its nodes for the way back. Those of a batch would not fit the processor's cache,
    so it goes forward and back a few rows at a time, and not until a result is asked for.
    """

    def __init__(self, evaluator: Evaluator, weights: Weights, limits: LimitOptions | None = None) -> None:
        self.evaluator, self.weights, self.tape, self.limits = evaluator, weights, None, limits or LimitOptions()
        if len(weights.present) == 1:
            budget = Budget()
            self.tape = Tape(
                self.evaluator, *weights, budget, False, driver_of(evaluator, self.limits.get("threads"), budget)
            )
        self._outputs = None if self.tape is None else Scaled(*self.tape.outputs())

    @property
    def outputs(self) -> Scaled:
        if self._outputs is None:
            self._outputs = self._run_rows(None, False, None)
        return self._outputs

    def pull_back(self, seeds: Floats, logarithm: bool) -> Floats:
        """For each row, the gradient of the sum of its outputs (or their logarithms) times their seeds."""
        if self.tape is not None:
            return self.tape.pull_back(seeds, logarithm, Budget())
        gradients = np.empty_like(self.weights.present)
        self._outputs = self._run_rows(seeds, logarithm, gradients)
        return gradients

    def _run_rows(self, seeds: Floats | None, logarithm: bool, gradients: Floats | None) -> Scaled:
        count = len(self.weights.present)
        mantissas, exponents = np.empty((count, self.evaluator.outputs)), np.zeros((count, self.evaluator.outputs))

        def run(rows: slice) -> bool:
            starts, slopes = (None if matrix is None else matrix[rows] for matrix in (seeds, gradients))
            present, absent, none = self.weights.rows(rows)
            return self.evaluator.run_rows(
                present, absent, none, mantissas[rows], exponents[rows], starts, logarithm, slopes, budget
            )

        with limited("evaluating", **self.limits) as allowed:
            budget = allowed.budget()
            threads = min(allowed.threads, 1 + count * self.evaluator.size // STEPS_WORTH_A_THREAD)
            step = _LANES * max(1, -(-count // (_LANES * threads)))
            parts = [slice(start, start + step) for start in range(0, count, step)]
            any_wide = any(parallel_map(run, parts, threads, budget, "evaluating"))
        return Scaled(mantissas, exponents if any_wide else None)
