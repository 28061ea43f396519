"""Turns parts into clauses, and leaves out whatever nothing reads.

A part with parts inside it becomes a predicate of its own, wherever it is used, with only the arguments that are read
there. So a column, the identity of a row, or the value of an aggregate costs nothing unless the query needs it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import count
from typing import TypeVar

from ..flat import DEFINE, HOLDS_IN_SQL, KNOWN
from ..predicates import Predicate
from ..reductions import Aggregates, CertainQuery, Comparison, Reduction, Total
from ..substitution import mapped
from ..syntax import And, Atom, Builtin, Clause, Constant, Goal, Head, Not, Place, Sql, Term, Variable, variables_in
from .parts import (
    Absent,
    Amount,
    Call,
    Certain,
    Compare,
    Define,
    Either,
    Group,
    Part,
    RankedRows,
    Recur,
    Same,
    Test,
    binds,
    inputs_of,
    needs,
    parts_in,
)

_Goal = TypeVar("_Goal", bound=Goal)
Rename = Callable[[Variable], Variable]
Piece = Goal | Same | Define  # a literal, or what becomes one once the variables have their final names


class ClauseBuilder:
    """`made` gathers the clauses of helpers of `owner`. With `sampled`, comparisons may be left to sampling."""

    def __init__(self, owner: Predicate, sampled: bool = False, numbers: Iterator[int] | None = None) -> None:
        self.made: list[Clause] = []
        self._owner, self._sampled, self._numbers = owner, sampled, numbers or count(1)
        self._recursions: dict[Variable, tuple[Atom, int, list[int]]] = {}

    def goal(
        self, parts: Sequence[Part], shown: Sequence[Variable], place: Place, kept: Sequence[Variable] = ()
    ) -> tuple[And, tuple[Variable, ...]]:
        """The parts as a conjunction of literals, and a variable of its own for each that is shown."""
        literals, rename = _unified(self._pieces(parts, [*shown, *kept]))
        variables: list[Variable] = []
        for variable in map(rename, shown):
            if variable in variables:
                copy = replace(variable, name=f"{variable.name}#{len(variables)}")
                literals.append(Builtin(DEFINE, (copy, Sql("{0}", (variable,), type=variable.type)), place))
                variable = copy
            variables.append(variable)
        return And(tuple(literals)), tuple(variables)

    def _pieces(self, parts: Sequence[Part], wanted: Iterable[Variable]) -> list[Piece]:
        read, pieces = set(wanted), list[Piece]()
        compares = [part for part in parts if isinstance(part, Compare)]
        for part in reversed(parts):
            for piece in reversed(self._pieces_of(part, read, compares)):
                pieces.append(piece)
                read.update(needs(piece) if isinstance(piece, Same | Define) else variables_in(piece))
        return pieces[::-1]

    def _pieces_of(self, part: Part, read: set[Variable], compares: list[Compare]) -> Sequence[Piece]:
        match part:
            case Atom():
                return [part if part.row in read else replace(part, row=None)]
            case Test(condition, place):
                return _test(condition, place)
            case Same():
                return [part]
            case Define():
                return [part] if part.variable in read else []
            case Either(instead=(results, test)) if read.issuperset(results):
                return _test(test.condition, test.place)
            case Either():
                return self._either(part, read)
            case Recur(of, outputs):
                head, inputs, kept = self._recursions[of[0]]
                return [replace(head, arguments=(*head.arguments[:inputs], *(outputs[at] for at in kept)))]
            case Absent(body, place):
                return [Not(self._helper(needs(part), [body], place))]
            case Group():
                calls = [call for call in part.calls if call.result in read]
                return self._group(part, calls, [each for each in compares if _lists(each, part)])
            case Compare(amounts, instead=test) if not part.rough and all(a.call.result in read for a in amounts):
                return _test(test.condition, test.place)
            case Compare():
                return [self._compare(part)]
            case RankedRows():
                return self._ranked(part, read)
            case Certain(query, outputs, place):
                keys = variables_in(query)
                return [self._reduced([*keys, *outputs], [], place, lambda _: CertainQuery(len(keys), query))]

    def _atom(self, variables: Iterable[Variable], place: Place) -> Atom:
        return Atom(self._owner.helper("sql", next(self._numbers)), tuple(variables), place)

    def _add(self, head: Atom, pieces: list[Piece], reduction: Callable[[Rename], Reduction] | None = None) -> Atom:
        literals, rename = _unified(pieces)
        heads, reduced = (Head(_renamed(head, rename)),), reduction(rename) if reduction else None
        self.made.append(Clause(heads, And(tuple(literals)), head.place, reduction=reduced))
        return head

    def _helper(self, variables: Sequence[Variable], branches: Sequence[Sequence[Part]], place: Place) -> Atom:
        head = self._atom(variables, place)
        for branch in branches:
            self._add(head, self._pieces(branch, variables))
        return head

    def _reduced(
        self, variables: Sequence[Variable], pieces: list[Piece], place: Place, reduction: Callable[[Rename], Reduction]
    ) -> Atom:
        return self._add(self._atom(variables, place), pieces, reduction)

    def _either(self, part: Either, read: set[Variable]) -> list[Atom]:
        recurs = any(isinstance(each, Recur) and each.of is part.outputs for each in parts_in([part]))
        # A recursion keeps all its columns. Its last output is the identity of a row.
        kept = [at for at, v in enumerate(part.outputs) if v in read or (recurs and at < len(part.outputs) - 1)]
        if part.total and not kept:
            return []
        variables = [*needs(part), *(part.outputs[at] for at in kept)]
        head = self._atom(variables, part.place)
        if recurs:
            self._recursions[part.outputs[0]] = head, len(variables) - len(kept), kept
        for branch in part.branches:
            self._add(head, self._pieces(branch, variables))
        return [head]

    def _group(self, group: Group, calls: list[Call], compares: list[Compare]) -> list[Atom]:
        """Aggregates of the same rows share an atom, so that only the combinations that they can take are listed.

        Each of `compares` implies that the group is there. No values are listed for the groups that it rules out.
        """
        if not calls:
            return [] if compares or not group.keys else [self._helper(group.scope, [group.rows], group.place)]
        if group.keys:
            group = replace(group, rows=[*group.rows, *(replace(each, rough=True) for each in compares)])
        alike: dict[Variable | None, list[Call]] = {}
        for call in calls:
            alike.setdefault(call.argument if call.distinct else None, []).append(call)
        return [self._aggregates(group, each) for each in alike.values()]

    def _aggregates(self, group: Group, calls: list[Call]) -> Atom:
        scope = group.scope

        def reduction(rename: Rename) -> Reduction:
            return Aggregates(len(scope), tuple((c.function, rename(c.argument)) for c in calls), not group.keys)

        variables = [*scope, *(call.result for call in calls)]
        return self._reduced(variables, self._rows(group, calls), calls[0].place, reduction)

    def _rows(self, group: Group, calls: list[Call]) -> list[Piece]:
        variables = [*group.scope, *(call.argument for call in calls)]
        if calls[0].distinct:
            return [self._helper(variables_in(*variables), [group.rows], group.place)]
        return self._pieces(group.rows, [*variables, *group.identity])

    def _total(self, amount: Amount) -> Atom:
        group, call, inner = amount.group, amount.call, amount.inner
        number, scope, value = next(self._numbers), group.scope, call.argument
        ends = [Variable(f"{end}#{number}", type="DOUBLE") for end in ("least", "greatest")]
        if inner is None:
            pieces = self._rows(group, [call])
        else:
            value = Variable(f"factor#{number}", type="DOUBLE")
            factor = Define(value, Sql(repr(inner.factor), ()), call.place)
            rows = self._pieces([*group.rows, factor], [*scope, *group.identity, *inner.group.scope, value])
            pieces = [self._total(inner), *rows]
        return self._reduced(
            [*scope, *ends],
            pieces,
            call.place,
            lambda rename: Total(len(scope), call.function, rename(value), inner is not None),
        )

    def _compare(self, part: Compare) -> Atom:
        variables, factors = needs(part), tuple(each.factor for each in part.amounts)
        bound = Variable(f"bound#{next(self._numbers)}", type="DOUBLE")
        pieces: list[Piece] = [*map(self._total, part.amounts), Define(bound, part.bound, part.place)]
        return self._reduced(
            variables,
            pieces,
            part.place,
            lambda rename: Comparison(len(variables), factors, part.sign, rename(bound), self._sampled, part.rough),
        )

    def _ranked(self, part: RankedRows, read: set[Variable]) -> Sequence[Piece]:
        ranks = replace(part.ranks, numbered=part.rank in read)
        if not ranks.numbered and ranks.first == 1 and ranks.last is None:
            return [] if part.second else self._pieces(part.rows, read)
        keys = variables_in(*inputs_of(part.rows), *part.partition)
        carried = ranks.ties if part.second else [v for v in binds(part)[:-1] if v in read]
        variables = variables_in(*keys, *carried)

        def reduction(rename: Rename) -> Reduction:
            order = tuple((rename(variable), direction) for variable, direction in ranks.order)
            return replace(ranks, keys=len(keys), order=order, ties=tuple(map(rename, ranks.ties)))

        pieces = self._pieces(part.rows, [*variables, *ranks.ties, *(variable for variable, _ in ranks.order)])
        return [self._reduced([*variables, *[part.rank] * ranks.numbered], pieces, part.place, reduction)]


def _lists(part: Compare, group: Group) -> bool:
    """Whether the comparison can list the groups that pass it by itself, since it needs nothing else from outside."""
    return any(each.group is group for each in part.amounts) and set(needs(part)) <= set(group.scope)


def _test(condition: Sql | Variable, place: Place) -> list[Goal]:
    """An equation with a constant is also said in the rules' own terms, for the rewritings that bind arguments."""
    tests: list[Goal] = [Builtin(HOLDS_IN_SQL, (condition,), place)]
    match condition:
        case Sql(_, (Variable() as v, Sql(constant=Constant() as c)), "=") | Sql(
            _, (Sql(constant=Constant() as c), Variable() as v), "="
        ) if v.type == {"integer": "BIGINT", "text": "VARCHAR"}.get(c.kind):
            tests.append(Builtin("=", (v, c), place))
    return tests


def _unified(pieces: list[Piece]) -> tuple[list[Goal], Rename]:
    """The literals, with one name for the variables that are the same. Each keeps its own type."""
    names: dict[str, str] = {}

    def rename(variable: Variable) -> Variable:
        name = variable.name
        while name in names:
            name = names[name]
        return variable if name == variable.name else replace(variable, name=name)

    def unite(one: Variable, other: Variable) -> None:
        if rename(one) != rename(other):
            names[rename(one).name] = rename(other).name

    literals: list[Goal] = []
    for piece in pieces:
        match piece:
            case Same(left, right, place):
                unite(right, left)
                literals.append(Builtin(KNOWN, (left,), place))
            case Define(variable, Variable() as value) if value.type == variable.type:
                unite(variable, value)
            case Define(variable, value, place):
                literals.append(Builtin(DEFINE, (variable, Sql("{0}", (value,), type=variable.type)), place))
            case _:
                literals.append(piece)
    return list(dict.fromkeys(_renamed(literal, rename) for literal in literals)), rename


def _renamed(node: _Goal, rename: Rename) -> _Goal:
    def change(term: Term, _: object) -> Term:
        return rename(term) if isinstance(term, Variable) else term

    return mapped(node, change)
