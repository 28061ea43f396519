"""Fetches the groundings of rules as intervals of numbered facts."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from lineagec.compiler.model.literals import Ints, as_ints
from lineagec.frontends.language import Atom, Kind

from ..clocks import ticks
from ..discovery import union_of_sorts
from ..fetching import union_all
from ..select import Extent, Select, in_order
from ..values import CLOCKS, Sort, Value
from ..workspace import Workspace
from .pieces import Ticks


@dataclass(frozen=True)
class IntervalRows:
    """Row i gives the fact `facts[i]` an interval. The extent `keys` has the arguments of the facts, in order."""

    keys: Extent
    clock: Sort
    facts: Ints
    starts: Ticks
    ends: Ticks
    signed: list[Ints]


def clock_of(head: Atom, sorts: Sequence[Sort]) -> Sort:
    """The one sort of the times in the last two columns of a predicate."""
    clock = sorts[-2] | sorts[-1]
    if clock.kind not in CLOCKS:
        raise head.place.error(
            f"{head.predicate.name or 'this goal'} has integers as some of its times and dates as others; "
            "write all of them in one way"
        )
    return clock


def fetch(space: Workspace, head: Atom, branches: Sequence[tuple[Select, list[Value], list[str]]]) -> IntervalRows:
    """Each branch has a join, the values of a fact's arguments and then of its interval, and some signed atoms."""
    sorts = reduce(union_of_sorts, (tuple(value.sort for value in values) for _, values, _ in branches))
    clock, arity = clock_of(head, sorts), len(sorts) - 2
    kind: Kind = clock.kind

    def branch(select: Select, values: list[Value], signed: list[str]) -> str:
        cells = [f"{values[i].widened(sorts[i])} AS a{i}" for i in range(arity)]
        times = (ticks(Value(value.widened(clock), Sort(kind))) for value in values[arity:])
        cells += [f"CAST({sql} AS BIGINT) AS t{i}" for i, sql in enumerate(times)]
        return select.sql([*cells, *(f"CAST({sql} AS INTEGER) AS s{i}" for i, sql in enumerate(signed))])

    rows = f"({union_all([branch(*each) for each in branches])})"
    columns = [f"a{i}" for i in range(arity)]
    order = in_order(Extent("", sorts[:arity]).values("k"))
    table, count = space.create(f"FROM (SELECT DISTINCT {', '.join(columns) or 0} FROM {rows}) k{order}", head.place)
    keys = Extent(f"(SELECT rowid AS id, * FROM {table})", sorts[:arity], count=count)
    matches = " AND ".join(f"r.{column} IS NOT DISTINCT FROM k.{column}" for column in columns) or "true"
    cells = ", ".join(["CAST(k.id AS INTEGER) AS fact", "t0", "t1", *(f"s{i}" for i in range(len(branches[0][2])))])
    facts, starts, ends, *signed = space.columns(
        f"SELECT {cells} FROM {rows} r JOIN {keys.sql} k ON {matches}", head.place
    )
    return IntervalRows(keys, clock, as_ints(facts), np.asarray(starts), np.asarray(ends), [*map(as_ints, signed)])
