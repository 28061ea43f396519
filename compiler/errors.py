"""The errors that users can cause."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .model.circuit import Circuit


class Error(Exception):
    """Bad input. The message names the cause and, where there is one, the remedy."""


class ImpossibleError(Error):
    """The evidence or the conditions have probability 0."""


class BudgetError(Error):
    """Time or memory ran out. `circuit` holds the answers that finished, and `unfinished` names the rest."""

    def __init__(self, message: str, unfinished: Sequence[str] = (), circuit: Circuit | None = None) -> None:
        super().__init__(message)
        self.unfinished = unfinished
        if circuit is not None:  # the note goes with it into a file, so that no ranking takes it for the whole
            circuit = replace(circuit, notes={**circuit.notes, "unfinished answers": len(unfinished)})
        self.circuit = circuit
