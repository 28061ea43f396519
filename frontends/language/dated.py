"""Ground atoms with a time, such as job(ann)@[2000,2010) or job(ann)@2005, as atoms of the listing.

The times become further arguments of a hidden predicate, and one rule for each such predicate ties it to the real one.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from .constants import kind_of
from .listing import Listing
from .predicates import Predicate
from .syntax import Atom, Clause, Constant, Head, Place, Source, Statement, Term, Variable, When


def spell_time(ends: Sequence[str], when: When) -> str:
    return f"@{ends[0]}" if when == "at" else f"@{when or ''}[{ends[0]},{ends[1]})"


def fault_of(ends: Sequence[str]) -> str | None:
    """Why these two constants are not the ends of an interval, or None if they are."""
    start, end = ends
    kinds = {kind_of(each).replace("timestamp", "date") for each in ends if each not in ("tmin", "tmax")}
    if kinds not in (set(), {"integer"}, {"date"}):
        return f"the ends of [{start}, {end}) must both be integers, or both dates or timestamps; or tmin or tmax"
    if start == "tmin" or end == "tmax":
        ordered = start != end
    elif start == "tmax" or end == "tmin":
        ordered = False
    else:  # ISO dates sort as text
        ordered = int(start) < int(end) if kinds == {"integer"} else start < end.removesuffix("T00:00:00")
    return None if ordered else f"the interval [{start}, {end}) is empty or reversed; it excludes its end"


@dataclass
class Dated:
    """Adds dated atoms to a listing, and the rules that tie them to their predicates to `statements`."""

    listing: Listing
    statements: list[Statement]
    _numbers: dict[tuple[str, bool], int] = field(default_factory=dict)
    _predicates: dict[object, Predicate] = field(default_factory=dict)

    def copy(self, listing: Listing, statements: list[Statement]) -> Dated:
        return Dated(listing, statements, dict(self._numbers), dict(self._predicates))

    def fact(self, atom: int, ends: Sequence[str], place: tuple[Source, int]) -> int:
        """Number the fact that this atom of the listing holds during an interval."""
        if fault := fault_of(ends):
            raise Place(*place).error(fault)
        return self._number(atom, ends, None, True, place)

    def asked(self, atom: int, ends: Sequence[str], when: When, place: tuple[Source, int]) -> int:
        """Number the atom that asks whether this atom of the listing holds at these times."""
        return self._number(atom, ends[: 1 if when == "at" else 2], when, False, place)

    def _number(self, atom: int, ends: Sequence[str], when: When, is_fact: bool, place: tuple[Source, int]) -> int:
        listing = self.listing
        text, real = listing.atoms[atom] + spell_time(ends, when), listing.predicates[atom]
        number = self._numbers.setdefault((text, is_fact), len(listing.atoms))
        if number == len(listing.atoms):
            key = real, is_fact, when, *(end if kind_of(end) == "text" else kind_of(end) for end in ends)
            is_new = key not in self._predicates
            if is_new:
                self._predicates[key] = Predicate(real.name, real.arity + len(ends)).helper("dated", number)
            hidden = self._predicates[key]
            listing.add_atom(text, hidden, place)
            if is_new:
                arguments = Atom.general(real, Place(*place)).arguments
                times: list[Term] = [
                    Constant(end) if kind_of(end) == "text" else Variable(f"_#e{i}") for i, end in enumerate(ends)
                ]
                where = Place(*place)
                pair = (
                    Atom(real, arguments, where, (times[0], times[-1]), when),
                    Atom(hidden, (*arguments, *times), where),
                )
                head, body = pair if is_fact else pair[::-1]
                self.statements.append(Clause((Head(head),), body, where))
        return number
