"""Reads probabilities as they were written, for dumps, tables, frames and rules alike.

The double nearest to 0.999999999999 is off by 2e-17, which is the fifth digit of its complement. So a probability is
taken as a whole number of units of 1e-15 and a *tail*, the rest. Units add up exactly, and nothing is lost when they
are taken from 1. A double that is the nearest to a whole number of units stands for that decimal. Only text with more
than 15 places needs its tail kept beside the double.
"""

from __future__ import annotations

from collections.abc import Sequence
from decimal import Decimal
from typing import NamedTuple

import numpy as np

from lineagec.compiler.model.literals import Bools, Floats, Ints, as_ints
from lineagec.compiler.model.names import Names
from lineagec.compiler.model.precision import DOUBLE, SINGLE, closed, precision_of
from lineagec.compiler.model.tuples import INDEPENDENT, Tuples
from lineagec.compiler.model.weights import GROUP_TOLERANCE

from .sql import identifier
from .table import Table

_UNITS = 10**15  # The largest power of ten whose multiples up to 1 are all exact in a double.
NEARLY_CERTAIN = 0.9999  # Below this, subtraction from 1 keeps twelve digits.
# A decimal counts as rounded from six places on, which is what printf writes. Fewer are taken to be meant exactly.
_COARSEST_ROUNDING = 1e-6


class ProbabilityCells(NamedTuple):
    """A column as the fields of `Written`. The first two are SQL; the value is NULL where the cell is no number."""

    value: str
    tail: str | None = None
    epsilon: float | None = None


def probability_cells(table: Table, column: str, *, grouped: bool) -> ProbabilityCells:
    """A single-precision 0.1 is read as 0.1. Tails are read only where they matter: near 1, and in groups."""
    cell, kind = identifier(column), table.types[column]
    if column in table.half_precision:
        return ProbabilityCells(f"{cell}::DOUBLE", epsilon=precision_of(np.float16(0)))
    if kind == "FLOAT":
        return ProbabilityCells(f"{cell}::VARCHAR::DOUBLE", epsilon=SINGLE)
    value = table.number(column)
    if not kind.startswith(("VARCHAR", "DECIMAL", "ENUM")):
        return ProbabilityCells(value)
    exact = table.number(column, "DECIMAL(37, 36)")
    tail = f"TRY(({exact} - round_even({value} * {_UNITS}, 0)::DECIMAL(17, 0) * {Decimal(1) / _UNITS:f})::DOUBLE)"
    # Up to 17 digits are those of a printed double, whose tail matters only near 1.
    length = f"strlen({cell}::VARCHAR)"
    matters = f"{length} > 17 AND {value} > {NEARLY_CERTAIN}"
    matters += f" OR {length} > 19 AND length(ltrim({cell}::VARCHAR, '0.,')) > 17" if grouped else ""
    return ProbabilityCells(value, f"CASE WHEN {matters} THEN {tail} END")


