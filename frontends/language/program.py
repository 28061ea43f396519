"""Reads the text of programs.

Generated programs are long, and nearly all of their clauses are ground and plainly written. Regular expressions take
those straight into the `Listing`; the grammar reads the rest.
"""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import replace

from .constants import DECIMAL, QUOTED, read_probability, respell, text_of
from .dated import Dated
from .errors import MayNeedProlog
from .files import IDLE_DIRECTIVE
from .listing import ALONE, Listing
from .predicates import Predicate
from .shapes import merge_alike
from .statements import BUILT_IN, RESERVED, TRUE, read_goal, read_statement
from .syntax import (
    ALWAYS,
    And,
    Atom,
    Clause,
    Constant,
    EvidenceStatement,
    Expression,
    Goal,
    Head,
    Not,
    Or,
    Place,
    Query,
    Source,
    Statement,
    atoms_in,
    goals_of,
    variables_in,
)
from .targets import Target

UNKNOWN = math.nan  # the probability of t(_)

_NAME = r"(?u:[^\W\d_A-Z]\w*+)"  # or a variable that starts with a capital beyond ASCII
_NUMERAL = r"\d{4}-\d\d-\d\d|(?:0|-?[1-9]\d{0,17}+|-0(?=\.))(?:\.\d++)?+(?:[eE][-+]?\d++)?+"
_CONSTANT = rf"(?:{_NAME}|{_NUMERAL}|{QUOTED})"
_ATOM = rf"(?!(?:{'|'.join(RESERVED)})\b){_NAME}(?:\(\s*+{_CONSTANT}(?:\s*+,\s*+{_CONSTANT})*+\s*+\))?+"
_LITERAL = rf"(?:(?:\\\+|not)\({_ATOM}\)|(?:\\\+\s*+|not\s++)?+{_ATOM})"
_NUMBER = rf"(?:\d{{1,15}}/[1-9]\d{{0,14}}+|{DECIMAL}|t\((?:_|{DECIMAL})\))"
_END = r"\s*+\.(?!\d)\s*+"
_BODY = rf"(?:\s*+(?::-|<-)\s*+({_LITERAL}(?:\s*+[,;]\s*+{_LITERAL})*+))?+"
_CHOICE = rf"{_NUMBER}\s*+::\s*+{_ATOM}"
_PLAIN_RULE = re.compile(rf"(?:({_NUMBER})\s*+::\s*+)?+({_ATOM})((?:\s*+;\s*+{_CHOICE})*+){_BODY}{_END}", re.ASCII)
_PLAIN_REQUEST = re.compile(rf"(?:query\(({_ATOM})\)|evidence\(({_ATOM})(?:,\s*+(true|false))?\)){_END}", re.ASCII)
_TIME = r"\s*+(\d{4}-\d\d-\d\d|-?\d{1,18}+|tmin|tmax)\s*+"
_DATED_FACT = re.compile(rf"(?:({_NUMBER})\s*+::\s*+)?+({_ATOM})\s*+@\[{_TIME},{_TIME}\){_END}", re.ASCII)
_SIGNED_ATOMS = re.compile(rf"(;\s*+)?+((?:\\\+|not\b)[\s(]*+)?+({_ATOM})", re.ASCII)
_PLAIN_ATOM = re.compile(_ATOM, re.ASCII)
_SIMPLE = r"(?:[a-z]\w*+|0|-?[1-9]\d{0,17}+)"
_SIMPLE_ATOM = re.compile(rf"([a-z]\w*+)\({_SIMPLE}(?:,{_SIMPLE})*+\)", re.ASCII)
_CHOICES = re.compile(rf"({_NUMBER})\s*+::\s*+({_ATOM})", re.ASCII)
_INITIALS = re.compile(rf"{QUOTED}|\b([^\0-\x7f])")
_SPACE = re.compile(r"(?:\s++|%[^\n]*+|/\*.*?\*/)++", re.DOTALL)


