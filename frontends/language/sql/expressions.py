"""Scalar expressions. They stay DuckDB's, with variables in place of columns, aggregates, ranks and subqueries."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, cast

from lineagec.compiler.errors import Error
from lineagec.frontends.tables import identifier

from ..constants import spell_text
from ..reductions import Function, Ranks, is_number
from ..syntax import Constant, Place, Sql, Variable, variables_in
from .conditions import operands_of, replaced
from .parsing import Node, column_node, operand_nodes
from .parts import Call, Group, Part, RankedRows, Scalar, bound_in, inputs_of
from .scopes import Aggregated, Scope
from .subqueries import COMPARISONS, subquery

_OF_BOOLEANS: dict[str, Function] = {"count_if": "sum", "countif": "sum", "bool_or": "max", "bool_and": "min"}
AGGREGATES: dict[str, Function] = {"count_star": "count", "mean": "avg", **_OF_BOOLEANS}
AGGREGATES.update({name: name for name in cast("list[Function]", ["count", "sum", "min", "max", "avg"])})
EXPECTATIONS = ("expected", "expected_variance")
_RANKS = ("row_number", "rank", "dense_rank")
_SYMBOLS = COMPARISONS | {
    "CONJUNCTION_AND": "AND",
    "CONJUNCTION_OR": "OR",
    "OPERATOR_NOT": "NOT",
    "COMPARE_BETWEEN": "BETWEEN",
    "OPERATOR_IS_NULL": "IS NULL",
    "OPERATOR_IS_NOT_NULL": "IS NOT NULL",
    "OPERATOR_COALESCE": "COALESCE",
    "VALUE_CONSTANT": "constant",
    "COLLATE": "COLLATE",
}


def own_nodes(node: Node) -> Iterator[Node]:
    """The expression and all its operands, but nothing of its subqueries."""
    yield node
    for operand in operand_nodes(node | {"subquery": None, "replace_list": None}):
        yield from own_nodes(operand)


def aggregates_in(node: Node) -> bool:
    names = (each["function_name"].lower() for each in own_nodes(node) if each["class"] == "FUNCTION")
    return any(name in AGGREGATES or name in EXPECTATIONS for name in names)


def direction_of(term: Node) -> str:
    nulls = "FIRST" if "FIRST" in term["null_order"] else "LAST"
    return f"{'DESC' if term['type'] == 'DESCENDING' else 'ASC'} NULLS {nulls}"


@dataclass
class Block:
    """One SELECT, as its expressions see it. They add to `parts` what their values need.

    After GROUP BY, `keys` has the variable for each grouped expression. `measures` gathers the arguments of expected(),
    where that is allowed. `unranked` has the rows as they were before the first window function.
    """

    scope: Scope
    parts: list[Part]
    identity: Sequence[Variable] = ()
    aliases: Mapping[str, Node] = field(default_factory=dict)
    group: Group | None = None
    keys: dict[Scalar, Scalar] = field(default_factory=dict)
    measures: dict[tuple[str, Scalar], Variable] | None = None
    may_rank: bool = False
    may_collate: bool = False
    unranked: list[Part] = field(default_factory=list)
    known: dict[object, Scalar] = field(default_factory=dict)

    def lower(self, node: Node) -> Scalar:
        """The value of an expression in each row of the block."""
        if id(node) in self.known:
            return self.known[id(node)]
        value = self._checked(self._lower(node))
        if not self.may_collate and self._is_collated(value):
            raise self._error(
                node, "on uncertain rows, COLLATE is supported only in comparisons and the outermost ORDER BY"
            )
        if self.group is None:
            return value
        value, hidden = replaced(value, self.keys), set(bound_in(self.group.rows)) - set(self.group.keys)
        for variable in variables_in(value, *inputs_of(self.parts)):
            if variable in hidden:
                raise self._error(node, f"the column {variable} must be in GROUP BY, or inside an aggregate")
        return value

    def _is_collated(self, value: Scalar) -> bool:
        """Whether it is text with a collation, which a variable would lose."""
        if isinstance(value, Variable) or not (
            value.symbol == "COLLATE" or any(map(self._is_collated, operands_of(value)))
        ):
            return False
        return "VARCHAR" in self.scope.context.catalog.types([value])[0]

    def _error(self, node: Node, message: str) -> Error:
        return self.scope.parsed.error(node, message)

    def _checked(self, value: Scalar) -> Scalar:
        """With its type. An error is reported at the smallest part of the expression that has it."""
        if isinstance(value, Variable):
            return value
        try:
            return replace(value, type=self.scope.context.catalog.types([value])[0])
        except Error as error:
            for operand in operands_of(value):
                if isinstance(operand, Sql) and operand.symbol != "lambda":
                    self._checked(operand)
            message, name = str(error), value.operator.partition("(")[0]
            if "UNNEST" in message:
                message = "on uncertain rows, unnest() can stand only in FROM, as in FROM t, unnest(t.list) AS u(item)"
            elif "WHERE clause" in message:
                message = (
                    f"{name}() is not supported on uncertain rows; the aggregates are count, sum, min, max and avg"
                )
            raise (value.place or self.scope.parsed.place()).error(message) from None

    def _lower(self, node: Node, bound: frozenset[str] = frozenset()) -> Scalar:
        """`bound` has the parameters of the lambdas around the expression."""
        kind, name = node["class"], node.get("function_name", "").lower()
        if kind == "COLUMN_REF" and node["column_names"][0].lower() in bound:
            return Sql.verbatim(".".join(map(identifier, node["column_names"])))
        if kind == "COLUMN_REF":
            return self._column(node)
        if kind == "POSITIONAL_REFERENCE" and 0 < node["index"] <= len(self.scope.columns):
            return self.scope.columns[int(node["index"]) - 1].value
        if kind == "SUBQUERY":
            return self._subquery(node)
        if kind == "WINDOW":
            return self._window(node, name)
        if kind in ("STAR", "POSITIONAL_REFERENCE") or name == "grouping" or node["type"] == "GROUPING_FUNCTION":
            raise self._error(node, "*, COLUMNS and GROUPING are not supported inside an expression")
        if node.get("schema") and (chained := self._chained(node)):
            return self._lower(chained, bound)
        if name in EXPECTATIONS:
            return self._expectation(node, name)
        if name in AGGREGATES and len(node["arguments"]) <= 1:
            return self._aggregate(node, AGGREGATES[name])
        if is_lambda := node.get("syntax_type") == "LAMBDA_KEYWORD":
            bound |= {each["column_names"][0].lower() for each in own_nodes(node["lhs"]) if "column_names" in each}
        symbol = name if name in ("+", "-", "*", "/", "row") else _SYMBOLS.get(node["type"], "lambda" * is_lambda)
        if kind == "CAST" and node.get("type_expr", {}).get("type_name", "").upper() == "DOUBLE":
            symbol = "DOUBLE"
        operands = tuple(self._lower(operand, bound) for operand in operand_nodes(node))
        template, place = self.scope.parsed.template(node), self.scope.parsed.place(node)
        return Sql(template, operands, symbol, place=place, constant=_as_constant(node))

    def _chained(self, node: Node) -> Node | None:
        """name.upper() as upper(name)."""
        receiver = column_node(*node["qualified_name"]["path"][:-1]) | {"query_location": node["query_location"]}
        if not any(scope.find(receiver) for scope in self.scope.chain):
            return None
        call = node | {"schema": "", "catalog": "", "qualified_name": {"path": [node["function_name"]]}}
        call["arguments"] = [{"name": "", "expression": receiver}, *node["arguments"]]
        self.scope.parsed.prepare([call])
        return call

    def _column(self, node: Node) -> Scalar:
        """A name is a column of this FROM clause, or else an alias, or else a column of a query around."""
        names = node["column_names"]
        alias = self.aliases.get(names[0].lower()) if len(names) == 1 else None
        for scope in self.scope.chain:
            found = scope.find(node)
            if alias and (found is None or (self.group and not self._is_grouped(found[0]) and aggregates_in(alias))):
                others = {name: each for name, each in self.aliases.items() if each is not alias}
                return self.known.get(id(alias)) or replace(self, aliases=others)._lower(alias)
            if found:
                fields = "".join(Sql.verbatim(f".{identifier(name)}").operator for name in found[1])
                return Sql(f"{{0}}{fields}", found[:1], place=self.scope.parsed.place(node)) if fields else found[0]
        raise self.scope.unknown(node, list(self.aliases))

    def _is_grouped(self, value: Scalar) -> bool:
        return any(set(variables_in(value)) & set(variables_in(key)) for key in self.keys)

    def _subquery(self, node: Node) -> Scalar:
        child = replace(self, may_collate=True).lower(node["child"]) if node.get("child") else None
        columns = [each._replace(value=replaced(each.value, self.keys)) for each in self.scope.columns]
        return subquery(
            node, child, replace(self.scope, columns=columns, parts=[*self.scope.parts, *self.parts]), self.parts
        )

    def _aggregate(self, node: Node, function: Function) -> Scalar:
        context, place, group = self.scope.context, self.scope.parsed.place(node), self.group
        if group is None:
            raise place.error(f"{function}() cannot stand here: not in WHERE, ON or GROUP BY, nor in another aggregate")
        aliases = {name: each for name, each in self.aliases.items() if not aggregates_in(each)}
        rows = Block(self.scope, group.rows, aliases=aliases)
        written = [each["expression"] for each in node["arguments"] if each["expression"]["class"] != "STAR"]
        if function != "count" and not written:
            raise place.error(f"{function}() needs an argument")
        argument = rows.lower(written[0]) if written else Sql("1", (), type="INTEGER")
        if node["function_name"].lower() in _OF_BOOLEANS and argument.type != "BOOLEAN":
            argument = Sql("CAST({0} AS BOOLEAN)", (argument,), type="BOOLEAN")
        if (used := set(variables_in(argument))) and used.isdisjoint(bound_in(group.rows)):
            raise place.error(
                f"{function}() of columns of an outer query alone is not supported; move it to that query"
            )
        if node["filter"]:
            argument = Sql("CASE WHEN {0} THEN {1} END", (rows.lower(node["filter"]), argument), type=argument.type)
        distinct = node["distinct"] and function not in ("min", "max")
        if (key := (function, argument, distinct)) not in self.known:
            if function in ("sum", "avg") and not (is_number(argument.type) or argument.type == "BOOLEAN"):
                raise place.error(f"{function}() of uncertain rows needs numbers, and this is {argument.type}")
            if (alike := ("argument", argument)) not in self.known:
                self.known[alike] = context.defined("argument", argument, group.rows, place)
            (sql_type,) = context.catalog.describe(Sql.verbatim(f"SELECT {function}(CAST(NULL AS {argument.type}))"))[1]
            call = Call(
                function, cast(Variable, self.known[alike]), distinct, context.variable(function, sql_type), place
            )
            group.calls.append(call)
            self.known[key] = call.result
            if not self.scope.recursive:
                context.meanings[call.result] = Aggregated(group, call, argument)
        return self.known[key]

    def _expectation(self, node: Node, name: str) -> Scalar:
        if self.measures is None:
            raise self._error(node, f"{name}() can stand only in the outermost SELECT, around an aggregate")
        if len(node["arguments"]) != 1 or not aggregates_in(inside := node["arguments"][0]["expression"]):
            raise self._error(node, f"{name}() takes one aggregate, as in {name}(sum(price))")
        if node["filter"] or node["distinct"]:
            raise self._error(node, f"FILTER and DISTINCT belong to the aggregate inside {name}()")
        value = replace(self, measures=None, may_rank=False).lower(inside)
        if not is_number(value.type):
            raise self._error(node, f"{name}() needs a number, and this is {value.type}")
        if (name, value) not in self.measures:
            self.measures[name, value] = self.scope.context.variable(name, "DOUBLE")
        return self.measures[name, value]

    def _window(self, node: Node, name: str) -> Scalar:
        if name not in _RANKS or node.get("arg_orders") or node.get("arguments"):
            raise self._error(node, f"{name}() OVER is not supported on uncertain rows, but {', '.join(_RANKS)} are")
        if not self.may_rank:
            raise self._error(node, f"{name}() can stand only in SELECT, QUALIFY and ORDER BY, without expected()")
        rows = replace(self, parts=list(self.unranked or self.parts), may_rank=False)
        partition = tuple(map(rows.lower, node["partitions"]))
        order = tuple((rows.lower(term["expression"]), direction_of(term)) for term in node["orders"])
        if (key := (name, partition, order)) not in self.known:
            second, place = bool(self.unranked), self.scope.parsed.place(node)
            self.unranked[:] = self.unranked or self.parts
            part = ranked(self.scope, rows.parts, self.identity, cast(Any, name), partition, order, place)
            self.parts[:] = [*self.parts, replace(part, second=True)] if second else [part]
            self.known[key] = part.rank
        return self.known[key]


def ranked(
    scope: Scope,
    rows: list[Part],
    identity: Sequence[Variable],
    function: Any,
    partition: Sequence[Scalar],
    order: Sequence[tuple[Scalar, str]],
    place: Place,
) -> RankedRows:
    """The rows with a rank. Ties go by the identity, which is the order of the rows in their tables."""
    context, rows = scope.context, list(rows)
    own = bound_in(rows)

    def variable(value: Scalar) -> Variable:
        return value if isinstance(value, Variable) and value in own else context.defined("value", value, rows, place)

    keys, terms = [*map(variable, partition)], tuple((variable(value), direction) for value, direction in order)
    ranks = Ranks(0, function, terms, tuple(identity), False)
    return RankedRows(rows, keys, ranks, context.variable(function, "BIGINT"), place)


def _as_constant(node: Node) -> Constant | None:
    """A whole number or a text as the rules would write it, unless they might take it for another value."""
    kind, text = (node.get("literal", {}).get(key, "") for key in ("kind", "text"))
    if kind == "INTEGER" and text.lstrip("-").isdecimal() and len(text) < 19:
        return Constant(str(int(text)))
    return (
        Constant(spell_text(text)) if kind == "STRING" and text[:1].isalpha() and text not in ("tmin", "tmax") else None
    )
