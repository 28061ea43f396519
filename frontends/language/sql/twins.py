"""Follows the columns of text files through a query, and refuses it if 3.1 in one would meet 3.10 in another.

It works on the syntax tree, so it also covers the queries on certain rows that are left to DuckDB.
UNION ALL and choices such as CASE only mix spellings. A mixed value may be ordered and computed with. It is refused
where equal values become one: in an equality, a group, DISTINCT or the result.
A column that is text only because of some of its cells is followed too, since 12.5 would come before 4.5 in it.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import reduce
from itertools import chain
from typing import NamedTuple

from lineagec.compiler.errors import Error
from lineagec.frontends.store import Column, Spellings, Spelt, spelt, spelt_constant, without_twins

from .catalog import Schema
from .parsing import Node, Parsed, nodes_in, operand_nodes

_EQUALITIES = "EQUAL", "NOTEQUAL", "DISTINCT_FROM", "NOT_DISTINCT_FROM", "IN", "NOT_IN", "nullif"
_SEARCHES = re.compile(r"((list|array)_)?(contains|has|has_any|has_all|position|indexof|intersect|distinct|unique)")
# These return one of their operands, or a list of them. What other functions return is computed, so it has no spelling.
_CHOICES = "OPERATOR_COALESCE", "CASE_EXPR", "if", "ifnull", "unnest", "list_value"
# These return values of their first operand.
_PICKS = (
    *("any_value", "first", "last", "arg_min", "arg_max", "mode", "nullif", "list", "array_agg", "ARRAY_EXTRACT"),
    *("lag", "lead", "first_value", "last_value", "nth_value"),
)
# These keep the spellings of one column. Of several, they order the values as numbers or put them side by side.
_OF_ONE_COLUMN = "min", "max", "least", "greatest", "||", "concat", "concat_ws"
_NEEDS_NUMBERS = re.compile(r"COMPARE_(LESS|GREATER|(NOT_)?BETWEEN).*|min|max|least|greatest|median|sum|avg|[-+*/]")
_TEXT_TYPES = "varchar", "text", "string", "char", "bpchar"
_NONE: Spellings = frozenset()


class _Seen(NamedTuple):
    """A column as a query sees it, with its names in lower case."""

    table: str
    name: str
    spellings: Spellings
    hidden: bool = False


def refuse_twins(parsed: Parsed, catalog: Schema) -> list[Spellings]:
    """Returns the spellings of the query's columns, or nothing if no table has any."""
    columns = (column for table in catalog.definitions.relations.values() for column in table.columns)
    if not any(column.spellings or column.doubt for column in columns):
        return []
    return [column.spellings for column in _distinct(_Flow(catalog).query(parsed.tree))]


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
            both = _combined(start, flow._naming(node["cte_name"], start).query(node["right"]))
            return both if node["union_all"] else _distinct(both)
        if node["type"] == "SET_OPERATION_NODE":
            by_name = node["setop_type"] == "UNION_BY_NAME"
            both = reduce(lambda left, right: _combined(left, right, by_name), map(flow.query, node["children"]))
            return both if node["setop_all"] and node["setop_type"].startswith("UNION") else _distinct(both)
        columns = flow._source(node["from_table"])
        items: list[_Seen] = []
        inner = replace(flow, scopes=(columns, items, *flow.scopes))  # An item may use the aliases before it.
        for item in node["select_list"]:
            items += inner._item(item)
        for condition in operand_nodes({**node, "select_list": [], "from_table": {}, "cte_map": {}}):
            inner._value(condition)
        distinct = [each["distinct_on_targets"] for each in node["modifiers"] if each["type"] == "DISTINCT_MODIFIER"]
        for key in chain(node["group_expressions"], *distinct):
            _meet([inner._value(key)])
        if any(each["type"] == "LIMIT_MODIFIER" for each in node["modifiers"]):
            for key in (key["expression"] for each in node["modifiers"] for key in each.get("orders", ())):
                place = key["literal"]["text"] if key["type"] == "VALUE_CONSTANT" else ""
                if place.isdigit() or key["class"] == "STAR":
                    _refuse_doubts([[each.spellings] for each in (items[int(place) - 1 :][:1] if place else items)])
                else:
                    _refuse_doubts([replace(inner, scopes=(items, *inner.scopes))._value(key)])
        is_by_all = node["aggregate_handling"] == "FORCE_AGGREGATES"
        # Keys may also be given by their place or as ALL.
        return _distinct(items) if distinct or node["group_sets"] or is_by_all else items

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
            joined = _combined(left, shared, True)
            _distinct([each for each in joined if each.name in map(str.lower, using)])
            return [*joined, *(each._replace(hidden=True) if each in shared else each for each in right)]
        columns: Sequence[_Seen] = []
        if node["type"] == "SUBQUERY":
            columns = self.query(node["subquery"]["node"])
        elif node["type"] == "BASE_TABLE":
            columns = self._named(node["table_name"].lower(), len(node["column_name_alias"]))
        elif node["type"] == "TABLE_FUNCTION":
            columns = [_Seen("", node["function"].get("function_name", ""), self._value(node["function"])[0])]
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
            if table := catalog.table(predicate):
                own = ((each, f"{table.name}.{each.name}") for each in table.columns)
                return [_Seen("", c.name.lower(), spelt(label, c.spellings) | _doubted(label, c)) for c, label in own]
            found = zip(catalog.column_names(predicate), catalog.arguments(predicate), strict=True)
            return [_Seen("", column.lower(), spellings) for column, (_, spellings) in found]
        return []

    def _item(self, node: Node) -> list[_Seen]:
        if node["class"] == "STAR" and node.get("expr"):
            return [each._replace(table="") for each in self.scopes[0] if _may_choose(node["expr"], each.name)]
        if node["class"] != "STAR":
            return [_Seen("", (node["alias"] or node.get("column_names", [""])[-1]).lower(), self._value(node)[0])]
        table, excluded = node["relation_name"].lower(), [*map(str.lower, node["exclude_list"])]
        changed = {each["key"].lower(): self._value(each["value"])[0] for each in node["replace_list"]}
        names = {each["key"]["column"].lower(): each["value"].lower() for each in node.get("rename_list", ())}
        return [
            _Seen("", names.get(each.name, each.name), changed.get(each.name, each.spellings))
            for each in self.scopes[0]
            if (each.table == table if table else not each.hidden) and each.name not in excluded
        ]

    def _value(self, node: Node) -> list[Spellings]:
        """The spellings of an expression, or of each field of a row."""
        kind = node.get("function_name", "").lower() or node["type"]
        if kind == "COLUMN_REF":
            *tables, name = map(str.lower, node["column_names"])
            columns = (each for scope in self.scopes for each in scope if each.name == name)
            found = [each.spellings for each in columns if tables[-1:] in ([], [each.table])]
            row = [each.spellings for scope in self.scopes for each in scope if each.table == name]
            return found[:1] or row or [_NONE]
        if kind == "POSITIONAL_REFERENCE" and self.scopes:
            return [each.spellings for each in self.scopes[0][node["index"] - 1 :]][:1] or [_NONE]
        if kind == "VALUE_CONSTANT":
            return [spelt_constant(node["literal"]["text"]) if node["literal"]["kind"] == "STRING" else _NONE]
        if kind == "SUBQUERY":
            fields = [each.spellings for each in self.query(node["subquery"]["node"])] or [_NONE]
            if node.get("child"):
                check = _meet if _is_equality(node["comparison_type"]) else _refuse_doubts
                check([self._value(node["child"]), fields])
            return fields if node["subquery_type"] == "SCALAR" else [_NONE]
        values = {id(each): self._value(each) for each in operand_nodes(node)}
        # The operands of a call also include its filter and its sort keys, which do not reach its value.
        arguments = [id(each["expression"]) for each in node["arguments"]] if "arguments" in node else values
        operands = [values[each] for each in arguments if each in values] or [[_NONE]]
        if _is_equality(kind) or _SEARCHES.fullmatch(kind) or node.get("distinct") or kind == "mode":
            _meet(operands)
        for key in node.get("partitions", ()):
            _meet([self._value(key)])
        if _NEEDS_NUMBERS.fullmatch(kind):
            _refuse_doubts(operands)
        if kind in ("arg_min", "arg_max", "min_by", "max_by"):
            _refuse_doubts(operands[1:])
        for key in (*node.get("orders", ()), *node.get("order_bys", {}).get("orders", ())):
            _refuse_doubts([values[id(key["expression"])]])
        if kind in ("||", "concat", "concat_ws", "OPERATOR_CAST"):  # The query itself says that these are text.
            operands = [[*map(_spelt_only, each)] for each in operands]
        if kind in ("row", "struct_pack"):
            return [each[0] for each in operands]
        if kind in _OF_ONE_COLUMN:
            return [each if len(each) == 1 else _NONE for each in _mixed(operands)]
        if kind in _PICKS or (kind == "OPERATOR_CAST" and node["type_expr"]["type_name"].lower() in _TEXT_TYPES):
            return operands[0]
        return _mixed(operands) if kind in _CHOICES else [_NONE]