class Program:
    """The ground statements are in `listing`, and the others in `statements`.

    If a text needs Prolog, `unread` says why. Only `sources` is then complete, and ProbLog reads those.
    """

    def __init__(self, allows_python: bool = False) -> None:
        self.listing = Listing()
        self.statements: list[Statement] = []
        self.sources: list[Source] = []
        self.unread: MayNeedProlog | None = None
        self.allows_python = allows_python  # whether the program may load Python code
        self.dated = Dated(self.listing, self.statements)
        self.other_tables: Sequence[str] = ()  # within reach but not loaded, to suggest for a misspelt name

    @property
    def has_queries(self) -> bool:
        """A program that needs Prolog may have some, which only grounding will show."""
        return bool(self.unread or self.listing.queries) or any(
            isinstance(statement, Query) for statement in self.statements
        )

    def names(self, goal: str | None = None) -> set[str]:
        """The names of the predicates that the program or the goal may mention."""
        goals = [part for statement in self.statements for part in goals_of(statement)]
        target = None if goal is None else Target.read(goal)
        if self.unread or (target and target.unread):
            return {word for text in (goal or "", *(s.text for s in self.sources)) for word in re.findall(r"\w+", text)}
        goals += [target.goal] if target else []
        predicates = {*self.listing.predicates, *(atom.predicate for each in goals for atom in atoms_in(each))}
        return {*BUILT_IN, *(text_of(predicate.name) for predicate in predicates)}

    def extended(self, statements: Iterable[Statement]) -> Program:
        """A program with more statements. It shares the listing, so nothing may be read into it."""
        program = copy(self)
        program.statements = [*self.statements, *statements]
        return program

    def copy(self) -> Program:
        """A program that can be changed without changing this one."""
        program = self.extended(())
        program.listing = Listing(**{name: copy(value) for name, value in vars(self.listing).items()})
        program.sources, program.dated = list(self.sources), self.dated.copy(program.listing, program.statements)
        return program

    def read(self, text: str, origin: str = "the rules") -> None:
        """Add statements. After an error the program holds a part of them, and should be discarded."""
        self.sources.append(Source(origin, text))
        try:
            if self.unread is None:
                self._read(self.sources[-1])
        except MayNeedProlog as error:
            self.unread = error.detached()

    def _read(self, source: Source) -> None:
        text, at, earlier = source.text, 0, len(self.statements)
        while at < len(text):
            try:
                end = self._add_plain((source, at))
            except ValueError:  # a number or date that does not exist, which the grammar will point out
                end = None
            if end is None:
                statement, end = read_statement(source, at)
                self._add(statement, (source, at))
            at = end
        self.statements[earlier:] = merge_alike(self.statements[earlier:], self.listing)

    def _add_plain(self, place: tuple[Source, int]) -> int | None:
        """Take a plain ground statement or some space, and say where it ends."""
        text, at = place[0].text, place[1]
        match = _PLAIN_RULE.match(text, at) or _PLAIN_REQUEST.match(text, at) or _DATED_FACT.match(text, at)
        if match is None or _has_variable(match[0]):
            return space.end() if (space := _SPACE.match(text, at) or IDLE_DIRECTIVE.match(text, at)) else None
        if match.re is _PLAIN_REQUEST:
            number = self.listing.number(match[1] or match[2], place)
            self._add_request(number, match[3] == "false", bool(match[1]), place)
        elif match.re is _DATED_FACT:
            self._add_dated_fact(match, place)
        elif not (_has_alternatives(match[4]) if match[1] else match[3]):  # one coin may serve several bodies
            self._add_plain_rule(match, place)
        else:
            return None
        return match.end()

    def signed_atoms(self, texts: Iterable[str]) -> list[int]:
        """Labels may name millions of atoms, so those that are spelt as we would, like one before, are not parsed."""
        signed, kinds, listing = [], dict[tuple[str, int], tuple[Predicate, tuple[Source, int]]](), self.listing
        for text in texts:
            kind = (match[1], text.count(",")) if (match := _SIMPLE_ATOM.fullmatch(text)) else None
            if kind in kinds:
                signed.append(2 * listing.number_as_spelt(text, *kinds[kind]))
                continue
            signed.append(number := self._signed_atom(text))
            if kind and listing.atoms[number >> 1] == text:
                kinds[kind] = listing.predicates[number >> 1], (Source(f"an atom like {text!r}", text), 0)
        return signed

    def _signed_atom(self, text: str) -> int:
        """The signed atom of the listing for a ground atom or its negation. The atom is added if it is new."""
        place = Source(f"the atom {text!r}", text), 0
        if _PLAIN_ATOM.fullmatch(text) and not _has_variable(text):
            with suppress(ValueError):
                return 2 * self.listing.number(text, place)
        goal, where = read_goal(text, place[0].origin)
        self.sources.append(where.source)
        literals = _ground_literals(goal)
        if literals is None or len(literals) != 1:
            raise where.error("one atom without variables is expected")
        return 2 * self._number(literals[0][0], place) + literals[0][1]

    def _number(self, atom: Atom, place: tuple[Source, int], is_head: bool = False) -> int:
        number = self.listing.number(str(atom), place)
        if atom.interval is None:
            return number
        ends = [*map(str, atom.interval)]
        return self.dated.fact(number, ends, place) if is_head else self.dated.asked(number, ends, atom.when, place)

    def _add_dated_fact(self, match: re.Match[str], place: tuple[Source, int]) -> None:
        chance, atom, *ends = match.groups()
        try:
            head = self.dated.fact(self.listing.number(atom, place), [*map(respell, ends)], place)
        except ValueError as error:
            raise Place(*place).error(f"{' or '.join(ends)} is not a valid date: {error}") from None
        if chance and chance[0] == "t":
            self.listing.learnable.append(len(self.listing.heads))
        self.listing.add_rule(head, (), _plain_number(chance) if chance else None, ALONE, place)

    def _add_plain_rule(self, match: re.Match[str], place: tuple[Source, int]) -> None:
        listing = self.listing
        probability, head, others, written = match.groups()
        body: list[int] = []
        for anew, sign, atom in _SIGNED_ATOMS.findall(written) if written else ():
            if anew:
                listing.add_rule(listing.number(head, place), body, None, ALONE, place)
                body = []
            body.append(2 * listing.number(atom, place) + bool(sign))
        group = len(listing.heads) if others else ALONE
        for chance, atom in [(probability, head), *_CHOICES.findall(others)] if others else ((probability, head),):
            if chance and chance[0] == "t":
                listing.learnable.append(len(listing.heads))
            number = listing.number(atom, place)
            listing.add_rule(number, body or (), _plain_number(chance) if chance else None, group, place)

    def _add_request(self, atom: int, negated: bool, is_query: bool, place: tuple[Source, int]) -> None:
        signed = 2 * atom + negated
        if is_query:
            self.listing.queries.append(signed)
        else:
            self.listing.evidence.append((signed, place))

    def _add(self, statement: Statement, place: tuple[Source, int]) -> None:
        match statement:
            case Query(atom, negated, body) if body == ALWAYS and _is_ground(atom):
                self._add_request(self._number(atom, place), negated, True, place)
            case EvidenceStatement(atom, Constant() as truth, body) if body == ALWAYS and _is_ground(atom):
                self._add_request(self._number(atom, place), truth != TRUE, False, place)
            case Clause((head,), Or(goals)) if goals and not head.uncertain and not variables_in(head.atom, *goals):
                for goal in goals:
                    self._add(replace(statement, body=goal), place)
            case Clause(heads, body, _, False) if (literals := _ground_literals(body)) is not None and all(
                _is_ground(head.atom, body == ALWAYS)
                and not head.negated
                and not variables_in(head.probability)
                and not head.keys
                for head in heads
            ):
                listing = self.listing
                signed = [2 * self._number(atom, place) + negated for atom, negated in literals]
                group = len(listing.heads) if len(heads) > 1 else ALONE
                for head in heads:
                    if head.learnable:
                        listing.learnable.append(len(listing.heads))
                    listing.add_rule(self._number(head.atom, place, True), signed, _probability(head), group, place)
            case _:
                self.statements.append(statement)


