"""Expectations and variances of aggregates.

The expectation of a sum needs only the probability of each row, whatever the rows share. Where they are rows of a join,
the whole query is one statement of DuckDB's.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from lineagec.compiler.model.literals import Column
from lineagec.frontends.analysis.topk import Selection, select
from lineagec.frontends.ground import Grounding, Sort, Value, output_cell, output_column
from lineagec.frontends.language import Atom, Target, Variable, conjuncts, variables_in
from lineagec.frontends.language.sql import Expectations, Measure, Statement

from ..answers import Answers
from .intervals import interval
from .marginals import Marginals, grouped
from .sheets import Sheet, limits_of, order_of, same, text_of

_ENDS = ("", "_lower", "_upper")


class Measured(NamedTuple):
    """SQL for a row a group: the keys c0, c1..., the measures m0, m1... and, if `bounded`, m0_lower, m0_upper..."""

    sql: str
    bounded: bool = False


@dataclass
class Expecting:
    """`exact` gives the rows of a target with their probabilities. Their first `keys` columns make the groups."""

    marginals: Marginals
    exact: Callable[[Target], Answers]
    keys: int

    def of(self, measures: Sequence[Measure]) -> Measured:
        """These measures have the same rows."""
        target, selection = measures[0].rows, self.marginals.selection
        rows = self.marginals.of_rows(target) if target.bag and self._can_skip_lineage(measures) else None
        if rows is not None and any(each.function == "avg" for each in measures):
            return self._with_averages(rows, measures)
        if rows is not None:
            return self._linear(rows, measures)
        if selection.epsilon is None and all(map(_is_linear, measures)):
            answers = self.exact(target)
            columns = [answers[heading] for heading in target.columns]
            return self._linear(Sheet.of(self.marginals.space, target.shown, columns, p=answers.probability), measures)
        grounding = self.marginals.ground(target)
        with grounding.explaining_clashes():
            return self._from_lineage(grounding, measures)

    def _can_skip_lineage(self, measures: Sequence[Measure]) -> bool:
        """An average needs rows that are independent, as are those of one table without alternatives."""
        definitions, goal = self.marginals.definitions, measures[0].rows.goal
        atoms = [each for each in conjuncts(goal) if isinstance(each, Atom)]
        independent = len(atoms) == 1 and atoms[0].predicate in definitions.tables.keys() - definitions.exclusive
        return all(_is_linear(m) or (independent and m.function == "avg" and not m.variance) for m in measures)

    def _key_cells(self, alias: str = "") -> list[str]:
        return [f"{alias}c{at}" for at in range(self.keys)]

    def _linear(self, rows: Sheet, measures: Sequence[Measure]) -> Measured:
        """The rows of a "value" exclude each other, so its moments are sums too."""
        keys, cells = self._key_cells(), []
        for at, measure in enumerate(measures):
            value = _amount(measure)
            total, weight = f"sum({value} * p)", f"sum(p) FILTER ({value} IS NOT NULL)"
            cells.append(
                f"{total} / {weight} AS m{at}" if measure.function == "value" else f"coalesce({total}, 0) AS m{at}"
            )
        grouping = ", ".join(keys) or "()"
        return Measured(f"SELECT {', '.join([*keys, *cells])} FROM {rows.sql} WHERE p > 0 GROUP BY {grouping}")

    def _with_averages(self, rows: Sheet, measures: Sequence[Measure]) -> Measured:
        """Rows of equal probability are merged first, which often leaves few."""
        from lineagec.frontends.analysis.aggregates import independent_average

        space, keys = self.marginals.space, self._key_cells()
        columns = list(dict.fromkeys(map(_amount, measures)))
        sums = [
            f"coalesce(sum({cell}), 0) AS total{at}, count({cell}) AS copies{at}" for at, cell in enumerate(columns)
        ]
        name, _ = space.create(
            f"SELECT {', '.join([*keys, 'p', *sums])} FROM {rows.sql} WHERE p > 0 GROUP BY ALL", measures[0].rows.place
        )
        merged = Sheet(f"(SELECT rowid AS id, * FROM {name})", rows.variables[: self.keys])
        group, first = grouped(space, merged, self.keys)
        p, *fetched = space.columns(f"SELECT * EXCLUDE ({', '.join(['id', *keys])}) FROM {merged.sql}")
        results: dict[str, Column] = {}
        for at, measure in enumerate(measures):
            totals, copies = fetched[2 * columns.index(_amount(measure)) :][:2]
            if measure.function == "avg":
                means = independent_average(group, len(first), p, copies[:, None].astype(float), totals[:, None])
                results[f"m{at}"] = means[:, 0]
            else:
                results[f"m{at}"] = np.bincount(group, totals * p, len(first)).astype(float)
        return self._beside_keys(merged, first, results)

    def _beside_keys(self, rows: Sheet, first: Column, results: dict[str, Column]) -> Measured:
        source = f"{self.marginals.space.registered(results | {'first': first})} e"
        source += f" JOIN {rows.sql} r ON r.id = e.first" * bool(self.keys)
        return Measured(f"SELECT {', '.join([*self._key_cells('r.'), *results])} FROM {source}", "m0_lower" in results)

    def _from_lineage(self, grounding: Grounding, measures: Sequence[Measure]) -> Measured:
        from lineagec.frontends.analysis.aggregates import mean_and_variance, sampled_moments

        space, selection, lineage = self.marginals.space, self.marginals.selection, grounding.lineage
        rows = Sheet.of(space, measures[0].rows.shown, list(grounding.columns.values()))
        group, first = grouped(space, rows, self.keys)
        cells = ", ".join(f"{_amount(measure)} AS m{at}" for at, measure in enumerate(measures))
        values = [np.ma.filled(each, np.nan) for each in space.columns(f"SELECT {cells} FROM {rows.sql} ORDER BY id")]
        kinds = [
            ({"count": "sum", "value": "max"}.get(each.function, each.function), each.variance) for each in measures
        ]
        results: dict[str, Column] = {}
        if selection.epsilon and selection.delta:
            for kind in dict.fromkeys(kinds):
                chosen = [at for at, each in enumerate(kinds) if each == kind]
                accuracy = selection.epsilon, selection.relative, selection.delta, selection.seed
                matrix = np.stack([values[at] for at in chosen], axis=1)
                ends = sampled_moments(lineage, grounding.steps, group, len(first), kind[0], matrix, *accuracy, kind[1])
                for end, found in zip(_ENDS, ends, strict=True):
                    results |= {f"m{at}{end}": found[:, column] for column, at in enumerate(chosen)}
            return self._beside_keys(rows, first, results)
        bounds = select(lineage, selection if selection.epsilon is not None else Selection(epsilon=0))
        for at, ((function, variance), own) in enumerate(zip(kinds, values, strict=True)):
            if (function, variance) == ("sum", False):
                terms = np.nan_to_num(own) * bounds.lower, np.nan_to_num(own) * bounds.upper
                low, high = (
                    np.bincount(group, end(*terms), len(first)).astype(float) for end in (np.minimum, np.maximum)
                )
            else:
                low = high = mean_and_variance(lineage, group, len(first), function, own)[variance]
            results |= {f"m{at}{end}": each for end, each in zip(_ENDS, ((low + high) / 2, low, high), strict=True)}
        possible = (np.bincount(group, bounds.upper, len(first)) > 0) | (not self.keys)
        return self._beside_keys(rows, first[possible], {name: each[possible] for name, each in results.items()})


def _is_linear(measure: Measure) -> bool:
    return measure.function in ("count", "sum", "value") and not measure.variance


def _amount(measure: Measure) -> str:
    cell = f"c{measure.column}"
    return f"CAST({cell}{' IS NOT NULL' * (measure.function == 'count')} AS DOUBLE)"


def expected_columns(statement: Statement, expecting: Expecting) -> dict[str, Column]:
    """The result. With epsilon, each column that is made of expectations is followed by two bounds on it."""
    expectations, space = statement.expectations, expecting.marginals.space
    assert expectations is not None
    bounded = expecting.marginals.selection.epsilon is not None
    source, cells, ends = _measured(expectations, expecting, bounded)
    if bounded and expectations.having:
        raise statement.target.place.error("HAVING cannot test an expectation that is known only within bounds")
    outputs: dict[str, Value] = {}
    for heading, value in zip(statement.headings, expectations.values, strict=True):
        outputs[heading] = Value(text_of(value, cells), Sort.in_sql(str(value.type)))
        if bounded and not ends.keys().isdisjoint(variables_in(value)):
            for end, sql in zip(_ENDS[1:], interval(value, cells, ends), strict=True):
                outputs[heading + end] = Value(sql, Sort.in_sql("DOUBLE"))
    order = ", ".join([*order_of(statement, cells), *(cells[key] for key in expectations.keys)])
    tests = " AND ".join(text_of(each, cells) for each in expectations.having) or "true"
    selected = ", ".join(f"{output_cell(value)} AS o{at}" for at, value in enumerate(outputs.values()))
    sql = f"SELECT {selected} FROM {source} WHERE {tests} {order and 'ORDER BY '}{order} {limits_of(statement)}"
    columns = map(output_column, space.columns(sql, statement.target.place), outputs.values())
    return {heading: _with_nan(each, value) for (heading, value), each in zip(outputs.items(), columns, strict=True)}


def _with_nan(cells: Column, value: Value) -> Column:
    return cells.astype(float) if cells.dtype == object and value.sort.sql_type == "DOUBLE" else cells


def _measured(
    expectations: Expectations, expecting: Expecting, bounded: bool
) -> tuple[str, dict[Variable, str], dict[Variable, tuple[str, str]]]:
    """A FROM clause with a row for each group; the SQL for each key and measure; and that for the measures' bounds."""
    alike: dict[int, list[Measure]] = {}
    for measure in expectations.measures:
        alike.setdefault(id(measure.rows), []).append(measure)
    if bounded and (selection := expecting.marginals.selection).delta:  # All the bounds hold together.
        shares = {
            (id(each.rows), each.function.replace("count", "sum"), each.variance) for each in expectations.measures
        }
        expecting.marginals.selection = replace(selection, delta=selection.delta / len(shares))
    cells = {key: f"s0.c{at}" for at, key in enumerate(expectations.keys)}
    source, ends = "", dict[Variable, tuple[str, str]]()
    for number, measures in enumerate(alike.values()):
        (sql, has_bounds), alias = expecting.of(measures), f"s{number}"
        matches = same(*([f"{each}.c{at}" for at in range(expecting.keys)] for each in ("s0", alias)))
        source += f" JOIN ({sql}) {alias} ON {matches}" if source else f"({sql}) {alias}"
        for at, measure in enumerate(measures):
            cell = cells[measure.result] = f"{alias}.m{at}"
            ends[measure.result] = (f"{cell}_lower", f"{cell}_upper") if has_bounds else (cell, cell)
    return source, cells, ends
