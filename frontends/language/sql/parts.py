"""The body of a query as a list of parts that must all hold. `clauses` turns them into rules.

Each variable is bound by one part, and is used only by later ones. A part with parts inside it shares with its
surroundings only the variables that it `needs` and `binds`, so the same inner parts may stand in several places.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from ..reductions import Function, Ranks
from ..syntax import Atom, Expression, Place, Sql, Variable, variables_in

Scalar = Variable | Sql


@dataclass(frozen=True, eq=False)
class Test:
    condition: Scalar
    place: Place


@dataclass(frozen=True, eq=False)
class Same:
    """Two variables are equal, and so not NULL. They become one variable of a rule."""

    left: Variable
    right: Variable
    place: Place


@dataclass(frozen=True, eq=False)
class Define:
    variable: Variable
    value: Scalar
    place: Place


@dataclass(frozen=True, eq=False)
class Either:
    """The outputs for which some branch holds. If it is `total`, there are such outputs in every world.

    The branches bind the `shared` variables once more. `instead` has aggregates and a test that says the same of them.
    """

    branches: Sequence[Sequence[Part]]
    outputs: Sequence[Variable]
    place: Place
    total: bool = False
    shared: Sequence[Variable] = ()
    instead: tuple[Sequence[Variable], Test] | None = None


@dataclass(frozen=True, eq=False)
class Recur:
    """Inside the `Either` that has the outputs `of`, it stands for that `Either`."""

    of: Sequence[Variable]
    outputs: Sequence[Variable]


@dataclass(frozen=True, eq=False)
class Absent:
    body: Sequence[Part]
    place: Place
    shared: Sequence[Variable] = ()


@dataclass(frozen=True, eq=False)
class Call:
    """An aggregate of the rows of a group. The rows define its `argument`."""

    function: Function
    argument: Variable
    distinct: bool
    result: Variable
    place: Place


@dataclass(frozen=True, eq=False)
class Group:
    """The `rows`, which `identity` tells apart, grouped by their `keys`. With none, the one group is always there."""

    rows: list[Part]
    identity: Sequence[Variable]
    keys: Sequence[Variable]
    place: Place
    calls: list[Call] = field(default_factory=list)

    @property
    def scope(self) -> list[Variable]:
        """The variables that tell one group from another."""
        return [*inputs_of(self.rows), *self.keys]


@dataclass(frozen=True, eq=False)
class Amount:
    """The value of a call in a comparison. If the call's argument is a multiple of an `inner` amount, that is kept."""

    group: Group
    call: Call
    factor: float = 1.0
    inner: Amount | None = None


@dataclass(frozen=True, eq=False)
class Compare:
    """The amounts all have values, and their sum stands to the bound as the sign says.

    The test `instead` says the same of their values. One that is `rough` holds wherever the comparison may hold.
    """

    amounts: Sequence[Amount]
    sign: Literal[">", ">=", "="]
    bound: Scalar
    instead: Test
    place: Place
    rough: bool = False


@dataclass(frozen=True, eq=False)
class RankedRows:
    """The `rows` with their `rank` in their `partition`. A second rank of the same rows binds only their identity."""

    rows: Sequence[Part]
    partition: Sequence[Variable]
    ranks: Ranks
    rank: Variable
    place: Place
    second: bool = False


@dataclass(frozen=True, eq=False)
class Certain:
    """The rows of a query that DuckDB answers by itself. The last output numbers them."""

    query: Sql
    outputs: Sequence[Variable]
    place: Place


Part = Atom | Test | Same | Define | Either | Recur | Absent | Group | Compare | RankedRows | Certain


def binds(part: Part) -> Sequence[Variable]:
    match part:
        case Atom():
            return variables_in(*part.arguments, part.row)
        case Define():
            return [part.variable]
        case Either() | Recur() | Certain():
            return part.outputs
        case Group():
            return [*part.keys, *(call.result for call in part.calls)]
        case RankedRows():
            return [*(() if part.second else bound_in(part.rows)), part.rank]
    return []


def needs(part: Part, known: dict[int, list[Variable]] | None = None) -> Sequence[Variable]:
    """`known` saves work where a subquery stands in several places, which would multiply at each level."""
    known = {} if known is None else known
    if id(part) not in known:
        known[id(part)] = variables_in(*_needs(part, known))
    return known[id(part)]


def _needs(part: Part, known: dict[int, list[Variable]]) -> Sequence[Expression]:
    match part:
        case Atom():
            return part.interval or ()
        case Test(value) | Define(_, value) | Certain(value):
            return [value]
        case Same(left, right):
            return [left, right]
        case Either(branches):
            return [*(variable for branch in branches for variable in inputs_of(branch, known)), *part.shared]
        case Absent(body):
            return [*inputs_of(body, known), *part.shared]
        case Group(rows):
            return inputs_of(rows, known)
        case Compare(amounts, _, bound):
            return [*(v for each in amounts for v in (*needs(each.group, known), *each.group.keys)), bound]
        case RankedRows(rows):
            return [*inputs_of(rows, known), *(part.ranks.ties if part.second else ())]
    return []


def bound_in(parts: Iterable[Part]) -> list[Variable]:
    return [variable for part in parts for variable in binds(part)]


def inputs_of(parts: Sequence[Part], known: dict[int, list[Variable]] | None = None) -> list[Variable]:
    """The variables that these parts take from their surroundings."""
    bound, known = set(bound_in(parts)), {} if known is None else known
    return list(dict.fromkeys(variable for part in parts for variable in needs(part, known) if variable not in bound))


def parts_in(parts: Iterable[Part]) -> list[Part]:
    """These parts, and all inside them, each once."""
    found, waiting = dict[int, Part](), list(parts)
    while waiting:
        if id(part := waiting.pop()) not in found:
            found[id(part)] = part
            match part:
                case Either(branches):
                    waiting += [inside for branch in branches for inside in branch]
                case Absent(body) | Group(body) | RankedRows(body):
                    waiting += body
    return list(found.values())
