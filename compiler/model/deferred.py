"""Circuits that are evaluated in a faster form than their gates, which are written only if something reads them.

A form may contract arrays. It may also leave out the worlds that had weight 0 when it was compiled: those with a tuple
of probability 0, without one of probability 1, or with no tuple of a group that sums to 1. Other probabilities, and
gradients, need those worlds, so the lineage is then compiled once more with nothing left out.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from lineagec.compiler.errors import Error
from lineagec.compiler.evaluate.weights import Weights, own_weights
from lineagec.compiler.limits import limited
from lineagec.kernels.base.graph import Graph, graph_from_arrays
from lineagec.kernels.evaluate.evaluate import Evaluator
from lineagec.kernels.evaluate.expand import expand

from .circuit import Circuit
from .lineage import Lineage
from .literals import TRUE, UNDEFINED, Bools, Ints, as_ints
from .names import Names
from .tuples import Role, Tuples

_SPARSE = 0.75  # This share of a table's entries being 0 or 1 makes its gates few enough to compete with its arrays.
_PRODUCTS_PER_EDGE = 2  # An edge between gates takes about as long to evaluate as this many products in arrays.
_MOST_STEPS_TO_EXPAND = 1 << 24  # Writing this many out takes up to about a second.


class Contractions(NamedTuple):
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
        """Those of the tuples' own probabilities, apart from complete groups; None if there is none."""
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
    contractions: Contractions | None = None
    zeros: Zeros | None = None

    def take(self, positions: Ints) -> Form:
        return replace(self, roots=self.roots[positions], divisors=self.divisors[positions])

    @cached_property
    def evaluator(self) -> Evaluator:
        tuples, outputs = self.tuples, (np.append(self.roots, self.condition), np.append(self.divisors, TRUE))
        roots, divisors = map(as_ints, outputs)
        return Evaluator(
            self.graph, roots, divisors, len(tuples), tuples.group, tuples.scale, tuples.complete, self.contractions
        )

    @cached_property
    def for_repeated_use(self) -> Evaluator:
        """Gates skip the zeros of a table and share its equal entries, so for a sparse one they can be faster."""
        if not self._is_sparse or self.evaluator.size > _MOST_STEPS_TO_EXPAND:
            return self.evaluator
        gates = self._without_contractions().evaluator
        return gates if _PRODUCTS_PER_EDGE * gates.size < self.evaluator.size else self.evaluator

    def expanded(self, tuples: Tuples, answers: Names) -> Circuit:
        form = self if self.contractions is None else self._without_contractions()
        return Circuit(tuples, form.graph, answers, form.roots, form.divisors, form.condition, self.notes)

    @cached_property
    def _is_sparse(self) -> bool:
        return self.contractions is not None and float(np.mean(self.contractions.entries <= UNDEFINED)) > _SPARSE

    def _without_contractions(self) -> Form:
        outputs = as_ints(np.concatenate([self.roots, self.divisors, [self.condition]]))
        with limited("writing out the circuit's gates") as limits:
            graph = graph_from_arrays(self.graph.first_gate, *self.graph.arrays())
            outputs = expand(self.evaluator, graph, outputs, self._is_sparse, limits.budget())
        roots, divisors = np.split(outputs[:-1], 2)
        return Form(self.tuples, graph, roots, divisors, int(outputs[-1]), self.notes, None, self.zeros)


Compiler = Callable[[Lineage, Zeros | None], Form]


class DeferredCircuit(Circuit):
    """Its `graph`, `roots`, `divisors` and `condition` are right for all probabilities, like those of any circuit."""

    _forms: list[Form]  # from the one that leaves out the most
    _lineage: Lineage | None  # None if the only form leaves nothing out
    _compiler: Compiler | None

    def __new__(cls, **fields: Any) -> Any:
        """`dataclasses.replace` passes all the gates, and so gets a plain circuit."""
        return Circuit(**fields)

    @classmethod
    def of(
        cls, form: Form, answers: Names, lineage: Lineage | None = None, compiler: Compiler | None = None
    ) -> Circuit:
        if form.contractions is None and form.zeros is None:
            return form.expanded(form.tuples, answers)
        circuit = object.__new__(cls)
        circuit.__dict__.update(tuples=form.tuples, answers=answers, notes=form.notes, _forms=[form])
        circuit.__dict__.update(_lineage=None if form.zeros is None else lineage, _compiler=compiler)
        return circuit

    @cached_property
    def _gates(self) -> Circuit:
        return self.form_for(None).expanded(self.tuples, self.answers)

    graph = property(lambda self: self._gates.graph)
    roots = property(lambda self: self._gates.roots)
    divisors = property(lambda self: self._gates.divisors)
    condition = property(lambda self: self._gates.condition)

    @property
    def conditioned(self) -> bool:
        return self._forms[0].condition != TRUE or (self._lineage is not None and len(self._lineage.conditions) > 0)

    def evaluator_for(self, weights: Weights | None) -> Evaluator:
        form = self.form_for(weights)
        return form.evaluator if weights is not None and len(weights.present) == 1 else form.for_repeated_use

    def form_for(self, weights: Weights | None) -> Form:
        """The fastest form that is right at these weights, or with None at all weights and for gradients."""
        own = self.tuples is self._forms[0].tuples and weights is own_weights(self.tuples)
        for form in self._forms:
            if form.zeros is None or (weights is not None and (own or form.zeros.hold_in(weights))):
                return form
        assert self._lineage is not None
        assert self._compiler is not None
        zeros = self._forms[-1].zeros
        assert zeros is not None
        zeros = zeros._replace(absent=zeros.absent & ~self.tuples.have(Role.INDICATOR))  # as new evidence needs
        form = self._compiler(self._lineage, zeros if weights is not None and zeros.hold_in(weights) else None)
        self._forms.append(form)
        return form

    def with_own_probabilities(self) -> Circuit:
        return self.form_for(own_weights(self.tuples)).expanded(self.tuples, self.answers)

    def take(self, positions: ArrayLike) -> Circuit:
        chosen = as_ints(positions)
        lineage = None if self._lineage is None else self._lineage.take(chosen)
        forms = [form.take(chosen) for form in self._forms]
        return self.revised(answers=self.answers.take(chosen), _forms=forms, _lineage=lineage)

    def revised(self, **changes: Any) -> Circuit:
        circuit = object.__new__(DeferredCircuit)
        kept = ["tuples", "answers", "notes", "_forms", "_lineage", "_compiler"]
        kept += [] if "tuples" in changes else ["_indicators"]
        circuit.__dict__.update({name: self.__dict__[name] for name in kept if name in self.__dict__}, **changes)
        return circuit

    def size_in_words(self) -> str:
        form = self._forms[0]
        gates = f"{len(form.graph):,} gates, {len(form.graph.arrays()[2]):,} edges"
        return gates if form.contractions is None else f"{gates}, {len(form.contractions.steps):,} arrays"
