from collections import Counter
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import assume, given, settings, strategies as st
from oracle import holds
from strategies import lineage_of, models
from test_aggregates import table

import lineagec as lc
from lineagec.compiler.model.steps import Comparisons, Totals
from lineagec.frontends.analysis import aggregates
from lineagec.frontends.analysis.aggregates import estimates, functions
from lineagec.frontends.analysis.aggregates.moments import _quadrature

FUNCTIONS = {
    "sum": sum,
    "avg": lambda values: sum(values) / len(values) if values else None,
    "min": lambda values: min(values, default=None),
    "max": lambda values: max(values, default=None),
}


@st.composite
def cases(draw):
    """Lineage, a function, a value for each answer, and the true distribution."""
    model, function = draw(models(answers=5)), draw(st.sampled_from(list(FUNCTIONS)))
    assume(model.weight() > 0.02)
    values = [Fraction(draw(st.sampled_from(["-7.25", "0", "0.1", "0.2", "3", "19.99"]))) for _ in model.answers]
    truth = Counter()
    for world, weight in model.worlds.items():
        held = [value for formula, value in zip(model.answers.values(), values, strict=True) if holds(formula, world)]
        truth[FUNCTIONS[function](held)] += weight / model.weight()
    return lineage_of(model), function, np.array(values, float), +truth


def moments_of(truth):
    if not (some := sum(p for value, p in truth.items() if value is not None)):
        return np.nan, np.nan
    mean = sum(value * p for value, p in truth.items() if value is not None) / some
    return float(mean), float(sum((value - mean) ** 2 * p for value, p in truth.items() if value is not None) / some)


@given(cases())
def test_real_values_equal_enumeration(case):
    lineage, function, values, truth = case
    result = lc.aggregate(lineage, function, values)
    direct = aggregates.mean_and_variance(lineage, np.zeros(len(values), np.int32), 1, function, values)
    for found in (result.expectation(), result.variance()), direct:
        np.testing.assert_allclose(np.ravel(found), moments_of(truth), rtol=1e-9, atol=1e-10)
    assert result.missing[0] == pytest.approx(float(truth.pop(None, 0)))
    assert result.values.tolist() == [float(value) for value in sorted(truth)]
    np.testing.assert_allclose(result.probabilities, [float(truth[value]) for value in sorted(truth)], rtol=1e-12)


@settings(max_examples=settings().max_examples // 3)
@given(cases(), st.booleans())
def test_samples_keep_their_guarantee(case, variance):
    lineage, function, values, truth = case
    group = np.zeros(len(values), np.int32)
    found = estimates.sampled_outcomes(lineage, group, 1, function, values, 0.05, 1e-6, 0)
    for cut in -8.005, 0.005, 0.155, 5.005:
        wanted = sum(p for value, p in truth.items() if value is not None and value < cut)
        assert found.probabilities[found.values < cut].sum() == pytest.approx(float(wanted), abs=0.05)
    assume(truth[None] < 0.9)
    _, lower, upper = aggregates.sampled_moments(
        lineage, [], group, 1, function, values[:, None], 0.05, False, 1e-6, 0, variance
    )
    assert lower.item() - 1e-9 <= moments_of(truth)[variance] <= upper.item() + 1e-9


def test_sampled_comparisons_of_aggregates():
    lineage = table([0.5, 0.3, 0.8, 0.5, 0.5])
    a, b, c, above, greatest = lineage.roots
    ints = lambda *values: np.array(values, np.int32)  # noqa: E731
    steps = [
        Totals("sum", ints(0, 2, 3), ints(a, b, c), np.array([1.0, 2, 2])),
        Totals("max", ints(0, 2), ints(1, 1), np.ones(2), ints(0, 1)),
        Comparisons(ints(above), ints(0), None, 1, 0, np.array([1.0]), True),
        Comparisons(ints(greatest), ints(1), ints(2), 1, -1, np.zeros(1), False),
    ]
    found = aggregates.sampled_probabilities(lineage, steps, 0.02, False, 1e-6, 0)
    truth = [0.5, 0.3, 0.8, 0.3, 0.8 * 0.85]
    assert (found.lower <= truth).all() and (truth <= found.upper).all() and (found.upper - found.lower <= 0.04).all()
    with lc.limited(threads=1):
        assert aggregates.sampled_probabilities(lineage, steps, 0.02, False, 1e-6, 0).lower.tolist() == [*found.lower]


def test_only_what_is_hard_is_sampled_and_it_says_so(monkeypatch):
    x = lc.variables({f"x{i}": 0.5 for i in range(40)})
    picks = np.random.default_rng(0).integers(40, size=(60, 3))
    rows = [lc.all_of(x[i] for i in pick) for pick in picks]
    assert lc.aggregate(rows[:3], epsilon=0.05, delta=0.01).exact
    monkeypatch.setattr(functions, "WORK_BEFORE_SAMPLING", 1000)
    result = lc.aggregate(rows, epsilon=0.05, delta=0.01)
    assert (
        not result.exact and "epsilon" in repr(result) and list(result.table().columns) == ["count", "lower", "upper"]
    )
    assert result.expectation()[0] == pytest.approx(lc.compile(rows).probability().sum(), abs=0.5)


def test_rare_conditions_are_refused_unless_they_do_not_matter():
    lineage = table([1e-9, 0.5])
    given_first = replace(lineage, conditions=lineage.roots[:1])
    assert aggregates.sampled_probabilities(given_first.take([1]), [], 0.1, False, 0.01, 0).lower[0] > 0.3
    with pytest.raises(lc.Error, match="held in 0 of"):
        aggregates.sampled_probabilities(given_first, [], 0.1, False, 0.01, 0)


def test_the_spread_of_many_prices_needs_no_distribution():
    random = np.random.default_rng(0)
    p, prices = random.random(12_000), 1e9 + random.random(12_000)
    result = lc.aggregate(table(p), "sum", prices)
    assert result.variance()[0] == pytest.approx((prices**2 * p * (1 - p)).sum(), rel=1e-12)
    assert "median" not in repr(result)
    with pytest.raises(lc.Error, match="at most 6 decimals"):
        result.quantile(0.5)


def test_averages_of_merged_rows():
    p, values = np.array([0.2, 0.2, 0.9, 1, 0]), np.array([1.0, 4, -2, 5, 9])
    merged = np.array([0.2, 0.9, 1, 0]), np.array([[2.0], [1], [1], [1]]), np.array([[5.0], [-2], [5], [9]])
    found = aggregates.independent_average(np.array([0, 0, 1, 2], np.int32), 3, *merged)
    np.testing.assert_allclose(
        found[:, 0], lc.aggregate(table(p, g=[0, 0, 0, 1, 2]), "avg", values, by="g").expectation()
    )


@pytest.mark.parametrize("most", [1, 7, 10**4, 10**9])
def test_the_quadrature_gives_reciprocals(most):
    t, weight = np.array(list(_quadrature(most))).T
    counts = np.geomspace(1, most, 50)
    terms = weight * np.exp(-t * counts[:, None])
    np.testing.assert_allclose([terms.sum(axis=1) * counts, terms @ t * counts**2], 1, rtol=1e-12)
