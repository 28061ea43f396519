"""Refines only the answers whose intervals leave the selection open (Ré, Dalvi and Suciu, ICDE 2007)."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, Unpack

import numpy as np

from lineagec.compiler.limits import LimitOptions, limited
from lineagec.compiler.model.lineage import Lineage
from lineagec.compiler.model.literals import Bools, Ints
from lineagec.compiler.model.names import Names
from lineagec.compiler.model.scaled import Scaled
from lineagec.compiler.options import option
from lineagec.compiler.progress import report
from lineagec.frontends.analysis.bounds import Bounds, Refinement, Watch, bounds, refinement_of, shortfall
from lineagec.frontends.inputs import lineage_of

from .ranking import best_first, contenders, entangled, leaders, slack
from .selection import Selection


def top(
    lineage: Any,
    k: int | None = None,
    *,
    above: float | None = None,
    rank_only: bool = False,
    epsilon: float | None = None,
    relative: bool = False,
    delta: float | None = None,
    seed: int = 0,
    given: Iterable[object] | str = (),
    watch: Watch | None = None,
    **limits: Unpack[LimitOptions],
) -> Bounds:
    """The `k` likeliest answers, best first, or those whose probability is greater than `above`, or both.

    Their values are exact, unless `rank_only` stops once the choice and its order are proven, or `epsilon` stops at
    intervals that narrow. The other options are those of `bounds`.
    """
    with limited("ranking", **limits):
        lineage = lineage_of(lineage, given)
        everyone = max(1, len(lineage.roots)) if k is None and above is None else k
        return select(lineage, Selection(everyone, rank_only, above, epsilon, relative, delta, seed), watch)


def select(lineage: Lineage, selection: Selection, watch: Watch | None = None) -> Bounds:
    """The answers that a selection asks for, from lineage."""
    if not selection.selective:
        epsilon, delta, seed = selection.epsilon or 0, selection.delta, selection.seed
        return bounds(lineage, epsilon, relative=selection.relative, delta=delta, seed=seed, watch=watch)
    refinement = refinement_of(lineage, selection.delta, selection.seed)
    try:
        refinement.start(few_wanted=selection.top is not None and 4 * selection.top < len(refinement.exact))
        while True:
            if watch is not None:
                watch(refinement.result())
            chosen, undecided, imprecise = _standing(refinement, selection)
            if not (undecided | imprecise).any():
                break
            report("ranking", len(refinement.exact) - int((undecided | imprecise).sum()), len(refinement.exact))
            if selection.exact and not undecided.any():
                refinement.finish(chosen[imprecise])
            else:
                refinement.step(chosen[undecided if undecided.any() else imprecise])
    except (TimeoutError, MemoryError) as error:
        chosen, undecided, imprecise = _standing(refinement, selection)
        less = f"{option('rank_only')} or {option('epsilon')}" if selection.exact else f"a larger {option('epsilon')}"
        raise shortfall(error, refinement, chosen[undecided | imprecise], "unfinished", less) from None
    if selection.ordered:
        lower, upper = (ends[chosen] for ends in refinement.logs())
        middle = np.where(refinement.exact[chosen], lower, np.logaddexp(lower, upper) - np.log(2))
        chosen = chosen[best_first(middle, refinement.lineage.answers.take(chosen), selection.top)]
    return replace(refinement.result(chosen), exact_values_asked=selection.exact)


def select_known(answers: Names, probability: Scaled, selection: Selection) -> Bounds:
    """The answers that a selection asks for, from exact probabilities."""
    logs = probability.log
    chosen = contenders(logs, logs, selection.top, selection.threshold)
    if selection.selective and selection.ordered:
        chosen = chosen[best_first(logs[chosen], answers.take(chosen), selection.top)]
    values = probability[chosen]
    return Bounds(answers.take(chosen), chosen, values, values, np.ones(len(chosen), bool), None, selection.exact)


def _standing(refinement: Refinement, selection: Selection) -> tuple[Ints, Bools, Bools]:
    """The answers that may still be chosen, and two masks over them.

    The first marks those that need work before the choice is proven, and the second those whose values are too rough.
    """
    lower, upper = refinement.logs()
    threshold = selection.threshold
    chosen = contenders(lower, upper, selection.top, threshold)
    if selection.top is not None and not refinement.exact[chosen].all():
        chosen = chosen[leaders(refinement.family(chosen), refinement.multiplier[chosen], selection.top)]
    lower, upper, exact = lower[chosen], upper[chosen], refinement.exact[chosen]
    if exact.all():
        return chosen, ~exact, ~exact

    undecided = np.zeros(len(chosen), bool) if threshold is None else lower <= threshold + slack(threshold)
    # Exact values will give the order of the winners, so then only the choice among them needs proof.
    if selection.ordered and (not selection.exact or len(chosen) > (selection.top or 0)):
        undecided |= entangled(lower, upper, refinement.family(chosen))
    precise = exact if selection.exact else np.ones(len(chosen), bool)
    if selection.epsilon is not None:
        precise = refinement.within(selection.epsilon, selection.relative)[chosen]
        undecided &= selection.rank_only | ~precise
    return chosen, undecided & ~exact, ~precise
