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


def test_a_grounding_sums_its_rows(db):
    assert dict(lc.expected_sum(db.ground("keyless(S, A)"), "A", by="S")) == pytest.approx({"a": 78.5, "b": 200})
    assert lc.aggregate(db.ground("sale(_, S, A)", among={"S": ["b"]}), "sum", "A").expectation() == [200]


@pytest.mark.parametrize("goal", ["keyless(S, A)", "sale(_, S, A)", "booked(S, A)", "amount(A)", "sale(_, S, _)"])
def test_an_array_over_merged_rows_is_refused(db, goal):
    db.add_rules("amount(A) :- sale(_, _, A).")
    answers = db.query(goal)
    taxed = 1.2 * answers["A"] if "A" in goal else [1.5, 4]
    with pytest.raises(lc.Error, match=r"tells? .*apart.*per_answer=True"):
        answers.expected_sum(taxed)
    assert answers.expected_sum(taxed, per_answer=True)["expected_sum"] == pytest.approx([answers.probability @ taxed])


@pytest.mark.parametrize("goal", ["sale(I, S, A)", "shop(S)", "staffed(I)"])
def test_an_array_over_answers_with_a_key_is_summed(db, goal):
    db.add_rules("shop(S) :- sale(_, S, _). staffed(I) :- sale(I, S, _), staff(S, _).")
    answers = db.query(goal)
    values = [5, 1, 9, 2, 2][: len(answers)]
    assert answers.expected_sum(values)["expected_sum"] == pytest.approx([answers.probability @ values])


def test_bare_lineage_does_not_hide_certain_rows(db):
    with pytest.raises(lc.Error, match=r"what db\.query or db\.ground returns"):
        lc.expected_sum(db.ground("keyless(b, A)").lineage, "A")


def test_a_dump_needs_a_key_where_amounts_are_equal():
    dump = {"id": [1, 2], "amount": [100, 100], "row": ["x", "y"]}
    probs = {"id": ["x", "y"], "p": [0.5, 0.5]}
    assert lc.aggregate(lc.read(dump, probs, answer=["id", "amount"]), "sum", "amount").expectation() == [100]
    merged = lc.read(dump | {"id": [1, 1]}, probs, answer=["id", "amount"])
    for of in "amount", [120]:
        with pytest.raises(lc.Error, match="several derivations"):
            lc.expected_sum(merged, of)
    assert lc.expected_sum(merged, "amount", per_answer=True)["expected_sum"] == [75]


def test_an_answer_with_an_id_may_have_several_derivations():
    dump = {"shop": list("aaab"), "id": [1, 1, 2, 1], "amount": [100, 100, 100, 30], "row": list("wxyz")}
    probs = {"id": list("wxyz"), "p": [0.5] * 4}
    keyed = lc.read(dump, probs, answer=["shop", "id", "amount"])
    assert dict(lc.expected_sum(keyed, "amount", by="shop")) == {"a": 125, "b": 15}
    assert lc.expected_sum(keyed, [1, 4, 8])["expected_sum"] == [6.75]
    del dump["id"]
    with pytest.raises(lc.Error, match="several derivations"):
        lc.expected_sum(lc.read(dump, probs, answer=["shop", "amount"]), "amount", by="shop")


def test_a_recursion_does_not_hide_merged_rows(db):
    db.add_rules("""under(a, top). owes(S, A) :- sale(_, S, A). owes(T, A) :- owes(S, A), under(S, T).
        has(S, I, A) :- sale(I, S, A). has(T, I, A) :- has(S, I, A), under(S, T).""")
    with pytest.raises(lc.Error, match=r"sale\(id, shop, amount\)"):
        db.query("owes(top, A)").expected_sum("A")
    assert db.query("has(top, I, A)").expected_sum("A")["expected_sum"] == pytest.approx([78.5])


def test_a_program_that_needs_prolog_does_not_hide_merged_rows(db):
    pytest.importorskip("problog")
    db.add_rules("first(X, [X | _]).")
    with pytest.raises(lc.Error, match="needs Prolog"):
        db.query("keyless(S, A)").expected_sum("A")


def test_the_values_of_a_large_count_can_be_summed():
    db = lc.Database()
    db.add_table("t", {"id": range(60), "p": [0.5] * 60})
    assert db.sql("SELECT count(*) AS n FROM t").expected_sum("n")["expected_sum"] == pytest.approx([30])


@pytest.mark.parametrize("when", ["@2", "@[S, E)", "@sometime[0, 9)"])
def test_a_time_does_not_hide_merged_rows(when):
    db = lc.Database()
    db.add_table("rent", {"id": [1, 2], "amount": [5, 5], "valid_from": [0, 0], "valid_to": [4, 4], "p": [0.5] * 2})
    db.add_rules("due(A) :- rent(_, A). kept(I, A) :- rent(I, A).")
    with pytest.raises(lc.Error, match=r"rent\(id, amount\)"):
        db.query(f"due(A){when}").expected_sum("A")
    assert db.query(f"kept(_, A){when}").expected_sum("A")["expected_sum"] == pytest.approx([5])


@pytest.mark.parametrize(
    "rows",
    [
        "SELECT {} FROM sale WHERE id = 1 UNION ALL SELECT {} FROM sale WHERE id = 2",
        "SELECT {} FROM (SELECT {} FROM sale ORDER BY id LIMIT 2) t WHERE amount > 7 AND amount < 101",
    ],
)
def test_parts_of_sql_do_not_hide_merged_rows(db, rows):
    db.delete("sale", {"id": [3, 4, 5]})
    with pytest.raises(lc.Error, match=r"expected\(sum\(amount\)\)"):
        db.sql(rows.replace("{}", "amount")).expected_sum("amount")
    assert db.sql(rows.replace("{}", "id, amount")).expected_sum("amount")["expected_sum"] == pytest.approx([75])
