"""Follows the columns of text files through a query, and refuses it if 3.1 in one would meet 3.10 in another.

It works on the syntax tree, so it also covers the queries on certain rows that are left to DuckDB.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import NamedTuple

from lineagec.frontends.store import Spellings, met, spelt_constant

from .catalog import Schema
from .parsing import Node, Parsed, operand_nodes

_EQUALITIES = "EQUAL", "NOTEQUAL", "DISTINCT_FROM", "NOT_DISTINCT_FROM", "IN", "NOT_IN"
# These return one of their operands, or a list of them. What other functions return is computed, so it has no spelling.
_CHOICES = "OPERATOR_CAST", "OPERATOR_COALESCE", "CASE_EXPR", "if", "ifnull", "nullif", "unnest", "list_value", "list"
_PICKS = "min", "max", "any_value", "first", "last", "arg_min", "arg_max", "lag", "lead", "first_value", "last_value"
_NONE: Spellings = frozenset()


class _Seen(NamedTuple):
    """A column as a query sees it, with its names in lower case."""

    table: str
    name: str
    spellings: Spellings
    hidden: bool = False


def refuse_twins(parsed: Parsed, catalog: Schema) -> list[Spellings]:
    """Returns the spellings of the query's columns, or nothing if no table has any."""
    if not any(column.spellings for table in catalog.definitions.relations.values() for column in table.columns):
        return []
    return [column.spellings for column in _Flow(catalog).query(parsed.tree)]


