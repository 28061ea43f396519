"""Takes a goal to its answers by the cheapest plan that applies.

It tries, in order: the cache, updating earlier answers after inserts and deletes, a lifted plan, pruning, and grounding
the whole goal. Lineage is then compiled exactly, or bounded only as far as the selection needs.

Any syntax enters as a `Request`. Lineage from another grounder enters at `answer_grounding`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from lineagec.compiler.compile.pipeline import compile_lineage
from lineagec.compiler.errors import Error, ImpossibleError
from lineagec.compiler.evaluate.circuit import Circuit
from lineagec.frontends import prolog
from lineagec.frontends.analysis.topk import Selection, select, select_known
from lineagec.frontends.ground import Grounding, ground
from lineagec.frontends.language import Asked, Definitions, MayNeedProlog, Predicate, Program, Target, Timing, Variable
from lineagec.frontends.rewrite import restrict, rewrite
from lineagec.frontends.store import Store

from .answers import Answers
from .cache import Cache, Work, for_users
from .consistency import possible_grounding
from .dependencies import Dependencies
from .incremental import Follower
from .lifted import Plan, ground_lifted, plans_of
from .pruning import Pruner, prunes
from .reports import probability_table
from .salvage import salvaging
from .summands import Summands


@dataclass(frozen=True)
class Request:
    """A goal over the store's program, which may have been extended for it."""

    program: Program
    goal: Asked
    timing: Timing = field(default_factory=Timing)


