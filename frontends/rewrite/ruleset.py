"""The flat rules, tables and ground clauses that a question reaches."""

from __future__ import annotations

import difflib
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace

from lineagec.compiler.errors import Error
from lineagec.frontends.language.constants import spell_text
from lineagec.frontends.language.flat import Rule, components, helper_atom
from lineagec.frontends.language.program import Program
from lineagec.frontends.language.statements import BUILT_IN
from lineagec.frontends.language.syntax import Atom, Clause, Not, Place, Variable, atoms_in, name_of, variables_in
from lineagec.frontends.store import Relation

from .flatten import Flattener

AMONG = "/0#among"  # the bindings that a goal is restricted to, which come with the question
MAX_ARGUMENTS = 500
_LIBRARY = [
    "all",
    "append",
    "arg",
    "assert",
    "asserta",
    "assertz",
    "atom_number",
    "call",
    "clause",
    "findall",
    "forall",
    "format",
    "functor",
    "ground",
    "is_list",
    "length",
    "member",
    "nl",
    "nonvar",
    "once",
    "plus",
    "print",
    "retract",
    "select_uniform",
    "select_weighted",
    "sort",
    "subquery",
    "var",
    "write",
    "writeln",
    "writenl",
]


class RuleSet:
    """Each predicate that is reached is in exactly one of `rules`, `tables` and `listed`.

    `listed` has the numbers of the atoms that the ground clauses derive. `reached` has the ground rules that matter,
    and `asked` the ground atoms that they, or the question, need from a predicate that is not `listed`.
    """

    def __init__(self, program: Program, relations: Mapping[str, Relation]) -> None:
        self.listing = program.listing
        self.rules: dict[str, list[Rule]] = {}
        self.tables: dict[str, Relation] = {}
        self.listed: dict[str, list[int]] = {}
        self.reached: list[int] = []
        self.asked: dict[str, list[int]] = {}
        self.flattener = Flattener(self.is_fixed, self.is_set)
        self._relations = {f"{spell_text(name)}/{relation.arity}": relation for name, relation in relations.items()}
        self._clauses: dict[str, list[tuple[Clause, int]]] = defaultdict(list)
        self._other_tables = program.other_tables
        self._flattened: dict[int, list[list[Rule]]] = {}
        self._visited = bytearray(len(self.listing.atoms))
        for name, relation in relations.items():
            if BUILT_IN.get(name) == relation.arity:
                raise Error(f"{name}/{relation.arity} is built in, and would hide the table {name}; rename the table")
        for statement in program.statements:
            if isinstance(statement, Clause):
                for index, head in enumerate(statement.heads):
                    self._clauses[head.atom.predicate].append((statement, index))
        self._index_listing()

    def _index_listing(self) -> None:
        listing = self.listing
        self._rules_of: dict[int, list[int]] = defaultdict(list)
        self._heads: dict[str, list[int]] = defaultdict(list)
        for rule, head in enumerate(listing.heads):
            self._rules_of[head].append(rule)
        for head in self._rules_of:
            self._heads[listing.predicates[head]].append(head)
        ruled = {listing.predicates[head] for head, body in zip(listing.heads, listing.bodies, strict=True) if body}
        chances = zip(listing.heads, listing.probabilities, strict=True)
        self.with_ground_rules = ruled
        self._unfixed = ruled | {listing.predicates[head] for head, chance in chances if chance is not None}

    def is_set(self, predicate: str) -> bool:
        """Whether the predicate lists each atom once. A table may repeat a row."""
        return predicate in self._clauses or predicate not in self._relations

    def is_fixed(self, predicate: str) -> bool:
        """Whether the predicate is just a set of certain facts or rows."""
        owner, _, role = predicate.rpartition("#")
        table, facts = self._relations.get(predicate), predicate in self._heads
        if predicate in self.tables or (table and not facts and predicate not in self._clauses):
            return not (table or self.tables[predicate]).uncertain
        if role == "listed":
            return owner not in self._unfixed
        return facts and not (table or predicate in self._clauses or predicate in self._unfixed)

    def reach(self, atoms: Iterable[Atom], ground_atoms: Iterable[int]) -> None:
        """Add all that these atoms depend on."""
        calls, needed = list(atoms), list(ground_atoms)
        derived: list[int] = []
        listing = self.listing
        while calls or needed or derived:
            if calls:
                call = calls.pop()
                if not any(call.predicate in kind for kind in (self.rules, self.tables, self.listed, [AMONG])):
                    self._define(call, derived)
                    calls += [atom for rule in self.rules.get(call.predicate, ()) for atom in rule.atoms]
            while needed:
                atom = needed.pop()
                predicate = listing.predicates[atom]
                if predicate in self._heads and predicate not in self._clauses and predicate not in self._relations:
                    derived.append(atom)
                elif not self._visited[atom] & 1:
                    self._visited[atom] |= 1
                    if predicate not in self.asked:
                        calls.append(self.general_atom(predicate, Place(*listing.first_seen[atom])))
                    self.asked.setdefault(predicate, []).append(atom)
            while derived:
                atom = derived.pop()
                if not self._visited[atom] & 2:
                    self._visited[atom] |= 2
                    for rule in self._rules_of.get(atom, ()):
                        self.reached.append(rule)
                        needed += [signed >> 1 for signed in listing.bodies[rule]]

    @staticmethod
    def general_atom(predicate: str, place: Place) -> Atom:
        arity = int(predicate.rpartition("/")[2])
        return Atom(predicate, tuple(Variable(f"_#a{position}") for position in range(arity)), place)

    def _define(self, call: Atom, derived: list[int]) -> None:
        predicate = call.predicate
        if len(call.arguments) > MAX_ARGUMENTS:
            raise call.place.error(f"this passes the limit of {MAX_ARGUMENTS} arguments of an atom; split it")
        if predicate in self.flattener.helpers:
            self.rules[predicate] = self.flattener.helpers[predicate]
            return
        table, heads = self._relations.get(predicate), self._heads.get(predicate)
        sources = sum(map(bool, (table, heads)))
        alone = sources == 1 and predicate not in self._clauses
        if not sources and predicate not in self._clauses:
            raise self._unknown(call)
        if table:
            self.tables[predicate if alone else f"{predicate}#table"] = table
        if heads:
            self.listed[predicate if alone else f"{predicate}#listed"] = heads
            derived += heads
        if not alone:
            self._define_by_rules(self.general_atom(predicate, call.place))

    def _define_by_rules(self, general: Atom) -> None:
        predicate = general.predicate
        given = [key for key in (f"{predicate}#table", f"{predicate}#listed") if key in self.tables | self.listed]
        causes = [Rule(general, (replace(general, predicate=key),)) for key in given]
        preventions: list[Rule] = []
        for clause, index in self._clauses.get(predicate, ()):
            if id(clause) not in self._flattened:
                self._flattened[id(clause)] = self.flattener.clause(clause)
            (preventions if clause.heads[index].negated else causes).extend(self._flattened[id(clause)][index])
        if not preventions:
            self.rules[predicate] = causes
            return
        caused, prevented = (
            helper_atom(predicate, role, variables_in(general), general.place) for role in ("caused", "prevented")
        )
        for atom, rules in (caused, causes), (prevented, preventions):
            renamed = [replace(rule, head=replace(rule.head, predicate=atom.predicate)) for rule in rules]
            self.flattener.helpers[atom.predicate] = renamed
        self.rules[predicate] = [Rule(general, (caused, Not(prevented)))]

    def _unknown(self, call: Atom) -> Error:
        name = name_of(call.predicate)
        known = [*self._relations, *self._clauses, *self._heads, *map(spell_text, self._other_tables)]
        for key, table in self._relations.items():
            if name_of(key) == name:
                columns = ", ".join(column.name for column in table.columns)
                hint = ""
                if len(call.arguments) < table.arity and not table.roles.probability:
                    hint = "; if one of those is the probability, name it with --probability (in Python, probability=)"
                elif len(call.arguments) > table.arity and table.time:
                    hint = f"; its valid time follows the arguments, as in {name}(...)@[Start, End)"
                elif len(call.arguments) > table.arity and table.roles.one_of:
                    hint = f"; {table.roles.one_of[0]} groups the rows, and is an argument only if columns= lists it"
                elif len(call.arguments) > table.arity and table.roles.probability:
                    hint = f"; {table.roles.probability} is the row's probability, and no argument"
                has = f"{table.arity} argument{'s' * (table.arity != 1)} ({columns})"
                return call.place.error(f"{call.predicate} does not fit the table {name}, which has {has}{hint}")
        if name in _LIBRARY and name not in map(name_of, known):
            return call.place.error(f"{call.predicate} is not supported: ProbLog's libraries and its built-in "
                                    "predicates for lists, terms and output are not part of the language")  # fmt: skip
        by_name = {(name_of(key) or key).lower(): key for key in known}
        close = difflib.get_close_matches(name.lower(), by_name, 1)
        hint = f"; did you mean {by_name[close[0]]}?" if close else ""
        return call.place.error(f"unknown predicate {call.predicate}: no fact, rule or table defines it{hint}")

    def strata(self) -> list[list[str]]:
        """The derived predicates in groups that depend on each other, each group after those that it uses."""
        uses = {key: [atom.predicate for rule in rules for atom in rule.atoms] for key, rules in self.rules.items()}
        return list(components(uses))

    def sizes(self) -> dict[str, int]:
        """For each predicate, the number of rows in the largest table or list behind it."""
        sizes = {key: table.row_count for key, table in self.tables.items()}
        sizes |= {key: len(atoms) for key, atoms in self.listed.items()}
        for stratum in self.strata():
            used = (sizes.get(atom.predicate, 1) for key in stratum for rule in self.rules[key] for atom in rule.atoms)
            sizes |= dict.fromkeys(stratum, max(used, default=1))
        return sizes

    def late(self) -> set[str]:
        """The predicates whose atoms must not narrow the calls after them."""
        return set()

    def certain(self) -> set[str]:
        """The predicates whose atoms hold in every world, once SQL has derived them."""
        fixed = {key for key in (*self.tables, *self.listed) if self.is_fixed(key)}
        certain = set(fixed)
        tossed = {rule.choice[0].groundings.predicate for rules in self.rules.values() for rule in rules if rule.choice}
        for stratum in self.strata():
            if all(
                rule.choice is None
                and key not in tossed  # coins go by the numbers of these atoms
                and all(atom.predicate in certain or atom.predicate in stratum for atom in rule.positives)
                and all(
                    atom.predicate in fixed for part in rule.body if isinstance(part, Not) for atom in atoms_in(part)
                )
                for key in stratum
                for rule in self.rules[key]
            ):
                certain.update(stratum)
        return certain
