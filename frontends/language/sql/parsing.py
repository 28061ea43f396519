"""Reads SQL with DuckDB's own parser, whose syntax tree comes as JSON, and prints parts of that tree again."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from lineagec.compiler.errors import Error
from lineagec.frontends.tables import string

from ..syntax import Place, Source

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

Node = dict[str, Any]
Parameters = Sequence[object] | Mapping[str, object] | None

MAX_DEPTH = 150  # The translation takes a few frames of Python's stack for each level.
_HOLE = f"hole_{os.urandom(8).hex()}"  # No text of a user's can be mistaken for this name.
_COMMENTS = r"(?:\s|--[^\n]*+|/\*.*?\*/)*+"
_CLOCKS = ("current_date", "current_time", "current_timestamp", "localtime", "localtimestamp")
_KNOWN_FUNCTIONS = ("count", "count_star", "sum", "min", "max", "avg", "expected", "expected_variance")
_NOT_PRINTED = ("COLUMN_REF", "STAR", "SUBQUERY", "WINDOW", "TYPE", "POSITIONAL_REFERENCE")
# These read only their arguments. DuckDB's other table functions read or write files, change settings, or run more SQL.
_TABLE_FUNCTIONS = ("unnest", "range", "generate_series", "repeat", "repeat_row", "json_each", "json_tree")
_changing_functions: set[str] = set()


def nodes_in(tree: Any) -> Iterator[Node]:
    """Every node of the tree, each before those inside it."""
    waiting = [tree]
    while waiting:
        each = waiting.pop()
        if isinstance(each, dict):
            yield each
            each = each.values()
        waiting += reversed([inside for inside in each if inside and isinstance(inside, dict | list)])


def with_operands(node: Node, change: Callable[[Node], Node]) -> Node:
    """A copy of an expression with each operand changed. Types and the parameters of a lambda are no operands."""

    def changed(part: Any) -> Any:
        if isinstance(part, list):
            return [*map(changed, part)]
        if not isinstance(part, dict) or part.get("class") == "TYPE":
            return part
        return change(part) if "class" in part else {key: changed(inside) for key, inside in part.items()}

    if node["type"] == "STRUCT_EXTRACT":  # The name of the field is printed as a name.
        return node | {"children": [change(node["children"][0]), *node["children"][1:]]}
    kept = "lhs" if node.get("syntax_type") == "LAMBDA_KEYWORD" else None
    return {key: part if key == kept else changed(part) for key, part in node.items()}


def operand_nodes(node: Node) -> list[Node]:
    found: list[Node] = []

    def note(operand: Node) -> Node:
        found.append(operand)
        return operand

    with_operands(node, note)
    return found


def column_node(*names: str) -> Node:
    return {"class": "COLUMN_REF", "type": "COLUMN_REF", "alias": "", "column_names": list(names)}


def select_node(items: list[Node] | None = None, source: Node | None = None, ctes: Sequence[Node] = ()) -> Node:
    return {
        "type": "SELECT_NODE",
        "cte_map": {"map": list(ctes)},
        "select_list": items or [{"class": "STAR", "type": "STAR", "exclude_list": [], "replace_list": []}],
        "from_table": source or {"type": "EMPTY"},
        "aggregate_handling": "STANDARD_HANDLING",
    }


class Parsed:
    """One query: its `tree`, with the values of the parameters in place."""

    def __init__(self, cursor: DuckDBPyConnection, text: str, origin: str, parameters: Parameters = None) -> None:
        self._cursor, self.source = cursor, Source(origin, text)
        self.tree = self._parse(text)
        self._fill_in(parameters)
        nodes = list(nodes_in(self.tree))
        self._refuse_outside(nodes)
        self._refuse_chance(nodes)
        self.prepare([node for node in nodes if node.get("class", "TYPE") not in _NOT_PRINTED])

    def place(self, node: Node | None = None) -> Place:
        """Where the node starts, or else the first node inside it that has a place. DuckDB counts bytes."""
        encoded = self.source.text.encode()
        offsets = (each.get("query_location", len(encoded)) for each in nodes_in(node or {}))
        offset = next((each for each in offsets if each < len(encoded)), 0)
        return Place(self.source, len(encoded[:offset].decode(errors="ignore")))

    def error(self, node: Node, message: str) -> Error:
        return self.place(node).error(message)

    def template(self, node: Node) -> str:
        """An expression as a format string, with a field for each operand."""
        return str(node["template"])

    def text(self, query: Node) -> str:
        import duckdb

        statement = json.dumps({"error": False, "statements": [{"node": query, "named_param_map": []}]})
        try:
            return str(self._cursor.execute(f"SELECT json_deserialize_sql({string(statement)})").fetchall()[0][0])
        except duckdb.SerializationException:
            raise self.error(query, "this passes DuckDB's limit on nesting; split it, or name it with AS") from None

    def heading(self, item: Node) -> str:
        """The name that DuckDB gives to an item of a SELECT list."""
        if item["alias"] or item["class"] == "COLUMN_REF":
            return str(item["alias"] or item["column_names"][-1])
        return self.text(select_node([item])).removeprefix("SELECT ")

    def prepare(self, expressions: list[Node]) -> None:
        """Print the templates of these expressions, all in one statement."""
        items = [each for node in expressions for each in (column_node(f"{_HOLE}_next"), _hollow(node))]
        printed = self.text(select_node(items)).removeprefix("SELECT") if items else ""
        texts = re.split(f",? {_HOLE}_next, ", printed.replace("{", "{{").replace("}", "}}"))[1:]
        for node, text in zip(expressions, texts, strict=True):
            node["template"] = re.sub(rf"{_HOLE}_(\d+)", r"{\1}", text)

    def _parse(self, text: str) -> Node:
        import duckdb

        if "\0" in text or re.search("[\ud800-\udfff]", text):
            raise Error(f"{self.source.origin} is not plain text; save it as UTF-8")
        serialized = self._cursor.execute(f"SELECT json_serialize_sql({string(text)})").fetchall()[0][0]
        try:
            result = json.loads(serialized)
        except RecursionError:
            result = None
        if result is None or _depth(result) > MAX_DEPTH:
            raise self.place().error(f"this query passes the limit of {MAX_DEPTH} levels of nesting; split it")
        if result["error"] and result["error_type"] == "parser":
            position = int(result.get("position", 0))
            raise self.error({"query_location": min(position, len(text.encode()) - 1)}, result["error_message"])
        if result["error"]:
            kinds = [each.type.name for each in self._cursor.extract_statements(text)]
            first = re.match(rf"{_COMMENTS}(\w*)", text, re.S)
            written = first[1].upper() if first and first[1].lower() not in ("with", "select", "from") else None
            kind = written or next((each for each in kinds if each != duckdb.StatementType.SELECT.name), "this")
            hint = "; list the values with IN" if "PIVOT" in text.upper() else ""
            raise self.place().error(f"{kind} is not supported, as only a SELECT can be asked{hint}")
        if len(result["statements"]) != 1:
            raise self.place().error(f"one SELECT is expected, and there are {len(result['statements'])} statements")
        tree: Node = result["statements"][0]["node"]
        return tree

    def _fill_in(self, parameters: Parameters) -> None:
        if isinstance(parameters, str | bytes) or not isinstance(parameters, Sequence | Mapping | None):
            raise Error(f"parameters are a list, or a dictionary for names, not a {type(parameters).__name__}")
        pairs = parameters.items() if isinstance(parameters, Mapping) else enumerate(parameters or (), 1)
        given = {str(name).lower(): value for name, value in pairs}
        holes = [node for node in nodes_in(self.tree) if node.get("class") == "PARAMETER"]
        for hole in holes:
            if hole["identifier"].lower() not in given:
                raise self.error(hole, f"no value is given for the parameter ${hole['identifier']}")
        for name in given.keys() - {hole["identifier"].lower() for hole in holes}:
            raise self.place().error(f"a value is given for the parameter ${name}, which the query does not have")
        if holes:
            texts = ", ".join(_literal(given[hole["identifier"].lower()]) for hole in holes)
            for hole, value in zip(holes, self._parse(f"SELECT {texts}")["select_list"], strict=True):
                own = {"alias": hole["alias"], "query_location": hole["query_location"]}
                for node in nodes_in(value):
                    node.pop("query_location", None)
                hole.clear()
                hole.update(value | own)

    def _refuse_outside(self, nodes: list[Node]) -> None:
        """A query reads the tables of the database, and touches nothing else."""
        for node in nodes:
            if node.get("type") == "SHOW_REF":
                raise self.error(node, "SHOW, DESCRIBE and SUMMARIZE are not supported, as only a SELECT can be asked")
            name = node["function"]["function_name"].lower() if node.get("type") == "TABLE_FUNCTION" else None
            if name and name.startswith(("read_", "parquet_")):
                raise self.error(node, f"{name}() is not supported, as a query reads no file; add the file as a table")
            if name and name not in _TABLE_FUNCTIONS:
                raise self.error(node, f"{name}() is not supported in FROM, but {', '.join(_TABLE_FUNCTIONS)} are")

    def _refuse_chance(self, nodes: list[Node]) -> None:
        """What changes from one run to the next has no probability."""
        for node in nodes:
            if node.get("sample"):
                raise self.error(node, "a SAMPLE is not deterministic, so it is not supported")
            name = node.get("function_name", "").lower()
            called = name and not node.get("is_operator") and name not in _KNOWN_FUNCTIONS
            if called and (name in self._changing() or (name == "age" and len(node["arguments"]) == 1)):
                raise self.error(node, f"{name}() is not deterministic; pass its value as a parameter")
            if (name := ".".join(node.get("column_names", ())).lower()) in _CLOCKS:
                raise self.error(node, f"{name} is not deterministic; pass its value as a parameter")

    def _changing(self) -> set[str]:
        if not _changing_functions:  # The list takes 15 ms to read, so it is read once, and only if it is needed.
            sql = """SELECT function_name FROM duckdb_functions() WHERE function_name = 'ago' OR
                function_name <> 'error' AND (stability = 'VOLATILE' OR stability <> 'CONSISTENT' AND parameters = [])
            """
            _changing_functions.update(name for (name,) in self._cursor.execute(sql).fetchall())
        return _changing_functions


def _depth(tree: Any) -> int:
    """Of expressions and of tables inside each other."""
    deepest, waiting = 0, [(tree, 0)]
    while waiting:
        part, depth = waiting.pop()
        depth += isinstance(part, dict) and "type" in part
        deepest, inside = max(deepest, depth), part.values() if isinstance(part, dict) else part
        waiting += [(each, depth) for each in inside if each and isinstance(each, dict | list)]
    return deepest


def _hollow(node: Node) -> Node:
    holes: list[Node] = []

    def hole(_: Node) -> Node:
        holes.append(column_node(f"{_HOLE}_{len(holes)}"))
        return holes[-1]

    return with_operands(node, hole) | {"alias": ""}


def _literal(value: object) -> str:
    import duckdb

    if isinstance(value, str):
        return string(value)
    if type(value).__name__ in ("NAType", "NaTType"):  # These are the missing values of pandas.
        return "NULL"
    if isinstance(value, np.generic | np.ndarray):  # NumPy would turn a time in nanoseconds into an integer.
        value = np.asarray(value).astype(str(value.dtype).replace("[ns]", "[us]")).tolist()
    try:
        return str(duckdb.ConstantExpression(value))
    except (duckdb.Error, TypeError):
        raise Error(f"a {type(value).__name__} cannot be the value of a parameter") from None
