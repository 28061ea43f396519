"""Finds the values in the clusters of the tuples that a question needs. `rewrite.links` says what a cluster is."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import permutations
from typing import NamedTuple

import numpy as np

from lineagec.compiler.model.literals import Column, Ints
from lineagec.frontends.language import Predicate
from lineagec.frontends.rewrite import Link, RuleSet

from .outputs import output_column
from .values import Value
from .workspace import Workspace

# Each round scans the linking tables. After this many, that has cost a good part of grounding all the conditions.
_MOST_ROUNDS = 40
_PLAIN_KINDS = "integer", "float", "text", "date", "timestamp"


class _Cell(NamedTuple):
    """A linking column of an extent. The column of a table's groups has a domain of its own."""

    name: str
    domain: object
    sql_type: str


def cluster_values(
    space: Workspace, ruleset: RuleSet, domains: Mapping[Link, int], seeds: Mapping[Predicate, Ints], most: int
) -> dict[int, Column] | None:
    """For each domain, the values in the clusters of the atoms whose ids are in `seeds`.

    The result is None if there are more than `most`, or if a missing value or columns of different kinds are involved,
    since equality is then not that of plain values.
    """
    cells: dict[Predicate, list[_Cell]] = defaultdict(list)
    values: dict[int, Value] = {}
    for (predicate, position), domain in domains.items():
        if predicate in space.extents and (predicate in seeds or predicate not in ruleset.rules):
            value = space.extents[predicate].values("t")[position]
            if (
                value.kind not in _PLAIN_KINDS
                or value.sort.endless
                or values.setdefault(domain, value).kind != value.kind
            ):
                return None
            cells[predicate].append(_Cell(f"a{position}", domain, value.sort.sql_type))
    for predicate, table in ruleset.tables.items():
        if table.grouped and predicate in cells:
            cells[predicate].append(_Cell("one_of", predicate, "VARCHAR"))
    types = {cell.domain: cell.sql_type for each in cells.values() for cell in each}
    found = {domain: space.create(f"SELECT NULL::{name} AS v LIMIT 0", None)[0] for domain, name in types.items()}

    def add(predicate: Predicate, cell: _Cell, condition: str) -> int:
        grouped = " AND one_of IS NOT NULL" * (cell.name == "one_of")
        rows = f"SELECT {cell.name} FROM {space.extents[predicate].sql} WHERE {condition}{grouped}"
        return int(space.rows(f"INSERT INTO {found[cell.domain]} {rows} EXCEPT FROM {found[cell.domain]}")[0][0])

    counts = dict.fromkeys(found, 0)
    for predicate, ids in seeds.items():
        for cell in cells[predicate] if len(ids) else ():
            counts[cell.domain] += add(predicate, cell, f"id IN (SELECT a0 FROM {space.bindings([ids]).sql})")
    followed = dict.fromkeys(_steps(ruleset, cells), 0)  # For each step, how many values it has started from.
    for _ in range(_MOST_ROUNDS):
        if not (steps := [step for step, count in followed.items() if count < counts[step[1].domain]]):
            break
        for step in steps:
            predicate, source, target = step
            followed[step] = counts[source.domain]
            counts[target.domain] += add(predicate, target, f"{source.name} IN (FROM {found[source.domain]})")
            if sum(counts.values()) > most:
                return None
    else:
        return None
    columns = {domain: space.columns(f"FROM {found[domain]}")[0] for domain in values if counts[domain]}
    if any(np.ma.is_masked(column) for column in columns.values()):
        return None
    return {domain: output_column(column, values[domain]) for domain, column in columns.items()}


def _steps(ruleset: RuleSet, cells: Mapping[Predicate, list[_Cell]]) -> Iterator[tuple[Predicate, _Cell, _Cell]]:
    """Only stored rows and facts join values. A derived atom has its links in one cluster already."""
    for predicate, each in cells.items():
        if predicate not in ruleset.rules:
            yield from ((predicate, source, target) for source, target in permutations(each, 2))
