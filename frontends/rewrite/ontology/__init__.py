"""Ontology rules (Datalog±): `!Y` in a head is some individual, perhaps unnamed. Answers are the certain ones.

Flattening leaves each such rule as an *invention*, `some(X, Y) :- trigger(X), invent(Y, X)`. If the inventions are
weakly acyclic they simply run, and make a value for each unnamed individual. Otherwise they may never end, and the
rules are rewritten into ones that speak of named individuals alone.
"""

from __future__ import annotations

from dataclasses import replace

from lineagec.frontends.language.flat import INVENT, NAMED, Rule
from lineagec.frontends.language.syntax import Builtin

from ..ruleset import RuleSet
from .parts import Rewriter
from .positions import Positions


def resolve_ontology(ruleset: RuleSet) -> None:
    """Make sure that grounding ends, and that no answer has an unnamed individual."""
    rules = ruleset.rules
    tests = (test for each in rules.values() for rule in each for test in rule.body if isinstance(test, Builtin))
    if not any(test.operator == INVENT for test in tests):
        return
    positions = Positions(rules)
    for rule in [*positions.rules, *ruleset.roots]:
        positions.check(rule)
    endless = positions.endless_invention()
    if endless is None:
        for roots in ruleset.answers, ruleset.weights:
            roots[:] = [_only_named(rule, positions) for rule in roots]
        return
    rewriter = Rewriter(positions, endless)
    named = {key: [rewriter.named(rule) for rule in each if not rule.invented] for key, each in rules.items()}
    ruleset.violations = [rewriter.named(rule) for rule in ruleset.violations]
    ruleset.weights = [rewriter.named(rule, *rule.positives) for rule in ruleset.weights]
    rules |= named | rewriter.finish()


def _only_named(rule: Rule, positions: Positions) -> Rule:
    tests = (Builtin(NAMED, (variable,), rule.head.place) for variable in positions.unnamed(rule.body))
    return replace(rule, body=(*tests, *rule.body))
