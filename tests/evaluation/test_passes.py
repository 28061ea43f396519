"""Every result of the evaluator against world enumeration."""

from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from unittest.mock import patch

import numpy as np
import pytest
from circuits import circuits
from hypothesis import assume, given, strategies as st
from strategies import evidence_for, extreme
from structure import check_structure

import lineagec as lc
from lineagec.compiler.evaluate import stages


def exactly(scaled):
    return [Fraction(m) * Fraction(2) ** int(e) for m, e in zip(*scaled.parts(), strict=True)]


def assert_relatively_close(scaled, expected):
    for found, truth in zip(exactly(scaled), expected, strict=True):
        assert abs(found - truth) <= abs(truth) / 10**11


def floats(values):
    return pytest.approx(np.array(values, float), abs=1e-9)


@given(circuits(), st.data())
def test_probabilities_gradients_and_posteriors(case, data):
    circuit, model = case
    check_structure(circuit, model)
    evidence = data.draw(evidence_for(model))
    model = model.given(evidence)
    if not model.weight():
        with pytest.raises(lc.ImpossibleError, match="impossible"):
            circuit.evaluate(evidence=evidence)
        return
    result, gradients = circuit.evaluate(evidence=evidence), np.array(model.gradients(), float)
    weights = np.arange(2.0, 2 + len(circuit.answers))
    assert result.probability == floats(model.probabilities())
    assert result.posterior == floats(model.posteriors())
    assert result.condition_probability == floats(model.weight())
    assert result.gradient.toarray() == floats(gradients)
    assert result.scaled_gradient.value == floats(result.gradient.data)
    assert result.vjp(weights) == floats(weights @ gradients)
    assert result.log_condition_gradient == floats([slope / model.weight() for slope in model.weight_gradient()])
    assert result.vjp(weights * result.probability, log=True) == floats(weights * (result.probability > 0) @ gradients)
    assert set(np.flatnonzero(abs(gradients).sum(axis=0))) <= set(circuit.depends_on())


@given(circuits(extreme), st.data())
def test_relative_accuracy_in_both_tails_and_below_doubles(case, data):
    circuit, model = case
    evidence = data.draw(evidence_for(model))
    model = model.given(evidence)
    assume(model.weight())
    result = circuit.evaluate(evidence=evidence)
    assert_relatively_close(result.scaled_probability, model.probabilities())
    assert_relatively_close(result.scaled_posterior, model.posteriors())
    assert_relatively_close(result.scaled_condition_probability[None], [model.weight()])
    assert result.posterior == pytest.approx(np.array(model.posteriors(), float), rel=1e-11, abs=1e-320)


@given(circuits(), st.integers(0, 9), st.data())
def test_a_batch_agrees_with_its_rows(case, count, data):
    circuit, model = case
    evidence = data.draw(evidence_for(model))
    assume(model.given(evidence).weight())
    batch = circuit.tuples.probability * np.random.default_rng(count).choice([1, 0.5, 1e-200], (count, len(model.p)))
    result = circuit.evaluate(batch, evidence=evidence)
    weights = np.random.default_rng(count).normal(size=result.probability.shape)
    assert result.probability.shape == (count, len(circuit.answers))
    for i, p in enumerate(batch):
        row = circuit.evaluate(p, evidence=evidence)
        assert result.log_probability[i] == pytest.approx(row.log_probability)
        assert result.posterior[i] == pytest.approx(row.posterior, rel=1e-9, abs=0)
        assert result.vjp(weights)[i] == pytest.approx(
            row.vjp(weights[i]), abs=1e-9 / row.condition_probability.clip(1e-300)
        )
        assert result[i].gradient.toarray() == floats(row.gradient.toarray())


@given(circuits(), st.lists(st.integers(-8, 8), min_size=7, max_size=7))
def test_weighted_counts_take_any_real_weights(case, quarters):
    circuit, model = case
    assume(not model.conditions)
    model = replace(model, p={name: quarter / 4 for name, quarter in zip(model.p, quarters, strict=False)})
    tuples = replace(circuit.tuples, probability=np.array(list(model.p.values())), scale=(-3.0, 5000))
    result, scale = replace(circuit, tuples=tuples).evaluate(), -3 * 2**5000
    assert exactly(result.scaled_probability) == [scale * weight for weight in model.probabilities()]
    entries, matrix, gradients = exactly(result.scaled_gradient), result.gradient.tocoo(), model.gradients()
    assert entries == [scale * gradients[row][column] for row, column in zip(matrix.row, matrix.col, strict=True)]


@given(circuits(extreme), st.integers(1, 6), st.integers(1, 4))
def test_threads_that_share_one_pass_change_nothing(case, edges_a_block, last_stage):
    circuit, model = case
    assume(model.weight())
    expected = replace(circuit).evaluate().log_probability
    small = {"STEPS_WORTH_A_THREAD": 1, "_EDGES_A_BLOCK": edges_a_block, "_LAST_STAGE": last_stage, "_GATES_A_RUN": 0}
    with patch.multiple(stages, **small), suppress(lc.ImpossibleError):
        circuit.evaluate(np.full(len(model.p), 0.1), threads=3)  # leaves other values in the evaluator's memory
    with patch.multiple(stages, **small):
        assert circuit.evaluate(threads=3).log_probability.tolist() == expected.tolist()
