"""Reads the lines of a DIMACS file that are no clauses: the header, weights and projections.

Counters keep weights in what others take for comments. A comment that carries weights is therefore read or refused,
never skipped. These forms are read:

    c p weight LITERAL WEIGHT 0    the model counting competitions since 2021
    w LITERAL WEIGHT 0             the competition of 2020
    w VARIABLE PROBABILITY         Cachet
    c weights W1 W-1 W2 W-2 ...    miniC2D
"""

from __future__ import annotations

import re
from decimal import Decimal, DecimalException
from typing import NamedTuple

from lineagec.compiler.errors import Error

from .literal_weights import ARITHMETIC
from .text import WORD_LINE, DimacsText, shown

MOST_VARIABLES = 100_000_000
LARGEST_EXPONENT = 10_000

_HEADER = re.compile(rb"p\s+(w?cnf|dnf)\s+(\d{1,18})\s+(\d{1,18})\s*", re.IGNORECASE)
_ONE_WEIGHT = re.compile(rb"(?:c\s+p\s+weight|(w))\b(?:\s+(-?\d{1,18})\s+(\S+)(\s+0)?\s*$)?", re.IGNORECASE)
_ALL_WEIGHTS = re.compile(rb"c\s+weights:?\s+(?=[-+.]?\d\S*(\s+[-+.]?\d|\s*$))", re.IGNORECASE)
_PROJECTION = re.compile(rb"c\s+p\s+show\b|c\s+ind(?=(\s+\d+)+\s*$)|vp\s", re.IGNORECASE)
_OTHER_WEIGHTS = re.compile(
    rb"""c\s*(
        p\s+(?!w?[cd]nf\b|optshow\b)[a-z_-]+                                 # any directive that we do not know
        | (w | [a-z_-]*(weights?|probs?|probabilit(y|ies)|distributions?))[:=]?  # a word that announces weights
        | must\s+multiply\s+by(?!\s+(1|2\*\*0)(\s+0)?\s*$)                   # the factor that a preprocessor took out
    )(\s+[-+.]?\d[-+\d.,e/*^]*)+\s*$""",
    re.IGNORECASE | re.VERBOSE,
)
_FORMS = "`c p weight LITERAL WEIGHT 0`, `w VARIABLE PROBABILITY` or `c weights W1 W-1 W2 W-2 ...`"
_CACHET_UNWEIGHTED = -1
_CACHET_DEFAULT = Decimal("0.5")


class Declarations(NamedTuple):
    """`weights` is by literal. Both literals of a variable that it lacks weigh `default`."""

    is_cnf: bool
    variable_count: int
    clause_count: int
    weights: dict[int, Decimal]
    default: Decimal


class _Weight(NamedTuple):
    at: int
    literal: int
    value: Decimal


def read_declarations(file: DimacsText) -> Declarations:
    header: re.Match[bytes] | None = None
    stated: list[_Weight] = []
    w_lines: list[_Weight] = []
    vectors: list[tuple[int, list[bytes]]] = []
    projections: list[tuple[int, list[bytes]]] = []
    is_cachet = True
    for line in WORD_LINE.finditer(file.text):
        words, at = line[1], line.start(1)
        if found := _ONE_WEIGHT.match(words):
            if found[2] is None or not (literal := int(found[2])):
                form = "w VARIABLE PROBABILITY" if found[1] else "c p weight LITERAL WEIGHT 0"
                file.refuse(at, f"{shown(words)} is not of the form `{form}`")
            (w_lines if found[1] else stated).append(_Weight(at, literal, _number(file, at, found[3])))
            is_cachet &= not (found[1] and (literal < 0 or found[4]))
        elif found := _ALL_WEIGHTS.match(words):
            vectors.append((at, words[found.end() :].split()))
        elif found := _PROJECTION.match(words):
            projections.append((at, words[found.end() :].split()))
        elif header is None and (found := _HEADER.fullmatch(words)):
            header = found
        elif _OTHER_WEIGHTS.match(words):
            file.refuse(at, f"{shown(words)} carries weights in a form that is not supported; write them as {_FORMS}")
        elif words[:1] not in b"cC":
            expected = "one header `p cnf VARIABLES CLAUSES`, clauses, and `c p weight LITERAL WEIGHT 0`"
            file.refuse(at, f"{shown(words)} is not understood; a file has {expected}")
    if header is None:
        raise Error(f"{file.path} has no header `p cnf VARIABLES CLAUSES` or `p dnf VARIABLES TERMS` in UTF-8 text")
    kind, count = header[1].lower(), int(header[2])
    if kind == b"wcnf" and not w_lines:
        raise Error(
            f"{file.path} has the header `p wcnf` and no `w` lines; MaxSAT's weighted clauses are not supported"
        )
    if count > MOST_VARIABLES:
        raise Error(f"{file.path} declares {count:,} variables; the limit is {MOST_VARIABLES:,}")
    _check_projection(file, projections, count)
    is_cachet &= bool(w_lines) and kind != b"wcnf"
    stated += _from_vector(file, vectors, count)
    stated += _from_cachet(w_lines) if is_cachet else _in_pairs(file, w_lines)
    weights = _by_literal(file, stated, count)
    return Declarations(kind != b"dnf", count, int(header[3]), weights, _CACHET_DEFAULT if is_cachet else Decimal(1))


