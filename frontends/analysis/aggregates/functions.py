"""The aggregates that users ask for."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from time import monotonic
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lineagec.compiler.compile.pipeline import compile_lineage
from lineagec.compiler.errors import BudgetError, Error
from lineagec.compiler.limits import make_budget
from lineagec.compiler.model.lineage import Lineage
from lineagec.frontends.inputs.sources import Given, source_of
from lineagec.frontends.tables import ResultTable
from lineagec.kernels.base.budget import Budget

from .columns import grouped, integers_of, numbers_of, values_of
from .distributions import Distributions
from .parts import Aggregation, Rows

_FUNCTIONS = "count", "sum", "min", "max"


def aggregate(
    source: Any,
    function: str = "count",
    of: str | ArrayLike | None = None,
    *,
    by: str | Sequence[str] = (),
    given: Given = (),
    threads: int | None = None,
    timeout: float | None = None,
    memory: int | str | None = None,
) -> Distributions:
    """The exact distribution of "count", "sum", "min" or "max" over the answers that hold, for each group.

    `of` is a key column of the answers, or an array with a value for each; a sum needs whole numbers. `by` names the
    key columns that make the groups. With no answer, a count or a sum is 0, and a minimum or maximum is missing.
    """
    name = str(function).lower()
    if name not in _FUNCTIONS:
        raise Error(f"there is no aggregate {function!r}; choose from {', '.join(map(repr, _FUNCTIONS))}")
    if (of is None) != (name == "count"):
        raise Error(
            f"{name} needs `of`, a column or an array" if of is None else "count takes no `of`; did you mean `by`?"
        )
    lineage, budget = _visible(source, given), make_budget(timeout, memory)
    if name in ("count", "sum"):
        _refuse_pieces(lineage, of)
    groups, group = grouped(lineage.answers, by)
    levels = None
    if of is None:
        powers = np.ones(len(group), np.int64)
    elif name == "sum":
        powers = integers_of(lineage.answers, of)
    else:  # the greatest rank wins, and 0 is left for no answer at all
        levels, rank = np.unique(values_of(lineage.answers, of), return_inverse=True)
        powers = rank + 1 if name == "max" else len(levels) - rank

    compile = partial(compile_lineage, threads=threads, budget=budget)
    aggregation = Aggregation(lineage, levels is not None, compile, budget)
    try:
        found = aggregation.distributions(Rows(group, lineage.roots, powers).where(powers != 0), len(groups))
    except (BudgetError, TimeoutError, MemoryError):
        remedy = "use smaller groups or a larger unit, or ask for expected_sum, which needs no joint distribution"
        raise BudgetError(f"the {name} ran out of {_exhausted(budget)}; allow more, {remedy}") from None
    offsets, values, probabilities = found
    missing = np.zeros(len(groups))
    if levels is not None:
        owner, valued = np.repeat(np.arange(len(groups)), np.diff(offsets)), values > 0
        missing[owner[~valued]] = probabilities[~valued]
        rank = values - 1 if name == "max" else len(levels) - values
        order = np.flatnonzero(valued)[np.lexsort([rank[valued], owner[valued]])]
        offsets = np.searchsorted(owner[order], np.arange(len(groups) + 1))
        values, probabilities = levels[rank[order]], probabilities[order]
    return Distributions(name, groups, offsets, values, probabilities, missing)


def expected_sum(
    source: Any,
    of: str | ArrayLike,
    *,
    by: str | Sequence[str] = (),
    given: Given = (),
    threads: int | None = None,
    timeout: float | None = None,
    memory: int | str | None = None,
) -> ResultTable:
    """The expectation of a sum of any numbers, for each group. It needs only each answer's own probability."""
    lineage = _visible(source, given)
    _refuse_pieces(lineage, of)
    (groups, group), values = grouped(lineage.answers, by), numbers_of(lineage.answers, of)
    circuit = compile_lineage(lineage, threads=threads, timeout=timeout, memory=memory)
    totals = np.bincount(group, values * circuit.probability(threads=threads), len(groups))
    return ResultTable.of(groups, {"expected_sum": totals})


def _visible(source: Any, given: Given) -> Lineage:
    if not isinstance(lineage := source_of(source, given), Lineage):
        raise Error("an aggregate compiles its answers together, so it needs their lineage and not their circuit")
    if lineage.tuples.scale is not None:
        raise Error("an aggregate needs probabilities, and these are the weights of a count")
    return lineage.without_helpers()


def _refuse_pieces(lineage: Lineage, of: str | ArrayLike | None) -> None:
    """An array, such as the lengths of the pieces, may well be summed."""
    if (of is None or isinstance(of, str)) and lineage.answers.columns.keys() >= {"valid_from", "valid_to"}:
        raise Error(
            "these answers are pieces of time, so a fact would count once for each of its pieces; "
            "ask the query with at, sometime or throughout"
        )


def _exhausted(budget: Budget) -> str:
    return "time" if monotonic() > budget.deadline else "memory"
