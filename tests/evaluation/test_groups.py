"""Groups that sum to 1, by rounding or by declaration."""

from dataclasses import replace

import numpy as np
import pytest

import lineagec as lc
from lineagec.compiler.model.tuples import Role


def softmax(size, dtype):
    weights = np.exp(np.random.default_rng(size).normal(size=(40, size)).astype(np.promote_types(dtype, np.float32)))
    return (weights / weights.sum(axis=1, keepdims=True)).astype(dtype)


def none_of(probabilities):
    return lc.compile(~lc.any_of(lc.one_of(dict(enumerate(probabilities)))))


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
@pytest.mark.parametrize("size", [2, 10, 300])
def test_rounding_leaves_nothing_over(size, dtype):
    rows, circuit = softmax(size, dtype), none_of(np.zeros(size))
    assert not circuit.probability(rows).any()
    assert not circuit.probability(dict(enumerate(rows.T))).any()
    assert none_of(rows[0]).probability() == [0]
    tuples = lc.Tuples(circuit.variables, rows[1], circuit.tuples.group)
    assert replace(circuit, tuples=tuples).probability() == [0]


def test_a_remainder_above_the_rounding_stays():
    circuit = none_of([0, 0])
    assert circuit.probability(np.array([0.5, 0.5 - 2**-15], np.float32)) == [2**-15]
    assert circuit.probability([0.5, 0.5 - 2**-40]) == [2**-40]


def test_a_complete_group_refuses_a_remainder_and_files_keep_it(tmp_path):
    circuit = none_of([0.5, 0.5])
    role = np.array([Role.FACTOR, Role.FACT], np.uint8)
    replace(circuit, tuples=replace(circuit.tuples, role=role, complete=np.array([True]))).save(tmp_path / "q.lcc")
    loaded = lc.load(tmp_path / "q.lcc")
    assert loaded.tuples.have(Role.FACTOR).tolist() == [True, False]
    assert loaded.probability([0.333333, 0.6666665]) == [0]
    with pytest.raises(lc.Error, match=r"exactly one of .* sum to 0.9 in row 1"):
        loaded.probability([[0.5, 0.5], [0.5, 0.4]])


def test_a_stated_remainder_holds_for_its_own_probabilities_only(tmp_path):
    circuit = none_of([0.7, 0.3])
    replace(circuit, tuples=replace(circuit.tuples, remainder=np.array([1e-25]))).save(tmp_path / "q.lcc")
    assert lc.load(tmp_path / "q.lcc").probability([[0.7, 0.3], [0.5, 0.5]]).tolist() == [[1e-25], [0]]
