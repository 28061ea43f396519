"""Each pair of eleven features, against the worlds of a small database. Seven shape the case and four the question."""

import io
from contextlib import nullcontext
from functools import partial
from itertools import combinations, islice, product
from math import log

import numpy as np
import pandas as pd
import pytest
from bounds.hard_lineage import small_steps
from pair_cases import places, solvable_case

import lineagec as lc
from lineagec.cli import main
from lineagec.frontends.query.pruning import candidates, search

PROGRAMS = "time", "recursion", "constraints", "factors"
FRONT_ENDS = "sql", "network", "prolog"
QUESTIONS = "learning", "top-k", "bounds", "explanation"
SEEDS = range(2)


@pytest.fixture(autouse=True)
def small_data_is_treated_as_large(monkeypatch):
    monkeypatch.setattr(search, "WORTHWHILE_ROWS", 0)
    monkeypatch.setattr(search, "FIRST_BATCH", 1)
    monkeypatch.setattr(candidates, "_SHARE_TO_BOUND", np.inf)
    with small_steps(60):
        yield


def check_values(case, columns):
    found = np.zeros_like(truth := case.probabilities())
    for place, p in zip(places(columns), columns["probability"], strict=True):
        found[place] += float(p)
    assert found == pytest.approx(truth)


def true_values(case, answers):
    """Which must be the same throughout each answer's piece."""
    pieces = [case.probabilities()[place] for place in places(answers.plain())]
    assert all(np.ptp(piece) < 1e-12 for piece in pieces)
    return np.array([piece[0] for piece in pieces])


def check_chosen(case, answers, bar, count=None):
    """All that is likelier than the bar is there, and nothing less likely."""
    left = case.probabilities()
    for place in places(answers.plain()):
        left[place] = 0
    assert left.max() <= bar + 1e-9
    assert all(true_values(case, answers) >= bar - 1e-9)
    assert count is None or len(answers) == count or (len(answers) < count and not left.any())


def check_intervals(truth, lower, upper, width=1):
    assert all((lower - 1e-12 <= truth) & (truth <= upper + 1e-12) & (upper - lower <= width + 1e-12))


def top(case, db):
    best = db.query(case.goal, top=2)
    assert best.probability == pytest.approx(sorted(true_values(case, best), reverse=True))
    check_chosen(case, best, best.probability[-1], 2)
    likely = db.query(case.goal, above=(bar := 0.9 * best.probability[-1]))
    assert likely.probability == pytest.approx(true_values(case, likely))
    check_chosen(case, likely, bar)
    if case.timed:
        then = db.query(case.goal, sometime=(1, 3), top=1).probability
        assert max(then, default=0) == pytest.approx(case.probabilities(holds=case.holds[..., 2:4].any(2)).max())
    return best


def bounds(case, db):
    answers, steps = db.query(case.goal, epsilon=0.1), []
    check_intervals(truth := true_values(case, answers), answers["lower"], answers["upper"], 0.2)
    check_chosen(case, answers, 0)
    lc.bounds(answers.lineage, 0.01, relative=True, delta=case.rng.choice([None, 1e-9]), watch=steps.append)
    for step in steps:
        check_intervals(truth, step.lower, step.upper)
    return answers


def top_by_bounds(case, db):
    best = db.query(case.goal, top=2, rank_only=True)
    check_intervals(truth := true_values(case, best), best["lower"], best["upper"])
    assert truth == pytest.approx(sorted(truth, reverse=True))
    check_chosen(case, best, truth[-1], 2)
    rough = db.query(case.goal, top=2, epsilon=0.05)
    check_intervals(near := true_values(case, rough), rough["lower"], rough["upper"], 0.1)
    assert all(near >= truth - 0.2)
    return best


def learning(case):
    """From other probabilities than those behind the labels. The case and the database end with the learned ones."""
    truth, asked = case.probabilities(), list(product(range(3), [0, 2, 5] if case.timed else [0]))
    case.p = case.p * 0.6 + 0.1
    db = case.database()
    if case.rng.random() < 0.5:
        db.query(case.goal)  # its circuit is kept
    learned = db.learn({case.atom(*place): truth[place] for place in asked}, tables=["edge", "mark"], restarts=2)
    case.p = np.array([learned.to_dict().get(name, p) for name, p in zip(case.names, case.p, strict=True)])
    fitted = case.probabilities()
    assert learned.labels["probability"] == pytest.approx([fitted[place] for place in asked], abs=1e-9)
    assert learned.loss == pytest.approx(np.mean([(fitted - truth)[place] ** 2 for place in asked]), abs=1e-9)
    assert learned.loss < 1e-4
    return db


def claims_of(case, explanation):
    """The worlds that extend an explanation."""
    return (case.worlds[:, [*map(case.names.index, explanation["fact"])]] == explanation["holds"]).all(axis=1)


def values_of(case, attribution):
    values = dict(zip(attribution["fact"], attribution["value"], strict=True))
    return [values.get(name, 0) for name in case.names]


