import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

import lineagec as lc
from lineagec.frontends.query.pruning import candidates, search, shared_factor

PROGRAMS = {
    "hierarchical": "q(X) :- a(X), e(X, Y), b(Y), f(Y, _).",
    "no list": "q(X) :- e(X, Y), f(Y, _).",
    "union": "q(X) :- a(X), e(X, _). q(X) :- f(X, Y), b(Y), Y > 3.",
    "repeats": "q(X) :- e(X, Y), e(X, Z), b(Y), b(Z).",
    "constants": "q(X) :- a(X), e(X, 1). q(X) :- e(X, 1), e(X, 2). q(3) :- b(_).",
    "negation": "q(X) :- a(X), e(X, Y), \\+ b(Y), \\+ f(X, _).",
    "coins": "0.7::q(X) :- e(X, Y), b(Y). \\+q(X) :- f(X, 1).",
    "choices": "q(X) :- a(X), colour(X, _). q(X) :- colour(X, C), b(C).",
    "right recursion": "p(X, Y) :- short(X, Y). p(X, Y) :- short(X, Z), p(Z, Y). q(Y) :- p(_, Y).",
    "left recursion": "q(X) :- a(X), b(X). q(Y) :- q(X), short(X, Y).",
    "denial": "q(X) :- a(X), e(X, _). :- a(X), b(X).",
    "positive evidence": "q(X) :- a(X), e(X, _). :- between(0, 9, X), \\+ a(X).",
    "common factor": "q(X) :- a(X), e(X, _), busy. busy :- b(X), f(X, Y), b(Y), X < 9.",
    "common, but not independent": "q(X) :- a(X), e(X, _), b(Y), a(Y).",
    "impossible factor": "q(X) :- a(X), b(Y), \\+ b(Y).",
}
SIZE = 60


@pytest.fixture(autouse=True)
def small_data_is_pruned(monkeypatch):
    monkeypatch.setattr(search, "WORTHWHILE_ROWS", 0)
    monkeypatch.setattr(search, "FIRST_BATCH", 1)
    monkeypatch.setattr(search, "_GROWTH", 3)
    monkeypatch.setattr(candidates, "_SHARE_TO_BOUND", np.inf)
    monkeypatch.setattr(shared_factor, "WITNESSES", (2, 8))


