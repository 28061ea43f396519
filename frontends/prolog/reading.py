"""Parses the texts of a program with ProbLog's parser, and translates what lineagec adds to its language."""

from __future__ import annotations

import math
import re
import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from problog.errors import ProbLogError
from problog.logic import AnnotatedDisjunction, Clause, Or, Term, Var
from problog.parser import DefaultPrologParser
from problog.program import ExtendedPrologFactory

from lineagec.compiler.errors import Error
from lineagec.frontends.language import LEARNED, QUOTED_OR_COMMENT, Mark, Place, Source, text_of, without_consults

from .arithmetic import number, value_of

UNKNOWN = Term("unknown")  # Replaces the variable in t(_), which ProbLog would want bound.
_ADDITIONS = re.compile(rf"{QUOTED_OR_COMMENT}|(?P<time>@(?![<>=]))|(?P<ontology>![A-Z])", re.DOTALL)
_ADDITION_NAMES = {"time": "valid time (@)", "ontology": "an ontology rule (!)"}
# `:- Goal.` is a directive if it leads to one of these built-in or library predicates, and otherwise a constraint.
_ACTS = re.compile(
    "assertz|consult|csv_load|debugprint|erase|error|module|nl|nocache|record[az]|retract(all)?|sqlite_load|unknown"
    "|use_module|use_semiring|write(ln|nl)?"
)


class Factory(ExtendedPrologFactory):
    """Builds the clauses of several texts as one program, and keeps every digit of their numbers."""

    def build_constant(self, value: Any, location: int | None = None) -> Term:
        return number(value, (self.loc_id, location))

    def build_unop(self, functor: str, operand: Term, location: int | None = None, **extra: Any) -> Term:
        if functor == "-" and operand.is_constant() and not operand.is_string():
            return number(-operand.value, (self.loc_id, location))
        return super().build_unop(functor, operand, location, **extra)

    def build_program(self, clauses: list[Term]) -> list[Term]:
        return clauses

    def parse(self, source: Source, identifier: int) -> list[Term]:
        """Each term gets the location (identifier, offset)."""
        self.loc_id = identifier
        try:
            with warnings.catch_warnings(action="ignore"):  # The parser warns of every == as if it were a mistake.
                return list(DefaultPrologParser(self).parseString(without_consults(source.text)))
        except (ProbLogError, IndexError, AttributeError) as error:  # ProbLog's parser raises all three for bad text.
            for found in _ADDITIONS.finditer(source.text):
                if found.lastgroup:
                    raise refusal(Place(source, found.start()), _ADDITION_NAMES[found.lastgroup]) from None
            position = getattr(error, "location", None)
            where = f"{source.origin}, line {position[1]}, column {position[2]}" if position else source.origin
            raise Error(f"{where}: {getattr(error, 'base_message', 'ProbLog cannot read this text')}") from None

    def with_negated_heads(self, clauses: list[Term]) -> list[Term]:
        """Add the clauses that give negated heads their meaning, once all texts are parsed."""
        return list(super().build_program(clauses)) if self.neg_head_lits else clauses

    def renamed(self) -> dict[str, str]:
        """ProbLog renames all the heads of a predicate that has a negated one. These are the names by signature."""
        return {f"{each[sign]}/{each['c']}": each["f"] for each in self.neg_head_lits.values() for sign in "pn"}


def written_atom(head: Term, renamed: Mapping[str, str]) -> Term:
    """A head without its probability, and with the name that the program gave it."""
    return Term(renamed.get(f"{head.functor}/{head.arity}", head.functor), *head.args)


def refusal(place: Place, addition: str) -> Error:
    return place.error(f"{addition} cannot be used in a program that needs Prolog, since ProbLog's engine lacks it")


def heads_of(clause: Term) -> list[Term]:
    if isinstance(clause, AnnotatedDisjunction):
        return list(clause.heads)
    return [clause.head] if isinstance(clause, Clause) else clause.to_list() if isinstance(clause, Or) else [clause]


def body_of(clause: Term) -> Term | None:
    return clause.body if isinstance(clause, Clause | AnnotatedDisjunction) else None


def subterms(term: Any) -> Iterator[Term]:
    """In the order of the text. The probability of a head comes after its arguments."""
    waiting = [term]
    while waiting:
        if isinstance(term := waiting.pop(), Term):
            yield term
            waiting += [term.probability, *reversed(term.args)]


def variable_names(*terms: Term | None) -> list[str]:
    """In the order in which ProbLog numbers the variables of a clause. Each `_` is one of its own."""
    names: list[str] = []
    for part in (part for term in terms for part in subterms(term)):
        if part.is_var() and (part.name == "_" or part.name not in names):
            names.append(part.name)
    return names


def constraints_among(clauses: Sequence[Term], tables: set[str]) -> list[Clause]:
    """The clauses without a head that speak of the program's predicates or of tables, and have no effect."""
    headless = [clause for clause in clauses if isinstance(clause, Clause) and clause.head.functor == "_directive"]
    if not headless:
        return []
    calls: dict[str, set[str]] = {name: set() for name in tables}
    for clause in clauses:
        for head in heads_of(clause):
            calls.setdefault(str(head.functor), set()).update(str(part.functor) for part in subterms(body_of(clause)))

    def is_constraint(clause: Clause) -> bool:
        reached = {str(part.functor) for part in subterms(clause.body)}
        while more := set().union(*(calls.get(name, ()) for name in reached)) - reached:
            reached |= more
        acts = clause.body.functor == "." or any(_ACTS.fullmatch(name) for name in reached - calls.keys())
        return not acts and not reached.isdisjoint(calls)

    return [clause for clause in headless if is_constraint(clause)]


def take_marks(clause: Term, sources: dict[int, Source], renamed: Mapping[str, str]) -> dict[object, Mark]:
    """The t(...) marks of a clause, by their locations. Each is left as t(Start, Keys...), with a plain start."""
    heads, body = heads_of(clause), body_of(clause)
    marked = [head for head in heads if is_mark(head.probability)]
    fixed = [_constant(head.probability) for head in heads if not is_mark(head.probability)] if marked else []
    marks, is_ground = {}, bool(marked) and not variable_names(*(head.with_probability() for head in heads), body)
    for head in marked:
        label, atom = head.probability, written_atom(head, renamed)
        place, (start, *keys), learned = Place(sources[label.location[0]], label.location[1]), label.args, {}
        if start.functor == LEARNED:
            start, *pairs = start.args
            learned = {text_of(str(key)): float(value) for key, value in zip(pairs[::2], pairs[1::2], strict=False)}
        start = UNKNOWN if start == Var("_") else start
        head.probability = label.with_args(start, *keys)
        name = f"{atom} [line {place.line}]" if not is_ground else str(atom) if body is None else f"{atom} :- {body}"
        taken, first = math.fsum(p for p in fixed if not math.isnan(p)), marked[0].probability.location[1]
        marks[label.location] = Mark(place, first, name, _constant(start), taken, learned if keys else None)
    return marks


def is_mark(label: Term | None) -> bool:
    return isinstance(label, Term) and label.functor == "t" and label.arity > 0


def _constant(expression: Term | None) -> float:
    """The value of an expression that needs no grounding, or else NaN."""
    try:
        return math.nan if expression is None else float(value_of(expression))
    except (ProbLogError, ValueError):
        return math.nan
