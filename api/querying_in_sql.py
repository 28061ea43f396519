"""Queries and views in SQL."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Unpack

from lineagec.compiler.caching import cached_property
from lineagec.compiler.errors import Error
from lineagec.compiler.limits import LimitOptions, limited
from lineagec.frontends.analysis.topk import Selection
from lineagec.frontends.language import Asked, Program, Timing, is_sql, read_asked, read_text
from lineagec.frontends.query import Answers, Planner, Request
from lineagec.frontends.store import Store

if TYPE_CHECKING:
    from lineagec.frontends.language.sql import Parameters
    from lineagec.frontends.query.sql import SqlQueries


class QueryingInSql(Store, ABC):
    """The part of `Database` that reads SQL."""

    _planner: Planner

    @property
    @abstractmethod
    def program(self) -> Program: ...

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

    def add_view(self, name: str, query: str | os.PathLike[str], *, replace: bool = False) -> None:
        """Make a SELECT the relation `name`, for SQL and for rules. It follows later changes of its tables."""
        text, _ = _text_of(query)
        self._sql.check_view(name, text)
        super().add_view(name, text, replace=replace)

    @cached_property
    def _sql(self) -> SqlQueries:
        from lineagec.frontends.query.sql import SqlQueries

        return SqlQueries(self, self._planner, lambda: self.program)

    def _request(self, goal: str | os.PathLike[str] | Sequence[str] | Asked, timing: Timing | None = None) -> Request:
        """The goal is in either syntax, or is a file of SQL. The program gets the clauses of the views it needs."""
        if isinstance(goal, os.PathLike):
            asked: Asked = self._sql.target(read_text(goal))
        else:
            asked = self._sql.target(goal) if isinstance(goal, str) and is_sql(goal) else read_asked(goal)
        return Request(self._sql.with_views(asked) if self.views else self.program, asked, timing or Timing())


def _text_of(query: str | os.PathLike[str]) -> tuple[str, str]:
    """The text, and what errors call it."""
    if isinstance(query, os.PathLike):
        return read_text(query), os.fspath(query)
    if not isinstance(query, str):
        raise Error(f"a query is text or a pathlib.Path, not a {type(query).__name__}")
    if query.lower().endswith(".sql") and not is_sql(query):
        raise Error(f"{query} looks like the name of a file; pass pathlib.Path({query!r})")
    return query, "the query"
