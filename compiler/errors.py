"""The errors that users can cause."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

# What comes before a password, and the password: in a URL, in one without a scheme, and after a keyword.
_PASSWORDS = (
    r"(\w\w:/+[^\s:/@]*:)(?:[^\n]*(?=@[\w.-]+[:/]\w)|\S*(?=@)|[^@\n]*(?=@))",
    r"((?<![\w.:-])[\w.-]++:(?![/*]))\S+(?=@[\w.-]+[:/])",
    r"(?i)((?:password|pwd) *= *)(?:'[^'\n]*'|.+?(?=[ ;&]+\w+ *=|; |\n|$))",
)


class Error(Exception):
    """Bad input. The message names the cause and, where there is one, the remedy."""

    def __init__(self, message: str = "") -> None:
        super().__init__(without_passwords(message))


def without_passwords(message: str) -> str:
    """A database's address may be given wherever a file is expected, and so may turn up in any message."""
    for pattern in _PASSWORDS if "@" in message or "=" in message else ():
        message = re.sub(pattern, r"\1***", message)
    return message


class ImpossibleError(Error):
    """The evidence or the conditions have probability 0."""


class BudgetError(Error):
    """Time or memory ran out, as `resource` says. The error holds what was finished by then.

    `circuit` has the answers that were compiled, and `unfinished` names the rest. `table` has the results for the
    finished answers, in the form that the call would have returned, and `bounds` has intervals for unfinished ones.
    """

    table: Any = None
    bounds: Any = None

    def __init__(
        self, message: str, unfinished: Sequence[str] = (), circuit: Any = None, resource: str = "time"
    ) -> None:
        super().__init__(message)
        self.unfinished, self.resource = unfinished, resource
        if circuit is not None:  # The note goes with it into a file, so that no ranking takes it for the whole.
            circuit = replace(circuit, notes={**circuit.notes, "unfinished answers": len(unfinished)})
        self.circuit = circuit

    def listing(self) -> Iterator[str]:
        """A line for each unfinished answer."""
        return (f"unfinished: {name}" for name in self.unfinished)


class SumInDoubt(Error):
    """Rows with equal amounts may have become one answer."""

    def __str__(self) -> str:
        return f"{super().__str__()}; if each answer is to count once, pass per_answer=True"
