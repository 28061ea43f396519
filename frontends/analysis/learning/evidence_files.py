"""Reads ProbLog's evidence files: `evidence` and `observe` statements, with a line of dashes between examples."""

from __future__ import annotations

import re
from functools import cache
from itertools import accumulate
from pathlib import Path

from lineagec.compiler.compression import read_text
from lineagec.compiler.errors import Error

_QUOTED = r"""'(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+\""""
_SKIPPED = r"(?:\s++|%[^\n]*+|/\*.*?\*/)*+"
_UP_TO_THE_FULL_STOP = rf"""(?:[^.'"%]++|\.\d|{_QUOTED})*+"""
_STATEMENT = re.compile(
    rf"{_SKIPPED}(?:(?P<separator>---[^\n]*+)|(?:evidence|observe)\s*+\((?P<arguments>{_UP_TO_THE_FULL_STOP})\."
    r"|(?P<end>\Z)|.)",
    re.S,
)
_ARGUMENTS = re.compile(r"\s*+(.+?)\s*+(?:,\s*+((?i:true|false|none))\s*+)?\)\s*+", re.S)
_NEGATION = re.compile(r"(?:\\\+|not\b)\s*+(?:\((.+)\)|(.+))", re.S)
_SPACE_OUTSIDE_QUOTES = re.compile(rf"({_QUOTED}|(?<=\w)\s(?=\w))|\s+")
_EXPECTED = "expected evidence(ATOM, true). or evidence(ATOM, false). or --- between examples"


def read_evidence_file(path: Path) -> list[dict[str, bool]]:
    """For each example that observes anything, the truth of each atom that it observes."""
    text = read_text(path)
    examples: list[dict[str, bool]] = [{}]
    observation = cache(_observation)  # Long files repeat a few statements.
    for statement in _STATEMENT.finditer(text):
        try:
            if statement["separator"]:
                examples.append({})
            elif statement["end"] is None:
                atom, value = observation(statement["arguments"] or "")
                if value is not None and examples[-1].setdefault(atom, value) != value:
                    raise Error(f"{atom} is both true and false in one example; put --- between examples")
        except Error as error:
            start = statement.start("arguments") if statement["arguments"] else statement.end() - 1
            line = text.count("\n", 0, start) + 1
            raise Error(f"{path}, line {line}: {error}") from None
    return [example for example in examples if example]


def _observation(arguments: str) -> tuple[str, bool | None]:
    """The atom and its truth, from the text between a statement's opening bracket and its full stop."""
    found = _ARGUMENTS.fullmatch(arguments)
    if found is None or not _is_one_term(found[1]):
        raise Error(_EXPECTED)
    atom, truth, negated = found[1], (found[2] or "true").lower(), False
    while negation := _NEGATION.fullmatch(atom):
        atom, negated = (negation[1] or negation[2]).strip(), not negated
    return _SPACE_OUTSIDE_QUOTES.sub(r"\1", atom), None if truth == "none" else (truth == "true") != negated


def _is_one_term(text: str) -> bool:
    """Whether the brackets balance, with no comma outside them."""
    signs = re.findall(r"[][(),]", re.sub(_QUOTED, "", text))
    depths = list(accumulate(((sign in "([") - (sign in ")]") for sign in signs), initial=0))
    return depths[-1] == 0 and all(depth > 0 or sign in "([" for sign, depth in zip(signs, depths, strict=False))
