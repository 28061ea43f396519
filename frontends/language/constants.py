"""Constants and ground atoms as text. Each has one spelling, so equal spellings mean equal things."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Sequence
from datetime import date, datetime
from decimal import Decimal
from typing import Literal

import numpy as np

from lineagec.compiler.model.literals import Column
from lineagec.compiler.model.names import as_text
from lineagec.frontends.store import PLAIN_NAME
from lineagec.frontends.tables import NEARLY_CERTAIN

Kind = Literal["integer", "float", "text", "date", "timestamp", "mixed", "end", "other"]

QUOTED = r"""'(?:[^'\\\n]|\\.|'')*+'|"(?:[^"\\\n]|\\.|"")*+\""""
QUOTED_OR_COMMENT = rf"{QUOTED}|%[^\n]*+|/\*.*?\*/"  # This needs re.DOTALL.
DECIMAL = r"(?:\d++(?:\.\d++)?+|\.\d++)(?:[eE][-+]?\d++)?+"
_DIGITS_OF_A_DOUBLE = 17
_BARE = re.compile(PLAIN_NAME)
_PART = re.compile(rf"(?:@(?:[a-z]*\[)?)?({QUOTED}|[^\s(),@]+)")
_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "\\": "\\", "'": "'", '"': '"'}


def spell_text(text: str) -> str:
    if _BARE.fullmatch(text):
        return text
    return "'" + text.replace("\\", "\\\\").replace("'", "\\'").replace("\n", "\\n") + "'"


def text_of(spelling: str) -> str:
    """A constant without its quotes and escapes."""
    quote = spelling[0]
    if quote not in "'\"":
        return spelling
    inside = spelling[1:-1]
    if "\\" not in inside and quote not in inside:
        return inside
    return re.sub(rf"\\(.)|{quote}{quote}", lambda m: _ESCAPES.get(m[1], m[0]) if m[1] else quote, inside)


def respell(written: str) -> str:
    """The one spelling of a constant. A number or date that does not exist raises ValueError."""
    if written[0] not in "-.0123456789":
        return spell_text(text_of(written))
    if _DATE.fullmatch(written):
        return date.fromisoformat(written).isoformat()
    if "T" in written:
        return datetime.fromisoformat(written).isoformat()
    based = written.lstrip("-")[:2] in ("0x", "0o", "0b")
    if based or written.lstrip("-").isdigit():
        whole = int(written, 0 if based else 10)
        if not -(2**63) < whole < 2**63:
            raise ValueError("integers have at most 63 bits; quote it to make it text")
        return str(whole)
    if math.isinf(number := float(written)):
        raise ValueError("it is too large for a float")
    return repr(number)


class LongProbability(float):
    """A probability whose `digits` tell its complement, or its group's remainder, better than the nearest double."""

    digits: Decimal


def read_probability(written: str | Decimal) -> float:
    value = float(written)
    if not 0 < value <= 1 or len(str(written)) <= _DIGITS_OF_A_DOUBLE:
        return value
    # Up to 17 digits may just spell a double that was printed. Near 1 they matter all the same.
    is_long = len(Decimal(written).as_tuple().digits) > _DIGITS_OF_A_DOUBLE
    if not (is_long or value > NEARLY_CERTAIN) or Decimal(repr(value)) == Decimal(written):
        return value
    probability = LongProbability(value)
    probability.digits = Decimal(written)
    return probability


def kind_of(spelling: str) -> Kind:
    if spelling[0] not in "-0123456789":
        return "text"
    if spelling.lstrip("-").isdigit():
        return "integer"
    return "date" if _DATE.fullmatch(spelling) else "timestamp" if "T" in spelling else "float"


def as_column(spellings: Sequence[str]) -> Column:
    """Constants as numbers or times if all are so, and otherwise as text."""
    kinds, texts = set(map(kind_of, spellings)), as_text([*map(text_of, spellings)])
    if kinds <= {"integer", "float"}:
        return texts.astype(float if "float" in kinds else np.int64)
    return np.array(spellings, "datetime64") if kinds <= {"date", "timestamp"} else texts


def spell_atom(name: str, arguments: Iterable[str]) -> str:
    inside = ",".join(arguments)
    return f"{name}({inside})" if inside else name


def split_atom(atom: str) -> list[str]:
    """The name of a ground atom, then its arguments and its times."""
    return _PART.findall(atom)


def argument_columns(atoms: Sequence[str]) -> Sequence[Sequence[str]]:
    """The arguments and times of some atoms of one predicate, by position. Without quotes, all are split at once."""
    joined = ",".join(atoms)
    if any(special in joined for special in "'\"@"):
        return list(zip(*map(split_atom, atoms), strict=True))[1:]
    parts = joined.replace("(", ",").replace(")", "").split(",")
    width = len(parts) // max(len(atoms), 1)
    return [parts[position::width] for position in range(1, width)]
