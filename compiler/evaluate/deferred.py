"""Circuits that are evaluated in a faster form than their gates, which are written only if something reads them.

Where that form leaves out worlds of weight 0, other probabilities and gradients need them. Where it takes keys for
groups, gradients need the independent tuples. The lineage is then compiled once more, as it was written.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from numpy.typing import ArrayLike

from lineagec.compiler.caching import cached_property
from lineagec.compiler.model.lineage import Lineage
from lineagec.compiler.model.literals import TRUE, as_ints
from lineagec.compiler.model.names import Names
from lineagec.compiler.model.scaled import Scaled
from lineagec.compiler.model.tuples import Role
from lineagec.compiler.model.weights import Weights, own_weights

from .circuit import Circuit
from .forms import Form, Zeros

Compiler = Callable[[Lineage, Zeros | None], Form]
_STATE = "tuples", "answers", "notes", "_forms", "_lineage", "_compiler"


class DeferredCircuit(Circuit):
    """Its `graph`, `roots`, `divisors` and `condition` are right for all probabilities, like those of any circuit."""

    _forms: list[Form]  # The first leaves out the most worlds.
    _lineage: Lineage | None  # It is None if the only form leaves nothing out.
    _compiler: Compiler | None

    def __new__(cls, **fields: Any) -> Any:
        """`dataclasses.replace` passes all the gates, and so gets a plain circuit."""
        return Circuit(**fields)

    @classmethod
    def of(
        cls, form: Form, answers: Names, lineage: Lineage | None = None, compiler: Compiler | None = None
    ) -> Circuit:
        general = form.zeros is None and form.keys is None
        if general and form.contractions is None:
            return Circuit(form.tuples, form.graph, answers, form.roots, form.divisors, form.condition, form.notes)
        tuples = form.tuples if lineage is None else lineage.tuples
        state = tuples, answers, form.notes, [form], None if general else lineage, compiler
        return _restored(dict(zip(_STATE, state, strict=True)))

    @cached_property
    def _gates(self) -> Form:
        return self.form_for(None).as_gates()

    graph = property(lambda self: self._gates.graph)
    roots = property(lambda self: self._gates.roots)
    divisors = property(lambda self: self._gates.divisors)
    condition = property(lambda self: self._gates.condition)

    @property
    def conditioned(self) -> bool:
        return self._forms[0].condition != TRUE or (self._lineage is not None and len(self._lineage.conditions) > 0)

    def form_for(self, weights: Weights | None) -> Form:
        own = self.tuples is self._forms[0].tuples and weights is own_weights(self.tuples)
        for form in self._forms:
            if form.keys is not None:
                continue
            if form.zeros is None or (weights is not None and (own or form.zeros.hold_in(weights))):
                return form
        assert self._lineage is not None
        assert self._compiler is not None
        zeros = self._forms[-1].zeros if weights is not None and self._forms[-1].keys is None else None
        if zeros is not None and weights is not None:  # New evidence changes only indicators, so other zeros may stay.
            zeros = zeros._replace(absent=zeros.absent & ~self.tuples.have(Role.INDICATOR))
            zeros = zeros if zeros.hold_in(weights) else None
        form = self._compiler(self._lineage, zeros)
        self._forms.append(form)
        return form

    def form_for_values(self, weights: Weights) -> tuple[Form, Weights, Scaled | None]:
        form = self.form
        given = None if form.keys is None else form.keys.given(weights)
        if given is not None and (form.zeros is None or form.zeros.hold_in(given[0])):
            return form, *given
        return super().form_for_values(weights)

    def with_own_probabilities(self) -> Circuit:
        form = self.form_for(own_weights(self.tuples)).as_gates()
        return Circuit(self.tuples, form.graph, self.answers, form.roots, form.divisors, form.condition, self.notes)

    def take(self, positions: ArrayLike) -> Circuit:
        chosen = as_ints(positions)
        lineage = None if self._lineage is None else self._lineage.take(chosen)
        forms = [form.take(chosen) for form in self._forms]
        return self.revised(answers=self.answers.take(chosen), _forms=forms, _lineage=lineage)

    def revised(self, **changes: Any) -> Circuit:
        return _restored({name: self.__dict__[name] for name in _STATE} | changes)

    @property
    def form(self) -> Form:
        return self._forms[0]

    def __reduce__(self) -> tuple[Any, ...]:
        return _restored, ({name: self.__dict__[name] for name in _STATE},)


def _restored(state: dict[str, Any]) -> DeferredCircuit:
    circuit = object.__new__(DeferredCircuit)
    circuit.__dict__.update(state)
    return circuit
