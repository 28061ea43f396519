"""Finds the best answers while grounding few of them (Dylla, Miliaraki and Theobald, ICDE 2013).

The *bar* is a probability that every wanted answer reaches. Grounding the most promising candidates raises it, and
expanding a sub-goal lowers their bounds. The search ends when every candidate that reaches the bar is grounded.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from lineagec.compiler.errors import BudgetError, Error, ImpossibleError
from lineagec.compiler.limits import limited
from lineagec.compiler.model.literals import Column, Floats, Ints, as_ints
from lineagec.compiler.model.scaled import Scaled
from lineagec.compiler.progress import report
from lineagec.frontends.analysis.bounds import Refinement
from lineagec.frontends.analysis.topk import Selection, contenders, select
from lineagec.frontends.ground import Grounding, Workspace
from lineagec.frontends.language import ALWAYS, And, Asked, Definitions, Query, Target, Variable
from lineagec.frontends.store import Store

from ..answers import Answers, Reading
from ..deferred import Deferred, grounded_later
from .candidates import Candidates, Start, start_of
from .ceilings import Ceilings
from .relaxation import Node, relax
from .shared_factor import any_answer, split_common, witnesses

# Fewer rows are all grounded in the time that the statements of pruning would take. The value is an estimate.
WORTHWHILE_ROWS = 100_000
# The candidates that are grounded first, and the factor by which later batches grow. Each batch has the fixed cost of a
# grounding, and a larger one grounds more answers in vain. These and the next two values are estimates.
FIRST_BATCH = 32
_GROWTH = 8
# Grounding this share of a table's candidates takes about as long as the scan that any grounding needs.
_SHARE_IN_A_SCAN = 1 / 400
# The rounds of refinement for the lower bounds that set the bar. More raise the bar, and take longer.
_STEPS_FOR_A_BAR = 3
# A factor this near to 1 counts as certain, since rounding keeps a long sum from coming nearer.
_CERTAIN = 1 - 1e-14

Bindings = Mapping[Variable, Column]


class Pruner:
    """`grounder` grounds a goal, perhaps `among` some bindings of its variables."""

    def __init__(
        self,
        definitions: Definitions,
        store: Store,
        grounder: Callable[..., Grounding],
        selection: Selection,
    ) -> None:
        self._definitions, self._store, self._grounder = definitions, store, grounder
        self._selection = selection
        self._in_bounds, self._in_lineage = 0, dict[str, Ints]()

    def run(self, goal: Asked) -> Answers | None:
        """None if pruning cannot help, and everything is to be grounded."""
        if (asked := _large(self._definitions, goal)) is None:
            return None
        space = Workspace(self._store.connection)
        try:
            with limited("pruning"), space.within_limits():
                found = self._narrow(asked, space)
        except (BudgetError, ImpossibleError):
            raise
        except Error:  # Plain grounding then either succeeds, or reports the error in the user's own terms.
            return None
        if found is None:
            return None
        answers = self._finish(asked, *found)
        answers.reading = self._reading(asked)
        return answers

    def _narrow(self, asked: Target, space: Workspace) -> tuple[Grounding, Bindings | None, float | None] | None:
        """A grounding that has all the wanted answers, and the bindings to which it was restricted.

        If a common factor was left out of it, the third value is a lower bound on that factor.
        """
        own, least = asked, None
        if parts := split_common(self._definitions, asked):
            least = self._least(parts[1], asked, space) or None  # a factor that may be 0 may make all answers tie
            own = asked if least is None else replace(asked, goal=parts[0])
        if found := self._prune(own, space):
            return *found, least
        return (self._ground(own, None), None, least) if self._suffices(least) else None

    def _suffices(self, least: float | None) -> bool:
        """Whether this lower bound on a common factor settles the selection. At 1, the rest of it cannot matter."""
        selection = self._selection
        order_alone = selection.rank_only and selection.above is None and selection.epsilon is None
        return least is not None and (least >= _CERTAIN or (order_alone and least > 0))

    def _least(self, common: And, asked: Target, space: Workspace) -> float:
        least = 0.0
        for share, among in witnesses(self._definitions, space, common, asked):
            grounding = self._ground(share, among)
            (least,) = self._lower_bounds(replace(grounding, lineage=any_answer(grounding.lineage)), 1)
            if self._suffices(least):
                break
        if not least:
            (least,) = self._lower_bounds(self._ground(asked.asking(common, ()), None), 1)
        return least

    def _prune(self, asked: Target, space: Workspace) -> tuple[Grounding, Bindings] | None:
        top, above = self._selection.top, self._selection.above
        relaxed, ceilings, start = _start(self._definitions, asked, space)
        if start is None or (top is None and above is None):
            return None
        candidates = Candidates(space, relaxed, start, ceilings)
        bar, grounded, found = above or 0.0, np.zeros(len(candidates.most), bool), None
        batch = max(FIRST_BATCH, 2 * (top or 0))
        if start.in_order:  # Any grounding scans the table, so a small batch would save nothing.
            batch = max(_GROWTH * batch, int(_SHARE_IN_A_SCAN * len(grounded)))
        few = _GROWTH * batch
        while True:
            alive = candidates.most >= bar
            waiting = as_ints(np.flatnonzero(alive & ~grounded))
            report("pruning", len(alive) - len(waiting), len(alive))
            if found and not len(waiting):
                self._in_bounds = candidates.rows_read(bar)
                return found
            # Grounding more of an ordered list raises the bar, and costs much less than tightening all the bounds.
            probing = top and (not found or (start.in_order and batch <= few and len(waiting) > 2 * batch))
            if not probing and len(waiting) > few and candidates.expand(alive):
                continue
            if top and len(waiting) > max(batch, few * (not probing)):
                waiting = _best(candidates.most, waiting, batch)
            grounded[waiting], batch = True, batch * _GROWTH
            chosen = as_ints(np.flatnonzero(alive & grounded))
            if candidates.incomplete[chosen].any() or len(chosen) > max(len(alive) // 2, _GROWTH * FIRST_BATCH):
                return None
            among = candidates.values(chosen)
            found = self._ground(asked, among), among
            if top and len(found[0].lineage.roots) >= top:
                bar = max(bar, np.partition(self._lower_bounds(found[0], top), -top)[-top])

    def _lower_bounds(self, grounding: Grounding, top: int) -> Floats:
        """Lower bounds on the answers, after a fixed effort that is spent on the `top` likeliest."""
        with grounding.explaining_clashes():
            refinement = Refinement(grounding.lineage)
            refinement.start()
            for _ in range(_STEPS_FOR_A_BAR):
                best = contenders(*refinement.logs(), top, None)
                if len(rough := best[~refinement.exact[best]]):
                    refinement.step(rough)
        return refinement.result().lower

    def _finish(self, asked: Target, grounding: Grounding, among: Bindings | None, least: float | None) -> Answers:
        if least is not None and not self._suffices(least):
            grounding, least = self._ground(asked, among), None
        with grounding.explaining_clashes():
            bounds = select(grounding.lineage, self._selection)
        if least is None:
            return Answers.chosen(grounding, bounds)
        factor = Scaled(*(np.full(len(bounds), part) for part in np.frexp(least)))
        bounds = replace(bounds, scaled_lower=bounds.scaled_lower * factor)
        whole = grounded_later(self._store, bounds.answers, lambda: self._grounder(asked, among=among))
        return Deferred(Answers.chosen(grounding, bounds).columns, whole)

    def _ground(self, asked: Target, among: Bindings | None) -> Grounding:
        grounding = self._grounder(asked, among=among)
        for leaves in grounding.leaves:
            if leaves.table is not None:
                earlier = self._in_lineage.get(leaves.table)
                self._in_lineage[leaves.table] = leaves.ids if earlier is None else np.union1d(earlier, leaves.ids)
        return grounding

    def _reading(self, asked: Target) -> Reading:
        definitions = self._definitions
        sources = definitions.sources(asked.goal, *definitions.forbidden) & definitions.tables.keys()
        rows = sum(definitions.tables[predicate].row_count for predicate in sources)
        return Reading(min(self._in_bounds + sum(map(len, self._in_lineage.values())), rows), rows)


def prunes(definitions: Definitions, store: Store, goal: Asked) -> bool:
    """Whether a search would bound the answers before it grounds them."""
    if (asked := _large(definitions, goal)) is None:
        return False
    parts = split_common(definitions, asked)
    own = replace(asked, goal=parts[0]) if parts else asked
    return _start(definitions, own, Workspace(store.connection))[2] is not None


def _start(definitions: Definitions, target: Target, space: Workspace) -> tuple[Node, Ceilings, Start | None]:
    relaxed, ceilings = relax(definitions, target.goal), Ceilings(space, target.place)
    recursive = any(map(definitions.is_recursive, definitions.reached(target.goal)))
    return relaxed, ceilings, start_of(relaxed, target.shown, ceilings, recursive)


def _large(definitions: Definitions, goal: Asked) -> Target | None:
    """The one goal that is asked, if it has variables and pruning may repay its cost."""
    queries = [statement for statement in definitions.statements if isinstance(statement, Query)]
    alone = len(queries) == 1 and queries[0].body == ALWAYS and not (queries[0].negated or definitions.listing.queries)
    if not (isinstance(goal, Target) or (goal is None and alone)) or definitions.obstacle:
        return None
    (asked,) = definitions.targets(goal)
    if not asked.shown:
        return None
    tables = definitions.reached(asked.goal) & definitions.tables.keys()
    return asked if sum(definitions.tables[predicate].row_count for predicate in tables) >= WORTHWHILE_ROWS else None


def _best(bounds: Floats, positions: Ints, count: int) -> Ints:
    return as_ints(positions[np.argpartition(-bounds[positions], count)[:count]])
