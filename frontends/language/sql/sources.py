"""The FROM clause: tables, views, predicates, common table expressions and joins."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from ..predicates import Predicate
from ..syntax import Atom, Place, Sql, Variable
from .certain import certain_table, view_scope
from .conditions import restrict
from .expressions import Block
from .parsing import Node, nodes_in, select_node
from .parts import Absent, Define, Either, Part, Scalar, bound_in, inputs_of
from .scopes import NULL, Bag, Named, Scope, VisibleColumn, compared
from .sets import recursion


def source(node: Node, scope: Scope) -> Bag:
    kind = node["type"]
    if kind == "EMPTY":
        return Bag([], [], [], 1, 1)
    if kind == "JOIN":
        return _join(node, scope)
    if kind == "BASE_TABLE":
        return _aliased(_named(node, scope), node, node["alias"] or node["table_name"], scope)
    if kind == "SUBQUERY":
        return _aliased(scope.context.query(node["subquery"]["node"], scope), node, node["alias"], scope)
    if (table := certain_table(select_node(None, node), scope)) is None:
        what = {"EXPRESSION_LIST": "VALUES", "TABLE_FUNCTION": "a table function"}.get(kind, kind)
        raise scope.parsed.error(node, f"{what} is not supported on uncertain rows")
    alias = node["alias"] or node.get("function", {}).get("function_name", "")
    return replace(table, columns=[column._replace(table=alias) for column in table.columns])


def filtered(condition: Node, block: Block) -> None:
    """Conditions without subqueries go first, as they narrow the rows for which the subqueries are asked."""
    conjuncts = condition["children"] if condition["type"] == "CONJUNCTION_AND" else [condition]
    for each in sorted(conjuncts, key=lambda c: any(node.get("class") == "SUBQUERY" for node in nodes_in(c))):
        restrict(block.parts, block.lower(each), block.scope.context, block.scope.parsed.place(each))


def _aliased(table: Bag, node: Node, alias: str, scope: Scope) -> Bag:
    names = node["column_name_alias"]
    if len(names) > len(table.columns):
        raise scope.parsed.error(node, f"{alias} has {len(table.columns)} columns, and {len(names)} names are given")
    names = distinct_names([*names, *(column.name for column in table.columns[len(names) :])])
    alias = alias or f"the subquery at {scope.parsed.place(node).offset}"
    return replace(
        table, columns=[VisibleColumn(name, value, alias) for name, value in zip(names, table.values, strict=True)]
    )


def distinct_names(names: Sequence[str]) -> list[str]:
    """A name that comes again gets a number, as in DuckDB."""
    found: dict[str, str] = {}
    for name in names:
        numbered = (f"{name}_{number}" if number else name for number in range(len(names) + 1))
        free = next(each for each in numbered if each.lower() not in found)
        found[free.lower()] = free
    return list(found.values())


def _named(node: Node, scope: Scope) -> Bag:
    name, context, place = node["table_name"], scope.context, scope.parsed.place(node)
    if node["schema_name"].lower() not in ("", "main") or node["at_clause"]:
        raise place.error(context.catalog.unknown(".".join(node["qualified_name"]["path"])))
    if (named := scope.tables.get(name.lower())) and not node["schema_name"]:
        return _common_table(named, node, scope) if isinstance(named, Named) else named(node)
    if view := context.catalog.view(name):
        inner = replace(view_scope(view, scope), recursive=scope.recursive)
        return context.query(inner.parsed.tree, inner)
    found = context.catalog.predicates(name)
    found = [each for each in found if each.arity == len(node["column_name_alias"])] or found
    if not found:
        raise place.error(context.catalog.unknown(name))
    if found[1:]:
        raise place.error(f"{name} is {' and '.join(map(str, found))}; name its columns, as in {name} AS t(a, b)")
    return _atom(found[0], scope, place)


def _common_table(named: Named, node: Node, scope: Scope) -> Bag:
    """It is translated anew for each use. Equal gates are merged, so the uses still share their lineage."""
    entry, inner = named.entry["value"], replace(named.scope, recursive=scope.recursive)
    query = entry["query_node"]
    if query["type"] != "RECURSIVE_CTE_NODE":
        table = scope.context.query(query, inner)
    else:
        plain = node | {"alias": "", "column_name_alias": []}
        table = certain_table(select_node(None, plain, [named.entry]), inner) or recursion(entry, inner)
    return _aliased(table, {"column_name_alias": entry["aliases"][: len(table.columns)]}, named.entry["key"], scope)


def _atom(predicate: Predicate, scope: Scope, place: Place) -> Bag:
    """A stored row is known by its id, and an atom of rules by its arguments."""
    context, catalog = scope.context, scope.context.catalog
    table, names = catalog.table(predicate), catalog.column_names(predicate)
    types = [sql_type for sql_type, _ in catalog.arguments(predicate)]
    variables = [*map(context.variable, names, types)]
    atom = Atom(predicate, tuple(variables), place, row=context.variable("row", "BIGINT") if table else None)
    if context.instant is not None and predicate in catalog.definitions.temporal:
        atom = replace(atom, interval=(context.instant, context.instant), when="at")
    return Bag([atom], [*map(VisibleColumn, names, variables)], [atom.row] if atom.row else variables)


def _join(node: Node, scope: Scope) -> Bag:
    kind, place = node["join_type"], scope.parsed.place(node)
    if node["ref_type"] not in ("REGULAR", "CROSS", "NATURAL", "DEPENDENT"):
        raise place.error(f"{node['ref_type']} JOIN is supported only in a subquery that reads certain rows alone")
    left = source(node["left"], scope)
    right = source(node["right"], scope.inside(left.columns, left.parts))
    for name in {each.table.lower() for each in left.columns} & {each.table.lower() for each in right.columns} - {""}:
        raise scope.parsed.error(node["right"], f"there are two tables named {name}; give one an alias")
    shared = _shared(node, left, right, scope)
    identity, columns = [*left.identity, *right.identity], [*left.columns, *right.columns]
    both = [*left.parts, *right.parts]
    tests = both if kind == "INNER" else []
    if node["condition"]:
        filtered(node["condition"], Block(scope.inside(columns, [] if tests is both else both), tests))
    for one, other in shared:
        with place.blamed():
            scope.context.catalog.types([equal := compared(left.values[one], "=", right.values[other])])
        restrict(tests, equal, scope.context, place)
    if kind == "INNER":
        return _merged(Bag(both, columns, identity), shared, len(left.columns), kind)
    if kind in ("SEMI", "ANTI"):
        body = [*right.parts, *tests]
        return replace(
            left, parts=[*left.parts, Either([body], [], place) if kind == "SEMI" else Absent(body, place)], fewest=0
        )
    if kind != "LEFT" and not set(inputs_of(right.parts)).isdisjoint(bound_in(left.parts)):
        raise place.error(f"the right side of a {kind} JOIN cannot use the columns of its left side")
    return _merged(_outer(left, right, tests, kind, scope, place), shared, len(left.columns), kind)


def _outer(left: Bag, right: Bag, tests: list[Part], kind: str, scope: Scope, place: Place) -> Bag:
    """A side that may be missing gets new variables, which are NULL for the rows that match nothing."""
    context, padded = scope.context, {"LEFT": [right], "RIGHT": [left]}.get(kind, [left, right])
    outputs: dict[int, list[Variable]] = {}
    for side in padded:
        names = [column.name for column in side.columns] + ["row"] * (len(side.identity) + 1)
        outputs[id(side)] = [*map(context.variable, names, context.catalog.types(_cells(side)))]

    def branch(body: list[Part], missing: Bag | None) -> list[Part]:
        for side in padded:
            pairs = zip(outputs[id(side)], _cells(side), strict=True)
            body += [Define(variable, NULL if side is missing else value, place) for variable, value in pairs]
        return body

    branches = [branch([*(part for side in padded for part in side.parts), *tests], None)]
    for side in padded:
        others = [part for other in padded if other is not side for part in other.parts]
        branches.append(branch([*others, Absent([*side.parts, *tests], place)], side))
    either = Either(branches, [variable for each in outputs.values() for variable in each], place, len(padded) == 1)
    joined = Bag([], [], [])
    for side in left, right:
        own = outputs.get(id(side))
        joined.parts += [] if own else side.parts
        joined.columns += [c._replace(value=v) for c, v in zip(side.columns, own or side.values, strict=False)]
        joined.identity += own[len(side.columns) :] if own else side.identity
    joined.parts.append(either)
    return joined


def _cells(table: Bag) -> list[Scalar]:
    """The columns and the identity of a row, with a mark that tells it from a missing one."""
    return [*table.values, *table.identity, Sql("1", (), type="INTEGER")]


def _shared(node: Node, left: Bag, right: Bag, scope: Scope) -> list[tuple[int, int]]:
    """The positions on both sides of the columns that USING or NATURAL joins."""
    sides = [{each.name.lower(): at for at, each in enumerate(t.columns) if not each.hidden} for t in (left, right)]
    names = [name for name in sides[0] if name in sides[1]] if node["ref_type"] == "NATURAL" else node["using_columns"]
    if node["ref_type"] == "NATURAL" and not names:
        raise scope.parsed.error(node, "the sides of this NATURAL JOIN have no column in common")
    for name in names:
        for table, side in (left, "left"), (right, "right"):
            if (found := sum(c.name.lower() == name.lower() and not c.hidden for c in table.columns)) != 1:
                raise scope.parsed.error(node, f"the {side} side of this join has {found or 'no'} columns named {name}")
    return [(sides[0][name.lower()], sides[1][name.lower()]) for name in names]


def _merged(table: Bag, shared: list[tuple[int, int]], left_width: int, kind: str) -> Bag:
    """Each pair of joined columns is hidden behind one that stands where the left one does."""
    partner, columns = {one: left_width + other for one, other in shared}, list[VisibleColumn]()
    for position, column in enumerate(table.columns):
        if position in partner:
            values = column.value, table.values[partner[position]]
            both = Sql("COALESCE({0}, {1})", values) if kind == "FULL" else values[kind == "RIGHT"]
            columns.append(VisibleColumn(column.name, both))
        columns.append(column._replace(hidden=True) if position in (*partner, *partner.values()) else column)
    return replace(table, columns=columns)
