"""`Database`: tables and rules, and queries over them."""

from __future__ import annotations

import os
from collections.abc import Collection, Mapping, Sequence
from copy import copy
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Unpack, overload

from numpy.typing import ArrayLike

from lineagec.compiler.caching import cached_property
from lineagec.compiler.compression import read_text
from lineagec.compiler.errors import Error
from lineagec.compiler.limits import LimitOptions, limited, limits_among
from lineagec.frontends import prolog
from lineagec.frontends.analysis.topk import Selection
from lineagec.frontends.ground import Grounding
from lineagec.frontends.language import Asked, Program, Target, Timing, Variable, is_sql, read_asked
from lineagec.frontends.query import Answers, Origin, Planner, Request, Rules, compile_grounding
from lineagec.frontends.query.lifted import Plan
from lineagec.frontends.store import Store

from .explaining import Explaining

if TYPE_CHECKING:
    from lineagec.frontends.analysis import Strategy
    from lineagec.frontends.analysis.learning import Learned
    from lineagec.frontends.language.sql import Parameters
    from lineagec.frontends.query.sql import SqlQueries


def _target(request: Request) -> Target | None:
    return request.goal if isinstance(request.goal, Target) else None


class Database(Store, Explaining):
    """Tables and rules, in memory or in the DuckDB file at `path`. Each change is all or nothing.

    `allow_python` lets the rules load Python code, as ProbLog's `use_module('x.py')` does.
    """

    def __init__(self, path: str | os.PathLike[str] | None = None, *, allow_python: bool = False) -> None:
        super().__init__(path)
        # The parts get a second handle on the same store. A reference back to this object would be a cycle, and a
        # database that is dropped would keep its memory and its file until the garbage collector ran.
        self._store: Store = copy(self)
        self._rules, self._planner = Rules(self._store, allow_python), Planner(self._store)

    def add_rules(
        self, text: str | os.PathLike[str], origin: str = "the rules", **limits: Unpack[LimitOptions]
    ) -> None:
        """Add the statements of a program, given as text or as a `Path`, and of the files that it consults.

        Errors call the text `origin`.
        """
        if isinstance(text, os.PathLike):
            text, origin = read_text(text), os.fspath(text)
        if not isinstance(text, str):
            raise Error(f"rules are text or a pathlib.Path, not a {type(text).__name__}")
        if text.endswith(".pl") and "\n" not in text and "%" not in text:
            raise Error(f"{text} looks like the name of a file; pass pathlib.Path({text!r})")
        with self._limited_transaction(f"reading {origin}", limits):
            self._rules.add(text, origin)

    @property
    def program(self) -> Program:
        """The rules, parsed."""
        return self._rules.program

    def ground(
        self,
        goal: str | Sequence[str] | Asked = None,
        *,
        among: Mapping[str, ArrayLike] | None = None,
        **limits: Unpack[LimitOptions],
    ) -> Grounding:
        """Find the answers of `query` and their `.lineage`, without compiling it.

        `among` has a column of values for some variables of the goal, and restricts the answers to its rows.
        """
        with limited("grounding", **limits), self.reading():
            target = _target(request := self._request(goal))
            shown = dict(zip(target.columns, target.shown, strict=True)) if target else {}
            bound = {shown.get(name, Variable(name)): cells for name, cells in (among or {}).items()}
            grounding = self._planner.ground(request, among=bound)
            return replace(grounding, summands=self._planner.summands(request, grounding, bound))

    def query(
        self,
        goal: str | Sequence[str] | Asked = None,
        *,
        at: object = None,
        sometime: Sequence[object] | None = None,
        throughout: Sequence[object] | None = None,
        coalesce: bool = False,
        top: int | None = None,
        rank_only: bool = False,
        above: float | None = None,
        epsilon: float | None = None,
        relative: bool = False,
        delta: float | None = None,
        seed: int = 0,
        **limits: Unpack[LimitOptions],
    ) -> Answers:
        """The answers with their probabilities, given the evidence and the constraints.

        `goal` is the body of a rule, whose variables become columns; or a list of ground atoms; or, by default, the
        program's own `query` statements. Asked again after a change of probabilities, nothing is compiled again.
        The options from `top` to `seed` are those of `lc.top` and `lc.bounds`. Answers that have a time come in
        pieces, which `coalesce` merges; or they are asked `at` an instant, `sometime` or `throughout` (start, end).
        """
        selection = Selection(top, rank_only, above, epsilon, relative, delta, seed)
        timing = Timing.of(at, sometime, throughout, coalesce)
        with limited("answering the query", **limits):
            if isinstance(goal, str) and is_sql(goal):
                return self._sql.answer(goal, None, "the query", selection, timing)
            answers = self._planner.answer(lambda: self._request(goal, timing), selection)
        answers.origin = Origin(goal if isinstance(goal, str) else None, timing.suffix, selection.selective)
        return answers

    def sql(
        self,
        query: str | os.PathLike[str],
        parameters: Parameters = None,
        *,
        at: object = None,
        sometime: Sequence[object] | None = None,
        throughout: Sequence[object] | None = None,
        coalesce: bool = False,
        top: int | None = None,
        rank_only: bool = False,
        above: float | None = None,
        epsilon: float | None = None,
        relative: bool = False,
        delta: float | None = None,
        seed: int = 0,
        **limits: Unpack[LimitOptions],
    ) -> Answers:
        """Each distinct row of a SELECT, with the probability of the worlds in which DuckDB would return it.

        The query is text or a `Path`. `parameters` has a list of values for ? and $1, or a dictionary for $name. The
        other options are those of `query`.
        """
        selection = Selection(top, rank_only, above, epsilon, relative, delta, seed)
        timing = Timing.of(at, sometime, throughout, coalesce)
        text, origin = _text_of(query)
        with limited("answering the query", **limits):
            return self._sql.answer(text, parameters, origin, selection, timing)

    def add_view(
        self, name: str, query: str | os.PathLike[str], *, replace: bool = False, **limits: Unpack[LimitOptions]
    ) -> None:
        """Make a SELECT the relation `name`, for SQL and for rules. It follows later changes of its tables."""
        text, _ = _text_of(query)
        with limited(f"checking the view {name}", **limits):
            self._sql.check_view(name, text)
        super().add_view(name, text, replace=replace)

    def add_answers(self, name: str, answers: Answers, **limits: Unpack[LimitOptions]) -> None:
        """Make the answers to a goal the relation `name`, with their pieces and their lineage."""
        from lineagec.frontends.query import add_answers

        add_answers(self, self.add_rules, name, answers, limits)

    @overload
    def plan(
        self,
        goal: str | os.PathLike[str] | Target,
        *,
        top: int | None = None,
        above: float | None = None,
        **limits: Unpack[LimitOptions],
    ) -> Plan: ...
    @overload
    def plan(
        self, goal: None = None, *, top: int | None = None, above: float | None = None, **limits: Unpack[LimitOptions]
    ) -> list[Plan]: ...
    def plan(
        self,
        goal: str | os.PathLike[str] | Target | None = None,
        *,
        top: int | None = None,
        above: float | None = None,
        **limits: Unpack[LimitOptions],
    ) -> Plan | list[Plan]:
        """Whether a goal is safe, #P-hard or outside the decidable class, why, and how `query` will answer it.

        Without a goal, there is a plan for each query of the program.
        """
        with limited("planning", **limits):
            plans = self._planner.plans(self._request(goal), Selection(top, above=above))
        return plans if goal is None else plans[0]

    def log_partition(self, **limits: Unpack[LimitOptions]) -> float:
        """The logarithm of the total weight of the worlds that meet the evidence and the constraints.

        A world weighs its probability times each `world_weight` that applies in it.
        """
        with limited("weighing the worlds", **limits):
            grounding = self.ground([])
            with grounding.explaining_clashes():
                evaluation = compile_grounding(grounding).evaluate()
            return float(evaluation.log_condition_probability) + grounding.log_normaliser

    def decide(self, **limits: Unpack[LimitOptions]) -> Strategy:
        """The values of the decisions (`?::`) that give the greatest expected sum of the `utility` facts."""
        from lineagec.frontends.analysis import best_strategy

        with limited("deciding", **limits):
            grounding, amounts, choices = prolog.ground_decisions(self.program, self)
            return best_strategy(grounding.lineage, amounts, choices)

    def learn(
        self,
        labels: Any = None,
        *,
        weights: Any = None,
        examples: Any = None,
        goal: str | None = None,
        tables: Collection[str] = (),
        clean: bool | float = False,
        apply: bool = True,
        **options: Any,
    ) -> Learned:
        """Learn each `t(...)`, each empty probability, and the uncertain rows of `tables`; with `apply`, store them.

        `labels` are on ground atoms and constraints or, with a `goal`, on its answers. `clean` drops rows learned to
        be within 0.01 (or `clean`) of 0, and makes those as near to 1 certain. The rest is as in `lineagec.learn`.
        """
        from lineagec.frontends.query.learning import LearningRequest, learn_in

        request = self._request(goal)
        task = LearningRequest(labels, weights, examples, _target(request), tables, True, clean, apply)
        with limited("learning", **limits_among(options)):
            return learn_in(self, request.program, task, options)

    def feedback(
        self,
        labels: Any,
        *,
        weights: Any = None,
        goal: str | None = None,
        tables: Collection[str] | None = None,
        prior_weight: float = 0.1,
        clean: bool | float = False,
        apply: bool = True,
        **options: Any,
    ) -> Learned:
        """Move the uncertain rows behind the labelled answers towards the labels, with their old values as priors."""
        from lineagec.frontends.query.learning import LearningRequest, learn_in

        request, tables = self._request(goal), self.relations if tables is None else tables
        task = LearningRequest(labels, weights, None, _target(request), tables, False, clean, apply)
        with limited("learning", **limits_among(options)):
            return learn_in(self, request.program, task, {"prior_weight": prior_weight, **options})

    def complete(
        self,
        table: str,
        column: str,
        *,
        using: Sequence[str] | None = None,
        into: str | None = None,
        candidates: int = 10,
        **options: Any,
    ) -> Learned:
        """Add the table `into` (TABLE_completed), in which each row that lacks `column` is exclusive candidate rows.

        They are learned from the complete rows and the columns `using`. The result says how far each column is trusted.
        """
        from lineagec.frontends.analysis.learning import Settings
        from lineagec.frontends.query.learning import complete_column

        with limited("completing the table", **limits_among(options)):
            settings = Settings.of({"objective": "cross-entropy", **options})
            return complete_column(self, table, column, using, into or f"{table}_completed", candidates, settings)

    @cached_property
    def _sql(self) -> SqlQueries:
        from lineagec.frontends.query.sql import SqlQueries

        return SqlQueries(self._store, self._planner, self._rules)

    def _request(self, goal: str | os.PathLike[str] | Sequence[str] | Asked, timing: Timing | None = None) -> Request:
        """The goal is in either syntax, or is a file of SQL. The program gets the clauses of the views it needs."""
        if isinstance(goal, os.PathLike):
            asked: Asked = self._sql.target(read_text(goal))
        else:
            asked = self._sql.target(goal) if isinstance(goal, str) and is_sql(goal) else read_asked(goal)
        return Request(self._sql.with_views(asked) if self.views else self.program, asked, timing or Timing())

    def __repr__(self) -> str:
        tables = ", ".join(f"{name}/{relation.arity}" for name, relation in self.relations.items()) or "no tables"
        program = self.program
        if program.unread:
            return f"<Database {self.path or 'in memory'}: {tables}; a program that needs Prolog>"
        clauses = len(program.statements) + len(set(program.listing.places))
        return f"<Database {self.path or 'in memory'}: {tables}; {clauses:,} clauses>"


def _text_of(query: str | os.PathLike[str]) -> tuple[str, str]:
    """The text, and what errors call it."""
    if isinstance(query, os.PathLike):
        return read_text(query), os.fspath(query)
    if not isinstance(query, str):
        raise Error(f"a query is text or a pathlib.Path, not a {type(query).__name__}")
    if query.lower().endswith(".sql") and not is_sql(query):
        raise Error(f"{query} looks like the name of a file; pass pathlib.Path({query!r})")
    return query, "the query"
