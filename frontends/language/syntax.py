"""The syntax tree of a program."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any, Literal

from lineagec.compiler.errors import Error
from lineagec.frontends.store import Spellings

from .constants import Kind, kind_of, spell_atom
from .predicates import Predicate
from .reductions import Reduction


@dataclass(frozen=True, eq=False, repr=False)
class Source:
    origin: str
    text: str
    padded: dict[str, int] = field(default_factory=dict)  # The offset of each number with a needless zero.


@dataclass(frozen=True)
class Place:
    source: Source
    offset: int

    @property
    def line(self) -> int:
        return self.source.text.count("\n", 0, self.offset) + 1

    def error(self, message: str, kind: type[Error] = Error) -> Error:
        return kind(f"{self}: {message}")

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Put this place in front of the message of any error that the block raises."""
        try:
            yield
        except Error as error:
            raise self.error(str(error)) from None

    def __str__(self) -> str:
        column = self.offset - self.source.text.rfind("\n", 0, self.offset)
        return f"{self.source.origin}, line {self.line}, column {column}"


@dataclass(frozen=True)
class Variable:
    """Each `_` becomes a variable of its own, named `_#` and a number. `!Y` is `existential`.

    Text after `#` only keeps a name unique. A `parameter` stands for a constant that differs among merged clauses.
    A variable of SQL has a DuckDB `type`. It sees a table's cells as they are stored, and its NULL matches NULL.
    In the head of a view, it has the `spellings` of the columns that it comes from.
    """

    name: str
    existential: bool = field(default=False, compare=False)
    type: str | None = field(default=None, compare=False)
    parameter: bool = field(default=False, compare=False)
    spellings: Spellings = field(default=frozenset(), compare=False)

    def __str__(self) -> str:
        return self.name.partition("#")[0]


@dataclass(frozen=True)
class Constant:
    spelling: str

    @property
    def kind(self) -> Kind:
        return kind_of(self.spelling)

    def __str__(self) -> str:
        return self.spelling


@dataclass(frozen=True)
class Operation:
    operator: str
    operands: tuple[Expression, ...]


@dataclass(frozen=True)
class Sql(Operation):
    """An expression of DuckDB's. The operator is a format string, with a field for each operand.

    `symbol` names the few operators that the translation of SQL looks into, and `constant` is as rules write it.
    """

    symbol: str = ""
    type: str | None = field(default=None, compare=False)
    place: Place | None = field(default=None, compare=False)
    constant: Constant | None = field(default=None, compare=False)

    @classmethod
    def verbatim(cls, text: str) -> Sql:
        return cls(text.replace("{", "{{").replace("}", "}}"), ())

    def text(self, cell: Callable[[Any], str]) -> str:
        """As SQL, given that of each variable or constant."""
        texts = (each.text(cell) if isinstance(each, Sql) else cell(each) for each in self.operands)
        is_cast = self.place and self.operator.startswith("CAST(") and variables_in(self)
        mark = f"/*@{self.place.offset}:{len(self.place.source.text)}*/" if self.place and is_cast else ""
        return mark + self.operator.format(*(f"({text})" for text in texts))

    @staticmethod
    def place_of(error: Exception, around: Place) -> Place:
        """A cast is marked with its place, which shows in the line that DuckDB quotes if the cast fails."""
        *_, line, carets = ["", *str(error).splitlines()]
        marks = re.finditer(r"/\*@(\d+):(\d+)\*/", line) if "^" in carets else ()
        found = next((mark for mark in marks if mark.end() >= carets.find("^")), None)
        return Place(around.source, int(found[1])) if found and int(found[2]) == len(around.source.text) else around


Term = Variable | Constant
Expression = Term | Operation
When = Literal["at", "sometime", "throughout"] | None
ANY = Variable("_")  # under a negation: matches anything and binds nothing


@dataclass(frozen=True)
class Atom:
    """`interval` is the valid time, `@[start, end)`: the atom's own, or with `when` one that is asked about.

    Once time is rewritten away, an atom that is `spread` has its interval as its last two arguments.
    The atom of a table may have a variable for the id of its `row`.
    """

    predicate: Predicate
    arguments: tuple[Term, ...]
    place: Place = field(compare=False)
    interval: tuple[Expression, Expression] | None = None
    when: When = None
    spread: bool = field(default=False, compare=False)
    row: Variable | None = None

    @classmethod
    def general(cls, predicate: Predicate, place: Place) -> Atom:
        """The atom with a different variable at each position."""
        return cls(predicate, tuple(Variable(f"_#a{position}") for position in range(predicate.arity)), place)

    def __str__(self) -> str:
        return spell_atom(self.predicate.name, map(str, self.arguments))


