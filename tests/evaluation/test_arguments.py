"""The ways to pass probabilities and evidence, and the refusal of wrong ones."""

import numpy as np
import pandas as pd
import pytest
from circuits import Wires

import lineagec as lc
from lineagec.compiler.model.literals import AND, FALSE


@pytest.fixture
def circuit():
    names = lc.Names.of("id", ["a", "b", "red", "green", "<unused>"])
    wires = Wires(lc.Tuples(names, np.array([0.5, 0.2, 0.3, 0.4, 0.9]), np.array([-1, -1, 0, 0, -1], np.int32)))
    a, b, red, _, _ = wires.leaves
    return wires.circuit([wires.gate(AND, a, b), red])


@pytest.mark.parametrize(
    ("p", "expected"),
    [
        (None, [0.1, 0.3]),
        ({}, [0.1, 0.3]),
        ([1, 1, 0, 1, 0], [1, 0]),
        (np.array([0.5, 9, 0.5, 9, 0.25, 9, 0, 9, 0], np.float32)[::2], [0.25, 0.25]),
        ({"b": 1, "red": 0.6}, [0.5, 0.6]),
        ({"a": [0, 0.5, 1], "red": 0.1}, [[0, 0.1], [0.1, 0.1], [0.2, 0.1]]),
        (pd.Series({"red": 0.1, "b": 0.4}), [0.2, 0.1]),
        (pd.Series([1, 1, 0, 1, 0]), [1, 0]),
        (pd.DataFrame({"b": [0.4, 1], "a": [1, 0.25]}), [[0.4, 0.3], [0.25, 0.3]]),
        ([[1, 1, 0, 1, 0]], [[1, 0]]),
        ({"red": 0.6000004}, [0.1, 0.6000004 / 1.0000004]),
    ],
)
def test_probabilities_come_in_many_forms(circuit, p, expected):
    assert circuit.probability(p) == pytest.approx(np.array(expected), rel=1e-12)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"p": [0.5]}, r"shape \(1,\).*5 tuples"),
        ({"p": 0.5}, r"shape \(\)"),
        ({"p": ["x"] * 5}, "must be numbers"),
        ({"p": {"a": [0.1, 0.2], "b": [0.1]}}, "one length"),
        ({"p": {"a": 1.5}}, "'a' has the value 1.5"),
        ({"p": {"a": None}}, "'a' has the value nan"),
        ({"p": {"b": [0.5, 0.5, -0.1]}}, "'b' has the value -0.1 in row 2"),
        ({"p": {"red": 0.7}}, r"\['red', 'green'\] exclude each other.*sum to 1.1"),
        ({"p": {"gren": 0.1}}, "no tuple 'gren'; did you mean 'green'"),
        ({"evidence": {"a": 0.5}}, "True or False, not 0.5"),
        ({"evidence": {"a": "false"}}, "True or False"),
        ({"evidence": ["a"]}, "must be a mapping"),
        ({"evidence": {"red": True, "green": True}}, "impossible.*exclude each other"),
        ({"p": {"a": 0}, "evidence": {"a": True}}, "impossible: 'a' is present"),
        ({"p": {"red": 0.1, "green": 0.9}, "evidence": {"red": False, "green": False}}, "impossible: 'red' is absent"),
        ({"threads": 0}, "at least 1"),
    ],
)
def test_wrong_arguments_are_named(circuit, options, message):
    with pytest.raises(lc.Error, match=message):
        circuit.evaluate(**options)


def test_impossible_conditions_name_their_row():
    wires = Wires(lc.Tuples(lc.Names.of("id", ["a"]), np.array([0.5])))
    with pytest.raises(lc.ImpossibleError, match="in row 2"):
        wires.circuit([FALSE], wires.leaves[0]).probability([[0.5], [1e-300], [0]])


def test_complements_outlive_changes_to_other_tuples():
    wires = Wires(lc.Tuples(lc.Names.of("id", ["a", "b"]), np.array([1, 0.5]), complement=np.array([1e-30, 0.5])))
    circuit = wires.circuit([leaf ^ 1 for leaf in wires.leaves])
    assert circuit.probability({"b": 0.25}).tolist() == [1e-30, 0.75]


def test_a_result_does_not_follow_later_changes_to_its_arguments(circuit):
    p, evidence = np.full((2, 5), 0.25), {"red": True}
    single, batch = circuit.evaluate(p[0]), circuit.evaluate(p, evidence=evidence)
    p[:], evidence["red"] = 0, False
    assert single.vjp([1, 0])[:2].tolist() == [0.25, 0.25]
    assert batch[-1].probability.tolist() == [0.0625, 1]


def test_dependence_and_display(circuit):
    assert circuit.depends_on().tolist() == [0, 1, 2, 3]
    assert circuit.depends_on("q1").tolist() == [2, 3]
    assert circuit.depends_on([]).tolist() == []
    assert repr(circuit) == "<Circuit: 2 answers, 5 tuples, 1 gates, 2 edges>"
    assert repr(circuit.evaluate()) == "answer  probability\nq0      0.1\nq1      0.3"
    with pytest.raises(lc.Error, match=r"evaluation\[row\]"):
        _ = circuit.evaluate({"a": [0.5]}).gradient
