"""What the evaluator runs: gates, perhaps followed by contractions of arrays.

A form may leave out the worlds that had weight 0 when it was compiled: those with a tuple of probability 0, without one
of probability 1, or with no tuple of a group that sums to 1.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, NamedTuple

import numpy as np

from lineagec.compiler.caching import cached_property
from lineagec.compiler.errors import Error
from lineagec.compiler.limits import limited
from lineagec.compiler.model.keys import Keys
from lineagec.compiler.model.literals import FIRST_LEAF, TRUE, UNDEFINED, Bools, Ints, as_ints
from lineagec.compiler.model.tuples import Tuples
from lineagec.compiler.model.weights import Weights, own_weights
from lineagec.kernels.base.graph import Graph, graph_from_arrays
from lineagec.kernels.evaluate.evaluate import Evaluator
from lineagec.kernels.evaluate.expand import expand

_SPARSE = 0.75  # This share of a table's entries being 0 or 1 makes its gates few enough to compete with its arrays.
_PRODUCTS_PER_EDGE = 2  # An edge between gates takes about as long to evaluate as this many products in arrays.
_MOST_STEPS_TO_EXPAND = 1 << 24  # Writing this many out takes up to about a second.

LEFT, RIGHT, START, SIZE, FIRST, STOP = range(6)  # the columns of steps


class ContractionArrays(NamedTuple):
    """The arrays that kernels/evaluate/contractions.pxd describes."""

    steps: Ints
    axes: Ints
    entries: Ints


class Zeros(NamedTuple):
    """Which tuples are never present, which are never absent, and which groups never lack a tuple."""

    present: Bools
    absent: Bools
    none: Bools

    @classmethod
    def of(cls, tuples: Tuples) -> Zeros | None:
        """The zeros of the tuples' own probabilities, apart from complete groups, or None if there are none."""
        try:
            weights = own_weights(tuples)
        except Error:  # Probabilities may be missing until the circuit is evaluated.
            return None
        if tuples.scale is not None:
            return None
        present = weights.present[0]
        absent = present == 1 if weights.absent is None else weights.absent[0] == 0
        none = np.zeros(0, bool) if weights.none is None else weights.none[0] == 0
        if tuples.group_count:
            absent &= tuples.group < 0
        zeros = cls(present == 0, absent, none if tuples.complete is None else none & ~tuples.complete)
        return zeros if any(part.any() for part in zeros) else None

    def of_groups(self) -> Zeros:
        return Zeros(np.zeros_like(self.present), np.zeros_like(self.absent), self.none)

    def hold_in(self, weights: Weights) -> bool:
        absent = 1 - weights.present[:, self.absent] if weights.absent is None else weights.absent[:, self.absent]
        if absent.any() or (weights.none is not None and weights.none[:, self.none].any()):
            return False
        return not (weights.present != 0).any(axis=0)[self.present].any()


@dataclass(frozen=True, eq=False)
class Form:
    """Gates, and perhaps contractions, whose cells are numbered after the literals. It is right where `zeros` hold."""

    tuples: Tuples
    graph: Graph
    roots: Ints
    divisors: Ints
    condition: int
    notes: Mapping[str, int]
    contractions: ContractionArrays | None = None
    zeros: Zeros | None = None
    keys: Keys | None = None  # If there are any, they are groups in `tuples`, and the weights must be given them.

    def __reduce__(self) -> tuple[Any, ...]:
        return Form, tuple(getattr(self, part.name) for part in fields(self))

    @property
    def finished(self) -> bool:
        """The compiler marks what it could not finish by negative literals."""
        return self.condition >= 0 and bool((self.roots >= 0).all())

    def take(self, positions: Ints) -> Form:
        return replace(self, roots=self.roots[positions], divisors=self.divisors[positions])

    @cached_property
    def evaluator(self) -> Evaluator:
        if self.graph.first_gate != FIRST_LEAF + len(self.tuples) + self.tuples.group_count:
            raise ValueError("a circuit's graph has a leaf for each tuple and for each group")
        tuples, outputs = self.tuples, (np.append(self.roots, [self.condition]), np.append(self.divisors, [TRUE]))
        roots, divisors = map(as_ints, outputs)
        return Evaluator(
            self.graph, roots, divisors, len(tuples), tuples.group, tuples.scale, tuples.complete, self.contractions
        )

    def evaluator_for(self, weights: Weights | None) -> Evaluator:
        """A batch, or with None a gradient, is taken for a sign that many passes will follow."""
        return self.evaluator if weights is not None and len(weights.present) == 1 else self._for_repeated_use

    @cached_property
    def _for_repeated_use(self) -> Evaluator:
        """Gates skip the zeros of a table and share its equal entries, so for a sparse one they can be faster."""
        if not self._is_sparse or self.evaluator.size > _MOST_STEPS_TO_EXPAND:
            return self.evaluator
        gates = self.as_gates().evaluator
        return gates if _PRODUCTS_PER_EDGE * gates.size < self.evaluator.size else self.evaluator

    @cached_property
    def for_flows(self) -> Evaluator:
        """An evaluator whose conditions are plain gates, which exact posteriors need."""
        return self.evaluator if self.contractions is None else self.take(as_ints([])).as_gates().evaluator

    @cached_property
    def _is_sparse(self) -> bool:
        return self.contractions is not None and float(np.mean(self.contractions.entries <= UNDEFINED)) > _SPARSE

    def as_gates(self) -> Form:
        if self.contractions is None:
            return self
        outputs = as_ints(np.concatenate([self.roots, self.divisors, [self.condition]]))
        with limited("writing out the circuit's gates") as limits:
            graph = graph_from_arrays(self.graph.first_gate, *self.graph.arrays())
            outputs = expand(self.evaluator, graph, outputs, self._is_sparse, limits.budget())
        roots, divisors = np.split(outputs[:-1], 2)
        return Form(self.tuples, graph, roots, divisors, int(outputs[-1]), self.notes, None, self.zeros, self.keys)
