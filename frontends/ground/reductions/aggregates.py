"""The values that the aggregates of a group can take together, each with its lineage."""

from __future__ import annotations

import re
from dataclasses import dataclass

import numpy as np

from lineagec.compiler.errors import Error
from lineagec.compiler.limits import current
from lineagec.compiler.model.literals import Column, Floats, Ints, as_ints
from lineagec.frontends.language import Aggregates, Function, Place, Rule
from lineagec.kernels.ground.aggregation import states

from ..select import Extent, Select
from ..workspace import Workspace
from .bodies import (
    ReductionGraph,
    joined,
    named,
    node_limit,
    numbered,
    numbered_atoms,
    placeholders,
    run_offsets,
    sorts_of,
)

_MOST_PLACES = 9  # A decimal with more places than this is added as a float is, so that its sum fits in 63 bits.
_LARGEST_SUM = 2.0**62


@dataclass(frozen=True)
class Whole:
    """Numbers as whole multiples of a unit, so that their sums are exact. Each group has its own `scale`, 1 / unit."""

    numbers: Column
    scale: Floats

    @staticmethod
    def cell(value: str, sql_type: str) -> str:
        """SQL for the column that `of` takes."""
        if (places := places_of(sql_type)) is None:
            return f"CAST({value} AS DOUBLE)"
        wide = f"CAST({value} AS DECIMAL(38, {places})) * {10**places}" if places else value
        return f"if({value} IS NULL, NULL, coalesce(TRY_CAST({wide} AS BIGINT), {2**63 - 1}))"

    @classmethod
    def of(cls, cells: Column, sql_type: str, group: Ints, groups: int, place: Place) -> Whole:
        """A float is taken for the short decimal that it stands for, if all of its column are such."""
        numbers, places = np.ma.filled(cells, 0), places_of(sql_type)
        total = np.bincount(group, np.abs(numbers.astype(float)), groups)
        if not np.isfinite(total).all() or (places is not None and total.max(initial=0) > _LARGEST_SUM):
            raise place.error("this sum passes the limit of 63 bits, or is not finite; ask for its expected() value")
        if places is not None:
            return cls(numbers, np.full(groups, 10.0**places))
        for scale in 10.0 ** np.arange(_MOST_PLACES + 1):
            if total.max(initial=0) * scale < 2**53 and (np.round(numbers * scale) / scale == numbers).all():
                return cls(np.round(numbers * scale).astype(np.int64), np.full(groups, scale))
        scales = np.ldexp(1.0, np.minimum(61 - np.frexp(total)[1], 1000))
        return cls(np.round(numbers * scales[group]).astype(np.int64), scales)

    @staticmethod
    def value(total: str, scale: str, sql_type: str, result_type: str) -> str:
        """SQL for the number that a sum of these stands for."""
        if (places := places_of(sql_type)) is None:
            return f"CAST(CAST({total} / {scale} AS VARCHAR) AS {result_type})"
        return f"CAST(CAST({total} AS DECIMAL(19, 0)) * {10**-places:.{places}f} AS {result_type})"


def places_of(sql_type: str) -> int | None:
    """The decimal places of a type whose sums are exact."""
    places = int(found[1]) if (found := re.fullmatch(r"DECIMAL\(\d+, ?(\d+)\)", sql_type)) else 0
    return None if sql_type in ("FLOAT", "DOUBLE") or places > _MOST_PLACES else places


