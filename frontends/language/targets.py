"""What is asked of a program, once it has been parsed."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from lineagec.compiler.errors import Error

from .errors import MayNeedProlog
from .statements import goal_source, read_goal
from .syntax import NEVER, Atom, Clause, Goal, Place, Variable, outside_negation

_SPACE = r"(?:\s|--[^\n]*+|/\*.*?\*/|\()*+"
_QUERY = re.compile(rf"{_SPACE}(?:(?i:select|with|from)(?:\s++[^\s,;=\\<>]|\s*+\*)|(?:SELECT|VALUES)\s*\()", re.DOTALL)


@dataclass(frozen=True)
class Target:
    """A goal that has an answer for each binding of the `shown` variables, which become the columns of the answers.

    `rules` are clauses that hold for this goal alone, beside those of the program. With an `atom` over the shown
    variables, each answer is named as an instance of that atom, in one column. `text` names the goal in messages.
    """

    text: str
    goal: Goal
    shown: tuple[Variable, ...]
    place: Place = field(compare=False)
    rules: tuple[Clause, ...] = ()
    atom: Atom | None = None
    headings: tuple[str, ...] = ()  # of the columns, if they are not the names of the variables
    bag: bool = False  # whether each grounding of the goal, a conjunction of literals, is an answer of its own
    is_written: bool = False  # whether the source of `place` is the goal as a user wrote it
    unread: MayNeedProlog | None = field(default=None, compare=False)  # why `goal` is a stand-in for that text

    @classmethod
    def read(cls, text: str) -> Target:
        """Variables whose names start with an underscore are not shown."""
        try:
            goal, place = read_goal(text)
        except MayNeedProlog as error:
            return cls(text.strip(), NEVER, (), Place(goal_source(text), 0), is_written=True, unread=error.detached())
        shown = tuple(variable for variable in outside_negation(goal) if not variable.name.startswith("_"))
        return cls(text.strip(), goal, shown, place, is_written=True)

    def asking(self, goal: Goal, shown: tuple[Variable, ...]) -> Target:
        """Another goal under the same rules. Its columns are numbered, since two variables may look alike."""
        return Target(self.text, goal, shown, self.place, self.rules, headings=tuple(map(str, range(len(shown)))))

    @property
    def columns(self) -> tuple[str, ...]:
        return self.headings or tuple(map(str, self.shown))


# A goal; or the names of ground atoms, with one answer each; or None for the queries of the program.
Asked = Target | tuple[str, ...] | None


def is_sql(goal: str) -> bool:
    """Whether the text is a query in SQL. No goal of the rules starts as one does."""
    return bool(_QUERY.match(goal))


def read_asked(goal: str | Iterable[str] | Asked) -> Asked:
    """Parse a goal as a user gives it. One that is parsed already is returned as it is."""
    if goal is None or isinstance(goal, Target):
        return goal
    if isinstance(goal, str):
        return Target.read(goal)
    atoms = tuple(goal) if isinstance(goal, Iterable) else (goal,)
    if wrong := [each for each in atoms if not isinstance(each, str)]:
        raise Error(f"a goal is text, such as 'p(X)', or a list of ground atoms as text, not {wrong[0]!r}")
    return atoms
