"""Weighted CNF, on which strengthening, clause learning and the search in machine words take part."""

import random
from itertools import product
from unittest.mock import patch

import numpy as np
import pytest

import lineagec as lc
from lineagec.compiler.compile import schedule

INPUTS = 11


def encoded_circuit(rng, gates, constraints):
    """Clauses that define each further variable from three earlier ones, and the values of all in every world."""
    values = [None, *np.array(list(product([False, True], repeat=INPUTS))).T]
    clauses = []
    for gate in range(INPUTS + 1, INPUTS + gates + 1):
        parents, value = rng.sample(range(1, gate), 3), np.zeros(1 << INPUTS, bool)
        used = rng.choice([1, 2, 2, 3, 3])  # The clauses hide that a gate may copy a parent or be constant.
        table = {row: rng.random() < 0.5 for row in product([False, True], repeat=used)}
        for row in product([False, True], repeat=3):
            clauses.append(
                [-p if v else p for p, v in zip(parents, row, strict=True)] + [gate if table[row[:used]] else -gate]
            )
            value |= table[row[:used]] & np.all([values[p] == v for p, v in zip(parents, row, strict=True)], axis=0)
        values.append(value)
    for _ in range(constraints):
        clauses.append([v * rng.choice([1, -1]) for v in rng.sample(range(1, len(values)), 3)])
    return clauses, np.array(values[1:])


@pytest.mark.parametrize(
    ("methods", "gates"),
    [(schedule.METHODS, 50), (schedule.METHODS, 200), (["search"], 30), (["search"], 200), (["elimination"], 40)],
)
def test_probabilities_and_gradients(methods, gates, seeds=range(6)):
    for seed in seeds:
        rng = random.Random(seed)
        clauses, values = encoded_circuit(rng, gates, rng.choice([0, gates // 10, gates // 4, gates]))
        p = np.array([rng.uniform(0.2, 0.8) for _ in values])
        holds = np.all([np.any([values[abs(v) - 1] == (v > 0) for v in clause], axis=0) for clause in clauses], axis=0)
        factors = np.where(values, p[:, None], 1 - p[:, None])
        weights = holds * factors.prod(axis=0)

        builder = lc.Builder()
        leaves = builder.add_tuples(lc.Tuples(lc.Names({"id": np.arange(len(p))}), p))
        gates_of = [builder.any_of([[leaves[abs(v) - 1] ^ (v < 0) for v in clause]])[0] for clause in clauses]
        with patch.object(schedule, "METHODS", methods):
            circuit = lc.compile(builder.finish(lc.Names.of("answer", ["q"]), builder.all_of([gates_of])), threads=1)
        assert circuit.probability()[0] == pytest.approx(weights.sum(), rel=1e-10, abs=0), seed
        slopes = (np.where(values, 1, -1) * weights / factors).sum(axis=1)
        assert circuit.evaluate().vjp() == pytest.approx(slopes, rel=1e-8, abs=1e-10 * weights.sum()), seed
