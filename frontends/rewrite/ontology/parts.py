"""Rewrites rules so that they derive just the atoms about named individuals, without inventing any others.

A *part* of a body is a set of atoms linked by variables that may be unnamed. Take any one of its atoms: either it is
about named individuals, and the part falls apart there; or a rule that carries unnamed individuals derived it, and that
rule's body takes its place. When all the atoms about an individual have come down to its invention, the trigger of the
invention takes their place. Each part becomes a predicate with one rule for each case (after Gottlob, Orsi and Pieris
2014). When the recursive carrying rules are linear, parts stop growing, so there are finitely many.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from lineagec.frontends.language import (
    Atom,
    Constant,
    Predicate,
    Rule,
    Term,
    Variable,
    components,
    fresh_variables,
    substituted,
    unifier_of,
    variables_in,
)

from .positions import Positions, describe

# The number of parts can be exponential in the length of a body, and each is a predicate to ground. This limit turns
# such a case into a quick error.
MAX_PARTS = 2_000


class Rewriter:
    """`saturated` are rules that take an atom of a guarded ontology straight to its invention."""

    def __init__(self, positions: Positions, endless: Rule, rules: Iterable[Rule], saturated: Iterable[Rule]) -> None:
        self._positions, self._endless = positions, endless
        self._carriers: dict[Predicate, list[Rule]] = defaultdict(list)
        for rule in rules:
            if rule.invented or set(positions.unnamed(rule.body)) & set(variables_in(rule.head)):
                self._carriers[rule.head.predicate].append(rule)
        self._inventions = {rule.head.predicate for rule in positions.rules if rule.invented}
        self._require_linear()
        for rule in saturated:
            self._carriers[rule.head.predicate].append(rule)
        self._known: dict[object, Predicate] = {}
        self._pending: list[Rule] = []

    def _require_linear(self) -> None:
        carried: dict[Rule, list[Atom]] = {}
        for rule in (rule for rules in self._carriers.values() for rule in rules):
            unnamed = set(self._positions.unnamed(rule.body))
            leaving = unnamed.intersection(variables_in(rule.head))
            parts = _parts(rule.positives, unnamed)
            carried[rule] = [atom for part in parts if leaving.intersection(variables_in(*part)) for atom in part]
        uses = {key: [a.predicate for rule in rules for a in carried[rule]] for key, rules in self._carriers.items()}
        for group in components(uses):
            for rule in (rule for key in group for rule in self._carriers[key]):
                if carried[rule][1:] and any(atom.predicate in group for atom in carried[rule]):
                    raise rule.head.place.error(
                        f"{describe(self._endless)} can invent individuals without end (it is not weakly acyclic), "
                        "and this rule joins them in a recursion that is neither linear nor guarded, so exact answers "
                        "are out of reach; give each rule of that recursion one body atom with all its variables, or "
                        "restrict it to named individuals"
                    )

    def named(self, rule: Rule, *also: Atom) -> Rule:
        """The rule for the case that its head and the atoms `also` are about named individuals.

        Each remaining part of the body becomes a call.
        """
        hidden = set(self._positions.unnamed(rule.body)) - set(variables_in(rule.head, *also))
        parts = _parts(rule.positives, hidden)
        inside = [atom for part in parts for atom in part]
        calls = [self._call(part, hidden, rule.head) for part in parts]
        return replace(rule, body=(*(literal for literal in rule.body if literal not in inside), *calls))

    def finish(self) -> dict[Predicate, list[Rule]]:
        """The rules of the predicates that stand for parts."""
        rules: dict[Predicate, list[Rule]] = {}
        while self._pending:
            part = self._pending.pop()
            rules[part.head.predicate] = list(filter(self.is_named, self._cases(part)))
        return rules

    def is_named(self, rule: Rule) -> bool:
        return self._inventions.isdisjoint(atom.predicate for atom in rule.positives)

    def _individuals(self, rule: Rule) -> list[tuple[Term, Predicate, int]]:
        """Each new individual of the inventions in a body, with its invention and its place there."""
        return [
            (atom.arguments[index], atom.predicate, index)
            for atom in rule.positives
            if atom.predicate in self._inventions
            for invention in self._carriers[atom.predicate][:1]
            for index, term in enumerate(invention.head.arguments)
            if term in invention.invented
        ]

    def _call(self, atoms: list[Atom], hidden: set[Variable], owner: Atom) -> Atom:
        """The atom that stands for a part.

        Parts that differ only in the names of variables mostly share a predicate.
        """
        atoms = sorted(atoms, key=lambda a: (a.predicate, [(t in hidden, _spelling(t)) for t in a.arguments]))
        variables = variables_in(*atoms)
        renaming = {variable: Variable(f"_#p{number}") for number, variable in enumerate(variables)}
        shared = [variable for variable in variables if variable not in hidden]
        body, arguments = (
            tuple(substituted(atom, renaming) for atom in atoms),
            [renaming[variable] for variable in shared],
        )
        key = frozenset(body), tuple(arguments)
        if key not in self._known:
            if len(self._known) >= MAX_PARTS:
                raise owner.place.error(
                    f"answering this under {describe(self._endless)} takes more than the limit of {MAX_PARTS:,} "
                    "rewritten queries; join fewer atoms through unnamed individuals"
                )
            self._known[key] = owner.predicate._replace(roles=()).helper("named", len(self._known))
            self._pending.append(Rule(Atom(self._known[key], tuple(arguments), owner.place), body))
        return Atom(self._known[key], tuple(shared), owner.place)

    def _cases(self, part: Rule) -> Iterator[Rule]:
        hidden = set(variables_in(*part.body)) - set(variables_in(part.head))
        inventions = [atom for atom in part.positives if atom.predicate in self._inventions]
        for atom in inventions:
            invention = _renamed(self._carriers[atom.predicate][0])
            pairs = zip(invention.head.arguments, atom.arguments, strict=True)
            if any(new in invention.invented and term not in hidden for new, term in pairs):
                return
            if (step := _uninvented(part, atom, invention, hidden)) is not None:
                yield self.named(step)
                return
        # Start with an atom about the newest individuals, so that their invention goes before the part can grow.
        # Or else take one that touches an invention or the head, since impossible cases then fail early.
        made = [term for term, *_ in self._individuals(part)]
        newest = {term for term in made if sum(atom.arguments.count(term) for atom in inventions) == made.count(term)}
        settled = set(variables_in(*inventions)) & hidden or set(variables_in(part.head))
        others = [atom for atom in part.positives if atom not in inventions]
        for atom in sorted(others, key=lambda a: (newest.isdisjoint(a.arguments), settled.isdisjoint(a.arguments)))[:1]:
            yield self.named(part, atom)
            for carrier in self._carriers.get(atom.predicate, ()):
                if (step := _resolved(part, [atom], _renamed(carrier))) is not None:
                    individuals = set(self._individuals(step))
                    if len({term for term, *_ in individuals}) == len(individuals):  # Each is invented only once.
                        yield self.named(step)


def _substituted(rule: Rule, terms: Mapping[Variable, Term]) -> Rule:
    return Rule(substituted(rule.head, terms), tuple(substituted(literal, terms) for literal in rule.body))


def _renamed(rule: Rule) -> Rule:
    return _substituted(rule, fresh_variables(rule.head, *rule.body))


def _spelling(term: Term) -> str:
    return term.spelling if isinstance(term, Constant) else ""


def _parts(atoms: Iterable[Atom], linking: set[Variable]) -> list[list[Atom]]:
    """The atoms that have any of these variables, grouped by sharing them."""
    parts: list[list[Atom]] = []
    for atom in dict.fromkeys(atoms):
        if links := linking.intersection(variables_in(atom)):
            joined = [part for part in parts if links.intersection(variables_in(*part))]
            parts = [*(part for part in parts if part not in joined), [*(a for part in joined for a in part), atom]]
    return parts


def _resolved(part: Rule, atoms: Sequence[Atom], rule: Rule) -> Rule | None:
    """The part with the rule's body in the place of these atoms, if they can all be its head."""
    unifier = unifier_of(rule.head, atoms)
    body = rule.positives if rule.invented else rule.body
    rest = (literal for literal in part.body if literal not in atoms)
    return None if unifier is None else _substituted(Rule(part.head, (*rest, *body)), unifier)


def _uninvented(part: Rule, atom: Atom, invention: Rule, hidden: set[Variable]) -> Rule | None:
    """The part with the trigger of an invention in place of `atom`, or None if that is not possible yet.

    A newly invented individual is in no other atom, so all the atoms that mention it must unify with this one.
    """
    new = [index for index, term in enumerate(invention.head.arguments) if term in invention.invented]
    piece, size = [atom], 0
    while size < (size := len(piece)):
        individuals = {each.arguments[index] for each in piece for index in new}
        piece = [each for each in part.positives if not individuals.isdisjoint(each.arguments)]
        if not individuals <= hidden or any(each.predicate != atom.predicate for each in piece):
            return None
    unifier = unifier_of(invention.head, piece)
    if unifier is None:
        return None
    images = [unifier.get(term, term) if isinstance(term, Variable) else term for term in invention.head.arguments]
    return _resolved(part, piece, invention) if all(images.count(images[index]) == 1 for index in new) else None
