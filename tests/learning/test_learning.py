"""Learning from labels, judged by closed forms and by world enumeration."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given, settings, strategies as st
from strategies import lineage_of, models, ordinary

import lineagec as lc
from lineagec.frontends.analysis.learning import learn
from lineagec.frontends.analysis.learning.objectives import Fit
from lineagec.frontends.analysis.learning.optimisers import Lbfgs
from lineagec.frontends.analysis.learning.parameters import chosen_parameters
from lineagec.frontends.analysis.learning.settings import Settings

both_methods = pytest.mark.parametrize("method", ["descent", "lbfgs"])
both_losses = pytest.mark.parametrize("objective", ["mse", "cross-entropy"])


@pytest.fixture
def formulas():
    a, b, c = lc.variables({"a": 0.5, "b": 0.5, "c": 0.7})
    return {"both": a & b, "either": a | b, "only_a": a & ~b, "parity": a ^ b, "other": c, "never": a & ~a}


def true_loss(model, p, labels):
    found = replace(model, p=dict(zip(model.p, p, strict=True))).probabilities()
    return float(np.mean((np.array(found, float) - labels) ** 2))


@both_methods
@both_losses
def test_three_labels_leave_one_solution(formulas, method, objective):
    labels = {"both": 0.1, "either": 0.6, "only_a": 0.1}
    for source in formulas, lc.compile(formulas):
        learned = learn(source, labels, method=method, objective=objective)
        assert learned.to_dict() == pytest.approx({"a": 0.2, "b": 0.5, "c": 0.7}, abs=1e-4)
        assert learned.converged and learned.method == method and not len(learned.unsatisfied)
        assert learned.untouched == ["c"] and learned["c"] == 0.7
        assert (np.diff(learned.history) <= 0).all() and learned.loss < 1e-9


@both_methods
def test_inconsistent_labels_end_at_the_best_compromise(formulas, method):
    learned = learn(formulas, {"a": 0.2, "b": 0.3, "both": 0.9}, method=method)
    a, b = np.meshgrid(*[np.linspace(0, 1, 1001)] * 2)
    losses = ((a - 0.2) ** 2 + (b - 0.3) ** 2 + (a * b - 0.9) ** 2) / 3
    assert learned.converged and learned.loss == pytest.approx(losses.min(), rel=1e-5)
    assert learned.values[:2] == pytest.approx([a.flat[losses.argmin()], b.flat[losses.argmin()]], abs=2e-3)
    assert learned.unsatisfied["answer"].tolist() == ["both", "a", "b"]
    assert "3 of 3 labels are not met" in repr(learned)


@both_methods
@settings(max_examples=25)
@given(models(probability=ordinary), st.data())
def test_no_nearby_point_is_better(method, model, data):
    assume(model.weight())
    labels = np.array([data.draw(ordinary) for _ in model.answers])
    learned = learn(lineage_of(model), labels, method=method, relative_tolerance=1e-9, max_iterations=3000)
    assert learned.loss == pytest.approx(true_loss(model, learned.p, labels), abs=1e-6)
    assert all(sum(map(learned.__getitem__, group)) <= 1 + 1e-12 for group in model.groups)
    if not model.conditions:  # under conditions the best point may be a limit in which they are impossible
        towards = np.array(list(model.p.values()))
        assert true_loss(model, learned.p + (towards - learned.p) / 1000, labels) > learned.loss - 1e-6


@both_losses
@settings(max_examples=20)
@given(models(probability=ordinary))
def test_gradients_match_finite_differences(objective, model):
    assume(model.weight())
    circuit, random = lc.compile(lineage_of(model)), np.random.default_rng(0)
    parameters = chosen_parameters(circuit.tuples, None, None)
    uncertain = np.abs(circuit.probability(parameters.inside(parameters.start)[0]) - 0.5) < 0.499999
    fit = Fit(circuit, random.random(len(uncertain)), random.random(len(uncertain)) * uncertain, objective != "mse")
    loss = Lbfgs([fit], parameters, circuit.tuples.probability, Settings(), None)._loss_and_gradient
    logits = random.normal(size=len(parameters))
    slopes = [(loss(logits + step)[0] - loss(logits - step)[0]) / 2e-6 for step in 1e-6 * np.eye(len(logits))]
    assert loss(logits)[1] == pytest.approx(slopes, abs=1e-6)


def extractions(facts, seed=0):
    """Facts found by two of five patterns each, with a coin of its own for every finding."""
    random, builder = np.random.default_rng(seed), lc.Builder()
    pattern = random.integers(5, size=2 * facts)
    coins = builder.add_tuples(lc.Tuples(lc.Names({"id": np.arange(2 * facts)}), np.full(2 * facts, 0.5)))
    lineage = builder.finish(lc.Names({"fact": np.arange(facts)}), builder.any_of(coins.reshape(-1, 2)))
    return lineage, pattern


@both_methods
def test_shared_parameters_recover_planted_values(method):
    lineage, pattern = extractions(200)
    planted = np.array([0.05, 0.3, 0.5, 0.8, 0.95])
    shared = {f"pattern {k}": np.flatnonzero(pattern == k) for k in range(5)}
    learned = learn(lineage, lc.compile(lineage).probability(planted[pattern]), shared=shared, method=method)
    assert learned.parameters == list(shared)
    assert learned.p == pytest.approx(planted[pattern], abs=1e-3)


def test_many_parts_give_one_result_on_any_number_of_threads():
    lineage, _ = extractions(30_000)
    labels = np.random.default_rng(1).integers(0, 3, 30_000) / 2
    one, three = (learn(lineage, labels, threads=threads) for threads in (1, 3))
    assert one.method == "descent" and one.converged and one.loss < 1e-9
    assert np.array_equal(one.values, three.values) and np.array_equal(one.history, three.history)


def test_one_wide_gate_goes_to_lbfgs():
    coins = lc.variables({f"t{i}": 0.01 for i in range(2000)})
    learned = learn({"any": lc.any_of(coins)}, {"any": 0.3})
    assert learned.method == "lbfgs" and learned.loss < 1e-9


@both_methods
@both_losses
@pytest.mark.parametrize("gate", [lc.any_of, lc.all_of])
def test_a_start_at_which_the_label_has_no_slope(method, objective, gate):
    coins = lc.variables({f"t{i}": 0.5 for i in range(300)})
    assert learn({"q": gate(coins)}, {"q": 0.3}, method=method, objective=objective).loss < 1e-9


@both_methods
def test_exclusive_alternatives_keep_to_the_room_that_fixed_ones_leave(method):
    red, green, blue = lc.one_of({"red": 0.1, "green": 0.1, "blue": 0.2})
    colours = {"r": red, "g": green, "not b": ~blue}
    learned = learn(colours, {"r": 0.7, "g": 0.5}, tuples=["red", "green"], method=method)
    assert learned.p == pytest.approx([0.5, 0.3, 0.2], abs=2e-3) and learned.p.sum() <= 1 + 1e-12
    with pytest.raises(lc.Error, match="exclude each other share 'x'"):
        learn(colours, {"r": 1}, shared={"x": ["red", "blue"]})


@both_methods
def test_weights_and_priors_trade_off(formulas, method):
    table = pd.DataFrame({"Answer": ["other", "other"], "Label": [1, 0], "Weight": [1, 3]})
    assert learn(formulas, table, method=method)["c"] == pytest.approx(0.25, abs=1e-3)
    options = {"method": method, "prior_weight": 0.25}
    assert learn(formulas, {"other": 0.1}, **options)["c"] == pytest.approx(0.25, abs=1e-3)
    learned = learn(formulas, {"other": 0.1}, priors={"c": 0.9}, objective="cross-entropy", **options)
    assert learned["c"] == pytest.approx(0.3, abs=1e-3)


@both_methods
def test_the_logical_objective_finds_a_world_that_meets_all_labels(formulas, method):
    for source in formulas, lc.compile(formulas):
        learned = learn(source, {"either": True, "both": False, "only_a": False}, objective="logical", method=method)
        assert learned.values[:2] == pytest.approx([0, 1], abs=1e-6) and not len(learned.unsatisfied)
    with pytest.raises(lc.ImpossibleError, match="no world"):
        learn(formulas, {"both": 1, "either": 0}, objective="logical")


def test_the_logical_objective_below_the_range_of_a_double():
    lineage, _ = extractions(3000)
    learned = learn(lineage, np.arange(3000) % 2, objective="logical")
    assert learned.history[0] == pytest.approx(-1500 * np.log(0.75 * 0.25)) and learned.loss < 1e-6


@both_methods
@both_losses
def test_edges_saddles_and_impossible_labels(formulas, method, objective):
    options = {"method": method, "objective": objective}
    assert learn(formulas, {"parity": 0.9}, **options).loss < 1e-9
    assert learn(formulas, {"both": 0.9}, start=0, **options).loss < 1e-9
    learned = learn(formulas, {"never": 1, "other": 0}, **options)
    assert learned["c"] < 1e-2 and np.isfinite(learned.loss) and learned.unsatisfied["answer"].tolist() == ["never"]
    assert learn(formulas, {"never": 1}, **options).untouched == ["a", "b", "c"]


@both_methods
def test_stopping_rules_and_restarts(formulas, method):
    labels = {"both": 0.06, "either": 0.44, "only_a": 0.14}
    cut, loose, tight = (
        learn(formulas, labels, method=method, **rule) for rule in ({"max_iterations": 2}, {"tolerance": 1e-4}, {})
    )
    assert not cut.converged and len(cut.history) == 3
    assert loose.converged and tight.loss < loose.loss <= 1e-4 and len(loose.history) < len(tight.history)
    # Parity has two valleys, and the label on `a` makes the one near the start the worse.
    valleys = {"labels": {"parity": 1, "a": 0}, "weights": {"parity": 10}, "start": {"a": 0.95, "b": 0.05}}
    assert learn(formulas, **valleys, method=method).loss > 0.05
    again = [learn(formulas, **valleys, method=method, restarts=6, seed=3) for _ in range(2)]
    assert again[0].loss < 1e-6 and again[0].to_dict() == again[1].to_dict()


def test_labels_from_a_file_and_the_plot(formulas, tmp_path):
    (tmp_path / "labels.csv").write_text("Checked by hand\n\nANSWER;Label\nother;TRUE\n a ;0,25\n")
    learned = learn(formulas, tmp_path / "labels.csv")
    assert learned.values == pytest.approx([0.25, 0.5, 1], abs=1e-4)
    assert learned.plot(tmp_path / "loss.svg").lines[0].get_ydata().tolist() == learned.history.tolist()
    (tmp_path / "labels.csv").write_text("answer,label\nother,1\na,maybe\n")
    with pytest.raises(lc.Error, match="line 3: label is 'maybe'"):
        learn(formulas, tmp_path / "labels.csv")


@pytest.mark.parametrize(
    ("labels", "options", "message"),
    [
        (None, {}, "either labels or examples"),
        ({}, {}, "no labels"),
        ({"bothh": 1}, {}, "no answer 'bothh'; did you mean 'both'"),
        ({"both": 2}, {}, "label of 'both' is 2"),
        ([0.5], {}, "one number for each answer"),
        ({"both": 1}, {"weights": [-1]}, "weight of 'both'"),
        ({"both": 0.5}, {"objective": "logical"}, "labels 0 and 1"),
        ({"both": 1}, {"objective": "l2"}, "objective must be one of"),
        ({"both": 1}, {"rate": 1}, "no option 'rate'"),
        ({"both": 1}, {"restarts": -1}, "restarts must be"),
        ({"both": 1}, {"priors": 0.5}, "need a prior_weight"),
        ({"both": 1}, {"start": {"a": 7}}, "start of 'a' is 7"),
        ({"both": 1}, {"tuples": ["z"]}, "no tuple 'z'"),
        ({"both": 1}, {"shared": {"x": ["a"], "y": ["a"]}}, "another shared"),
    ],
)
def test_wrong_arguments_are_named(formulas, labels, options, message):
    with pytest.raises(lc.Error, match=message):
        learn(formulas, labels, **options)


def test_labels_in_words_and_given_conditions():
    a, b = lc.variables({"a": 0.5, "b": 0.5})
    learned = lc.learn({"q": a}, {"q": 0.5}, given=a | b, tuples="a")
    assert learned["a"] == pytest.approx(1 / 3, abs=1e-4)
    assert lc.learn({"q": a}, {"q": " Yes"}).df()["probability"][0] == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize("method", ["descent", "lbfgs"])
def test_alternatives_that_fill_their_group_converge(method):
    colours = lc.one_of(dict.fromkeys("abc", 0.1))
    for data in (
        {"labels": [0.5, 0.3, 0.2]},
        {"labels": [0.6, 0.4, 0.3]},
        {"examples": [{c: True} for c in "aaaaabbbcc"]},
    ):
        learned = lc.learn(colours, method=method, **data)
        assert learned.converged and learned.values == pytest.approx([0.5, 0.3, 0.2], abs=1e-4)


def test_lbfgs_finishes_where_descent_crawls():
    a, b = lc.variables({"a": 0.5, "b": 0.5})
    task = {"both": a & b, "a": a}, {"both": 0.3, "a": 0.9}
    assert not lc.learn(*task, weights=[1e4, 1], method="descent").converged
    learned = lc.learn(*task, weights=[1e4, 1])
    assert learned.converged and learned.method == "descent, then lbfgs"
    assert learned.values == pytest.approx([0.9, 1 / 3], abs=2e-3)
