"""Leaves to DuckDB whatever reads only certain rows, whichever of its features that uses."""

from __future__ import annotations

import re
from contextlib import suppress

from lineagec.compiler.errors import Error
from lineagec.frontends.tables import identifier

from ..syntax import Sql
from .catalog import rows_in_sql
from .parsing import Node, Parsed, nodes_in, select_node
from .parts import Certain
from .scopes import Bag, Named, Scope, VisibleColumn


def certain_table(query: Node, scope: Scope) -> Bag | None:
    """The rows of a query, unless it reads an uncertain one."""
    if (found := certain_query(query, scope)) is None:
        return None
    sql, names, types = found
    outputs = [*map(scope.context.variable, [*names, "row"], [*types, "BIGINT"])]
    columns = [*map(VisibleColumn, names, outputs)]
    return Bag([Certain(sql, outputs, scope.parsed.place(query))], columns, outputs[-1:])


def certain_query(query: Node, scope: Scope) -> tuple[Sql, list[str], list[str]] | None:
    """The query with the names and types of its columns. Its operands are the columns that it takes from outside."""
    if (text := _standing_alone(query, scope)) is None:
        return None
    sql, catalog = Sql.verbatim(text), scope.context.catalog
    try:
        try:
            return sql, *catalog.describe(sql)
        except Error:
            sql = _correlated(sql, query, scope)
            return sql, *catalog.describe(sql)
    except Error as error:
        named = {name.lower() for name in re.findall(r"\w+", str(error))}
        culprits = (
            n for n in nodes_in(query) if n.get("column_names", [n.get("function_name", "")])[-1].lower() in named
        )
        raise scope.parsed.error(next(culprits, query), str(error)) from None


def _standing_alone(query: Node, scope: Scope) -> str | None:
    """The text of the query, after a definition of each table that it reads."""
    nodes = list(nodes_in(query))
    if any(node.get("function_name", "").lower().startswith("expected") or node.get("schema_name") for node in nodes):
        return None
    own = {entry["key"].lower() for node in nodes if "cte_map" in node for entry in node["cte_map"]["map"]}
    catalog, definitions = scope.context.catalog, list[str]()
    for name in dict.fromkeys(node["table_name"].lower() for node in nodes if node.get("type") == "BASE_TABLE"):
        if name in scope.tables or catalog.view(name) or catalog.predicates(name) or name not in own:
            if (text := _definition(name, scope)) is None:
                return None
            definitions.append(f"{identifier(name)} AS NOT MATERIALIZED ({text})")
    text = scope.parsed.text(query)
    return f"WITH {', '.join(definitions)} SELECT * FROM ({text})" if definitions else text


def _definition(name: str, scope: Scope) -> str | None:
    catalog = scope.context.catalog
    if name in scope.tables:
        if not isinstance(named := scope.tables[name], Named):
            return None
        source = {"type": "BASE_TABLE", "table_name": name, "qualified_name": {"path": [name]}}
        return _standing_alone(select_node(None, source, [named.entry]), named.scope)
    if view := catalog.view(name):
        inner = view_scope(view, scope)
        return _standing_alone(inner.parsed.tree, inner)
    table = next(map(catalog.table, catalog.predicates(name)), None)
    return None if table is None or table.uncertain or table.time else rows_in_sql(table)


def view_scope(name: str, scope: Scope) -> Scope:
    """A view sees nothing of the query that reads it."""
    catalog = scope.context.catalog
    if name in scope.views:
        raise scope.parsed.place().error(f"the view {name} reads itself; write a recursion with WITH RECURSIVE")
    return Scope(
        scope.context, Parsed(catalog.cursor, catalog.views[name], f"the view {name}"), views=(*scope.views, name)
    )


def _correlated(sql: Sql, query: Node, scope: Scope) -> Sql:
    """The query beside the columns that it takes from around it. Only DuckDB knows which those are, so it is asked."""
    names = {
        tuple(name.lower() for name in node["column_names"][:2]) for node in nodes_in(query) if "column_names" in node
    }
    columns: dict[tuple[str, ...], tuple[int, VisibleColumn]] = {}
    for depth, around in enumerate(scope.chain):
        for name in sorted(names - columns.keys()):
            if column := around.candidates(name)[0]:
                columns[name] = depth, column[0]
    found = list(dict.fromkeys(columns.values()))
    scope.context.catalog.describe(_beside(sql, found))
    for each in found[:]:
        with suppress(Error):
            scope.context.catalog.describe(_beside(sql, [other for other in found if other is not each]))
            found.remove(each)
    return _beside(sql, found)


def _beside(sql: Sql, columns: list[tuple[int, VisibleColumn]]) -> Sql:
    """Each column keeps its name and that of its table. Those of an inner scope hide those further out."""
    text = sql.operator
    for level in sorted({depth for depth, _ in columns}):
        tables: dict[str, list[str]] = {}
        for position, (depth, column) in enumerate(columns):
            if depth == level:
                tables.setdefault(column.table, []).append(f"{{{position}}} AS {_quoted(column.name)}")
        sources = (f"(SELECT {', '.join(cells)}) {table and _quoted(table)}" for table, cells in tables.items())
        text = f"SELECT correlated.* FROM {', '.join(sources)}, LATERAL ({text}) correlated"
    return Sql(text, tuple(column.value for _, column in columns))


def _quoted(name: str) -> str:
    return Sql.verbatim(identifier(name)).operator
