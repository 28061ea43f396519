"""Arrays of numbers beyond the range of a double."""

from __future__ import annotations

from dataclasses import dataclass
from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal
from typing import Any

import numpy as np

from .literals import Bools, Column, Floats
from .names import as_text

_BEYOND_ANY_DOUBLE = 4096  # Exponents are clipped to this, which already overflows or underflows a double.
_WORKING = Context(prec=30, Emin=MIN_EMIN, Emax=MAX_EMAX, traps=[])
_PRINTED = Context(prec=15, Emin=MIN_EMIN, Emax=MAX_EMAX, traps=[])


@dataclass(frozen=True, eq=False)
class Scaled:
    """The numbers mantissa * 2 ** exponent. Exponents are whole, and None stands for all zeros."""

    mantissa: Floats
    exponent: Floats | None = None

    @classmethod
    def product(cls, factors: Floats) -> Scaled:
        """The product of each row, however long."""
        mantissas, powers = np.frexp(factors)
        product = cls(np.ones(len(mantissas)), powers.sum(axis=1, dtype=float))
        for start in range(0, mantissas.shape[1], 1000):  # A product of this many mantissas cannot underflow.
            product *= cls(mantissas[:, start : start + 1000].prod(axis=1))
        return product

    @property
    def value(self) -> Floats:
        """The nearest doubles, which may be 0 or infinite."""
        if self.exponent is None:
            return self.mantissa
        with np.errstate(over="ignore", under="ignore"):
            return np.ldexp(self.mantissa, self.exponent.clip(-_BEYOND_ANY_DOUBLE, _BEYOND_ANY_DOUBLE).astype(np.int32))

    @property
    def log(self) -> Floats:
        with np.errstate(divide="ignore", invalid="ignore"):
            logs = np.log(self.mantissa)
        return logs if self.exponent is None else logs + self.exponent * np.log(2)

    @property
    def beyond_double(self) -> Bools:
        """A mask of the numbers that `value` cannot hold at full precision."""
        size = np.abs(self.value)
        return np.asarray((self.mantissa != 0) & ((size < np.finfo(float).tiny) | np.isinf(size)))

    def text(self) -> Column:
        """Decimal numerals at full precision, such as 0.26 and 1e-800."""
        numerals = as_text(self.value)
        if self.exponent is not None:
            beyond = self.beyond_double
            numerals[beyond] = list(map(_numeral, self.mantissa[beyond].tolist(), self.exponent[beyond].tolist()))
        return numerals

    def __mul__(self, other: Scaled) -> Scaled:
        (a, a_power), (b, b_power) = self.parts(), other.parts()
        return Scaled(a * b, a_power + b_power)

    def __truediv__(self, other: Scaled) -> Scaled:
        (a, a_power), (b, b_power) = self.parts(), other.parts()
        return Scaled(a / b, a_power - b_power)

    def __getitem__(self, index: Any) -> Scaled:
        return Scaled(self.mantissa[index], None if self.exponent is None else self.exponent[index])

    def __len__(self) -> int:
        return len(self.mantissa)

    def parts(self) -> tuple[Floats, Floats]:
        """Mantissas from 0.5 to 1 in size (or 0), and their exponents."""
        mantissa, power = np.frexp(self.mantissa)
        return mantissa, power + (0.0 if self.exponent is None else self.exponent)


def _numeral(mantissa: float, exponent: float) -> str:
    return f"{_PRINTED.normalize(_WORKING.multiply(Decimal(mantissa), _WORKING.power(2, int(exponent)))):e}"
