"""Upper bounds on a relaxed goal, for many bindings at once, in SQL.

Independent parts multiply, and other conjunctions take their least part. A union is bounded as if its parts were
independent, which monotone events allow (Gatterbauer and Suciu, TODS 2014), or by their sum where rows exclude each
other. Each table is first reduced to the rows that join with what has been read.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cache

from lineagec.compiler.errors import Error
from lineagec.compiler.model.literals import Column
from lineagec.frontends.ground import Extent, Select, Sort, Value, Workspace, equal, union_all
from lineagec.frontends.language import GOAL, Atom, Place, Variable, variables_in

from ..lifted import never_equal
from .relaxation import Junction, Leaf, Node, bound_in

# Estimates come from this many first rows of a table, which DuckDB reads as one vector.
_SAMPLE = 2048


@dataclass(frozen=True)
class Ceiling:
    """SQL for the columns a0, a1... of the variables, and `most`: the bound, which rests on the rows of `leaves`."""

    sql: str
    variables: tuple[Variable, ...]
    sorts: tuple[Sort, ...]
    leaves: tuple[Leaf, ...] = ()

    def values(self, alias: str) -> dict[Variable, Value]:
        return dict(zip(self.variables, Extent(self.sql, self.sorts).values(alias), strict=True))

    def fetched(self, space: Workspace, sql: str) -> dict[Variable, Column]:
        """The result of a statement that has a column for each variable."""
        columns = zip(self.variables, self.sorts, space.columns(sql), strict=True)
        return {v: cells.astype("datetime64[D]") if sort.kind == "date" else cells for v, sort, cells in columns}


class Ceilings:
    """`read` has the number of rows that each leaf has brought. Later calls must ask for no more than earlier ones."""

    def __init__(self, space: Workspace, place: Place) -> None:
        self.read: dict[Leaf, int] = {}
        self.sampled = cache(self._sampled)
        self._space, self._place = space, place
        self._rows: dict[Leaf, Ceiling] = {}

    def of(self, node: Node, kept: Collection[Variable], context: Sequence[Ceiling] = ()) -> Ceiling:
        """One row for each binding of those `kept` variables that the node binds, and that the context allows."""
        kept = [variable for variable in kept if variable in bound_in(node)]
        if isinstance(node, Leaf):
            return _projected(self._reduced(node, context), kept)
        if node.conjunction:
            return self._conjunction(node, kept, list(context))
        parts = [self.of(part, kept, context) for part in node.parts]
        if len({tuple(sort.kind for sort in part.sorts) for part in parts}) > 1:
            raise Error("the parts of a union hold different kinds of value")
        sql = union_all([f"FROM {part.sql}" for part in parts])
        return _projected(replace(parts[0], sql=f"({sql})", leaves=sum((part.leaves for part in parts), ())), kept)

    def _conjunction(self, node: Junction, kept: list[Variable], context: list[Ceiling]) -> Ceiling:
        factors, waiting = list[Ceiling](), list(node.parts)
        while waiting:
            known = {variable for each in (*context, *factors) for variable in each.variables}
            part = max(waiting, key=lambda each: not known.isdisjoint(bound_in(each)))
            waiting.remove(part)
            needed = variables_in(*kept, *(v for other in node.parts if other is not part for v in bound_in(other)))
            factors.append(self.of(part, needed, [*context, *factors]))

        def around(variable: Variable) -> list[Variable]:
            return variables_in(*(v for each in factors if variable in each.variables for v in each.variables))

        while spare := [v for each in factors for v in each.variables if v not in kept]:
            variable = min(spare, key=lambda each: len(around(each)))
            joined = self._joined([each for each in factors if variable in each.variables])
            factors = [each for each in factors if variable not in each.variables]
            needed = variables_in(*kept, *(v for each in factors for v in each.variables))
            factors.append(_projected(joined, [v for v in needed if v in joined.variables]))
        return _projected(self._joined(factors), kept)

    def _joined(self, factors: list[Ceiling]) -> Ceiling:
        atoms = [Atom(GOAL.helper("auxiliary", i), each.variables, self._place) for i, each in enumerate(factors)]
        extents = {a.predicate: Extent(f.sql, f.sorts, certain=True) for a, f in zip(atoms, factors, strict=True)}
        select = Select(atoms, extents)
        most, leaves = "1", tuple[Leaf, ...]()
        for position, factor in enumerate(factors):
            apart = all(_independent(one, other) for one in leaves for other in factor.leaves)
            most = f"{most} * t{position}.most" if apart else f"least({most}, t{position}.most)"
            leaves += factor.leaves
        return _selected(select, most, leaves)

    def _reduced(self, leaf: Leaf, context: Sequence[Ceiling]) -> Ceiling:
        rows = self._rows.get(leaf) or rows_of(leaf)
        own, conditions = rows.values("own"), ["true"]
        for other in context:
            values = other.values("other")
            if matches := [equal(own[variable], values[variable]) for variable in own if variable in values]:
                conditions.append(f"EXISTS (FROM {other.sql} other WHERE {' AND '.join(matches)})")
        name, count = self._space.create(f"FROM {rows.sql} own WHERE {' AND '.join(conditions)}", None)
        self.read.setdefault(leaf, count)
        self._rows[leaf] = replace(rows, sql=name)
        return self._rows[leaf]

    def _sampled(self, leaf: Leaf) -> tuple[float, float]:
        """Estimates of how many rows match, and of the mean bound of a row, which is 0 if it does not match."""
        rows, count = rows_of(leaf, f"(FROM {leaf.table.table} LIMIT {_SAMPLE})"), leaf.table.row_count
        ((matches, total),) = self._space.rows(f"SELECT count(*), coalesce(sum(most), 0) FROM {rows.sql}")
        size = max(min(_SAMPLE, count), 1)
        return min((matches + 1) / size, 1) * count, total / size


def rows_of(leaf: Leaf, source: str | None = None) -> Ceiling:
    """With their `id`. A row that is still to be learned counts as certain."""
    table = leaf.table
    sorts = tuple(Sort.of(table, column) for column in table.columns)
    select = Select((leaf.atom, *leaf.tests), {leaf.atom.predicate: Extent(source or table.table, sorts, certain=True)})
    most = "coalesce(t0.p, 1)" if leaf.weighed else "CAST(1 AS DOUBLE)"
    return _selected(select, most, (leaf,) * leaf.weighed, "t0.id")


def _selected(select: Select, most: str, leaves: tuple[Leaf, ...], *more: str) -> Ceiling:
    cells = [f"{value.sql} AS a{position}" for position, value in enumerate(select.values.values())]
    sorts = tuple(value.sort for value in select.values.values())
    return Ceiling(f"({select.sql([*cells, f'{most} AS most', *more])})", tuple(select.values), sorts, leaves)


def _projected(ceiling: Ceiling, kept: Sequence[Variable]) -> Ceiling:
    """The sum keeps small bounds tight, where the margin for rounding would swamp them."""
    values = ceiling.values("t")
    exclusive = any(leaf.table.grouped for leaf in ceiling.leaves)
    most = f"least(1, sum(most){'' if exclusive else ', 1 - product(1 - most) + 4e-16 * count(*)'})"
    cells = [f"{values[variable].sql} AS a{position}" for position, variable in enumerate(kept)]
    grouping = "GROUP BY ALL" if kept else "HAVING count(*) > 0"
    sql = f"(SELECT {', '.join([*cells, most])} AS most FROM {ceiling.sql} t {grouping})"
    return Ceiling(sql, tuple(kept), tuple(values[variable].sort for variable in kept), ceiling.leaves)


def _independent(one: Leaf, other: Leaf) -> bool:
    if one.table != other.table:
        return True
    return not one.table.grouped and any(map(never_equal, one.atom.arguments, other.atom.arguments))
