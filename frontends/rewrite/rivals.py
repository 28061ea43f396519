"""Brings rules about rivals, such as "two bosses of one team", into the form that is grounded without listing pairs.

That form has one inequality, and one of its variables occurs in one atom and nowhere else (see `ground.ladders`).

| written | becomes |
| --- | --- |
| `clash(X, Y) :- u(X), u(Y), X \\= Y` and a call `clash(_, _)` | that body in place of the call |
| `(A \\= C ; B \\= D)` | one rule with `A \\= C`, and one with `A = C, B \\= D` |
| `u(Y), boss(Y), X \\= Y` | `side(Y), X \\= Y` |
| `X \\= Y, X \\= Z, Y \\= Z`, where the three can trade places | `X @< Y, Y @< Z` |
| `u(Y), u(Z), Y < Z` beside another inequality | `below(Y)` |
"""

from __future__ import annotations

from collections.abc import Sequence, Set
from dataclasses import replace
from itertools import chain, combinations, count, pairwise, product
from math import inf, prod
from typing import cast

from lineagec.frontends.language import (
    COMPARISONS,
    DIFFERS,
    TERM_ORDERS,
    And,
    Atom,
    Builtin,
    Inequality,
    Literal,
    Place,
    Rule,
    Variable,
    atom_of,
    conjuncts,
    helper_atom,
    inequalities_in,
    is_recursive,
    is_symmetric,
    missing,
    unfolded,
    variables_in,
)

from .ruleset import RuleSet

# With fewer rows than this, all the pairs are grounded and compiled in about the time of one more statement.
MANY_RIVALS = 24
# Unfolding may turn one rule into this many, which is enough for rivals that differ in any of six columns.
_MOST_RULES = 40
_PLAIN_TESTS = {"=", "\\=", *COMPARISONS, *TERM_ORDERS}
_TIMED = "pieces", "gaps", "keys"

Body = tuple[Literal, ...]


def separate_rivals(ruleset: RuleSet) -> None:
    bodies = (rule.body for rules in (*ruleset.rules.values(), ruleset.violations) for rule in rules)
    if any(isinstance(test, Builtin) and test.operator in _PLAIN_TESTS for body in bodies for test in body):
        _RivalRewriter(ruleset).run()


