"""From lineage through the compiler to every result."""

import numpy as np
import pytest
from hypothesis import assume, given, strategies as st
from strategies import evidence_for, extreme, lineage_of, models
from structure import check_structure
from test_passes import assert_relatively_close, floats

import lineagec as lc


@given(models(tuples=7, gates=12), st.data())
def test_compiled_circuits_are_sound_and_agree_with_enumeration(model, data):
    evidence = data.draw(evidence_for(model))
    seen = model.given(evidence)
    if not seen.weight():
        with pytest.raises(lc.ImpossibleError):
            lc.compile(lineage_of(model)).evaluate(evidence=evidence)
        return
    circuit = lc.compile(lineage_of(model))
    check_structure(circuit, model)
    result = circuit.evaluate(evidence=evidence)
    assert result.probability == floats(seen.probabilities())
    assert result.posterior == floats(seen.posteriors())
    assert result.gradient.toarray() == floats(np.array(seen.gradients(), float))


@given(models(gates=12, probability=extreme))
def test_compiled_circuits_keep_relative_accuracy(model):
    assume(model.weight())
    result = lc.compile(lineage_of(model)).evaluate()
    assert_relatively_close(result.scaled_probability, model.probabilities())
    assert_relatively_close(result.scaled_posterior, model.posteriors())
