"""Intervals that tighten until they are narrow enough, or time is up."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import suppress
from numbers import Integral, Real
from typing import Any, Unpack

import numpy as np

from lineagec.compiler.errors import BudgetError, Error
from lineagec.compiler.limits import LimitOptions, limited, overtime, remedy, resource
from lineagec.compiler.model.lineage import Lineage
from lineagec.compiler.model.literals import Ints, as_ints
from lineagec.compiler.options import option, phrase
from lineagec.compiler.progress import report
from lineagec.frontends.inputs import lineage_of

from .partial import Sampling
from .refinement import Refinement
from .results import Bounds, BoundsError, interval_text

Watch = Callable[[Bounds], object]

_LISTED = 10  # A message shows the bounds of this many answers, which fit on a screen.
# Bounds for a message are made after the budget has run out, so they get part of the second that a timeout may be
# missed by. The steps grow by half each time, and end easy cases before that time is up.
_SECONDS_FOR_A_MESSAGE, _STEPS_FOR_A_MESSAGE = 0.3, 14


def bounds(
    lineage: Any,
    epsilon: float | None = None,
    *,
    relative: bool = False,
    delta: float | None = None,
    seed: int = 0,
    given: Iterable[object] | str = (),
    watch: Watch | None = None,
    **limits: Unpack[LimitOptions],
) -> Bounds:
    """An interval around each answer's probability, at most 2 * epsilon wide, or that times the value if `relative`.

    With `delta`, sampling may be used, and the intervals all hold with probability 1 - delta. Without `epsilon`, they
    tighten until they are exact or the budget runs out. `watch` is called with the intervals as they tighten.
    """
    check_accuracy(epsilon, relative, delta, seed)
    with limited("bounding", **limits):
        refinement = refinement_of(lineage_of(lineage, given), delta, seed)

        def pending() -> Ints:
            return as_ints(np.flatnonzero(~refinement.within(epsilon or 0, relative)))

        try:
            refinement.settle_components(None if relative else epsilon)
            refinement.start()
            while True:
                if watch is not None:
                    watch(refinement.result())
                if not len(answers := pending()):
                    break
                report("bounding", len(refinement.exact) - len(answers), len(refinement.exact))
                refinement.step(answers)
        except (TimeoutError, MemoryError) as error:
            if epsilon is not None and len(pending()):
                failure = shortfall(error, refinement, pending(), "too wide", f"a larger {option('epsilon')}")
                failure.table = refinement.result().table()
                raise failure from None
        return refinement.result()


def quick_bounds(lineage: Lineage) -> Bounds:
    """The bounds that a moment's work gives, for answers whose budget has run out."""
    refinement = refinement_of(lineage)
    with suppress(BudgetError), overtime(_SECONDS_FOR_A_MESSAGE):
        for _ in range(_STEPS_FOR_A_MESSAGE):
            if not refinement.exact.all():
                refinement.step(as_ints(np.flatnonzero(~refinement.exact)), compiling=False)
    return refinement.result()


def with_bounds(error: BudgetError, lineage: Lineage) -> BudgetError:
    """Add to the error of an exact run the bounds of its first unfinished answers, and the options that would help."""
    if lineage.tuples.scale is None and len(error.unfinished) and error.bounds is None:
        error.bounds = quick_bounds(lineage.take(lineage.answers.positions(error.unfinished[:_LISTED])))
        calls = phrase(python="lc.top or db.query", command_line="`lineagec eval` or `run`")
        epsilon, delta, top, rank_only, above = map(option, ("epsilon", "delta", "top", "rank_only", "above"))
        advice = (
            f"You can also ask {calls} for less: guaranteed bounds with {epsilon} (add {delta} "
            f"to allow sampling), or the best answers with {top} and {rank_only}, or {above}."
        )
        error.args = (f"{error}\n{_listing(error.bounds, len(error.unfinished))}\n{advice}",)
    return error


def check_accuracy(epsilon: float | None, relative: bool, delta: float | None, seed: int) -> None:
    if epsilon is not None and not (isinstance(epsilon, Real) and 0 <= epsilon < np.inf):
        raise Error(f"epsilon must be a number from 0 up, such as 0.01, not {epsilon!r}")
    if relative and epsilon is None:
        raise Error("relative scales epsilon by the value; give epsilon too")
    if delta is not None and not (isinstance(delta, Real) and 1e-250 < delta < 1):
        raise Error(f"delta is the chance that sampling errs, above 0 and below 1, such as 0.001, not {delta!r}")
    if not isinstance(seed, Integral) or seed < 0:
        raise Error(f"seed must be a whole number from 0 up, not {seed!r}")


def refinement_of(lineage: Lineage, delta: float | None = None, seed: int = 0) -> Refinement:
    sampling = None if delta is None else Sampling(delta, int(seed))
    return Refinement(lineage, sampling)


def shortfall(cause: Exception, refinement: Refinement, answers: Ints, state: str, less: str) -> BoundsError:
    """The error for answers that are still in some `state`. `less` names the options that ask for less."""
    lacking, reached = resource(cause), refinement.result()
    headline = f"{lacking} ran out with {len(answers):,} of {len(reached):,} answers {state}"
    listing = _listing(refinement.result(answers[:_LISTED]), len(answers))
    sampling = "" if reached.delta else f"; {option('delta')} allows sampling"
    advice = f"Either {remedy(lacking)}, or settle for {less}{sampling}."
    error = BoundsError(f"{headline}\n{listing}\n{advice}", reached.answers.take(answers), resource=lacking)
    error.bounds = reached
    return error


def _listing(reached: Bounds, total: int) -> str:
    rows = zip(reached.answers, reached.lower.tolist(), reached.upper.tolist(), strict=True)
    lines = [f"  {name}: {interval_text(low, high)}" for name, low, high in rows]
    more = [f"  and {total - len(lines):,} more"] if total > len(lines) else []
    return "\n".join(["The bounds reached:", *lines, *more])
