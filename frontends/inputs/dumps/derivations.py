"""Reads derivation tables: a row is a conjunction of ids, and an answer the disjunction of its rows."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from lineagec.compiler.errors import Error
from lineagec.compiler.model.expressions import ALL, Expressions, node_literals
from lineagec.compiler.model.lineage import HELPER_PREFIX, Lineage
from lineagec.compiler.model.literals import FIRST_LEAF, TRUE, Bools, Ints, as_ints
from lineagec.compiler.model.tuples import Tuples, join_tuples
from lineagec.compiler.options import phrase
from lineagec.compiler.progress import report
from lineagec.frontends.tables import Table, string
from lineagec.kernels.base.graph import Graph
from lineagec.kernels.text.derivations import DerivationRows
from lineagec.kernels.text.ids import Ids, strip_negations

from .answers import AnswerNumbers, are_conditions, positions_among
from .cells import ColumnBuffers, holds_integers, id_sql, require_in_all_parts, stream
from .probabilities import Probabilities, read_probabilities
from .references import link_answers

_LONGEST_SHOWN = 200  # A longer id is cut in messages, as it is likely to be a whole formula.


class Service(NamedTuple):
    """A table of probabilities, and the columns of the dump that it serves. `prefix` starts its tuples' names."""

    table: Table
    columns: list[str]
    textual: bool
    prefix: str


class _IdColumn(NamedTuple):
    name: str
    source: Probabilities
    first_node: int

    @property
    def end(self) -> int:
        """The node that stands for every id that is not in the source."""
        return self.first_node + len(self.source.tuples)


def read_derivations(dump: Table, keys: list[str], tables: dict[str | None, Table]) -> Lineage:
    columns, tuples = _read_columns(services(dump, keys, tables))
    expressions = [id_sql(dump, column.name, column.source.ids.textual) for column in columns]
    answers, rows, helpers = AnswerNumbers(dump, keys), DerivationRows(len(columns), dump.size_hint()), Ids(True)
    source = columns[0].source
    may_use_helpers = source.ids.textual and all(column.source is source for column in columns)

    def look_up(batch: list[ColumnBuffers]) -> tuple[list[ColumnBuffers], Ints, list[int]]:
        literals = np.empty((len(columns), batch[0].rows), np.int32)
        for column, cells, out in zip(columns, batch[len(keys) :], literals, strict=True):
            write_literals(cells, column.source.ids, column.first_node, out, add=False)
        return batch, literals, [at for at, column in enumerate(columns) if literals[at].max() >> 1 >= column.end]

    for first, (batch, literals, incomplete) in stream(dump, answers.sql + expressions, look_up):
        owners = answers.add(first, batch)
        for at in incomplete:
            column, cells = columns[at], batch[len(keys) + at]
            strangers = helpers if may_use_helpers else Ids(column.source.ids.textual)
            unknown, known = literals[at] >> 1 == column.end, len(strangers)
            write_literals(cells, strangers, column.end, others := np.empty_like(owners), only=unknown)
            for position, name in enumerate(strangers.texts(known, len(strangers)), known):
                if not (may_use_helpers and name.startswith(HELPER_PREFIX)):
                    row = first + int(np.argmax(others >> 1 == column.end + position))
                    dump.refuse(row, missing_id(name, column.name, column.source.table, row))
            np.copyto(literals[at], others, where=unknown)
        rows.add(owners, literals, len(answers), FIRST_LEAF + len(tuples) + len(helpers))
    for column in columns:
        column.source.ids.freeze()
    return lineage_of_rows(dump, source.table, tuples, answers, rows, helpers.texts(0, len(helpers)))


