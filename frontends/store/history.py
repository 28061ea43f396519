"""Tells which rows came and went since an earlier state of a relation, and gives that state back.

Ids only grow, so the rows that came are those from the earlier `id_end` on. The rows that went are kept as text.
"""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING

import numpy as np

from lineagec.frontends.tables import string

from .relation import Relation, Row, new_version

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

# Rows that are held as text cost a Python object for each cell. Reading this many takes about as long as grounding a
# hundred times as many, so more would seldom save anything.
MOST_ROWS = 10_000


@dataclass(frozen=True, repr=False)
class _StandIn(Relation):
    """A relation whose rows are those of a query. It can only be read."""

    query: str = ""

    @property
    def stored(self) -> str:
        return f"({self.query})"


def cells_of(relation: Relation) -> dict[str, str]:
    """The name and the type of each cell of a `Row`. The id comes first."""
    return {"id": "BIGINT", **relation.types, "certain": "BOOLEAN", "learn": "BOOLEAN"}


def rows_where(connection: DuckDBPyConnection, relation: Relation, condition: str) -> list[Row] | None:
    """None if there are more than MOST_ROWS."""
    cells = ", ".join(f"{name}::VARCHAR" for name in cells_of(relation))
    # The result is streamed, because DuckDB was measured to scan more slowly under a LIMIT.
    rows = connection.execute(f"SELECT {cells} FROM {relation.stored} WHERE {condition}").fetchmany(MOST_ROWS + 1)
    if len(rows) <= MOST_ROWS:
        return rows
    connection.execute("SELECT 1").fetchall()  # This ends the stream.
    return None


def with_new_history(relation: Relation) -> Relation:
    """The relation after a change from which its earlier states cannot be recovered."""
    return replace(relation, history_version=new_version(), removed=())


def has_rows_of(earlier: Relation, now: Relation | None) -> bool:
    """Whether the earlier rows can be recovered, apart from their probabilities."""
    return now is not None and now.history_version == earlier.history_version


def only_rows_changed(earlier: Relation, now: Relation | None) -> bool:
    """Whether there were at most inserts and deletes, so that the earlier rows can be recovered whole."""
    return now is not None and has_rows_of(earlier, now) and now.update_version == earlier.update_version


def removed_since(earlier: Relation, now: Relation) -> list[Row]:
    return [row for row in now.removed[len(earlier.removed) :] if int(row[0]) < earlier.id_end]


def as_it_was(earlier: Relation, now: Relation | None) -> Relation:
    """The earlier relation, with rows that can be read from the table as it is `now`."""
    if now is None or not has_rows_of(earlier, now) or earlier.rows_version == now.rows_version:
        return earlier
    return with_rows(earlier, now, removed_since(earlier, now), f"id < {earlier.id_end}")


def with_rows(relation: Relation, now: Relation, rows: Sequence[Row], condition: str = "true") -> Relation:
    """The relation with these rows, and with those of the table that meet the condition."""
    query = f"SELECT {', '.join(cells_of(now))} FROM {now.stored} WHERE {condition}"
    return _standing_in(relation, f"{query} UNION ALL {_listed(relation, rows)}" if rows else query)


def in_doubt(relation: Relation, row: Row, absent: bool) -> Row:
    """The row as one that is in the lineage even if it is certain, and that has probability 0 if it is `absent`."""
    cells = dict(zip(cells_of(relation), row, strict=True)) | {"certain": "false"}
    return tuple((cells | {"p": "0", "tail": None, "epsilon": None} if absent else cells).values())


def excerpt(relation: Relation, rows: Sequence[Row]) -> Relation:
    """The relation with only these rows. They are numbered anew, so that nothing is sized by the whole table."""
    numbered = [(str(number), *row[1:]) for number, row in enumerate(rows)]
    small = replace(with_new_history(relation), id_end=len(rows), row_count=len(rows))
    small, at = _standing_in(small, _listed(relation, numbered)), list(cells_of(relation)).index("p")
    small.fetched["p"] = {"id": np.arange(len(rows)), "cell": np.array([float(row[at] or "nan") for row in rows])}
    return small


def _standing_in(relation: Relation, query: str) -> Relation:
    return _StandIn(**{each.name: getattr(relation, each.name) for each in fields(Relation)}, query=query)


def _listed(relation: Relation, rows: Sequence[Row]) -> str:
    cells = []
    for position, (name, type) in enumerate(cells_of(relation).items()):
        texts = [row[position] for row in rows]
        if position and len(set(texts)) <= 1:
            cells.append(f"{'NULL' if not texts or texts[0] is None else string(texts[0])}::{type} AS {name}")
        else:
            cells.append(f"{unnested(texts, type)} AS {name}")
    return f"SELECT {', '.join(cells)}"


def unnested(texts: Sequence[str | None], type: str) -> str:
    """SQL for a column of these cells. It is one string, which DuckDB reads far faster than VALUES."""
    if type.endswith(("INT", "INTEGER")) or type in ("DOUBLE", "BOOLEAN"):
        return f"unnest('[{','.join(text or 'NULL' for text in texts)}]'::{type}[])"
    return f"""unnest(from_json({string(json.dumps(texts))}, '["VARCHAR"]'))::{type}"""
