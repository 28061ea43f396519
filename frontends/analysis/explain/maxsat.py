"""Worlds and minimal sets in order of cost, by python-sat's RC2. It needs no circuit, and so no small width."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import inf
from typing import Any

import numpy as np

from lineagec.compiler.limits import current
from lineagec.compiler.model.lineage import Lineage
from lineagec.compiler.model.literals import Bools
from lineagec.compiler.sat.solver import SOLVER, clauses_of
from lineagec.compiler.worlds import Costs

# RC2 subtracts weights, which is exact only for integers. This many units resolve costs far below `LEAST_COST`.
_UNITS_A_COST = 2**44

# What MaxSAT's steps cost in the compiler's units of work, so that both take turns of about the same length.
# They were fitted to the CPU time of repairs, fault trees and negated joins.
_WORK_A_PROPAGATION, _WORK_AN_ASSUMPTION, _WORK_A_CALL, _WORK_A_CLAUSE = 0.6, 0.6, 200, 25
# The solver returns to Python after this many propagations, about 30 ms, so that the limits and Ctrl-C can stop it.
_PROPAGATIONS_A_SLICE = 200_000
# A core of up to this many clauses is not shrunk. That halved the time on negated joins, and 8 slowed hard repairs.
_SMALL_CORE = 4


class AllowanceSpent(Exception):
    """The allowance is used up."""


@dataclass
class Allowance:
    """The work that is left. Unlike time, work is counted the same in every run."""

    work: float = inf

    def spend(self, work: float) -> None:
        current().check()
        self.work -= work
        if self.work < 0:
            raise AllowanceSpent


class _MeteredSolver:
    """Stands in for RC2's `oracle`, a SAT solver, and runs each of its searches in slices that count as work."""

    def __init__(self, solver: Any, allowance: Allowance) -> None:
        self._solver, self._allowance, self._may_give_up, self._propagations = solver, allowance, False, 0

    def conf_budget(self, budget: int = -1) -> None:
        """RC2 limits the conflicts while it shrinks a core, and then accepts a search with no outcome."""
        self._may_give_up = budget > 0
        self._solver.conf_budget(budget)

    def solve_limited(self, assumptions: Sequence[int] = (), expect_interrupt: bool = False) -> bool | None:
        while True:
            self._solver.prop_budget(_PROPAGATIONS_A_SLICE)
            # With expect_interrupt, python-sat releases the GIL and leaves signals to Python.
            outcome: bool | None = self._solver.solve_limited(assumptions, expect_interrupt=True)
            before, self._propagations = self._propagations, self._solver.accum_stats()["propagations"]
            searching = _WORK_A_PROPAGATION * (self._propagations - before)
            self._allowance.spend(_WORK_A_CALL + _WORK_AN_ASSUMPTION * len(assumptions) + searching)
            if outcome is not None or self._may_give_up:
                return outcome

    solve = solve_limited

    def __getattr__(self, name: str) -> Any:
        return getattr(self._solver, name)


def cheapest(lineage: Lineage, costs: Costs, minimal: bool, allowance: Allowance) -> Iterator[Bools]:
    """The worlds of the lineage's one answer; with `minimal`, only those that have no other within them."""
    from pysat.examples.rc2 import RC2Stratified
    from pysat.formula import WCNF

    class MaxSat(RC2Stratified):  # type: ignore[misc]
        def minimize_core(self) -> None:
            if len(self.core) > _SMALL_CORE:
                super().minimize_core()

    count = len(lineage.tuples)
    variables = np.arange(1, count + 1)
    clauses = clauses_of(lineage, np.append(lineage.roots, 2 * (variables + 1)))
    allowance.spend(_WORK_A_CLAUSE * (len(clauses) + count))
    formula = WCNF()
    formula.nv, formula.hard = clauses.count, [*clauses, [int(clauses.roots[0])]]

    # Taking each variable's best cost off all its states leaves the solver fewer cores to find.
    offsets, members = lineage.tuples.members
    least = np.minimum(costs.present, costs.absent)
    group_least = np.minimum(np.minimum.reduceat(costs.present[members], offsets[:-1]), costs.none)
    least[members] = group_least[lineage.tuples.group[members]]
    avoided = np.concatenate([-variables, variables, clauses.chosen])
    weights = np.concatenate([costs.present - least, costs.absent - least, costs.none - group_least])
    for literal, weight in zip(avoided[weights > 0].tolist(), weights[weights > 0].tolist(), strict=True):
        formula.append([literal], None if weight == np.inf else max(1, round(weight * _UNITS_A_COST)))
    if not formula.soft:  # RC2 needs at least one soft clause.
        formula.append([-clauses.false], 1)

    with MaxSat(formula, solver=SOLVER, blo="full", exhaust=True, minz=True, nohard=True) as solver:
        solver.oracle = _MeteredSolver(solver.oracle, allowance)
        while (model := solver.compute()) is not None:
            world = np.isin(variables, model)
            yield world
            other = -variables[world] if minimal else np.where(world, -variables, variables)
            solver.add_clause(other.tolist() or [clauses.false])