def lineage_of_rows(
    dump: Table, probabilities: Table, tuples: Tuples, answers: AnswerNumbers, rows: DerivationRows, helpers: list[str]
) -> Lineage:
    """The leaves of the rows are the tuples, and then the helpers that cells name.

    The keys are the user's data, so an answer such as _jo is a helper only if a cell names it.
    """
    report("building lineage")
    names, helper = answers.finish()
    if helper.any():
        helper &= are_conditions(names)
    if not helpers:
        graph = Graph(FIRST_LEAF + len(tuples))
        return Lineage(tuples, graph, names, rows.build(graph), helper)

    def first_use(position: int, name: str) -> int:
        cells = (dump.text(column) for column in dump.columns if column not in answers.keys)
        uses = " OR ".join(f"ltrim({cell}, '~ ') = {string(name)}" for cell in cells)
        return int((dump.first(uses) or [0])[0])

    expressions, roots = _expressions_of(rows)
    graph, roots = link_answers(dump, probabilities, len(tuples), helpers, expressions, names, roots, first_use)
    helper[positions_among(names, helpers)] = True
    return Lineage(tuples, graph, names, roots, helper)


def services(dump: Table, keys: list[str], tables: dict[str | None, Table]) -> list[Service]:
    """In the order of the columns. A column's own table names its tuples after it, as in r:1."""
    if not (columns := [column for column in dump.columns if column not in keys]):
        raise Error(f"{dump.label} has only key columns; add a column of ids, or one of formulas named lineage")
    require_in_all_parts(dump, dump.columns)
    served: dict[int, tuple[Table, list[str]]] = {}
    for column in columns:
        if (table := tables.get(column, tables.get(None))) is None:
            own_table = phrase(python=f"probs={{{column!r}: TABLE}}", command_line=f"--probs {column}=FILE")
            raise Error(
                f"column {column!r} of {dump.label} has no probabilities; add {own_table} if it holds ids,"
                f" or {_as_key(column)} if it is a key"
            )
        served.setdefault(id(table), (table, []))[1].append(column)
    return [
        Service(
            table,
            names,
            textual=not all(holds_integers(dump, name) for name in names),
            prefix="" if table is tables.get(None) else f"{names[0]}:",
        )
        for table, names in served.values()
    ]


def _read_columns(served: list[Service]) -> tuple[list[_IdColumn], Tuples]:
    columns: list[_IdColumn] = []
    parts: list[Tuples] = []
    for table, names, textual, prefix in served:
        source = read_probabilities(table, textual, prefix)
        if source.ids.textual and (negated := source.ids.start_with(ord("~"))).any():
            table.refuse(int(negated.argmax()), "the id starts with ~, which a derivation reads as absence; rename it")
        columns += [_IdColumn(name, source, FIRST_LEAF + sum(map(len, parts))) for name in names]
        parts.append(source.tuples)
    return columns, join_tuples(parts)


def write_literals(
    cells: ColumnBuffers, ids: Ids, first_node: int, out: Ints, *, add: bool = True, only: Bools | None = None
) -> None:
    """The literal of each cell. An empty one is true, and so is one that `only` leaves out."""
    negated = None
    if cells.offsets is None:
        positions = ids.number_integers(cells.values, cells.missing if only is None else ~only, add)
    else:
        starts, negated = strip_negations(cells.values, cells.offsets)
        ends = cells.offsets[1:]
        positions = ids.number_texts(cells.values, starts, ends if only is None else np.where(only, ends, starts), add)
    np.add(positions, first_node, out=out)
    out <<= 1
    if negated is not None:
        out |= negated
    if positions.min() < 0:
        out[positions < 0] = TRUE


def _expressions_of(rows: DerivationRows) -> tuple[Expressions, Ints]:
    """The rows in a form where answers can use each other, and the literal of each answer."""
    offsets, matrix = rows.grouped()
    count, width = matrix.shape
    expressions = Expressions(np.full(count, ALL, np.int32), np.arange(count + 1) * width, matrix.ravel())
    owners = as_ints(np.repeat(np.arange(len(offsets) - 1), np.diff(offsets)))
    return expressions.with_disjunctions(owners, node_literals(np.arange(count)), len(offsets) - 1)


def missing_id(name: str, column: str, probabilities: Table, row: int) -> str:
    shown = name if len(name) <= _LONGEST_SHOWN else name[:_LONGEST_SHOWN] + "..."
    problem = f"the id {shown!r} in column {column} is not in {probabilities.label}; add it there"
    if row:
        return problem
    return f"{problem}, or if the column holds no ids, remove it or make it a key with {_as_key(column)}"


def _as_key(column: str) -> str:
    return phrase(python=f"answer={column!r}", command_line=f"--answer {column}")
