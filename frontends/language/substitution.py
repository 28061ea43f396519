"""Substitution, unification and unfolding, on goals and expressions."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from itertools import count
from typing import Any, TypeVar, cast

from .syntax import And, Atom, Builtin, Constant, Expression, Goal, Not, Operation, Or, Term, Variable, variables_in

_Part = TypeVar("_Part", bound=Goal | Expression)
Parent = Atom | Builtin | Operation | None
_renamings = count()


def mapped(part: _Part, change: Callable[[Term, Parent], Term], parent: Parent = None) -> _Part:
    """The part with each term changed. `change` also gets the node of which the term is an argument, if any."""

    def each(parts: Iterable[Any], parent: Parent) -> Any:
        return tuple([mapped(inside, change, parent) for inside in parts])

    node: Goal | Expression = part
    match node:
        case Variable() | Constant():
            node = change(node, parent)
        case Atom(_, arguments, _, interval, row=row):
            times, row = interval and each(interval, None), row and mapped(row, change)
            node = replace(node, arguments=each(arguments, node), interval=times, row=row)
        case Builtin(_, operands):
            node = replace(node, arguments=each(operands, node))
        case Operation(_, operands):
            node = replace(node, operands=each(operands, node))
        case And(goals) | Or(goals):
            node = type(node)(each(goals, None))
        case Not(goal):
            node = Not(mapped(goal, change))
    return cast(_Part, node)


def substituted(part: _Part, terms: Mapping[Variable, Term]) -> _Part:
    return mapped(part, lambda term, _: terms.get(term, term) if isinstance(term, Variable) else term)


def fresh_variables(*parts: Goal) -> dict[Variable, Term]:
    """A substitution that renames the variables of these parts apart from all others."""
    renaming = next(_renamings)
    return {variable: replace(variable, name=f"{variable.name}#u{renaming}") for variable in variables_in(*parts)}


def unfolded(call: Atom, head: Atom, body: Goal) -> And:
    """The body of a clause in the terms of a call, with fresh variables.

    The variables of the call stay as they are, and equations say what else must match. They are left to SQL, because
    a table's column may read two different constants as one value.
    """
    terms, equations = dict[Variable, Term](), list[Goal]()
    for own, given in zip(head.arguments, call.arguments, strict=True):
        if isinstance(own, Variable) and own not in terms:
            terms[own] = given
        elif (known := substituted(own, terms)) != given:
            equations.append(Builtin("=", (given, known), call.place))
    return And((substituted(body, fresh_variables(body) | terms), *equations))


def unifier_of(head: Atom, atoms: Iterable[Atom]) -> dict[Variable, Term] | None:
    """The most general substitution that makes each of the atoms equal to the head."""
    unifier: dict[Variable, Term] = {}
    for atom in atoms:
        for pair in zip(head.arguments, atom.arguments, strict=True):
            one, other = (unifier.get(term, term) if isinstance(term, Variable) else term for term in pair)
            if one == other:
                continue
            if isinstance(one, Constant):
                one, other = other, one
            if isinstance(one, Constant):
                return None
            unifier = {variable: other if term == one else term for variable, term in unifier.items()} | {one: other}
    return unifier
