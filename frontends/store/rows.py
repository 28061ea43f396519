"""Reads stored rows by id."""

from __future__ import annotations

from collections.abc import Callable
from decimal import Decimal
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from lineagec.compiler.errors import Error
from lineagec.compiler.model.literals import Column, Floats, Ints, as_ints
from lineagec.compiler.model.names import Columns, Names, as_text
from lineagec.compiler.model.tuples import INDEPENDENT, Tuples
from lineagec.compiler.model.weights import GROUP_TOLERANCE
from lineagec.frontends.tables import Written, overfull

from .atoms import row_text
from .relation import ANNOTATIONS, SQL_TYPES, Relation

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

_FEW = 8  # Up to this many ids are listed in the statement, which lets DuckDB skip blocks of rows.
_SMALL = 10_000  # Reading all of so few rows costs less than planning a filter.
_MOST = 4  # When more than one row in this many is wanted, reading all of them is faster than a join.


def fetch(
    connection: DuckDBPyConnection, relation: Relation, ids: ArrayLike, cell: str, *, cheap: bool = True
) -> Column:
    """The value of an expression in each of these rows. Unless it is `cheap`, no other row is looked at."""
    ids = np.ascontiguousarray(ids, np.int64)
    query = f"SELECT id, {cell} AS cell FROM {relation.stored}"
    if (
        cell == "p" and relation.row_count <= _SMALL
    ):  # Most queries want these, and a statement costs more than they do.
        if cell not in relation.fetched:
            relation.fetched[cell] = connection.execute(query).fetchnumpy()
        found = {name: column.copy() for name, column in relation.fetched[cell].items()}
    elif cheap and (relation.row_count <= _SMALL or len(ids) * _MOST >= relation.row_count):
        found = connection.execute(query).fetchnumpy()
    elif len(ids) <= _FEW:
        found = connection.execute(f"{query} WHERE id IN ({', '.join(map(str, ids.tolist())) or -1})").fetchnumpy()
    else:
        connection.register("lineagec_ids", {"id": ids})
        found = connection.execute(f"{query} SEMI JOIN lineagec_ids USING (id)").fetchnumpy()
        connection.unregister("lineagec_ids")
    stored = np.asarray(found["id"])
    cells: Column = np.asanyarray(found["cell"])
    if np.array_equal(stored, ids):
        return cells
    place = np.zeros(relation.id_end + 1, np.int32)  # Only the pages that are touched cost memory.
    place[stored] = np.arange(1, len(stored) + 1, dtype=np.int32)
    if not (places := place[np.clip(ids, -1, relation.id_end)]).all():
        raise Error(f"{relation.name} has no row with the id {ids[places.argmin()]}")
    chosen: Column = cells[places - 1]
    return chosen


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
            FROM {relation.stored} AS other WHERE other.one_of = {relation.stored}.one_of)"""
        values[unknown] = np.minimum(start, fetch(connection, relation, np.asarray(ids)[unknown], share, cheap=False))
    return values


def tuples(
    connection: DuckDBPyConnection, relation: Relation, ids: ArrayLike, names: Names, start: float | None
) -> Tuples:
    written = Written(probabilities(connection, relation, ids, start))
    if relation.annotated:
        tail, epsilon = (fetch(connection, relation, ids, f"coalesce({cell}::DOUBLE, 'nan')") for cell in ANNOTATIONS)
        written = Written(written.value, tail, epsilon)
    return written.tuples(names, groups(connection, relation, ids))


class Overfull(NamedTuple):
    """A group whose probabilities sum to more than 1, the id of its last row, and the complaint."""

    key: str
    last: int
    problem: str


def overfull_groups(connection: DuckDBPyConnection, relation: Relation, first: int = 0) -> list[Overfull]:
    """Among the groups that have a row from the id `first` on."""
    if not relation.roles.one_of:
        return []
    touched = f"one_of IN (SELECT one_of FROM {relation.stored} WHERE id >= {first})" if first else "one_of IS NOT NULL"
    suspects = f"""SELECT one_of, max(id) AS last FROM {relation.stored} WHERE {touched} GROUP BY one_of
        HAVING fsum(p) > {1 + GROUP_TOLERANCE / 2}"""
    if not connection.execute(f"{suspects} LIMIT 1").fetchall():
        return []
    query = f"""SELECT one_of, last, p, coalesce(tail::DOUBLE, 'nan') AS tail, coalesce(epsilon::DOUBLE, 0) AS epsilon
        FROM {relation.stored} JOIN ({suspects}) USING (one_of) WHERE p IS NOT NULL"""
    keys, last, *written = map(np.asarray, connection.execute(query).fetchnumpy().values())
    _, member, group = np.unique(last, return_index=True, return_inverse=True)
    found = overfull(Written(*written).tuples(Names(dict, len(keys)), as_ints(group)))
    problem = (
        "the rows of {} with {} = {!r} exclude each other, so their probabilities must sum to at most 1, not {:.10g}"
    )
    return [
        Overfull(
            keys[row], int(last[row]), problem.format(relation.name, ", ".join(relation.roles.one_of), keys[row], total)
        )
        for row, total in zip(member[list(found)], found.values(), strict=True)
    ]


def refuse_overfull_groups(connection: DuckDBPyConnection, relation: Relation, first: int = 0) -> None:
    for group in overfull_groups(connection, relation, first):
        raise Error(group.problem)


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
    touched = f"SELECT one_of FROM {relation.stored} SEMI JOIN lineagec_ids USING (id)"
    found = connection.execute(f"SELECT id FROM {relation.stored} WHERE p IS NOT NULL AND one_of IN ({touched})")
    wanted = np.zeros(relation.id_end, bool)
    wanted[ids] = wanted[np.asarray(found.fetchnumpy()["id"])] = True
    connection.unregister("lineagec_ids")
    return as_ints(np.flatnonzero(wanted))


def names(connection: DuckDBPyConnection, relation: Relation, ids: ArrayLike) -> Column:
    """The rows as facts. Of equal ones, the second ends in #2, and so on."""
    cells = [f"a{i}" for i in range(relation.arity)] + ["valid_from", "valid_to"] * bool(relation.time)
    rank = f"row_number() OVER (PARTITION BY {', '.join(cells) or 'true'} ORDER BY id)"
    cell = row_text(relation)
    if relation.row_count <= _SMALL or _may_repeat(connection, relation, cells):
        cell = f"concat({cell}, '#' || nullif({rank}, 1))"
    return as_text(fetch(connection, relation, ids, cell, cheap=False))


