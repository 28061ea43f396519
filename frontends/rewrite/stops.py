"""Lets a negated rule end a recursion that computes numbers, as `\\+ last(T)` does with `last(T) :- T >= 3`.

The search for possible atoms takes every negated derived atom to succeed, so it would count on for ever. Each way in
which that atom holds for certain is therefore unfolded down to facts and tests, and added as a test of its own.
"""

from __future__ import annotations

from collections.abc import Iterator, Set
from dataclasses import replace
from itertools import chain, islice, product
from typing import Any

from lineagec.frontends.language.flat import INVENT, UNLESS, Literal, Rule, Unless, atom_of, is_recursive
from lineagec.frontends.language.predicates import Predicate
from lineagec.frontends.language.substitution import unfolded
from lineagec.frontends.language.syntax import And, Atom, Builtin, Not, variables_in

from .ruleset import RuleSet

# Unfolding can multiply the ways, and each costs a subquery. It is safe to leave some out, and real bounds have few.
_MOST_WAYS = 16


def add_stops(ruleset: RuleSet) -> None:
    counting: set[Predicate] = set()  # the recursions that compute numbers, and all that they use
    recursive: set[Predicate] = set()
    for stratum in reversed(ruleset.strata()):
        rules = [rule for key in stratum for rule in ruleset.rules[key]]
        recursive.update(stratum if is_recursive(stratum, ruleset.rules) else ())
        if stratum[0] in counting or (stratum[0] in recursive and any(rule.computes for rule in rules)):
            counting.update(stratum, (atom.predicate for rule in rules for atom in rule.atoms))
    keys = [key for key in ruleset.rules if key in counting]
    ruleset.rules |= {key: [_with_stops(rule, ruleset, recursive) for rule in ruleset.rules[key]] for key in keys}


def _with_stops(rule: Rule, ruleset: RuleSet, recursive: Set[Predicate]) -> Rule:
    stops = []
    for atom in (atom_of(literal) for literal in rule.body if isinstance(literal, Not)):
        shared = tuple(variables_in(atom))
        for way in _certain_ways(atom, ruleset, recursive) if atom.predicate in ruleset.rules else ():
            stops.append(Unless(UNLESS, shared, atom.place, parameters=shared, body=way))
    return replace(rule, body=(*rule.body, *stops)) if stops else rule


def _certain_ways(literal: Literal, ruleset: RuleSet, recursive: Set[Predicate]) -> list[tuple[Literal, ...]]:
    """Conjunctions of certain facts, their negations and tests, each of which implies the literal in every world."""
    if isinstance(literal, Builtin):
        return [] if literal.operator == INVENT else [(literal,)]
    atom = atom_of(literal)
    if atom.spread or atom.predicate in recursive:
        return []
    if atom.predicate not in ruleset.rules:
        return [(literal,)] if ruleset.is_fixed(atom.predicate) else []

    def ways(call: Atom) -> Iterator[tuple[Literal, ...]]:
        for rule in ruleset.rules[call.predicate]:
            if rule.choice is None:
                body: Any = unfolded(call, rule.head, And(rule.body)).goals
                parts = (_certain_ways(each, ruleset, recursive) for each in (*body[0].goals, *body[1:]))
                yield from (tuple(chain(*combination)) for combination in product(*parts))

    return list(islice(ways(atom), _MOST_WAYS)) if isinstance(literal, Atom) else []