def check_explanations(case, explain, explanations, holds):
    """`holds` says in which worlds the answer does."""
    up, down = ([case.probabilities(case.p + step, holds) for step in size * np.eye(7)] for size in (1e-6, -1e-6))
    assert values_of(case, explain(by="influence")) == pytest.approx(np.subtract(up, down) / 2e-6, rel=1e-4, abs=1e-6)
    if case.network:  # The other explanations speak of its states too, which these worlds sum over.
        return

    weights, worlds = case.weights(), case.worlds
    ranked = [(weights * holds)[claims_of(case, each)].max() for each in islice(explanations(), 3)]
    assert ranked[0] == pytest.approx((weights * holds).max())
    assert all(np.diff(ranked) < 1e-12)

    possible = case.weights(np.full(7, 0.25)) > 0
    hypotheses = np.array([*product([0, 1, 2], repeat=7)], np.int8)[:, None]  # 2 makes no claim
    extensions = ((hypotheses == worlds) | (hypotheses == 2)).all(axis=2)
    forcing = ~(extensions & possible & ~holds).any(axis=1)
    found = claims_of(case, explain(by="hypothesis"))
    assert holds[found & possible].all()
    assert weights[found].sum() == pytest.approx((extensions[forcing] @ weights).max())

    winning = worlds[holds & possible]
    minimal = [world for world in winning if (winning <= world).all(axis=1).sum() == 1]
    chosen = np.isin(case.names, explain(by="derivation").present)
    assert any((chosen == each).all() for each in minimal)
    assert case.p[chosen].prod() == pytest.approx(max(case.p[each].prod() for each in minimal))


def explain_goal(case, db):
    place = np.unravel_index(case.probabilities().argmax(), case.holds.shape[1:])
    goal = case.atom(*place)
    check_explanations(case, partial(db.explain, goal), partial(db.explanations, goal), case.holds[:, *place])


def explain_answer(case, answers):
    row = int(true_values(case, answers).argmax())
    (x, piece), asked = places(answers.plain())[row], (answers.lineage, answers.lineage.answers[row])
    check_explanations(
        case, partial(lc.explain, *asked), partial(lc.explanations, *asked), case.holds[:, x, piece.start]
    )


def check(features, seed):
    print(case := solvable_case(set(features) - set(QUESTIONS), seed))
    db = learning(case) if "learning" in features else case.database()
    ask = ASKING.get(("top-k" in features, "bounds" in features))
    if ask and "explanation" in features:
        explain_answer(case, ask(case, db))
    elif ask:
        ask(case, db)
    elif "explanation" in features and "sql" in features:
        explain_answer(case, db.query(case.goal))
    elif "explanation" in features:
        explain_goal(case, db)
    else:
        check_values(case, db.query(case.goal).plain())
        assert db.log_partition() == pytest.approx(log(case.weights().sum()))


ASKING = {(True, False): top, (False, True): bounds, (True, True): top_by_bounds}


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("pair", [*combinations(PROGRAMS + FRONT_ENDS + QUESTIONS, 2)], ids=" and ".join)
def test_pair(pair, seed):
    refused = pair in [("time", "prolog"), ("factors", "prolog"), ("sql", "prolog")]
    with pytest.raises(lc.Error, match=r"cannot be used .* needs Prolog") if refused else nullcontext():
        check(pair, seed)


@pytest.mark.parametrize("questions", [(), *zip(QUESTIONS), QUESTIONS], ids=" and ".join)
def test_all_that_a_program_can_have(questions):
    check(PROGRAMS + questions, 0)


def test_learning_and_explaining_need_exact_values():
    db = solvable_case(set(), 0).database()
    with pytest.raises(lc.Error, match="learning has no option 'epsilon'"):
        db.learn({"g(a)": 1}, tables=["edge"], epsilon=0.1)
    with pytest.raises(lc.Error, match="epsilon"):
        db.explain("g(a)", epsilon=0.1)


def test_a_rule_of_a_temporal_recursion_is_learned_from_examples():
    db = lc.Database()
    db.add_rules("0.5::e(a, b)@[0, 4). e(b, a)@[2, 6). g(b)@[1, 9). t(_)::g(X) :- e(X, Y), g(Y).")
    db.learn(examples=[{"g(a)@1": True, "g(a)@3": True}, *[{"g(a)@throughout[1, 4)": False}] * 7])
    assert db.query("g(a)", coalesce=True).probability == pytest.approx([1 / 8], abs=1e-4)


def test_the_command_line_with_all_that_a_program_can_have(tmp_path, capsys):
    case, data, program = solvable_case(set(PROGRAMS), 1), tmp_path / "data", tmp_path / "rules.pl"
    data.mkdir()
    program.write_text(case.text)
    for name, columns in case.tables().items():
        pd.DataFrame(columns).to_csv(data / f"{name}.csv", index=False)

    def run(command, *options):
        assert main([command, str(program), "--data", str(data), *options]) == 0
        return pd.read_csv(io.StringIO(capsys.readouterr().out), dtype={"valid_from": str, "valid_to": str})

    truth = case.probabilities()
    check_values(case, run("run", "--query", "g(X)"))
    best = run("run", "--query", "g(X)", "--top", "1", "--rank-only")
    assert truth[places(best)[0]] == pytest.approx(truth.max())
    check_intervals(truth.max(), best["lower"], best["upper"])

    goal = case.atom(*(place := np.unravel_index(truth.argmax(), truth.shape)))
    weights = case.weights() * case.holds[:, *place]
    world = run("explain", "--query", goal, "--by", "database")
    assert weights[claims_of(case, {heading: world[heading].to_numpy() for heading in world})].max() == weights.max()

    (labels := tmp_path / "labels.csv").write_text(f"answer,label\n{goal},{truth.max() - 0.05}\n")
    learned = run("learn", "--labels", str(labels), "--table", "edge", "--table", "mark")
    case.p[[*map(case.names.index, learned["fact"])]] = learned["probability"]
    assert case.probabilities()[place] == pytest.approx(truth.max() - 0.05, abs=1e-3)
