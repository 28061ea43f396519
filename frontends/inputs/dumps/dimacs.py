"""Reads DIMACS .cnf and .dnf files, with the weights of the model counting competition."""

from __future__ import annotations

import gzip
import re
import warnings
import zlib
from dataclasses import dataclass
from decimal import Decimal, DecimalException, localcontext
from pathlib import Path
from typing import NoReturn

import numpy as np

from lineagec.compiler.errors import Error
from lineagec.compiler.model.lineage import Lineage
from lineagec.compiler.model.literals import Ints, as_ints, tuple_literals
from lineagec.compiler.model.names import Names

from .literal_weights import ARITHMETIC, weighted_builder

MOST_VARIABLES = 100_000_000
LARGEST_EXPONENT = 10_000
MOST_BYTES = 1 << 31

_BLOCK = 1 << 24
_WORDS = re.compile(rb"\n[ \t]*([a-zA-Z%][^\n]*)")  # every line that is not part of a clause
_HEADER = re.compile(rb"p\s+([cd]nf)\s+(\d{1,18})\s+(\d{1,18})\s*", re.IGNORECASE)
_WEIGHT = re.compile(rb"c\s+p\s+weight\b(?:\s+(-?\d{1,18})\s+([^\s/]+)(?:/(\S+))?(?:\s+0)?\s*$)?", re.IGNORECASE)
_PROJECTION = re.compile(rb"c\s+(p\s+show\b|ind(\s+\d+)+\s*$|t\s+pw?mc\b)|vp\s", re.IGNORECASE)
_NO_LITERAL = re.compile(rb"(?<!\S)(?!-?\d{1,18}(?!\S))\S+")
_MISPLACED_MINUS = re.compile(rb"-(?:(?<=\S-)|(?![1-9]))")


@dataclass(frozen=True)
class _File:
    path: Path
    text: bytes  # starts with a line break, so that every line follows one

    def refuse(self, at: int, problem: str) -> NoReturn:
        line = self.text.count(b"\n", 0, at)
        raise Error(f"{self.path}, line {line}: {problem}")

    def refuse_in_clauses(self, pattern: re.Pattern[bytes], problem: str) -> NoReturn:
        blanked = _WORDS.sub(lambda line: b"\n".ljust(len(line[0])), self.text)
        found = pattern.search(blanked)
        self.refuse(found.start() if found else len(blanked), f"{_shown(found[0] if found else b'0')} {problem}")


def read_dimacs(path: Path) -> Lineage:
    text = _contents(path).removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    file = _File(path, b"\n" + re.sub(rb"\n%\s*(0\s*)?\Z", b"", text))  # SATLIB's files end so
    is_cnf, variable_count, clause_count, weights = _read_words(file)
    numbers = _read_clauses(file, variable_count, clause_count)

    builder, conditions = weighted_builder(variable_count, weights)
    ends = numbers == 0
    clause_count = int(ends.sum())
    clause_of, numbers = np.cumsum(ends, dtype=np.int32)[~ends], numbers[~ends]
    literals = tuple_literals(np.abs(numbers) - 1) | (numbers < 0)
    if is_cnf:
        parts = builder.any_by(clause_of, literals, clause_count)
    else:
        parts = builder.any_of(builder.all_by(clause_of, literals, clause_count)[None])
    root = builder.all_of(np.concatenate([parts, conditions])[None])
    return builder.finish(Names.of("answer", [Path(path.name.removesuffix(".gz")).stem]), root)


