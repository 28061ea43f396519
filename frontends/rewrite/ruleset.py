"""The flat rules, tables and ground clauses that a question reaches. Every rewriting changes a `RuleSet` in place."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from lineagec.frontends.language import (
    AMONG,
    Atom,
    CertainQuery,
    Definitions,
    Not,
    Place,
    Predicate,
    Reduction,
    Rule,
    Timing,
    atom_of,
    components,
    helper_atom,
    spread_from,
    variables_in,
)
from lineagec.frontends.store import Relation

from .flatten import Flattener

MAX_ARGUMENTS = 500  # DuckDB limits the depth of an expression, and a join has a condition for each argument


class RuleSet:
    """Each predicate that is reached is in exactly one of `rules`, `tables` and `listed`.

    The question itself is a set of *roots*: rules whose heads are never derived, and only say what to show.
    """

    def __init__(self, definitions: Definitions, timing: Timing) -> None:
        self.definitions, self.listing, self.timing = definitions, definitions.listing, timing
        self.flattener, self.is_fixed = Flattener(definitions), definitions.is_fixed
        self.rules: dict[Predicate, list[Rule]] = {}
        self.tables: dict[Predicate, Relation] = {}
        self.listed: dict[Predicate, list[int]] = {}  # the atoms that ground clauses derive
        self.reached: list[int] = []  # the ground clauses that matter
        self.asked: dict[Predicate, list[int]] = {}  # the ground atoms needed of predicates that are not just listed
        self.read: set[Predicate] = set()  # the predicates whose definitions were read

        # Each grounding of one of these is an answer, with the lineage of the last literal. The literals before the
        # last only choose the answers.
        self.answers: list[Rule] = []
        self.ground: list[int] = []  # the signed atoms of the listing that are answers
        self.violations: list[Rule] = []  # no grounding of these may hold
        self.weights: list[Rule] = []  # the head of each has the weight of its groundings
        self.probes: list[Rule] = []  # the caller wants the lineage of each atom of these bodies
        self.lookups: list[Rule] = []  # each joins the `asked` atoms with their predicate

        self.temporal = set(definitions.temporal)
        self.possible: set[Predicate] = set()  # an atom of these holds for certain if it may, yet has a number
        self.numbered: dict[Predicate, list[int]] = {}  # the ground queries that each predicate asks by number

        self._flattened: dict[int, list[list[Rule]]] = {}

    @property
    def roots(self) -> list[Rule]:
        return [*self.answers, *self.violations, *self.lookups, *self.probes, *self.weights]

    def reach(self, atoms: Iterable[Atom], ground_atoms: Iterable[int]) -> None:
        """Add all that these atoms depend on."""
        calls, needed, derived = list(atoms), list(ground_atoms), list[int]()
        listing, definitions = self.listing, self.definitions
        only_listed = definitions.listed.keys() - definitions.clauses.keys() - definitions.tables.keys()
        is_asked, is_derived = bytearray(len(listing.atoms)), bytearray(len(listing.atoms))
        defined = {AMONG}
        while calls or needed or derived:
            if calls and (call := calls.pop()).predicate not in defined:
                defined.add(call.predicate)
                derived += self._define(call)
                calls += [atom for rule in self.rules.get(call.predicate, ()) for atom in rule.atoms]
            while needed:
                atom = needed.pop()
                if (predicate := listing.predicates[atom]) in only_listed:
                    self.read.add(predicate)
                    derived.append(atom)
                elif not is_asked[atom]:
                    is_asked[atom] = True
                    if predicate not in self.asked:
                        calls.append(Atom.general(predicate, Place(*listing.first_seen[atom])))
                    self.asked.setdefault(predicate, []).append(atom)
            while derived:
                if not is_derived[atom := derived.pop()]:
                    is_derived[atom] = True
                    for rule in definitions.rules_of_atom.get(atom, ()):
                        self.reached.append(rule)
                        needed += [signed >> 1 for signed in listing.bodies[rule]]
        self.read |= defined | self.flattener.looked_up

    def _define(self, call: Atom) -> list[int]:
        """Enter the predicate of the call, and return the atoms that its ground clauses derive."""
        predicate, definitions = call.predicate, self.definitions
        if len(call.arguments) > MAX_ARGUMENTS:
            raise call.place.error(f"this passes the limit of {MAX_ARGUMENTS} arguments of an atom; split it")
        if predicate in self.flattener.helpers:
            self.rules[predicate] = self.flattener.helpers[predicate]
        if predicate in self.rules or predicate in self.tables or predicate in self.listed:
            return []
        if not definitions.defines(predicate):
            raise definitions.undefined(call)
        table, heads = definitions.tables.get(predicate), definitions.listed.get(predicate, [])
        alone = predicate not in definitions.clauses and not (table and heads)
        if table:
            self.tables[predicate if alone else predicate.helper("table")] = table
        if heads:
            self.listed[predicate if alone else predicate.helper("listed")] = heads
        if not alone:
            self._define_by_rules(Atom.general(predicate, call.place))
        return heads

    def _define_by_rules(self, general: Atom) -> None:
        predicate = general.predicate
        given = (predicate.helper("table"), self.tables), (predicate.helper("listed"), self.listed)
        causes = [Rule(general, (replace(general, predicate=key),)) for key, kind in given if key in kind]
        preventions: list[Rule] = []
        for clause, position in self.definitions.clauses.get(predicate, ()):
            if id(clause) not in self._flattened:
                self._flattened[id(clause)] = self.flattener.clause(clause)
            (preventions if clause.heads[position].negated else causes).extend(self._flattened[id(clause)][position])
        if not preventions:
            self.rules[predicate] = causes
            return
        caused = helper_atom(general, "caused", 0, variables_in(general))
        prevented = helper_atom(general, "prevented", 0, variables_in(general))
        for atom, rules in (caused, causes), (prevented, preventions):
            self.flattener.helpers[atom.predicate] = [rule.defining(atom.predicate) for rule in rules]
        self.rules[predicate] = [Rule(general, (caused, Not(prevented)))]

    def strata(self) -> list[list[Predicate]]:
        """The derived predicates in groups that depend on each other, each group after those that it uses."""
        uses = {key: [atom.predicate for rule in rules for atom in rule.atoms] for key, rules in self.rules.items()}
        return list(components(uses))

    def sizes(self) -> dict[Predicate, int]:
        """For each predicate, the number of rows in the largest table or list behind it."""
        sizes = {key: table.row_count for key, table in self.tables.items()}
        sizes |= {key: len(atoms) for key, atoms in self.listed.items()}
        for stratum in self.strata():
            used = (sizes.get(atom.predicate, 1) for key in stratum for rule in self.rules[key] for atom in rule.atoms)
            sizes |= dict.fromkeys(stratum, max(used, default=1))
        return sizes

    def above(self, predicates: Iterable[Predicate]) -> set[Predicate]:
        """These predicates, and all that depend on them."""
        uses = ((atom.predicate, key) for key, rules in self.rules.items() for rule in rules for atom in rule.atoms)
        return spread_from(predicates, uses)

    def late(self) -> set[Predicate]:
        """The predicates whose atoms must not narrow the calls after them.

        Intervals are cut once all are known, so no call that finds them may depend on their pieces. The same goes for
        the groundings of a reduction.
        """
        timed = [key for key in self.rules if key.role in ("pieces", "gaps", "keys")]
        reduced = [key for key, reduction in self.reductions().items() if not isinstance(reduction, CertainQuery)]
        return self.above([*timed, *reduced])

    def reductions(self) -> dict[Predicate, Reduction]:
        return {key: rules[0].reduction for key, rules in self.rules.items() if rules and rules[0].reduction}

    def certain(self) -> set[Predicate]:
        """The predicates whose atoms hold in every world, once SQL has derived them."""
        fixed = {key for key in (*self.tables, *self.listed) if self.is_fixed(key)}
        certain = set(fixed)
        # Coins are numbered after the atoms of these predicates, and certain atoms have no numbers.
        tossed = {rule.choice[0].groundings.predicate for rules in self.rules.values() for rule in rules if rule.choice}
        for stratum in self.strata():
            if tossed.isdisjoint(stratum) and all(
                rule.choice is None
                and all(atom.predicate in certain or atom.predicate in stratum for atom in rule.positives)
                and all(atom_of(literal).predicate in fixed for literal in rule.body if isinstance(literal, Not))
                for key in stratum
                for rule in self.rules[key]
            ):
                certain.update(stratum)
        return certain - self.late() | {key for key in self.rules if key.role == "keys"}
