"""Reads the inequalities of a flat rule in one form, however they are spelt, and finds symmetries between its sides."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from .flat import HOLDS_IN_SQL, Literal, atom_of
from .functions import COMPARISONS
from .statements import TERM_ORDERS
from .substitution import substituted
from .syntax import Atom, Builtin, Expression, Sql, Term, Variable, variables_in

DIFFERS = "<>"
_SIGNS = COMPARISONS | TERM_ORDERS | {"=": "=", "\\=": DIFFERS}
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", DIFFERS: DIFFERS}
_OPPOSITE = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "=": DIFFERS, DIFFERS: "="}


class Inequality(NamedTuple):
    """The `test` says `other sign own`, with a sign of SQL. If it is negated, it also holds for a missing value."""

    test: Builtin
    other: Expression
    sign: str
    own: Variable


def inequalities_in(body: Iterable[Literal]) -> Iterator[Inequality]:
    """Each test that compares a variable with other variables. A test of two variables comes once for each."""
    for test in body:
        if not isinstance(test, Builtin):
            continue
        sign, sides = _SIGNS.get(test.operator, ""), test.arguments
        if test.operator == HOLDS_IN_SQL and isinstance(condition := sides[0], Sql):
            plain = all(isinstance(each, Variable) for each in condition.operands)
            sign, sides = condition.symbol if plain else "", condition.operands
        if (sign := _OPPOSITE.get(sign, "") if test.negated else sign) in _MIRRORED:
            for (other, own), turned in (sides, sign), (sides[::-1], _MIRRORED[sign]):
                if isinstance(own, Variable) and (used := variables_in(other)) and own not in used:
                    yield Inequality(test, other, turned, own)


def is_symmetric(body: Sequence[Literal], one: Variable, other: Variable, fixed: Iterable[Variable]) -> bool:
    """Whether the body stays the same if two variables trade places, and so do others that are not `fixed`.

    The atoms are paired greedily, so a symmetry may be missed, but none is made up.
    """
    swap: dict[Variable, Term] = {variable: variable for variable in fixed}
    if one in swap or other in swap:
        return False
    swap |= {one: other, other: one}
    waiting = [literal for literal in body if not isinstance(literal, Builtin)]
    while moved := next((each for each in waiting if any(swap.get(v, v) != v for v in variables_in(each))), None):
        waiting.remove(moved)
        twins = (atom_of(each) for each in body if not isinstance(each, Builtin) and type(each) is type(moved))
        swap = next(filter(None, (_extended(swap, atom_of(moved), twin) for twin in twins)), swap)
    return {_unordered(substituted(literal, swap)) for literal in body} == set(map(_unordered, body))


def _extended(swap: dict[Variable, Term], atom: Atom, twin: Atom) -> dict[Variable, Term] | None:
    """The swap with the pairs that turn the atom into its twin, unless they contradict it."""
    if atom.predicate != twin.predicate:
        return None
    swap = dict(swap)
    for pair in zip(atom.arguments, twin.arguments, strict=True):
        for term, image in pair, pair[::-1]:
            if (swap.setdefault(term, image) if isinstance(term, Variable) else term) != image:
                return None
    return swap


def _unordered(literal: Literal) -> object:
    if isinstance(literal, Builtin) and _SIGNS.get(literal.operator) in ("=", DIFFERS):
        return replace(literal, arguments=()), frozenset(literal.arguments)
    return literal
