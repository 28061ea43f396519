"""UNION, INTERSECT and EXCEPT, with and without ALL; DISTINCT; and recursion."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

from ..syntax import Place, Sql, Variable
from .expressions import ranked
from .parsing import Node, nodes_in
from .parts import Absent, Define, Either, Group, Part, RankedRows, Recur, Scalar, Test, parts_in
from .scopes import NULL, Bag, Scope, VisibleColumn


def set_operation(node: Node, scope: Scope) -> Bag:
    kind, place = node["setop_type"], scope.parsed.place(node)
    tables = [scope.context.query(child, scope) for child in node["children"]]
    if kind == "UNION_BY_NAME":
        names = {column.name.lower(): column.name for table in tables for column in table.columns}
        for table in tables:
            own = {column.name.lower(): column for column in table.columns}
            table.columns = [own.get(key, VisibleColumn(name, NULL)) for key, name in names.items()]
    types = _common_types(tables, scope, place)
    if kind.startswith("UNION"):
        return _union(tables, types, node["setop_all"], scope, place)
    return reduce(lambda left, right: _matched(left, right, types, node, scope), tables)


def distinct(table: Bag, scope: Scope, place: Place) -> Bag:
    types = scope.context.catalog.types(table.values)
    return replace(_union([table], types, False, scope, place), fewest=min(table.fewest, 1), most=table.most)


def _common_types(tables: Sequence[Bag], scope: Scope, place: Place) -> list[str]:
    if len(widths := dict.fromkeys(len(table.columns) for table in tables)) > 1:
        raise place.error(f"the queries that are combined here have {' and '.join(map(str, widths))} columns")
    (width,) = widths
    rows = (", ".join(f"{{{width * row + at}}}" for at in range(width)) for row in range(len(tables)))
    query = Sql(" UNION ALL ".join(f"SELECT {row}" for row in rows), tuple(v for each in tables for v in each.values))
    with place.blamed():
        return scope.context.catalog.describe(query)[1]


def _variables(table: Bag, types: Sequence[str], scope: Scope) -> list[Variable]:
    return [
        scope.context.variable(column.name, sql_type) for column, sql_type in zip(table.columns, types, strict=True)
    ]


def _defining(table: Bag, variables: Sequence[Variable], values: Sequence[Scalar], place: Place) -> list[Part]:
    return [*table.parts, *(Define(variable, value, place) for variable, value in zip(variables, values, strict=True))]


def _columns(table: Bag, variables: Sequence[Variable]) -> list[VisibleColumn]:
    return [VisibleColumn(column.name, variable) for column, variable in zip(table.columns, variables, strict=False)]


def _union(tables: Sequence[Bag], types: Sequence[str], keeps_all: bool, scope: Scope, place: Place) -> Bag:
    """With ALL, a row is known by the number of its branch and by its identity there."""
    context, outputs = scope.context, _variables(tables[0], types, scope)
    if not keeps_all:
        branches = [_defining(table, outputs, table.values, place) for table in tables]
        return Bag([Either(branches, outputs, place)], _columns(tables[0], outputs), outputs)
    sources = [(table, variable) for table in tables for variable in table.identity]
    identity = [context.variable("branch", "INTEGER"), *(context.variable("row", str(v.type)) for _, v in sources)]
    branches = []
    for number, table in enumerate(tables):
        own = [Sql(str(number), ()), *(variable if owner is table else NULL for owner, variable in sources)]
        branches.append(_defining(table, [*outputs, *identity], [*table.values, *own], place))
    return Bag([Either(branches, [*outputs, *identity], place)], _columns(tables[0], outputs), identity)


def _matched(left: Bag, right: Bag, types: Sequence[str], node: Node, scope: Scope) -> Bag:
    """With ALL, the copies of a row are numbered on each side, and each copy is matched with that of its number."""
    place, sides = scope.parsed.place(node), list[tuple[list[Part], list[Variable]]]()
    for table in left, right:
        variables = _variables(left, types, scope)
        parts = _defining(table, variables, table.values, place)
        if node["setop_all"]:
            numbered = ranked(scope, parts, table.identity, "row_number", variables, (), place)
            parts, variables = [numbered], [*variables, numbered.rank]
        sides.append((parts, variables))
    (parts, outputs), (others, theirs) = sides
    equal = [Test(Sql("({0} IS NOT DISTINCT FROM {1})", pair), place) for pair in zip(outputs, theirs, strict=True)]
    found = Either([others], theirs, place)
    if node["setop_type"] == "INTERSECT":
        return Bag([Either([parts], outputs, place), found, *equal], _columns(left, outputs), outputs)
    same = [Define(mine, other, place) for mine, other in zip(outputs, theirs, strict=True)]
    absent = Absent([*others, *same], place, outputs)
    return Bag([Either([parts], outputs, place), absent], _columns(left, outputs), outputs)


def recursion(entry: Node, scope: Scope) -> Bag:
    """A recursive common table expression. With ALL, a row is known by the rows that it was derived from."""
    node, context = entry["query_node"], scope.context
    name, place = node["cte_name"], scope.parsed.place(node)
    if node.get("key_targets") or any(each.get("schema_name") == "recurring" for each in nodes_in(node)):
        raise place.error("USING KEY is not supported on uncertain rows")
    scope = scope.with_tables(node)
    start = context.query(node["left"], scope)
    names = [*entry["aliases"], *(column.name for column in start.columns[len(entry["aliases"]) :])]
    start.columns = [VisibleColumn(name, value) for name, value in zip(names, start.values, strict=False)]
    types = context.catalog.types(start.values)
    outputs, uses = [*_variables(start, types, scope), context.variable("path", "VARCHAR")], list[Recur]()

    def read(reference: Node) -> Bag:
        if uses:
            raise scope.parsed.error(reference, f"{name} can read itself only once in a step on uncertain rows")
        own = [*_variables(start, types, scope), context.variable("path", "VARCHAR")]
        uses.append(Recur(outputs, own))
        return Bag([*uses], _columns(start, own), own[-1:] if node["union_all"] else own[:-1])

    step = context.query(node["right"], replace(scope, tables={**scope.tables, name.lower(): read}, recursive=True))
    _common_types([start, step], scope, place)
    for part in parts_in(step.parts):
        if isinstance(part, Absent | Group | RankedRows) and any(each in uses for each in parts_in([part])):
            raise part.place.error(f"{name} cannot be negated, aggregated, ranked or outer-joined in its own recursion")
    paths = [_path("start", start.identity), _path("step", step.identity)]
    if uses and uses[0].outputs[-1] not in step.identity:
        paths[1] = Sql("error('the rows of a recursion with UNION ALL and DISTINCT cannot be counted; use UNION')", ())
    branches = [_defining(t, outputs, [*t.values, path], place) for t, path in zip((start, step), paths, strict=True)]
    identity = outputs[-1:] if node["union_all"] else outputs[:-1]
    return Bag([Either(branches, outputs, place)], _columns(start, outputs), identity)


def _path(tag: str, identity: Sequence[Variable]) -> Sql:
    cells = "".join(f", {{{position}}}" for position in range(len(identity)))
    return Sql(f"md5(CAST(to_json(row('{tag}'{cells})) AS VARCHAR))", tuple(identity))
