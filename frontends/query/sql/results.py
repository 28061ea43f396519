"""The answers of a query in SQL, in the order that it asks for."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from copy import copy
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from lineagec.compiler.errors import Error
from lineagec.compiler.model.circuit import Circuit
from lineagec.compiler.model.lineage import Lineage
from lineagec.compiler.model.literals import Column, Floats, Ints, as_ints
from lineagec.compiler.model.names import Columns
from lineagec.compiler.model.scaled import Scaled
from lineagec.frontends.ground.workspace import Workspace
from lineagec.frontends.language.sql import PROBABILITY, Statement
from lineagec.frontends.tables import ResultTable

from ..answers import Answers, Origin
from .sheets import Sheet, limits_of, order_of, same


class Deferred(Answers):
    """Answers whose lineage, and perhaps circuit, are made when they are first read."""

    def __init__(
        self,
        columns: Mapping[str, Column | Scaled],
        lineage: Callable[[], Lineage],
        circuit: Callable[[], Circuit] | None = None,
    ) -> None:
        ResultTable.__init__(self, columns)
        self._lineage, self._make_circuit, self._circuit, self.origin = lineage, circuit, None, Origin()

    @cached_property
    def lineage(self) -> Lineage:  # type: ignore[override]
        return self._lineage()

    @cached_property
    def circuit(self) -> Circuit:
        return self._make_circuit() if self._make_circuit else super().circuit

    def take(self, rows: ArrayLike | slice) -> Self:
        positions = ResultTable({"at": np.arange(len(self))}).take(rows)["at"]
        chosen = copy(self)
        for made in "lineage", "circuit":
            vars(chosen).pop(made, None)
        chosen.columns = {heading: cells[positions] for heading, cells in self.columns.items()}
        chosen._lineage, chosen._circuit = lambda: self.lineage.take(positions), None
        chosen._make_circuit = self._make_circuit and (lambda: self.circuit.take(positions))
        return chosen


class Expected(Deferred):
    """A row for each group, with expectations and no probability."""

    def __init__(self, columns: Columns) -> None:
        super().__init__(columns, self._refuse)

    @property
    def probability(self) -> Floats:
        raise Error("these rows have expectations and no probability; read their columns by name")

    @staticmethod
    def _refuse() -> Lineage:
        raise Error("expectations have no lineage; ask for the rows or the groups without expected()")


def arranged(answers: Answers, statement: Statement, space: Workspace, unshown: Columns | None) -> Answers:
    """Without the rows that no world has, and as ORDER BY and LIMIT say.

    `unshown` has the columns of the statement's `unshown`. An answer goes by the first place that one of its rows has.
    """
    most = answers.columns["probability" if "probability" in answers.columns else "upper"]
    assert isinstance(most, Scaled)
    possible = most.mantissa != 0
    positions = as_ints(np.flatnonzero(possible))[statement.offset :][: statement.limit]
    if statement.order and len(answers):
        shown = statement.columns[: len(statement.headings)]
        columns = [answers[heading] for heading in statement.headings]
        p = (answers.lower + answers.upper) / 2
        rows = Sheet.of(space, shown, columns, p=p, log=np.where(possible, most.log, 0), possible=possible)
        cells, source, only = rows.cells("a"), f"{rows.sql} a", ""
        if unshown is not None:
            others = Sheet.of(space, statement.columns, list(unshown.values()))
            source += f" JOIN {others.sql} u ON {same([*cells.values()], [*others.cells('u').values()])}"
            cells = others.cells("u")
        order = []
        for term in order_of(statement, cells | {PROBABILITY: "a.p"}):  # Logarithms tell apart what underflows.
            order += [term, term.replace("a.p", "a.log")] if term.startswith("(a.p) ") else [term]
        terms = ", ".join([*order, "a.id"])
        if unshown is not None:
            only = f"QUALIFY row_number() OVER (PARTITION BY a.id ORDER BY {terms}) = 1"
        sql = f"SELECT a.id FROM {source} WHERE a.possible {only} ORDER BY {terms} {limits_of(statement)}"
        positions = as_ints(space.columns(sql, statement.target.place)[0])
    return taken(answers, positions)


def taken(answers: Answers, positions: Ints) -> Answers:
    if np.array_equal(positions, np.arange(len(answers))):
        return answers
    circuit = None if answers._circuit is None else lambda: answers.circuit
    whole = Deferred(answers.columns, lambda: answers.lineage, circuit)
    whole.reading = answers.reading
    return whole.take(positions)
