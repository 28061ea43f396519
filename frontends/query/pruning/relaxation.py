"""A monotone formula over tables that holds whenever a goal does, so that its probability is an upper bound.

Whatever is not a table counts as true: negations, coins, arithmetic, facts of the program and valid time. So does
every table that has not been expanded yet.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Set
from dataclasses import dataclass, replace
from itertools import count

from lineagec.frontends.language import (
    COMPARISONS,
    HOLDS_IN_SQL,
    And,
    Atom,
    Builtin,
    Definitions,
    Goal,
    Not,
    Or,
    Predicate,
    Variable,
    conjuncts,
    unfolded,
    variables_in,
)
from lineagec.frontends.store import Relation

# Calls after this many count as true. More would tighten the bound, and make its SQL longer. The value is an estimate.
_TESTS = (*COMPARISONS, "\\=", HOLDS_IN_SQL)
_MAX_CALLS = 48


@dataclass(frozen=True, eq=False)
class Leaf:
    """The rows that match an atom and pass the tests. Unless it is `weighed`, each counts as certain."""

    atom: Atom
    tests: tuple[Builtin, ...]
    table: Relation
    weighed: bool


@dataclass(frozen=True)
class Junction:
    """The conjunction of the parts, or else their union."""

    conjunction: bool
    parts: tuple[Node, ...]


Node = Leaf | Junction
TRUE = Junction(True, ())
LeafSet = frozenset[Leaf]


def relax(definitions: Definitions, goal: Goal) -> Node:
    return _Relaxer(definitions).node(goal, (), frozenset())


class _Relaxer:
    def __init__(self, definitions: Definitions) -> None:
        self.definitions, self.calls, self.numbers = definitions, 0, count()
        # Denials make no monotone event likelier (Harris's inequality). Other conditions may, if they touch it.
        forbidden = definitions.forbidden
        self.blind = set() if _is_monotone(definitions, And(tuple(forbidden))) else definitions.sources(*forbidden)

    def node(self, goal: Goal, tests: tuple[Builtin, ...], calling: Set[Predicate]) -> Node:
        match goal:
            case And():
                parts = list(conjuncts(goal))
                tests += tuple(p for p in parts if isinstance(p, Builtin) and p.operator in _TESTS)
                return junction(True, [self.node(part, tests, calling) for part in parts])
            case Or(goals):
                return junction(False, [self.node(part, tests, calling) for part in goals])
            case Atom(when="throughout") if variables_in(*goal.interval or ()):  # which may be no time at all
                return TRUE
            case Atom(predicate) if predicate not in calling and predicate not in self.definitions.facts:
                atom = replace(goal, interval=None, when=None)
                if not self.definitions.is_recursive(predicate):
                    return self._causes(atom, tests, calling, None)
                positions = range(len(atom.arguments))
                return junction(True, [self._causes(self._only(atom, i), tests, calling, i) for i in positions])
        return TRUE

    def _only(self, atom: Atom, position: int) -> Atom:
        free = [Variable(f"_#r{next(self.numbers)}") for _ in atom.arguments]
        return replace(atom, arguments=(*free[:position], atom.arguments[position], *free[position + 1 :]))

    def _causes(self, atom: Atom, tests: tuple[Builtin, ...], calling: Set[Predicate], position: int | None) -> Node:
        """The union of the table and the rules that may derive the atom.

        For a recursive predicate only the argument at `position` is followed, and rules that merely pass it on are
        skipped, since it must first come from another.
        """
        definitions, predicate = self.definitions, atom.predicate
        self.calls += 1
        if self.calls > _MAX_CALLS or definitions.reduces(predicate):
            return TRUE
        causes: list[Node] = []
        if table := definitions.tables.get(predicate):
            own = tuple(t for t in tests if (used := variables_in(t)) and set(used) <= set(atom.arguments))
            leaf = Leaf(atom, own, table, table.uncertain and predicate not in self.blind)
            causes.append(leaf if all(column.settled for column in table.columns) else TRUE)
        for head, body in definitions.rules(predicate):
            if not head.negated and (position is None or not _passes_on(head.atom, body, position)):
                causes.append(self.node(unfolded(atom, head.atom, body), tests, calling | {predicate}))
        return junction(False, causes)


def _passes_on(head: Atom, body: Goal, position: int) -> bool:
    calls = (part for part in conjuncts(body) if isinstance(part, Atom) and part.predicate == head.predicate)
    return any(call.arguments[position] == head.arguments[position] for call in calls)


def _is_monotone(definitions: Definitions, goal: Goal) -> bool:
    """Whether the goal is a monotone function of independent rows and coins."""

    def negates(part: Goal) -> bool:
        if isinstance(part, And | Or):
            return any(map(negates, part.goals))
        return isinstance(part, Not) and bool(definitions.sources(part))

    clauses = [clause for key in definitions.reached(goal) for clause in definitions.rules(key)]
    negative = (
        any(map(definitions.reduces, definitions.reached(goal)))
        or negates(goal)
        or any(head.negated or negates(body) for head, body in clauses)
    )
    return not (negative or definitions.sources(goal) & definitions.exclusive or definitions.has_time(goal))


def junction(conjunction: bool, parts: list[Node]) -> Node:
    if not conjunction and (TRUE in parts or not parts):
        return TRUE
    flat = [
        inside
        for part in parts
        for inside in (part.parts if isinstance(part, Junction) and part.conjunction == conjunction else (part,))
    ]
    return flat[0] if len(flat) == 1 else Junction(conjunction, tuple(flat))


def leaves_of(node: Node) -> Iterator[Leaf]:
    if isinstance(node, Leaf):
        yield node
    else:
        for part in node.parts:
            yield from leaves_of(part)


def restricted(node: Node, expanded: LeafSet) -> Node:
    if isinstance(node, Leaf):
        return node if node in expanded else TRUE
    return junction(node.conjunction, [restricted(part, expanded) for part in node.parts])


def bound_in(node: Node) -> list[Variable]:
    """The variables that have a value whichever way the formula holds."""
    if isinstance(node, Leaf):
        return variables_in(node.atom)
    parts = [bound_in(part) for part in node.parts]
    variables = variables_in(*(variable for part in parts for variable in part))
    return variables if node.conjunction else [v for v in variables if all(v in part for part in parts)]


def expansions(
    node: Node, expanded: LeafSet, wanted: Callable[[Leaf], bool], cost: Callable[[LeafSet], float]
) -> list[LeafSet]:
    """The least sets of wanted leaves that change the bound. A union is true until each of its parts is expanded."""
    if isinstance(node, Leaf):
        return [frozenset([node])] if node not in expanded and wanted(node) else []
    choices = [expansions(part, expanded, wanted, cost) for part in node.parts]
    if node.conjunction or restricted(node, expanded) != TRUE:
        return [leaves for each in choices for leaves in each]
    return [frozenset[Leaf]().union(*(min(each, key=cost) for each in choices))] if all(choices) else []
