"""One probability distribution for each group, and what can be read off them."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from lineagec.compiler.caching import cached_property
from lineagec.compiler.errors import Error
from lineagec.compiler.model.literals import Column, Floats
from lineagec.compiler.model.names import Names
from lineagec.frontends.tables import ResultTable
from lineagec.kernels.analyse.polynomials import running_totals

from .convolution import Outcomes

if TYPE_CHECKING:
    import pandas
    from matplotlib.axes import Axes

_ROUNDING = 1e-12  # so that a quantile at exactly a step does not depend on the last bit


@dataclass(frozen=True, eq=False, repr=False)
class Distributions:
    """Group g takes `values[offsets[g]:offsets[g + 1]]`, in rising order, with the matching `probabilities`.

    An AVG, MIN or MAX over no answers has no value: `missing` is the probability of that. Expectations, variances and
    quantiles are given that there is a value. Each method returns an array with an entry for each group.

    Where the values may be too many to list, the `moments` are known, and `source` lists the values when they are first
    needed. A result with an `epsilon` was sampled: with probability 1 - `delta`, every range of values has its true
    probability to within `epsilon`.
    """

    name: str
    groups: Names
    source: Outcomes | Callable[[], Outcomes]
    moments: tuple[Floats, Floats] | None = None
    epsilon: float | None = None
    delta: float | None = None

    offsets = property(lambda self: self._outcomes.offsets)
    values = property(lambda self: self._outcomes.values)
    probabilities = property(lambda self: self._outcomes.probabilities)
    missing = property(lambda self: self._outcomes.missing)

    @cached_property
    def _outcomes(self) -> Outcomes:
        return self.source() if callable(self.source) else self.source

    @property
    def exact(self) -> bool:
        return self.epsilon is None

    def expectation(self) -> Floats:
        return self._mean(self._numbers()) if self.moments is None else self.moments[0]

    def variance(self) -> Floats:
        if self.moments is not None:
            return self.moments[1]
        # Distances from a value of the group are exact, even for integers that a double cannot hold.
        numbers = self._numbers()
        shifted = numbers - numbers[self.offsets[self.group]]
        return self._mean((shifted - self._mean(shifted)[self.group]) ** 2)

    def quantile(self, q: float) -> Column:
        """The least value v with P(aggregate <= v) >= q. It is NaN, NaT or None where a group never has a value."""
        if not (isinstance(q, Real) and 0 <= q <= 1):
            raise Error(f"a quantile is a number from 0 to 1, not {q}")
        below, above = running_totals(self.offsets, self.probabilities)
        total = self._total(1.0)[self.group]
        short = below < q * total * (1 - _ROUNDING) if q <= 0.5 else above > (1 - q) * total * (1 + _ROUNDING)
        positions = self.offsets[:-1] + np.bincount(self.group[short], minlength=len(self))
        valued = positions < self.offsets[1:]
        if valued.all():
            return np.asarray(self.values[positions])
        kind: Any = {"i": float, "f": float, "M": self.values.dtype}.get(self.values.dtype.kind, object)
        quantiles: Column = np.full(len(self), None, kind)
        quantiles[valued] = self.values[positions[valued]]
        return quantiles

    def above(self, value: Any) -> Floats:
        """P(aggregate > value), accurate however small it is."""
        return self._total(self._compare(np.greater, value))

    def below(self, value: Any) -> Floats:
        """P(aggregate < value), accurate however small it is."""
        return self._total(self._compare(np.less, value))

    def table(self) -> ResultTable:
        """A row for each value of each group, with its probability or, if sampled, with bounds on it."""
        p, error = self.probabilities, self.epsilon or 0
        shown = {"probability": p} if self.exact else {"lower": (p - error).clip(0), "upper": (p + error).clip(max=1)}
        return ResultTable.of(self.groups.take(self.group), {self.name: self.values, **shown})

    def df(self) -> pandas.DataFrame:
        return self.table().df()

    def summary(self) -> ResultTable:
        """A row for each group: the expectation and variance of numbers, and three quantiles if values are listed."""
        columns: dict[str, Column] = {}
        if self.moments is not None or self.values.dtype.kind in "iuf":
            columns = {"expectation": self.expectation(), "variance": self.variance()}
        if self.moments is None:
            columns |= {"5%": self.quantile(0.05), "median": self.quantile(0.5), "95%": self.quantile(0.95)}
            columns |= {"missing": self.missing} if self.missing.any() else {}
        if self.epsilon is not None:
            columns = {f"sampled {heading}": cells for heading, cells in columns.items()}
            columns |= {"epsilon": np.full(len(self), self.epsilon), "delta": np.full(len(self), self.delta)}
        return ResultTable.of(self.groups, columns)

    def plot(self, path: str | os.PathLike[str] | None = None, *, ax: Axes | None = None) -> Axes:
        """Draw the distributions of a few groups, or the medians and ranges of many. With a path, save the picture."""
        from .plots import plot_distributions

        return plot_distributions(self, path, ax)

    @cached_property
    def group(self) -> NDArray[np.int64]:
        """The group of each of the `values`."""
        return np.repeat(np.arange(len(self), dtype=np.int64), np.diff(self.offsets))

    def _total(self, factor: Column | float) -> Floats:
        return np.bincount(self.group, self.probabilities * factor, len(self)).astype(float)

    def _mean(self, numbers: Column) -> Floats:
        with np.errstate(invalid="ignore"):
            return self._total(numbers) / self._total(1.0)

    def _numbers(self) -> Column:
        if self.values.dtype.kind not in "iuf":
            raise Error(f"the values of this {self.name} are not numbers; ask for a quantile instead")
        return np.asarray(self.values)

    def _compare(self, order: np.ufunc, value: Any) -> Column:
        try:
            bound = np.datetime64(value) if self.values.dtype.kind == "M" else value
            if bound != bound:
                raise ValueError
            return np.asarray(order(self.values, bound))
        except (TypeError, ValueError):
            raise Error(f"the values of this {self.name} cannot be compared with {value!r}") from None

    def __len__(self) -> int:
        return len(self.groups)

    def __getitem__(self, key: object) -> Distributions:
        """One group, by its key or a tuple of its keys."""
        name = ",".join(map(str, key)) if isinstance(key, tuple) else key
        (position,) = chosen = self.groups.positions([name], "group")

        def own() -> Outcomes:
            start, stop = self.offsets[position : position + 2]
            run = slice(start, stop)
            return Outcomes(
                np.array([0, stop - start]), self.values[run], self.probabilities[run], self.missing[chosen]
            )

        if self.moments is None:
            return replace(self, groups=self.groups.take(chosen), source=own())
        moments = self.moments[0][chosen], self.moments[1][chosen]
        return replace(self, groups=self.groups.take(chosen), source=own, moments=moments)

    def __iter__(self) -> Iterator[Distributions]:
        return (self[name] for name in self.groups)

    def __repr__(self) -> str:
        return repr(self.summary())

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()
