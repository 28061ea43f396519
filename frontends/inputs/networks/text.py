"""The text of a network's file, with errors that name a line."""

from __future__ import annotations

import re
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import NoReturn

import numpy as np

from lineagec.compiler.errors import Error
from lineagec.compiler.model.literals import Floats

_WORD = re.compile(r"\S+")
_NO_NUMBER = re.compile(r"(?<!\S)(?!(?:\+?(?:\d+\.?\d*|\.\d+)|-0+\.?0*)(?:e[-+]?\d+)?(?!\S))\S+", re.I | re.A)


@dataclass(frozen=True)
class Text:
    path: Path
    text: str

    def numbers(self, part: str, start: int) -> Floats:
        """The numbers in a part of the text that stands at `start`. Anything else in it is refused."""
        if (numbers := numbers_in(part)) is not None and numbers.min(initial=0) >= 0:
            return numbers
        word = _NO_NUMBER.search(part)
        found, at = (word[0][:40], word.start()) if word else (part.strip()[:40], 0)
        self.refuse(start + at, f"{found!r} is not a number from 0 up")

    def place_of_word(self, position: int, start: int) -> int:
        return next(islice(_WORD.finditer(self.text, start), position, None)).start()

    def refuse(self, at: int, problem: str) -> NoReturn:
        line = self.text.count("\n", 0, at) + 1
        raise Error(f"{self.path}, line {line}: {problem}") from None


def numbers_in(text: str) -> Floats | None:
    """The numbers between spaces, or None if there is anything else."""
    try:
        return np.empty(0) if text.isspace() else np.fromstring(text, sep=" ")
    except ValueError:
        return None
