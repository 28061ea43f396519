"""What is known of a query before it runs: whether it is safe, why, and how it will be answered."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from textwrap import fill
from typing import Literal

from lineagec.compiler.errors import BudgetError, Error
from lineagec.compiler.evaluate.circuit import Circuit
from lineagec.frontends.ground import Grounding
from lineagec.frontends.language import Asked, Definitions, Target
from lineagec.frontends.store import Store

from .combining import Lifting
from .queries import Outside, Subgoal
from .safety import classify
from .steps import NoPartition, Step, plan_parts, splits_of
from .unfolding import conjunctions_of

# Each query is analysed by itself, so with more of them the analysis would cost more than lifting is likely to save.
# The value is an estimate.
_MAX_TARGETS = 64


@dataclass(frozen=True, repr=False)
class Plan:
    """A `safe` query takes polynomial time on every database, and a `#P-hard` one does not, unless P = #P.

    `outside` is a query that the dichotomy for unions of conjunctive queries does not cover.
    """

    query: str
    verdict: Literal["safe", "#P-hard", "outside"]
    reason: str
    method: str

    def __repr__(self) -> str:
        verdict = "outside the decidable class" if self.verdict == "outside" else self.verdict
        lines = (f"  why:    {self.reason}", f"  method: {self.method}")
        return "\n".join([f"{self.query}: {verdict}", *(fill(each, 110, subsequent_indent=" " * 10) for each in lines)])


def plans_of(definitions: Definitions, store: Store, goal: Asked, pruned: bool) -> list[Plan]:
    """The plan of each goal that is asked. `pruned` says whether goals that are not lifted will be pruned."""
    steps = {target.text: step for target, step in _steps(definitions, store, goal)}
    usual = "prune by upper bounds, then ground and compile what is left" if pruned else "ground and compile"
    plans = []
    for target in definitions.targets(goal):
        method = usual
        if step := steps.get(target.text):
            parts = sum(len(split.parts) for split in splits_of(step))
            method = f"lifted: compile {parts} easy parts, and add those that exclude each other"
        try:
            conjunctions = conjunctions_of(definitions, target)
            safe, reason = classify(conjunctions)
            if safe and not step and not _is_easy(conjunctions):
                method += "; it could not be lifted, so the time may not be polynomial"
            plans.append(Plan(target.text, "safe" if safe else "#P-hard", reason, method))
        except Outside as why:
            plans.append(Plan(target.text, "outside", str(why), method))
    return plans


def ground_lifted(
    definitions: Definitions,
    store: Store,
    grounder: Callable[..., Grounding],
    goal: Asked,
) -> tuple[Grounding, Callable[[], Circuit]] | None:
    """The grounding and the function that compiles it, or None if nothing that is asked gains from being lifted."""
    if not (plans := _steps(definitions, store, goal)):
        return None
    lifting = Lifting(definitions, plans)
    try:
        grounding = grounder(goal, program=lifting.program, probes=lifting.probes)
    except BudgetError:
        raise
    except Error:  # Plain grounding then either succeeds, or reports the error in the user's own terms.
        return None
    return replace(grounding, probed=()), partial(lifting.compile, grounding)


def _steps(definitions: Definitions, store: Store, goal: Asked) -> list[tuple[Target, Step]]:
    asked = definitions.program.listing.queries if goal is None else [goal] if isinstance(goal, Target) else goal
    if definitions.obstacle or len(asked) > _MAX_TARGETS:
        return []
    steps = [(target, _step(definitions, store, target)) for target in definitions.targets(goal)]
    return [(target, step) for target, step in steps if step is not None]


def _step(definitions: Definitions, store: Store, target: Target) -> Step | None:
    with suppress(Outside, NoPartition):
        step = plan_parts(conjunctions_of(definitions, target))
        if step is not None and not _has_missing_values(definitions, store, target):
            return step
    return None


def _is_easy(conjunctions: list[list[Subgoal]]) -> bool:
    with suppress(Outside, NoPartition):
        return plan_parts(conjunctions) is None
    return False


def _has_missing_values(definitions: Definitions, store: Store, target: Target) -> bool:
    """Whether a table of the goal has an empty cell.

    Such a value does not equal itself, which breaks the implications between queries that a plan relies on.
    """
    tests = ["false"]
    for predicate in definitions.reached(target.goal) & definitions.tables.keys():
        table = definitions.tables[predicate]
        missing = " OR ".join(["false", *(f"a{position} IS NULL" for position in range(table.arity))])
        tests.append(f"EXISTS (FROM {table.table} WHERE {missing})")
    with store.connection.cursor() as cursor:
        return any(cursor.execute(f"SELECT {', '.join(tests)}").fetchall()[0])
