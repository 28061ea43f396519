"""Every method of the compiler, alone and in turns, against the enumeration of worlds."""

import random
from itertools import combinations, product
from unittest.mock import patch

import pytest
from hypothesis import given, strategies as st
from oracle import Model
from strategies import lineage_of, models
from structure import check_structure

import lineagec as lc
from lineagec.compiler.compile import schedule


def check(model, methods=schedule.METHODS):
    with patch.object(schedule, "METHODS", methods):
        circuit = lc.compile(lineage_of(model), threads=1)
    check_structure(circuit, model)
    if model.weight():
        assert circuit.probability().tolist() == pytest.approx(model.probabilities(), rel=1e-12, abs=0)
    return circuit


@st.composite
def joins(draw, groups=True):
    """Disjunctions of conjunctions, as joins give them."""
    model = draw(models(tuples=8, gates=1, groups=groups, conditions=False))
    name = st.sampled_from(list(model.p))
    literal = st.one_of(name, name, name, name.map(lambda n: ("not", n))) if draw(st.booleans()) else name
    term = st.lists(literal, min_size=2, max_size=4).map(lambda parts: ("and", *parts))
    return Model(model.p, {"q": ("or", *draw(st.lists(term, min_size=2, max_size=12)))}, model.groups)


@st.composite
def read_once_terms(draw, names=tuple(f"t{i}" for i in range(7))):
    """The terms of a formula that uses each name once, multiplied out."""
    if len(names) == 1:
        return [names]
    cut = draw(st.integers(1, len(names) - 1))
    left, right = draw(read_once_terms(names[:cut])), draw(read_once_terms(names[cut:]))
    return left + right if draw(st.booleans()) else [a + b for a, b in product(left, right)]


def layered(seed, conditioned):
    """Many answers on one tangled formula, which are compiled together."""
    rng = random.Random(seed)
    names = [f"t{i}" for i in range(7)]
    layer = names[:3]
    answers = {}
    for depth in range(5):
        layer = [
            ("or", ("and", a, rng.choice(names)), ("and", b if rng.random() < 0.7 else ("not", b), rng.choice(names)))
            for a, b in combinations(layer, 2)
        ]
        answers |= {f"q{depth}_{i}": formula for i, formula in enumerate(layer)}
    conditions = [("or", layer[0], ("not", layer[1])), ("or", *names[:4])] if conditioned else []
    return Model(dict.fromkeys(names, 1 / 4), answers, [names[4:]] if seed % 2 else [], conditions)


@pytest.mark.parametrize("methods", [schedule.METHODS, ["obdd"]])
@given(models(tuples=8, gates=14, answers=4))
def test_nested_formulas(methods, model):
    check(model, methods)


@pytest.mark.parametrize("methods", [["elimination"], ["obdd"], ["frontier"]])
@given(joins())
def test_joins(methods, model):
    check(model, methods)


@given(joins(groups=False))
def test_search(model):
    check(model, ["search"])


@pytest.mark.parametrize("methods", [["elimination"], ["obdd"], ["frontier"]])
@pytest.mark.parametrize("conditioned", [False, True])
def test_answers_that_overlap(methods, conditioned):
    for seed in range(4):
        assert set(check(layered(seed, conditioned), methods).notes) - {"width"} == set(methods)


@given(read_once_terms(), st.randoms(use_true_random=False))
def test_read_once_lineage_needs_no_method(terms, rng):
    terms += [(*term, "t0") for term in terms[:2]]  # subsumed, or the same again
    rng.shuffle(terms)
    model = Model({f"t{i}": (i + 1) / 16 for i in range(7)}, {"q": ("or", *(("and", *term) for term in terms))})
    circuit = check(model)
    assert not circuit.notes
    assert len(circuit.graph.arrays()[2]) <= 2 * len(model.p)
