"""The `t(...)` marks of a program, which stand before the heads whose probabilities are to be learned.

`t(Start)` has one parameter. `t(Start, X, Y)` has one for each value of its *keys* X and Y. Learning writes its results
into the text: a number in place of the start, or `learned(Start, 'key', 0.3, ...)` where there are keys.
"""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from .constants import QUOTED, QUOTED_OR_COMMENT, spell_text
from .listing import ALONE, Listing
from .syntax import Clause, Constant, Head, Place, Source, Statement

LEARNED = "learned"
_FLAT = rf"""(?:[^()'"]++|{QUOTED})"""
_BRACKETS = rf"\((?:{_FLAT}|\({_FLAT}*+\))*+\)"
_MARK = re.compile(
    rf"""{QUOTED_OR_COMMENT}|\bt\s*\(((?:[^(),'"]++|{_BRACKETS})*+)(?:{_FLAT}|{_BRACKETS})*+\)"""
    rf"(?=(?:\s|{QUOTED_OR_COMMENT})*+::)",
    re.DOTALL,
)


class Mark(NamedTuple):
    """Marks of one source that have the same `clause` exclude each other, and its fixed heads have `taken` a share.

    `start` is NaN if there is none. `learned` has the values that are known for each key, and is None without keys.
    """

    place: Place
    clause: int
    name: str
    start: float
    taken: float
    learned: Mapping[str, float] | None = None


class Parameter(NamedTuple):
    """What a tuple takes its probability from: the mark at `place` or, if that has keys, its value for this `key`."""

    place: Place
    key: str | None = None
    name: str = ""


def name_for_keys(atom: str, others: Mapping[str, str]) -> str:
    """Name a parameter after its head, with values in place of the keys, and after the keys that the head lacks."""
    return f"{atom} [{', '.join(f'{key}={value}' for key, value in others.items())}]" if others else atom


def marks_of(listing: Listing, statements: Sequence[Statement]) -> list[Mark]:
    """Those of one text are in its order."""
    marks = list[Mark]()
    learnable, taken = set(listing.learnable), defaultdict[int, float](float)
    for rule, group in enumerate(listing.groups if learnable else ()):
        if group != ALONE and rule not in learnable and isinstance(p := listing.probabilities[rule], float):
            taken[group] += p
    for rule in listing.learnable:
        place, start = Place(*listing.places[rule]), listing.probabilities[rule]
        start = start if isinstance(start, float) else math.nan
        marks.append(Mark(place, place.offset, listing.spell_rule(rule), start, taken[listing.groups[rule]]))
    for statement in statements:
        for clause in statement.members or (statement,) if isinstance(statement, Clause) else ():
            fixed = math.fsum(_number(head, 0) for head in clause.heads if not head.learnable)
            for head in (head for head in clause.heads if head.learnable):
                name, learned = f"{head.atom} [line {clause.place.line}]", dict(head.learned) if head.keys else None
                marks.append(Mark(head.atom.place, clause.place.offset, name, _number(head, math.nan), fixed, learned))
    order = {source: number for number, source in enumerate(dict.fromkeys(mark.place.source for mark in marks))}
    return sorted(marks, key=lambda mark: (order[mark.place.source], mark.place.offset))


def rewritten(source: Source, marks: Sequence[Mark | None]) -> str:
    """The text with new values in its marks, which are listed in order. A mark that stays as it is written is None."""
    spans = [found.span(1) for found in _MARK.finditer(source.text) if found[1] is not None]
    if len(spans) != len(marks):
        raise Place(source, 0).error("learned values can be stored only where each t(...)::head is a clause's head")
    pieces, end = list[str](), 0
    for (start, stop), mark in zip(spans, marks, strict=True):
        pieces += source.text[end:start], source.text[start:stop] if mark is None else _spelt(mark)
        end = stop
    return "".join(pieces) + source.text[end:]


def _spelt(mark: Mark) -> str:
    start = "_" if math.isnan(mark.start) else repr(mark.start)
    pairs = "".join(f", {spell_text(key)}, {value!r}" for key, value in (mark.learned or {}).items())
    return f"{LEARNED}({start}{pairs})" if pairs else start


def _number(head: Head, otherwise: float) -> float:
    plain = isinstance(head.probability, Constant) and head.probability.kind in ("integer", "float")
    return float(str(head.probability)) if plain else otherwise
