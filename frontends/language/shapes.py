"""Clauses that differ only in their constants become one clause and a table, so that they cost one statement."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import count

from .constants import spell_atom, spell_text
from .listing import ALONE, Listing
from .syntax import (
    And,
    Atom,
    Builtin,
    Clause,
    Constant,
    Expression,
    Goal,
    Not,
    Operation,
    Or,
    Statement,
    Term,
    Variable,
)

MIN_ALIKE = 12
LINE = Variable("_#line")  # in a merged clause, the line of the clause that a grounding comes from
_HOLE = Variable("_#")
_Change = Callable[[Constant], Term]


def merge_alike(statements: list[Statement], listing: Listing) -> list[Statement]:
    """The tables go into the listing, as facts."""
    merged: list[Statement] = []
    alike: dict[object, list[tuple[Clause, list[Constant]]]] = defaultdict(list)
    for statement in statements:
        if isinstance(statement, Clause) and not any(head.learnable for head in statement.heads):
            shape, constants = _shape(statement)
            alike[shape].append((statement, constants))
        else:
            merged.append(statement)
    for group in alike.values():
        merged += [_merged(group, listing)] if len(group) >= MIN_ALIKE else [clause for clause, _ in group]
    return merged


def is_parameter(variable: Variable) -> bool:
    return variable == LINE or variable.name.startswith("_#c")


def _shape(clause: Clause) -> tuple[object, list[Constant]]:
    constants: list[Constant] = []

    def take(constant: Constant) -> Term:
        constants.append(constant)
        return _HOLE

    shape = _in_clause(clause, take)
    # Variables compare by name alone, which would let !Y pass for Y.
    unnamed = [isinstance(t, Variable) and t.existential for head in clause.heads for t in head.atom.arguments]
    return (shape.heads, shape.body, shape.conjoined, tuple(unnamed)), constants


def _merged(group: list[tuple[Clause, list[Constant]]], listing: Listing) -> Clause:
    first = group[0][0]
    columns = list(zip(*(constants for _, constants in group), strict=True))
    terms: list[Term] = [Variable(f"_#c{i}") if len(set(column)) > 1 else column[0] for i, column in enumerate(columns)]
    varying = [index for index, term in enumerate(terms) if isinstance(term, Variable)]
    name = spell_text(f"the clauses like that at {first.place} ({len(listing.heads)})")
    for number, (clause, constants), line in zip(count(), group, _lines([clause for clause, _ in group])):
        row = spell_atom(name, [str(number), str(line), *(constants[index].spelling for index in varying)])
        place = clause.place.source, clause.place.offset
        listing.add_rule(listing.number(row, place), (), None, ALONE, place)
    arguments = Variable("_#clause"), LINE, *(terms[index] for index in varying)
    remaining = iter(terms)
    general = _in_clause(first, lambda _: next(remaining))
    return replace(general, body=And((Atom(f"{name}/{len(arguments)}", arguments, first.place), general.body)))


def _lines(clauses: list[Clause]) -> Iterator[int]:
    line, offset = 1, 0
    for clause in clauses:
        line += clause.place.source.text.count("\n", offset, clause.place.offset)
        offset = clause.place.offset
        yield line


def _in_clause(clause: Clause, change: _Change) -> Clause:
    heads = tuple(
        replace(
            head,
            atom=_in_atom(head.atom, change),
            probability=None if head.probability is None else _in_expression(head.probability, change),
        )
        for head in clause.heads
    )
    return replace(clause, heads=heads, body=_in_goal(clause.body, change))


def _in_goal(goal: Goal, change: _Change) -> Goal:
    match goal:
        case Atom():
            return _in_atom(goal, change)
        case Builtin(operator, arguments) if operator in ("=", "\\="):
            return replace(goal, arguments=tuple(change(t) if isinstance(t, Constant) else t for t in arguments))
        case Builtin(_, arguments):
            return replace(goal, arguments=tuple(_in_expression(argument, change) for argument in arguments))
        case Not(inside):
            return Not(_in_goal(inside, change))
        case And(goals) | Or(goals):
            return type(goal)(tuple(_in_goal(inside, change) for inside in goals))


def _in_atom(atom: Atom, change: _Change) -> Atom:
    return replace(atom, arguments=tuple(change(t) if isinstance(t, Constant) else t for t in atom.arguments))


def _in_expression(expression: Expression, change: _Change) -> Expression:
    """Only numbers vary here: a name such as pi means something else in a table."""
    if isinstance(expression, Operation):
        return replace(expression, operands=tuple(_in_expression(each, change) for each in expression.operands))
    is_number = isinstance(expression, Constant) and expression.kind in ("integer", "float")
    return change(expression) if isinstance(expression, Constant) and is_number else expression
