"""Where unnamed individuals can stand, and whether inventing them ends."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Container, Iterable, Mapping

from lineagec.frontends.language import (
    INVENT,
    Atom,
    Builtin,
    Literal,
    Predicate,
    Rule,
    Variable,
    components,
    variables_in,
)

Position = tuple[Predicate, int]


def _occurrences(literals: Iterable[Literal]) -> dict[Variable, list[Position]]:
    """The positions of each variable in the atoms that are not negated."""
    found: dict[Variable, list[Position]] = defaultdict(list)
    for atom in literals:
        if isinstance(atom, Atom):
            for index, term in enumerate(atom.arguments):
                if isinstance(term, Variable):
                    found[term].append((atom.predicate, index))
    return found


class Positions:
    """An unnamed individual may be derived at an `affected` position (Calì, Gottlob and Kifer 2013). An `open` one
    may take whatever value the call gives, so it does not prove that a value has a name."""

    def __init__(self, rules: Mapping[Predicate, list[Rule]]) -> None:
        self.rules = [rule for each in rules.values() for rule in each]
        self.affected: set[Position] = set()
        self.open: set[Position] = set()
        known = -1
        while known < (known := len(self.affected) + len(self.open)):
            for rule in self.rules:
                inside, unnamed = _occurrences(rule.body), [*self.unnamed(rule.body), *rule.invented]
                for variable, positions in _occurrences([rule.head]).items():
                    if variable in unnamed:
                        self.affected.update(positions)
                    elif self.open.issuperset(inside[variable]):
                        self.open.update(positions)

    def unnamed(self, body: Iterable[Literal]) -> list[Variable]:
        """The variables of a body that may stand for an unnamed individual."""
        return [
            variable
            for variable, positions in _occurrences(body).items()
            if not self.affected.isdisjoint(positions) and all(p in self.affected or p in self.open for p in positions)
        ]

    def check(self, rule: Rule, named: Container[Variable]) -> None:
        """Refuse a rule that compares, negates or tosses a coin for an unnamed individual.

        Such an individual may be equal to any named one, so the result would not be certain. The variables `named`
        may be tested, because only their named values are used.
        """
        inside = _occurrences(rule.body)
        tests = [test for test in rule.body if not isinstance(test, Atom)]
        tested = variables_in(*(test for test in tests if not (isinstance(test, Builtin) and test.operator == INVENT)))
        for variable in self.unnamed(rule.body):
            if rule.choice is not None:
                use = "so it cannot have a coin of its own in a probabilistic rule"
            elif variable in tested and variable not in named:
                use = "so it cannot be compared, computed with or used under a negation"
            elif not self.open.isdisjoint(inside[variable]):
                use = "so each alternative that it is passed to must have it in an atom"
            else:
                continue
            raise rule.head.place.error(
                f"{variable} may be an unnamed individual here, {use}; "
                "join it with a predicate that holds only named individuals"
            )

    def endless_invention(self) -> Rule | None:
        """An invention whose individuals can lead it to invent more; None if the rules are weakly acyclic (Fagin et
        al. 2005). Only unnamed individuals are followed, which admits some more rule sets."""
        flows: dict[Position, list[Position]] = {position: [] for position in sorted(self.affected)}
        inventing: list[tuple[Position, Position, Rule]] = []
        for rule in self.rules:
            inside, head = _occurrences(rule.body), _occurrences([rule.head])
            for variable in self.unnamed(rule.body):
                for source in inside[variable]:
                    new = [position for invented in rule.invented for position in head[invented]]
                    flows[source] += [*head[variable], *new]
                    inventing += [(source, target, rule) for target in new]
        cycle = {position: number for number, group in enumerate(components(flows)) for position in group}
        return next((rule for source, target, rule in inventing if cycle[source] == cycle[target]), None)


def describe(rule: Rule) -> str:
    return f"the rule for {rule.head.predicate.name} on line {rule.head.place.line}"
