"""The circuit of a mixture model, whose shape is known and so needs no search."""

import numpy as np

from lineagec.compiler.evaluate.circuit import Circuit
from lineagec.compiler.model.literals import FIRST_LEAF, PRODUCT, SUM, UNDEFINED, Bools, Floats, as_ints, tuple_literals
from lineagec.compiler.model.names import Names
from lineagec.compiler.model.tuples import Tuples
from lineagec.kernels.base.graph import graph_from_arrays


def mixture(answers: Names, hit: Floats, available: Bools) -> Circuit:
    """One component is chosen at random. Answer i is that it hits row i, given that it is available for that row.

    Both matrices are [rows, components]. The tuples are the components, which exclude each other, and then the hits.
    """
    count = hit.shape[1]
    group = as_ints(np.append(np.zeros(count), np.full(hit.size, -1)))
    tuples = Tuples(Names({"id": np.arange(len(group))}), np.append(np.full(count, 1 / count), hit), group)
    leaves = tuple_literals(np.arange(len(tuples)))
    chosen, hits = np.where(available, leaves[:count], UNDEFINED), leaves[count:].reshape(hit.shape)
    first = FIRST_LEAF + len(tuples) + 1
    products = 2 * (first + np.arange(hit.size)).reshape(hit.shape)
    kinds = np.repeat(np.array([PRODUCT, SUM], np.uint8), [hit.size, 2 * len(hit)])
    offsets = np.append([0], np.cumsum(np.where(kinds == PRODUCT, 2, count)))
    inputs = np.concatenate([np.stack([chosen, hits], axis=-1), products, chosen], axis=None)
    sums = as_ints(2 * (first + hit.size + np.arange(2 * len(hit))))
    graph = graph_from_arrays(first, kinds, as_ints(offsets), as_ints(inputs))
    return Circuit(tuples, graph, answers, sums[: len(hit)], sums[len(hit) :])
