"""Answers whose values were found without their lineage."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from copy import copy
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from lineagec.compiler.caching import cached_property
from lineagec.compiler.errors import Error
from lineagec.compiler.evaluate.circuit import Circuit
from lineagec.compiler.model.lineage import Lineage
from lineagec.compiler.model.literals import Column
from lineagec.compiler.model.names import Names
from lineagec.compiler.model.scaled import Scaled
from lineagec.frontends.ground import Grounding
from lineagec.frontends.store import Store
from lineagec.frontends.tables import ResultTable

from .answers import Answers, Origin


class Deferred(Answers):
    """Answers whose lineage, and perhaps circuit, are made when they are first read."""

    def __init__(
        self,
        columns: Mapping[str, Column | Scaled],
        lineage: Callable[[], Lineage],
        circuit: Callable[[], Circuit] | None = None,
    ) -> None:
        ResultTable.__init__(self, columns)
        self._lineage, self._make_circuit, self._circuit, self.origin = lineage, circuit, None, Origin()

    @cached_property
    def lineage(self) -> Lineage:  # type: ignore[override]
        return self._lineage()

    @cached_property
    def circuit(self) -> Circuit:
        return self._make_circuit() if self._make_circuit else super().circuit

    def take(self, rows: ArrayLike | slice) -> Self:
        positions = ResultTable({"at": np.arange(len(self))}).take(rows)["at"]
        chosen = copy(self)
        for made in "lineage", "circuit":
            vars(chosen).pop(made, None)
        chosen.columns = {heading: cells[positions] for heading, cells in self.columns.items()}
        chosen.origin = self._origin_of_part()
        chosen._lineage, chosen._circuit = lambda: self.lineage.take(positions), None
        chosen._make_circuit = self._make_circuit and (lambda: self.circuit.take(positions))
        return chosen

    def __getstate__(self) -> dict[str, Any]:
        """A copy in another process has no database to ask, so it takes the lineage along."""
        state = {name: value for name, value in super().__getstate__().items() if name != "_lineage"}
        return state | {"_make_circuit": None, "lineage": self.lineage}

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        return twin


def grounded_later(store: Store, answers: Names, ground: Callable[[], Grounding]) -> Callable[[], Lineage]:
    """A function that gives the lineage of these answers among those of `ground`, unless the store has changed."""
    version = store.shape_version

    def lineage() -> Lineage:
        if store.shape_version != version:
            raise Error("the database has changed since these answers were found; ask again for their lineage")
        whole = ground().lineage
        return whole.take(whole.answers.positions(answers))

    return lineage
