"""Groups that are complete, and keys that become groups, against the enumeration of worlds."""

import random
from dataclasses import replace
from itertools import combinations
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from oracle import Model
from strategies import lineage_of, models

import lineagec as lc
from lineagec.compiler.compile import pipeline, schedule


def with_shortcuts(lineage):
    """Compile as if no lineage were easy."""
    with patch.multiple(pipeline, _EASY_WORK=1, _EASY_WORK_PER_NODE=0):
        return lc.compile(lineage, threads=1)


def filled(model):
    """The same formulas, where every group sums to 1."""
    p = dict(model.p)
    for group in model.groups:
        p |= dict(zip(group, [0.5 ** min(i + 1, len(group) - 1) for i in range(len(group))], strict=True))
    return replace(model, p=p)


@pytest.mark.parametrize("methods", [["elimination"], ["obdd"], ["frontier"]])
@given(models(tuples=7, gates=10, answers=3).map(filled))
def test_complete_groups(methods, model):
    if model.weight():
        with patch.object(schedule, "METHODS", methods):
            circuits = lc.compile(lineage_of(model).with_complete_groups()), with_shortcuts(lineage_of(model))
        for circuit in circuits:
            assert circuit.probability().tolist() == pytest.approx(model.probabilities(), rel=1e-12, abs=0)


def colouring(size=5, colours=4):
    cells = [[f"{i}={k}" for k in range(colours)] for i in range(size)]
    near = [(x, y) for x, y in combinations(range(size), 2) if y - x < 3]
    clashes = [("and", *pair) for x, y in near for pair in zip(cells[x], cells[y], strict=True)]
    p = {name: 1 / colours for cell in cells for name in cell}
    return lineage_of(Model(p, {"proper": ("not", ("or", *clashes))}, cells))


def test_a_declared_group_refuses_a_remainder_and_an_inferred_one_compiles_again():
    lineage = colouring()
    plain, inferred = replace(lc.compile(lineage)), with_shortcuts(lineage)
    declared = lc.compile(lineage.with_complete_groups())
    assert len(declared.graph) == len(inferred.form.graph) < len(plain.graph)
    assert declared.probability() == inferred.probability() == pytest.approx(4 * 3 * 2**3 / 4**5)
    assert inferred.probability({"0=0": 0.125}) == pytest.approx(plain.probability({"0=0": 0.125}))
    assert inferred.evaluate().vjp() == pytest.approx(plain.evaluate().vjp())
    with pytest.raises(lc.Error, match=r"exactly one of the tuples .* sum to 0\.875"):
        declared.probability({"0=0": 0.125})
    with pytest.raises(lc.Error, match="'a' is in no exclusive group"):
        lineage_of(Model({"a": 0.5}, {"q": "a"})).with_complete_groups("a")


def test_the_gradient_in_a_complete_group_is_that_of_its_shares():
    lineage = colouring(4, 3).with_complete_groups(["0=0", "2=1"])
    circuit, p = lc.compile(lineage), np.random.default_rng(0).dirichlet(np.ones(3), 4)

    def value(weights):
        shares = np.where(lineage.tuples.complete[:, None], weights / weights.sum(axis=1, keepdims=True), weights)
        return circuit.probability(shares.ravel())[0]

    steps = 1e-7 * np.eye(12).reshape(12, 4, 3)
    expected = [(value(p) - value(p - step)) / 1e-7 for step in steps]
    assert circuit.evaluate(p.ravel()).vjp() == pytest.approx(expected, abs=1e-5)
    assert circuit.evaluate(p.ravel()).gradient.toarray()[0] == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("seed", range(12))
def test_keys_become_groups(seed):
    rng = random.Random(seed)
    a, b, c = [f"a{i}" for i in range(4)], [f"b{i}" for i in range(3)], ["c0", "c1"]
    conditions = [("not", ("and", a[i], ("or", *a[:i]))) for i in range(1, 4)]
    conditions += [("not", ("and", *pair)) for pair in list(combinations(b, 2))[seed % 3 == 0 :]]
    joins = [("or", *(("and", *map(rng.choice, (a, b, c))) for _ in range(3))) for _ in range(3)]
    conditions += [("or", a[0], b[1], c[0])] * (seed % 2)
    p = {name: rng.randint(1, 7) / 16 for name in a + b + c}
    model = Model(p, {"a": a[1], **{f"q{i}": join for i, join in enumerate(joins)}}, [c] * (seed > 5), conditions)
    circuit, plain = with_shortcuts(lineage_of(model)), lc.compile(lineage_of(model))
    assert len(circuit.form.keys.members) == (4 if seed % 3 == 0 else 7)
    assert circuit.probability().tolist() == pytest.approx(model.probabilities(), rel=1e-12, abs=0)
    assert circuit.evaluate().condition_probability == pytest.approx(float(model.weight()), rel=1e-12)
    for changes, evidence in ({"a0": [0.5, 1e-9]}, None), ({"a2": 1.0}, None), (None, {"a1": False, "c0": True}):
        found, expected = circuit.evaluate(changes, evidence=evidence), plain.evaluate(changes, evidence=evidence)
        for result in "probability", "posterior", "condition_probability", "log_condition_gradient":
            assert getattr(found, result) == pytest.approx(getattr(expected, result), rel=1e-9)


@pytest.mark.parametrize("seed", range(30))
def test_keys_with_rivals_in_other_keys(seed):
    rng, names = random.Random(seed), [f"t{i}" for i in range(10)]
    rng.shuffle(names)
    pairs = [*combinations(names[:4], 2), *combinations(names[3:7], 2), *(rng.sample(names, 2) for _ in range(6))]
    conditions = [("not", ("and", *pair)) for pair in pairs]
    conditions.append(("not", ("and", ("or", *rng.sample(names, 2)), ("or", *rng.sample(names, 2)))))
    model = Model({name: rng.randint(1, 7) / 8 for name in sorted(names)}, {n: n for n in names}, [], conditions)
    circuit = with_shortcuts(lineage_of(model))
    assert circuit.form.keys is not None
    assert circuit.probability().tolist() == pytest.approx(model.probabilities(), rel=1e-12, abs=0)
    assert circuit.evaluate().condition_probability == pytest.approx(float(model.weight()), rel=1e-12)


def test_formulas_declare_a_group_complete():
    (a, b), (c, _) = lc.one_of({"a": 0.25, "b": 0.75}, complete=True), lc.one_of({"c": 0.5, "d": 0.5})
    circuit = lc.compile({"q": a & c | b})
    assert circuit.probability({"a": 0.5, "b": 0.5, "c": 0.25}) == pytest.approx([0.625])
    with pytest.raises(lc.Error, match="exactly one of the tuples"):
        circuit.probability({"a": 0.125})
    with pytest.raises(lc.Error, match=r"exactly one of \[a, b\] holds, but .* 0.75"):
        lc.one_of({"a": 0.25, "b": 0.5}, complete=True)


def test_a_full_table_of_rules_needs_little_memory():
    """Ordering its gates once began with a step that took a gigabyte, which no budget could stop."""
    parents = lc.variables({f"a{i}": 0.5 for i in range(10)})
    rows = lc.variables({f"row {row}": row / 1024 for row in range(1024)})
    bodies = (lc.all_of(a if row >> i & 1 else ~a for i, a in enumerate(parents)) for row in range(1024))
    circuit = lc.compile(lc.any_of(map(lc.all_of, zip(rows, bodies, strict=True))), memory="200MB")
    assert circuit.probability() == pytest.approx([1023 / 2048])
