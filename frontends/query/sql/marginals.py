"""The probability of each grounding of a goal, where that needs no lineage for the goal itself.

A join of tables holds with the product of its rows' probabilities. The values of a lone aggregate have the
probabilities of its distribution, which takes near linear time, where its lineage would be quadratic.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import combinations
from typing import TYPE_CHECKING

import numpy as np

from lineagec.compiler.compile.pipeline import compile_lineage
from lineagec.compiler.errors import BudgetError
from lineagec.compiler.model.builder import copied
from lineagec.compiler.model.lineage import Lineage
from lineagec.compiler.model.literals import Bools, Column, Floats, Ints, as_ints
from lineagec.compiler.model.names import Names
from lineagec.frontends.analysis.topk import Selection, select
from lineagec.frontends.ground import Extent, Grounding, Select, Sort, Workspace
from lineagec.frontends.ground.reductions import Whole, add_certain_rows, too_many_values
from lineagec.frontends.language import (
    Aggregates,
    Atom,
    CertainQuery,
    Clause,
    Definitions,
    Literal,
    Not,
    Rule,
    Target,
    Variable,
    conjuncts,
)

from .sheets import Sheet

if TYPE_CHECKING:
    from lineagec.frontends.analysis.aggregates import Outcomes

# Below this many rows in its tables, an aggregate is answered from its lineage. For a count, that was measured to be no
# slower up to about 50 rows. A sum stays longer, since only its lineage can take floats with many digits.
MANY_ROWS = {"count": 50, "sum": 200}
_MOST_VALUES = 1 << 25  # A group's distribution then takes some seconds, and a gigabyte to print.


def grouped(space: Workspace, rows: Sheet, keys: int) -> tuple[Ints, Ints]:
    """The group of each row, by its first columns, and the id of one row of each group."""
    order = ", ".join(f"c{at}" for at in range(keys))
    number = f"dense_rank() OVER (ORDER BY {order}) - 1" if keys else "0"
    ids, numbers = map(as_ints, space.columns(f"SELECT id, {number} AS number FROM {rows.sql}"))
    group, first = np.empty_like(numbers), np.zeros(int(numbers.max(initial=-1 if keys else 0)) + 1, np.int32)
    group[ids], first[numbers] = numbers, ids
    return group, first


@dataclass
class Marginals:
    """`ground` grounds a goal. Once an aggregate has been sampled, `error` bounds that of each of its probabilities."""

    space: Workspace
    definitions: Definitions
    ground: Callable[[Target], Grounding]
    selection: Selection
    error: float = 0.0

    def of_rows(self, target: Target) -> Sheet | None:
        """A row for each grounding of the target, with its probability."""
        body = self._body(target)
        atoms = [each for each in body if isinstance(each, Atom)]
        if not body or (self.selection.epsilon and any(map(self._aggregate, atoms))):
            return None
        return self._of_join(target, body) or self._of_aggregate(target, body)

    def of_answers(self, target: Target) -> Sheet | None:
        """A row for each answer of a lone aggregate. The values that make one answer exclude each other."""
        body = self._body(target)
        for atom in (each for each in body if isinstance(each, Atom)):
            if (clause := self._aggregate(atom)) and isinstance(clause.reduction, Aggregates):
                if not set(atom.arguments[: clause.reduction.keys]) <= set(target.shown):
                    return None
                if not (rows := self._of_aggregate(target, body)):
                    return None
                return Sheet(
                    f"(SELECT * EXCLUDE (p), least(sum(p), 1) AS p FROM {rows.sql} GROUP BY ALL)", target.shown
                )
        return None

    def _body(self, target: Target) -> list[Literal]:
        body = list(conjuncts(target.goal))
        return [] if any(isinstance(each, Not) for each in body) or self.definitions.has_time(target.goal) else body  # type: ignore[return-value]

    def _clause(self, atom: Atom) -> Clause | None:
        clauses = self.definitions.clauses.get(atom.predicate, ())
        return clauses[0][0] if len(clauses) == 1 else None

    def _aggregate(self, atom: Atom) -> Clause | None:
        clause = self._clause(atom)
        return clause if clause and isinstance(clause.reduction, Aggregates) else None

    def _of_join(self, target: Target, body: list[Literal]) -> Sheet | None:
        definitions, atoms = self.definitions, {at: each for at, each in enumerate(body) if isinstance(each, Atom)}
        if definitions.obstacle or definitions.forbidden:
            return None
        tables, queries = {}, []
        for at, atom in atoms.items():
            table, clause = definitions.tables.get(atom.predicate), self._clause(atom)
            if clause and isinstance(clause.reduction, CertainQuery) and not clause.reduction.keys:
                queries.append(Rule(clause.heads[0].atom, (), reduction=clause.reduction))
            elif not table or table.learnable or not definitions.is_table(atom.predicate):
                return None
            else:
                tables[at] = table
        for rule in queries:
            add_certain_rows(rule, self.space)
        for at, table in tables.items():
            self.space.add_table(atoms[at].predicate, table, numbered=False)
        factors = {at: f"t{at}.p" for at, table in tables.items() if table.uncertain}
        for one, other in combinations(factors, 2):
            if tables[one] is tables[other]:  # A row that is met again is certain by then, and its alternative is not.
                excludes = f"WHEN t{one}.one_of = t{other}.one_of THEN 0" * tables[one].grouped
                factors[other] = f"CASE WHEN t{one}.id = t{other}.id THEN 1 {excludes} ELSE {factors[other]} END"
        return self._sheet(target, body, " * ".join(factors.values()) or "CAST(1 AS DOUBLE)")

    def _sheet(self, target: Target, body: list[Literal], probability: str) -> Sheet:
        select = Select(body, self.space.extents)
        cells = [f"{select.typed(variable)} AS c{at}" for at, variable in enumerate(target.shown)]
        return Sheet(f"({select.sql([*cells, f'{probability} AS p'])})", target.shown)

    def _of_aggregate(self, target: Target, body: list[Literal]) -> Sheet | None:
        atoms = [(at, each) for at, each in enumerate(body) if isinstance(each, Atom)]
        clause = self._aggregate(atoms[0][1]) if len(atoms) == 1 else None
        if clause is None or not isinstance(reduction := clause.reduction, Aggregates):
            return None
        tables = self.definitions.reached(clause.body) & self.definitions.tables.keys()
        if reduction.calls[1:] or (function := reduction.calls[0][0]) not in MANY_ROWS:
            return None
        is_small = tables and sum(self.definitions.tables[each].row_count for each in tables) < MANY_ROWS[function]
        if is_small and not self.selection.delta:
            return None
        *keys, result = variables = [term for term in clause.heads[0].atom.arguments if isinstance(term, Variable)]
        rows = replace(target, goal=clause.body, shown=(*keys, reduction.calls[0][1]), bag=True)
        grounding = self.ground(replace(rows, headings=tuple(map(str, range(len(variables))))))
        if grounding.steps:
            return None
        sheet = Sheet.of(self.space, rows.shown, list(grounding.columns.values()))
        with grounding.explaining_clashes():
            values = self._distributions(grounding, sheet, reduction, clause, result)
        sorts = tuple(Sort.in_sql(str(variable.type)) for variable in variables)
        self.space.extents[atoms[0][1].predicate] = Extent(values, sorts, certain=True)
        return self._sheet(target, body, f"t{atoms[0][0]}.p")

    def _distributions(
        self, grounding: Grounding, rows: Sheet, reduction: Aggregates, clause: Clause, result: Variable
    ) -> str:
        """SQL for the atoms of the aggregate, with their probabilities.

        A sum of 0 may come from rows that cancel out, so the lowest digit of each value counts the negative rows. It
        may also mean that there are only zeros, only NULLs, or no rows, and each of those is a formula of its own.
        """
        ((function, argument),), keys, space = reduction.calls, reduction.keys, self.space
        group, first = grouped(space, rows, keys)
        sql_type = "BIGINT" if function == "count" else str(argument.type)
        cell = f"CAST(c{keys} IS NOT NULL AS BIGINT)" if function == "count" else Whole.cell(f"c{keys}", sql_type)
        (cells,) = space.columns(f"SELECT {cell} AS cell FROM {rows.sql}")
        whole, nulls = Whole.of(cells, sql_type, group, len(first), clause.place), np.ma.getmaskarray(cells)
        base = int(np.bincount(group, whole.numbers < 0).max(initial=0)) + 1
        span = np.bincount(group, np.abs(whole.numbers) * float(base) + 1, len(first))
        if span.max(initial=0) >= 2**53:
            raise too_many_values(function, clause.place)
        powers = whole.numbers * base + (whole.numbers < 0)
        unit = max(int(np.gcd.reduce(powers)), 1)
        count = np.minimum(span / unit, 2.0 ** np.bincount(group, minlength=len(first)).clip(max=64)).sum()
        listed = self._outcomes(grounding, group, len(first), powers, count <= _MOST_VALUES + 4 * len(group))
        if listed is None:
            raise too_many_values(function, clause.place)
        kept, everyone = listed.values != 0, np.arange(len(first))
        zero, null = self._without_amounts(grounding.lineage, group, len(first), powers != 0, nulls, reduction.always)
        owner = np.concatenate([listed.owner[kept], everyone, everyone])
        totals = np.append(listed.values[kept].astype(np.int64) // base, np.zeros(2 * len(first), np.int64))
        valued, p = np.arange(len(owner)) < len(owner) - len(first), np.r_[listed.probabilities[kept], zero, null]
        arrays = {"first": first[owner], "total": totals, "valued": valued, "scale": whole.scale[owner]}
        total = Whole.value("total", "scale", sql_type, str(result.type))
        value = total if function == "count" else f"if(valued, {total}, NULL)"
        selected = ", ".join([*(f"r.c{at} AS a{at}" for at in range(keys)), f"{value} AS a{keys}"])
        source = f"{space.registered(arrays | {'p': p})} e" + f" JOIN {rows.sql} r ON r.id = e.first" * bool(keys)
        return f"(SELECT e.id, {selected}, e.p FROM {source})"

    def _outcomes(
        self, grounding: Grounding, group: Ints, groups: int, powers: Column, can_list: bool
    ) -> Outcomes | None:
        from lineagec.frontends.analysis.aggregates import WORK_BEFORE_SAMPLING, outcomes, sampled_outcomes

        rows, selection, found = (grounding.lineage, group, groups, "sum", powers), self.selection, None
        may_sample = selection.epsilon and selection.delta and not selection.relative
        try:
            found = outcomes(*rows, WORK_BEFORE_SAMPLING if may_sample else None) if can_list else None
        except BudgetError as error:
            if error.resource != "work":
                raise
        if found is None and may_sample and selection.epsilon and selection.delta:
            found, self.error = (
                sampled_outcomes(*rows, selection.epsilon, selection.delta / 2, selection.seed),
                selection.epsilon,
            )
        return found

    def _without_amounts(
        self, lineage: Lineage, group: Ints, groups: int, adds: Bools, nulls: Bools, always: bool
    ) -> tuple[Floats, Floats]:
        """By group, the probability that its rows are zeros or NULLs with some zero, and that they are all NULL."""
        builder, literals, conditions = copied(lineage, lineage.roots)
        adding, zero, null = (
            builder.any_by(group[kind], literals[kind], groups) for kind in (adds, ~adds & ~nulls, nulls)
        )
        cases = [adding ^ 1, zero], [adding ^ 1, zero ^ 1, *([] if always else [null])]
        roots = np.concatenate([builder.all_of(np.stack(case, axis=1)) for case in cases])
        names = Names(lambda: {"number": np.arange(len(roots))}, len(roots))
        asked, selection = builder.finish(names, roots, conditions), self.selection
        if self.error:
            bounds = select(
                asked, Selection(epsilon=self.error, delta=selection.delta and selection.delta / 2, seed=selection.seed)
            )
            found = (bounds.lower + bounds.upper) / 2
        else:
            found = compile_lineage(asked).probability()
        return found[:groups], found[groups:]
