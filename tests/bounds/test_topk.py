from contextlib import nullcontext
from dataclasses import replace

import numpy as np
import pytest
from hard_lineage import bipartite, small_steps, tangles
from hypothesis import assume, given, settings, strategies as st
from oracle import Model
from strategies import lineage_of, models

import lineagec as lc
from lineagec.frontends.analysis.topk import Selection, top


@settings(max_examples=2 * settings().max_examples)
@given(
    st.one_of(models(answers=6), tangles()),
    st.sampled_from([None, 1, 2, 3]),
    st.sampled_from([None, None, 0, 0.25, 0.5, 1]),
    st.booleans(),
    st.booleans(),
)
def test_the_head_of_the_full_ranking(model, k, above, rank_only, by_bounds):
    assume(model.weight())
    truth = dict(zip(model.answers, model.probabilities(), strict=True))
    expected = [name for name in truth if above is None or truth[name] > above]
    if k is not None or above is None:
        expected = sorted(expected, key=lambda name: (-truth[name], name))[:k]
    with small_steps() if by_bounds else nullcontext():
        result = top(lineage_of(model), k, above=above, rank_only=rank_only, threads=1)
    assert list(result.answers) == expected
    assert list(result.values()) == (["lower", "upper"] if rank_only else ["probability"])
    values = np.array([truth[name] for name in expected], float)
    assert (result.lower <= values + 1e-14).all() and (values - 1e-14 <= result.upper).all()
    assert rank_only or result.exact.all()


@settings(max_examples=settings().max_examples // 2)
@given(tangles(), st.sampled_from([0.01, 0.1]))
def test_with_epsilon_nothing_much_likelier_is_left_out(model, epsilon):
    assume(model.weight())
    truth = dict(zip(model.answers, map(float, model.probabilities()), strict=True))
    with small_steps():
        best, likely = top(lineage_of(model), 1, epsilon=epsilon), top(lineage_of(model), above=0.3, epsilon=epsilon)
    assert truth[best.answers[0]] >= max(truth.values()) - 2 * epsilon
    assert {name for name in truth if truth[name] > 0.3} <= set(likely.answers)
    assert all(truth[name] >= 0.3 - 2 * epsilon for name in likely.answers)
    assert all((result.upper - result.lower <= 2 * epsilon).all() for result in (best, likely))


def test_ties_go_by_name_whatever_the_order_and_the_rounding():
    p = {"a": 0.1, "b": 0.2, "c": 0.3, "d": 0.3, "e": 0.2, "f": 0.1}
    answers = {"x": ("and", "d", "e", "f"), "y": ("and", "a", "b", "c")}
    for ordered in answers, dict(reversed(answers.items())):
        assert list(top(lineage_of(Model(p, ordered)), 1).answers) == ["x"]
    assert not len(top(lineage_of(Model(p, answers)), above=0.006))


def test_probabilities_too_small_for_a_double_are_ranked():
    p = {"a": 1e-300, "b": 1e-200, "c": 1e-250}
    result = top(lineage_of(Model(p, {"x": ("and", "a", "c"), "y": ("and", "a", "b"), "z": False})), above=0, k=3)
    assert list(result.answers) == ["y", "x"]
    assert result.values()["probability"].text().tolist() == ["1e-500", "1e-550"]


def test_hard_answers_are_ranked_without_being_compiled():
    lineage = bipartite([40, 70, 55, 3], 1, (0.05, 0.05, 0.1))
    twice = replace(lineage.take([0, 1, 2, 3, 1]), answers=lc.Names.of("answer", ["a", "z", "b", "c", "y"]))
    result = top(twice, 3, rank_only=True)
    assert list(result.answers) == ["y", "z", "b"]
    assert result.positions.tolist() == [4, 1, 2]
    assert not result.exact.any()
    with pytest.raises(lc.BudgetError, match=r"(?s)q70: from .*rank_only="):
        top(lineage, 1, timeout=0.3)


def test_a_hard_factor_of_all_answers_is_not_worked_out():
    builder = lc.Builder()
    hard = bipartite([60], 1, (0.05, 0.05, 0.1))
    (factor,) = builder.include(hard, hard.roots)
    own = builder.add_tuples(lc.Tuples(lc.Names.of("id", "abcd"), np.array([0.5, 0.5 + 1e-9, 0.1, 0.5])))
    lineage = builder.finish(lc.Names.of("answer", "zyxw"), builder.all_of([[factor, tuple] for tuple in own]))
    result = top(lineage, 3, rank_only=True)
    assert list(result.answers) == ["y", "w", "z"]
    assert (result.upper > 1.01 * result.lower).all()


def test_helpers_condition_and_are_not_ranked():
    lineage = lineage_of(Model({"a": 0.9, "b": 0.2}, {"_seen": "b", "x": "a", "y": "b"}))
    result = top(replace(lineage, helper=np.array([True, False, False])), given="_seen")
    assert list(result.table()) == [("y", 1), ("x", 0.9)]
    assert result.positions.tolist() == [2, 1]


@pytest.mark.parametrize("options", [{"top": 0}, {"top": 1.5}, {"above": 2}, {"delta": 0.1}])
def test_refusals(options):
    with pytest.raises(lc.Error, match=next(iter(options))):
        Selection(**options)
