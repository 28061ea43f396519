"""Subqueries inside expressions: EXISTS, IN, ANY, ALL and those with one value."""

from __future__ import annotations

from collections.abc import Sequence

from ..syntax import Place, Sql, Variable
from .certain import certain_query
from .conditions import ConditionTranslator, operands_of
from .parsing import Node
from .parts import Absent, Amount, Call, Compare, Define, Either, Group, Part, Scalar, Test
from .scopes import FALSE, NULL, TRUE, Bag, Context, Scope, Truth, compared, is_null

COMPARISONS = {
    "COMPARE_EQUAL": "=",
    "COMPARE_NOTEQUAL": "<>",
    "COMPARE_LESSTHAN": "<",
    "COMPARE_GREATERTHAN": ">",
    "COMPARE_LESSTHANOREQUALTO": "<=",
    "COMPARE_GREATERTHANOREQUALTO": ">=",
}


def subquery(node: Node, child: Scalar | None, scope: Scope, parts: list[Part]) -> Scalar:
    """The value of a subquery, for which `parts` gets what it needs. `child` is what IN or ANY compares."""
    query, kind, place = node["subquery"]["node"], node["subquery_type"], scope.parsed.place(node)
    sign = COMPARISONS.get(node["comparison_type"], "")
    if found := certain_query(query, scope):
        if child is not None:
            return Sql(f"({{0}} {sign} ANY {{1}})", (child, found[0]), place=place)
        return Sql("(EXISTS {0})" if kind == "EXISTS" else "{0}", found[:1], place=place)
    table = scope.context.query(query, scope)
    if kind == "EXISTS":
        truth = Truth([Either([table.parts], [], place)], [Absent(table.parts, place)])
        return _boolean(truth, False, scope.context, parts, place)
    is_row = isinstance(child, Sql) and child.symbol == "row" and len(table.columns) > 1
    lefts = operands_of(child) if isinstance(child, Sql) and is_row else [child or NULL]
    if len(lefts) != len(table.columns):
        raise place.error(f"this subquery has {len(table.columns)} columns, where {len(lefts)} is expected")
    if child is None:
        return _only_value(table, scope, parts, place)
    if is_row and sign != "=":
        raise place.error("a row can be compared with a subquery only by IN or NOT IN")
    return _boolean(_any(lefts, sign, table, scope.context, place), True, scope.context, parts, place)


def _any(lefts: Sequence[Scalar], sign: str, table: Bag, context: Context, place: Place) -> Truth:
    """ANY is false only if no row passes the comparison, and none leaves it open with a NULL."""
    holds = ConditionTranslator(context, place).holds
    tests = [compared(left, sign, right) for left, right in zip(lefts, table.values, strict=True)]
    with place.blamed():
        context.catalog.types(tests)
    passing = [*table.parts, *(part for test in tests for part in holds(test, True))]
    if tests[1:]:
        open_or_passing = [*table.parts, *(Test(Sql("({0} IS NOT FALSE)", (test,)), place) for test in tests)]
        missing: Scalar = FALSE
        for value in (*lefts, *table.values):
            missing = Sql("({0} OR {1} IS NULL)", (missing, value))
        others = [[*open_or_passing, Test(missing, place)]]
    else:
        left_missing = [*holds(is_null(lefts[0]), True), Either([table.parts], [], place)]
        others = [[*table.parts, *holds(is_null(table.values[0]), True)], left_missing]
    return Truth([Either([passing], [], place)], [Absent(body, place) for body in (passing, *others)])


def _boolean(truth: Truth, may_be_null: bool, context: Context, parts: list[Part], place: Place) -> Variable:
    variable = context.variable("subquery", "BOOLEAN")
    cases = [[*truth.true, Define(variable, TRUE, place)], [*truth.false, Define(variable, FALSE, place)]]
    if may_be_null:
        cases.append([Absent(truth.true, place), Absent(truth.false, place), Define(variable, NULL, place)])
    parts.append(Either(cases, [variable], place, total=True))
    context.meanings[variable] = truth
    return variable


def _only_value(table: Bag, scope: Scope, parts: list[Part], place: Place) -> Scalar:
    context, value = scope.context, table.values[0]
    if table.fewest == table.most == 1:
        parts += table.parts
        return value
    if (table.most is None or table.most > 1) and not scope.recursive:
        around = [part for each in reversed(scope.chain) for part in each.parts]
        remedy = "aggregate its rows, or choose one with ORDER BY and LIMIT 1"
        error = place.error(f"this subquery can give more than one row, where one value is expected; {remedy}")
        context.checks.append(([*around, _several(table, context, place)], error))
    elif table.most is None or table.most > 1:
        raise place.error("in a recursion, a subquery with one value needs an aggregate or LIMIT 1")
    result = context.variable(table.columns[0].name, context.catalog.types([value])[0])
    some: list[Part] = [*table.parts, Define(result, value, place)]
    none: list[Part] = [Absent(table.parts, place), Define(result, NULL, place)]
    parts.append(Either([some, none], [result], place, total=True))
    return result


def _several(table: Bag, context: Context, place: Place) -> Part:
    rows = list(table.parts)
    call = Call("count", context.defined("one", TRUE, rows, place), False, context.variable("count", "BIGINT"), place)
    one, group = Sql("1", ()), Group(rows, table.identity, [], place, [call])
    return Compare([Amount(group, call)], ">", one, Test(compared(call.result, ">", one), place), place)
