"""Rows in DuckDB whose columns stand for variables, so that the user's expressions can be evaluated over them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from lineagec.compiler.model.literals import Column
from lineagec.frontends.ground import Workspace
from lineagec.frontends.language import Sql, Variable, variables_in
from lineagec.frontends.language.sql import Statement


@dataclass(frozen=True)
class Sheet:
    """`sql` has a column c0, c1... for each of the `variables`, and perhaps `id` and the probability `p`."""

    sql: str
    variables: Sequence[Variable]

    @classmethod
    def of(cls, space: Workspace, variables: Sequence[Variable], columns: Sequence[Column], **more: Column) -> Sheet:
        """From the columns of answers, each cast back to the type of its variable."""
        arrays = {f"c{at}": _plain(cells) for at, cells in enumerate(columns)} | more
        casts = [f"CAST(c{at} AS {variable.type}) AS c{at}" for at, variable in enumerate(variables)]
        # A NaN of NumPy's reaches DuckDB as NULL.
        for at, cells in enumerate(columns):
            if cells.dtype.kind == "f":
                casts[at] = f"CAST(coalesce(c{at}, 'nan') AS {variables[at].type}) AS c{at}"
        return cls(f"(SELECT {', '.join(['id', *casts, *more])} FROM {space.registered(arrays)})", variables)

    def cells(self, alias: str) -> dict[Variable, str]:
        return {variable: f"{alias}.c{at}" for at, variable in enumerate(self.variables)}


def _plain(cells: Column) -> Column:
    """Objects travel as text, as DuckDB would guess their type from the first few."""
    if cells.dtype != object:
        return cells
    return np.where(np.equal(cells, None), None, cells.astype(str).astype(object))  # type: ignore[call-overload,no-any-return]


def text_of(value: Variable | Sql, cells: Mapping[Variable, str]) -> str:
    return Sql("{0}", (value,)).text(lambda term: cells[term])


def same(ones: Sequence[str], others: Sequence[str]) -> str:
    return (
        " AND ".join(f"{one} IS NOT DISTINCT FROM {other}" for one, other in zip(ones, others, strict=False)) or "true"
    )


def order_of(statement: Statement, cells: Mapping[Variable, str]) -> list[str]:
    """The terms of ORDER BY. A constant orders nothing, and might be taken for the number of a column."""
    return [f"{text_of(value, cells)} {direction}" for value, direction in statement.order if variables_in(value)]


def limits_of(statement: Statement) -> str:
    return f"LIMIT {'ALL' if statement.limit is None else statement.limit} OFFSET {statement.offset}"
