"""Networks whose tables are large enough to be contracted as arrays, against the list of their assignments."""

from collections import Counter
from itertools import islice

import numpy as np
import pytest
from nets import marginals, network_of, possible_evidence, weights

import lineagec as lc


def dense_tables(seed, sizes, scopes):
    """For an odd seed the tables have zeros and equal entries, so assignments tie."""
    rng, tables = np.random.default_rng(seed), []
    for scope in scopes:
        table = rng.random([sizes[variable] for variable in scope])
        if seed % 2:
            table = np.floor(3 * table / table.max(axis=-1, keepdims=True))
        tables.append((tuple(f"v{i}" for i in scope), table / table.sum(axis=-1, keepdims=True)))
    return tables, {f"v{i}": [f"s{state}" for state in range(size)] for i, size in enumerate(sizes)}


@pytest.mark.parametrize("seed", range(8))
def test_assignments_in_order_and_samples(seed):
    tables, states = dense_tables(seed, [3, 4, 3, 2, 4, 2], [[0], [0, 1], [1, 0, 2], [3], [2, 1, 4], [5]])
    network, evidence = network_of(tables, states, seed < 4), possible_evidence(tables, states, seed) or {"v5": "s0"}
    assert lc.compile(network.given(evidence).assignments()[0]).notes["contraction"]
    expected = {chosen: weight for chosen, weight in weights(tables, states, evidence).items() if weight}
    found = list(islice(lc.explanations(network, given=evidence, method="circuit"), 100))
    listed = [tuple(each.to_dict().values()) for each in found]
    assert len(set(listed)) == len(listed)
    assert [expected[chosen] for chosen in listed] == pytest.approx(sorted(expected.values(), reverse=True)[:100])
    assert [each.probability for each in found] == pytest.approx([expected[chosen] for chosen in listed])

    count, total = 4000, sum(expected.values())
    draws = lc.sample(network, count, given=evidence, seed=seed)
    seen = Counter(zip(*(draws[variable].tolist() for variable in states), strict=True))
    assert set(seen) <= set(expected)
    for chosen, weight in expected.items():
        assert abs(seen[chosen] - count * weight / total) < 3 + 5 * (count * weight / total) ** 0.5


def test_one_table_of_a_binary_variable_with_many_parents():
    tables, states = dense_tables(0, [2] * 9, [*([i] for i in range(8)), range(9)])
    circuit = lc.compile(network_of(tables, states, bayesian=True), given={"v8": "s1"})
    assert circuit.notes["contraction"]
    assert circuit.probability() == pytest.approx(marginals(tables, states, {"v8": "s1"}))
