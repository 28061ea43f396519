"""Leaves to DuckDB whatever reads only certain rows, whichever of its features that uses."""

from __future__ import annotations

import re

from lineagec.compiler.errors import Error
from lineagec.frontends.store.relation import new_version
from lineagec.frontends.tables import identifier

from ..syntax import Sql
from .catalog import rows_in_sql
from .parsing import Node, Parsed, nodes_in, select_node
from .parts import Certain, Scalar
from .scopes import Column, Named, Scope, Table

_SAME_EVERY_TIME = ("range", "generate_series", "unnest", "json_each", "json_tree")


def certain_table(query: Node, scope: Scope) -> Table | None:
    """The rows of a query, unless it reads an uncertain one."""
    if (found := certain_query(query, scope)) is None:
        return None
    sql, names, types = found
    outputs = [*map(scope.context.variable, [*names, "row"], [*types, "BIGINT"])]
    columns = [*map(Column, names, outputs)]
    return Table([Certain(sql, outputs, scope.parsed.place(query))], columns, outputs[-1:])


def certain_query(query: Node, scope: Scope) -> tuple[Sql, list[str], list[str]] | None:
    """The query with the names and types of its columns. Its operands are the columns that it takes from outside."""
    if (text := _standing_alone(query, scope)) is None:
        return None
    sql, catalog = Sql.verbatim(text), scope.context.catalog
    try:
        try:
            return sql, *catalog.describe(sql)
        except Error:
            if (sql := _correlated(sql, query, scope)).operands:
                return sql, *catalog.describe(sql)
            raise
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
    for node in nodes:
        if node.get("type") == "TABLE_FUNCTION" and node["function"]["function_name"].lower() not in _SAME_EVERY_TIME:
            scope.context.reads_outside, text = True, f"{text} /* {new_version()} */"  # No cache knows this text.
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
    """The query beside the columns around it that it may mean, under their own names, so that DuckDB resolves them."""
    mentioned = {name.lower() for node in nodes_in(query) for name in node.get("column_names", ())}
    text, operands = sql.operator, list[Scalar]()
    for around in scope.chain:
        tables: dict[str, list[str]] = {}
        for column in around.columns:
            if column.name.lower() in mentioned and (not column.hidden or column.table.lower() in mentioned):
                cell = f"{{{len(operands)}}} AS {Sql.verbatim(identifier(column.name)).operator}"
                tables.setdefault(column.table, []).append(cell)
                operands.append(column.value)
        if tables:
            aliases = (Sql.verbatim(identifier(name)).operator if name else "" for name in tables)
            sources = (
                f"(SELECT {', '.join(cells)}) {alias}" for alias, cells in zip(aliases, tables.values(), strict=True)
            )
            text = f"SELECT correlated.* FROM {', '.join(sources)}, LATERAL ({text}) correlated"
    return Sql(text, tuple(operands))
