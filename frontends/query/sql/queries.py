"""Takes a query in SQL to its answers."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Set
from dataclasses import replace
from functools import partial

from lineagec.compiler.caching import Recent
from lineagec.compiler.errors import Error
from lineagec.compiler.model.lineage import Lineage
from lineagec.compiler.model.names import Names
from lineagec.compiler.model.scaled import Scaled
from lineagec.compiler.options import option
from lineagec.frontends.analysis.topk import Selection, select_known
from lineagec.frontends.ground import Grounding, Sort, Value, Workspace, argument_sorts, output_cell, output_column
from lineagec.frontends.language import (
    Asked,
    Atom,
    CertainQuery,
    Comparison,
    Constant,
    Definitions,
    Place,
    Predicate,
    Program,
    Query,
    Source,
    Target,
    Timing,
    WorldWeight,
    text_of,
    variables_in,
)
from lineagec.frontends.language.sql import PROBABILITY, Parameters, Schema, Statement, read_statement, view_clauses
from lineagec.frontends.store import Relation, Spellings, Store

from ..answers import Answers, Origin
from ..deferred import Deferred, grounded_later
from ..planner import Planner, Request, answer_grounding
from ..rules import Rules
from .expectations import Expecting, expected_columns
from .marginals import Marginals
from .results import Expected, arranged, taken
from .sheets import Sheet

_STATEMENTS_KEPT = 32  # A statement that is kept has the same goal next time, so that the planner finds its circuit.


class SqlQueries:
    """Answers queries over the tables and rules of one store, within the current limits."""

    def __init__(self, store: Store, planner: Planner, rules: Rules) -> None:
        self._store, self._planner, self._rules = store, planner, rules
        self._statements = Recent[Statement](_STATEMENTS_KEPT)

    def answer(self, text: str, parameters: Parameters, origin: str, selection: Selection, timing: Timing) -> Answers:
        space, sampled = Workspace(self._store.connection), bool(selection.epsilon and selection.delta)
        with self._store.reading(), space.within_limits():
            statement, timing = self._read(text, parameters, origin, sampled, timing)
            if statement.expectations is not None:
                return self._expected(statement, selection, space)
            answers = self._rows(statement, selection, timing, space)
            unshown = statement.unshown and self._ground(statement.unshown, timing).columns
            if unshown and statement.unshown:
                unshown = {heading: unshown[heading] for heading in statement.unshown.columns}
            result = arranged(answers, statement, space, unshown or None)
            result.summands = answers.summands or self._planner.summands(self._request(statement.target, timing))
            result.origin = Origin(selective=selection.selective or bool(statement.limit or statement.offset))
            return result

    def target(self, text: str) -> Target:
        """The goal of a query, for whatever takes a goal of the rules. ORDER BY and LIMIT have no part in it."""
        statement, _ = self._read(text, None, "the query", False, Timing())
        if statement.expectations is not None:
            raise statement.target.place.error(
                "expected() has no lineage; ask here for the rows or the groups themselves"
            )
        return statement.target

    def check_view(self, name: str, text: str) -> None:
        """Raise an error unless the text is a query that the view could stand for."""
        view_clauses(name, self._catalog({**self._store.views, name: text}))

    def with_views(
        self, goal: Asked, views: Mapping[str, str] | None = None, open_views: Set[str] = frozenset()
    ) -> Program:
        """The program, with the clauses of each view that it or the goal calls. SQL reads views by itself."""
        program, views = self._rules.program, self._store.views if views is None else views
        done = set(open_views)
        while views and not (program.unread or (isinstance(goal, Target) and goal.unread)):
            definitions = Definitions(program, self._store.relations, goal)
            goals = [*(each.goal for each in definitions.targets(goal)), *definitions.forbidden]
            goals += [each.body for each in program.statements if isinstance(each, WorldWeight | Query)]
            called = {text_of(each.name) for each in definitions.reached(*goals) if not each.role}
            if not (wanted := [name for name in views if name in called and name not in done]):
                break
            for name in wanted:
                clauses, checks = view_clauses(name, self._catalog(views, open_views | {name}))
                program = program.extended(clauses)
                self._check(checks, partial(self.with_views, views=views, open_views=open_views | {name}))
            done.update(wanted)
        return program

    def _catalog(self, views: Mapping[str, str], open_views: Set[str] = frozenset()) -> Schema:
        """`open_views` are being translated, so a predicate that they read must get its types without them."""

        def arguments_of(predicate: Predicate) -> list[tuple[str, Spellings]]:
            atom = Atom.general(predicate, Place(Source(f"the predicate {predicate}", ""), 0))
            target = Target(str(predicate), atom, tuple(variables_in(atom)), atom.place)
            sorts = argument_sorts(self.with_views(target, views, open_views), self._store, target)
            return [(sort.sql_type, sort.spellings) for sort in sorts]

        if unread := self._rules.program.unread:
            raise Error(f"{unread}; SQL cannot be used with a program that needs Prolog")
        definitions = Definitions(self._rules.program, self._store.relations)
        return Schema(self._store.connection.cursor(), definitions, views, arguments_of)

    def _read(
        self, text: str, parameters: Parameters, origin: str, sampled: bool, timing: Timing
    ) -> tuple[Statement, Timing]:
        """The statement, and what is left for the planner to ask about time."""
        self._planner.refuse_in_transaction()
        statement = self._statement(text, parameters, origin, sampled, ())
        reduces = any(
            each.reduction and not isinstance(each.reduction, CertainQuery) for each in statement.target.rules
        )
        if (reduces or statement.expectations or statement.checks) and (timed := self._timed(statement)):
            tables = tuple(filter(None, timed))
            if timing.when == "at":
                statement, timing = (
                    self._statement(text, parameters, origin, sampled, Constant(timing.ends[0])),
                    Timing(),
                )
            elif statement.expectations or None in timed:
                what = "an expectation" if statement.expectations else "an aggregate or rank of a predicate"
                raise statement.target.place.error(f"{what} is asked at one instant; say when, with {option('at')}")
            else:
                statement = self._statement(text, parameters, origin, False, tables)
                timing = timing or Timing(coalesce=True)
        elif timing and statement.expectations:
            raise Error(f"{timing.when or 'coalesce'} applies to answers that have a time, and these have none")
        self._check(statement.checks, self.with_views)
        return statement, timing

    def _check(self, checks: Iterable[tuple[Target, Error]], program: Callable[[Target], Program]) -> None:
        for target, error in checks:
            if self._planner.answer(Request(program(target), target), Selection()).probability.any():
                raise Error(str(error))

    def _timed(self, statement: Statement) -> list[Relation | None]:
        """The temporal tables that the statement reads, and None if it reads a temporal predicate that has clauses."""
        measures = statement.expectations.measures if statement.expectations else ()
        found: list[Relation | None] = []
        for target in statement.target, *(each.rows for each in measures):
            definitions = self._definitions(target)
            for each in sorted(definitions.temporal and definitions.temporal & definitions.reached(target.goal)):
                found += [] if each.role else [definitions.tables[each] if definitions.is_table(each) else None]
        return list(dict.fromkeys(found))

    def _statement(
        self, text: str, parameters: Parameters, origin: str, sampled: bool, when: Constant | tuple[Relation, ...]
    ) -> Statement:
        store, program = self._store, self._rules.program
        # A statement speaks of the rows of a table only if they are certain or have a time.
        tables = store.relations.values()
        versions = tuple(t.history_version if t.uncertain and not t.time else t.rows_version for t in tables)
        spellings = tuple(column.spellings for table in tables for column in table.columns)
        defined = store.rules, tuple(store.views.items()), id(program), versions, spellings
        key = (text, origin, sampled, when, defined) if not parameters else None
        if (statement := self._statements.get(key)) is None:
            statement = read_statement(text, self._catalog(store.views), parameters, origin, sampled, when)
        if key:
            self._statements.keep(key, statement)
        return statement

    def _definitions(self, target: Target) -> Definitions:
        return Definitions(self.with_views(target), self._store.relations, target)

    def _ground(self, target: Target, timing: Timing = Timing()) -> Grounding:  # noqa: B008
        return self._planner.ground(self._request(target, timing))

    def _request(self, target: Target, timing: Timing = Timing()) -> Request:  # noqa: B008
        return Request(self.with_views(target), target, timing)

    def _exact(self, target: Target) -> Answers:
        return self._planner.answer(self._request(target), Selection())

    def _expected(self, statement: Statement, selection: Selection, space: Workspace) -> Answers:
        assert statement.expectations is not None
        if selection.selective:
            raise Error(f"expectations have no probability to choose by; use ORDER BY and LIMIT, not {option('top')}")
        rules = tuple(dict.fromkeys(rule for each in statement.expectations.measures for rule in each.rows.rules))
        definitions = self._definitions(replace(statement.target, rules=rules))
        marginals = Marginals(space, definitions, self._ground, selection)
        return Expected(expected_columns(statement, Expecting(marginals, self._exact, len(statement.columns))))

    def _rows(self, statement: Statement, selection: Selection, timing: Timing, space: Workspace) -> Answers:
        target = statement.target
        marginals = Marginals(space, self._definitions(target), self._ground, selection)
        if not timing and (rows := marginals.of_answers(target)):
            return self._of_distribution(target, rows, marginals)
        if any(isinstance(each.reduction, Comparison) and each.reduction.sampled for each in target.rules):
            grounding = self._ground(target, timing)
            return _sampled(grounding, selection) if grounding.steps else answer_grounding(grounding, selection)
        by_probability = (
            statement.order[:1] and statement.order[0][0] == PROBABILITY and "DESC" in statement.order[0][1]
        )
        if by_probability and statement.limit and not selection.selective:
            # One more answer shows whether the other terms of ORDER BY have a tie to decide at the end.
            count, more = statement.offset + statement.limit, bool(statement.order[1:])
            best = self._planner.answer(self._request(target, timing), replace(selection, top=count + more))
            if len(best) <= count or best.upper[count] < best.lower[count - 1] or selection.epsilon is not None:
                return best
        return self._planner.answer(self._request(target, timing), selection)

    def _of_distribution(self, target: Target, rows: Sheet, marginals: Marginals) -> Answers:
        values = [Value(f"c{at}", Sort.in_sql(str(variable.type))) for at, variable in enumerate(target.shown)]
        cells = ", ".join(f"{output_cell(value)} AS o{at}" for at, value in enumerate(values))
        sql = f"SELECT p, {cells} FROM {rows.sql} WHERE p > 0 ORDER BY {', '.join(value.sql for value in values)}"
        p, *fetched = marginals.space.columns(sql, target.place)
        keys = dict(zip(target.columns, map(output_column, fetched, values), strict=True))
        selection, error = marginals.selection, marginals.error
        ends = {"lower": Scaled((p - error).clip(min=0)), "upper": Scaled((p + error).clip(max=1))}
        lineage = grounded_later(self._store, Names(keys, len(p)), partial(self._ground, target))
        answers = Deferred({**keys, **({"probability": Scaled(p)} if selection.exact else ends)}, lineage)
        return taken(answers, select_known(Names(keys), Scaled(p), selection).positions) if selection else answers


def _sampled(grounding: Grounding, selection: Selection) -> Answers:
    """The lineage has tuples that stand for comparisons, and so is not handed on."""
    from lineagec.frontends.analysis.aggregates import sampled_probabilities

    assert selection.epsilon is not None and selection.delta is not None
    accuracy = selection.epsilon, selection.relative, selection.delta, selection.seed
    with grounding.explaining_clashes():
        bounds = sampled_probabilities(grounding.lineage, grounding.steps, *accuracy)

    def lineage() -> Lineage:
        raise Error("these answers were sampled because their lineage is too large, so they have none")

    answers = Deferred({**grounding.columns, **bounds.values()}, lineage)
    middle = Scaled((bounds.lower + bounds.upper) / 2)
    return taken(answers, select_known(bounds.answers, middle, selection).positions)
