"""A query as a table: SELECT with its clauses, in the order in which SQL applies them."""

from __future__ import annotations

import re
from dataclasses import dataclass, field, replace

from lineagec.compiler.errors import Error

from ..syntax import Place, Sql, Variable, variables_in
from .certain import certain_table
from .conditions import conjuncts_of, number_of, replaced, restrict
from .expressions import EXPECTATIONS, Block, aggregates_in, direction_of, own_nodes, ranked
from .parsing import Node
from .parts import Group, Part, Scalar
from .scopes import Bag, Scope, VisibleColumn
from .sets import distinct, set_operation
from .sources import filtered, source


@dataclass
class Outermost:
    """What only the outermost query has. Its ORDER BY and LIMIT are left for the answers.

    `measures` has a variable for each expectation, and `having` the conditions on those.
    """

    probability: Variable
    measures: dict[tuple[str, Scalar], Variable] = field(default_factory=dict)
    having: list[Scalar] = field(default_factory=list)
    group: Group | None = None


def query(node: Node, scope: Scope) -> Bag:
    """A query inside another, whose LIMIT applies in each world."""
    if table := certain_table(node, scope):
        return table
    table, (offset, limit) = unlimited(node, scope, None), limits_of(node, scope)
    if not offset and limit is None:
        return table
    part = ranked(scope, table.parts, table.identity, "row_number", (), table.order, scope.parsed.place(node))
    ranks = replace(part.ranks, first=offset + 1, last=None if limit is None else offset + limit)
    most = min((each for each in (limit, table.most) if each is not None), default=None)
    return Bag([replace(part, ranks=ranks)], table.columns, table.identity, 0, most)


def unlimited(node: Node, scope: Scope, outermost: Outermost | None) -> Bag:
    scope = scope.with_tables(node)
    if node["type"] == "SELECT_NODE":
        return _select(node, scope, outermost)
    table = set_operation(node, scope)
    table.order = _order(node, table.columns, Block(scope.inside(table.columns, ()), table.parts), outermost)
    return table


def modifier(node: Node, kind: str) -> Node:
    return next((each for each in node["modifiers"] if each["type"] == f"{kind}_MODIFIER"), {})


def limits_of(node: Node, scope: Scope) -> tuple[int, int | None]:
    """The offset and the limit."""
    limits, found = modifier(node, "LIMIT"), list[int | None]()
    if limits.get("limit_type", "ROW_COUNT") != "ROW_COUNT":
        raise scope.parsed.error(limits, "LIMIT with a percentage is not supported; give a number of rows")
    for written in limits.get("offset") or {}, limits.get("limit") or {}:
        value = Block(Scope(scope.context, scope.parsed, scope.tables), []).lower(written) if written else None
        if value and variables_in(value):
            raise scope.parsed.error(written, "LIMIT and OFFSET cannot depend on uncertain rows")
        number = number_of(value)
        if value and number is None:
            text = Sql("SELECT TRY_CAST({0} AS DOUBLE), {0} IS NULL", (value,)).text(str)
            ((number, is_null),) = scope.context.catalog.cursor.execute(text).fetchall()
            number = -1 if number is None and not is_null else number
        if number is not None and not 0 <= number < 2**62:
            raise scope.parsed.error(written, "LIMIT and OFFSET are numbers from 0 up")
        found.append(None if number is None else round(number))
    return found[0] or 0, found[1]


