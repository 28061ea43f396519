"""Recursions that hold at each instant are solved for one instant at a time.

Through intersections alone, a node has an atom for each interval during which some path reaches it, and its lineage
loses the shape of the graph. So the rules first run without lineage, to find the pieces that each fact may have. Then
they run again for the first instant of each piece, where they are an ordinary recursion.
"""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

from lineagec.frontends.language import (
    Atom,
    Builtin,
    Literal,
    Not,
    Predicate,
    Role,
    Rule,
    Variable,
    atom_of,
    is_recursive,
)

from ..closures import linear_closure
from ..ruleset import RuleSet
from .views import Views, spread

INSTANT = Variable("_#instant")


def linearise(ruleset: RuleSet) -> None:
    """Make transitive rules linear. This must come first, since their shape is lost once intervals are arguments."""
    rules = ruleset.rules
    for predicate, *others in ruleset.strata():
        steps = [rule for rule in rules[predicate] if any(atom.predicate == predicate for atom in rule.atoms)]
        if steps and not others and not any(atom.interval for rule in steps for atom in (rule.head, *rule.atoms)):
            rules |= linear_closure(steps, [rule for rule in rules[predicate] if rule not in steps])


def solve_by_instants(ruleset: RuleSet, views: Views, stratum: Collection[Predicate]) -> list[Predicate]:
    """Split the stratum, if all of it holds at each instant. Return the new predicates with the argument INSTANT."""
    rules, members = ruleset.rules, set(stratum) - ruleset.possible
    inner = [atom for key in members for rule in rules[key] for atom in rule.atoms if atom.predicate in members]
    if not is_recursive(stratum, rules) or not members <= ruleset.temporal or any(atom.interval for atom in inner):
        return []

    def moved(atom: Atom, role: Role, *more: Variable) -> Atom:
        return replace(atom, predicate=atom.predicate.helper(role), arguments=(*atom.arguments, *more))

    def is_inner(literal: Literal) -> bool:
        return not isinstance(literal, Builtin) and atom_of(literal).predicate in members

    def copied(rule: Rule, role: Role, *more: Variable) -> Rule:
        def copy(literal: Atom | Not) -> Literal:
            atom = moved(atom_of(literal), role, *more)
            return Not(atom) if isinstance(literal, Not) else atom

        body = (x if isinstance(x, Builtin) or not is_inner(x) else copy(x) for x in rule.body)
        return replace(rule, head=moved(rule.head, role, *more), body=tuple(body))

    def optimistic(rule: Rule) -> list[Rule]:
        """Rules that derive every interval which this rule might.

        They ignore the coin and the negations inside the recursion, but they still cut the intervals where a negated
        atom starts or ends.
        """
        body = rule.body[-1:] if rule.choice else rule.body
        negations = [literal for literal in body if isinstance(literal, Not) and is_inner(literal)]
        rest = tuple(literal for literal in body if literal not in negations)
        bodies = [rest, *((*rest, atom_of(literal)) for literal in negations)]
        return [replace(rule, body=each, choice=None) for each in bodies]

    for key in stratum:
        own = rules[key]
        if key not in members:  # the groundings of a rule with coins
            rules[key] = [replace(copied(rule, "keys"), head=rule.head) for rule in own]
            continue
        rules[key.helper("keys")] = [copied(each, "keys") for rule in own for each in optimistic(rule)]
        rules[key.helper("instant")] = [copied(rule, "instant", INSTANT) for rule in own]
        ruleset.temporal.add(key.helper("keys"))
        variables = tuple(Variable(f"_#a{position}") for position in range(len(own[0].head.arguments)))
        fact, (start, end) = Atom(key, variables, own[0].head.place), views.span()
        pieces = views.pieces(moved(fact, "keys"), variables)
        body: tuple[Literal, ...] = spread(pieces, (start, end)), moved(fact, "instant", start)
        rules[key] = [Rule(spread(fact, (start, end)), body)]
    return [key.helper("instant") for key in members]
