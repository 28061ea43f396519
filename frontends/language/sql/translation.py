"""A whole query: the goal whose answers it asks for, or the rows behind its expectations, and how to arrange them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import Literal

from lineagec.compiler.errors import Error
from lineagec.frontends.store import Relation

from ..constants import spell_text
from ..predicates import GOAL, Predicate
from ..reductions import Function, is_number
from ..syntax import Atom, Clause, Constant, Head, Place, Sql, Variable, variables_in
from ..targets import Target
from .catalog import Schema
from .certain import certain_table
from .clauses import ClauseBuilder
from .conditions import multiple_of, replaced
from .instants import Stretches
from .parsing import Node, Parameters, Parsed, nodes_in
from .parts import Define, Group, Part, Scalar
from .queries import Outermost, limits_of, modifier, query, unlimited
from .scopes import Aggregated, Bag, Context, Scope
from .sources import distinct_names
from .twins import refuse_twins

PROBABILITY = Variable("probability#", type="DOUBLE")
_RESERVED = "probability", "lower", "upper"  # These are columns of the answers.


@dataclass(frozen=True)
class Measure:
    """The expectation or the variance of an aggregate of one column of `rows`.

    The function "value" takes the one row that a group has in each world.
    """

    result: Variable
    function: Function | Literal["value"]
    variance: bool
    rows: Target
    column: int


@dataclass(frozen=True)
class Expectations:
    """The first columns of each measure's rows are the `keys`. The selected `values` are made of keys and results."""

    keys: tuple[Variable, ...]
    measures: tuple[Measure, ...]
    values: tuple[Scalar, ...]
    having: tuple[Scalar, ...]


@dataclass(frozen=True)
class Statement:
    """`target` has an answer for each row of the result or, with `expectations`, for each group.

    The terms of `order` are made of PROBABILITY and the `columns`: those of `target`, and then any more that the
    target `unshown` has. The goal of each of the `checks` must hold in no world.
    """

    target: Target
    headings: tuple[str, ...]
    columns: tuple[Variable, ...]
    order: tuple[tuple[Scalar, str], ...]
    offset: int
    limit: int | None
    checks: tuple[tuple[Target, Error], ...]
    expectations: Expectations | None = None
    unshown: Target | None = None


