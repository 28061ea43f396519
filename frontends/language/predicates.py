"""Predicates: those that the user wrote, and the helpers that rewritings make for them."""

from __future__ import annotations

from typing import Literal, NamedTuple

Role = Literal[
    "auxiliary",  # means what its rules say, and nothing more
    "sql",  # a subquery, an aggregate or another part of a query in SQL
    "query",  # the head of a query, which only names its answers
    "among",  # the values to which a goal is restricted
    "table",  # the rows of a predicate that also has clauses
    "listed",  # the ground clauses of a predicate that also has other sources
    "asked",  # the atoms of a predicate that ground clauses or the question mention
    "caused",  # what the plain heads derive, where some heads are negated
    "prevented",  # what the negated heads derive
    "demand",  # the values with which a predicate is called; the number has a bit for each bound argument
    "alike",  # the constants of clauses that were merged into one
    "lifted",  # a part of a lifted query
    "edge",  # the steps of a transitive closure
    "walk",  # the steps of a recursion that runs in reverse
    "exit",  # the rules that end such a recursion
    "projection",  # a part of a body with some variables projected away
    "guarded",  # a branch of a body in an ontology, cut off so that the rest has a guard
    "named",  # a part of a body in an ontology, for named individuals only
    "first hits",  # a recursion that goes no further than the first atom that a body looks for
    "rivals",  # one side of an inequality, or the rows that have a rival
    "near",  # the values that link conditions to the question
    "rungs",  # holds if an atom with this value or a further one does, in a join on an inequality
    "dated",  # ground atoms whose times are arguments
    "coin",  # the random choice of a ground rule that became a clause
    "numbered",  # ground queries of a temporal predicate, by the numbers of their atoms
    "time",  # an auxiliary predicate of the rewriting of time
    "pieces",  # holds at the same instants as its body, on intervals that do not overlap
    "gaps",  # holds at the instants at which its body does not
    "keys",  # holds for certain wherever its body may hold
    "instant",  # a temporal predicate at one instant, which is its last argument
]


class Predicate(NamedTuple):
    """A helper keeps the name and the arity of the predicate that it serves, and adds a numbered role to `roles`."""

    name: str
    arity: int
    roles: tuple[tuple[Role, int], ...] = ()

    def helper(self, role: Role, number: int = 0) -> Predicate:
        return Predicate(self.name, self.arity, (*self.roles, (role, number)))

    @property
    def role(self) -> Role | None:
        return self.roles[-1][0] if self.roles else None

    @property
    def owner(self) -> Predicate:
        """The predicate that this helper serves."""
        return Predicate(self.name, self.arity, self.roles[:-1])

    @property
    def is_demand(self) -> bool:
        return self.role == "demand"

    def __str__(self) -> str:
        return f"{self.name}/{self.arity}"


GOAL = Predicate("", 0)  # owns the helpers of a question, which has no name
AMONG = GOAL.helper("among")
