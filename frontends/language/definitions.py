"""The index of a program: what defines each predicate, and what it depends on."""

from __future__ import annotations

import difflib
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from copy import copy
from itertools import compress, count

from lineagec.compiler.caching import cached_property
from lineagec.compiler.errors import Error
from lineagec.frontends.store import Relation

from .constants import spell_text
from .errors import MayNeedProlog, NeedsProlog
from .graphs import reachable, spread_from
from .listing import ALONE
from .predicates import Predicate
from .program import Program
from .shapes import MIN_ALIKE
from .statements import BUILT_IN, FALSE
from .substitution import unfolded
from .syntax import (
    And,
    Atom,
    Clause,
    Constraint,
    EvidenceStatement,
    Goal,
    Head,
    Not,
    Query,
    WorldWeight,
    atoms_in,
    variables_in,
)
from .targets import Asked, Target

# Lifting and pruning turn ground rules into syntax trees. With more of them, that would cost more than it saves.
MAX_GROUND_RULES = 1_000
_BUILT_INTO_PROBLOG = re.compile(
    "all(_or_none)?|arg|atom_number|call(able|_nc)?|clause|cmd_args|compare|compound|debugprint|error|findall|forall"
    "|functor|ground|is_list|length|nl|nonvar|once|plus|possible|sort|subquery|try_call|var|write(ln|nl)?"
)


