"""The listing of ground clauses knows nothing of time, so what needs time moves from there into the statements."""

from __future__ import annotations

from collections.abc import Sequence

from lineagec.compiler.errors import Error
from lineagec.frontends.language import (
    ALWAYS,
    And,
    Atom,
    Clause,
    Constraint,
    Definitions,
    Head,
    Listing,
    Not,
    Place,
    Predicate,
    Program,
    Query,
    Statement,
    Variable,
    merge_alike,
    spell_atom,
    spell_text,
    split_atom,
    spread_from,
)

_COIN = Predicate("rule", 1).helper("coin")


def lift_temporal_clauses(
    definitions: Definitions, atoms: Sequence[int]
) -> tuple[Definitions, dict[Predicate, list[int]]]:
    """An equivalent program, and the ground queries that each of its new predicates asks. `atoms` are asked too."""
    if not (temporal := definitions.temporal):
        return definitions, {}
    program = definitions.program.copy()
    program.statements[:], listing = definitions.statements, program.listing

    def is_temporal(signed: int) -> bool:
        return listing.predicates[signed >> 1] in temporal

    for signed in filter(is_temporal, atoms):
        raise _timeless_use(listing, signed, Place(*listing.first_seen[signed >> 1]))
    above = spread_from(temporal, ((callee, key) for key, calls in definitions.calls.items() for callee, _ in calls))
    lifted = [
        r for r, body in enumerate(listing.bodies) if body and any(listing.predicates[s >> 1] in above for s in body)
    ]
    program.statements += merge_alike([_as_clause(listing, rule) for rule in lifted], listing)
    for signed, where in listing.evidence:
        if is_temporal(signed):
            if not signed & 1:
                raise _timeless_use(listing, signed, Place(*where))
            # Evidence against an atom says that it never holds.
            program.statements.append(Constraint(listing.atom(signed >> 1), Place(*where)))
    listing.evidence = [each for each in listing.evidence if not is_temporal(each[0])]
    numbered = _ask_by_number(program, list(dict.fromkeys(filter(is_temporal, listing.queries))))
    listing.queries = [signed for signed in listing.queries if not is_temporal(signed)]
    return Definitions(program, definitions.relations), numbered


def _timeless_use(listing: Listing, signed: int, place: Place) -> Error:
    atom = listing.atoms[signed >> 1]
    return place.error(
        f"{atom} holds at some times and not at others; say when, as in {atom}@TIME, "
        f"{atom}@sometime[tmin, tmax) or {atom}@throughout[START, END)"
    )


def _as_clause(listing: Listing, rule: int) -> Statement:
    """The coin of the rule stays in the listing, as a fact that is named after the rule."""
    where, head, body = listing.places[rule], listing.heads[rule], listing.bodies[rule]
    coin = listing.add_atom(spell_atom(_COIN.name, [spell_text(listing.spell_rule(rule))]), _COIN, where)
    listing.heads[rule], listing.bodies[rule] = coin, ()
    place = Place(*where)
    goals = tuple(listing.literal(signed, place) for signed in (2 * coin, *body))
    return Clause((Head(listing.atom(head, place)),), And(goals), place)


def _ask_by_number(program: Program, queries: list[int]) -> dict[Predicate, list[int]]:
    """The ground queries of one predicate and sign become the facts of a helper, so that one rule asks them all."""
    listing, number = program.listing, Variable("_#number")
    alike: dict[tuple[Predicate, int], list[int]] = {}
    for signed in queries:
        alike.setdefault((listing.predicates[signed >> 1], signed & 1), []).append(signed)
    numbered = {}
    for (predicate, negated), group in alike.items():
        where = listing.first_seen[group[0] >> 1]
        general = Atom.general(predicate, place := Place(*where))
        answer = Atom(Predicate(predicate.name, 1).helper("numbered", group[0]), (number,), place)
        asked = answer.predicate._replace(arity=predicate.arity + 1).helper("auxiliary")
        for signed in group:
            listing.add_fact(asked, [str(signed), *split_atom(listing.atoms[signed >> 1])[1:]], where)
        body = And((Atom(asked, (number, *general.arguments), place), Not(general) if negated else general))
        program.statements += [Clause((Head(answer),), body, place), Query(answer, False, ALWAYS)]
        numbered[answer.predicate] = group
    return numbered
