"""Rewrites guarded rules to Datalog, by hyperresolution (Benedikt et al., "Rewriting the Infinite Chase", 2022).

An invention makes new individuals from a *frontier* of old ones. A guarded rule that meets a new individual sees
nothing but those and the frontier. So for each invention, the atoms about them are derived once, symbolically, each
with its *supports*: the least sets of literals about the frontier alone that make it hold. An atom that is itself about
the frontier alone becomes a rule, which stands for all that happens below the invention, and applies in other
inventions in its turn. There are finitely many such atoms and supports, so this ends although the chase does not.
"""

from __future__ import annotations

from collections import OrderedDict, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, TypeAlias

from lineagec.compiler.limits import current
from lineagec.frontends.language import (
    Atom,
    Constant,
    Literal,
    Predicate,
    Rule,
    Term,
    Variable,
    substituted,
    variables_in,
)

from .guards import guard_of
from .positions import describe

# Supports can be exponentially many. This limit on the atoms derived turns such a case into an error within seconds.
MAX_SUPPORTS = 200_000

# Terms are numbers, for speed. In an invention, 0, 1, ... are its frontier and -1, -2, ... its new individuals.
Symbol: TypeAlias = int | Constant
Symbols: TypeAlias = tuple[Symbol, ...]


class Fact(NamedTuple):
    """An atom, or else a test or a negation with the terms that stand for its variables."""

    predicate: Predicate | Literal
    terms: Symbols

    @property
    def is_new(self) -> bool:
        return any(isinstance(term, int) and term < 0 for term in self.terms)

    def under(self, values: Sequence[Symbol]) -> Fact:
        return Fact(self.predicate, _under(self.terms, values))


class Guarded(NamedTuple):
    """A rule whose variables are numbered by their first places in its guard."""

    head: Fact
    guard: Fact
    others: frozenset[Fact]


class Conclusion(NamedTuple):
    """An atom for the frontiers of one `shape`, where some terms may be equal, or be constants."""

    shape: Symbols
    fact: Fact


