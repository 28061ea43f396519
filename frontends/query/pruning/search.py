"""Finds the best answers while grounding few of them (Dylla, Miliaraki and Theobald, ICDE 2013).

The *bar* is a probability that every wanted answer reaches. Grounding the most promising candidates raises it, and
expanding a sub-goal lowers their bounds. The search ends when every candidate that reaches the bar is grounded.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from lineagec.compiler.errors import BudgetError, Error, ImpossibleError
from lineagec.compiler.limits import make_budget
from lineagec.compiler.model.lineage import Lineage
from lineagec.compiler.model.literals import Floats, Ints, as_ints
from lineagec.compiler.model.scaled import Scaled
from lineagec.compiler.progress import report
from lineagec.frontends.analysis.bounds import Bounds
from lineagec.frontends.analysis.bounds.refinement import Refinement
from lineagec.frontends.analysis.topk import Question
from lineagec.frontends.analysis.topk.ranking import contenders
from lineagec.frontends.ground.grounding import Grounding
from lineagec.frontends.ground.workspace import Workspace
from lineagec.frontends.language.syntax import And
from lineagec.frontends.query.answers import Answers, Reading
from lineagec.frontends.query.lifted.definitions import Definitions, Target
from lineagec.frontends.store import Store
from lineagec.kernels.base.budget import Budget

from .asking import Asked, Bindings, Grounder, asked_for
from .candidates import Candidates, Start, start_of
from .ceilings import Ceilings
from .factors import any_answer, split_common, witnesses
from .relaxation import Node, relax
from .results import Ranked

WORTHWHILE_ROWS = 100_000  # fewer rows are grounded in the time that a few more statements take
FIRST_BATCH = 32
_GROWTH = 8
_SHARE_IN_A_SCAN = 1 / 400
_STEPS_FOR_A_BAR = 3
_CERTAIN = 1 - 1e-14  # as near to 1 as rounding lets a long sum come


class Search:
    """`choose` answers the question over some lineage."""

    def __init__(
        self,
        definitions: Definitions,
        store: Store,
        grounder: Grounder,
        question: Question,
        choose: Callable[[Lineage], Bounds],
        threads: int,
        budget: Budget,
    ) -> None:
        self._definitions, self._store, self._grounder = definitions, store, grounder
        self._question, self._choose, self._threads, self._budget = question, choose, threads, budget
        self._in_bounds, self._in_lineage = 0, dict[str, Ints]()

    def run(self, goal: str | Sequence[str] | None) -> Answers | None:
        """None if pruning cannot help, and everything is to be grounded."""
        if (asked := _large(self._definitions, goal)) is None:
            return None
        space = Workspace(self._store.connection, self._budget)
        try:
            with space.within_budget():
                found = self._narrow(asked, space)
        except (BudgetError, ImpossibleError):
            raise
        except (TimeoutError, MemoryError) as error:
            shortage = "time" if isinstance(error, TimeoutError) else "memory"
            raise BudgetError(f"{shortage} ran out while pruning; allow more, or bind more arguments") from None
        except Error:  # the goal as it was written either works, or gives the error in the user's own terms
            return None
        if found is None:
            return None
        answers = self._finish(asked, *found)
        answers.reading = self._reading(asked)
        return answers

    def _narrow(self, asked: Asked, space: Workspace) -> tuple[Grounding, Bindings | None, float | None] | None:
        """A grounding with all the wanted answers, and its bindings. If it lacks a common factor, the least that is."""
        own, least = asked, None
        if parts := split_common(self._definitions, asked.target):
            least = self._least(parts[1], asked, space) or None  # a factor that may be 0 may make all answers tie
            own = asked if least is None else asked.with_body(parts[0])
        if found := self._prune(own, space):
            return *found, least
        return (self._ground(own, None), None, least) if self._suffices(least) else None

    def _suffices(self, least: float | None) -> bool:
        """Whether this lower bound on a common factor answers the question. At 1, the rest of it cannot matter."""
        question = self._question
        order_alone = question.rank_only and question.above is None and question.epsilon is None
        return least is not None and (least >= _CERTAIN or (order_alone and least > 0))

    def _least(self, common: And, asked: Asked, space: Workspace) -> float:
        least = 0.0
        for share, among in witnesses(self._definitions, space, common, asked.target):
            grounding = self._ground(share, among)
            (least,) = self._lower_bounds(replace(grounding, lineage=any_answer(grounding.lineage)), 1)
            if self._suffices(least):
                break
        if not least:
            (least,) = self._lower_bounds(self._ground(asked_for(asked.program, common, (), asked.target), None), 1)
        return least

    def _prune(self, asked: Asked, space: Workspace) -> tuple[Grounding, Bindings] | None:
        top, above = self._question.top, self._question.above
        relaxed, ceilings, start = _start(self._definitions, asked.target, space)
        if start is None or (top is None and above is None):
            return None
        candidates = Candidates(space, relaxed, start, ceilings)
        bar, grounded, found = above or 0.0, np.zeros(len(candidates.most), bool), None
        batch = max(FIRST_BATCH, 2 * (top or 0))
        if start.in_order:  # its first candidates are of ordinary size, and a few cost no less than a scan
            batch = max(_GROWTH * batch, int(_SHARE_IN_A_SCAN * len(grounded)))
        few = _GROWTH * batch
        while True:
            alive = candidates.most >= bar
            waiting = as_ints(np.flatnonzero(alive & ~grounded))
            report("pruning", len(alive) - len(waiting), len(alive))
            if found and not len(waiting):
                self._in_bounds = candidates.rows_read(bar)
                return found
            # Further down an ordered list the bar rises, for much less than it costs to bound all that is waiting.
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
        """With a fixed effort, spent on the best answers."""
        with grounding.explaining_clashes():
            refinement = Refinement(grounding.lineage, None, self._threads, self._budget)
            refinement.start()
            for _ in range(_STEPS_FOR_A_BAR):
                best = contenders(*refinement.logs(), top, None)
                if len(rough := best[~refinement.exact[best]]):
                    refinement.step(rough)
        return refinement.result().lower

    def _finish(self, asked: Asked, grounding: Grounding, among: Bindings | None, least: float | None) -> Answers:
        if least is not None and not self._suffices(least):
            grounding, least = self._ground(asked, among), None
        with grounding.explaining_clashes():
            bounds = self._choose(grounding.lineage)
        if least is None:
            return grounding.chosen(bounds)
        factor = Scaled(*(np.full(len(bounds), part) for part in np.frexp(least)))
        bounds = replace(bounds, scaled_lower=bounds.scaled_lower * factor)
        later = partial(self._grounder, budget=None)  # by then this query's time has run out
        return Ranked(grounding.chosen(bounds), self._store, lambda: asked.ground(later, among).lineage)

    def _ground(self, asked: Asked, among: Bindings | None) -> Grounding:
        grounding = asked.ground(self._grounder, among)
        for leaves in grounding.leaves:
            if leaves.table is not None:
                earlier = self._in_lineage.get(leaves.table)
                self._in_lineage[leaves.table] = leaves.ids if earlier is None else np.union1d(earlier, leaves.ids)
        return grounding

    def _reading(self, asked: Asked) -> Reading:
        definitions = self._definitions
        sources = definitions.sources(asked.target.goal, *definitions.forbidden) & definitions.tables.keys()
        rows = sum(definitions.tables[predicate].row_count for predicate in sources)
        return Reading(min(self._in_bounds + sum(map(len, self._in_lineage.values())), rows), rows)


def prunes(definitions: Definitions, store: Store, goal: str | None) -> bool:
    """Whether a search would bound the answers before it grounds them."""
    if (asked := _large(definitions, goal)) is None:
        return False
    parts = split_common(definitions, asked.target)
    own = replace(asked.target, goal=parts[0]) if parts else asked.target
    return _start(definitions, own, Workspace(store.connection, make_budget()))[2] is not None


def _start(definitions: Definitions, target: Target, space: Workspace) -> tuple[Node, Ceilings, Start | None]:
    relaxed, ceilings = relax(definitions, target.goal), Ceilings(space, target.place)
    recursive = any(map(definitions.is_recursive, definitions.reached(target.goal)))
    return relaxed, ceilings, start_of(relaxed, target.shown, ceilings, recursive)


def _large(definitions: Definitions, goal: str | Sequence[str] | None) -> Asked | None:
    """The goal, if pruning may repay its cost."""
    if definitions.obstacle or (asked := Asked.of(definitions, goal)) is None:
        return None
    tables = definitions.reached(asked.target.goal) & definitions.tables.keys()
    return asked if sum(definitions.tables[predicate].row_count for predicate in tables) >= WORTHWHILE_ROWS else None


def _best(bounds: Floats, positions: Ints, count: int) -> Ints:
    return as_ints(positions[np.argpartition(-bounds[positions], count)[:count]])
