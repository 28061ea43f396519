"""Finds the rows that are connected to some changed rows.

Two rows are connected if they can meet in a join or belong to one exclusive group. No derivation has rows on both sides
of the result, so an answer holds if it holds by these rows or by all the others, and the two events are independent.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence, Set
from itertools import permutations
from typing import TYPE_CHECKING, NamedTuple

from lineagec.frontends.language import Atom, Predicate, reachable, variables_in
from lineagec.frontends.store import Column, Relation, Row, cells_of, rows_where, unnested

from .joins import Joins

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

# A component that is still growing after this many scans for each link is probably a large one. It is an estimate.
_SCANS_OF_A_LINK = 3


class _Link(NamedTuple):
    """A row of `source` meets only those rows of `target` that have its `cells` in their `columns`."""

    source: Predicate
    cells: tuple[str, ...]
    target: Predicate
    columns: tuple[str, ...]


def connected_rows(
    connection: DuckDBPyConnection, joins: Joins, changed: Mapping[Predicate, Sequence[Row]]
) -> dict[Predicate, set[Row]] | None:
    """The changed rows and all that are connected to them, or None if those are many or cannot be told.

    A certain table that is not needed to connect the others is left out, and stands for all of its rows.
    """
    definitions, tables = joins.definitions, joins.definitions.tables
    if joins.tosses or definitions.sources(*joins.others):
        return None
    for chosen in {key for key in joins.tables if key in changed or tables[key].uncertain}, joins.tables:
        if chosen.isdisjoint(definitions.reached(*joins.others)) and (links := _links(joins, chosen)) is not None:
            return _spread(connection, tables, links, {key: set(changed.get(key, ())) for key in chosen})
    return None


def _links(joins: Joins, chosen: Set[Predicate]) -> set[_Link] | None:
    """None unless the atoms of the chosen tables hang together in every join."""
    tables = joins.definitions.tables
    links = {_Link(key, ("one_of",), key, ("one_of",)) for key in chosen if tables[key].roles.one_of}
    for join in joins.all:
        atoms = [each for each in join if isinstance(each, Atom) and each.predicate in chosen]
        neighbours = defaultdict(list)
        for (i, one), (j, other) in permutations(enumerate(atoms), 2):
            shared = set(variables_in(one)) & set(variables_in(other))
            places = sorted((other.arguments.index(each), one.arguments.index(each)) for each in shared)
            own, theirs = tables[one.predicate].columns, tables[other.predicate].columns
            if pairs := [(f"a{at}", f"a{to}") for to, at in places if _compare_as_text(own[at], theirs[to])]:
                cells, columns = zip(*pairs, strict=True)
                links.add(_Link(one.predicate, cells, other.predicate, columns))
                neighbours[i].append(j)
        if not atoms or len(reachable([0], neighbours)) < len(atoms):
            return None
    return links


def _compare_as_text(one: Column, other: Column) -> bool:
    """Whether a cell of one column can equal a cell of the other only if it has the same text."""
    alike = one.type == other.type or all("INT" in each.type and each.kind == "integer" for each in (one, other))
    return alike and one.kind != "float" and one.settled and other.settled


def _spread(
    connection: DuckDBPyConnection,
    tables: Mapping[Predicate, Relation],
    links: Set[_Link],
    rows: dict[Predicate, set[Row]],
) -> dict[Predicate, set[Row]] | None:
    """Small tables are scanned first, so that a large one is seldom scanned twice."""
    scanned: set[tuple[Predicate, str]] = set()
    while due := {*_scans(links, tables, rows)} - scanned:
        key, condition = min(due, key=lambda scan: (tables[scan[0]].row_count, scan))
        scanned.add((key, condition))
        found = (
            rows_where(connection, tables[key], condition) if len(scanned) <= _SCANS_OF_A_LINK * len(links) else None
        )
        if found is None:
            return None
        rows[key].update(found)
    return rows


def _scans(
    links: Set[_Link], tables: Mapping[Predicate, Relation], rows: Mapping[Predicate, Set[Row]]
) -> Iterator[tuple[Predicate, str]]:
    """Conditions that find each row that a link leads to, and perhaps a few more."""
    wanted: dict[tuple[Predicate, tuple[str, ...]], dict[str, set[str | None]]] = defaultdict(lambda: defaultdict(set))
    for link in links:
        names = list(cells_of(tables[link.source]))
        for at, column in zip(map(names.index, link.cells), link.columns, strict=True):
            if texts := {row[at] for row in rows[link.source]} - ({None} if column == "one_of" else set()):
                wanted[link.target, link.columns][column] |= texts
    for (key, _), columns in wanted.items():
        yield key, " AND ".join(_among(column, tables[key].types[column], texts) for column, texts in columns.items())


def _among(column: str, type: str, texts: Set[str | None]) -> str:
    """DuckDB scans twice as fast for a subquery as for a list. NULL matches NULL in SQL's set operations."""
    known = unnested(sorted(text for text in texts if text is not None), type)
    return f"({column} IN (SELECT {known}){f' OR {column} IS NULL' * (None in texts)})"