class _RivalRewriter:
    def __init__(self, ruleset: RuleSet) -> None:
        self._ruleset, self._rules, self._sizes, self._numbers = ruleset, ruleset.rules, ruleset.sizes(), count(1)
        self._strata = ruleset.strata()
        self._recursive = {key for keys in self._strata if is_recursive(keys, self._rules) for key in keys}
        self._written = dict(self._rules)  # A call is unfolded into the rules as they were before this rewriting.

    def run(self) -> None:
        for key in chain(*self._strata):
            if key not in self._recursive:
                self._rules[key] = self._rewritten(self._rules[key])
        self._ruleset.violations = self._rewritten(self._ruleset.violations)

    def _rewritten(self, rules: list[Rule]) -> list[Rule]:
        rules = [each for rule in rules for each in (self._unfolded(rule) if self._is_plain(rule) else [rule])]
        return [self._separated(_ordered(r)) if self._is_plain(r) and self._is_large(r) else r for r in rules]

    def _is_large(self, rule: Rule) -> bool:
        return any(self._sizes.get(atom.predicate, 0) >= MANY_RIVALS for atom in rule.positives)

    def _is_plain(self, rule: Rule) -> bool:
        if rule.choice or rule.reduction or rule.serves or rule.invented:
            return False
        timed = rule.head.predicate in self._ruleset.possible or rule.head.predicate.role in _TIMED
        return not timed and not any(atom.spread or atom.row for atom in (rule.head, *rule.atoms))

    def _unfolded(self, rule: Rule, room: int = _MOST_RULES) -> list[Rule]:
        options = [self._ways(rule, literal) or [(literal,)] for literal in rule.body]
        ways = prod(map(len, options))
        if ways > room or options == [[(literal,)] for literal in rule.body]:
            return [rule]
        rules = (replace(rule, body=tuple(chain(*parts))) for parts in product(*options))
        return [each for rule in rules for each in self._unfolded(rule, room // ways)]

    def _ways(self, rule: Rule, literal: Literal) -> list[Body] | None:
        """The bodies to put in place of a call that would list pairs: one of tests alone, or one that drops a rival."""
        if isinstance(literal, Builtin) or (call := atom_of(literal)).predicate in self._recursive:
            return None
        callees = self._written.get(call.predicate, [])
        if not callees or len(callees) > _MOST_RULES or not all(map(self._is_plain, callees)):
            return None
        if any(len(variables_in(each.head)) < len(each.head.arguments) for each in callees):
            return None
        is_inline = call.predicate.role == "auxiliary" and not any(each.atoms for each in callees)
        if not (is_inline or self._is_large(rule)):
            return None
        ways = [cast(Body, tuple(conjuncts(unfolded(call, each.head, And(each.body))))) for each in callees]
        # A call of a predicate fails for a missing value. A disjunction that is written in place need not.
        filled = [] if is_inline else [_has_value(v, call.place) for v in variables_in(call) if _may_lack(v, ways)]
        tests = [[test for test in way if isinstance(test, Builtin) and test.operator in _PLAIN_TESTS] for way in ways]
        if list(map(len, tests)) != list(map(len, ways)) or not set(variables_in(*chain(*ways))) <= set(call.arguments):
            used = variables_in(rule.head, *(each for each in rule.body if each is not literal))
            drops = any(each.own in call.arguments and each.own not in used for each in inequalities_in(chain(*ways)))
            return ways if drops and isinstance(literal, Atom) and not filled else None
        compares = any(variables_in(test)[1:] for test in chain(*tests))
        if isinstance(literal, Atom):
            return [(*way, *filled) for way in _nested(ways)] if compares or is_inline else None
        if not (compares or is_inline) or prod(map(len, ways)) > _MOST_RULES:
            return None
        return [*_nested([tuple(map(_negated, each)) for each in product(*tests)]), *((_negated(t),) for t in filled)]

    def _separated(self, rule: Rule) -> Rule:
        """Gather the side of one inequality into one atom. If another inequality remains, fold this one away first."""
        splits = [(each, side) for each in inequalities_in(rule.body) if (side := _side_of(rule, each))]
        if not splits:
            return rule
        inequality, side = min(splits, key=lambda split: (len(_across(rule, split[1])), len(split[1])))
        rest = [literal for literal in rule.body if literal not in side]
        if side[1:]:
            side = [self._helper(rule, side, rest)]
            rule = replace(rule, body=(*rest, *side))
        rest.remove(inequality.test)
        shared = set(variables_in(*side, inequality.test)) & set(variables_in(rule.head, *rest))
        parent = next((each for each in rest if isinstance(each, Atom) and shared <= set(each.arguments)), None)
        if parent is None or not any(_side_of(replace(rule, body=tuple(rest)), each) for each in inequalities_in(rest)):
            return rule
        rest.remove(parent)
        return self._separated(replace(rule, body=(*rest, self._helper(rule, [parent, *side, inequality.test], rest))))

    def _helper(self, rule: Rule, part: Sequence[Literal], rest: Sequence[Literal]) -> Atom:
        outside = variables_in(rule.head, *rest)
        head = helper_atom(rule.head, "rivals", next(self._numbers), (v for v in variables_in(*part) if v in outside))
        self._rules[head.predicate] = [Rule(head, tuple(part))]
        return head


def _negated(test: Builtin) -> Builtin:
    return replace(test, negated=not test.negated)


def _has_value(variable: Variable, place: Place) -> Builtin:
    return Builtin("atomic", (variable,), place)


def _may_lack(variable: Variable, ways: list[Body]) -> bool:
    """Whether some way holds although the variable, which no atom of it has, has no value."""
    strict = ([each for each in way if isinstance(each, Atom) or not getattr(each, "negated", True)] for way in ways)
    return any(variable not in variables_in(*literals) for literals in strict)


def _nested(ways: list[Body]) -> list[Body]:
    """Let each alternative that is one test for difference hold only where those before it do not.

    Rows that differ in a later column then meet within the groups of the earlier ones, and not along a second order
    of all the rows, which would give the lineage a large treewidth.
    """
    tests = [each.test for way in ways if len(way) == 1 for each in [*inequalities_in(way)][:1] if each.sign == DIFFERS]
    if len(tests) < len(ways) or any(test.operator not in ("=", "\\=") for test in tests):
        return ways
    found: list[Body] = []
    for at, test in enumerate(tests):
        found.append((*(replace(each, operator="=", negated=False) for each in tests[:at]), test))
        # A missing value is neither the same as another nor different from it.
        maybe_missing = variables_in(*(each for each in tests[:at] if not each.negated))
        found += [(_negated(_has_value(variable, test.place)), test) for variable in maybe_missing]
    return found


def _ordered(rule: Rule) -> Rule:
    """Three or more variables that all differ and can trade places may be taken in rising order."""
    tests = {
        frozenset(each.test.arguments): each.test
        for each in inequalities_in(rule.body)
        if each.test.operator == "\\=" and not each.test.negated and isinstance(each.other, Variable)
    }
    group = variables_in(*tests.values())
    if len(group) < 3 or any(frozenset(pair) not in tests for pair in combinations(group, 2)):
        return rule
    fixed = {*group, *variables_in(rule.head)}
    swaps = (is_symmetric(rule.body, *pair, fixed - set(pair)) for pair in pairwise(group))
    if set(group) & set(variables_in(rule.head)) or not all(swaps):
        return rule
    order = (Builtin("@<", pair, tests[frozenset(pair)].place) for pair in pairwise(group))
    return replace(rule, body=(*(literal for literal in rule.body if literal not in tests.values()), *order))


def _side_of(rule: Rule, inequality: Inequality) -> list[Literal]:
    """The atoms that are at least as near to the inequality's own variable as to its other side, with their tests."""
    own, others = inequality.own, set(variables_in(inequality.other))
    if own in rule.head.arguments:
        return []
    atoms = [rule.head, *rule.positives]
    to_own, to_other = _distances(atoms, {own}), _distances(atoms, others)
    side = [atom for atom in rule.positives if atom in to_own and to_own[atom] <= to_other.get(atom, inf)]
    bound = set(variables_in(*side))
    if own not in bound or bound & others:
        return []
    # A table of keys that both sides read is no nearer to either, and belongs to neither.
    private = bound - set(variables_in(*(atom for atom in atoms if atom not in side)))
    side = [atom for atom in side if private.intersection(atom.arguments)]
    bound = set(variables_in(*side))
    filters = [each for each in rule.body if not isinstance(each, Atom) and private.intersection(variables_in(each))]
    return [*side, *(each for each in filters if bound.issuperset(variables_in(each)) and not missing(each, bound))]


def _distances(atoms: Sequence[Atom], start: Set[Variable]) -> dict[Atom, int]:
    found, reached = dict[Atom, int](), set(start)
    for distance in range(len(atoms)):
        found |= {atom: distance for atom in atoms if atom not in found and reached.intersection(atom.arguments)}
        reached.update(variables_in(*found))
    return found


def _across(rule: Rule, side: Sequence[Literal]) -> list[Literal]:
    """The tests that compare a variable of the side with one that it lacks."""
    bound = set(variables_in(*side))
    tests = (each for each in rule.body if isinstance(each, Builtin) and each not in side)
    return [test for test in tests if bound.intersection(variables_in(test))]