@dataclass(frozen=True)
class _Flow:
    """`scopes` has the columns of each FROM clause around a place, from the inside out. `tables` are the named ones."""

    catalog: Schema
    scopes: tuple[Sequence[_Seen], ...] = ()
    tables: Mapping[str, Sequence[_Seen]] = field(default_factory=dict)

    def query(self, node: Node) -> Sequence[_Seen]:
        flow = self
        for entry in node["cte_map"]["map"]:
            columns = flow.query(entry["value"]["query_node"])
            flow = flow._naming(entry["key"], _renamed(columns, "", entry["value"]["aliases"]))
        if node["type"] == "RECURSIVE_CTE_NODE":
            start = _renamed(flow.query(node["left"]), "", node["aliases"])
            return _combined(start, flow._naming(node["cte_name"], start).query(node["right"]))
        if node["type"] == "SET_OPERATION_NODE":
            by_name = node["setop_type"] == "UNION_BY_NAME"
            return reduce(lambda left, right: _combined(left, right, by_name), map(flow.query, node["children"]))
        columns = flow._source(node["from_table"])
        items: list[_Seen] = []
        inner = replace(flow, scopes=(columns, items, *flow.scopes))  # An item may use the aliases before it.
        for item in node["select_list"]:
            items += inner._item(item)
        for condition in operand_nodes({**node, "select_list": [], "from_table": {}, "cte_map": {}}):
            inner._value(condition)
        return items

    def _naming(self, name: str, columns: Sequence[_Seen]) -> _Flow:
        return replace(self, tables={**self.tables, name.lower(): columns})

    def _source(self, node: Node) -> Sequence[_Seen]:
        if node["type"] == "JOIN":
            left = self._source(node["left"])
            right = replace(self, scopes=(left, *self.scopes))._source(node["right"])
            if node["condition"]:
                replace(self, scopes=([*left, *right], *self.scopes))._value(node["condition"])
            using = [each.name for each in left] if node["ref_type"] == "NATURAL" else node["using_columns"]
            shared = [each for each in right if each.name in map(str.lower, using) and not each.hidden]
            return [*_combined(left, shared, True), *(e._replace(hidden=True) if e in shared else e for e in right)]
        columns: Sequence[_Seen] = []
        if node["type"] == "SUBQUERY":
            columns = self.query(node["subquery"]["node"])
        elif node["type"] == "BASE_TABLE":
            columns = self._named(node["table_name"].lower(), len(node["column_name_alias"]))
        elif node["type"] == "EXPRESSION_LIST":
            rows = ([_Seen("", f"col{at}", self._value(e)[0]) for at, e in enumerate(row)] for row in node["values"])
            columns = reduce(_combined, rows)
        return _renamed(columns, node["alias"] or node.get("table_name", ""), node.get("column_name_alias", ()))

    def _named(self, name: str, width: int) -> Sequence[_Seen]:
        catalog = self.catalog
        if name in self.tables:
            return self.tables[name]
        if view := catalog.view(name):
            others = replace(catalog, views={key: text for key, text in catalog.views.items() if key != view})
            return _Flow(others).query(Parsed(catalog.cursor, catalog.views[view], f"the view {view}").tree)
        for predicate in sorted(catalog.predicates(name), key=lambda each: each.arity != width)[:1]:
            found = zip(catalog.column_names(predicate), catalog.arguments(predicate), strict=True)
            return [_Seen("", column.lower(), spellings) for column, (_, spellings) in found]
        return []

    def _item(self, node: Node) -> list[_Seen]:
        if node["class"] != "STAR":
            return [_Seen("", (node["alias"] or node.get("column_names", [""])[-1]).lower(), self._value(node)[0])]
        table, excluded = node["relation_name"].lower(), [*map(str.lower, node["exclude_list"])]
        changed = {each["key"].lower(): self._value(each["value"])[0] for each in node["replace_list"]}
        return [
            _Seen("", each.name, changed.get(each.name, each.spellings))
            for each in self.scopes[0]
            if (each.table == table if table else not each.hidden) and each.name not in excluded
        ]

    def _value(self, node: Node) -> list[Spellings]:
        """The spellings of an expression, or of each field of a row."""
        kind = node.get("function_name", "").lower() or node["type"]
        if kind == "COLUMN_REF":
            *tables, name = map(str.lower, node["column_names"])
            columns = (each for scope in self.scopes for each in scope if each.name == name)
            return [next((each.spellings for each in columns if tables[-1:] in ([], [each.table])), _NONE)]
        if kind == "VALUE_CONSTANT":
            return [spelt_constant(node["literal"]["text"]) if node["literal"]["kind"] == "STRING" else _NONE]
        if kind == "SUBQUERY":
            fields = [each.spellings for each in self.query(node["subquery"]["node"])] or [_NONE]
            if node.get("child") and (own := self._value(node["child"])) and _is_equality(node["comparison_type"]):
                _meet([own, fields])
            return fields if node["subquery_type"] == "SCALAR" else [_NONE]
        operands = [*map(self._value, operand_nodes(node))]
        if _is_equality(kind):
            _meet(operands)
        if kind == "row" and operands:
            return [each[0] for each in operands]
        return (_meet(operands) if kind in _CHOICES else operands[0] if kind in _PICKS and operands else []) or [_NONE]


def _is_equality(kind: str) -> bool:
    return kind.removeprefix("COMPARE_") in _EQUALITIES


def _meet(values: Iterable[Sequence[Spellings]]) -> list[Spellings]:
    return [reduce(met, same_field) for same_field in zip(*values, strict=False)]


def _renamed(columns: Sequence[_Seen], table: str, names: Sequence[str]) -> Sequence[_Seen]:
    names = [*names, *(each.name for each in columns[len(names) :])]
    return [_Seen(table.lower(), name.lower(), each.spellings) for name, each in zip(names, columns, strict=False)]


def _combined(left: Sequence[_Seen], right: Sequence[_Seen], by_name: bool = False) -> Sequence[_Seen]:
    """The columns on the left, each having met its partner on the right. Those without a partner follow."""
    partners = {each.name if by_name else at: each for at, each in enumerate(right)}
    combined = []
    for at, each in enumerate(left):
        partner = partners.pop(each.name if by_name else at, each)
        combined.append(each._replace(spellings=met(each.spellings, partner.spellings)))
    return [*combined, *partners.values()]
