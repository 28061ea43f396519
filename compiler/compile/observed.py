"""Puts constants in place of the tuples that the conditions fix, so that these no longer tie answers to each other."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from lineagec.compiler.model.lineage import Lineage
from lineagec.compiler.model.literals import FALSE, FIRST_LEAF, TRUE, as_ints
from lineagec.compiler.model.tuples import INDEPENDENT
from lineagec.kernels.analyse.polarity import substitute
from lineagec.kernels.base.graph import Graph
from lineagec.kernels.base.overlap import conjuncts

_MANY_OBSERVED = 32  # Fewer add little to each answer, and do not repay a pass over the lineage. It is an estimate.


def without_observed_tuples(lineage: Lineage) -> Lineage:
    """Lineage that means the same wherever the conditions hold. The observations themselves stay conditions."""
    graph, tuples = lineage.graph, lineage.tuples
    conditions = conjuncts(graph, as_ints(lineage.conditions))
    observed = (conditions >= 2 * FIRST_LEAF) & (conditions < 2 * graph.first_gate)
    if tuples.group_count:
        observed[observed] = tuples.group[(conditions[observed] >> 1) - FIRST_LEAF] == INDEPENDENT
    if observed.sum() < _MANY_OBSERVED:
        return lineage
    leaves, simpler = np.arange(2 * graph.first_gate, dtype=np.int32), Graph(graph.first_gate)
    leaves[conditions[observed]], leaves[conditions[observed] ^ 1] = TRUE, FALSE
    images = substitute(simpler, graph, as_ints(np.append(lineage.roots, conditions[~observed])), leaves)
    roots, others = np.split(images, [len(lineage.roots)])
    return replace(lineage, graph=simpler, roots=roots, conditions=as_ints(np.append(conditions[observed], others)))
