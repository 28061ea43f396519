"""Finds the conditions that contradict each other."""

from __future__ import annotations

import numpy as np

from lineagec.compiler.model.lineage import Lineage
from lineagec.compiler.model.literals import FALSE, Ints, as_ints
from lineagec.compiler.model.weights import own_chances
from lineagec.kernels.base.budget import Budget

from .solver import Cnf, Solver, clauses_of


def minimal_clash(lineage: Lineage, budget: Budget | None = None) -> Ints:
    """Positions of conditions that no world of positive probability meets, though it would with any one left out.

    The result is empty if they can all hold.
    """
    literals = lineage.conditions
    if (literals == FALSE).any():
        return as_ints([np.argmax(literals == FALSE)])
    clauses = clauses_of(lineage, literals)
    with Solver(clauses, budget) as solver:
        for unit in _forced(clauses).tolist():
            solver.add([unit])
        if solver.solve(clauses.roots):
            return as_ints([])
        suspects, needed = sorted(set(solver.core())), []
        while suspects:
            suspect = suspects.pop()
            if solver.solve(suspects):
                needed.append(suspect)
                solver.add([suspect])
            else:
                suspects = sorted(set(solver.core()).intersection(suspects))
    variables, first = np.unique(clauses.roots, return_index=True)
    return as_ints(np.sort(first[np.isin(variables, needed)]))


def _forced(clauses: Cnf) -> Ints:
    """The signed variables that hold in every world of positive probability."""
    present, absent, none = own_chances(clauses.tuples)
    variables = np.arange(1, len(present) + 1)
    return as_ints(np.concatenate([-variables[present == 0], variables[absent == 0], clauses.chosen[none == 0]]))