class Saturation:
    def __init__(self, inventions: Sequence[Rule], guarded: Iterable[Rule]) -> None:
        self._inventions, self._count = inventions, 0
        # For each invention: the supports of its conclusions, and the conclusions about new individuals by predicate.
        self._supports: list[dict[Conclusion, list[frozenset[Fact]]]] = [{} for _ in inventions]
        self._new: list[dict[object, list[Conclusion]]] = [defaultdict(list) for _ in inventions]
        self._readers: dict[object, list[Guarded]] = defaultdict(list)
        self._pending: OrderedDict[tuple[int, Guarded], None] = OrderedDict()
        self._places = {}
        for rule in guarded:
            guard = guard_of(rule)
            assert guard is not None
            head, *body = _facts(
                [rule.head, *rule.body],
                dict(zip(guard.arguments[::-1], range(len(guard.arguments))[::-1], strict=True)),
            )
            self._places[rule.head.predicate] = rule.head.place
            self._add_rule(Guarded(head, body[rule.body.index(guard)], frozenset(body)))
        for number, invention in enumerate(inventions):
            frontier = variables_in(*invention.positives)
            numbers = {v: i for i, v in enumerate(frontier)} | {v: -i for i, v in enumerate(invention.invented, 1)}
            (made,) = _facts([invention.head], numbers)
            self._conclude(number, Conclusion(tuple(range(len(frontier))), made), frozenset())
        while self._pending:
            current().check()
            (number, guarded_rule), _ = self._pending.popitem(last=False)
            for conclusion, support in list(self._apply(number, guarded_rule)):
                self._conclude(number, conclusion, support)

    def rules(self, about_new: bool) -> Iterator[Rule]:
        """The rules for the frontier, which call a trigger, or those for new individuals, which call an invention."""
        for invention, supports in zip(self._inventions, self._supports, strict=True):
            variables = [*variables_in(*invention.positives), *invention.invented[::-1]]
            for (shape, fact), each in supports.items():
                if fact.is_new == about_new and fact.predicate != invention.head.predicate:
                    equal = {variables[i]: t if isinstance(t, Constant) else variables[t] for i, t in enumerate(shape)}
                    guard = substituted(invention.head if about_new else invention.positives[0], equal)
                    for support in each:
                        head, *body = (
                            self._literal(f, variables, invention) for f in (fact, *sorted(support, key=repr))
                        )
                        assert isinstance(head, Atom)
                        yield Rule(head, (guard, *body))

    def _literal(self, fact: Fact, variables: Sequence[Variable], invention: Rule) -> Literal:
        terms: list[Term] = [term if isinstance(term, Constant) else variables[term] for term in fact.terms]
        if not isinstance(fact.predicate, Predicate):
            return substituted(fact.predicate, dict(zip(variables_in(fact.predicate), terms, strict=True)))
        return Atom(fact.predicate, tuple(terms), self._places.get(fact.predicate, invention.head.place))

    def _add_rule(self, rule: Guarded) -> None:
        rule = rule._replace(others=rule.others - {rule.guard})
        for predicate in dict.fromkeys(fact.predicate for fact in (rule.guard, *rule.others)):
            self._readers[predicate].append(rule)
        self._pending.update(
            ((number, rule), None) for number, new in enumerate(self._new) if rule.guard.predicate in new
        )

    def _conclude(self, number: int, conclusion: Conclusion, support: frozenset[Fact]) -> None:
        invention, (shape, fact), known = self._inventions[number], conclusion, self._supports[number].get(conclusion)
        if fact in support or any(each <= support for each in known or ()):
            return
        self._count += 1 + len(known or ())
        if self._count > MAX_SUPPORTS:
            raise invention.head.place.error(
                f"rewriting {describe(invention)} and the others takes more than the limit of {MAX_SUPPORTS:,} "
                "derived rules; let fewer rules pass facts from an individual to those that it invents"
            )
        self._supports[number][conclusion] = [*(each for each in known or () if not support < each), support]
        if fact.is_new:
            new = self._new[number]
            new[fact.predicate] += [conclusion] * (known is None)
            readers = (rule for rule in self._readers.get(fact.predicate, ()) if rule.guard.predicate in new)
            self._pending.update(((number, rule), None) for rule in readers)
        else:
            self._add_rule(Guarded(fact, Fact(invention.positives[0].predicate, shape), support))

    def _apply(self, number: int, rule: Guarded) -> Iterator[tuple[Conclusion, frozenset[Fact]]]:
        """Match the guard, which gives every variable a value, and then each other atom that has a new individual."""
        supports, new = self._supports[number], self._new[number]

        def matches(
            shape: Symbols, wanted: list[Fact], support: frozenset[Fact], head: Fact
        ) -> Iterator[tuple[Conclusion, frozenset[Fact]]]:
            if not wanted:
                yield Conclusion(shape, head.under(shape)), frozenset(fact.under(shape) for fact in support)
            elif not wanted[0].is_new:
                yield from matches(shape, wanted[1:], support | {wanted[0]}, head)
            else:
                for known in new.get(wanted[0].predicate, ()):
                    merged = _unified(
                        shape, (*enumerate(known.shape), *zip(wanted[0].terms, known.fact.terms, strict=True))
                    )
                    for more in supports[known] if merged is not None else ():
                        yield from matches(merged or (), wanted[1:], support | more, head)

        for known in new[rule.guard.predicate]:
            values = known.fact.terms
            shape = _unified(known.shape, zip(_under(rule.guard.terms, values), values, strict=True))
            for support in supports[known] if shape is not None else ():
                yield from matches(
                    shape or (), [f.under(values) for f in rule.others], support, rule.head.under(values)
                )


def _facts(literals: Iterable[Literal], numbers: dict[Term, int] | dict[Variable, int]) -> Iterator[Fact]:
    for literal in literals:
        terms = literal.arguments if isinstance(literal, Atom) else variables_in(literal)
        symbols = tuple(term if isinstance(term, Constant) else numbers[term] for term in terms)
        yield Fact(literal.predicate if isinstance(literal, Atom) else literal, symbols)


def _under(terms: Symbols, values: Sequence[Symbol]) -> Symbols:
    return tuple([values[term] if isinstance(term, int) and term >= 0 else term for term in terms])


def _unified(shape: Symbols, pairs: Iterable[tuple[Symbol, Symbol]]) -> Symbols | None:
    """The most general frontier within this shape that makes the terms of each pair equal."""
    for pair in pairs:
        one, other = _under(pair, shape)
        if one != other:
            numbers = [term for term in (one, other) if isinstance(term, int)]
            if not numbers or min(numbers) < 0:  # A new individual equals no other term.
                return None
            kept = other if max(numbers) == one else one
            shape = tuple(kept if term == max(numbers) else term for term in shape)
    return shape
