"""Worlds and minimal sets in order of cost, by python-sat's RC2. It needs no circuit, and so no small width."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np
from pysat.examples.rc2 import RC2Stratified
from pysat.formula import WCNF

from lineagec.compiler.model.lineage import Lineage
from lineagec.compiler.model.literals import Bools
from lineagec.compiler.sat.solver import SOLVER, encode, solve_within
from lineagec.kernels.base.budget import Budget

from .costs import Costs

_UNITS_A_COST = 2**44  # RC2 subtracts weights, which is exact only for integers


class _Interruptible(RC2Stratified):  # type: ignore[misc]
    def __init__(self, formula: WCNF, budget: Budget) -> None:
        super().__init__(formula, solver=SOLVER, blo="full", exhaust=True, minz=True, nohard=True)
        self._budget, self._may_give_up = budget, False

    def minimize_core(self) -> None:
        self._may_give_up = True
        super().minimize_core()
        self._may_give_up = False

    def _call_oracle(self, assumptions: Sequence[int] = (), expect_interrupt: bool = False) -> bool | None:
        if not self._may_give_up:
            return solve_within(self.oracle, assumptions, self._budget)
        self._budget.check()
        outcome: bool | None = self.oracle.solve_limited(assumptions, expect_interrupt=True)
        return outcome


def cheapest(lineage: Lineage, costs: Costs, minimal: bool, budget: Budget) -> Iterator[Bools]:
    """The worlds of the lineage's one answer; with `minimal`, only those that have no other within them."""
    count = len(lineage.tuples)
    variables = np.arange(1, count + 1)
    clauses = encode(lineage.tuples, lineage.graph, np.append(lineage.roots, 2 * (variables + 1)))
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
    if not formula.soft:  # RC2 needs one
        formula.append([-clauses.false], 1)

    with _Interruptible(formula, budget) as solver:
        while (model := solver.compute()) is not None:
            world = np.isin(variables, model)
            yield world
            other = -variables[world] if minimal else np.where(world, -variables, variables)
            solver.add_clause(other.tolist() or [clauses.false])