class Definitions:
    """A predicate may have a table, `clauses`, and ground clauses in the listing. The rules of a goal count too.

    The listing can be long, so each fact about it is worked out when it is first needed.
    """

    def __init__(self, program: Program, relations: Mapping[str, Relation], goal: Asked = None) -> None:
        if unread := program.unread or (goal.unread if isinstance(goal, Target) else None):
            raise copy(unread)
        self.program, self.listing, self.relations = program, program.listing, relations
        self.statements = [*program.statements, *(goal.rules if isinstance(goal, Target) else ())]
        self.tables = {Predicate(spell_text(name), table.arity): table for name, table in relations.items()}
        self.clauses: dict[Predicate, list[tuple[Clause, int]]] = {}  # each with the position of the head
        for clause in self.statements:
            if isinstance(clause, Clause):
                for position, head in enumerate(clause.heads):
                    self.clauses.setdefault(head.atom.predicate, []).append((clause, position))
        for name, table in relations.items():
            if BUILT_IN.get(name) == table.arity:
                raise Error(f"{name}/{table.arity} is built in, and would hide the table {name}; rename the table")

    @cached_property
    def rules_of_atom(self) -> dict[int, list[int]]:
        """The ground clauses for each atom of the listing that has any."""
        rules = defaultdict(list)
        for rule, head in enumerate(self.listing.heads):
            rules[head].append(rule)
        return rules

    @cached_property
    def listed(self) -> dict[Predicate, list[int]]:
        """For each predicate, the atoms that its ground clauses derive."""
        atoms = defaultdict(list)
        for head in self.rules_of_atom:
            atoms[self.listing.predicates[head]].append(head)
        return dict(atoms)

    @cached_property
    def ground_rules(self) -> dict[Predicate, list[int]]:
        """For each predicate, its ground clauses that have a body."""
        listing, rules = self.listing, defaultdict(list)
        for rule in compress(count(), listing.bodies):
            rules[listing.predicates[listing.heads[rule]]].append(rule)
        return dict(rules)

    def _listed_where(self, chosen: Iterable[bool]) -> set[Predicate]:
        return {self.listing.predicates[head] for head in compress(self.listing.heads, chosen)}

    @cached_property
    def facts(self) -> set[Predicate]:
        """The predicates that have ground facts."""
        return self._listed_where(not body for body in self.listing.bodies)

    @cached_property
    def ruled(self) -> set[Predicate]:
        """The keys of `ground_rules`, which are quicker to find alone."""
        return self._listed_where(map(bool, self.listing.bodies))

    @cached_property
    def _listed_with_coins(self) -> set[Predicate]:
        return self._listed_where(chance is not None for chance in self.listing.probabilities)

    @cached_property
    def uncertain(self) -> set[Predicate]:
        """The predicates that have a row, a fact or a head with a probability."""
        found = {key for key, clauses in self.clauses.items() if any(c.heads[at].uncertain for c, at in clauses)}
        return found | self._listed_with_coins | {key for key, table in self.tables.items() if table.uncertain}

    @cached_property
    def exclusive(self) -> set[Predicate]:
        """The predicates that have a row or a head with alternatives."""
        found = {key for key, clauses in self.clauses.items() if any(clause.heads[1:] for clause, _ in clauses)}
        found |= self._listed_where(group != ALONE for group in self.listing.groups)
        return found | {key for key, table in self.tables.items() if table.grouped}

    @cached_property
    def calls(self) -> dict[Predicate, set[tuple[Predicate, bool]]]:
        """For each predicate, those that its bodies call, each with whether the call states a time."""
        calls, listing = defaultdict[Predicate, set[tuple[Predicate, bool]]](set), self.listing
        for key, clauses in self.clauses.items():
            calls[key].update((a.predicate, bool(a.interval)) for clause, _ in clauses for a in atoms_in(clause.body))
        for key, rules in self.ground_rules.items():
            calls[key].update((listing.predicates[s >> 1], False) for rule in rules for s in listing.bodies[rule])
        return dict(calls)

    @cached_property
    def _uses(self) -> dict[Predicate, list[Predicate]]:
        return {key: [callee for callee, _ in calls] for key, calls in self.calls.items()}

    @cached_property
    def temporal(self) -> set[Predicate]:
        """The predicates whose atoms hold at some times and not at others."""
        seeds = {key for key, table in self.tables.items() if table.time}
        seeds |= {key for key, clauses in self.clauses.items() if any(c.heads[at].atom.interval for c, at in clauses)}
        calls = self.calls if seeds else {}
        return spread_from(seeds, ((callee, key) for key in calls for callee, dated in calls[key] if not dated))

    @cached_property
    def forbidden(self) -> list[Goal]:
        """The goals that evidence and constraints rule out. One ground atom stands for all of its predicate."""
        listing = self.listing
        observed = {(listing.predicates[signed >> 1], signed & 1): signed for signed, _ in listing.evidence}
        goals: list[Goal] = [listing.literal(signed ^ 1) for signed in observed.values()]
        for statement in self.statements:
            match statement:
                case Constraint(body):
                    goals.append(body)
                case EvidenceStatement(atom, truth, body):
                    goals.append(And((body, atom if truth == FALSE else Not(atom))))
        return goals

    @cached_property
    def obstacle(self) -> str | None:
        """Why the rules cannot be analysed by unfolding them, if they cannot."""
        for statement in self.statements:
            if isinstance(statement, WorldWeight):
                return "the program weighs its worlds"
            if isinstance(statement, Clause) and (statement.conjoined or statement.unnamed):
                return "the program has ontology rules"
        if sum(map(bool, self.listing.bodies)) > MAX_GROUND_RULES:
            return f"the program has more than {MAX_GROUND_RULES:,} ground rules"
        return None

    def defines(self, predicate: Predicate) -> bool:
        return predicate in self.tables or predicate in self.clauses or predicate in self.listed

    def is_set(self, predicate: Predicate) -> bool:
        """Whether the predicate lists each atom once. A table may repeat a row, and an atom may have many times."""
        return predicate not in self.temporal and (predicate in self.clauses or predicate not in self.tables)

    def is_table(self, predicate: Predicate) -> bool:
        """Whether the predicate has a table and no clauses."""
        return predicate in self.tables and predicate not in self.clauses and predicate not in self.listed

    def is_fixed(self, predicate: Predicate) -> bool:
        """Whether the predicate is just a set of certain facts or rows."""
        if predicate.role in ("table", "listed"):
            is_table, predicate = predicate.role == "table", predicate.owner
        elif predicate in self.clauses or (is_table := predicate in self.tables) == (predicate in self.listed):
            return False
        if is_table:
            return not self.tables[predicate].uncertain
        return predicate not in self.ruled and predicate not in self._listed_with_coins

    def rules(self, predicate: Predicate) -> list[tuple[Head, Goal]]:
        """The head and the body of each clause for the predicate, apart from its ground facts."""
        listing = self.listing
        rules = [
            (written.heads[position], written.body)
            for clause, position in self.clauses.get(predicate, ())
            for written in (clause.members if 0 < len(clause.members) < MIN_ALIKE else (clause,))
        ]
        for rule in self.ground_rules.get(predicate, ()):
            # The analyses ask only whether the head is uncertain, so its probability is left out.
            head = Head(listing.atom(listing.heads[rule]), learnable=listing.probabilities[rule] is not None)
            rules.append((head, And(tuple(map(listing.literal, listing.bodies[rule])))))
        return rules

    def reduces(self, predicate: Predicate) -> bool:
        """Whether its clause has a reduction, and so does not hold just where its body does."""
        return predicate.role == "sql" and any(clause.reduction for clause, _ in self.clauses.get(predicate, ()))

    def is_view(self, predicate: Predicate) -> bool:
        """Whether the predicate means just the union of its bodies, so that `unfold` loses nothing."""
        given = predicate in self.tables or predicate in self.facts or predicate in self.uncertain
        negated = any(clause.heads[at].negated for clause, at in self.clauses.get(predicate, ()))
        return not (given or negated or self.reduces(predicate) or self.is_recursive(predicate))

    def unfold(self, call: Atom) -> list[And]:
        """The body of each rule that may derive the atom, in the terms of the call."""
        return [unfolded(call, head.atom, body) for head, body in self.rules(call.predicate) if not head.negated]

    def reached(self, *goals: Goal) -> set[Predicate]:
        """The predicates of these goals, and all that they depend on."""
        return reachable((atom.predicate for goal in goals for atom in atoms_in(goal)), self._uses)

    def below(self, predicate: Predicate) -> set[Predicate]:
        """The predicates that the rules of this one depend on."""
        return reachable(self._uses.get(predicate, ()), self._uses)

    def is_recursive(self, predicate: Predicate) -> bool:
        return predicate in self.below(predicate)

    def sources(self, *goals: Goal) -> set[Predicate]:
        """The predicates whose rows, facts or coins make these goals uncertain. Independent goals share none."""
        found = self.reached(*goals) & self.uncertain
        # One annotated disjunction may span several predicates.
        linked = {key for key in self.exclusive if key in self.clauses or key in self.listed}
        return found | linked if found & linked else found

    def has_time(self, *goals: Goal) -> bool:
        return not self.temporal.isdisjoint(self.reached(*goals))

    def targets(self, goal: Asked) -> list[Target]:
        """Each goal that is asked."""
        if goal is not None:
            targets = [goal] if isinstance(goal, Target) else [*map(Target.read, goal)]
            if unread := next((target.unread for target in targets if target.unread), None):
                raise unread
            return targets
        listing = self.listing
        asked = [(str(q.atom), q.atom, q.negated) for q in self.statements if isinstance(q, Query)]
        asked += [(listing.atoms[s >> 1], listing.atom(s >> 1), bool(s & 1)) for s in dict.fromkeys(listing.queries)]
        return [
            Target("\\+" * negated + text, Not(a) if negated else a, tuple(variables_in(a)), a.place, atom=a)
            for text, a, negated in asked
        ]

    def undefined(self, call: Atom) -> Error:
        """The error for a call that nothing defines, with the likeliest remedy."""
        name = call.predicate.name
        known = {name: name for name in map(spell_text, self.program.other_tables)}
        known |= {key.name: str(key) for key in (*self.tables, *self.clauses, *self.listed) if not key.role}
        for key, table in self.tables.items():
            if key.name == name:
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
        if _BUILT_INTO_PROBLOG.fullmatch(name) and name not in known:
            return call.place.error(f"the built-in predicate {call.predicate} needs Prolog", NeedsProlog)
        by_name = {each.lower(): shown for each, shown in known.items()}
        close = difflib.get_close_matches(name.lower(), by_name, 1)
        hint = f"; did you mean {by_name[close[0]]}?" if close else ""
        message = f"unknown predicate {call.predicate}: no fact, rule or table defines it{hint}"
        if not close and any(re.search(r"use_module\(\s*library", source.text) for source in self.program.sources):
            return call.place.error(f"{message}, and a library that may do so needs Prolog", NeedsProlog)
        return call.place.error(message, MayNeedProlog)