def _select(node: Node, scope: Scope, outermost: Outermost | None) -> Bag:
    context, place = scope.context, scope.parsed.place(node)
    table = source(node["from_table"], scope)
    aliases = {item["alias"].lower(): item for item in reversed(node["select_list"]) if item["alias"]}
    block = Block(scope.inside(table.columns, ()), list(table.parts), table.identity, aliases)
    items = [each for item in node["select_list"] for each in _expanded(item, block)]
    if node["where_clause"]:
        filtered(node["where_clause"], block)
    terms = [term["expression"] for term in modifier(node, "ORDER").get("orders", ())]
    late = [each for each in (*(item for _, item in items), *terms, node["having"], node["qualify"]) if each]
    fewest, most = table.fewest * (not node["where_clause"]), table.most
    if (
        node["group_expressions"]
        or node["group_sets"]
        or node["having"]
        or _groups_by_all(node)
        or any(map(aggregates_in, late))
    ):
        block = _grouped(node, items, block)
        fewest, most = (0, most) if block.identity else (int(not node["having"]), 1)
    expects = any(each.get("function_name", "").lower() in EXPECTATIONS for item in late for each in own_nodes(item))
    if outermost and expects:
        block.measures, outermost.group = outermost.measures, block.group
    for conjunct in conjuncts_of(block.lower(node["having"])) if node["having"] else ():
        if outermost and not set(variables_in(conjunct)).isdisjoint(outermost.measures.values()):
            outermost.having.append(conjunct)
        else:
            restrict(block.parts, conjunct, context, scope.parsed.place(node["having"]))
    block.may_rank = not expects
    columns = [VisibleColumn(name, block.lower(item)) for name, item in items]
    order = _order(node, columns, block, outermost)
    if node["qualify"]:
        restrict(block.parts, block.lower(node["qualify"]), context, scope.parsed.place(node["qualify"]))
    table = Bag(block.parts, columns, list(block.identity), fewest * (not node["qualify"]), most, order)
    if targets := modifier(node, "DISTINCT").get("distinct_on_targets"):
        if outermost and (expects or outermost.probability in variables_in(*(value for value, _ in order))):
            raise place.error("DISTINCT ON chooses a row in each world, so it cannot go with expected() or probability")
        partition = [_output(target, columns, block) for target in targets]
        part = ranked(scope, table.parts, table.identity, "row_number", partition, order, place)
        return replace(table, parts=[replace(part, ranks=replace(part.ranks, last=1))], fewest=0)
    return _distinct(node, table, scope, place) if modifier(node, "DISTINCT") and not outermost else table


def _distinct(node: Node, table: Bag, scope: Scope, place: Place) -> Bag:
    found = distinct(table, scope, place)
    changes = dict(zip(table.values, found.values, strict=True))
    found.order = [(replaced(value, changes), direction) for value, direction in table.order]
    if modifier(node, "LIMIT") and not set(variables_in(*(value for value, _ in found.order))) <= set(found.identity):
        raise place.error("with DISTINCT and LIMIT, ORDER BY can use only the columns that are selected")
    return found


def _groups_by_all(node: Node) -> bool:
    return bool(node["aggregate_handling"] == "FORCE_AGGREGATES")


def _grouped(node: Node, items: list[tuple[str, Node]], rows: Block) -> Block:
    context, parsed = rows.scope.context, rows.scope.parsed
    if node["group_sets"][1:]:
        raise parsed.error(node, "ROLLUP, CUBE and GROUPING SETS are not supported on uncertain rows; use UNION ALL")
    written = [item for _, item in items if not aggregates_in(item)] if _groups_by_all(node) else []
    for each in node["group_expressions"]:
        position, names = _position(each, len(items), rows.scope), each.get("column_names", ())
        is_alias = len(names) == 1 and names[0].lower() in rows.aliases and not rows.scope.find(each)
        written.append(rows.aliases[names[0].lower()] if is_alias else each if position is None else items[position][1])
    keys: dict[Scalar, Scalar] = {}
    known: dict[object, Scalar] = {}
    for each in written:
        value = rows.lower(each)
        if variables_in(value) or not _groups_by_all(node):
            if value not in keys:
                keys[value] = context.defined(parsed.heading(each), value, rows.parts, parsed.place(each))
            known[id(each)] = keys[value]
    identity = variables_in(*keys.values())
    group = Group(rows.parts, rows.identity, identity, parsed.place(node))
    # A constant that is a key must not replace the equal constants inside other expressions.
    keys = {value: key for value, key in keys.items() if variables_in(value)}
    parts: list[Part] = [group]
    return Block(rows.scope, parts, identity, rows.aliases, group, keys, known=known)


