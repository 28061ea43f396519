"""A program as its author wrote it: what defines each predicate, and the bodies that a call unfolds to."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from copy import copy
from dataclasses import dataclass, replace
from itertools import compress, count
from typing import Any, TypeVar, cast

from lineagec.frontends.language.constants import spell_text, split_atom
from lineagec.frontends.language.listing import ALONE
from lineagec.frontends.language.program import Program
from lineagec.frontends.language.statements import FALSE, read_goal
from lineagec.frontends.language.syntax import (
    And,
    Atom,
    Builtin,
    Clause,
    Constant,
    Constraint,
    Evidence,
    Expression,
    Goal,
    Head,
    Not,
    Operation,
    Or,
    Place,
    Query,
    Statement,
    Term,
    Variable,
    atoms_in,
    variables_in,
)
from lineagec.frontends.rewrite.flatten import outside_negation
from lineagec.frontends.store import Relation

MAX_GROUND_RULES = 1_000
_Part = TypeVar("_Part", bound=Goal | Expression)


@dataclass(frozen=True)
class Target:
    """A goal that is asked. It has an answer for each binding of `shown`."""

    text: str
    goal: Goal
    shown: tuple[Variable, ...]
    place: Place


class Definitions:
    """A predicate may have `clauses`, a table, and `facts` in the program. Rows or facts are `uncertain` for some, and
    exclude each other for those in `exclusive`, as do the heads of one clause.

    Each of `forbidden` is a goal that the conditions say is false. With an `obstacle`, nothing else may be relied on.
    """

    def __init__(self, program: Program, relations: Mapping[str, Relation]) -> None:
        self.program, listing = program, program.listing
        self.tables = {f"{spell_text(name)}/{relation.arity}": relation for name, relation in relations.items()}
        self.clauses: dict[str, list[tuple[Head, Goal]]] = defaultdict(list)
        self.forbidden: list[Goal] = []
        self.obstacle: str | None = None
        self._renamings = count()

        of_rule = [listing.predicates[head] for head in listing.heads]
        self.facts = set(compress(of_rule, (not body for body in listing.bodies)))
        self.uncertain = set(compress(of_rule, (chance is not None for chance in listing.probabilities)))
        self.uncertain |= {key for key, table in self.tables.items() if table.uncertain}
        self.exclusive = set(compress(of_rule, (group != ALONE for group in listing.groups)))
        self.exclusive |= {key for key, table in self.tables.items() if table.grouped}
        self._add_ground_rules(list(compress(count(), listing.bodies)))
        observed = {(listing.predicates[signed >> 1], signed & 1): signed for signed, _ in listing.evidence}
        self.forbidden += [self.ground_literal(signed ^ 1) for signed in observed.values()]  # one stands for its like
        for statement in program.statements:
            self._add(statement)

    def _add_ground_rules(self, rules: list[int]) -> None:
        listing = self.program.listing
        if len(rules) > MAX_GROUND_RULES:
            self.obstacle = f"the program has more than {MAX_GROUND_RULES:,} ground rules"
            return
        for rule in rules:
            atom = cast(Atom, self.ground_literal(2 * listing.heads[rule]))
            head = Head(atom, learnable=listing.probabilities[rule] is not None)  # only that it is uncertain matters
            self.clauses[atom.predicate].append((head, And(tuple(map(self.ground_literal, listing.bodies[rule])))))

    def _add(self, statement: Statement) -> None:
        match statement:
            case Clause(heads, body):
                if statement.conjoined or any(v.existential for head in heads for v in variables_in(head.atom)):
                    self.obstacle = "the program has ontology rules"
                for head in heads:
                    self.clauses[head.atom.predicate].append((head, body))
                    self.uncertain.update([head.atom.predicate] * head.uncertain)
                    self.exclusive.update([head.atom.predicate] * (len(heads) > 1))
            case Constraint(body):
                self.forbidden.append(body)
            case Evidence(atom, truth, body):
                self.forbidden.append(And((body, atom if truth == FALSE else Not(atom))))
            case Query():
                pass
            case _:
                self.obstacle = "the program weighs its worlds"

    def ground_literal(self, signed: int) -> Atom | Not:
        listing, number = self.program.listing, signed >> 1
        arguments = tuple(map(Constant, split_atom(listing.atoms[number])[1:]))
        atom = Atom(listing.predicates[number], arguments, Place(*listing.first_seen[number]))
        return Not(atom) if signed & 1 else atom

    def targets(self, goal: str | Iterable[str] | None) -> list[Target]:
        """What a goal, a list of ground atoms, or else the program's own queries ask."""
        if goal is not None:
            read = ((text.strip(), *read_goal(text)) for text in ([goal] if isinstance(goal, str) else goal))
            return [
                Target(text, body, tuple(v for v in outside_negation(body) if not v.name.startswith("_")), place)
                for text, body, place in read
            ]
        asked = [(q.atom, q.negated) for q in self.program.statements if isinstance(q, Query)]
        for signed in dict.fromkeys(self.program.listing.queries):
            asked.append((cast(Atom, self.ground_literal(signed & ~1)), bool(signed & 1)))
        return [
            Target("\\+" * negated + str(atom), Not(atom) if negated else atom, tuple(variables_in(atom)), atom.place)
            for atom, negated in asked
        ]

    def reached(self, *goals: Goal) -> set[str]:
        """The predicates of these goals, and all that they depend on."""
        found, waiting = set[str](), [atom.predicate for goal in goals for atom in atoms_in(goal)]
        while waiting:
            if (predicate := waiting.pop()) not in found:
                found.add(predicate)
                waiting += [atom.predicate for body in self.bodies(predicate) for atom in atoms_in(body)]
        return found

    def sources(self, *goals: Goal) -> set[str]:
        """The predicates whose rows, facts or coins make these goals uncertain. Independent goals share none."""
        found = self.reached(*goals) & self.uncertain
        linked = self.exclusive & (self.facts | self.clauses.keys())  # one disjunction may span several predicates
        return found | linked if found & linked else found

    def bodies(self, predicate: str) -> list[Goal]:
        return [body for _, body in self.clauses.get(predicate, ())]

    def is_recursive(self, predicate: str) -> bool:
        return predicate in self.reached(*self.bodies(predicate))

    def has_time(self, *goals: Goal) -> bool:
        reached = self.reached(*goals)
        clauses = [part for key in reached for head, body in self.clauses.get(key, ()) for part in (head.atom, body)]
        timed = any(atom.interval for part in (*goals, *clauses) for atom in atoms_in(part))
        return timed or any(self.tables[key].time for key in reached & self.tables.keys())

    def unfolded(self, call: Atom, head: Atom, body: Goal) -> Goal:
        """A clause's body in the terms of a call, with fresh variables. Equations say what else must match."""
        renaming, terms, equations = next(self._renamings), dict[Variable, Term](), list[Goal]()
        for own, given in zip(head.arguments, call.arguments, strict=True):
            if isinstance(own, Variable) and own not in terms:
                terms[own] = given
            elif (known := substituted(own, terms)) != given:
                equations.append(Builtin("=", (given, known), call.place))
        fresh = {v: Variable(f"{v.name}#u{renaming}") for v in variables_in(body) if v not in terms}
        return And((substituted(body, terms | fresh), *equations))


def substituted(part: _Part, terms: Mapping[Variable, Term]) -> _Part:
    def each(parts: Iterable[Any]) -> Any:
        return tuple(substituted(inside, terms) for inside in parts)

    node: Goal | Expression = part
    match node:
        case Variable():
            node = terms.get(node, node)
        case Atom():
            node = replace(node, arguments=each(node.arguments), interval=node.interval and each(node.interval))
        case Builtin():
            node = replace(node, arguments=each(node.arguments))
        case Operation():
            node = replace(node, operands=each(node.operands))
        case And() | Or():
            node = type(node)(each(node.goals))
        case Not():
            node = Not(substituted(node.goal, terms))
    return cast(_Part, node)


def conjuncts(goal: Goal) -> list[Goal]:
    return [part for inside in goal.goals for part in conjuncts(inside)] if isinstance(goal, And) else [goal]


def variant(program: Program, statements: Iterable[Statement]) -> Program:
    """The same ground part, with these statements."""
    changed = copy(program)
    changed.statements = list(statements)
    return changed