@dataclass(frozen=True)
class Builtin:
    """A comparison, a type test, `=`, `is` or `between`. One that is `implied` only intersects intervals.

    An `is` that the user wrote `rounds` its result, as ProbLog's does.
    """

    operator: str
    arguments: tuple[Expression, ...]
    place: Place = field(compare=False)
    negated: bool = False
    implied: bool = False
    rounds: bool = False


@dataclass(frozen=True)
class Not:
    goal: Goal


@dataclass(frozen=True)
class And:
    goals: tuple[Goal, ...]


@dataclass(frozen=True)
class Or:
    goals: tuple[Goal, ...]


Goal = Atom | Builtin | Not | And | Or
ALWAYS, NEVER = And(()), Or(())


@dataclass(frozen=True)
class Head:
    """A `learnable` head is written `t(start)::atom`; with `t(_)` it has no probability.

    `t(start, X)` has a parameter for each value of its `keys`, and `learned` has those that are known.
    `digits` has a constant probability in full, where a double would lose its complement.
    """

    atom: Atom
    probability: Expression | None = None
    learnable: bool = False
    negated: bool = False
    keys: tuple[Term, ...] = ()
    learned: tuple[tuple[str, float], ...] = ()
    digits: Decimal | None = None

    @property
    def uncertain(self) -> bool:
        return self.learnable or self.probability is not None


@dataclass(frozen=True)
class Clause:
    """A fact or rule. Several heads exclude each other, unless they are `conjoined` as an ontology rule's are."""

    heads: tuple[Head, ...]
    body: Goal
    place: Place = field(compare=False)
    conjoined: bool = False
    reduction: Reduction | None = None
    members: tuple[Clause, ...] = ()  # the clauses as they were written, if this one merges several

    @property
    def unnamed(self) -> list[Variable]:
        """The variables that are written !Y in the heads."""
        terms = (term for head in self.heads for term in head.atom.arguments)
        return variables_in(*(term for term in terms if isinstance(term, Variable) and term.existential))


@dataclass(frozen=True)
class Constraint:
    """Worlds in which the body holds are impossible."""

    body: Goal
    place: Place


@dataclass(frozen=True)
class WorldWeight:
    weight: Expression
    body: Goal
    place: Place


@dataclass(frozen=True)
class Query:
    """Asks for the instances of an atom for which `body` may hold."""

    atom: Atom
    negated: bool
    body: Goal


@dataclass(frozen=True)
class EvidenceStatement:
    """Wherever `body` holds, the atom is as `truth` says: `true`, `false`, or a variable that the body binds."""

    atom: Atom
    truth: Term
    body: Goal


Statement = Clause | Constraint | WorldWeight | Query | EvidenceStatement


def variables_in(*parts: Goal | Expression | None) -> list[Variable]:
    """The distinct variables of the parts, in the order of their first appearance."""
    return list(dict.fromkeys(_variables(parts)))


def _variables(parts: tuple[Goal | Expression | None, ...]) -> Iterator[Variable]:
    for part in parts:
        match part:
            case Variable() if part != ANY:
                yield part
            case Atom():
                yield from _variables((*part.arguments, *(part.interval or ()), part.row))
            case Operation(_, inside) | Builtin(_, inside) | And(inside) | Or(inside):
                yield from _variables(inside)
            case Not(goal):
                yield from _variables((goal,))


def conjuncts(goal: Goal) -> Iterator[Atom | Builtin | Not | Or]:
    if isinstance(goal, And):
        for inside in goal.goals:
            yield from conjuncts(inside)
    else:
        yield goal


def outside_negation(goal: Goal) -> list[Variable]:
    """The variables that occur outside every negation."""
    if isinstance(goal, And | Or):
        return variables_in(*(variable for inside in goal.goals for variable in outside_negation(inside)))
    return [] if isinstance(goal, Not) else variables_in(goal)


def bound_by(goal: Goal) -> list[Variable]:
    """The variables that have a value whichever way the goal holds."""
    if isinstance(goal, And):
        return variables_in(*(variable for inside in goal.goals for variable in bound_by(inside)))
    if isinstance(goal, Or):
        first, *others = [bound_by(inside) for inside in goal.goals] or [[]]
        return [variable for variable in first if all(variable in other for other in others)]
    return outside_negation(goal)


def atoms_in(goal: Goal) -> Iterator[Atom]:
    match goal:
        case Atom():
            yield goal
        case Not(inside):
            yield from atoms_in(inside)
        case And(goals) | Or(goals):
            for inside in goals:
                yield from atoms_in(inside)


def goals_of(statement: Statement) -> list[Goal]:
    """The body of a statement, and its heads or the atom that it is about."""
    if isinstance(statement, Clause):
        return [*(head.atom for head in statement.heads), statement.body]
    return [statement.atom, statement.body] if isinstance(statement, Query | EvidenceStatement) else [statement.body]
