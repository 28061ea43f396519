"""A circuit read as plain lineage."""

from __future__ import annotations

import numpy as np

from lineagec.compiler.model.lineage import Lineage
from lineagec.compiler.model.literals import TRUE, as_ints
from lineagec.kernels.base.budget import Budget
from lineagec.kernels.exchange.unfold import LINEAGE, unfold

from .circuit import Circuit


def as_lineage(circuit: Circuit, budget: Budget | None = None) -> Lineage:
    """Lineage with the same answers and conditions, in which each node says where the circuit's is true."""
    literals = as_ints(np.append(circuit.roots, [circuit.condition]))
    graph, roots = unfold(circuit.graph, literals, *circuit.tuples.members, LINEAGE, 0, budget or Budget())
    conditions = roots[-1:][roots[-1:] != TRUE]
    return Lineage(circuit.tuples, graph, circuit.answers, roots[:-1], np.zeros(len(roots) - 1, bool), conditions)
