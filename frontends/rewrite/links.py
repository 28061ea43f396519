"""Finds the arguments through which ground conditions can share tuples, so that a question needs only those near it.

Some argument positions of each predicate are *links*. A row joins the values at its links into one *cluster*. The links
are chosen so that all the tuples behind one ground atom, or behind one ground condition, are in a single cluster: in
each rule, the linked variables of the head and of the uncertain atoms are connected by positive atoms.

For `:- born(P, A), born(P, B), A \\= B` the link is the person, and each person is a cluster. For a constraint on the
closure of `match`, both its arguments are links, and the clusters are the components of the candidate matches.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Set
from itertools import combinations, pairwise
from math import inf
from typing import NamedTuple

from lineagec.frontends.language import (
    Atom,
    Builtin,
    Predicate,
    Rule,
    Term,
    Variable,
    components,
    reachable,
    variables_in,
)

from .ruleset import RuleSet

Link = tuple[Predicate, int]
# All sets of up to this many variables are tried for a rule. Rules that need more are rare, and are grounded whole.
_MOST_NEW_LINKS = 3


class Links(NamedTuple):
    """Links that hold the same kind of thing have the same number in `domains`.

    Each condition in `anchors` has a variable whose value is in the cluster of the ground condition, and its domain.
    """

    domains: Mapping[Link, int]
    anchors: Mapping[Rule, tuple[Variable, int]]


def find_links(ruleset: RuleSet, count_values: Callable[[Link], int]) -> Links | None:
    """None if a condition reaches across clusters. `count_values` estimates the values in a column of a table."""
    return _Finder(ruleset, count_values).find()


class _Finder:
    def __init__(self, ruleset: RuleSet, count_values: Callable[[Link], int]) -> None:
        self._ruleset, self._count_values, self._certain = ruleset, count_values, ruleset.certain()
        self._links: set[Link] = set()

    def find(self) -> Links | None:
        ruleset, known = self._ruleset, -1
        conditions = [rule for rule in (*ruleset.violations, *ruleset.weights) if not self._is_about_few(rule)]
        rules = conditions
        while known < (known := len(self._links)):
            linked = {predicate for predicate, _ in self._links}
            rules = [*conditions, *(rule for key, each in ruleset.rules.items() if key in linked for rule in each)]
            for rule in rules:
                if rule.reduction or (new := self._best_links(rule)) is None:
                    return None
                self._links |= new
        graph: dict[object, list[object]] = defaultdict(list)
        for rule in rules:
            cells = [(link, (rule, v)) for atom in (rule.head, *rule.atoms) for link, v in _cells(atom, self._links)]
            for one, other in *cells, *(((rule, x), (rule, y)) for x, y in _equations(rule)):
                graph[one].append(other)
                graph[other].append(one)
        domain = {node: number for number, nodes in enumerate(components(graph)) for node in nodes}
        anchors = {rule: self._anchor(rule) for rule in conditions}
        return Links({link: domain[link] for link in self._links}, {r: (v, domain[r, v]) for r, v in anchors.items()})

    def _uncertain(self, rule: Rule) -> list[Atom]:
        return [atom for atom in rule.atoms if atom.predicate not in self._certain]

    def _is_about_few(self, rule: Rule) -> bool:
        """Whether the condition ties together atoms that it names by constants, and so is grounded whole."""
        atoms = self._uncertain(rule)
        named = all(len(variables_in(atom)) < len(atom.arguments) or not atom.arguments for atom in atoms)
        return not atoms or (named and self._best_links(rule) is None)

    def _anchor(self, rule: Rule) -> Variable:
        return next(variable for atom in self._uncertain(rule) for _, variable in _cells(atom, self._links))

    def _best_links(self, rule: Rule) -> set[Link] | None:
        """Few more links that connect the rule, with as many values as may be, since those make small clusters."""
        timed = {term for atom in (rule.head, *rule.atoms) if atom.spread for term in atom.arguments[-2:]}
        variables = [variable for variable in variables_in(*rule.atoms) if variable not in timed]
        found: dict[frozenset[Variable], set[Link]] = {}
        for size in range(_MOST_NEW_LINKS + 1):
            for chosen in map(frozenset, combinations(variables, size)):
                for atoms in () if any(each < chosen for each in found) else (self._uncertain(rule), rule.atoms):
                    new = {(a.predicate, at) for a in atoms for at, term in enumerate(a.arguments) if term in chosen}
                    if self._is_connected(rule, self._links | new):
                        found[chosen] = new
                        break
            if frozenset() in found:
                break
        if len(found) < 2:
            return next(iter(found.values()), None)
        return found[max(found, key=lambda chosen: min(self._values_of(rule, each, set()) for each in chosen))]

    def _is_connected(self, rule: Rule, links: Set[Link]) -> bool:
        heads = [term for at, term in enumerate(rule.head.arguments) if (rule.head.predicate, at) in links]
        needed = [[variable for _, variable in _cells(atom, links)] for atom in self._uncertain(rule)]
        if not all(needed) or not all(isinstance(term, Variable) for term in heads):
            return False
        graph: dict[Term, set[Term]] = defaultdict(set)
        joined = (pair for atom in rule.positives for pair in pairwise(v for _, v in _cells(atom, links)))
        for one, other in *joined, *_equations(rule):
            graph[one].add(other)
            graph[other].add(one)
        terms = [*heads, *(variable for variables in needed for variable in variables)]
        return reachable(terms[:1], graph).issuperset(terms)

    def _values_of(self, rule: Rule, term: Term, above: Set[Link]) -> float:
        """Roughly how many values the term takes. It is infinite if no table tells."""
        links = {
            (atom.predicate, at) for atom in rule.positives for at, each in enumerate(atom.arguments) if each == term
        }
        counts = [inf]
        for link in links - above:
            if link[0] in self._ruleset.tables:
                counts.append(self._count_values(link))
            for each in self._ruleset.rules.get(link[0], ())[:1]:
                counts.append(self._values_of(each, each.head.arguments[link[1]], {link, *above}))
        return min(counts)


def _cells(atom: Atom, links: Set[Link]) -> Iterator[tuple[Link, Variable]]:
    for position, term in enumerate(atom.arguments):
        if (atom.predicate, position) in links and variables_in(term):
            assert isinstance(term, Variable)
            yield (atom.predicate, position), term


def _equations(rule: Rule) -> Iterator[tuple[Variable, Variable]]:
    for test in rule.body:
        match test:
            case Builtin("=", (Variable() as one, Variable() as other), negated=False):
                yield one, other