def aggregates(rule: Rule, reduction: Aggregates, space: Workspace) -> tuple[Extent, ReductionGraph]:
    place, calls = rule.head.place, reduction.calls
    rows, width = _rows(rule, reduction, space)
    fetched = space.columns(f"SELECT {', '.join(['g', *numbered('s', width), *numbered('x', len(calls))])} FROM {rows}")
    group, body, cells = as_ints(fetched[0]), [*map(as_ints, fetched[1 : 1 + width])], fetched[1 + width :]
    offsets = run_offsets(group)
    # The first cell of a state says whether the group has a row. Each call then has its value and its number of rows.
    steps, scales = [np.full(len(group), not reduction.always)], dict[int, Floats]()
    for position, ((function, argument), own) in enumerate(zip(calls, cells, strict=True)):
        known, numbers = ~np.ma.getmaskarray(own), np.ma.filled(own, 0)
        if function in ("sum", "avg"):
            whole = Whole.of(own, str(argument.type), group, len(offsets) - 1, place)
            numbers, scales[position] = whole.numbers, whole.scale
        steps += [numbers, known & (function in ("sum", "avg"))]
    by_maximum = [True, *(each for function, _ in calls for each in (function in ("min", "max"), function != "avg"))]
    graph, literals = placeholders(body)
    matrix, limit = np.stack(steps, axis=1, dtype=np.int64), node_limit(len(group))
    if (
        found := states(graph, offsets, literals, matrix, np.array(by_maximum, np.uint8), limit, current().budget())
    ) is None:
        raise too_many_values(calls[0][0], place)
    owners, ends, roots = (each[found[1][:, 0] == int(not reduction.always)] for each in found)

    columns: dict[str, Column] = {"first": offsets[owners]}
    for position, (function, _) in enumerate(calls):
        columns |= {f"c{position}": ends[:, 1 + 2 * position], f"n{position}": ends[:, 2 + 2 * position]}
        if position in scales:
            columns[f"scale{position}"] = scales[position][owners]
        elif function != "count":  # A rank stands for the value of any row that has it.
            row_of_rank = np.full(len(group) + 1, -1)
            row_of_rank[steps[1 + 2 * position]] = np.arange(len(group))
            row_of_rank[0] = -1
            columns[f"c{position}"] = row_of_rank[columns[f"c{position}"]]
    name, _ = space.create(_decoded(rule, reduction, rows, space.registered(columns)), place)
    extent, heads = numbered_atoms(name, rule.head, space)
    return extent, ReductionGraph(graph, body, group, heads, roots, owners)


def too_many_values(function: str, place: Place) -> Error:
    return Error(
        f"{place}: this {function} can take too many values to list them all; ask for expected({function}(...)), "
        "or compare it with a number"
    )


def _rows(rule: Rule, reduction: Aggregates, space: Workspace) -> tuple[str, int]:
    """A table of the groundings in the order of their groups `g`, and its number of signed atoms `s`.

    It has the keys `k`, and for each call the value `v` and the number `x` that stands for it.
    """
    select, keys = joined(rule, space), rule.head.arguments[: reduction.keys]
    signed, values = select.signed_cells, [select.typed(argument) for _, argument in reduction.calls]
    sql = select.sql([*named("k", [*map(select.typed, keys)]), *named("v", values), *named("s", signed)])
    if reduction.always:  # A row that never holds keeps each group that is asked for.
        asked = Select([atom for atom in rule.positives if atom.predicate.is_demand], space.extents)
        sql += f" UNION ALL {asked.sql([*map(asked.typed, keys), *['NULL'] * len(values), *['0'] * len(signed)])}"
    numbers = [_number(f, f"v{at}", str(argument.type)) for at, (f, argument) in enumerate(reduction.calls)]
    group = f"dense_rank() OVER (ORDER BY {', '.join(numbered('k', len(keys)))}) - 1" if keys else "0"
    # With the extremes first, a minimum or maximum is settled early.
    order = [f"x{at} DESC" for at, (function, _) in enumerate(reduction.calls) if function in ("min", "max")]
    sql = f"SELECT *, {group} AS g, {', '.join(named('x', numbers))} FROM ({sql})"
    name, _ = space.create(f"{sql} ORDER BY {', '.join(['g', *order, *numbered('s', len(signed))])}", rule.head.place)
    return name, len(signed)


def _number(function: Function, value: str, sql_type: str) -> str:
    if function in ("sum", "avg"):
        return Whole.cell(value, sql_type)
    rank = f"dense_rank() OVER (ORDER BY {value} {'DESC' if function == 'min' else 'ASC'})"
    return f"if({value} IS NULL, NULL, {1 if function == 'count' else rank})"


def _decoded(rule: Rule, reduction: Aggregates, rows: str, ends: str) -> str:
    """A row for each state in which a group can end, with the arguments and the id of its atom."""
    cells, joins = [f"r.k{position}" for position in range(reduction.keys)], [f"JOIN {rows} r ON r.rowid = e.first"]
    results = sorts_of(rule.head.arguments[reduction.keys :])
    for at, ((function, argument), result) in enumerate(zip(reduction.calls, results, strict=True)):
        total = Whole.value(f"c{at}", f"scale{at}", str(argument.type), result.sql_type)
        sums = {
            "count": f"c{at}",
            "sum": f"if(n{at} > 0, {total}, NULL)",
            "avg": f"c{at} / (nullif(n{at}, 0) * scale{at})",
        }
        cells.append(sums.get(function, f"m{at}.v{at}"))
        joins += [f"LEFT JOIN {rows} m{at} ON m{at}.rowid = c{at}"] * (function not in sums)
    number = f"dense_rank() OVER (ORDER BY {', '.join(['r.g', *cells[reduction.keys :]])}) - 1"
    return f"SELECT {number} AS id, {', '.join(named('a', cells))} FROM {ends} e {' '.join(joins)} ORDER BY e.id"
