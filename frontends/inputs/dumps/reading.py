"""`read`: tells the kinds of dump apart."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from lineagec.compiler.errors import Error
from lineagec.compiler.model.lineage import Lineage
from lineagec.compiler.overrun import within_budget
from lineagec.frontends.tables import Source, Table, open_table

from .answers import CONDITIONS, key_columns
from .cells import streaming_connection
from .derivations import read_derivations
from .formulas import read_formulas
from .probabilities import open_probabilities

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

DIMACS_SUFFIXES = ".cnf", ".dnf", ".wcnf", ".dimacs"


def read(
    dump: Source, probs: Source = None, *, answer: str | Sequence[str] = (), threads: int | None = None
) -> Lineage:
    """Read a table of derivations or of formulas, or a DIMACS file.

    Tables are paths, data frames, Arrow tables or DuckDB relations. `probs` is a table with the columns `id` and `p`,
    a mapping from ids to probabilities, or a mapping from the dump's columns to their own tables, in which None stands
    for all other columns. `answer` names the columns that tell answers apart.
    """
    if is_dimacs(dump):
        from .dimacs import read_dimacs

        if probs is not None or answer:
            raise Error(f"{dump} holds its own weights and one answer; leave out the probabilities and answer columns")
        with within_budget(f"reading {dump}"):
            return read_dimacs(Path(dump).expanduser())
    with within_budget("reading the dump"), streaming_connection(threads) as connection:
        table, keys = open_dump(dump, connection, answer)
        return read_tables(table, keys, open_probabilities(probs, table))


def is_dimacs(dump: Source) -> bool:
    return isinstance(dump, str | os.PathLike) and str(dump).lower().removesuffix(".gz").endswith(DIMACS_SUFFIXES)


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
    """With its answer `_conditions`, if there is one, as a condition."""
    if not lineage.helper.any():
        return lineage
    return replace(lineage, conditions=lineage.roots[next(iter(lineage.answers.columns.values())) == CONDITIONS])