class Written(NamedTuple):
    """Probabilities with what is known of how they were written.

    `tail` is NaN where the double says all. `epsilon` is the relative precision of a float narrower than a double, and
    NaN or 0 for any other number.
    """

    value: Floats
    tail: Floats | None = None
    epsilon: Floats | None = None

    @classmethod
    def of(cls, numbers: Sequence[float | Decimal]) -> Written:
        value, tail = np.array(numbers, float), np.full(len(numbers), np.nan)
        for position, number in enumerate(numbers):
            if isinstance(number, Decimal) and 0 <= number <= 1:
                tail[position] = number - Decimal(round(value[position] * _UNITS)) / _UNITS
        return cls(value, tail)

    def take(self, rows: Ints) -> Written:
        return Written(self.value[rows], *(None if column is None else column[rows] for column in self[1:]))

    def tuples(self, names: Names, group: Ints, *, exact: bool = False) -> Tuples:
        """With complements and remainders. A group that misses 1 only by rounding is scaled, and leaves nothing over.

        With `exact`, decimals are never taken to be rounded, as in a program. See `overfull` for sums above 1.
        """
        if not len(group) or group.max() == INDEPENDENT:
            return Tuples(names, self.value, group, self._complements())
        rows = as_ints(np.flatnonzero(group != INDEPENDENT))
        remainder, value = self.take(rows)._completed(group[rows], exact)
        probability = self.value.copy()
        probability[rows] = value
        tail = None if self.tail is None else np.where(probability == self.value, self.tail, np.nan)
        return Tuples(names, probability, group, Written(probability, tail)._complements(), remainder=remainder)

    def _complements(self) -> Floats | None:
        if self.value.max(initial=0) <= NEARLY_CERTAIN:
            return None
        near = as_ints(np.flatnonzero(self.value > NEARLY_CERTAIN))
        units, tail, _ = self.take(near)._split()
        written = np.maximum((_UNITS - units) / _UNITS - tail, 0)
        if np.array_equal(written, 1 - self.value[near]):
            return None
        complement = 1 - self.value
        complement[near] = written
        return complement

    def _split(self) -> tuple[Floats, Floats, Floats]:
        """The units, the tails, and how far each double that is no decimal may be from what was computed."""
        value = self.value
        units = np.rint(value * _UNITS)
        is_decimal = units / _UNITS == value
        tail = np.where(value > 0.5, (_UNITS - units) / _UNITS - (1 - value), value - units / _UNITS)
        tail[is_decimal] = 0
        if self.tail is not None:
            known = ~np.isnan(self.tail)
            tail[known], is_decimal[known] = self.tail[known], True
        return units, tail, np.where(is_decimal, 0, value * 2 * DOUBLE)

    def _completed(self, group: Ints, exact: bool) -> tuple[Floats, Floats]:
        """The remainder of each group, and the probabilities of its members, which are all that `self` holds."""
        units, tail, noise = self._split()
        left, sizes = (_UNITS - np.bincount(group, units)) / _UNITS - np.bincount(group, tail), np.bincount(group)
        complete = (np.abs(left) <= np.bincount(group, noise)) & (sizes > 1)
        value, precision = self.value.copy(), np.zeros(len(sizes))
        if self.epsilon is not None:
            np.fmax.at(precision, group, self.epsilon)
        doubtful = ~complete & (np.abs(left) < sizes * _COARSEST_ROUNDING)
        if not exact and len(rows := np.flatnonzero(doubtful[group])):
            error, single = _printing_errors(value[rows], units[rows], tail[rows], group[rows], len(sizes))
            rounded, precision = np.abs(left) < error, np.maximum(precision, single * SINGLE)
            value /= np.where(rounded, 1 - left, 1)[group]
            complete |= rounded
        scaled = closed(value, group, np.where(complete, 0, precision))
        complete[group[np.abs(scaled - value) > 4 * DOUBLE * value]] = True
        return np.where(complete, 0, left), scaled


def overfull(tuples: Tuples) -> dict[int, float]:
    """The sum of each group that passes 1 by more than rounding explains, for tuples that `Written` made."""
    if tuples.remainder is None:
        return {}
    groups = np.flatnonzero(tuples.remainder < -GROUP_TOLERANCE)
    return dict(zip(groups.tolist(), (1 - tuples.remainder[groups]).tolist(), strict=True))


def _printing_errors(value: Floats, units: Floats, tail: Floats, group: Ints, count: int) -> tuple[Floats, Bools]:
    """For each group, how far rounding to the printed digits may have moved its sum, and whether those digits are
    the digits of single-precision floats.

    One long decimal beside short ones, as in 0.5 and 0.499999999999, is meant exactly. So at least two members must
    look rounded: they have six places or more, and more than three significant digits.
    """
    last_place = np.zeros(len(value))
    for zeros in range(16):
        last_place[(units % 10**zeros == 0) & (tail == 0)] = 10**zeros / _UNITS
    leading = value / 10 ** (np.floor(np.log10(np.maximum(value, 1e-300))) - 2)
    rounded = (last_place <= _COARSEST_ROUNDING) & (np.abs(leading - np.rint(leading)) > 1e-12)
    error = rounded * np.maximum(0.499 * last_place, value * 2 * DOUBLE)
    # The errors of many members mostly cancel, so a large group gets three times their root sum of squares.
    total = np.minimum(np.bincount(group, error, count), 3 * np.sqrt(np.bincount(group, error**2, count)))
    is_single = np.abs(value.astype(np.float32) - value) <= np.maximum(last_place / 2, 1 / _UNITS)
    printed = np.bincount(group, rounded, count) > 1
    return total * printed, printed & (np.bincount(group, ~is_single, count) == 0)