def _check_projection(file: DimacsText, lines: list[tuple[int, list[bytes]]], count: int) -> None:
    """A projection onto all variables changes nothing, so it is accepted."""
    listed = {int(word) if word.isdigit() and len(word) < 19 else -1 for _, words in lines for word in words} - {0}
    if lines and (len(listed) != count or not all(0 < variable <= count for variable in listed)):
        file.refuse(lines[0][0], "projected counting is not supported; remove the line to count over all variables")


def _from_vector(file: DimacsText, lines: list[tuple[int, list[bytes]]], count: int) -> list[_Weight]:
    """The weights of the literals 1, -1, 2, -2 and so on, which may run over several lines."""
    values = [(at, _number(file, at, word)) for at, words in lines for word in words]
    if len(values) == 2 * count + 1 and lines and lines[-1][1][-1] == b"0":
        values.pop()
    if lines and len(values) != 2 * count:
        file.refuse(
            lines[0][0], f"`c weights` lists {len(values):,} weights; it needs two for each of {count:,} variables"
        )
    return [_Weight(at, (i // 2 + 1) * (-1 if i % 2 else 1), value) for i, (at, value) in enumerate(values)]


def _from_cachet(lines: list[_Weight]) -> list[_Weight]:
    """Cachet writes -1 for a variable whose two literals both weigh 1."""
    unweighted = [line for line in lines if line.value == _CACHET_UNWEIGHTED]
    ones = [_Weight(at, sign * variable, Decimal(1)) for at, variable, _ in unweighted for sign in (1, -1)]
    return [line for line in lines if line.value != _CACHET_UNWEIGHTED] + ones


def _in_pairs(file: DimacsText, lines: list[_Weight]) -> list[_Weight]:
    """Counters disagree on whether the other literal of a lone `w` line weighs 1 or the complement."""
    literals = {line.literal for line in lines}
    for at, literal, _ in lines:
        if -literal not in literals:
            file.refuse(at, f"literal {literal} has a weight and {-literal} has none; add `w {-literal} WEIGHT 0`")
    return lines


def _by_literal(file: DimacsText, stated: list[_Weight], count: int) -> dict[int, Decimal]:
    weights: dict[int, Decimal] = {}
    for at, literal, value in stated:
        if abs(literal) > count:
            file.refuse(at, f"variable {abs(literal)} has a weight, but the header declares {count}")
        if weights.setdefault(literal, value) != value:
            file.refuse(at, f"literal {literal} has a second weight; keep one")
    return weights


def _number(file: DimacsText, at: int, word: bytes) -> Decimal:
    try:
        above, slash, below = word.decode().replace(",", ".").partition("/")
        value = ARITHMETIC.divide(Decimal(above), Decimal(below)) if slash else Decimal(above)
        if value.is_finite() and (not value or abs(value.adjusted()) <= LARGEST_EXPONENT):
            return value
    except (DecimalException, UnicodeError):
        pass
    file.refuse(
        at, f"{shown(word)} is not a weight; write a decimal or a/b, with an exponent within ±{LARGEST_EXPONENT}"
    )
