"""A sum counts each grounding and each row."""

from itertools import product
from math import prod

import pytest

import lineagec as lc

ROWS = [(1, "a", 100, 0.5), (2, "a", 100, 0.25), (3, "a", 7, 0.5), (4, "b", 100, 1.0), (5, "b", 100, 1.0)]


@pytest.fixture
def db():
    ids, shops, amounts, p = map(list, zip(*ROWS, strict=True))
    db = lc.Database()
    db.add_table("sale", {"id": ids, "shop": shops, "amount": amounts, "p": p})
    db.add_table("keyless", {"shop": shops, "amount": amounts, "p": p})
    db.add_rules(" ".join(f"{p}::listed({i}, {shop}, {amount})." for i, shop, amount, p in ROWS))
    db.add_rules("staff(a, ann). staff(a, bob). booked(S, A) :- sale(_, S, A). kept(I, S, A) :- sale(I, S, A).")
    return db


@pytest.mark.parametrize(
    "goal",
    [
        "sale(_, S, A)",
        "keyless(S, A)",
        "listed(_I, S, A)",
        "kept(_, S, A)",
        "keyless(S, _B), A is _B + 0",
        "keyless(S, A), \\+ \\+ keyless(S, A)",
    ],
)
def test_equal_amounts_are_all_summed(db, goal):
    expected = {}
    for world in product([False, True], repeat=len(ROWS)):
        total = sum(row[2] for row, holds in zip(ROWS, world, strict=True) if holds)
        if weight := prod(row[3] if holds else 1 - row[3] for row, holds in zip(ROWS, world, strict=True)):
            expected[total] = expected.get(total, 0) + weight
    answers = db.query(goal)
    assert dict(answers.aggregate("sum", "A").table()) == pytest.approx(expected)
    assert dict(lc.expected_sum(answers, "A", by="S")) == pytest.approx({"a": 78.5, "b": 200})


def test_only_the_chosen_answers_are_summed(db):
    assert dict(db.query("keyless(S, A)", top=2).expected_sum("A", by="S")) == pytest.approx({"a": 75, "b": 200})


@pytest.mark.parametrize(
    ("goal", "message"), [("booked(S, A)", r"sale\(id, shop, amount\)"), ("sale(I, S, A), staff(S, _)", "staff")]
)
def test_a_sum_in_doubt_is_refused(db, goal, message):
    with pytest.raises(lc.Error, match=message):
        db.query(goal).expected_sum("A")


def test_a_sum_does_not_mix_old_answers_with_new_rows(db):
    answers = db.query("keyless(S, A)")
    db.insert("keyless", [("a", 100, 0.5)])
    with pytest.raises(lc.Error, match="ask again"):
        answers.expected_sum("A")


def test_only_answers_with_lineage_become_a_relation(db):
    with pytest.raises(lc.Error, match="no lineage"):
        db.add_answers("totals", db.query("sale(I, S, A)").aggregate("count"))


def test_a_sum_at_an_instant_counts_the_rows_that_hold_then():
    db = lc.Database()
    db.add_table("rent", {"amount": [5, 5, 5], "valid_from": [0, 2, 8], "valid_to": [4, 6, 9], "p": [0.5] * 3})
    assert db.query("rent(A)", at=3).expected_sum("A")["expected_sum"] == pytest.approx([5])


def test_a_sum_over_sql_is_refused_only_where_rows_merge(db):
    assert db.sql("SELECT id, amount FROM sale").expected_sum("amount")["expected_sum"] == pytest.approx([278.5])
    with pytest.raises(lc.Error, match=r"expected\(sum\(amount\)\)"):
        db.sql("SELECT amount FROM keyless ORDER BY amount").expected_sum("amount")


@pytest.mark.parametrize(
    "goal, message",
    [
        ("twice(A)", r"twice\(100\) is stated twice"),
        ("(sale(1, _, A) ; sale(2, _, A))", "alternatives for A give equal answers"),
        ("either(A)", "alternatives for either/1 give equal answers"),
    ],
)
def test_equal_amounts_from_different_sources_are_in_doubt(db, goal, message):
    db.add_rules("0.5::twice(100). 0.5::twice(100). either(A) :- sale(1, _, A). either(A) :- listed(2, _, A).")
    with pytest.raises(lc.Error, match=message):
        db.query(goal).expected_sum("A")


def test_several_reasons_for_one_amount_count_it_once(db):
    db.add_rules("0.5::x. 0.5::y. due(A) :- sale(1, _, A), x. due(A) :- sale(1, _, A), y. due(8) :- x. due(8) :- y.")
    assert db.query("due(A)").expected_sum("A")["expected_sum"] == pytest.approx([0.75 * 58])
