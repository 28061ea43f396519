"""The work of recent queries, kept for as long as what it was made from is unchanged."""

from __future__ import annotations

from collections.abc import Hashable
from copy import copy, deepcopy
from dataclasses import replace
from typing import Any, NamedTuple

from lineagec.compiler.caching import Recent
from lineagec.compiler.evaluate.circuit import Circuit
from lineagec.frontends.ground import Grounding
from lineagec.frontends.language import Asked, Target
from lineagec.frontends.store import Store

from .answers import Answers
from .dependencies import Dependencies

# An entry can be as large as a query's circuit, so only about as many are kept as one page or notebook asks in turn.
QUERIES_KEPT = 12


class Work(NamedTuple):
    """A grounding, and its circuit if all of it was compiled, which may have been by a `lifted` plan."""

    dependencies: Dependencies
    grounding: Grounding
    circuit: Circuit | None = None
    lifted: bool = False


class Cache:
    """Recalling reads the store, so it belongs inside `store.reading()`."""

    def __init__(self, store: Store) -> None:
        self._store, self._entries = store, Recent[Any](QUERIES_KEPT)

    def work(self, key: Hashable) -> Work | None:
        """The work of an earlier query, with today's probabilities."""
        work: Work | None = self._entries.get(key)
        if work is None or not work.dependencies.same_lineage():
            self.forget(key)
            return None
        if work.dependencies.same_values():
            return work
        grounding = work.grounding.refreshed(self._store)
        circuit = work.circuit and work.circuit.revised(tuples=grounding.lineage.tuples)
        return Work(work.dependencies.with_new_probabilities(), grounding, circuit, work.lifted)

    def selection(self, key: Hashable) -> tuple[Dependencies, Answers] | None:
        """Chosen answers hold only for the probabilities that they were chosen by."""
        entry = self._entries.get(key)
        return (entry[0], _own_copy(entry[1])) if entry and entry[0].same_values() else None

    def keep_work(self, key: Hashable, work: Work) -> None:
        # The descriptions of conditions would keep the grounder's temporary tables alive.
        self._entries.keep(key, work._replace(grounding=replace(work.grounding, describe_condition=str)))

    def keep_selection(self, key: Hashable, dependencies: Dependencies, answers: Answers) -> None:
        self._entries.keep(key, (dependencies, _own_copy(answers)))

    def forget(self, key: Hashable) -> None:
        self._entries.forget(key)


def for_users(grounding: Grounding, store: Store, goal: Asked) -> Grounding:
    """Have the names of the tuples from clauses read before the file closes, and mark lineage that may merge rows."""
    for leaves in grounding.leaves:
        if leaves.table is None:
            store.keep_readable(leaves.tuples.names)
    has_columns = isinstance(goal, Target) and bool(goal.shown)
    return replace(grounding, lineage=replace(grounding.lineage, omits_certain_rows=has_columns))


def _own_copy(answers: Answers) -> Answers:
    """A caller may change the arrays that it is given."""
    answers = copy(answers)
    answers.columns = deepcopy(answers.columns)
    return answers