class Planner:
    """Answers requests over the tables and rules of one store, within the current limits."""

    def __init__(self, store: Store) -> None:
        self._store, self._cache = store, Cache(store)
        self._follower = Follower(store)
        self._consistent: dict[Timing, Dependencies] = {}  # what the conditions were last shown to hold for

    def answer(self, asked: Request | Callable[[], Request], selection: Selection) -> Answers:
        """A function that makes the request is called while no thread commits, so that rules and rows agree."""
        self.refuse_in_transaction()
        with self._store.reading():  # Compiling reads no table, so other threads may commit meanwhile.
            request = asked() if callable(asked) else asked
            key, lifted = (request.goal, request.timing), None
            result = self._cache.selection((key, selection)) if selection else None
            recalled = work = None if result else self._cache.work(key)
            if work and work.grounding.is_partial and not self._conditions_can_hold(request):
                recalled = work = None
            if not (result or work or selection or request.timing) and isinstance(request.goal, Target):
                result = self._follower.answer(request.program, request.goal)
            if not (result or work):
                if isinstance(shortcut := self._shortcut(request, selection), Answers):
                    result = self._reachable(request), shortcut
                else:
                    grounding, lifted = shortcut or (self._ground_answers(request), None)
                    work = Work(self._read_by(request, grounding), grounding, lifted=lifted is not None)
        if work is not None:
            try:
                result = work.dependencies, self._finish(request, selection, work, lifted)
            except ImpossibleError:
                self._cache.forget(key)
                if recalled is None:
                    raise
                return self.answer(asked, selection)  # Only a fresh grounding can name the conditions that clash.
        assert result is not None
        dependencies, answers = result
        if selection:
            self._cache.keep_selection((key, selection), dependencies, answers)
        answers.summands = self.summands(request, dependencies)
        return answers

    def summands(
        self,
        request: Request,
        read: Dependencies | Grounding | None = None,
        among: Mapping[Variable, Any] | None = None,
    ) -> Summands | None:
        """What a sum over the answers adds up, for as long as what they `read` stays the same."""
        if not isinstance(request.goal, Target):
            return None
        read = self._read_by(request, read) if isinstance(read, Grounding) else read or self._reachable(request)
        return Summands(self._store, request.program, read, request.goal, request.timing, among)

    def _ground_answers(self, request: Request) -> Grounding:
        """Leave out the conditions that no answer meets, if they can hold. If not, the error needs them all."""
        learnable = any(table.learnable for table in self._store.relations.values())
        grounding = self.ground(request, only_nearby=not learnable)
        return grounding if not grounding.is_partial or self._conditions_can_hold(request) else self.ground(request)

    def _conditions_can_hold(self, request: Request) -> bool:
        if (known := self._consistent.get(request.timing)) and known.same_values():
            return True
        alone = Request(request.program, (), request.timing)
        proof = possible_grounding(self._store.relations, lambda tables: self.ground(alone, ground, relations=tables))
        self._consistent = {request.timing: self._read_by(alone, proof)} if proof else {}
        return proof is not None

    def _finish(
        self, request: Request, selection: Selection, work: Work, lifted: Callable[[], Circuit] | None
    ) -> Answers:
        if work.circuit is None and (lifted or not selection):
            work = work._replace(circuit=compile_grounding(work.grounding, lifted))
        self._cache.keep_work((request.goal, request.timing), work)
        answers, goal = answer_grounding(work.grounding, selection, work.circuit), request.goal
        if isinstance(goal, Target) and not (selection or request.timing or work.lifted or work.grounding.why_prolog):
            self._follower.remember(goal, work.dependencies, answers)
        return answers

    def _read_by(self, request: Request, grounding: Grounding) -> Dependencies:
        return self._depending(request, () if grounding.why_prolog else grounding.predicates, grounding.relations)

    def _reachable(self, request: Request) -> Dependencies:
        """Pruning bounds much that it never grounds, so its result depends on all that the goal can reach."""
        definitions = Definitions(request.program, self._store.relations, request.goal)
        goals = [target.goal for target in definitions.targets(request.goal)]
        return self._depending(request, definitions.reached(*goals, *definitions.forbidden))

    def _depending(self, request: Request, predicates: Iterable[Predicate], tables: Iterable[str] = ()) -> Dependencies:
        store, goal = self._store, request.goal
        if store.views or (isinstance(goal, Target) and not goal.is_written):
            # SQL leaves subqueries over certain tables to DuckDB, and no atom names those tables.
            tables = [*tables, *(name for name, table in store.relations.items() if not table.uncertain)]
        return Dependencies(store, request.program, predicates, tables, on_queries=goal is None)

    def _shortcut(
        self, request: Request, selection: Selection
    ) -> Answers | tuple[Grounding, Callable[[], Circuit]] | None:
        """A lifted plan, or the answers that pruning finds. Neither applies to what needs Prolog."""
        with suppress(MayNeedProlog):
            definitions = Definitions(request.program, self._store.relations, request.goal)
            grounder = partial(self._ground_variant, request)
            if not request.timing and (lifted := ground_lifted(definitions, self._store, grounder, request.goal)):
                return lifted
            if selection.selective:
                return Pruner(definitions, self._store, grounder, selection).run(request.goal)
        return None

    def ground(self, request: Request, grounder: Callable[..., Grounding] = prolog.ground, **options: Any) -> Grounding:
        """By default ProbLog's engine grounds what our own grounder cannot. The options are those of the grounder."""
        self.refuse_in_transaction()
        with self._store.reading():
            grounding = grounder(request.program, self._store, request.goal, timing=request.timing, **options)
        return for_users(grounding, self._store, request.goal)

    def plans(self, request: Request, selection: Selection) -> list[Plan]:
        """How `answer` would go about each query of the request."""
        program, relations, goal = request.program, self._store.relations, request.goal
        try:
            restrict(rewrite(program, relations, goal))  # Raises an error for an undefined predicate or an unsafe rule.
        except MayNeedProlog as error:
            reason = prolog.why_prolog(program, goal) or self.ground(request).why_prolog or error
            asked = goal.text if isinstance(goal, Target) else "the program's queries"
            return [Plan(asked, "outside", str(reason), "ground with ProbLog's engine, and compile")]
        with self._store.reading():
            definitions = Definitions(program, self._store.relations, goal)
            pruned = selection.selective and prunes(definitions, self._store, goal)
            return plans_of(definitions, self._store, goal, pruned)

    def _ground_variant(
        self, request: Request, goal: Asked, program: Program | None = None, **options: Any
    ) -> Grounding:
        """Lifting and pruning ground goals and programs of their own, for the same time."""
        return self.ground(Request(program or request.program, goal, request.timing), ground, **options)

    def refuse_in_transaction(self) -> None:
        if self._store.in_transaction:
            raise Error("a query cannot run inside a transaction; end the transaction first")


def compile_grounding(grounding: Grounding, lifted: Callable[[], Circuit] | None = None) -> Circuit:
    """The exact circuit, from the lineage or else by a `lifted` plan."""
    with grounding.explaining_clashes(), salvaging(grounding.lineage, lambda done: probability_table(done.evaluate())):
        return lifted() if lifted else compile_lineage(grounding.lineage)


def answer_grounding(grounding: Grounding, selection: Selection, circuit: Circuit | None = None) -> Answers:
    """The answers that the selection asks for. With no circuit, only as much is compiled as the selection needs."""
    if circuit is None and not selection:
        circuit = compile_grounding(grounding)
    with grounding.explaining_clashes():
        if circuit is None:
            return Answers.chosen(grounding, select(grounding.lineage, selection))
        probability = circuit.evaluate().scaled_probability
    if selection:
        return Answers.chosen(grounding, select_known(circuit.answers, probability, selection), circuit)
    return Answers(grounding.columns, {"probability": probability}, grounding.lineage, circuit)
