"""The answers of a query in SQL, in the order that it asks for."""

from __future__ import annotations

import numpy as np

from lineagec.compiler.errors import Error
from lineagec.compiler.model.lineage import Lineage
from lineagec.compiler.model.literals import Floats, Ints, as_ints
from lineagec.compiler.model.names import Columns
from lineagec.compiler.model.scaled import Scaled
from lineagec.frontends.ground import Workspace
from lineagec.frontends.language.sql import PROBABILITY, Statement

from ..answers import Answers
from ..deferred import Deferred
from .sheets import Sheet, limits_of, order_of, same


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
