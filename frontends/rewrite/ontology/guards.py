"""Finds the guarded rules: those with one body atom, the *guard*, that has all their variables."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import count

from lineagec.frontends.language import Atom, Predicate, Rule, helper_atom, variables_in

from .positions import Positions


def guard_of(rule: Rule) -> Atom | None:
    every = set(variables_in(rule.head, *rule.body))
    guards = (atom for atom in rule.positives if every.issubset(atom.arguments))
    return None if rule.reduction or rule.serves else next(guards, None)


def with_guards(positions: Positions) -> dict[Predicate, list[Rule]]:
    """The same rules, where each that can meet unnamed individuals is split into guarded ones if it is a tree."""
    rules: dict[Predicate, list[Rule]] = {}
    numbers = count()
    for rule in positions.rules:
        for each in _split(rule, numbers) if positions.unnamed(rule.body) and not rule.invented else [rule]:
            rules.setdefault(each.head.predicate, []).append(each)
    for invention in (rule for rule in positions.rules if rule.invented):
        trigger, *tests = invention.body
        if isinstance(trigger, Atom) and (source := _renamed_by(rules.get(trigger.predicate, []))):
            rules[invention.head.predicate] = [replace(invention, body=(replace(trigger, predicate=source), *tests))]
    return rules


def _renamed_by(rules: list[Rule]) -> Predicate | None:
    """The predicate that these rules only copy. A trigger that is a copy would double the atoms to ground."""
    match rules:
        case [Rule(head, (Atom(row=None) as atom,), None, None, None)] if atom.arguments == head.arguments:
            return atom.predicate if len(variables_in(head)) == len(head.arguments) else None
    return None


def _split(rule: Rule, numbers: Iterator[int]) -> list[Rule]:
    """Cut off one leaf after another: an atom with variables that only the literals within it use (Graham, 1979)."""
    rest, leaves = rule, []
    while guard_of(rest) is None:
        for atom in rest.positives:
            own = set(variables_in(atom))
            outside = [literal for literal in rest.body if not own.issuperset(variables_in(literal))]
            private = own.difference(variables_in(rest.head, *outside))
            if private and not atom.row:
                break
        else:
            return [rule]
        inside = [literal for literal in rest.body if private.intersection(variables_in(literal))]
        leaf = helper_atom(rule.head, "guarded", next(numbers), (v for v in variables_in(atom) if v not in private))
        leaves.append(Rule(leaf, tuple(inside)))
        rest = replace(rest, body=(leaf, *(literal for literal in rest.body if literal not in inside)))
    return [rest, *leaves]


def guarded_rules(positions: Positions) -> list[Rule]:
    """The guarded rules that can meet unnamed individuals, and get them only from other such rules.

    There are none unless every invention is fed by them alone.
    """
    meeting = {rule: unnamed for rule in positions.rules if (unnamed := set(positions.unnamed(rule.body)))}
    others = {rule for rule in meeting if not rule.invented and guard_of(rule) is None}
    known = -1
    while known < (known := len(others)):
        fed = {rule.head.predicate for rule in others if meeting[rule].intersection(rule.head.arguments)}
        others.update(
            rule
            for rule, unnamed in meeting.items()
            if any(atom.predicate in fed and unnamed.intersection(atom.arguments) for atom in rule.positives)
        )
    if any(rule.invented for rule in others):
        return []
    return [rule for rule in meeting if rule not in others and not rule.invented]
