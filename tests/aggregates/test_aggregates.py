from collections import Counter
from dataclasses import replace
from fractions import Fraction
from math import comb

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from oracle import holds
from strategies import lineage_of, models

import lineagec as lc
from lineagec.frontends.analysis.aggregates import aggregate, expected_sum
from lineagec.frontends.analysis.histograms import histogram

FUNCTIONS = {"count": len, "sum": sum, "min": lambda v: min(v, default=None), "max": lambda v: max(v, default=None)}


def table(p, group=(), **columns):
    """Lineage with one answer for each row."""
    builder = lc.Builder()
    names = lc.Names({"row": np.arange(len(p))})
    rows = builder.add_tuples(lc.Tuples(names, np.array(p, float), np.array(group, np.int32)))
    return builder.finish(lc.Names({k: np.array(v) for k, v in columns.items()}) if columns else names, rows)


@settings(max_examples=2 * settings().max_examples)
@given(models(answers=6), st.sampled_from(list(FUNCTIONS)), st.data())
def test_distributions_equal_enumeration(model, function, data):
    keys = [data.draw(st.sampled_from("aab")) for _ in model.answers]
    values = [data.draw(st.sampled_from([-7, -1, 0, 1, 1, 2, 4, 10**12])) for _ in model.answers]
    lineage = replace(lineage_of(model), answers=lc.Names({"key": np.array(keys), "value": np.array(values)}))
    of = None if function == "count" else "value"
    if not model.weight():
        with pytest.raises(lc.ImpossibleError):
            aggregate(lineage, function, of, by="key", per_answer=True)
        return

    result, means = (
        aggregate(lineage, function, of, by="key", per_answer=True),
        dict(expected_sum(lineage, "value", by="key", per_answer=True)),
    )
    assert list(result.groups) == sorted(set(keys))
    for key in result.groups:
        rows = [(f, v) for f, k, v in zip(model.answers.values(), keys, values, strict=True) if k == key]
        truth = Counter()
        for world, weight in model.worlds.items():
            truth[FUNCTIONS[function]([v for f, v in rows if holds(f, world)])] += weight / model.weight()
        found = result[key]
        assert found.missing[0] == pytest.approx(float(truth.pop(None, 0)), rel=1e-12, abs=0)
        assert found.values.tolist() == sorted(+truth)
        np.testing.assert_allclose(found.probabilities, [float(truth[v]) for v in sorted(+truth)], rtol=1e-12)
        assert means[key] == pytest.approx(float(sum(model.probability(f) * v for f, v in rows)), abs=1e-3)


def test_far_tails_keep_their_digits():
    result = aggregate(table([0.25] * 2000))
    for count in 0, 10, 500, 900, 1200:
        truth = Fraction(comb(2000, count) * 3 ** (2000 - count), 4**2000)
        assert result.probabilities[count] == pytest.approx(float(truth), rel=1e-11, abs=0)
    tail = Fraction(sum(comb(2000, count) * 3 ** (2000 - count) for count in range(1001, 2001)), 4**2000)
    assert result.above(1000)[0] == pytest.approx(float(tail), rel=1e-11, abs=0)


@pytest.mark.parametrize("values", [[3, -6, 9] * 40, list(range(-20, 60)), [1000 * 3**i for i in range(9)] * 2])
def test_large_sums_equal_one_row_at_a_time(values):
    truth = {0: 1.0}
    for value in values:
        truth, before = Counter(), truth
        for total, weight in before.items():
            truth[total] += 0.7 * weight
            truth[total + value] += 0.3 * weight
    result = aggregate(table([0.3] * len(values)), "sum", values)
    assert result.values.tolist() == sorted(truth)
    np.testing.assert_allclose(result.probabilities, [truth[total] for total in sorted(truth)], rtol=1e-11)


def test_shared_tuples_under_evidence_too_unlikely_for_a_double():
    builder = lc.Builder()
    rare = builder.add_tuples(lc.Tuples(lc.Names.of("id", "uvw"), np.full(3, 1e-200)))
    a, b, c = builder.add_tuples(lc.Tuples(lc.Names.of("id", "abc"), np.full(3, 0.5)))
    roots = builder.all_of([[a, b, rare[0]], [a, c, rare[1]]])
    lineage = builder.finish(lc.Names.of("answer", "xy"), roots, builder.all_of([rare]))
    np.testing.assert_allclose(aggregate(lineage).probabilities, [5 / 8, 2 / 8, 1 / 8])


def test_the_alternatives_of_a_large_group():
    result = aggregate(table([2.0**-12] * 4096, group=[0] * 4096), "max", "row")
    assert (result.probabilities == 2.0**-12).all() and result.missing[0] == 0


def test_statistics():
    lineage = table([0.5, 0.5, 0.0, 1.0], shop=["10", "10", "9", "100"], price=["1.5", "2.5", "7", "3"])
    best = aggregate(lineage, "MAX", "Price", by="shop")
    assert list(best.groups) == ["9", "10", "100"]
    np.testing.assert_allclose(best.missing, [1, 0.25, 0])
    np.testing.assert_allclose(best.expectation(), [np.nan, 6.5 / 3, 3])
    np.testing.assert_allclose(best.variance(), [np.nan, 2 / 9, 0])
    np.testing.assert_allclose(best.above(1.5), [0, 0.5, 1])
    np.testing.assert_allclose(best.below(2.5), [0, 0.25, 0])
    assert [best[10].quantile(q)[0] for q in (0, 1 / 3, 0.34, 1)] == [1.5, 1.5, 2.5, 2.5]
    assert list(best.df().columns) == ["shop", "max", "probability"]
    assert histogram(best, 9).error == 0


def test_extremes_of_dates_and_text():
    days = np.array(["2020-03-01", "2019-01-01"], "M8[D]")
    lineage = table([0.5, 0.25], day=days, name=["b", "a"])
    assert aggregate(lineage, "min", "day").above("2020-01-01")[0] == 0.375
    assert list(aggregate(lineage, "max", "name").table()) == [("a", 0.125), ("b", 0.5)]


def test_no_answers():
    assert list(aggregate(table([])).table()) == [(0, 1.0)]
    assert len(aggregate(table([]), "min", "row", by="row").summary()) == 0


@pytest.mark.parametrize("groups", [1, 3, 30])
def test_pictures(groups, tmp_path):
    result = aggregate(table([0.5] * 90, key=[f"${i % groups}$" for i in range(90)]), by="key")
    ax = result.plot(tmp_path / "count.svg")
    assert len(ax.lines) == (groups if groups < 30 else 1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("median", "x"), "choose from"),
        (("sum",), "needs `of`"),
        (("sum", "y"), "no column 'y'; they have 'x'"),
        (("sum", "x"), "'two', which is not a number"),
        (("sum", [2**62, 1]), "larger unit"),
        (("min", [1, np.nan]), "missing"),
        (("max", [1]), "each of the 2 answers"),
    ],
)
def test_refusals(arguments, message):
    with pytest.raises(lc.Error, match=message):
        aggregate(table([0.5, 0.5], x=["1", "two"]), *arguments)


def test_a_sum_with_too_many_values_keeps_its_budget():
    with pytest.raises(lc.BudgetError, match="out of memory"):
        aggregate(table([0.5] * 38), "sum", [3**i for i in range(38)], memory="10MB").table()
