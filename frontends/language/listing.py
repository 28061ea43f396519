"""The part of a program that is ground as written, kept as flat lists over numbered atoms."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from lineagec.compiler.model.literals import as_ints
from lineagec.compiler.model.names import Names, SourceRows

from .constants import as_column, respell, spell_atom, split_atom
from .predicates import Predicate
from .syntax import Atom, Constant, Expression, Not, Place, Source

# The group of a rule that is not one of several alternatives.
ALONE = -1
_SPELT_FREELY = re.compile(r"""['".\x80-\U0010ffff]|\d[-eE]""")
_predicate = lru_cache(Predicate)  # lets the many atoms of a predicate share one object


@dataclass
class Listing:
    """Ground facts, rules, evidence and queries. A *signed atom* is 2 * number + negated.

    Rule r derives `heads[r]` from the signed atoms `bodies[r]`, with `probabilities[r]` (None: certainly). The heads
    of one annotated disjunction are rules in a row, and `groups` has the number of the first for each.
    """

    atoms: list[str] = field(default_factory=list)
    predicates: list[Predicate] = field(default_factory=list)
    first_seen: list[tuple[Source, int]] = field(default_factory=list)
    heads: list[int] = field(default_factory=list)
    bodies: list[Sequence[int]] = field(default_factory=list)
    probabilities: list[float | Expression | None] = field(default_factory=list)
    groups: list[int] = field(default_factory=list)
    places: list[tuple[Source, int]] = field(default_factory=list)
    learnable: list[int] = field(default_factory=list)
    evidence: list[tuple[int, tuple[Source, int]]] = field(default_factory=list)
    queries: list[int] = field(default_factory=list)
    _numbers: dict[str, int] = field(default_factory=dict)

    def number(self, written: str, place: tuple[Source, int]) -> int:
        """The number of an atom, however it is spelt. `place` is that of its clause."""
        number = self._numbers.get(written)
        if number is None:
            if _SPELT_FREELY.search(written):
                name, *arguments = map(respell, split_atom(written))
                atom, arity = spell_atom(name, arguments), len(arguments)
            else:
                atom = "".join(written.split())
                name, bracket, inside = atom.partition("(")
                arity = inside.count(",") + len(bracket)
            number = self._numbers[written] = self._numbers.setdefault(atom, len(self.atoms))
            if number == len(self.atoms):
                self.add_atom(atom, _predicate(name, arity), place)
        return number

    def number_as_spelt(self, atom: str, predicate: Predicate, place: tuple[Source, int]) -> int:
        """`number` for an atom that already has its one spelling."""
        number = self._numbers.setdefault(atom, len(self.atoms))
        return self.add_atom(atom, predicate, place) if number == len(self.atoms) else number

    def atom(self, number: int, place: Place | None = None) -> Atom:
        arguments = tuple(map(Constant, split_atom(self.atoms[number])[1:]))
        return Atom(self.predicates[number], arguments, place or Place(*self.first_seen[number]))

    def literal(self, signed: int, place: Place | None = None) -> Atom | Not:
        atom = self.atom(signed >> 1, place)
        return Not(atom) if signed & 1 else atom

    def spell_literal(self, signed: int) -> str:
        return "\\+" * (signed & 1) + self.atoms[signed >> 1]

    def spell_rule(self, rule: int) -> str:
        head, body = self.atoms[self.heads[rule]], ", ".join(map(self.spell_literal, self.bodies[rule]))
        return f"{head} :- {body}" if body else head

    def facts_as_rows(self, rules: Sequence[int]) -> list[SourceRows]:
        """Those of these rules that have no body, as rows of their predicates."""
        positions = defaultdict[Predicate, list[int]](list)
        for position, rule in enumerate(rules):
            if not self.bodies[rule]:
                positions[self.predicates[self.heads[rule]]].append(position)
        found = []
        for predicate, at in positions.items():
            arguments = zip(*(split_atom(self.atoms[self.heads[rules[i]]])[1:] for i in at), strict=True)
            cells = {f"argument{number}": as_column(each) for number, each in enumerate(arguments, 1)}
            found.append(SourceRows(predicate.name, as_ints(at), Names(cells, len(at))))
        return found

    def add_fact(self, predicate: Predicate, arguments: Sequence[str], place: tuple[Source, int]) -> None:
        """Add a certain fact of a helper predicate, which no program can mention."""
        self.add_rule(self.add_atom(spell_atom("row", arguments), predicate, place), (), None, ALONE, place)

    def add_atom(self, atom: str, predicate: Predicate, place: tuple[Source, int]) -> int:
        self.atoms.append(atom)
        self.predicates.append(predicate)
        self.first_seen.append(place)
        return len(self.atoms) - 1

    def add_rule(
        self,
        head: int,
        body: Sequence[int],
        probability: float | Expression | None,
        group: int,
        place: tuple[Source, int],
    ) -> None:
        self.heads.append(head)
        self.bodies.append(body)
        self.probabilities.append(probability)
        self.groups.append(group)
        self.places.append(place)
