"""Intervals around the probabilities of answers."""

from __future__ import annotations

from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from typing import TYPE_CHECKING

from lineagec.compiler.errors import BudgetError, Error
from lineagec.compiler.model.literals import Bools, Floats, Ints
from lineagec.compiler.model.names import Names
from lineagec.compiler.model.scaled import Scaled
from lineagec.frontends.tables import ResultTable

if TYPE_CHECKING:
    import pandas
    import polars
    import pyarrow


@dataclass(frozen=True, eq=False, repr=False)
class Bounds:
    """Each answer's probability lies from `lower` to `upper`, which are equal where it is `exact`.

    `positions` says where the answers stand in their lineage. With a `delta`, sampling was allowed, and the intervals
    all hold together with probability 1 - delta.
    """

    answers: Names
    positions: Ints
    scaled_lower: Scaled
    scaled_upper: Scaled
    exact: Bools
    delta: float | None = None
    exact_values_asked: bool = False

    @property
    def lower(self) -> Floats:
        return self.scaled_lower.value

    @property
    def upper(self) -> Floats:
        return self.scaled_upper.value

    @property
    def probability(self) -> Floats:
        """The exact values, if they are all known."""
        if not self.exact.all():
            raise Error(f"{self.answers[int(self.exact.argmin())]!r} has only bounds; use `lower` and `upper`")
        return self.lower

    def values(self) -> dict[str, Scaled]:
        """The columns that follow the answers' keys."""
        if self.exact_values_asked:
            return {"probability": self.scaled_lower}
        return {"lower": self.scaled_lower, "upper": self.scaled_upper}

    def table(self) -> ResultTable:
        return ResultTable.of(self.answers, self.values())

    def df(self) -> pandas.DataFrame:
        return self.table().df()

    def pl(self) -> polars.DataFrame:
        return self.table().pl()

    def arrow(self) -> pyarrow.Table:
        return self.table().arrow()

    def __len__(self) -> int:
        return len(self.positions)

    def __repr__(self) -> str:
        return repr(self.table())

    def _repr_html_(self) -> str:
        return self.table()._repr_html_()


class BoundsError(BudgetError):
    """Time or memory ran out. `bounds` has the intervals that were reached, for all answers."""


def interval_text(lower: float, upper: float) -> str:
    """Six digits of each bound, rounded outwards so that they still hold."""
    down, up = (Context(6, rounding).create_decimal for rounding in (ROUND_FLOOR, ROUND_CEILING))
    return f"from {float(down(repr(lower))):g} to {float(up(repr(upper))):g}"
