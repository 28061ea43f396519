"""Comparisons with aggregates, which need none of their values.

SQL bounds the total of each group, and so rules out most comparisons. Rows are fetched only for the groups that are
left. A comparison then becomes a decision diagram or, where sampling is allowed and that is too large, a tuple whose
truth is worked out in each sampled world.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from lineagec.compiler.errors import Error
from lineagec.compiler.limits import current
from lineagec.compiler.model.builder import Builder
from lineagec.compiler.model.literals import TRUE, Bools, Floats, Ints, as_ints
from lineagec.compiler.model.names import Names, as_text
from lineagec.compiler.model.steps import Comparisons, Totals
from lineagec.compiler.model.tuples import Tuples
from lineagec.compiler.options import option
from lineagec.frontends.language import Comparison, Rule, Total
from lineagec.kernels.ground.aggregation import thresholds

from ..assembly import Slice, Solver
from ..select import Extent
from ..workspace import Workspace
from .aggregates import places_of
from .bodies import MAX_NODES, joined, named, numbered, sorts_of

# Sums that differ by less than this share of their terms count as equal. It covers the rounding of decimals to doubles.
_ROUNDING = 2.0**-50
_ROUNDING_OF_SAMPLES = 2.0**-46  # A sampled sum is added up in doubles, and so rounds at each row.
_SLACK = 1e-9  # The bounds that SQL adds up may be off by this share.
_NODES_BEFORE_SAMPLING = 100_000  # Larger diagrams take longer to bound than their rows take to sample.
_HUGE = 1e150  # It stands for an infinite bound, and can still be multiplied.


class SamplingSteps:
    """What each sampled world must work out, in order."""

    def __init__(self) -> None:
        self.steps: list[Totals | Comparisons] = []
        self._firsts: dict[object, int] = {}
        self._count = 0

    def first_number(self, groups: Groups) -> int:
        """The number of the first of these totals. Equal totals are worked out once."""
        inner = groups.inner
        operands = None if inner is None else self.first_number(inner) + inner.positions(groups.operands)
        arrays = groups.offsets, groups.literals, groups.values, operands
        key = groups.function, *(None if each is None else each.tobytes() for each in arrays)
        if key not in self._firsts:
            self._firsts[key], self._count = self._count, self._count + len(groups.ids)
            self.steps.append(Totals(groups.function, *arrays))
        return self._firsts[key]

    def finish(self, builder: Builder) -> list[Totals | Comparisons]:
        """The steps with the literals of the finished lineage."""
        return [replace(s, literals=builder.final(s.literals)) if isinstance(s, Totals) else s for s in self.steps]


class Groups:
    """The atoms of a `Total`. Once solved, needed group `ids[i]` has the rows from `offsets[i]` to `offsets[i + 1]`."""

    def __init__(self, rule: Rule, total: Total, space: Workspace, inner: Groups | None) -> None:
        self.function, self.inner = "sum" if total.function == "count" else total.function, inner
        self._rule, self._space, self._select = rule, space, joined(rule, space)
        select, value = self._select, self._select.typed(total.value)
        self.places = 0 if total.function == "count" else places_of(str(total.value.type))
        self._keys = [*map(select.typed, rule.head.arguments[: total.keys])]
        self._value = f"CAST({value}{' IS NOT NULL' * (total.function == 'count')} AS DOUBLE)"
        select.conditions.append(f"{self._value} IS NOT NULL")
        ends = ["sum(least(x, 0))", "sum(greatest(x, 0))"] if self.function == "sum" else ["min(x)", "max(x)"]
        ends = ends if inner is None else [f"{-_HUGE}::DOUBLE", f"{_HUGE}::DOUBLE"]
        keys, rows = numbered("k", total.keys), select.sql([*named("k", self._keys), f"{self._value} AS x"])
        sql = f"SELECT {', '.join(named('a', [*keys, *ends]))} FROM ({rows}) GROUP BY {', '.join(keys) or '()'}"
        name, count = space.create(f"{sql} HAVING count(*) > 0", rule.head.place)
        sorts = sorts_of(rule.head.arguments)
        self.extent = Extent(f"(SELECT rowid AS id, * FROM {name})", sorts, space.reserve(count), count)

    def positions(self, atoms: Ints) -> Ints:
        """Where these atoms stand among the needed groups."""
        return as_ints(self._order[np.searchsorted(self.ids, atoms - self.extent.first, sorter=self._order)])

    def sizes(self) -> Floats:
        """For each needed group, a bound on the size of its total."""
        sizes = np.abs(self.values) * (self.inner.sizes()[self.inner.positions(self.operands)] if self.inner else 1)
        return np.asarray((np.add if self.function == "sum" else np.maximum).reduceat(sizes, self.offsets[:-1]))

    def narrow(self, needed: Bools) -> Solver | None:
        space, select, extent = self._space, self._select, self.extent
        if not len(ids := np.flatnonzero(needed[extent.first : extent.first + extent.count])):
            return None
        # The groups go by their keys and the rows by their atoms, so that the lineage is the same on every run.
        select.add_source(f"{space.among(extent, ids)} head")
        select.conditions += [f"head.a{at} IS NOT DISTINCT FROM {key}" for at, key in enumerate(self._keys)]
        cells = named("c", ["head.id", *select.signed_cells, self._value])
        order = [*numbered("head.a", len(self._keys)), *numbered("c", len(cells))]
        sql = f"{select.sql(cells)} ORDER BY {', '.join(order)}"
        *numbers, self.values = space.columns(sql, self._rule.head.place)
        if not np.isfinite(self.values).all():
            raise self._rule.head.place.error("a value of this aggregate is not finite; leave such rows out")
        owners, *body = map(as_ints, numbers)
        starts = np.flatnonzero(np.diff(owners, prepend=-1))
        self.ids, self.offsets, self.operands = owners[starts], as_ints(np.append(starts, [len(owners)])), body[0] >> 1
        self._order = np.argsort(self.ids)
        for signed in body:
            needed[signed >> 1] = True

        def solve(solved: Slice, builder: Builder) -> None:
            self.literals = solved.conjunctions(builder, body, len(owners))
            solved.derive(builder, as_ints(extent.first + owners), self.literals)

        return solve


class Thresholds:
    """The atoms of a `Comparison`."""

    def __init__(
        self, rule: Rule, comparison: Comparison, space: Workspace, totals: list[Groups], sampling: SamplingSteps
    ):
        self._comparison, self._space, self._totals, self._sampling = comparison, space, totals, sampling
        self._place, select = rule.head.place, joined(rule, space)
        bound = f"greatest(least({select.typed(comparison.bound)}, {_HUGE}), {-_HUGE})"
        select.conditions.append(f"{select.typed(comparison.bound)} IS NOT NULL")
        for direction in self._directions:
            ends = [
                f"{direction * factor!r} * t{at}.a{len(each.extent.sorts) - 2 + (direction * factor > 0)}"
                for at, (each, factor) in enumerate(zip(totals, comparison.factors, strict=True))
            ]
            most = " + ".join(f"{end} + {_SLACK} * abs({end})" for end in ends)
            select.conditions.append(f"{most} >= {direction} * {bound}")
        atoms = [f"t{at}.id + {each.extent.first}" for at, each in enumerate(totals)]
        cells = [*named("a", [*map(select.typed, rule.head.arguments)]), *named("t", atoms), f"{bound} AS bound"]
        self._table, count = space.create(f"{select.sql(cells)} ORDER BY ALL", self._place)
        sql, first = f"(SELECT rowid AS id, * FROM {self._table})", 0 if comparison.rough else space.reserve(count)
        self.extent = Extent(sql, sorts_of(rule.head.arguments), first, count, comparison.rough)

    @property
    def _directions(self) -> tuple[int, ...]:
        """An equation holds if the sum is at least the bound, and so is its negative."""
        return (1, -1) if self._comparison.sign == "=" else (1,)

    def narrow(self, needed: Bools) -> Solver | None:
        first = self.extent.first
        if self.extent.certain or not len(ids := as_ints(np.flatnonzero(needed[first : first + self.extent.count]))):
            return None
        sql = f"SELECT bound, {', '.join(numbered('t', len(self._totals)))} FROM {self._table}"
        bounds, *numbers = (cells[ids] for cells in self._space.columns(sql))
        atoms = [*map(as_ints, numbers)]
        for each in atoms:
            needed[each] = True

        def solve(solved: Slice, builder: Builder) -> None:
            positions = [groups.positions(each) for groups, each in zip(self._totals, atoms, strict=True)]
            literals = [self._passing(builder, positions, bounds, direction) for direction in self._directions]
            # Where no row is there, a sum of 0 may pass, although the aggregate is NULL.
            plain_sum = len(atoms) == 1 and self._totals[0].function == "sum"
            is_implied = plain_sum & (bounds != 0 if self._comparison.sign == "=" else bounds > 0)
            literals += [as_ints(np.where(is_implied, TRUE, solved.literals[each])) for each in atoms]
            solved.literals[first + ids] = builder.all_of(np.stack(literals, axis=1))

        return solve

    def _passing(self, builder: Builder, positions: list[Ints], bounds: Floats, direction: int) -> Ints:
        comparison, totals = self._comparison, self._totals
        factors, bounds = [direction * factor for factor in comparison.factors], direction * bounds
        is_linear = all(each.function == "sum" for each in totals) or [each.function for each in totals] == ["avg"]
        if is_linear and not any(each.inner for each in totals):
            limit = _NODES_BEFORE_SAMPLING if comparison.sampled else 4 * MAX_NODES
            if (literals := self._diagrams(builder, positions, factors, bounds, limit)) is not None:
                return literals
        if not comparison.sampled:
            raise Error(
                f"{self._place}: this comparison with an aggregate is too large to answer exactly; "
                f"give {option('epsilon')} and {option('delta')} to answer it by sampling"
            )
        names = Names(lambda: {"id": as_text([f"the comparison at {self._place}"] * len(bounds))}, len(bounds))
        leaves = builder.add_tuples(Tuples(names, np.full(len(bounds), 0.5)))
        left, *right = (self._sampling.first_number(each) + at for each, at in zip(totals, positions, strict=True))
        other, factor, is_strict = right[0] if right else None, sum(factors[1:]), comparison.sign == ">"
        size = np.abs(bounds) + sum(
            abs(f) * each.sizes()[at] for f, each, at in zip(factors, totals, positions, strict=True)
        )
        bounds = bounds + (1 if is_strict else -1) * _ROUNDING_OF_SAMPLES * size
        self._sampling.steps.append(Comparisons(leaves, left, other, factors[0], factor, bounds, is_strict))
        return leaves

    def _diagrams(
        self, builder: Builder, positions: list[Ints], factors: list[float], bounds: Floats, limit: int
    ) -> Ints | None:
        """An average is above a bound if the rows' distances from the bound add up to more than 0."""
        sizes = [np.diff(each.offsets)[at] for each, at in zip(self._totals, positions, strict=True)]
        if sum(int(each.sum()) for each in sizes) > limit:
            return None
        owners, literals, weights = [], [], []
        for groups, at, size, factor in zip(self._totals, positions, sizes, factors, strict=True):
            owners.append(np.repeat(np.arange(len(at)), size))
            rows = np.arange(len(owners[-1])) + (groups.offsets[at] - np.cumsum(size) + size)[owners[-1]]
            literals.append(groups.literals[rows])
            weights.append(factor * groups.values[rows])
        order = np.argsort(np.concatenate(owners), kind="stable")
        owner, literal = as_ints(np.concatenate(owners)[order]), as_ints(np.concatenate(literals)[order])
        weight: Floats = np.concatenate(weights)[order]
        size = np.bincount(owner, np.abs(weight), len(bounds))
        bounds = np.clip(bounds, -2 * size - 1, 2 * size + 1)
        if self._totals[0].function == "avg":
            weight, size, bounds = weight - bounds[owner], size + np.abs(bounds) * sizes[0], 0 * bounds
        margin = _ROUNDING * (size + np.abs(bounds)) + np.finfo(float).tiny
        offsets = as_ints(np.searchsorted(owner, np.arange(len(bounds) + 1)))
        bounds = bounds + margin if self._comparison.sign == ">" else bounds - margin
        found = thresholds(builder.graph, offsets, literal, weight, bounds, limit, current().budget())
        for groups, factor in zip(self._totals, factors, strict=True):
            if found is not None and groups.places is not None and margin.max() > abs(factor) / 10**groups.places / 2:
                raise self._place.error("the sums in this comparison pass the limit of 14 digits; use a larger unit")
        return found
