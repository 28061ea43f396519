"""Chooses the grounder: our own wherever it can, and ProbLog's engine for what only that can take."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from numpy.typing import ArrayLike

from lineagec.compiler.errors import BudgetError, Error
from lineagec.compiler.limits import current, limited
from lineagec.compiler.model.literals import Floats, Ints
from lineagec.frontends.ground import Grounding, ground as ground_in_sql
from lineagec.frontends.language import (
    QUOTED_OR_COMMENT,
    Asked,
    GrowsTooLarge,
    Mark,
    MayNeedProlog,
    NeedsProlog,
    Program,
    Target,
    Variable,
    marks_of,
)
from lineagec.frontends.store import Store

from .importing import EXTRA, is_installed, running_problog

# A program that may simply be wrong gets a *trial* by ProbLog, unless its tables have more rows than this. One that
# seemed endless gets a lower limit on its recursions. ProbLog reaches either in about a second, so errors stay quick.
_ROWS_IN_A_TRIAL, _ATOMS_IN_A_TRIAL = 10_000, 1_000
_DATE = re.compile(rf"{QUOTED_OR_COMMENT}|(\b\d{{4}}-\d\d-\d\d\b)", re.DOTALL)


def why_prolog(program: Program, goal: Asked) -> MayNeedProlog | None:
    """What our own parser could not read in the program or the goal, if anything."""
    return program.unread or (goal.unread if isinstance(goal, Target) else None)


def check_syntax(program: Program) -> None:
    """Raise an error if neither our parser nor ProbLog's can read the program."""
    if (reason := program.unread) is not None:
        _require_problog(reason)
        with running_problog():
            from .engine import translating_errors
            from .grounder import load

            try:
                with translating_errors():
                    load(program)
            except Error as error:
                raise _better_of(reason, error) from None


def ground(program: Program, store: Store, goal: Asked = None, **options: Any) -> Grounding:
    """Ground as `ground.pipeline.ground` does, with the same options, by whichever grounder can."""
    is_parsed = (reason := why_prolog(program, goal)) is None
    if reason is None:
        try:
            return ground_in_sql(program, store, goal, **options)
        except MayNeedProlog as error:
            reason = error.detached()
    is_trial = is_parsed and not isinstance(reason, NeedsProlog)
    obstacle = _obstacle(goal, options)
    if is_trial and (obstacle or not _is_worth_a_trial(program, store, goal)):
        raise Error(str(reason))
    if obstacle:
        raise Error(f"{reason}; {obstacle} cannot be used with a program that needs Prolog")
    _require_problog(reason)
    most = min(current().max_atoms or _ATOMS_IN_A_TRIAL, _ATOMS_IN_A_TRIAL)
    try:
        with limited("grounding", max_atoms=most if isinstance(reason, GrowsTooLarge) else None):
            return _by_problog(program, store, goal, reason, is_trial, options.get("among"), options.get("start"))
    except BudgetError:
        raise
    except Error as error:
        raise (error if program.unread else _better_of(reason, error)) from None


def _by_problog(
    program: Program,
    store: Store,
    goal: Asked,
    reason: MayNeedProlog,
    is_trial: bool,
    among: Mapping[Variable, ArrayLike] | None,
    start: float | None,
) -> Grounding:
    with running_problog():
        from .grounder import grounder

        with grounder(program, store) as engine:
            grounding = engine.ground(goal, among, start, str(reason))
    if is_trial and engine.has_open_answers:  # The rule was unsafe after all.
        raise reason
    return grounding


def ground_decisions(program: Program, store: Store) -> tuple[Grounding, Floats, Ints]:
    """The lineage of the program's utilities, their amounts, and which decisions are alternatives to each other."""
    _require_problog(NeedsProlog("decisions and utilities need Prolog"))
    with limited("grounding"), running_problog():
        from .grounder import grounder

        with grounder(program, store) as engine:
            return engine.ground_decisions()


def learnable_marks(program: Program, grounding: Grounding) -> list[Mark]:
    """The t(...) marks of the program, with the places that the grounder of this grounding gives them."""
    if grounding.why_prolog is None:
        return marks_of(program.listing, program.statements)
    with running_problog():
        from .grounder import load

        return list(load(program)[1].marks.values())


def _obstacle(goal: Asked, options: Mapping[str, Any]) -> str | None:
    if options.get("timing"):
        return "a question about time"
    return "SQL" if options.get("probes") or (isinstance(goal, Target) and not goal.is_written) else None


def _is_worth_a_trial(program: Program, store: Store, goal: Asked) -> bool:
    """A date would silently mean a subtraction to ProbLog."""
    texts = [source.text for source in program.sources] + (
        [goal.text] if isinstance(goal, Target) else list(goal or ())
    )
    words = {word for text in texts for word in re.findall(r"\w+", text)}
    rows = sum(relation.row_count for name, relation in store.relations.items() if name in words)
    return rows <= _ROWS_IN_A_TRIAL and not any(any(_DATE.findall(text)) for text in texts)


def _require_problog(reason: MayNeedProlog) -> None:
    if not is_installed():
        raise Error(f"{reason}; install {EXTRA}" if isinstance(reason, NeedsProlog) else str(reason)) from None


def _better_of(ours: MayNeedProlog, theirs: Error) -> Error:
    return theirs if isinstance(ours, NeedsProlog) else Error(str(ours))
