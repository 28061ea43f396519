"""Reads a dump, which is a table of derivations or a table of formulas."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from lineagec.compiler.errors import Error
from lineagec.compiler.model.lineage import Lineage
from lineagec.frontends.tables import Source, Table, open_table

from .answers import are_conditions, key_columns
from .cells import streaming_connection
from .derivations import read_derivations
from .formulas import read_formulas
from .probabilities import open_probabilities

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection


def read_dump(dump: Source, probs: Source, answer: str | Sequence[str]) -> Lineage:
    with streaming_connection() as connection:
        table, keys = open_dump(dump, connection, answer)
        return read_tables(table, keys, open_probabilities(probs, table))


def open_dump(dump: Source, connection: DuckDBPyConnection, answer: str | Sequence[str]) -> tuple[Table, list[str]]:
    """The table, and its key columns."""
    named = [answer] if isinstance(answer, str) else list(answer)
    table = open_table(dump, connection, label="the dump", expect=["answer", "lineage", *named])
    return table, key_columns(table, named)


def read_tables(dump: Table, keys: list[str], probabilities: dict[str | None, Table]) -> Lineage:
    if (formulas := dump.find("lineage")) is None:
        return conditioned(read_derivations(dump, keys, probabilities))
    if list(probabilities) != [None]:
        raise Error(f"{dump.label} holds formulas, so it takes one table of probabilities, and none for a column")
    return conditioned(read_formulas(dump, keys, formulas, probabilities[None]))


def conditioned(lineage: Lineage) -> Lineage:
    """The lineage with its helper `_conditions`, if there is one, as a condition."""
    if not lineage.helper.any():
        return lineage
    return replace(lineage, conditions=lineage.roots[lineage.helper & are_conditions(lineage.answers)])