def _contents(path: Path) -> bytes:
    blocks: list[bytes] = []
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else open(path, "rb") as opened:
            while block := opened.read(_BLOCK):
                if len(blocks) * _BLOCK >= MOST_BYTES:
                    raise Error(f"{path} holds more than the limit of 2 GB of text")
                blocks.append(block)
    except (OSError, EOFError, zlib.error) as error:
        raise Error(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from None
    return b"".join(blocks)


def _read_words(file: _File) -> tuple[bool, int, int, dict[int, Decimal]]:
    """Whether it is a CNF, the numbers of variables and of clauses, and the weights by literal."""
    header: re.Match[bytes] | None = None
    weights: dict[int, Decimal] = {}
    largest = 0, 0
    for line in _WORDS.finditer(file.text):
        words, at = line[1], line.start(1)
        if weight := _WEIGHT.match(words):
            if weight[1] is None or not (literal := int(weight[1])):
                file.refuse(at, f"{_shown(words)} is not of the form `c p weight LITERAL WEIGHT 0`")
            value = _weight(file, at, weight[2], weight[3])
            if weights.setdefault(literal, value) != value:
                file.refuse(at, f"literal {literal} has a second weight; keep one")
            largest = max(largest, (abs(literal), at))
        elif _PROJECTION.match(words):
            file.refuse(at, "projected counting is not supported; remove the line to count over all variables")
        elif header is None and (found := _HEADER.fullmatch(words)):
            header = found
        elif words[:1] not in b"cC":
            expected = "one header `p cnf VARIABLES CLAUSES`, clauses, and `c p weight LITERAL WEIGHT 0`"
            file.refuse(at, f"{_shown(words)} is not understood; a file has {expected}")
    if header is None:
        raise Error(f"{file.path} has no header `p cnf VARIABLES CLAUSES` or `p dnf VARIABLES TERMS` in UTF-8 text")
    variable_count = int(header[2])
    if variable_count > MOST_VARIABLES:
        raise Error(f"{file.path} declares {variable_count:,} variables; the limit is {MOST_VARIABLES:,}")
    if largest[0] > variable_count:
        file.refuse(largest[1], f"variable {largest[0]} has a weight, but the header declares {variable_count}")
    return header[1].lower() == b"cnf", variable_count, int(header[3]), weights


def _weight(file: _File, at: int, above: bytes, below: bytes | None) -> Decimal:
    try:
        with localcontext(ARITHMETIC):
            value = Decimal(above.decode().replace(",", "."))
            value = value if below is None else value / Decimal(below.decode())
        if value.is_finite() and (not value or abs(value.adjusted()) <= LARGEST_EXPONENT):
            return value
    except (DecimalException, UnicodeError):
        pass
    written = _shown(above if below is None else above + b"/" + below)
    file.refuse(at, f"{written} is not a weight; write a decimal or a/b, with an exponent within ±{LARGEST_EXPONENT}")


def _read_clauses(file: _File, variable_count: int, clause_count: int) -> Ints:
    """The literals of all clauses, each followed by 0."""
    body = _WORDS.sub(b"\n", file.text).strip()
    if body.translate(None, b"0123456789- \t\n") or _MISPLACED_MINUS.search(body):
        file.refuse_in_clauses(re.compile(_NO_LITERAL.pattern + rb"|-0\d*"), "is not a literal")
    numbers = np.fromstring(body, np.int64, sep=" ")
    for extreme in map(int, (numbers.min(initial=0), numbers.max(initial=0))):
        if abs(extreme) > variable_count:
            pattern = re.compile(rb"(?<!\S)(0*%d|-?\d{19,})(?!\S)" % extreme)
            file.refuse_in_clauses(pattern, f"is beyond the {variable_count} variables that the header declares")
    found = int(np.count_nonzero(numbers == 0))
    if len(numbers) and numbers[-1]:
        file.refuse(len(file.text.rstrip()), "the last clause does not end in 0; is the file cut short?")
    if found != clause_count:  # as in some published benchmarks
        message = f"{file.path} has {found:,} clauses, but its header declares {clause_count:,}; is the file whole?"
        warnings.warn(message, stacklevel=4)
    return as_ints(numbers)


def _shown(text: bytes) -> str:
    return repr(text[:60].decode(errors="replace").strip())
