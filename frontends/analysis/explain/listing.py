"""Lists and counts the minimal derivations of an answer in bulk. For a fault tree, these are its minimal cut sets."""

from __future__ import annotations

from math import inf, log
from numbers import Integral, Real
from typing import Any, Unpack

import numpy as np

from lineagec.compiler.errors import Error
from lineagec.compiler.limits import LimitOptions, current, limited
from lineagec.compiler.model.literals import Floats
from lineagec.compiler.model.names import as_text
from lineagec.compiler.model.tuples import Tuples
from lineagec.compiler.options import option
from lineagec.compiler.worlds import chances, world_costs
from lineagec.frontends.inputs import Given, source_of
from lineagec.frontends.tables import ResultTable
from lineagec.kernels.analyse.minimal_sets import MinimalSets

from .max_product import LEAST_COST
from .question import asked, only_answer, unweighted
from .results import ranked_facts
from .search import BestFirstSearch
from .set_diagrams import ZddBuilder
from .tasks import without_far_conditions

_BYTES_A_SET = 250  # for a set of three facts, so that far too many sets are refused before any is listed


def derivations(
    source: Any,
    answer: object | None = None,
    *,
    top: int | None = None,
    max_size: int | None = None,
    min_probability: float = 0,
    given: Given = (),
    **limits: Unpack[LimitOptions],
) -> ResultTable:
    """The minimal derivations, likeliest first, as rows of `rank, fact, holds, probability, joint`.

    Those with more than `max_size` facts, or less than `min_probability`, are left out, and `top` keeps the first few.
    An answer that always holds has the one derivation `true`, and one that never holds has none.
    """
    if top is not None and not (isinstance(top, Integral) and top > 0):
        raise Error(f"{option('top')} must be a whole number from 1 up, not {top!r}")
    with limited("listing derivations", **limits):
        tuples, family, costs, most_cost = _family(source, answer, given, max_size, min_probability)
        if family is None:
            return ranked_facts(np.zeros(1, np.int64), as_text([]), np.zeros(0, bool), np.zeros(0), np.zeros(0)).about(
                tuples.names
            )
        if top is None and most_cost == inf:
            _reserve(family.count(inf))
        offsets, members = family.take(min(top or 1 << 62, 1 << 62), most_cost)
        owners = np.arange(len(offsets) - 1).repeat(np.diff(offsets))
        logs, holds = -np.bincount(owners, costs[members], len(offsets) - 1).astype(float), np.ones(len(members), bool)
        return ranked_facts(offsets, tuples.names.text[members], holds, chances(tuples)[0][members], logs).about(
            tuples.names
        )


def count_derivations(
    source: Any,
    answer: object | None = None,
    *,
    max_size: int | None = None,
    min_probability: float = 0,
    given: Given = (),
    **limits: Unpack[LimitOptions],
) -> int:
    """How many `derivations` there are. Without `min_probability`, the time does not grow with their number."""
    with limited("counting derivations", **limits):
        _, family, _, most_cost = _family(source, answer, given, max_size, min_probability)
        return 0 if family is None else family.count(most_cost)


def _family(
    source: Any, answer: object | None, given: Given, max_size: int | None, min_probability: float
) -> tuple[Tuples, MinimalSets | None, Floats, float]:
    """The tuples, their minimal sets unless the conditions cannot hold, their costs, and the limit on cost."""
    if max_size is not None and not (isinstance(max_size, Integral) and max_size >= 0):
        raise Error(f"{option('max_size')} must be a whole number from 0 up, not {max_size!r}")
    if not (isinstance(min_probability, Real) and 0 <= min_probability <= 1):
        raise Error(f"{option('min_probability')} must lie from 0 to 1, not {min_probability!r}")
    most_cost = LEAST_COST - log(min_probability) if min_probability else inf
    source = source_of(source, given)
    question = asked(source, only_answer(source) if answer is None else answer, "derivation")
    if (local := without_far_conditions(question, BestFirstSearch())) is None:
        return question.tuples, None, np.zeros(0), most_cost
    local = unweighted(local).source
    costs = world_costs(local.tuples).present
    return local.tuples, ZddBuilder(local.tuples, costs, most_cost, max_size).whole(local), costs, most_cost


def _reserve(count: int) -> None:
    try:
        current().reserve(min(count, 1 << 62) * _BYTES_A_SET)
    except MemoryError:
        shown = f"{count:,}" if count < 10**18 else f"over 10^{int(log(count, 10))}"
        remedies = f"{option('top')}, {option('max_size')} or {option('min_probability')}"
        raise Error(f"there are {shown} derivations, too many for the memory; list fewer with {remedies}") from None
