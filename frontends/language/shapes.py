"""Clauses that differ only in their constants become one clause and a table, so that they cost one statement."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import count

from .listing import Listing
from .predicates import Predicate
from .substitution import Parent, mapped
from .syntax import And, Atom, Clause, Constant, Head, Statement, Term, Variable, atoms_in, goals_of

# Clauses are merged if they would become this many flat rules. Fewer are cheap to ground, and their constants help
# lifting and pruning. The value is an estimate.
MIN_ALIKE = 12
# In a merged clause, these are the position and the line of the member that a grounding comes from.
MEMBER, LINE = Variable("_#clause", parameter=True), Variable("_#line", parameter=True)
_HOLE = Variable("_#")
_Change = Callable[[Constant], Term]


def merge_alike(statements: list[Statement], listing: Listing) -> list[Statement]:
    """The statements with each large group of clauses merged. The tables are added to the listing, as facts."""
    merged: list[Statement] = []
    alike: dict[object, list[tuple[Clause, list[Constant]]]] = defaultdict(list)
    # Comparing the predicates first spares most clauses the work of finding their shape.
    outlines = [tuple(atom.predicate for goal in goals_of(each) for atom in atoms_in(goal)) for each in statements]
    counts = Counter(outlines)
    for statement, outline in zip(statements, outlines, strict=True):
        if counts[outline] > 1 and isinstance(statement, Clause) and not any(head.keys for head in statement.heads):
            shape, constants = _shape(statement)
            alike[shape].append((statement, constants))
        else:
            merged.append(statement)
    for group in alike.values():
        clauses, heads = [clause for clause, _ in group], group[0][0].heads
        flat_rules = len(group) * (1 + len(heads) * heads[0].uncertain)
        merged += [_merged(group, listing)] if group[1:] and flat_rules >= MIN_ALIKE else clauses
    return merged


def table_of(clause: Clause) -> Atom | None:
    """The atom that gives a merged clause the constants of its members."""
    first = clause.body.goals[0] if clause.members and isinstance(clause.body, And) else None
    return first if isinstance(first, Atom) and MEMBER in first.arguments else None


def _shape(clause: Clause) -> tuple[object, list[Constant]]:
    constants: list[Constant] = []

    def take(constant: Constant) -> Term:
        constants.append(constant)
        return _HOLE

    shape = _in_clause(clause, take)
    # Variables compare by name alone, which would let !Y pass for Y.
    unnamed = [isinstance(t, Variable) and t.existential for head in clause.heads for t in head.atom.arguments]
    return (shape.heads, shape.body, shape.conjoined, tuple(unnamed)), constants


def _merged(group: list[tuple[Clause, list[Constant]]], listing: Listing) -> Clause:
    first = group[0][0]
    columns = list(zip(*(constants for _, constants in group), strict=True))
    terms: list[Term] = [
        Variable(f"_#c{i}", parameter=True) if len(set(column)) > 1 else column[0] for i, column in enumerate(columns)
    ]
    varying = [index for index, term in enumerate(terms) if isinstance(term, Variable)]
    arguments = MEMBER, LINE, *(terms[index] for index in varying)
    table = Predicate("", len(arguments)).helper("alike", len(listing.heads))
    for number, (clause, constants), line in zip(count(), group, _lines([clause for clause, _ in group])):
        row = [str(number), str(line), *(constants[index].spelling for index in varying)]
        listing.add_fact(table, row, (clause.place.source, clause.place.offset))
    remaining = iter(terms)
    general = _in_clause(first, lambda _: next(remaining))
    body = And((Atom(table, arguments, first.place), general.body))
    return replace(general, body=body, members=tuple(clause for clause, _ in group))


def _lines(clauses: list[Clause]) -> Iterator[int]:
    line, offset = 1, 0
    for clause in clauses:
        line += clause.place.source.text.count("\n", offset, clause.place.offset)
        offset = clause.place.offset
        yield line


def _in_clause(clause: Clause, change: _Change) -> Clause:
    """Change each constant that a table could supply."""

    def in_term(term: Term, parent: Parent) -> Term:
        if not isinstance(term, Constant) or parent is None:
            return term
        # In arithmetic only numbers may vary, since a name such as pi is plain text in a table.
        is_value = isinstance(parent, Atom) or parent.operator in ("=", "\\=") or term.kind in ("integer", "float")
        return change(term) if is_value else term

    def in_head(head: Head) -> Head:
        probability = head.probability and mapped(head.probability, in_term, head.atom)
        return replace(head, atom=mapped(head.atom, in_term), probability=probability)

    return Clause(tuple(map(in_head, clause.heads)), mapped(clause.body, in_term), clause.place, clause.conjoined)
