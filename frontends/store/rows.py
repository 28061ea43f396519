"""Reads stored rows by id."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from lineagec.compiler.errors import Error
from lineagec.compiler.model.literals import Column, Floats, Ints, as_ints
from lineagec.compiler.model.names import as_text
from lineagec.compiler.model.tuples import INDEPENDENT

from .atoms import row_text
from .relation import Relation

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

_FEW = 8  # ids that are listed in the statement, which lets DuckDB skip blocks
_MOST = 4  # from one row in this many, reading all is faster than a join


def fetch(
    connection: DuckDBPyConnection, relation: Relation, ids: ArrayLike, cell: str, *, cheap: bool = True
) -> Column:
    """The value of an expression in each of these rows. Unless it is `cheap`, no other row is looked at."""
    ids = np.ascontiguousarray(ids, np.int64)
    query = f"SELECT id, {cell} AS cell FROM {relation.table}"
    if len(ids) <= _FEW:
        found = connection.execute(f"{query} WHERE id IN ({', '.join(map(str, ids.tolist())) or -1})").fetchnumpy()
    elif cheap and len(ids) * _MOST >= relation.row_count:
        found = connection.execute(query).fetchnumpy()
    else:
        connection.register("lineagec_ids", {"id": ids})
        found = connection.execute(f"{query} SEMI JOIN lineagec_ids USING (id)").fetchnumpy()
        connection.unregister("lineagec_ids")
    stored, cells = np.asarray(found["id"]), np.asarray(found["cell"])
    if np.array_equal(stored, ids):
        return cells
    place = np.zeros(relation.id_end + 1, np.int32)  # only the pages that are touched cost anything
    place[stored] = np.arange(1, len(stored) + 1, dtype=np.int32)
    if not (places := place[np.clip(ids, -1, relation.id_end)]).all():
        raise Error(f"{relation.name} has no row with the id {ids[places.argmin()]}")
    return np.asarray(cells[places - 1])


def probabilities(connection: DuckDBPyConnection, relation: Relation, ids: ArrayLike, start: float | None) -> Floats:
    """A row still to be learned gets `start`, or in a group no more than an equal share of what is left."""
    values: Floats = fetch(connection, relation, ids, "coalesce(p, 'nan')" if relation.learnable else "p")
    if not relation.learnable or not (unknown := np.isnan(values)).any():
        return values
    if start is None:
        (fact,) = names(connection, relation, np.asarray(ids)[unknown][:1])
        raise Error(f"the row {fact} of {relation.name} has an empty probability; fill it in, or learn it first")
    values = np.where(unknown, start, values)
    if relation.grouped:
        share = f"""(SELECT greatest(0, 1 - coalesce(sum(p), 0)) / (count(*) - count(p) + 1)
            FROM {relation.table} AS other WHERE other.one_of = {relation.table}.one_of)"""
        values[unknown] = np.minimum(start, fetch(connection, relation, np.asarray(ids)[unknown], share, cheap=False))
    return values


def groups(connection: DuckDBPyConnection, relation: Relation, ids: ArrayLike) -> Ints:
    """The groups of these rows, numbered as `Tuples` wants them."""
    if not relation.grouped:
        return as_ints([])
    cell = "if(one_of IS NULL, -1, min(id) OVER (PARTITION BY one_of))"
    leaders = fetch(connection, relation, ids, cell)
    group, grouped = np.full(len(leaders), INDEPENDENT, np.int32), leaders >= 0
    group[grouped] = np.unique(leaders[grouped], return_inverse=True)[1]
    return group if grouped.any() else group[:0]


def with_alternatives(connection: DuckDBPyConnection, relation: Relation, ids: Ints) -> Ints:
    """These ids, which rise, and those of the other rows of their groups that have a probability."""
    if not relation.grouped:
        return ids
    connection.register("lineagec_ids", {"id": ids})
    touched = f"SELECT one_of FROM {relation.table} SEMI JOIN lineagec_ids USING (id)"
    found = connection.execute(f"SELECT id FROM {relation.table} WHERE p IS NOT NULL AND one_of IN ({touched})")
    wanted = np.zeros(relation.id_end, bool)
    wanted[ids] = wanted[np.asarray(found.fetchnumpy()["id"])] = True
    connection.unregister("lineagec_ids")
    return as_ints(np.flatnonzero(wanted))


def names(connection: DuckDBPyConnection, relation: Relation, ids: ArrayLike) -> Column:
    """The rows as facts. Of equal ones, the second ends in #2, and so on."""
    cells = [f"a{i}" for i in range(relation.arity)] + ["valid_from", "valid_to"] * bool(relation.time)
    rank = f"row_number() OVER (PARTITION BY {', '.join(cells) or 'true'} ORDER BY id)"
    cell = f"concat({row_text(relation)}, '#' || nullif({rank}, 1))"
    return as_text(fetch(connection, relation, ids, cell, cheap=False))
