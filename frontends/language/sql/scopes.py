"""What a part of a query can see, and what it is translated into."""

from __future__ import annotations

import difflib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from typing import NamedTuple

from lineagec.compiler.errors import Error

from ..syntax import Place, Sql, Term, Variable
from .catalog import Schema
from .parsing import Node, Parsed
from .parts import Call, Define, Group, Part, Scalar


class VisibleColumn(NamedTuple):
    """A column that USING has merged with another is `hidden`, and can be reached only through its table."""

    name: str
    value: Scalar
    table: str = ""
    hidden: bool = False


@dataclass
class Bag:
    """A bag of rows: one for each value of `identity` for which the parts hold. `fewest` and `most` bound their number.

    `order` and the limits are those that are still to be applied.
    """

    parts: list[Part]
    columns: list[VisibleColumn]
    identity: list[Variable]
    fewest: int = 0
    most: int | None = None
    order: list[tuple[Scalar, str]] = field(default_factory=list)

    @property
    def values(self) -> list[Scalar]:
        return [column.value for column in self.columns]


class Truth(NamedTuple):
    """When a Boolean variable is true, and when it is false. It is NULL if neither holds."""

    true: Sequence[Part]
    false: Sequence[Part]


class Aggregated(NamedTuple):
    group: Group
    call: Call
    argument: Scalar


@dataclass
class Context:
    """The state of one translation.

    `meanings` has the variables on which a condition can be decided without listing their values. The parts of each of
    the `checks` must hold in no world. With an `instant`, temporal tables are read at that time.
    """

    catalog: Schema
    query: Callable[[Node, Scope], Bag]
    sampled: bool = False
    instant: Term | None = None
    meanings: dict[Variable, Truth | Aggregated] = field(default_factory=dict)
    checks: list[tuple[list[Part], Error]] = field(default_factory=list)
    _numbers: count[int] = field(default_factory=count)

    def variable(self, name: str, sql_type: str) -> Variable:
        return Variable(f"{name.partition('#')[0]}#{next(self._numbers)}", type=sql_type)

    def defined(self, name: str, value: Scalar, parts: list[Part], place: Place) -> Variable:
        """A new variable with this value."""
        variable = self.variable(name, self.catalog.types([value])[0])
        parts.append(Define(variable, value, place))
        return variable


class Named(NamedTuple):
    """A common table expression, with the scope in which it was written."""

    entry: Node
    scope: Scope


@dataclass(frozen=True)
class Scope:
    """The columns of one FROM clause, whose rows are those of `parts`, inside those of the queries around it.

    A name in `tables` is a common table expression or, inside a recursive one, a function that reads it once more.
    Within a recursion, no aggregate is compared with a value of the recursion's own.
    """

    context: Context
    parsed: Parsed
    tables: Mapping[str, Named | Callable[[Node], Bag]] = field(default_factory=dict)
    columns: Sequence[VisibleColumn] = ()
    parts: Sequence[Part] = ()
    outer: Scope | None = None
    recursive: bool = False
    views: tuple[str, ...] = ()  # those whose text this scope is in

    def inside(self, columns: Sequence[VisibleColumn], parts: Sequence[Part]) -> Scope:
        return replace(self, columns=columns, parts=parts, outer=self)

    def with_tables(self, query: Node) -> Scope:
        scope = self
        for entry in query["cte_map"]["map"]:
            scope = replace(scope, tables={**scope.tables, entry["key"].lower(): Named(entry, scope)})
        return scope

    @property
    def chain(self) -> list[Scope]:
        """This scope and those around it, from the inside out."""
        return [self, *(self.outer.chain if self.outer else ())]

    def candidates(self, names: Sequence[str]) -> tuple[list[VisibleColumn], Sequence[str]]:
        """The columns of this FROM clause that a dotted name may start with, and the names of fields that follow."""
        lowered = [name.lower() for name in names]
        if found := [each for each in self.columns if [each.table.lower(), each.name.lower()] == lowered[:2]]:
            return found, names[2:]
        return [each for each in self.columns if each.name.lower() == lowered[0] and not each.hidden], names[1:]

    def find(self, node: Node) -> tuple[Scalar, Sequence[str]] | None:
        names = node["column_names"]
        found, fields = self.candidates(names)
        if len({each.table for each in found}) > 1:
            choices = " or ".join(f"{each.table}.{each.name}" for each in found)
            raise self.parsed.error(node, f"the column {names[0]} is ambiguous; write {choices}")
        return (found[0].value, fields) if found else None

    def unknown(self, node: Node, aliases: Sequence[str] = ()) -> Error:
        name, columns = ".".join(node["column_names"]), [each for scope in self.chain for each in scope.columns]
        known = [f"{each.table}.{each.name}" if "." in name else each.name for each in columns] + list(aliases)
        close = difflib.get_close_matches(name.lower(), known, 1)
        hint = f"did you mean {close[0]}?" if close else f"there are {', '.join(dict.fromkeys(known)) or 'none'}"
        roles = [table.roles.probability for table in self.context.catalog.definitions.relations.values()]
        if node["column_names"][-1].lower() in ("probability", *(role.lower() for role in roles if role)):
            hint = "a probability is no column, and only the outermost ORDER BY may name `probability`"
        return self.parsed.error(node, f"there is no column {name}; {hint}")


NULL, TRUE, FALSE = Sql("NULL", (), "constant"), Sql("true", (), "constant"), Sql("false", (), "constant")


def compared(left: Scalar, sign: str, right: Scalar) -> Sql:
    return Sql(f"({{0}} {sign} {{1}})", (left, right), sign)


def is_null(value: Scalar) -> Sql:
    return Sql("({0} IS NULL)", (value,), "IS NULL")