def _may_repeat(connection: DuckDBPyConnection, relation: Relation, cells: list[str]) -> bool:
    """Sorting the hashes of the rows takes a tenth of the time of ranking them."""
    query = f"SELECT hash({', '.join(cells) or 0}) AS hash FROM {relation.stored}"
    hashes = np.sort(connection.execute(query).fetchnumpy()["hash"])
    return bool((hashes[1:] == hashes[:-1]).any())


def own_columns(connection: DuckDBPyConnection, relation: Relation, ids: ArrayLike) -> Columns:
    """The rows as their source had them, without their probabilities. A missing cell is None, or NaT."""
    wanted = {column.name: (f"a{i}", column.type, column.extreme) for i, column in enumerate(relation.columns)}
    if relation.time:
        wanted |= {end: (end, SQL_TYPES[relation.time], False) for end in ("valid_from", "valid_to")}
    columns = {}
    for heading, (cell, type, extreme) in wanted.items():
        # NumPy has no type for decimals, for 128-bit integers or for infinite dates.
        parse: Callable[[str], object] | None = Decimal if "DECIMAL" in type else int if "HUGEINT" in type else None
        parse = parse or (str if extreme and "INT" not in type else None)
        cells = fetch(connection, relation, ids, f"{cell}::VARCHAR" if parse else cell)
        if cells.dtype.kind == "M":
            cells = np.ma.filled(cells, np.datetime64("NaT", "us")).astype("M8[D]" if type == "DATE" else cells.dtype)
        elif parse or np.ma.is_masked(cells):
            cells = np.array([parse(each) if parse and each else each for each in cells.tolist()], object)
        columns[heading] = np.asarray(cells)
    return columns