def _position(node: Node, count: int, scope: Scope) -> int | None:
    """The item of the SELECT list that a number stands for."""
    if node.get("literal", {}).get("kind") != "INTEGER":
        return None
    if not 0 < (number := int(node["literal"]["text"])) <= count:
        raise scope.parsed.error(node, f"there is no column {number}, as {count} are selected")
    return number - 1


def _output(node: Node, columns: list[VisibleColumn], block: Block) -> Scalar:
    """A term of ORDER BY or DISTINCT ON, where a name or a number first means a column of the result."""
    if (position := _position(node, len(columns), block.scope)) is not None:
        return columns[position].value
    names = [name.lower() for name in node.get("column_names", ())]
    return next((column.value for column in columns if [column.name.lower()] == names), None) or block.lower(node)


def _order(
    node: Node, columns: list[VisibleColumn], block: Block, outermost: Outermost | None
) -> list[tuple[Scalar, str]]:
    if outermost and not outermost.measures:
        around = Scope(
            block.scope.context, block.scope.parsed, columns=[VisibleColumn("probability", outermost.probability)]
        )
        block = replace(block, scope=replace(block.scope, outer=around))
    if outermost and not modifier(node, "DISTINCT").get("distinct_on_targets"):
        block = replace(block, may_collate=True)
    order: list[tuple[Scalar, str]] = []
    for term in modifier(node, "ORDER").get("orders", ()):
        written = term["expression"]
        values = [each.value for each in columns] if written["class"] == "STAR" else [_output(written, columns, block)]
        order += [(value, direction_of(term)) for value in values]
    return order


def _expanded(item: Node, block: Block) -> list[tuple[str, Node]]:
    """The headings and expressions that an item of the SELECT list stands for."""
    scope = block.scope
    if item["class"] != "STAR":
        return [(_heading(item, scope), item)]
    table, pattern = item["relation_name"].lower(), (item.get("expr") or {}).get("literal", {}).get("text")
    if item.get("expr") and pattern is None:
        raise scope.parsed.error(item, "COLUMNS is supported with * or with a regular expression")
    chosen = [at for at, c in enumerate(scope.columns) if (c.table.lower() == table if table else not c.hidden)]
    if not chosen:
        raise scope.parsed.error(item, f"there is no table {table} in FROM" if table else "* needs a FROM clause")
    excluded = [("", name) for name in item["exclude_list"]]
    excluded += [(each.get("table", ""), each["column"]) for each in item.get("qualified_exclude_list", ())]
    replacing = {each["key"].lower(): each["value"] for each in item["replace_list"]}
    renamed = {each["key"]["column"].lower(): each["value"] for each in item.get("rename_list", ())}
    for name in (*(name for _, name in excluded), *replacing):
        if all(scope.columns[at].name.lower() != name.lower() for at in chosen):
            raise scope.unknown(item | {"column_names": [name]})
    items = []
    for at in chosen:
        name, owner = scope.columns[at].name, scope.columns[at].table
        left_out = any(n.lower() == name.lower() and t.lower() in ("", owner.lower()) for t, n in excluded)
        if not left_out and _matches(pattern, name):
            column = item | {"class": "POSITIONAL_REFERENCE", "index": at + 1, "alias": name}
            items.append((renamed.get(name.lower(), name), replacing.get(name.lower(), column)))
    if not items:
        raise scope.parsed.error(item, "no column is left to select")
    return items


def _matches(pattern: str | None, name: str) -> bool:
    try:
        return pattern is None or bool(re.search(pattern, name))
    except re.error as error:
        raise Error(f"{pattern!r} is no regular expression: {error}") from None


def _heading(item: Node, scope: Scope) -> str:
    """A column keeps the letter case that it has in its table."""
    heading = scope.parsed.heading(item)
    own = (column.name for column in scope.columns if column.name.lower() == heading.lower())
    return heading if item["alias"] else next(own, heading)
