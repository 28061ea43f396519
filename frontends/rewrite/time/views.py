"""Helper predicates that show a temporal atom another way: in pieces, by its gaps, or without its time."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from itertools import count

from lineagec.frontends.language import (
    END,
    START,
    Atom,
    Builtin,
    Constant,
    Expression,
    Literal,
    Not,
    Operation,
    Place,
    Predicate,
    Role,
    Rule,
    Variable,
    helper_atom,
    substituted,
    variables_in,
)

from ..ruleset import RuleSet

Span = tuple[Variable, Variable]
TMIN, TMAX = Constant("tmin"), Constant("tmax")


def is_before(left: Expression, right: Expression, place: Place) -> Builtin:
    return Builtin("<", (left, right), place, implied=True)


def overlapping(one: Span, other: Span, place: Place) -> list[Builtin]:
    return [is_before(one[0], other[1], place), is_before(other[0], one[1], place)]


def containing(span: Span, instant: Expression, place: Place) -> list[Builtin]:
    return [Builtin("=<", (span[0], instant), place, implied=True), is_before(instant, span[1], place)]


def spread(atom: Atom, span: Span) -> Atom:
    return Atom(atom.predicate, (*atom.arguments, *span), atom.place, spread=True, row=atom.row)


class Views:
    """Defines the views in a rule set. Atoms that differ only in the names of their variables share a view."""

    def __init__(self, ruleset: RuleSet) -> None:
        self._ruleset = ruleset
        self._numbers = count()
        self._known: dict[object, Predicate] = {}

    def span(self) -> Span:
        number = next(self._numbers)
        return Variable(f"_#start{number}"), Variable(f"_#end{number}")

    def helper(self, owner: Atom, variables: Iterable[Variable], role: Role = "time") -> Atom:
        return helper_atom(owner, role, next(self._numbers), variables)

    def interval(self, ends: tuple[Expression, Expression], place: Place) -> tuple[Span, list[Builtin]]:
        """Variables for an interval as written, and the tests that bind them unless it is empty."""
        span, computed = self.span(), any(isinstance(end, Operation) for end in ends)
        tests = [
            Builtin("is", (variable, Operation(side, ends)), place, implied=not computed)
            for variable, side in zip(span, (START, END), strict=True)
        ]
        return span, [*tests, is_before(*span, place)]

    def pieces(self, atom: Atom, kept: Collection[Variable]) -> Atom:
        """An atom over the `kept` variables that holds at the same instants, on intervals that do not overlap."""

        def define(head: Atom, source: Atom) -> list[Rule]:
            span = self.span()
            return [Rule(spread(head, span), (spread(source, span),))]

        return self._view("pieces", atom, kept, define)

    def keys(self, atom: Atom) -> Atom:
        """An atom without a time, which holds for the arguments with which this one may ever hold."""

        def define(head: Atom, source: Atom) -> list[Rule]:
            return [Rule(head, (spread(source, self.span()),))]

        return self._view("keys", atom, variables_in(atom), define)

    def gaps(self, atom: Atom) -> Atom:
        """An atom that holds, for each of the `keys` of this one, at the instants at which this one does not."""

        def define(head: Atom, source: Atom) -> list[Rule]:
            span = self.span()
            return [Rule(spread(head, span), (spread(source, span), self.keys(source)))]

        return self._view("gaps", atom, variables_in(atom), define)

    def whole_gaps(self, atom: Atom) -> Atom:
        """Like `gaps`, but in each world it holds only on maximal intervals, so that a rule may use their ends."""

        def define(head: Atom, source: Atom) -> list[Rule]:
            rules, place, (gap, row) = self._ruleset.rules, head.place, (self.span(), self.span())
            (start, end), tests = self.interval((TMIN, TMAX), place)
            keys = variables_in(head)
            opens, closes, blocked = (self.helper(head, [*keys, *ends]) for ends in (gap[:1], gap[1:], gap))
            for side, limit, other in (opens, start, row[1]), (closes, end, row[0]):
                rules[side.predicate] = [
                    Rule(replace(side, arguments=(*keys, limit)), (self.keys(source), *tests)),
                    Rule(replace(side, arguments=(*keys, other)), (spread(source, row),)),
                ]
            rules[blocked.predicate] = [Rule(blocked, (spread(source, row), *overlapping(gap, row, place)))]
            body: tuple[Literal, ...] = opens, closes, is_before(*gap, place), Not(blocked)
            return [Rule(spread(head, gap), body)]

        return self._view("time", atom, variables_in(atom), define)

    def _view(
        self, role: Role, atom: Atom, kept: Collection[Variable], define: Callable[[Atom, Atom], list[Rule]]
    ) -> Atom:
        renamed = {variable: replace(variable, name=f"_#v{i}") for i, variable in enumerate(variables_in(atom))}
        source = substituted(atom, renamed)
        shown = tuple(variable for variable in renamed if variable in kept)
        key = role, source, tuple(renamed[variable] for variable in shown)
        if key not in self._known:
            head = self.helper(atom, key[2], role)
            self._known[key] = head.predicate
            self._ruleset.rules[head.predicate] = define(head, source)
        return Atom(self._known[key], shown, atom.place)
