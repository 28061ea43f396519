"""The files of a program, and the directives that name other files and libraries."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from pathlib import Path

from lineagec.compiler.compression import read_text

from .constants import QUOTED, QUOTED_OR_COMMENT, text_of
from .syntax import Place, Source

_FILE = rf"(?:[a-z]\w*+|{QUOTED})"
_FILES = rf"\[\s*+{_FILE}(?:\s*+,\s*+{_FILE})*+\s*+\]"
_CONSULT = re.compile(rf":-\s*+(?:consult\(\s*+({_FILE}|{_FILES})\s*+\)|({_FILES}))\s*+\.")
_CONSULT_OR_SKIPPED = re.compile(f"{_CONSULT.pattern}|{QUOTED_OR_COMMENT}", re.DOTALL)
# Files are read before their program is parsed. A library matters only if it is called, and ProbLog then grounds.
IDLE_DIRECTIVE = re.compile(rf"{_CONSULT.pattern}|:-\s*+use_module\(\s*+library\(\s*+\w++\s*+\)\s*+\)\s*+\.")


def with_consulted(source: Source, known: Iterable[Source]) -> list[Source]:
    """The source, and then each file that it consults, directly or not. A file that is known already is left out."""
    found, seen = [source], {os.path.realpath(each.origin) for each in (source, *known)}
    for consulting in found:
        for directive in _consults(consulting.text):
            for name in map(text_of, re.findall(_FILE, directive[1] or directive[2])):
                path = Path(consulting.origin).parent / name
                path = path if path.is_file() or path.suffix == ".pl" else Path(f"{path}.pl")
                if os.path.realpath(path) not in seen:
                    seen.add(os.path.realpath(path))
                    with Place(consulting, directive.start()).blamed():
                        found.append(Source(str(path), read_text(path)))
    return found


def without_consults(text: str) -> str:
    """The text with spaces in place of the directives that `with_consulted` has followed."""
    for directive in _consults(text):
        text = text[: directive.start()] + re.sub(r"\S", " ", directive[0]) + text[directive.end() :]
    return text


def _consults(text: str) -> list[re.Match[str]]:
    candidates = _CONSULT_OR_SKIPPED.finditer(text) if _CONSULT.search(text) else ()
    return [found for found in candidates if found.lastindex and _starts_a_clause(text, found.start())]


def _starts_a_clause(text: str, offset: int) -> bool:
    before = re.sub(QUOTED_OR_COMMENT, " ", text[:offset], flags=re.DOTALL).rstrip()
    return not before or before.endswith(".")
