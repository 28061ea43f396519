"""The text of a DIMACS file, with what is needed to name a line in an error."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

from lineagec.compiler.compression import read_bytes
from lineagec.compiler.errors import Error

WORD_LINE = re.compile(rb"\n[ \t]*([a-zA-Z%][^\n]*)")  # This matches every line that is no part of a clause.


@dataclass(frozen=True)
class DimacsText:
    """`text` starts with a line break, so that every line follows one."""

    path: Path
    text: bytes

    @classmethod
    def read(cls, path: Path) -> DimacsText:
        text = read_bytes(path).removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        return cls(path, b"\n" + re.sub(rb"\n%\s*(0\s*)?\Z", b"", text))  # SATLIB's files end in % and 0.

    def refuse(self, at: int, problem: str) -> NoReturn:
        line = self.text.count(b"\n", 0, at)
        raise Error(f"{self.path}, line {line}: {problem}")

    def refuse_in_clauses(self, pattern: re.Pattern[bytes], problem: str) -> NoReturn:
        """Blame the first match of a pattern among the clauses."""
        blanked = WORD_LINE.sub(lambda line: b"\n".ljust(len(line[0])), self.text)
        found = pattern.search(blanked)
        self.refuse(found.start() if found else len(blanked), f"{shown(found[0] if found else b'0')} {problem}")


def shown(text: bytes) -> str:
    return repr(text[:60].decode(errors="replace").strip())
