"""Circuits: compiled lineage, from which every probability is read in one pass."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lineagec.compiler.evaluate.evaluation import Evaluation
from lineagec.compiler.evaluate.indicators import Indicators
from lineagec.compiler.evaluate.weights import Probabilities, Weights, own_weights, weights_of
from lineagec.kernels.base.budget import Budget
from lineagec.kernels.base.graph import Graph
from lineagec.kernels.evaluate.evaluate import Evaluator, Tape
from lineagec.kernels.evaluate.jacobian import reached

from .display import Drawn
from .literals import FIRST_LEAF, TRUE, Floats, Ints, as_ints
from .names import Names
from .tuples import Tuples

_UNLIMITED = Budget()
_FEW_STEPS = 1000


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
        self, p: Probabilities = None, *, evidence: Mapping[Any, Any] | None = None, threads: int | None = None
    ) -> Floats:
        """The probability of each answer: [answers], or [batch, answers].

        `p` is [variables], [batch, variables], or a mapping from names to new values; the default is what was read.
        `evidence` maps the names of tuples to whether they are present, or a network's variables to their states.
        """
        weights, batched = (own_weights(self.tuples), False) if p is None else weights_of(self.tuples, p)
        if evidence is not None and self._indicators:
            weights, evidence = self._indicators.observe(weights, evidence), None
        if evidence is None and threads is None and not batched and self.evaluator_for(weights).size < _FEW_STEPS:
            # On a small circuit the pass takes less time than making an Evaluation.
            mantissas, exponents = Tape(self.evaluator_for(weights), *weights, _UNLIMITED).outputs()
            if exponents is None and mantissas[0, -1]:
                return mantissas[0, :-1]
        return Evaluation(self, weights, batched, evidence, threads).probability

    def evaluate(
        self, p: Probabilities = None, *, evidence: Mapping[Any, Any] | None = None, threads: int | None = None
    ) -> Evaluation:
        """Like `probability`, with logarithms, gradients and posteriors."""
        weights, batched = (own_weights(self.tuples), False) if p is None else weights_of(self.tuples, p, copy=True)
        if evidence is not None and self._indicators:
            weights, evidence = self._indicators.observe(weights, evidence), None
        return Evaluation(self, weights, batched, evidence, threads)

    def depends_on(self, answers: Iterable[object] | str | None = None, *, conditions: bool = True) -> Ints:
        """The positions of the tuples that these answers (by default all) or the conditions depend on.

        One tuple of an exclusive group brings the others.
        """
        named = [answers] if isinstance(answers, str) else answers
        chosen: Any = slice(None) if named is None else self.answers.positions(named, "answer")
        literals = np.concatenate([self.roots[chosen], self.divisors[chosen], [self.condition if conditions else TRUE]])
        leaves = reached(self.evaluator, as_ints(literals))[FIRST_LEAF : self.graph.first_gate]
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

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a .lcc file or, if the name ends in .nnf, d-DNNF in c2d's format. `lineagec.load` reads both."""
        from lineagec.compiler.formats import write_nnf
        from lineagec.compiler.formats.circuit_file import write_circuit

        (write_nnf if os.fspath(path).lower().endswith(".nnf") else write_circuit)(self, path)

    @cached_property
    def evaluator(self) -> Evaluator:
        """The kernels' view of this circuit."""
        if self.graph.first_gate != FIRST_LEAF + len(self.tuples) + self.tuples.group_count:
            raise ValueError("a circuit's graph has a leaf for each tuple and for each group")
        roots, divisors = as_ints(np.append(self.roots, self.condition)), as_ints(np.append(self.divisors, TRUE))
        tuples = self.tuples
        return Evaluator(self.graph, roots, divisors, len(tuples), tuples.group, tuples.scale, tuples.complete)

    def evaluator_for(self, weights: Weights | None) -> Evaluator:
        """The fastest way to the answers at these weights, or with None to their gradients too."""
        return self.evaluator

    @cached_property
    def _indicators(self) -> Indicators | None:
        return Indicators.of(self.tuples)

    def size_in_words(self) -> str:
        return f"{len(self.graph):,} gates, {len(self.graph.arrays()[2]):,} edges"

    def __reduce__(self) -> tuple[Any, ...]:
        return Circuit, tuple(getattr(self, part.name) for part in fields(self))

    def __repr__(self) -> str:
        size, conditioned = self.size_in_words(), ", conditioned" if self.conditioned else ""
        return f"<Circuit: {len(self.answers):,} answers, {len(self.tuples):,} tuples, {size}{conditioned}>"
