"""Ontology rules (Datalog±): `!Y` in a head is some individual, perhaps unnamed. Answers are the certain ones.

Flattening leaves each such rule as an *invention*, `some(X, Y) :- trigger(X), invent(Y, X)`. If the inventions are
weakly acyclic they simply run, and make a value for each unnamed individual. Otherwise they may never end, and the
rules are rewritten into ones that speak of named individuals alone.
"""

from __future__ import annotations

from dataclasses import replace

from lineagec.frontends.language.flat import INVENT, NAMED, Rule
from lineagec.frontends.language.syntax import Builtin
from lineagec.frontends.rewrite.question import Question

from .positions import Positions
from .rewriting import Rewriter


def resolve_ontology(question: Question) -> Question:
    """An equivalent question whose grounding ends, and has no unnamed individual in an answer."""
    rules = question.ruleset.rules
    tests = (test for each in rules.values() for rule in each for test in rule.body if isinstance(test, Builtin))
    if not any(test.operator == INVENT for test in tests):
        return question
    positions = Positions(rules)
    for rule in [*positions.rules, *question.roots]:
        positions.check(rule)
    endless = positions.endless_invention()
    if endless is None:
        answers, weights = ([_only_named(r, positions) for r in each] for each in (question.answers, question.weights))
        return replace(question, answers=answers, weights=weights)
    rewriter = Rewriter(positions, endless)
    named = {key: [rewriter.named(rule) for rule in each if not rule.invented] for key, each in rules.items()}
    violations = [rewriter.named(rule) for rule in question.violations]
    weights = [rewriter.named(rule, *rule.positives) for rule in question.weights]
    rules |= named | rewriter.finish()
    return replace(question, violations=violations, weights=weights)


def _only_named(rule: Rule, positions: Positions) -> Rule:
    tests = (Builtin(NAMED, (variable,), rule.head.place) for variable in positions.unnamed(rule.body))
    return replace(rule, body=(*tests, *rule.body))
