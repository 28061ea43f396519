"""Intervals that tighten until they are narrow enough, or time is up."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import suppress
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from numbers import Integral, Real
from typing import Any

import numpy as np

from lineagec.compiler.errors import BudgetError, Error
from lineagec.compiler.limits import make_budget, thread_count
from lineagec.compiler.model.lineage import Lineage
from lineagec.compiler.model.literals import Ints, as_ints
from lineagec.compiler.progress import report
from lineagec.frontends.inputs.sources import lineage_of

from .partial import Sampling
from .refinement import Refinement
from .results import Bounds, BoundsError

Watch = Callable[[Bounds], object]

_LISTED = 10
_SECONDS_FOR_A_MESSAGE = 0.5
_MEMORY_FOR_A_MESSAGE = "200MB"
_STEPS_FOR_A_MESSAGE = 14
_OPTIONS = (
    "For guaranteed bounds, use --epsilon E, and add --delta D to allow sampling. For the best answers, use --top K "
    "--rank-only, or --above P. In Python these are lc.bounds and lc.top."
)


def bounds(
    lineage: Any,
    epsilon: float | None = None,
    *,
    relative: bool = False,
    delta: float | None = None,
    seed: int = 0,
    given: Iterable[object] | str = (),
    watch: Watch | None = None,
    threads: int | None = None,
    timeout: float | None = None,
    memory: int | str | None = None,
) -> Bounds:
    """An interval around each answer's probability, at most 2 * epsilon wide, or that times the value if `relative`.

    With `delta`, sampling may be used, and the intervals all hold with probability 1 - delta. Without `epsilon`, they
    tighten until they are exact or the budget runs out. `watch` is called with the intervals as they tighten.
    """
    check_accuracy(epsilon, relative, delta, seed)
    refinement = refinement_of(lineage, given, delta, seed, threads, timeout, memory)

    def pending() -> Ints:
        return as_ints(np.flatnonzero(~refinement.within(epsilon or 0, relative)))

    try:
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
            raise shortfall(error, refinement, pending(), "too wide", "Allow more, or a larger --epsilon") from None
    return refinement.result()


def with_bounds(error: BudgetError, lineage: Lineage, given: Iterable[object] | str = ()) -> BudgetError:
    """The error of an exact run, with bounds for its first unfinished answers and the options that would finish."""
    if lineage.tuples.scale is not None or not len(error.unfinished) or _OPTIONS in str(error):
        return error
    first = lineage.given(given).take(lineage.answers.positions(error.unfinished[:_LISTED]))
    refinement = Refinement(first, None, 1, make_budget(_SECONDS_FOR_A_MESSAGE, _MEMORY_FOR_A_MESSAGE))
    with suppress(TimeoutError, MemoryError):
        for _ in range(_STEPS_FOR_A_MESSAGE):
            if not refinement.exact.all():
                refinement.step(as_ints(np.flatnonzero(~refinement.exact)), compiling=False)
    listing = _listing(refinement.result(), len(error.unfinished))
    return BudgetError(f"{error}\n{listing}\n{_OPTIONS}", error.unfinished, error.circuit)


def check_accuracy(epsilon: float | None, relative: bool, delta: float | None, seed: int) -> None:
    if epsilon is not None and not (isinstance(epsilon, Real) and 0 <= epsilon < np.inf):
        raise Error(f"epsilon must be a number from 0 up, such as 0.01, not {epsilon!r}")
    if relative and epsilon is None:
        raise Error("relative scales epsilon by the value; give epsilon too")
    if delta is not None and not (isinstance(delta, Real) and 1e-250 < delta < 1):
        raise Error(f"delta is the chance that sampling errs, above 0 and below 1, such as 0.001, not {delta!r}")
    if not isinstance(seed, Integral) or seed < 0:
        raise Error(f"seed must be a whole number from 0 up, not {seed!r}")


def refinement_of(
    lineage: Lineage,
    given: Iterable[object] | str,
    delta: float | None,
    seed: int,
    threads: int | None,
    timeout: float | None,
    memory: int | str | None,
) -> Refinement:
    sampling = None if delta is None else Sampling(delta, int(seed))
    return Refinement(lineage_of(lineage, given), sampling, thread_count(threads), make_budget(timeout, memory))


def shortfall(cause: Exception, refinement: Refinement, answers: Ints, state: str, remedy: str) -> BoundsError:
    resource = "time" if isinstance(cause, TimeoutError) else "memory"
    reached = refinement.result()
    headline = f"{resource} ran out with {len(answers):,} of {len(reached):,} answers {state}"
    listing = _listing(refinement.result(answers[:_LISTED]), len(answers))
    sampling = "" if reached.delta else "; --delta D allows sampling"
    return BoundsError(f"{headline}\n{listing}\n{remedy}{sampling}.", reached.answers.take(answers), reached)


def _listing(reached: Bounds, total: int) -> str:
    down, up = (Context(6, rounding).create_decimal for rounding in (ROUND_FLOOR, ROUND_CEILING))
    rows = zip(reached.answers, reached.lower.tolist(), reached.upper.tolist(), strict=True)
    lines = [f"  {name}: from {float(down(repr(low))):g} to {float(up(repr(high))):g}" for name, low, high in rows]
    more = [f"  and {total - len(lines):,} more"] if total > len(lines) else []
    return "\n".join(["The bounds reached:", *lines, *more])
