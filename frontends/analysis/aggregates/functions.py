"""The aggregates that users ask for."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from lineagec.compiler.compile.pipeline import compile_lineage
from lineagec.compiler.errors import BudgetError, Error
from lineagec.compiler.limits import LimitOptions, limited, remedy
from lineagec.compiler.model.lineage import Lineage
from lineagec.compiler.model.literals import Column, Ints
from lineagec.compiler.options import option
from lineagec.frontends.analysis.bounds import check_accuracy
from lineagec.frontends.inputs import Given, source_of
from lineagec.frontends.tables import ResultTable

from .columns import extremes_of, grouped, numbers_of
from .convolution import Outcomes, outcomes
from .distributions import Distributions
from .estimates import mostly_exact_outcomes, sampled_outcomes
from .moments import mean_and_variance
from .rows import rows_to_sum
from .timelines import has_pieces, spans_of

_FUNCTIONS = "count", "sum", "avg", "min", "max"
# A sum that spans more whole values than this takes seconds to list, so it is listed only on demand.
_WIDEST_LISTED_SUM = 1 << 22
# Where sampling is allowed, each part is compiled for about a twentieth of a second first, which sampling also takes.
WORK_BEFORE_SAMPLING = 700_000


def aggregate(
    source: Any,
    function: str = "count",
    of: str | ArrayLike | None = None,
    *,
    by: str | Sequence[str] = (),
    per_answer: bool = False,
    given: Given = (),
    epsilon: float | None = None,
    delta: float | None = None,
    seed: int = 0,
    **limits: Unpack[LimitOptions],
) -> Distributions:
    """The distribution of "count", "sum", "avg", "min" or "max" over the answers that hold, for each group.

    `of` is a key column of the answers, or an array with a value for each. `by` names the key columns that make the
    groups. With no answer, a count or a sum is 0, and the others are missing. The result is exact, unless `epsilon`
    and `delta` allow sampling and it is too hard to compile. For answers that have a time, a count, a sum or an
    average has a group for each span of that time.

    A sum or an average counts each row that supplies an amount, and is refused where that is in doubt. With
    `per_answer`, it counts each answer once.
    """
    name = str(function).lower()
    if name not in _FUNCTIONS:
        raise Error(f"there is no aggregate {function!r}; choose from {', '.join(map(repr, _FUNCTIONS))}")
    if (of is None) != (name == "count"):
        raise Error(
            f"{name} needs `of`, a column or an array" if of is None else "count takes no `of`; did you mean `by`?"
        )
    check_accuracy(epsilon, False, delta, seed)
    if (epsilon is None) != (delta is None) or epsilon == 0:
        raise Error(f"to sample an aggregate, give both {option('epsilon')}, above 0, and {option('delta')}")
    lineage = _visible(source, given)
    if name in ("sum", "avg") and of is not None and not per_answer:
        lineage = rows_to_sum(source, lineage, given, of, by, limits)
    groups, group = grouped(lineage.answers, by)
    read = extremes_of if name in ("min", "max") else numbers_of
    values = np.ones(len(group), np.int64) if of is None else read(lineage.answers, of)
    if name not in ("min", "max") and _is_timeline(lineage, of):
        spans = spans_of(lineage.answers, groups, group)
        with _within_limits(name, limits):
            answer, group = spans.pairs()
        lineage, groups, values = lineage.take(answer), spans.names, values[answer]
    elif name == "count" and len(groups) == 1:
        lineage = lineage.for_counting()
    rows = lineage, group, len(groups), "sum" if name == "count" else name, values

    def listed() -> Outcomes:
        with _within_limits(name, limits):
            return outcomes(*rows)

    is_wide = name == "avg" or (name == "sum" and _spans_many_values(group, values))
    if epsilon is None or delta is None:
        if not is_wide:
            return Distributions(name, groups, listed())
        with _within_limits(name, limits):
            return Distributions(name, groups, listed, mean_and_variance(*rows))
    with limited(f"sampling the {name}", **limits):
        try:
            if not is_wide:
                found, is_exact = mostly_exact_outcomes(*rows, epsilon, delta, seed, WORK_BEFORE_SAMPLING)
                return Distributions(name, groups, found, None, *((None, None) if is_exact else (epsilon, delta)))
        except BudgetError as error:
            if error.resource != "work":
                raise
        return Distributions(name, groups, sampled_outcomes(*rows, epsilon, delta, seed), None, epsilon, delta)


def expected_sum(
    source: Any,
    of: str | ArrayLike | None = None,
    *,
    by: str | Sequence[str] = (),
    per_answer: bool = False,
    given: Given = (),
    **limits: Unpack[LimitOptions],
) -> ResultTable:
    """The expectation of a sum of any numbers, for each group. It needs only each answer's own probability.

    Without `of`, the answers are counted. Answers that have a time give a row for each span of it.
    `per_answer` is as for `aggregate`.
    """
    lineage = _visible(source, given)
    if of is not None and not per_answer:
        lineage = rows_to_sum(source, lineage, given, of, by, limits)
    (groups, group), values = grouped(lineage.answers, by), 1 if of is None else numbers_of(lineage.answers, of)
    heading = "expected_count" if of is None else "expected_sum"
    with limited("summing", **limits):
        amounts = values * compile_lineage(lineage).probability()
        if not _is_timeline(lineage, of):
            return ResultTable.of(groups, {heading: np.bincount(group, amounts, len(groups))})
        spans = spans_of(lineage.answers, groups, group)
        return ResultTable.of(spans.names, {heading: spans.totals(amounts)})


def _spans_many_values(group: Ints, values: Column) -> bool:
    spans = np.bincount(group, np.abs(values.astype(float)))
    is_wide = (spans > _WIDEST_LISTED_SUM) & (np.bincount(group) > np.log2(_WIDEST_LISTED_SUM))
    return bool(is_wide.any() or (values != np.round(values)).any())


@contextmanager
def _within_limits(name: str, limits: LimitOptions) -> Iterator[None]:
    try:
        with limited(**limits):
            yield
    except BudgetError as error:
        less = f"sample it with {option('epsilon')} and {option('delta')}, or ask for expected_sum"
        message = f"the {name} ran out of {error.resource}; {remedy(error.resource)}, use smaller groups, {less}"
        raise BudgetError(message, resource=error.resource) from None


def _visible(source: Any, given: Given) -> Lineage:
    if not isinstance(lineage := source_of(source, given), Lineage):
        raise Error("an aggregate compiles its answers together, so it needs their lineage and not their circuit")
    if lineage.tuples.scale is not None:
        raise Error("an aggregate needs probabilities, and these are the weights of a count")
    return lineage.without_helpers()


def _is_timeline(lineage: Lineage, of: str | ArrayLike | None) -> bool:
    """An array, such as the lengths of the pieces, is summed over all time."""
    return (of is None or isinstance(of, str)) and has_pieces(lineage.answers)
