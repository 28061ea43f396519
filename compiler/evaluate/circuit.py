"""Circuits: compiled lineage, from which every probability is read in one pass."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from contextlib import nullcontext
from dataclasses import dataclass, field, fields, replace
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from lineagec.compiler import hooks
from lineagec.compiler.caching import cached_property
from lineagec.compiler.limits import LimitOptions, limited
from lineagec.compiler.model.display import Drawn
from lineagec.compiler.model.literals import FIRST_LEAF, TRUE, Floats, Ints, as_ints
from lineagec.compiler.model.names import Names
from lineagec.compiler.model.scaled import Scaled
from lineagec.compiler.model.tuples import Tuples
from lineagec.compiler.model.weights import Probabilities, Weights, own_weights, weights_of
from lineagec.kernels.base.budget import Budget
from lineagec.kernels.base.graph import Graph
from lineagec.kernels.evaluate.evaluate import Evaluator, Tape
from lineagec.kernels.evaluate.jacobian import reached

from .evaluation import Evaluation
from .forms import Form
from .indicators import Indicators

_UNLIMITED = Budget()
_FEW_STEPS = 1000  # A pass of fewer steps takes microseconds, so it needs neither threads nor limits.


@dataclass(frozen=True, eq=False, repr=False)
class Circuit(Drawn):
    """One deterministic, decomposable graph for all answers.

    Answer i has the probability of `roots[i]` divided by that of `divisors[i]`, which is the part of the conditions
    that shares tuples with it. `condition` is all of them. `notes` tells how the circuit was compiled.
    """

    tuples: Tuples
    graph: Graph
    answers: Names
    roots: Ints
    divisors: Ints
    condition: int = TRUE
    notes: Mapping[str, int] = field(default_factory=dict)

    @property
    def variables(self) -> Names:
        return self.tuples.names

    @property
    def conditioned(self) -> bool:
        return self.condition != TRUE

    def probability(
        self, p: Probabilities = None, *, evidence: Mapping[Any, Any] | None = None, **limits: Unpack[LimitOptions]
    ) -> Floats:
        """The probability of each answer: [answers], or [batch, answers].

        `p` is [variables], [batch, variables], or a mapping from names to new values; the default is what was read.
        `evidence` maps the names of tuples to whether they are present, or a network's variables to their states.
        """
        if limits:
            with limited("evaluating", **limits):
                return self.probability(p, evidence=evidence)
        weights, batched = (own_weights(self.tuples), False) if p is None else weights_of(self.tuples, p)
        if evidence is not None and self._indicators:
            weights, evidence = self._indicators.observe(weights, evidence), None
        if evidence is None and not batched and self._is_small:
            # On a small circuit the pass takes less time than making an Evaluation.
            mantissas, exponents = Tape(self.evaluator_for(weights), *weights, _UNLIMITED).outputs()
            if exponents is None and mantissas[0, -1]:
                return mantissas[0, :-1]
        return Evaluation(self, weights, batched, evidence).probability

    def evaluate(
        self, p: Probabilities = None, *, evidence: Mapping[Any, Any] | None = None, **limits: Unpack[LimitOptions]
    ) -> Evaluation:
        """Like `probability`, with logarithms, gradients and posteriors. The limits apply afresh to each of them."""
        with limited("evaluating", **limits) if limits else nullcontext():
            weights, batched = (own_weights(self.tuples), False) if p is None else weights_of(self.tuples, p, copy=True)
            if evidence is not None and self._indicators:
                weights, evidence = self._indicators.observe(weights, evidence), None
            return Evaluation(self, weights, batched, evidence, limits)

    def depends_on(
        self, answers: Iterable[object] | str | None = None, *, conditions: bool = True, **limits: Unpack[LimitOptions]
    ) -> Ints:
        """The positions of the tuples that these answers (by default all) or the conditions depend on.

        One tuple of an exclusive group brings the others.
        """
        named = [answers] if isinstance(answers, str) else answers
        chosen: Any = slice(None) if named is None else self.answers.positions(named, "answer")
        with limited("finding the tuples that matter", **limits):
            form = self.form_for(None)
        literals = np.concatenate([form.roots[chosen], form.divisors[chosen], [form.condition if conditions else TRUE]])
        leaves = reached(form.evaluator, as_ints(literals))[FIRST_LEAF : form.graph.first_gate]
        tuples, groups = leaves[: len(self.tuples)], leaves[len(self.tuples) :]
        members = self.tuples.members[1]
        groups[self.tuples.group[members[tuples[members]]]] = True
        tuples[members] = groups[self.tuples.group[members]]
        return as_ints(np.flatnonzero(tuples))

    def take(self, positions: ArrayLike) -> Circuit:
        """The same circuit with only these answers."""
        chosen = as_ints(positions)
        return replace(
            self, answers=self.answers.take(chosen), roots=self.roots[chosen], divisors=self.divisors[chosen]
        )

    def revised(self, **changes: Any) -> Circuit:
        """The same circuit with other `notes`, other names for its `answers`, or other probabilities in `tuples`."""
        return replace(self, **changes)

    def with_own_probabilities(self) -> Circuit:
        """A circuit that need only be right at the probabilities in `tuples`, and so may have far fewer gates."""
        return self

    def save(self, path: str | os.PathLike[str], **limits: Unpack[LimitOptions]) -> None:
        """Write a .lcc file or, if the name ends in .nnf, d-DNNF in c2d's format. `lineagec.load` reads both."""
        with limited(f"writing {os.fspath(path)}", **limits):
            hooks.save_circuit(self, path)

    @property
    def form(self) -> Form:
        """What was compiled, which gives the answers at the circuit's own probabilities."""
        return self._as_gates

    def form_for(self, weights: Weights | None) -> Form:
        """The fastest form that is right at these weights, or with None at all weights and for gradients."""
        return self._as_gates

    def evaluator_for(self, weights: Weights | None) -> Evaluator:
        return self.form_for(weights).evaluator_for(weights)

    def form_for_values(self, weights: Weights) -> tuple[Form, Weights, Scaled | None]:
        """A form, the weights to give it, and the probability of any conditions that those weights account for."""
        return self.form_for(weights), weights, None

    @property
    def evaluator(self) -> Evaluator:
        """The kernels' view of this circuit's gates."""
        return self._as_gates.evaluator

    @cached_property
    def _as_gates(self) -> Form:
        return Form(self.tuples, self.graph, self.roots, self.divisors, self.condition, self.notes)

    @cached_property
    def _is_small(self) -> bool:
        return self.form.keys is None and self.form.evaluator.size < _FEW_STEPS

    @cached_property
    def _indicators(self) -> Indicators | None:
        return Indicators.of(self.tuples)

    def __reduce__(self) -> tuple[Any, ...]:
        return Circuit, tuple(getattr(self, part.name) for part in fields(self))

    def __repr__(self) -> str:
        graph, contractions = self.form.graph, self.form.contractions
        size = f"{len(graph):,} gates, {len(graph.arrays()[2]):,} edges"
        size += "" if contractions is None else f", {len(contractions.steps):,} arrays"
        conditioned = ", conditioned" if self.conditioned else ""
        return f"<Circuit: {len(self.answers):,} answers, {len(self.tuples):,} tuples, {size}{conditioned}>"
