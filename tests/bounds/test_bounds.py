from itertools import pairwise

import numpy as np
import pytest
from hard_lineage import bipartite, small_steps, tangles
from hypothesis import assume, given, settings, strategies as st
from strategies import extreme, lineage_of, models

import lineagec as lc
from lineagec.compiler.compile.pipeline import compile_lineage
from lineagec.frontends.analysis.bounds import BoundsError, bounds, with_bounds
from lineagec.frontends.analysis.bounds.posteriors import posterior_intervals


def contain(result, truth):
    slack = np.where(result.exact, 1e-13 * truth + 1e-320, 0)
    return ((result.lower - slack <= truth) & (truth <= result.upper + slack)).all()


@settings(max_examples=2 * settings().max_examples)
@given(st.one_of(models(gates=12), tangles(), tangles(extreme)), st.sampled_from([None, None, 1e-9]))
def test_bounds_hold_at_every_step_and_only_tighten(model, delta):
    steps = []
    with small_steps(600):
        if not model.weight():
            with pytest.raises(lc.ImpossibleError):
                bounds(lineage_of(model), 0.5, delta=delta)
            return
        assert bounds(lineage_of(model), delta=delta, watch=steps.append, threads=1).exact.all()
    truth = np.array(model.probabilities(), float)
    assert all(contain(step, truth) for step in steps)
    for before, after in pairwise(steps):
        assert ((before.lower <= after.lower) & (after.upper <= before.upper) | before.exact | after.exact).all()


@pytest.mark.parametrize("p", [(0.1, 0.3, 0.2), (0.9, 0.01, 0.5), (1e-6, 1e-3, 1e-9)])
def test_bounds_hold_on_formulas_large_enough_to_deepen(p):
    lineage, steps = bipartite([19, 12], 1, p), []
    with small_steps(200_000):
        bounds(lineage, 0.02, relative=True, watch=steps.append)
    assert not steps[-1].exact[0]
    assert all(contain(step, np.array([complete(19, *p), complete(12, *p)])) for step in steps)


