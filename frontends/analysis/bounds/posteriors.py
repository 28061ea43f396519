"""First intervals under conditions, from the posteriors of the tuples.

One pass over the compiled conditions gives them all, and tuples in different components stay independent. That rules
out most answers of a join over correlated rows, each of which would cost as much to compile as its conditions.
"""

from __future__ import annotations

import numpy as np

from lineagec.compiler.evaluate.circuit import Circuit
from lineagec.compiler.model.lineage import Lineage
from lineagec.compiler.model.literals import Floats, as_ints, tuple_literals
from lineagec.kernels.base.overlap import Overlap, conjuncts
from lineagec.kernels.bounds.intervals import intervals

_SLACK = 1e-10  # A posterior is computed as a difference, so its rounding error is absolute and not relative.


def posterior_intervals(lineage: Lineage, conditions: Circuit) -> tuple[Floats, Floats]:
    """(lower, upper) for each answer. `conditions` is any circuit of the lineage."""
    graph, leaves = lineage.graph, tuple_literals(np.arange(len(lineage.tuples)))
    linked = as_ints(np.append(leaves, conjuncts(graph, as_ints(lineage.conditions))))
    homes = Overlap(graph, as_ints(lineage.tuples.group), linked).labels[: len(leaves)]
    lower, upper = intervals(graph, conditions.evaluate().posterior, homes, _SLACK)
    return lower[lineage.roots], upper[lineage.roots]
