"""Finds the temporal predicates of a program, and moves what needs time out of its listing of ground clauses."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from dataclasses import fields, replace

from lineagec.frontends.language.constants import spell_atom, spell_text, split_atom
from lineagec.frontends.language.listing import ALONE, Listing
from lineagec.frontends.language.program import Program
from lineagec.frontends.language.shapes import merge_alike
from lineagec.frontends.language.syntax import (
    ALWAYS,
    And,
    Atom,
    Clause,
    Constant,
    Constraint,
    Head,
    Not,
    Place,
    Query,
    Statement,
    Variable,
    atoms_in,
    name_of,
)
from lineagec.frontends.rewrite.ruleset import RuleSet
from lineagec.frontends.store import Relation


def spread_from(seeds: Iterable[str], edges: Iterable[tuple[str, str]]) -> set[str]:
    """The seeds, and all that the edges lead to from them."""
    onward = defaultdict(list)
    for source, target in edges:
        onward[source].append(target)
    found = set(seeds)
    pending = list(found)
    while pending:
        new = set(onward.pop(pending.pop(), ())) - found
        found |= new
        pending += new
    return found


class Prepared:
    """`program` is equivalent, and its listing knows nothing of time. The original is not changed.

    A ground query of a `temporal` predicate is asked by the number of its atom. `numbered` has those numbers, for each
    predicate that stands for such queries.
    """

    def __init__(self, program: Program, relations: Mapping[str, Relation], atoms: Sequence[int]) -> None:
        listing = program.listing
        heads = [(h.atom, each) for each in program.statements if isinstance(each, Clause) for h in each.heads]
        seeds = [f"{spell_text(name)}/{table.arity}" for name, table in relations.items() if table.time]
        seeds += [head.predicate for head, _ in heads if head.interval]
        uses = [(atom, head.predicate) for head, clause in heads for atom in atoms_in(clause.body)]
        ruled = [rule for rule, body in enumerate(listing.bodies) if body]
        ground = {
            (listing.predicates[signed >> 1], listing.predicates[listing.heads[rule]])
            for rule in ruled
            for signed in listing.bodies[rule]
        }
        self.temporal = spread_from(seeds, [*ground, *((a.predicate, head) for a, head in uses if not a.interval)])
        above = spread_from(seeds, [*ground, *((atom.predicate, head) for atom, head in uses)])

        self.program = copy(program)
        self.program.statements = self._statements = list(program.statements)
        self.program.listing = self._listing = replace(
            listing, **{field.name: copy(getattr(listing, field.name)) for field in fields(Listing)}
        )
        self.numbered: dict[str, list[int]] = {}
        for signed in filter(self._is_temporal, atoms):
            raise self._timeless_use(signed, Place(*listing.first_seen[signed >> 1]))
        lifted = [rule for rule in ruled if any(listing.predicates[s >> 1] in above for s in listing.bodies[rule])]
        self._statements += merge_alike([*map(self._lifted, lifted)], self._listing)
        self._move_evidence()
        self._move_queries()

    def _is_temporal(self, signed: int) -> bool:
        return self._listing.predicates[signed >> 1] in self.temporal

    def _timeless_use(self, signed: int, place: Place) -> Exception:
        atom = self._listing.atoms[signed >> 1]
        return place.error(
            f"{atom} holds at some times and not at others; say when, as in {atom}@TIME, "
            f"{atom}@sometime[tmin, tmax) or {atom}@throughout[START, END)"
        )

    def _atom(self, number: int, place: Place) -> Atom:
        arguments = split_atom(self._listing.atoms[number])[1:]
        return Atom(self._listing.predicates[number], tuple(map(Constant, arguments)), place)

    def _lifted(self, rule: int) -> Statement:
        """A clause for a ground rule. Its coin stays in the listing, as a fact that is named after the rule."""
        listing = self._listing
        place, head, body = Place(*listing.places[rule]), listing.heads[rule], listing.bodies[rule]
        written = ", ".join("\\+" * (signed & 1) + listing.atoms[signed >> 1] for signed in body)
        name = spell_atom("rule", [spell_text(f"{listing.atoms[head]} :- {written}")])
        listing.heads[rule], listing.bodies[rule] = listing.add_atom(name, "rule@/1", listing.places[rule]), ()
        atoms = [(self._atom(signed >> 1, place), signed & 1) for signed in (2 * listing.heads[rule], *body)]
        goals = tuple(Not(atom) if negated else atom for atom, negated in atoms)
        return Clause((Head(self._atom(head, place)),), And(goals), place)

    def _move_evidence(self) -> None:
        """Evidence against an atom says that it never holds."""
        evidence = self._listing.evidence
        for signed, where in evidence:
            if self._is_temporal(signed):
                if not signed & 1:
                    raise self._timeless_use(signed, Place(*where))
                self._statements.append(Constraint(self._atom(signed >> 1, Place(*where)), Place(*where)))
        evidence[:] = [each for each in evidence if not self._is_temporal(each[0])]

    def _move_queries(self) -> None:
        listing, number = self._listing, Variable("_#number")
        for signed in dict.fromkeys(filter(self._is_temporal, listing.queries)):
            where, predicate = listing.first_seen[signed >> 1], listing.predicates[signed >> 1]
            general = RuleSet.general_atom(predicate, place := Place(*where))
            role = f"{name_of(predicate)}@{len(general.arguments)}{'+-'[signed & 1]}"
            listed = Atom(f"{role}asked/{len(general.arguments) + 1}", (number, *general.arguments), place)
            row = spell_atom("asked", [str(signed), *split_atom(listing.atoms[signed >> 1])[1:]])
            listing.add_rule(listing.add_atom(row, listed.predicate, where), (), None, ALONE, where)
            answer = Atom(f"{role}answer/1", (number,), place)
            if answer.predicate not in self.numbered:
                body = And((listed, Not(general) if signed & 1 else general))
                self._statements += [Clause((Head(answer),), body, place), Query(answer, False, ALWAYS)]
            self.numbered.setdefault(answer.predicate, []).append(signed)
        listing.queries[:] = [signed for signed in listing.queries if not self._is_temporal(signed)]
        self.temporal.update(self.numbered)