def read_statement(
    text: str,
    catalog: Schema,
    parameters: Parameters = None,
    origin: str = "the query",
    sampled: bool = False,
    when: Constant | Sequence[Relation] = (),
) -> Statement:
    """With `sampled`, comparisons of aggregates may be left to sampling.

    Temporal relations are read at the instant `when`, or at each instant at which one of the tables `when` changes.
    Without that, they join as they do in rules.
    """
    parsed = Parsed(catalog.cursor, text, origin, parameters)
    stretches = None if isinstance(when, Constant) or not when else Stretches(when, parsed.place())
    instant = when if isinstance(when, Constant) else stretches.start if stretches else None
    context = Context(catalog, query, sampled, instant)
    scope, outermost, place = Scope(context, parsed), Outermost(PROBABILITY), parsed.place()
    try:
        table = _certain(parsed.tree, scope) or unlimited(parsed.tree, scope, outermost)
    except Error as error:
        if "VARCHAR" in str(error):  # A stray cell may have made a column text, and then that cell is the cause.
            refuse_twins(parsed, catalog)
        raise
    refuse_twins(parsed, catalog)
    numbers = count(1)
    headings = tuple(distinct_names([*_RESERVED, *(column.name for column in table.columns)])[len(_RESERVED) :])

    def target(parts: Sequence[Part], shown: Sequence[Variable], identity: Sequence[Variable] | None = None) -> Target:
        """With the `identity` of its rows, it has an answer for each row."""
        is_bag = identity is not None and instant is None  # Only a set is asked about time.
        clauses, shown = ClauseBuilder(GOAL, sampled, numbers), [*shown, *(() if is_bag else identity or ())]
        if stretches:
            parts, shown = [stretches.part, *parts], [*shown, stretches.start, stretches.end]
        goal, variables = clauses.goal(parts, shown, place, identity or ())
        names, rules = tuple(f"c{position}" for position in range(len(shown))), tuple(clauses.made)
        found = Target(text.strip(), goal, variables, place, rules, None, names, is_bag)
        return Stretches.dated(found, Atom(GOAL.helper("sql", next(numbers)), (), place)) if stretches else found

    checks = _checks(context, place, [stretches.part] if stretches else [])
    rest = *limits_of(parsed.tree, scope.with_tables(parsed.tree)), checks
    if group := outermost.group:
        headings = tuple(distinct_names([column.name for column in table.columns]))
        _refuse_mixing(table, outermost, group, place)
        measures = _measures(outermost, group, table.parts, context)
        sources = {key: target(*rows) for key, rows in measures.sources().items()}
        found = tuple(Measure(result, *how, sources[key], column) for result, how, key, column in measures.found)
        expectations = Expectations(tuple(group.keys), found, tuple(table.values), tuple(outermost.having))
        groups = target(table.parts, group.keys)
        return Statement(groups, headings, tuple(group.keys), tuple(table.order), *rest, expectations)
    parts = list(table.parts)
    columns = [context.defined(column.name, column.value, parts, place) for column in table.columns]
    changes: dict[Scalar, Scalar] = dict(zip(table.values, columns, strict=True))
    changes = {value: variable for value, variable in changes.items() if variables_in(value)}
    order = [(replaced(value, changes), direction) for value, direction in table.order]
    more = [v for v in variables_in(*(value for value, _ in order)) if v not in (*columns, PROBABILITY)]
    unshown = target(parts, [*columns, *more]) if more else None
    asked = replace(target(parts, columns), headings=headings)
    return Statement(asked, headings, (*columns, *more), tuple(order), *rest, None, unshown)


def view_clauses(name: str, catalog: Schema) -> tuple[list[Clause], Sequence[tuple[Target, Error]]]:
    """The clauses that make a view a predicate for rules, and what must be checked before they are used."""
    parsed, context = Parsed(catalog.cursor, catalog.views[name], f"the view {name}"), Context(catalog, query)
    table, place = query(parsed.tree, Scope(context, parsed, views=(name,))), parsed.place()
    parts, predicate = list(table.parts), Predicate(spell_text(name), len(table.columns))
    columns = [context.defined(c.name, _for_rules(c.value, catalog), parts, place) for c in table.columns]
    clauses = ClauseBuilder(predicate)
    goal, shown = clauses.goal(parts, columns, place)
    if len(found := refuse_twins(parsed, catalog)) == len(shown):
        shown = tuple(replace(variable, spellings=each) for variable, each in zip(shown, found, strict=True))
    return [*clauses.made, Clause((Head(Atom(predicate, shown, place)),), goal, place)], _checks(context, place, [])


def _checks(context: Context, place: Place, before: list[Part]) -> tuple[tuple[Target, Error], ...]:
    checks = []
    for parts, error in context.checks:
        clauses = ClauseBuilder(GOAL)
        checks.append(
            (Target("a subquery", clauses.goal([*before, *parts], [], place)[0], (), place, tuple(clauses.made)), error)
        )
    return tuple(checks)


def _for_rules(value: Scalar, catalog: Schema) -> Scalar:
    """In one of the types that rules know."""
    (own,) = catalog.types([value])
    plain = "BIGINT" if own.endswith(("INT", "INTEGER")) else "DOUBLE" if is_number(own) else "VARCHAR"
    plain = "TIMESTAMP" if own.startswith("TIMESTAMP") else own if own == "DATE" else plain
    return value if own == plain else Sql(f"CAST({{0}} AS {plain})", (value,), type=plain)