def _doubted(label: str, column: Column) -> Spellings:
    return frozenset([Spelt(label, "", doubt=column.doubt)] if column.doubt and column.guessed else [])


def _spelt_only(spellings: Spellings) -> Spellings:
    return frozenset(each for each in spellings if not each.doubt)


def _refuse_doubts(values: Iterable[Sequence[Spellings]]) -> None:
    for each in sorted(_NONE.union(*chain(*values))):
        if each.doubt:
            raise Error(
                f"a number or a date is needed, but {each.column} is text ({each.doubt}); correct the file, cast the"
                " column, or give its kind with --type TABLE.COLUMN=KIND (in Python, types=)"
            )


def _is_equality(kind: str) -> bool:
    return kind.removeprefix("COMPARE_") in _EQUALITIES


def _may_choose(choice: Node, name: str) -> bool:
    """Whether COLUMNS(choice) has this column, as far as the names and patterns in the choice tell."""
    patterns = [each["literal"]["text"] for each in nodes_in(choice) if each.get("type") == "VALUE_CONSTANT"]
    with suppress(re.error):
        return any(re.search(pattern, name, re.IGNORECASE) for pattern in patterns)
    return True


def _mixed(values: Iterable[Sequence[Spellings]]) -> list[Spellings]:
    return [_NONE.union(*same_field) for same_field in zip(*values, strict=False)]


def _meet(values: Iterable[Sequence[Spellings]]) -> None:
    for spellings in _mixed(values):
        without_twins(spellings)


def _distinct(columns: Sequence[_Seen]) -> Sequence[_Seen]:
    return [each._replace(spellings=without_twins(each.spellings)) for each in columns]


def _renamed(columns: Sequence[_Seen], table: str, names: Sequence[str]) -> Sequence[_Seen]:
    names = [*names, *(each.name for each in columns[len(names) :])]
    return [_Seen(table.lower(), name.lower(), each.spellings) for name, each in zip(names, columns, strict=False)]


def _combined(left: Sequence[_Seen], right: Sequence[_Seen], by_name: bool = False) -> Sequence[_Seen]:
    """The columns on the left, each mixed with its partner on the right. Those without a partner follow."""
    partners = {each.name if by_name else at: each for at, each in enumerate(right)}
    combined = []
    for at, each in enumerate(left):
        partner = partners.pop(each.name if by_name else at, each)
        combined.append(each._replace(spellings=each.spellings | partner.spellings))
    return [*combined, *partners.values()]
