"""Projects variables away before joining, where that cannot make more rows (Yannakakis 1981).

q(C) :- order(O, C), line(O, L) becomes q(C) :- order(O, C), h(O) and h(O) :- line(O, L). Joins shrink, answers share
the lineage of h, and the lineage of a hierarchical query comes out read-once.
"""

from __future__ import annotations

from dataclasses import replace
from itertools import count
from math import prod

from lineagec.frontends.language import Atom, Builtin, Predicate, Rule, helper_atom, variables_in

from .ruleset import RuleSet

# A projection costs a statement, which a join with a smaller product of sizes does not repay. The value is an estimate.
WORTHWHILE_ROWS = 100_000


def project_early(ruleset: RuleSet) -> None:
    sizes, numbers = ruleset.sizes(), count(1)
    # A reduction is costly, so it stays beside all the atoms that can narrow it.
    reducing = [key for key in ruleset.late() if key.role == "sql"]
    for stratum in ruleset.strata():
        for predicate in stratum:
            rules = ruleset.rules[predicate]
            for index, rule in enumerate(rules):
                if rule.reduction or prod(sizes.get(atom.predicate, 1) for atom in rule.positives) < WORTHWHILE_ROWS:
                    continue
                while (part := _detachable(rule, [*stratum, *reducing])) is not None:
                    inner, rule = _detached(rule, part, next(numbers))
                    ruleset.rules[inner.head.predicate] = [inner]
                rules[index] = rule


def _detachable(rule: Rule, fixed: list[Predicate]) -> list[Atom | Builtin] | None:
    """The smallest part of the body that can be projected first, and has no atom of the `fixed` predicates.

    It has a variable that occurs nowhere else, and one of its atoms has all the variables that it shares with the rest,
    so projecting it adds no rows.
    """
    kept, best = set(variables_in(rule.head)), None
    for variable in variables_in(*rule.positives):
        atoms = [atom for atom in rule.positives if variable in atom.arguments]
        if variable in kept or len(atoms) == len(rule.positives) or any(a.predicate in fixed for a in atoms):
            continue
        inside = set(variables_in(*atoms))
        tests = [test for test in rule.body if isinstance(test, Builtin) and inside >= set(variables_in(test))]
        part: list[Atom | Builtin] = [*atoms, *tests]
        shared = inside & set(variables_in(rule.head, *(literal for literal in rule.body if literal not in part)))
        covered = any(shared <= set(atom.arguments) for atom in atoms)
        if variable not in shared and covered and (best is None or len(part) < len(best)):
            best = part
    return best


def _detached(rule: Rule, part: list[Atom | Builtin], number: int) -> tuple[Rule, Rule]:
    rest = [literal for literal in rule.body if literal not in part]
    outside = variables_in(rule.head, *rest)
    head = helper_atom(rule.head, "projection", number, (v for v in variables_in(*part) if v in outside))
    return Rule(head, tuple(part)), replace(rule, body=(*rest, head))
