"""Evidence on the variables of a network, which needs no new circuit (Darwiche, 2003).

Each state has an indicator: a tuple of probability 1 that the conditions require wherever the variable has that state.
Setting it to 0 rules the state out. The indicators of a variable lie side by side, in the order of its states.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate, groupby
from typing import Any

import numpy as np

from lineagec.compiler.errors import Error
from lineagec.compiler.model.literals import Bools, Column
from lineagec.compiler.model.names import Names
from lineagec.compiler.model.tuples import Role, Tuples
from lineagec.compiler.model.weights import Weights

_PREFIX = "likelihood("


def indicator_names(assignments: Column) -> Column:
    """The indicators' names, made from `VARIABLE=STATE` for each state."""
    return np.asarray(_PREFIX + assignments + ")")


class Indicators:
    """Finds states by name. `first` is the tuple of the first state, and `offsets` gives each variable its states."""

    def __init__(self, first: int, variables: Iterable[str], offsets: Any, states: Sequence[str] | None) -> None:
        self._first, self._offsets, self._states = first, np.asarray(offsets), states
        self._variables = {variable: position for position, variable in enumerate(variables)}

    @classmethod
    def of(cls, tuples: Tuples) -> Indicators | None:
        if tuples.role is None or not len(positions := np.flatnonzero(tuples.have(Role.INDICATOR))):
            return None
        pairs = [name[len(_PREFIX) : -1].partition("=") for name in tuples.names.take(positions)]
        sizes = {variable: len(list(run)) for variable, run in groupby(pair[0] for pair in pairs)}
        return cls(int(positions[0]), sizes, [0, *accumulate(sizes.values())], [pair[2] for pair in pairs])

    def observe(self, weights: Weights, evidence: Mapping[Any, Any]) -> Weights:
        """The weights with every state ruled out that contradicts the evidence."""
        present = weights.present.copy()
        allowed = present[:, self._first :]
        for key, value in _items(evidence):
            start, state, end, holds = self._find(key, value)
            if holds:
                allowed[:, start:state] = allowed[:, state + 1 : end] = 0
            else:
                allowed[:, state] = 0
        absent = None if weights.absent is None else np.where(present == 0, 1, weights.absent)
        return Weights(present, absent, weights.none)

    def states_in(self, evidence: Mapping[Any, Any]) -> tuple[Column, Bools]:
        """The states that the evidence names, as positions among all, and whether it says that each holds."""
        found = np.array([self._find(key, value) for key, value in _items(evidence)], np.intp).reshape(-1, 4)
        return found[:, 1], found[:, 3] > 0

    def _find(self, key: object, value: Any) -> tuple[int, int, int, bool]:
        """A variable maps to its state, and `VARIABLE=STATE` or `VARIABLE,STATE` to True or False."""
        variable, state, holds = str(key), str(value), True
        if variable not in self._variables:
            cuts = [at for at, mark in enumerate(variable) if mark in "=,"]
            cut = next((at for at in cuts if variable[:at].strip() in self._variables), min(cuts, default=None))
            variable, state = variable[:cut].strip(), "" if cut is None else variable[cut + 1 :].strip()
            if variable not in self._variables:
                Names.of("variable", self._variables).positions([variable], "variable")
            if not (np.ndim(value) == 0 and value in (True, False)):
                raise Error(f"the evidence on {str(key)!r} must be True or False, not {value!r}")
            holds = bool(value)
        start, end = self._offsets[self._variables[variable] :][:2].tolist()
        states = list(map(str, range(end - start)) if self._states is None else self._states[start:end])
        if state not in states:  # True stands for the state TRUE, as the command line cannot tell them apart.
            if len(alike := [each for each in states if each.casefold() == state.casefold()]) != 1:
                raise Error(f"the variable {variable!r} has no state {state!r}; it has {Names.of('state', states)!r}")
            state = alike[0]
        return start, start + states.index(state), end, holds


def _items(evidence: Mapping[Any, Any]) -> Iterable[tuple[Any, Any]]:
    if not hasattr(evidence, "items"):
        raise Error(f"evidence must be a mapping from variables to their states, not {evidence!r}")
    return evidence.items()
