"""Reads a share of a table of derivations, with only the tuples that it uses.

A whole dump is read after its probabilities. A share is read before them, so that one hash table, of the ids in use,
serves both scans. The tuples are then renumbered in the order of their table, which makes results those of a whole run.
"""

from __future__ import annotations

from collections import deque
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from lineagec.compiler.model.lineage import HELPER_PREFIX, Lineage
from lineagec.compiler.model.literals import FALSE, FIRST_LEAF, Column, Ints
from lineagec.compiler.model.tuples import Tuples, join_tuples
from lineagec.frontends.inputs.dumps import (
    AnswerNumbers,
    ColumnBuffers,
    GrowingColumn,
    Service,
    TupleCollector,
    id_sql,
    ids_for,
    lineage_of_rows,
    missing_id,
    refuse_repeat,
    services,
    stream,
    threads_of,
    tuple_names,
    write_literals,
)
from lineagec.frontends.tables import Table
from lineagec.kernels.text.derivations import DerivationRows
from lineagec.kernels.text.ids import Ids

_TABLE_SHIFT = 48  # A tuple's place has the number of its table above this bit, and its row below.


class _RowBatch(NamedTuple):
    first_row: int
    answers: Ints
    literals: Ints  # [column, row]


def read_share(
    share: Table, keys: list[str], tables: dict[str | None, Table], rows_in_all: int, shares: int
) -> tuple[Lineage, Column]:
    """The lineage, and where its tuples stand among those of the whole dump, as numbers that rise."""
    served, answers = services(share, keys, tables), AnswerNumbers(share, keys)
    used = [
        ids_for(table, textual, min(rows_in_all * len(names), table.size_hint()) // shares)
        for table, names, textual, _ in served
    ]
    columns = [(name, number) for number, service in enumerate(served) for name in service.columns]
    batches: deque[_RowBatch] = deque()
    expressions = [id_sql(share, name, used[number].textual) for name, number in columns]
    for first, batch in stream(share, answers.sql + expressions, list):
        literals = np.empty((len(columns), batch[0].rows), np.int32)
        for (_, number), cells, out in zip(columns, batch[len(keys) :], literals, strict=True):
            write_literals(cells, used[number], FIRST_LEAF, out)
        batches.append(_RowBatch(first, answers.add(first, batch), literals))

    parts: list[Tuples] = []
    places: list[Column] = []
    leaves: list[Ints] = []  # For each table, this maps the nodes as they were read to their final literals.
    helpers: list[str] = []
    for number, (service, ids) in enumerate(zip(served, used, strict=True)):
        first_node = FIRST_LEAF + sum(map(len, parts))
        tuples, rows, final = _read_used(service, ids, first_node)
        for position in map(int, np.flatnonzero(final[FIRST_LEAF:] == FALSE)):
            [name] = ids.texts(position, position + 1)
            if len(served) > 1 or not name.startswith(HELPER_PREFIX):
                own = [at for at, column in enumerate(columns) if column[1] == number]
                row, at = _first_use(batches, own, FIRST_LEAF + position)
                share.refuse(row, missing_id(name, columns[at][0], service.table, row))
            final[FIRST_LEAF + position] = 2 * (first_node + len(tuples) + len(helpers))
            helpers.append(name)
        leaves.append(final)
        parts.append(tuples)
        places.append(rows + (number << _TABLE_SHIFT) if number else rows)

    tuples = join_tuples(parts)
    by_column = [leaves[number] for _, number in columns]
    renumbered = _renumbered(batches, by_column, len(answers), len(tuples) + len(helpers), threads_of(share))
    del leaves, by_column, final
    lineage = lineage_of_rows(share, served[0].table, tuples, answers, renumbered, helpers)
    return lineage, places[0] if len(places) == 1 else np.concatenate(places)


def _read_used(service: Service, ids: Ids, first_node: int) -> tuple[Tuples, Column, Ints]:
    """The tuples with these ids and the rest of their groups; their rows; and each node's literal, or FALSE."""
    table = service.table
    collector = TupleCollector(table, ids.textual, len(ids))
    if collector.grouped:
        _add_alternatives(table, [collector.sql[0], collector.sql[-1]], ids)

    def chosen(batch: list[ColumnBuffers]) -> tuple[Column, Ints, list[ColumnBuffers]]:
        positions = batch[0].numbered(ids, add=False)
        kept = np.flatnonzero(positions.view(np.uint32) < len(ids))
        return kept, positions[kept], [batch[0], *(cells.take(kept) for cells in batch[1:])]

    rows, order = GrowingColumn(np.int64, len(ids)), GrowingColumn(np.int32, len(ids))
    for first, (kept, positions, batch) in stream(table, collector.sql, chosen):
        rows.extend(first + kept)
        order.extend(positions)
        collector.add(batch)
    ids.freeze()
    final, count = np.zeros(FIRST_LEAF + len(ids), np.int32), len(order.values)
    literals = np.arange(2 * first_node, 2 * (first_node + count), 2, dtype=np.int32)
    final[FIRST_LEAF:][order.values] = literals
    if np.count_nonzero(final) < count:
        repeated = int(order.values[np.argmax(final[FIRST_LEAF:][order.values] != literals)])
        refuse_repeat(table, ids.texts(repeated, repeated + 1)[0], *rows.values[order.values == repeated][:2].tolist())
    names = tuple_names(service.prefix, ids).take(order.values)
    return collector.finish(names, lambda position: int(rows.values[position])), rows.values, final


def _add_alternatives(table: Table, id_and_group: list[str], ids: Ids) -> None:
    labels = Ids(True)
    for _, (cells, groups) in stream(table, id_and_group, list):
        groups.take(np.flatnonzero(cells.among(ids))).numbered(labels)
    for first, (cells, groups) in stream(table, id_and_group, list) if len(labels) else ():
        members = np.flatnonzero(groups.among(labels))
        if (nameless := cells.take(members).numbered(ids) < 0).any():
            table.refuse(first + int(members[nameless.argmax()]), "the id is empty")


def _first_use(batches: deque[_RowBatch], columns: list[int], node: int) -> tuple[int, int]:
    """The row and the column in which a node first occurs."""
    uses = ((first, np.argwhere(node == literals[columns].T >> 1)) for first, _, literals in batches)
    return next((first + int(cells[0, 0]), columns[cells[0, 1]]) for first, cells in uses if len(cells))


def _renumbered(
    batches: deque[_RowBatch], leaves: list[Ints], answer_count: int, leaf_count: int, threads: int
) -> DerivationRows:
    """The rows with their final literals. Each batch is freed once it is copied, to keep the peak memory low."""

    def renumber(batch: _RowBatch) -> None:
        for literals, final in zip(batch.literals, leaves, strict=True):
            np.bitwise_or(final.take(literals >> 1), literals & 1, out=literals)

    with ThreadPoolExecutor(threads) as pool:
        deque(pool.map(renumber, batches), 0)
    rows = DerivationRows(len(leaves), sum(len(batch.answers) for batch in batches))
    while batches:
        rows.add(*batches.popleft()[1:], answer_count, FIRST_LEAF + leaf_count)
    return rows
