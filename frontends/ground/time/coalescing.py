"""Merges neighbouring pieces whose lineage is logically equivalent.

Equivalent formulas are equally likely whatever the probabilities, so one evaluation at random ones tells nearly all
the others apart. Only a SAT solver's proof merges a pair.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from lineagec.compiler.compile.pipeline import compile_lineage
from lineagec.compiler.errors import BudgetError
from lineagec.compiler.limits import current
from lineagec.compiler.model.lineage import Lineage
from lineagec.compiler.model.literals import Bools, Column, Ints, as_ints
from lineagec.compiler.model.names import Columns, Names, as_text
from lineagec.compiler.model.tuples import INDEPENDENT
from lineagec.compiler.sat.solver import Solver, clauses_of

from ..clocks import VALID
from ..grounding import Grounding

# The compiler may spend this many steps on a formula before its pairs are left to the SAT solver. The value is an
# estimate.
_WORK_ON_A_FORMULA = 1_000_000
# Logarithms of probabilities that differ by more than this differ by more than rounding. A larger value only sends more
# pairs to the solver.
_APART = 1e-7


def same_fact(columns: Columns) -> Bools:
    """For each piece but the first, whether it belongs to the fact of the piece before it."""
    same = np.ones(max(len(columns[VALID[0]]) - 1, 0), bool)
    for heading, cells in columns.items():
        if heading not in VALID:
            missing = cells != cells
            same &= (cells[1:] == cells[:-1]) | (missing[1:] & missing[:-1])
    return same


def coalesced(grounding: Grounding) -> Grounding:
    columns, lineage = grounding.columns, grounding.lineage
    starts, ends = (columns[heading] for heading in VALID)
    if not len(starts):
        return grounding
    touching = starts[1:] == ends[:-1] if starts.dtype == ends.dtype else as_text(starts[1:]) == as_text(ends[:-1])
    pairs = np.flatnonzero(same_fact(columns) & touching)
    opens = np.ones(len(starts) + 1, bool)
    opens[pairs + 1] = ~_equivalent(lineage, lineage.roots[pairs], lineage.roots[pairs + 1])
    firsts, lasts = np.flatnonzero(opens[:-1]), np.flatnonzero(opens[1:])
    merged = {heading: cells[lasts if heading == VALID[1] else firsts] for heading, cells in columns.items()}
    return replace(grounding, lineage=replace(lineage.take(firsts), answers=Names(merged)), columns=merged)


def _equivalent(lineage: Lineage, left: Ints, right: Ints) -> Bools:
    equal: Bools = left == right
    if equal.all():
        return equal
    literals, places = np.unique(np.concatenate([left, right, left ^ 1, right ^ 1]), return_inverse=True)
    logs = _random_logs(lineage, as_ints(literals))[places].reshape(2, 2, -1)
    with np.errstate(invalid="ignore"):
        undecided = np.flatnonzero(~equal & ~(np.abs(logs[:, 0] - logs[:, 1]) > _APART).any(axis=0))
    # A solver pays for all its clauses on every question, and encoding pays for all the lineage.
    for batch in np.array_split(undecided, 1 + int(np.sqrt(len(undecided))) // 4) if len(undecided) else ():
        with Solver(clauses_of(lineage, np.concatenate([left[batch], right[batch]])), current().budget()) as solver:
            for pair, (one, other) in zip(batch.tolist(), solver.clauses.roots.reshape(2, -1).T.tolist(), strict=True):
                equal[pair] = not (solver.solve([one, -other]) or solver.solve([-one, other]))
    return equal


def _random_logs(lineage: Lineage, literals: Ints) -> Column:
    """The logarithm of each literal's probability at one random point, or NaN where that is hard to find."""
    tuples, logs = lineage.tuples, np.full(len(literals), np.nan)
    probability = np.random.default_rng(0).uniform(0.2, 0.8, len(tuples))
    if len(grouped := np.flatnonzero(tuples.group != INDEPENDENT)):
        probability[grouped] /= np.bincount(tuples.group[grouped])[tuples.group[grouped]]
    tuples, numbers = replace(tuples, probability=probability, complement=None), Names({"n": np.arange(len(literals))})
    try:
        plain = Lineage(tuples, lineage.graph, numbers, literals, np.zeros(len(literals), bool))
        circuit = compile_lineage(plain, work=_WORK_ON_A_FORMULA)
    except BudgetError as error:
        current().check()
        if error.circuit is None:
            return logs
        circuit = error.circuit
    logs[circuit.answers.columns["n"]] = circuit.evaluate().log_probability
    return logs
