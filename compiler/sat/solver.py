"""Lineage as clauses, and python-sat under a budget."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from types import TracebackType
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lineagec.compiler.model.cone import cone_of
from lineagec.compiler.model.lineage import Lineage
from lineagec.compiler.model.literals import FIRST_LEAF, Bools, Ints, as_ints
from lineagec.compiler.model.names import Names
from lineagec.compiler.model.tuples import Tuples
from lineagec.kernels.base.budget import Budget

SOLVER = "minisat22"  # It looks at its budget at each decision. Glucose waits for a restart, which can take seconds.
_PROPAGATIONS_BETWEEN_CHECKS = 1_000_000  # Fewer would stop sooner, and restart the solver's search more often.
_CLAUSES_AT_ONCE = 1 << 16  # Clauses become Python lists this many at a time, which bounds their memory.


@dataclass(frozen=True, eq=False)
class Cnf:
    """Clauses with exactly one model for each possible world. They define the formulas and assert none of them.

    Variable i + 1 says that the tuple at `positions[i]` is present; the others, up to `count`, follow from those,
    and `false` is one that never holds.
    `roots` has a signed variable for each literal that was encoded, and `chosen` a variable for each group of
    `tuples`, which says that one of its tuples is present. Clause i is `literals[offsets[i]:offsets[i + 1]]`.
    """

    positions: Ints
    tuples: Tuples
    count: int
    false: int
    roots: Ints
    chosen: Ints
    offsets: Ints
    literals: Ints

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __iter__(self) -> Iterator[list[int]]:
        for first in range(0, len(self), _CLAUSES_AT_ONCE):
            offsets = self.offsets[first : first + _CLAUSES_AT_ONCE + 1]
            literals = self.literals[offsets[0] : offsets[-1]].tolist()
            for start, end in pairwise((offsets - offsets[0]).tolist()):
                yield literals[start:end]


def clauses_of(lineage: Lineage, literals: ArrayLike) -> Cnf:
    """Encode what these literals of the lineage reach, with at most one tuple of each group present."""
    cone = cone_of(lineage.tuples, lineage.graph, literals)
    kinds, offsets, inputs = cone.graph.arrays()
    gates = np.arange(len(kinds), dtype=np.int32) + (cone.graph.first_gate - 1)
    false = cone.graph.first_gate - 1 + len(kinds)

    def signed(literals: Ints) -> Ints:
        variables = np.where(literals >> 1 < FIRST_LEAF, false, (literals >> 1) - 1)
        return as_ints(np.where(literals & 1, -variables, variables))

    operands, arities = signed(inputs), np.diff(offsets)
    chosen, exclusions, count = _at_most_one(cone.tuples, false + 1)
    tables = [np.array([[-false]]), np.column_stack([np.repeat(-gates, arities), operands]), *exclusions]
    lengths = [np.array([0]), arities + 1, *(np.full(len(table), table.shape[1]) for table in tables)]
    flat = [np.insert(-operands, offsets[1:], gates), *(table.ravel() for table in tables)]
    ends = as_ints(np.cumsum(np.concatenate(lengths)))
    roots, literals = signed(cone.roots), as_ints(np.concatenate(flat))
    return Cnf(cone.positions, cone.tuples, count, false, roots, chosen, ends, literals)


def _at_most_one(tuples: Tuples, first_free: int) -> tuple[Ints, list[Ints], int]:
    """A ladder for each group, whose rung i says that one of its first i tuples is present.

    Returns the top rungs, the clauses in tables of equal length, and the last variable used.
    """
    offsets, positions = tuples.members
    members = positions + 1
    later = np.delete(np.arange(len(members)), offsets[:-1])
    rungs = members.copy()
    rungs[later] = first_free + np.arange(len(later))
    below, member, rung = rungs[later - 1], members[later], rungs[later]
    shapes = [-below, -member], [-below, rung], [-member, rung], [-rung, below, member]
    return rungs[offsets[1:] - 1], [np.column_stack(shape) for shape in shapes], first_free + len(later) - 1


def solve_within(solver: Any, assumptions: Sequence[int], budget: Budget) -> bool:
    """Run a python-sat solver in slices, between which the budget and Ctrl-C can stop it."""
    while True:
        budget.check()
        solver.prop_budget(_PROPAGATIONS_BETWEEN_CHECKS)
        # With expect_interrupt, python-sat releases the GIL and leaves signals to Python.
        if (outcome := solver.solve_limited(assumptions, expect_interrupt=True)) is not None:
            return bool(outcome)


class Solver:
    """Answers many questions about the same clauses. Out of time it raises TimeoutError, as kernels do."""

    def __init__(self, clauses: Cnf, budget: Budget | None = None) -> None:
        from pysat.solvers import Solver

        self.clauses = clauses
        self._budget = budget or Budget()
        self._solver = Solver(name=SOLVER)
        for number, clause in enumerate(clauses):
            if not number % _CLAUSES_AT_ONCE:
                self._budget.check()
            self._solver.add_clause(clause)

    def add(self, clause: ArrayLike) -> None:
        self._solver.add_clause(as_ints(clause).tolist())

    def prefer(self, literals: ArrayLike) -> None:
        """Have `solve` try these signed variables before their negations."""
        self._solver.set_phases(as_ints(literals).tolist())

    def solve(self, assumptions: ArrayLike = ()) -> bool:
        """Whether there is a world in which all these signed variables hold."""
        return solve_within(self._solver, as_ints(assumptions).tolist(), self._budget)

    def model(self) -> Bools:
        """After `solve` found a world: the value of each variable, at its own number."""
        model = as_ints(self._solver.get_model())
        values = np.zeros(max(self.clauses.count, len(model)) + 1, bool)
        values[model[model > 0]] = True
        return values

    def world(self) -> Bools:
        """After `solve` found a world: whether each tuple of `clauses.positions` is present in it."""
        return self.model()[1 : len(self.clauses.positions) + 1]

    def core(self) -> list[int]:
        """After `solve` found none: some of the assumptions that cannot hold together."""
        return self._solver.get_core() or []

    def __enter__(self) -> Solver:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, traceback: TracebackType | None) -> None:
        self._solver.delete()


def first_possible(lineage: Lineage, literals: Ints, budget: Budget) -> tuple[int, Names] | None:
    """The first literal that holds in some world, and the tuples present there."""
    # Each call costs time for all of a solver's clauses, so each solver gets only a few related literals.
    open_questions = np.flatnonzero(literals)
    for batch in np.array_split(open_questions, 1 + int(np.sqrt(len(open_questions))) // 16):
        with Solver(clauses_of(lineage, literals[batch]), budget) as solver:
            for position, root in zip(batch.tolist(), solver.clauses.roots.tolist(), strict=True):
                if solver.solve([root]):
                    return position, lineage.variables.take(solver.clauses.positions[solver.world()])
                solver.add([-root])
    return None
