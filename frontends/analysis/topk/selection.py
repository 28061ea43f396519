"""Refines only the answers whose intervals leave the question open (Ré, Dalvi and Suciu, ICDE 2007)."""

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
from lineagec.frontends.analysis.bounds.anytime import Watch, bounds, refinement_of, shortfall
from lineagec.frontends.analysis.bounds.refinement import Refinement
from lineagec.frontends.analysis.bounds.results import Bounds
from lineagec.frontends.inputs.sources import lineage_of

from .question import Question
from .ranking import best_first, contenders, entangled, leaders, slack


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
        return select(lineage, Question(everyone, rank_only, above, epsilon, relative, delta, seed), watch)


def select(lineage: Lineage, question: Question, watch: Watch | None = None) -> Bounds:
    """Answer any question over lineage."""
    if not question.selective:
        epsilon, delta, seed = question.epsilon or 0, question.delta, question.seed
        return bounds(lineage, epsilon, relative=question.relative, delta=delta, seed=seed, watch=watch)
    refinement = refinement_of(lineage, question.delta, question.seed)
    try:
        refinement.start(few_wanted=question.top is not None and 4 * question.top < len(refinement.exact))
        while True:
            if watch is not None:
                watch(refinement.result())
            chosen, undecided, imprecise = _standing(refinement, question)
            if not (undecided | imprecise).any():
                break
            report("ranking", len(refinement.exact) - int((undecided | imprecise).sum()), len(refinement.exact))
            if question.exact and not undecided.any():
                refinement.finish(chosen[imprecise])
            else:
                refinement.step(chosen[undecided if undecided.any() else imprecise])
    except (TimeoutError, MemoryError) as error:
        chosen, undecided, imprecise = _standing(refinement, question)
        less = f"{option('rank_only')} or {option('epsilon')}" if question.exact else f"a larger {option('epsilon')}"
        raise shortfall(error, refinement, chosen[undecided | imprecise], "unfinished", less) from None
    if question.ordered:
        lower, upper = (ends[chosen] for ends in refinement.logs())
        middle = np.where(refinement.exact[chosen], lower, np.logaddexp(lower, upper) - np.log(2))
        chosen = chosen[best_first(middle, refinement.lineage.answers.take(chosen), question.top)]
    return replace(refinement.result(chosen), exact_values_asked=question.exact)


def select_known(answers: Names, probability: Scaled, question: Question) -> Bounds:
    """Answer a question from exact probabilities."""
    logs = probability.log
    chosen = contenders(logs, logs, question.top, question.threshold)
    if question.selective and question.ordered:
        chosen = chosen[best_first(logs[chosen], answers.take(chosen), question.top)]
    values = probability[chosen]
    return Bounds(answers.take(chosen), chosen, values, values, np.ones(len(chosen), bool), None, question.exact)


def _standing(refinement: Refinement, question: Question) -> tuple[Ints, Bools, Bools]:
    """The answers that may still be chosen, and two masks over them.

    The first marks those that need work before the choice is proven, and the second those whose values are too rough.
    """
    lower, upper = refinement.logs()
    threshold = question.threshold
    chosen = contenders(lower, upper, question.top, threshold)
    if question.top is not None and not refinement.exact[chosen].all():
        chosen = chosen[leaders(refinement.family(chosen), refinement.multiplier[chosen], question.top)]
    lower, upper, exact = lower[chosen], upper[chosen], refinement.exact[chosen]
    if exact.all():
        return chosen, ~exact, ~exact

    undecided = np.zeros(len(chosen), bool) if threshold is None else lower <= threshold + slack(threshold)
    # Exact values will give the order of the winners, so then only the choice among them needs proof.
    if question.ordered and (not question.exact or len(chosen) > (question.top or 0)):
        undecided |= entangled(lower, upper, refinement.family(chosen))
    precise = exact if question.exact else np.ones(len(chosen), bool)
    if question.epsilon is not None:
        precise = refinement.within(question.epsilon, question.relative)[chosen]
        undecided &= question.rank_only | ~precise
    return chosen, undecided & ~exact, ~precise
