"""Adds tests that end the search for a recursion's possible atoms sooner.

A negated rule may end a recursion that computes numbers, as `\\+ last(T)` does with `last(T) :- T >= 3`. The search
takes every negated derived atom to succeed, so it would count on for ever. Each way in which that atom holds for
certain is therefore unfolded down to facts and tests, and added as a test of its own.

A body such as `same(A, B), record(A, S), record(B, S)` may only ask whether some B is reached. If any is, one is
reached first, so the walk from A need not go on from a B for which the rest of the body is certain.
"""

from __future__ import annotations

from collections.abc import Iterator, Set
from copy import copy
from dataclasses import replace
from itertools import chain, islice, product
from typing import Any

from lineagec.frontends.language import (
    INVENT,
    UNLESS,
    And,
    Atom,
    Builtin,
    Literal,
    Not,
    Predicate,
    Rule,
    Unless,
    atom_of,
    is_recursive,
    unfolded,
    variables_in,
)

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


def stop_at_first_hits(ruleset: RuleSet) -> tuple[RuleSet, set[Predicate]]:
    """An equivalent rule set in which such bodies have walks of their own, and the recursions that those replace."""
    recursive = {key for keys in ruleset.strata() if is_recursive(keys, ruleset.rules) for key in keys}
    if not (alone := {keys[0] for keys in ruleset.strata() if not keys[1:]} & recursive):
        return ruleset, set()
    stopped, replaced = copy(ruleset), set[Predicate]()
    stopped.rules = dict(ruleset.rules)

    def rewritten(rule: Rule) -> Rule:
        for call in () if rule.choice or rule.reduction else rule.positives:
            own = call.predicate.helper("first hits", len(stopped.rules))
            if call.predicate in alone and (walk := _walk_for(call, rule, own, ruleset, recursive)):
                stopped.rules[own] = walk
                replaced.add(call.predicate)
                return replace(rule, body=tuple(replace(call, predicate=own) if x is call else x for x in rule.body))
        return rule

    stopped.violations = [*map(rewritten, ruleset.violations)]
    for key in [key for key in ruleset.rules if key not in recursive]:
        stopped.rules[key] = [*map(rewritten, ruleset.rules[key])]
    return stopped, replaced


def _walk_for(call: Atom, rule: Rule, own: Predicate, ruleset: RuleSet, recursive: Set[Predicate]) -> list[Rule]:
    """The rules for `own`, if the call is to a linear recursion that keeps its first argument fixed."""
    rest, variables = [literal for literal in rule.body if literal is not call], tuple(variables_in(call))
    if not rest or len(variables) < 2 or variables != call.arguments or call.spread:
        return []
    if not set(variables_in(rule.head)) <= {variables[0]}:
        return []
    parts = (_certain_ways(literal, ruleset, recursive) for literal in rest)
    ways = [tuple(chain(*combination)) for combination in islice(product(*parts), _MOST_WAYS)]
    walk = []
    for step in ruleset.rules[call.predicate] if ways else ():
        if step.serves and not step.serves(frozenset({0})):
            continue
        body = step.body
        if inner := [atom for atom in step.atoms if atom.predicate == call.predicate]:
            if inner[1:] or inner[0] not in body or inner[0].arguments[0] != step.head.arguments[0]:
                return []
            stops = (Unless(UNLESS, inner[0].arguments, call.place, parameters=variables, body=way) for way in ways)
            body = (*(replace(inner[0], predicate=own) if each is inner[0] else each for each in body), *stops)
        walk.append(replace(step.defining(own), body=body, serves=None))
    return walk if any(atom.predicate == own for step in walk for atom in step.atoms) else []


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
