"""Unification of atoms, and substitution in flat rules."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from lineagec.frontends.language.flat import Literal, Rule, atom_of
from lineagec.frontends.language.syntax import Atom, Builtin, Constant, Expression, Not, Operation, Term, Variable

_Substitution = Mapping[Variable, Term]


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


def substituted(substitution: _Substitution, rule: Rule) -> Rule:
    return Rule(in_atom(substitution, rule.head), tuple(_applied(substitution, rule.body)))


def _applied(substitution: _Substitution, literals: Iterable[Literal]) -> Iterator[Literal]:
    for literal in literals:
        if isinstance(literal, Builtin):
            yield replace(literal, arguments=tuple(_in_expression(substitution, each) for each in literal.arguments))
        else:
            atom = in_atom(substitution, atom_of(literal))
            yield Not(atom) if isinstance(literal, Not) else atom


def in_atom(substitution: _Substitution, atom: Atom) -> Atom:
    return replace(
        atom, arguments=tuple(substitution.get(t, t) if isinstance(t, Variable) else t for t in atom.arguments)
    )


def _in_expression(substitution: _Substitution, expression: Expression) -> Expression:
    if isinstance(expression, Operation):
        return replace(expression, operands=tuple(_in_expression(substitution, each) for each in expression.operands))
    return substitution.get(expression, expression) if isinstance(expression, Variable) else expression