@pytest.mark.parametrize("seed", range(12))
def test_bounds_hold_on_nested_formulas_beyond_enumeration(seed):
    random, builder = np.random.default_rng(seed), lc.Builder()
    group = np.where(np.arange(30) < 9 * (seed % 2), np.arange(30) // 3, -1).astype(np.int32)
    rows = builder.add_tuples(lc.Tuples(lc.Names({"row": np.arange(30)}), random.random(30) / 3, group))

    def some(pool, *shape):
        return random.choice(pool, shape) ^ (random.random(shape) < 0.04 * (seed % 3))

    pool = np.append(rows, builder.any_of(some(rows, 6, 2)))
    formulas = builder.any_of(builder.all_of(some(pool, 60, 3)).reshape(2, 30))
    lineage = builder.finish(lc.Names.of("answer", "q"), formulas[:1], (formulas[1:] ^ seed // 4 % 2)[: seed // 2 % 2])
    truth, steps = compile_lineage(lineage).probability(), []
    with small_steps(30_000):
        bounds(lineage, watch=steps.append)
    assert len(steps) > 2 and all(contain(step, truth) for step in steps)


def signed_clauses(seed, count, clauses, coin, grouped):
    """Clauses of two literals and a coin. The literals have either sign, or are alternatives in groups of three."""
    random, builder = np.random.default_rng(seed), lc.Builder()
    group = np.arange(count, dtype=np.int32) // 3 if grouped else np.full(count, -1, np.int32)
    chances = random.choice([0, 0.01, 0.2, 1 / 3] + [0.9, 1] * (not grouped), count)
    rows = builder.add_tuples(lc.Tuples(lc.Names({"row": np.arange(count)}), chances, group))
    coins = builder.add_tuples(lc.Tuples(lc.Names({"row": count + np.arange(clauses)}), random.random(clauses) * coin))
    pairs = random.choice(rows, (clauses, 2)) ^ (random.random((clauses, 2)) < 0.5 * (not grouped))
    return builder.finish(lc.Names.of("answer", "q"), builder.any_of([builder.all_of(np.column_stack([pairs, coins]))]))


@pytest.mark.parametrize("grouped", [False, True])
@pytest.mark.parametrize("seed", range(9))
def test_bounds_hold_where_literals_exclude_each_other(seed, grouped):
    lineage, steps = signed_clauses(seed, 15, 60, [1, 0.2, 1e-9][seed % 3], grouped), []
    with small_steps(20_000):
        bounds(lineage, watch=steps.append)
    assert all(contain(step, compile_lineage(lineage).probability()) for step in steps)


@pytest.mark.parametrize("grouped", [False, True])
def test_bounds_close_where_literals_exclude_each_other(grouped):
    lineage = signed_clauses(0, 300, 3000, 0.005, grouped)
    certain, sampled = bounds(lineage, 1e-4), bounds(lineage, 0.005, delta=1e-9)
    assert not certain.exact[0] and sampled.lower[0] <= certain.upper[0] and certain.lower[0] <= sampled.upper[0]


def complete(n, r, s, t):
    """The probability of R(x), S(x, y), T(y) on a complete graph, by the numbers of rows of R and T that hold."""
    from scipy.stats import binom

    k = np.arange(n + 1)
    return binom.pmf(k, n, r) @ -np.expm1(np.outer(k, k) * np.log1p(-s)) @ binom.pmf(k, n, t)


@pytest.mark.parametrize(
    ("epsilon", "relative", "delta"), [(0.05, False, None), (0.01, False, 1e-6), (0.02, True, 1e-6)]
)
def test_lineage_too_hard_to_compile(epsilon, relative, delta):
    p = 0.05, 0.05, 0.1
    result = bounds(bipartite([50], 1, p), epsilon, relative=relative, delta=delta)
    assert contain(result, complete(50, *p))
    assert 0 < result.upper - result.lower <= 2 * epsilon * (result.lower if relative else 1)
    with pytest.raises(lc.Error, match="only bounds"):
        _ = result.probability


def test_a_seed_fixes_the_result_on_any_number_of_threads():
    lineage = bipartite([40, 45, 50], 1, (0.1, 0.05, 0.1))
    runs = [
        bounds(lineage, 0.01, delta=0.01, seed=seed, threads=n).lower.tolist() for seed, n in [(1, 1), (1, 2), (2, 1)]
    ]
    assert runs[0] == runs[1] != runs[2]


def test_out_of_budget():
    lineage = bipartite([60, 2], 1, (0.1, 0.05, 0.1))
    assert contain(bounds(lineage, timeout=0.05), np.array([complete(n, 0.1, 0.05, 0.1) for n in (60, 2)]))
    with pytest.raises(BoundsError, match=r"(?s)memory ran out with 1 of 2 .*q60: from .*delta=") as caught:
        bounds(lineage, 1e-9, memory="2MB")
    assert list(caught.value.unfinished) == ["q60"]
    assert caught.value.bounds.exact.tolist() == [False, True]


def test_an_exact_run_that_fails_gives_bounds_and_options():
    lineage = bipartite([60, 2], 1, (0.1, 0.05, 0.1))
    with pytest.raises(lc.BudgetError) as caught:
        compile_lineage(lineage, work=100_000)
    error = with_bounds(caught.value, lineage)
    low, high = map(float, str(error).splitlines()[2].split()[2::2])
    assert low <= complete(60, 0.1, 0.05, 0.1) <= high
    assert all(option in str(error) for option in ("epsilon=", "delta=", "top=", "rank_only=", "above="))
    assert list(error.circuit.answers) == ["q2"]


@pytest.mark.parametrize(
    "options",
    [{"epsilon": -1}, {"epsilon": float("nan")}, {"relative": True}, {"delta": 1}, {"delta": 0}, {"seed": -1}],
)
def test_refusals(options):
    with pytest.raises(lc.Error, match=next(iter(options))):
        bounds(bipartite([2], 1, (0.5, 0.5, 0.5)), **options)


@given(models(answers=4))
def test_intervals_from_posteriors_hold(model):
    assume(model.weight())
    lineage = lineage_of(model)
    lower, upper = posterior_intervals(lineage, lc.compile(lineage.take([])))
    truth = np.array(model.probabilities(), float)
    assert (lower <= truth).all() and (truth <= upper).all()


def unblocked(count, degree, chance, seed=0, flipped=0.0, grouped=False):
    """The lineage of r(X), \\+ (s(X, Y), t(Y)) on a random graph, with some of the literals of t flipped."""
    random, builder = np.random.default_rng(seed), lc.Builder()
    chances = np.append(random.random(count * (degree + 1)) / 2 + 0.2, random.random(count) / 3 + 0.5 * (not grouped))
    chances[:count] = chance
    group = np.full(len(chances), -1, np.int32)
    group[-count:] = np.arange(count) // 3 if grouped else -1
    rows = builder.add_tuples(lc.Tuples(lc.Names({"row": np.arange(len(chances))}), chances, group))
    r, s, t = np.split(rows, [count, len(rows) - count])
    blocks = builder.all_of(np.column_stack([s, random.choice(t, len(s)) ^ (random.random(len(s)) < flipped)]))
    derivations = builder.all_of(np.column_stack([r, builder.any_of(blocks.reshape(count, degree)) ^ 1]))
    return builder.finish(lc.Names.of("answer", "q"), builder.any_of([derivations]))


@pytest.mark.parametrize("seed", range(12))
def test_bounds_hold_under_a_negated_subquery(seed):
    lineage, steps = unblocked(14, 4, (0.01, 0.3, 0.9)[seed % 3], seed, 0.1 * (seed % 2), seed > 7), []
    with small_steps(3_000):
        bounds(lineage, 0.01, relative=True, watch=steps.append)
    assert all(contain(step, compile_lineage(lineage).probability()) for step in steps)


def test_bounds_close_under_a_negated_subquery():
    result = bounds(unblocked(1_000, 5, 0.002), 0.01, timeout=60)
    assert result.upper - result.lower <= 0.02