def database(seed=0, levels=None):
    """Rows repeat, and with `levels` so do probabilities."""
    rng, db = np.random.default_rng(seed), lc.Database()

    def chances(count):
        return rng.choice(levels, count) if levels else rng.random(count) ** 2

    for name in "ab":
        db.add_table(name, {"x": np.r_[:SIZE, :5], "p": chances(SIZE + 5)})
    for name in "ef":
        db.add_table(name, {"x": rng.integers(0, SIZE, 100), "y": rng.integers(0, 12, 100), "p": chances(100)})
    start = rng.integers(0, SIZE, 70)
    db.add_table("short", {"x": start, "y": start // 4 * 4 + rng.integers(0, 4, 70), "p": chances(70)})
    items = np.arange(2 * SIZE) // 2
    db.add_table("colour", {"x": items, "c": np.arange(2 * SIZE) % 2, "p": chances(2 * SIZE) / 2, "one_of": items})
    return db


@pytest.fixture(scope="module")
def tables():
    return database(0), database(1, [0.0, 0.25, 0.5, 0.5, 1.0])


def assert_is_the_head(db, goal, **question):
    best = db.query(goal, **question)
    expected = lc.top(db.ground(goal).lineage, question.get("top"), above=question.get("above"))
    assert list(best.lineage.answers) == list(expected.answers)
    if question.get("rank_only"):
        assert (best["lower"] <= expected.probability * (1 + 1e-9)).all()
        assert (best["upper"] >= expected.probability * (1 - 1e-9)).all()
    else:
        np.testing.assert_allclose(best.probability, expected.probability, rtol=1e-10)
    np.testing.assert_allclose(best.circuit.probability(), expected.probability, rtol=1e-10)
    return best


def with_rules(db, rules):
    db.clear_rules()
    db.add_rules(rules)
    return db


@pytest.mark.parametrize("name", PROGRAMS)
def test_the_top_is_the_head_of_the_full_ranking(tables, name):
    best = assert_is_the_head(with_rules(tables[0], PROGRAMS[name]), "q(X)", top=2)
    if name not in ("constants", "positive evidence", "impossible factor"):
        assert best.reading is not None


@settings(max_examples=15)
@given(
    st.integers(0, 1),
    st.sampled_from([rules for name, rules in PROGRAMS.items() if "evidence" not in name and name != "denial"]),
    st.sampled_from(["q(X)", None, "q(X), e(X, Y)"]),
    st.sampled_from([{"top": 1}, {"top": 4}, {"above": 0.25}, {"top": 3, "above": 0.1}]),
    st.booleans(),
)
def test_any_question_with_ties(tables, which, rules, goal, question, rank_only):
    assert_is_the_head(with_rules(tables[which], f"{rules} query(q(_))."), goal, **question, rank_only=rank_only)


@pytest.mark.parametrize("goal", ["q(X)", None])
def test_a_ranking_does_not_work_out_a_common_factor(goal):
    db = database()
    x, y = np.indices((70, 70)).reshape(2, -1)
    db.add_table("dense", {"x": x, "y": y, "p": np.full(len(x), 0.01)})
    db.add_rules("q(X) :- a(X), e(X, _), hard. hard :- b(X), dense(X, Y), b(Y). query(q(_)).")
    ranked, alone = db.query(goal, top=3, rank_only=True, timeout=30), db.query("a(X), e(X, _)", top=3)
    names = alone["X"].tolist() if goal else [f"q({x})" for x in alone["X"]]
    assert ranked["X" if goal else "answer"].tolist() == names
    assert (ranked["lower"] > 0).all() and (ranked["upper"] == pytest.approx(alone.probability))
    assert ranked.reading.rows < ranked.reading.total / 4


def test_a_factor_that_is_1_to_every_digit_is_not_read_further(monkeypatch):
    monkeypatch.setattr(shared_factor, "WITNESSES", (50,))
    db = with_rules(database(), "q(X) :- a(X), e(X, _), many(_).")
    db.add_table("many", {"x": np.arange(5000), "p": np.full(5000, 0.7)})
    assert assert_is_the_head(db, "q(X)", top=2).reading.rows < 500


@pytest.mark.parametrize(
    ("rules", "goal", "when"),
    [
        ("q(X) :- a(X), job(X, _).", "q(X)", {}),
        ("q(X) :- a(X), job(X, _). 0.99::job(7, 1)@[3, 5). query(q(_)).", None, {}),
        ("q(X)@[S, tmax) :- job(X, Y)@[S, _), b(Y). :- job(X, 1), job(X, 2).", "q(X)", {"at": 9}),
        ("q(X) :- a(X), job(X, _). query(q(_)).", None, {"sometime": (2, 6)}),
    ],
)
def test_answers_with_time(rules, goal, when):
    db, rng = database(), np.random.default_rng(0)
    x, y, start = rng.integers(0, [[SIZE], [5], [10]], (3, 100))
    db.add_table("job", {"x": x, "y": y, "valid_from": start, "valid_to": start + 4, "p": rng.random(100)})
    db.add_rules(rules)
    best = db.query(goal, top=3, **when)
    assert best.reading is not None
    expected = lc.top(db.query(goal, **when).lineage, 3)
    assert list(best.lineage.answers) == list(expected.answers)
    np.testing.assert_allclose(best.probability, expected.probability, rtol=1e-10)


def test_an_answer_with_a_missing_value_is_kept():
    db = with_rules(database(), "q(X) :- e(X, Y), b(Y).")
    db.insert("b", {"x": [99], "p": [1.0]})
    db.insert("e", {"x": [None], "y": [99], "p": [1.0]})
    assert assert_is_the_head(db, "q(X)", top=2)["X"][0] is None


@pytest.mark.parametrize("kind", ["str", "float64", "datetime64[D]", "datetime64[s]"])
def test_keys_of_every_kind(kind):
    db, rng = lc.Database(), np.random.default_rng(0)
    keys = np.arange(SIZE).astype(kind) if kind != "str" else np.array([f"it's {i}" for i in range(SIZE)])
    db.add_table("a", {"x": keys, "p": rng.random(SIZE)})
    db.add_table("e", {"x": np.tile(keys, 2), "y": np.arange(2 * SIZE), "p": rng.random(2 * SIZE)})
    db.add_rules("q(X) :- a(X), e(X, _).")
    assert assert_is_the_head(db, "q(X)", top=2).reading is not None


def test_errors_are_those_of_the_whole_query(tables):
    with pytest.raises(lc.Error, match="unknown predicate nothing/1"):
        tables[0].query("a(X), nothing(X)", top=1)
    with pytest.raises(lc.Error, match="cannot all hold"):
        with_rules(tables[0], "evidence(a(1)). :- a(1).").query("a(X), e(X, _)", top=1)