def _certain(tree: Node, scope: Scope) -> Bag | None:
    """DuckDB also sorts a query on certain rows. Their probabilities are all 1, and change no order."""
    terms = modifier(tree, "ORDER").get("orders", ())
    terms = [t for t in terms if all(n.get("column_names") != ["probability"] for n in nodes_in(t))]
    kept = [each for each in tree["modifiers"] if each["type"] == "DISTINCT_MODIFIER"]
    kept += [{"type": "ORDER_MODIFIER", "orders": terms}] * bool(terms)
    if (table := certain_table(tree | {"modifiers": kept}, scope)) and terms:
        table.order = [(table.identity[0], "ASC")]
    return table


def _refuse_mixing(table: Bag, outermost: Outermost, group: Group, place: Place) -> None:
    allowed = {*group.keys, *outermost.measures.values()}
    for variable in variables_in(*table.values, *outermost.having, *(value for value, _ in table.order)):
        if variable not in allowed:
            where = next((call.place for call in group.calls if call.result == variable), place)
            raise where.error(f"{variable} varies from world to world, so beside expected() it needs one of its own")


class _Measures:
    """Measures of the same rows share them."""

    def __init__(self, keys: Sequence[Variable]) -> None:
        self.found: list[tuple[Variable, tuple[Function | Literal["value"], bool], object, int]] = []
        self._keys = keys
        self._rows: dict[object, tuple[Sequence[Part], list[Variable], Sequence[Variable] | None]] = {}

    def add(
        self,
        result: Variable,
        how: tuple[Function | Literal["value"], bool],
        key: object,
        rows: tuple[Sequence[Part], Variable, Sequence[Variable] | None],
    ) -> None:
        values = self._rows.setdefault(key, (rows[0], [], rows[2]))[1]
        values += [rows[1]] * (rows[1] not in values)
        self.found.append((result, how, key, len(self._keys) + values.index(rows[1])))

    def sources(self) -> dict[object, tuple[Sequence[Part], list[Variable], Sequence[Variable] | None]]:
        return {key: (parts, [*self._keys, *values], identity) for key, (parts, values, identity) in self._rows.items()}


def _measures(outermost: Outermost, group: Group, parts: list[Part], context: Context) -> _Measures:
    """The rows of a group count where HAVING lets the group pass."""
    measures, rows = _Measures(group.keys), [*group.rows, *(parts if parts[1:] else ())]
    for (name, value), result in outermost.measures.items():
        variance, found = name != "expected", context.meanings.get(value) if isinstance(value, Variable) else None
        if not isinstance(found, Aggregated) or found.group is not group:
            own = list(parts)
            measures.add(
                result, ("value", variance), value, (own, context.defined(name, value, own, group.place), None)
            )
        elif found.call.distinct:
            measures.add(
                result, (found.call.function, variance), found.call.argument, (rows, found.call.argument, None)
            )
        elif inner := _inner_rows(found, rows, context):
            measures.add(result, ("sum", variance), value, inner)
        else:
            measures.add(result, (found.call.function, variance), None, (rows, found.call.argument, group.identity))
    return measures


def _inner_rows(
    found: Aggregated, rows: list[Part], context: Context
) -> tuple[list[Part], Variable, list[Variable]] | None:
    """A sum of sums, or of counts, is a sum over the rows of the inner groups."""
    identity, argument, place = list(found.group.identity), found.argument, found.call.place
    parts, factor = list(rows), 1.0
    while found.call.function == "sum" and len(variables := variables_in(argument)) == 1:
        inner, multiple = context.meanings.get(variables[0]), multiple_of(argument, variables[0])
        if not isinstance(inner, Aggregated) or inner.call.function not in ("sum", "count") or inner.call.distinct:
            break
        if multiple is None:
            break
        parts += inner.group.rows
        found, argument, factor = inner, inner.argument, factor * multiple
        identity += [*inner.group.keys, *inner.group.identity]
    if len(parts) == len(rows):
        return None
    amount = "CAST({0} IS NOT NULL AS DOUBLE)" if found.call.function == "count" else "CAST({0} AS DOUBLE)"
    variable = context.variable("amount", "DOUBLE")
    return [*parts, Define(variable, Sql(f"({factor!r} * {amount})", (argument,)), place)], variable, identity
