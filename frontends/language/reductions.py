"""Reductions: what a rule derives from all its groundings together, such as their sum or their ranks.

The first `keys` arguments of the head tell the groups of groundings apart, and a call can narrow the rule by those
only. Each grounding counts once, so a table's equal rows count twice.
"""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from .syntax import Sql, Variable

Function = Literal["count", "sum", "min", "max", "avg"]


def is_number(sql_type: str | None) -> bool:
    """Whether values of this DuckDB type can be summed."""
    return bool(re.fullmatch(r"U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|FLOAT|DOUBLE|DECIMAL\(\d+, ?\d+\)", sql_type or ""))


@dataclass(frozen=True)
class Aggregates:
    """The head ends with the value of each call, so a group has an atom for each combination that it can take.

    A group with no grounding has no atom, unless it is there `always`. Then the call must bind all the keys.
    """

    keys: int
    calls: tuple[tuple[Function, Variable], ...]
    always: bool = False


@dataclass(frozen=True)
class Total:
    """An aggregate whose values are never listed. Its atom holds if it has a value, and ends with two bounds on that.

    If it is `nested`, each grounding brings its `value` times the total that the first atom of the body stands for.
    """

    keys: int
    function: Function
    value: Variable
    nested: bool = False


@dataclass(frozen=True)
class Comparison:
    """The body starts with an atom of a `Total` for each of the `factors`. Their weighted sum is compared with `bound`.

    If it is `sampled`, a comparison that is too large for lineage is left to be decided in each sampled world.
    If it is `rough`, it holds for certain wherever the bounds on the totals allow that it may hold.
    """

    keys: int
    factors: tuple[float, ...]
    sign: Literal[">", ">=", "="]
    bound: Variable
    sampled: bool = False
    rough: bool = False


@dataclass(frozen=True)
class Ranks:
    """The groundings whose rank in their group lies from `first` to `last`. If `numbered`, the head ends with it.

    Each term of the `order` has a direction, such as DESC NULLS LAST. The variables `ties` decide a `row_number`.
    """

    keys: int
    function: Literal["row_number", "rank", "dense_rank"]
    order: tuple[tuple[Variable, str], ...]
    ties: tuple[Variable, ...]
    numbered: bool
    first: int = 1
    last: int | None = None


@dataclass(frozen=True)
class CertainQuery:
    """The result of a query that reads only certain rows. The head ends with its columns, and a number for each row."""

    keys: int
    query: Sql


Reduction = Aggregates | Total | Comparison | Ranks | CertainQuery
