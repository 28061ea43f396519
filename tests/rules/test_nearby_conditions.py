"""A query with a constant grounds only the conditions that it can meet, and still notices any that cannot hold."""

import random

import numpy as np
import pytest
from hypothesis import assume, given, settings
from rules_strategies import programs

import lineagec as lc
from lineagec.frontends.ground import nearby

SAME = r"same(X, Y) :- e(X, Y). same(X, Y) :- same(Y, X). same(X, Z) :- same(X, Y), same(Y, Z), X \= Z. "
CONDITIONS = [
    r":- e(X, A), e(X, B), A \= B.",
    r":- e(X, A), e(X, B), A \= B. :- e(A, Y), e(B, Y), A \= B.",
    r":- e(X, A), e(Y, B), X = Y, A < B.",
    SAME + r":- same(A, B), kind(A, S), kind(B, S), A \= B.",
    r":- kind(X, 0), \+ e(X, _), \+ g(X, _).",
    r":- g(X, _), e(X, _).",
    r":- g(X, _), next(X, Y), g(Y, _).",
    r"0.3::odd(X); 0.4::even(X) :- g(X, _). :- odd(X), e(X, _). :- even(X), e(_, X).",
    r"0.5::e(20, 1). 0.5::e(30, 31); 0.4::e(1, 2). :- e(X, _), e(_, X).",
    r":- e(X, A), e(X, B), A \= B. evidence(q). q :- e(0, _). q :- e(24, _).",
    r"world_weight(3) :- e(X, _), g(X, _). :- e(0, 1), e(32, _).",
    r"evidence(s(X)) :- kind(X, 1). s(X) :- g(X, _). s(X) :- e(_, X).",
]


def always_nearby(patch):
    patch.setattr(nearby, "MANY_ROWS", 0)
    patch.setattr(nearby, "ROWS_FOR_A_VALUE", 0.001)


def database(rules, missing=False):
    """Ten blocks of four nodes. No row leaves its block, but the first and the last block share a group."""
    rng, db = random.Random(0), lc.Database()
    edges = [(b + x, b + y) for b in range(0, 40, 4) for x, y in [(0, 1), (0, 2), (3, 1), rng.sample(range(4), 2)]]
    starts, ends = map(list, zip(*edges, strict=True))
    ends[1] = None if missing else ends[1]
    db.add_table("e", {"a": starts, "b": ends, "p": [rng.uniform(0.2, 0.8) for _ in edges]})
    groups = [0, *range(1, 39), 0]
    db.add_table("g", {"a": range(40), "b": [i % 3 for i in range(40)], "p": [0.4] * 40, "one_of": groups})
    db.add_table("kind", {"a": range(40), "s": [i % 3 for i in range(40)]})
    db.add_table("next", {"a": range(0, 40, 2), "b": range(1, 40, 2)})
    db.add_rules(rules)
    return db


@pytest.mark.parametrize("rules", CONDITIONS)
def test_nearby_conditions_give_the_same_answers(rules, monkeypatch):
    goal = r"e(0, Y), \+ g(0, _)"
    whole = database(rules).query(goal)
    always_nearby(monkeypatch)
    answers = database(rules).query(goal)
    assert answers.to_dict() == pytest.approx(whole.to_dict())
    assert len(answers.lineage.conditions) < len(whole.lineage.conditions)


@pytest.mark.parametrize("rules", [CONDITIONS[1], r"0.5::strict. :- strict, e(X, _), g(X, _).", r":- e(_, X), X > 0."])
def test_missing_values_and_shared_switches_change_no_answer(rules, monkeypatch):
    whole = database(rules, missing=True).query("e(0, Y)").to_dict()
    always_nearby(monkeypatch)
    assert database(rules, missing=True).query("e(0, Y)").to_dict() == pytest.approx(whole)


@settings(max_examples=25)
@given(programs(worlds=200))
def test_random_programs_against_possible_worlds(program):
    assume(not program.has_negative_cycle and program.models)
    with pytest.MonkeyPatch.context() as patch:
        always_nearby(patch)
        db = lc.Database()
        db.add_rules(str(program))
        assert {name: p for name, p in db.query().to_dict().items() if p} == pytest.approx(program.probabilities())


def test_a_far_condition_that_cannot_hold_is_an_error(monkeypatch):
    always_nearby(monkeypatch)
    db = database(CONDITIONS[0])
    before = db.query("e(0, Y)").to_dict()
    db.set_probability("e", {"a": 36}, 1.0)
    with pytest.raises(lc.ImpossibleError, match=r"probability 0|X = 36"):
        db.query("e(0, Y)")
    db.set_probability("e", {"a": 36}, 0.5)
    assert db.query("e(0, Y)").to_dict() == pytest.approx(before)
    db.add_rules(r":- kind(X, _), X > 30, \+ e(X, _).")
    with pytest.raises(lc.ImpossibleError, match="X = 3"):
        db.query("e(0, Y)")


@pytest.mark.parametrize(("first", "possible"), [([0.5, 0.5], False), ([0.5, 0.4], True)])
def test_a_far_group_that_must_have_a_row(first, possible, monkeypatch):
    always_nearby(monkeypatch)
    db = lc.Database()
    db.add_table("lives", {"who": [0, 0, 1, 1], "in": [7, 8, 7, 9], "p": [*first, 0.5, 0.5], "one_of": [0, 0, 1, 1]})
    db.add_rules(":- lives(W, C), C < 9.")
    if possible:
        assert db.query("lives(1, 9)").probability == pytest.approx([1])
    else:
        with pytest.raises(lc.ImpossibleError):
            db.query("lives(1, 9)")


def test_conditions_over_time(monkeypatch):
    def answers():
        db, ids = lc.Database(), np.arange(60)
        columns = {"who": ids // 3, "to": ids, "valid_from": ids % 3, "valid_to": ids % 3 + 2, "p": np.full(60, 0.5)}
        db.add_table("married", columns)
        db.add_rules(r":- married(X, A), married(X, B), A \= B.")
        return db.query("married(4, Y)")

    whole = answers()
    always_nearby(monkeypatch)
    assert answers().to_dict() == pytest.approx(whole.to_dict())
    assert len(answers().lineage.variables) == 3


def test_inserted_rows_bring_conditions_near_or_break_far_ones(monkeypatch):
    link = {"a": [36], "b": [1], "p": [0.5]}
    whole = database(CONDITIONS[1])
    whole.insert("e", link)
    expected = whole.query("e(0, Y)").to_dict()
    always_nearby(monkeypatch)
    db = database(CONDITIONS[1])
    assert db.query("e(0, Y)").to_dict() != pytest.approx(expected)
    db.insert("e", link)
    assert db.query("e(0, Y)").to_dict() == pytest.approx(expected)
    db.insert("e", {"a": [90, 90], "b": [91, 92], "p": [1.0, 1.0]})
    with pytest.raises(lc.ImpossibleError, match="X = 90"):
        db.query("e(0, Y)")
