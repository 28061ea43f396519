from datetime import date
from decimal import Decimal
from math import log2

import numpy as np
import pytest
from hypothesis import assume, given
from oracle import holds
from strategies import lineage_of, models

import lineagec as lc
from lineagec.cli import main

SOLD = {
    "who": ["a,'b", "ann", None],
    "day": [date(2020, 1, 2), None, date(2021, 3, 4)],
    "value": [Decimal("12345678901234567.10"), Decimal("0.20"), Decimal("3.00")],
    "p": [0.5, 0.25, 0.75],
}


@pytest.fixture
def db():
    db = lc.Database()
    db.add_table("sold", SOLD)
    db.add_rules("0.5::open('a b', 2). 0.9::ok :- open(_, _). q :- sold(_, _, _), ok.")
    return db


@pytest.mark.parametrize(
    "result",
    [
        lambda db: db.query("q").gradients(),
        lambda db: db.query("q").posteriors(),
        lambda db: db.explain("q", by="shapley"),
        lambda db: db.explain("q", by="information"),
        lambda db: db.explain("q", by="database"),
        lambda db: next(db.explanations("q")),
        lambda db: db.derivations("q"),
        lambda db: db.sample(2, "q"),
        lambda db: db.learn({"q": 0.3}, tables=["sold"], apply=False),
    ],
)
def test_results_come_in_the_users_rows_even_after_those_are_gone(db, result):
    found = result(db)
    db.drop_table("sold")
    rows = found.rows("sold")
    cells = zip(*(rows[heading].tolist() for heading in ("who", "day", "value")), strict=True)
    assert set(cells) == set(zip(SOLD["who"], SOLD["day"], SOLD["value"], strict=True))
    assert set(rows["source"]) == {"sold"}


def test_all_sources_in_one_table(db):
    table = db.explain("q", by="influence")
    rows = table.rows()
    assert rows["value_"].tolist() == table["value"].tolist()
    assert list(rows[rows["source"] == "open"].df()[["argument1", "argument2", "who"]].iloc[0][:2]) == ["a b", 2]
    assert rows[rows["source"] == ""]["fact"].tolist() == [name for name in table["fact"] if name.startswith("ok")]
    with pytest.raises(lc.Error, match="the sources are 'open', 'sold'"):
        table.rows("bought")


def test_the_command_line(tmp_path, capsys):
    (path := tmp_path / "q.pl").write_text("0.5::e(1). 0.2::e(2). q(X) :- e(X). query(q(_)).")
    assert main(["explain", str(path), "--by", "information", "--top", "1", "--rows"]) == 0
    assert main(["run", str(path), "--posterior", "--rows"]) == 0
    printed = capsys.readouterr().out.split()
    assert printed == ["source,argument1,value", "e,1,1", "source,argument1,probability", "e,1,0.5", "e,2,0.2"]


def test_slices_and_sorting_keep_the_lineage():
    db = lc.Database()
    db.add_table("t", {"k": ["b", "a", None, "a"], "n": [1, 2, 3, 4], "p": [0.1, 0.4, 0.3, 0.2]})
    answers = db.query("t(K, N)")
    ranked = answers.sort_values(["K", "probability"], ascending=[True, False])
    assert ranked["N"].tolist() == [2, 4, 1, 3]
    assert ranked.tail(2).circuit.probability().tolist() == lc.compile(ranked[2:]).probability().tolist() == [0.1, 0.3]
    assert answers.sort_values("probability", ascending=False).head(2).expected_sum("N")[
        "expected_sum"
    ] == pytest.approx(1.7)
    assert len(answers.head(0)) == len(answers.tail(0)) == 0
    assert list(ranked[["probability", "N"]][:1]) == [(0.4, 2)]


@pytest.mark.parametrize("goal", ["j(X)", None])
def test_times_with_open_ends_sort_as_times_and_are_missing_in_frames(goal):
    db = lc.Database()
    db.add_rules("0.5::j(a)@[10, 100). 0.5::j(b)@[tmin, 9). 0.5::j(c)@[9, tmax). query(j(_)).")
    db.add_rules("0.5::k(d)@[-3, 20). query(k(_)).")
    for table in db.query(goal), db.query(goal).gradients():
        assert [t for t in table.sort_values("valid_from")["valid_from"] if t != "-3"] == ["tmin", "9", "10"]
        assert [t for t in table.sort_values("valid_to", ascending=False)["valid_to"] if t != "20"] == [
            "tmax",
            "100",
            "9",
        ]
        assert table.df()["valid_to"].isna().sum() == 1


def test_a_sum_over_time_of_chosen_facts_needs_all_their_pieces():
    db = lc.Database()
    jobs = {"who": ["a", "a", "b"], "pay": [10, 10, 7], "valid_from": [0, 1, 0], "valid_to": [2, 3, 3], "p": [0.5] * 3}
    db.add_table("job", jobs)
    answers = db.query("job(Who, Pay)").sort_values("valid_to")
    chosen = answers[answers["Who"] == "a"]
    assert list(chosen.expected_sum("Pay")) == [(0, 1, 5), (1, 2, 10), (2, 3, 5)]
    for part in chosen[1:], chosen[[0, 0, 1]]:
        with pytest.raises(lc.Error, match="only some pieces"):
            part.expected_sum("Pay")
    assert db.sql("SELECT who FROM job", top=1).lacks_pieces and not db.sql("SELECT who FROM job").lacks_pieces


def test_information_needs_a_question(db):
    with pytest.raises(lc.Error, match="name a goal"):
        db.explain(by="information")


@given(models())
def test_information_equals_enumeration(model):
    assume(model.weight())
    found = lc.explain(lineage_of(model), by="information").to_dict()
    for name in model.p:
        bits = 0
        for formula in model.answers.values():
            joint = np.zeros((2, 2))
            for world, weight in model.worlds.items():
                joint[int(holds(formula, world)), int(holds(name, world))] += weight / model.weight()
            apart = np.outer(joint.sum(axis=1), joint.sum(axis=0))
            bits += sum(both * log2(both / each) for both, each in zip(joint.flat, apart.flat, strict=True) if both)
        assert found.get(name, 0) == pytest.approx(bits, abs=1e-9)


def test_numbers_too_long_for_64_bits_sort_as_numbers():
    db, numbers = lc.Database(), [Decimal(n) for n in (9, 10**20 + 1, -5, 10**20)]
    db.add_table("t", {"k": [0, 1, 2, 3, 4], "v": [*numbers, None], "p": [0.5] * 5})
    for answers in db.query("t(K, V)"), db.sql('SELECT k AS "K", v AS "V" FROM t'):
        assert list(answers.sort_values("V")["K"]) == [2, 0, 3, 1, 4]
