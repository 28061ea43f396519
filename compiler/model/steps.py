"""Numbers and comparisons that are worked out in each sampled world, where their lineage would be too large."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from .literals import Floats, Ints


@dataclass(frozen=True, eq=False)
class Totals:
    """One number for each run of rows: "sum", "avg", "min" or "max" over those whose literal holds, or NULL if none.

    With `operands`, each row's value is multiplied by that earlier number. Numbers are counted through all the steps.
    """

    function: str
    offsets: Ints
    literals: Ints
    values: Floats
    operands: Ints | None = None


@dataclass(frozen=True, eq=False)
class Comparisons:
    """Tuples that are not drawn. Leaf i holds where `left_factor * left[i] + right_factor * right[i] > bound[i]`.

    `left` and `right` are positions of numbers. Equality suffices unless `strict`, and NULL makes it false.
    """

    leaves: Ints
    left: Ints
    right: Ints | None
    left_factor: float
    right_factor: float
    bound: Floats
    strict: bool


Steps = Sequence[Totals | Comparisons]
