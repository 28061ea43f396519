"""Formulas over variables. An operator only records its operands, so each costs constant time."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Iterator, Mapping
from decimal import Decimal
from itertools import count
from typing import Any, NoReturn, TypeAlias

import numpy as np

from lineagec.compiler.errors import Error
from lineagec.compiler.model.expressions import ALL, PARITY
from lineagec.compiler.model.precision import closed, precision_of
from lineagec.compiler.model.weights import GROUP_TOLERANCE

NOT, OR, VARIABLE = -3, -4, -5  # The other kinds are those of `Expressions`.
_SYMBOLS = {ALL: " & ", PARITY: " ^ ", OR: " | "}
_LONGEST_REPR = 300
_serial = count()

Operand: TypeAlias = "Formula | bool"


class Formula:
    """Combine formulas, True and False with `&`, `|`, `^` and `~`. `variables` and `one_of` make the first ones."""

    __slots__ = "kind", "parts"

    def __init__(self, kind: int, parts: tuple[Formula, ...]) -> None:
        self.kind = kind
        self.parts = parts

    def __and__(self, other: Operand) -> Formula:
        return Formula(ALL, (self, as_formula(other)))

    def __or__(self, other: Operand) -> Formula:
        return Formula(OR, (self, as_formula(other)))

    def __xor__(self, other: Operand) -> Formula:
        return Formula(PARITY, (self, as_formula(other)))

    __rand__, __ror__, __rxor__ = __and__, __or__, __xor__

    def __invert__(self) -> Formula:
        return self.parts[0] if self.kind == NOT else Formula(NOT, (self,))

    def __bool__(self) -> NoReturn:
        raise Error("a formula has no truth value; write & | ~ for and, or, not, and all_of, any_of for all, any")

    def __repr__(self) -> str:
        text = ""
        pending: list[Iterator[str | Formula]] = [iter([self])]
        while pending and len(text) <= _LONGEST_REPR:
            if (piece := next(pending[-1], None)) is None:
                pending.pop()
            elif isinstance(piece, str):
                text += piece
            else:
                pending.append(piece._pieces())
        return text if len(text) <= _LONGEST_REPR else text[:_LONGEST_REPR] + "..."

    def _pieces(self) -> Iterator[str | Formula]:
        if self.kind < 0 and not self.parts:
            yield str(self.kind == ALL)
            return
        yield "~" if self.kind == NOT else f"at_least({self.kind}, " if self.kind >= 0 else ""
        for position, part in enumerate(self.parts):
            yield _SYMBOLS.get(self.kind, ", ") if position else ""
            enclosed = self.kind < 0 and part.kind in _SYMBOLS and part.kind != self.kind and part.parts
            yield from ("(", part, ")") if enclosed else (part,)
        yield ")" if self.kind >= 0 else ""


class TupleFormula(Formula):
    """A tuple. `siblings` are all that were made with it, and `exclusive` tells whether they exclude each other.

    `complete` tells whether one of them must be true.
    """

    __slots__ = "complete", "exclusive", "name", "probability", "serial", "siblings"

    def __init__(self, name: str, probability: float | Decimal, siblings: list[TupleFormula], exclusive: bool) -> None:
        self.kind, self.parts = VARIABLE, ()
        self.name, self.probability, self.siblings, self.exclusive = name, probability, siblings, exclusive
        self.serial, self.complete = next(_serial), False

    def _pieces(self) -> Iterator[str | Formula]:
        yield self.name


_CONSTANTS = Formula(OR, ()), Formula(ALL, ())


def as_formula(value: object) -> Formula:
    if isinstance(value, Formula):
        return value
    if isinstance(value, bool | np.bool_):
        return _CONSTANTS[bool(value)]
    raise Error(f"{value!r} is not a formula, True or False; lineagec.variables makes formulas from names")


def variables(probabilities: Mapping[Any, float]) -> tuple[Formula, ...]:
    """An independent variable for each name, true with its probability."""
    return _declare(probabilities, exclusive=False)


def one_of(probabilities: Mapping[Any, float], *, complete: bool = False) -> tuple[Formula, ...]:
    """A variable for each name, of which at most one is true.

    With `complete` exactly one is, so these probabilities and any later ones must sum to 1.
    """
    choices = _declare(probabilities, exclusive=True)
    precision = max(map(precision_of, (probabilities, *(value for _, value in probabilities.items()))))
    given = np.array([choice.probability for choice in choices], float)
    scaled = closed(given, np.zeros(len(choices), np.int32), precision)
    for position in np.flatnonzero(scaled != given):
        choices[position].probability = float(scaled[position])
    if (total := scaled.sum()) > 1 + GROUP_TOLERANCE:
        raise Error(f"the probabilities of {choices[0]!r} and its alternatives sum to {total:.9g}, which is above 1")
    if complete and total < 1 - GROUP_TOLERANCE:
        raise Error(f"exactly one of {list(choices)!r} holds, but their probabilities sum to {total:.9g}, not to 1")
    for choice in choices:
        choice.complete = complete
    return choices


def all_of(*formulas: Operand | Iterable[Operand]) -> Formula:
    """The conjunction of formulas, given one by one or in iterables."""
    return Formula(ALL, _flattened(formulas))


def any_of(*formulas: Operand | Iterable[Operand]) -> Formula:
    """The disjunction of formulas, given one by one or in iterables."""
    return Formula(OR, _flattened(formulas))


def at_least(k: int, *formulas: Operand | Iterable[Operand]) -> Formula:
    """True when k or more of the formulas are."""
    try:
        least = operator.index(k)
    except TypeError:
        raise Error(f"at_least takes a whole number first, not {k!r}") from None
    parts = _flattened(formulas)
    return Formula(min(max(least, 0), len(parts) + 1), parts)


def _flattened(arguments: tuple[object, ...]) -> tuple[Formula, ...]:
    groups = (each if isinstance(each, Iterable) and not isinstance(each, str) else [each] for each in arguments)
    return tuple(as_formula(value) for group in groups for value in group)


def _declare(probabilities: Mapping[Any, float], exclusive: bool) -> tuple[TupleFormula, ...]:
    if not hasattr(probabilities, "items"):
        raise Error(f"pass a mapping from names to probabilities, such as {{'a': 0.5}}, not {probabilities!r}")
    siblings: list[TupleFormula] = []
    for name, value in probabilities.items():
        try:
            probability = float(value)
        except (TypeError, ValueError, OverflowError):
            probability = -1
        if not 0 <= probability <= 1:
            raise Error(f"{name!r} has the value {value!r}, which is not a probability; use a number from 0 to 1")
        siblings.append(
            TupleFormula(str(name), value if isinstance(value, Decimal) else probability, siblings, exclusive)
        )
    return tuple(siblings)
