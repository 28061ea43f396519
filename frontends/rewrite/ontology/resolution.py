"""Chooses how the rules of an ontology are answered: by a rewriting, or by the chase."""

from __future__ import annotations

from dataclasses import replace

from lineagec.compiler.errors import Error
from lineagec.frontends.language import INVENT, NAMED, Builtin, Predicate, Rule, variables_in

from ..ruleset import RuleSet
from .guards import guarded_rules, with_guards
from .parts import Rewriter
from .positions import Positions
from .saturation import Saturation


def resolve_ontology(ruleset: RuleSet) -> None:
    """Make sure that grounding ends, and that no answer has an unnamed individual."""
    rules = ruleset.rules
    tests = (test for each in rules.values() for rule in each for test in rule.body if isinstance(test, Builtin))
    if not any(test.operator == INVENT for test in tests):
        return
    positions = Positions(rules)
    shown = _only_shown(ruleset, positions)
    for rule in [*positions.rules, *ruleset.roots]:
        positions.check(rule, named=variables_in(rule.head) if rule.head.predicate in shown else ())
    endless, split = positions.endless_invention(), Positions(with_guards(positions))
    guarded = guarded_rules(split)
    try:
        if guarded or endless:
            return _rewrite(ruleset, split if guarded else positions, guarded, endless)
    except Error:
        if endless:
            raise
    for roots in ruleset.answers, ruleset.weights:
        roots[:] = [_only_named(rule, positions) for rule in roots]


def _only_shown(ruleset: RuleSet, positions: Positions) -> set[Predicate]:
    """The predicates that are only read as answers. Their atoms about unnamed individuals are never used."""
    shown: set[Predicate] = set()
    used: set[Predicate] = set()
    for rule in [*positions.rules, *ruleset.roots]:
        is_whole_answer = rule in ruleset.answers and set(variables_in(*rule.body)) <= set(variables_in(rule.head))
        (shown if is_whole_answer else used).update(atom.predicate for atom in rule.atoms)
    return shown - used


def _rewrite(ruleset: RuleSet, positions: Positions, guarded: list[Rule], endless: Rule | None) -> None:
    inventions = [rule for rule in positions.rules if rule.invented]
    saturation, saturated = Saturation(inventions, guarded), {*guarded, *inventions}
    others = [rule for rule in positions.rules if rule not in saturated]
    rewriter = Rewriter(positions, endless or inventions[0], [*inventions, *others], saturation.rules(about_new=True))
    derived = {(rule.head, frozenset(rule.body)): rule for rule in saturation.rules(about_new=False)}
    named = [*guarded, *derived.values(), *map(rewriter.named, others)]
    violations = [rewriter.named(rule) for rule in ruleset.violations]
    weights = [rewriter.named(rule, *rule.positives) for rule in ruleset.weights]
    rules = rewriter.finish() | {key: list[Rule]() for key in (*ruleset.rules, *(r.head.predicate for r in named))}
    for rule in filter(rewriter.is_named, named):
        rules[rule.head.predicate].append(rule)
    ruleset.rules.update(rules)
    ruleset.violations, ruleset.weights = violations, weights


def _only_named(rule: Rule, positions: Positions) -> Rule:
    tests = (Builtin(NAMED, (variable,), rule.head.place) for variable in positions.unnamed(rule.body))
    return replace(rule, body=(*tests, *rule.body))