def _has_alternatives(body: str | None) -> bool:
    return body is not None and ";" in body and any(anew for anew, _, _ in _SIGNED_ATOMS.findall(body))


def _has_variable(plain: str) -> bool:
    return not plain.isascii() and any(map(str.isupper, _INITIALS.findall(plain)))


def _is_ground(atom: Atom, may_be_dated: bool = True) -> bool:
    terms = atom.arguments + (atom.interval or ())
    return (may_be_dated or atom.interval is None) and all(isinstance(term, Constant) for term in terms)


def _ground_literals(goal: Goal) -> list[tuple[Atom, bool]] | None:
    """The atoms of a conjunction, each with whether it is negated, if all are ground."""
    literals = []
    for part in goal.goals if isinstance(goal, And) else (goal,):
        atom = part.goal if isinstance(part, Not) else part
        if not (isinstance(atom, Atom) and _is_ground(atom)):
            return None
        literals.append((atom, isinstance(part, Not)))
    return literals


def _probability(head: Head) -> float | Expression | None:
    if isinstance(head.probability, Constant) and head.probability.kind in ("integer", "float"):
        return read_probability(head.digits or str(head.probability))
    return UNKNOWN if head.learnable and head.probability is None else head.probability


def _plain_number(written: str) -> float:
    if written[0] == "t":
        return UNKNOWN if written == "t(_)" else float(written[2:-1])
    numerator, _, denominator = written.partition("/")
    return int(numerator) / int(denominator) if denominator else read_probability(written)
