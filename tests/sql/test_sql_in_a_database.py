"""SQL with rules, views, conditions, time, caches, bounds and the command line."""

import numpy as np
import pytest
from conftest import STAFF
from sql_oracle import Worlds, by_row

import lineagec as lc
from lineagec.cli import main

CITIES = "SELECT city FROM emp JOIN dept d ON dept = d.name"


def test_predicates_are_read_as_tables(db):
    db.add_rules(
        "0.5::link(1, 2). 0.5::link(2, 3). path(From, To) :- link(From, To). path(X, Y) :- link(X, Z), path(Z, Y)."
    )
    db.add_rules("tag(1). tag(one).")
    assert by_row(db.sql('SELECT name FROM path JOIN emp ON "to" = id WHERE "from" = 1')) == {
        ("Bé'{0}",): 0.125,
        ("Cy",): 0.25,
    }
    assert by_row(db.sql("SELECT count(*) FROM link l(a, b) WHERE a < b")) == {(0,): 0.25, (1,): 0.5, (2,): 0.25}
    assert by_row(db.sql("SELECT col0 FROM tag WHERE col0 IN ('1', 'one')")) == {("1",): 1, ("one",): 1}


def test_a_view_serves_both_syntaxes_and_is_stored(worlds, tmp_path):
    sizes = "SELECT dept, count(*) AS n, sum(pay) AS total FROM emp GROUP BY dept"
    with worlds.database(lc.Database(tmp_path / "staff.db")) as db:
        db.add_view("sizes", sizes)
        db.add_rules("crowded(D) :- sizes(D, N, _), N > 1. small(D) :- sizes(D, 1, T), T > 1.")
        db.add_view("both", "SELECT d FROM crowded UNION ALL SELECT dept FROM sizes WHERE total < 0")
    with lc.Database(tmp_path / "staff.db") as db:
        assert by_row(db.sql("FROM Sizes")) == pytest.approx(worlds.probabilities(sizes))
        assert by_row(db.query("both(D)")) == by_row(db.sql('FROM "both"')) == {("lab",): 0.125, (None,): 0.75}
        assert by_row(db.query("small(D), sizes(_, 1, 70.1)")) == {("lab",): 0.375}
        with pytest.raises(lc.Error, match="reads itself"):
            db.add_view("sizes", "FROM sizes", replace=True)
        with pytest.raises(lc.Error, match="the view wrong, line 1, column 8"):
            db.add_view("wrong", "SELECT wage FROM emp")
        assert list(db.views) == ["sizes", "both"]
    assert main(["sql", 'FROM "both"', "--data", str(tmp_path / "staff.db"), "-o", str(tmp_path / "out.csv")]) == 0
    assert (tmp_path / "out.csv").read_text().split() == ["d,probability", "lab,0.125", ",0.75"]


def test_constraints_condition_rows_and_expectations(db):
    db.add_rules(":- emp(1, _, _, _, _, _), dept(_, 'Oslo', _).")
    worlds = Worlds(STAFF, "SELECT 1 WHERE NOT EXISTS (FROM emp, dept WHERE id = 1 AND city = 'Oslo')")
    assert by_row(db.sql(CITIES)) == pytest.approx(worlds.probabilities(CITIES))
    for query in "SELECT expected(sum(pay)) FROM emp", "SELECT expected(avg(pay)) FROM emp":
        assert by_row(db.sql(query)) == pytest.approx(worlds.moments(query))


def test_answers_follow_changes_and_reuse_their_circuit(db):
    query = "SELECT name FROM dept WHERE city IN (SELECT city FROM city WHERE size < 10)"
    first = db.sql(query)
    assert db.sql(query).circuit is first.circuit
    db.set_probability("dept", {"city": ["Oslo"]}, 0.125)
    assert by_row(db.sql(query)) == {("lab",): 0.125}
    db.insert("city", {"city": ["Lima"], "size": [1], "p": [1.0]})
    assert by_row(db.sql(query)) == {("lab",): 0.375, ("shop",): 1}


def test_whatever_takes_a_goal_takes_sql(db):
    in_oslo = f"{CITIES} WHERE city = 'Oslo'"
    assert db.plan("SELECT dept FROM emp").verdict == db.plan("emp(_, _, D, _, _, _)").verdict == "safe"
    assert "dept(lab,'Oslo',0.1)" in str(db.explain(in_oslo))
    assert db.ground(CITIES, among={"city": ["Oslo"]}).columns["city"].tolist() == ["Oslo"]
    assert db.sql(in_oslo).circuit.evaluate().gradient.max() == pytest.approx(0.625)
    with pytest.raises(lc.Error, match="has no lineage"):
        db.ground("SELECT expected(sum(pay)) FROM emp")
    db.learn({"city": ["Oslo"], "label": [0.4]}, goal=CITIES, tables=["emp"])
    assert db.sql(in_oslo).probability == pytest.approx([0.4], abs=1e-3)


def test_a_query_is_lifted_or_found_hard_as_its_rule_is():
    db = lc.Database()
    for name, columns in {"r": "x", "s": "xy", "t": "y"}.items():
        db.add_table(name, {**{column: [1, 2] for column in columns}, "p": [0.5, 0.5]})
    hard = "SELECT 1 FROM r JOIN s USING (x) JOIN t USING (y)"
    assert db.plan(hard).verdict == db.plan("r(_X), s(_X, _Y), t(_Y)").verdict == "#P-hard"
    db.add_rules("a :- r(X), s(X, Y). b :- s(X, Y), t(Y). h :- r(X). h :- t(Y).")
    lifted = "SELECT 1 FROM r, s, s u, t WHERE r.x = s.x AND u.x = t.y"
    rule = "r(_X), s(_X, _), s(_U, _), t(_U)"
    assert (db.plan(lifted).verdict, db.plan(lifted).method) == (db.plan(rule).verdict, db.plan(rule).method)
    assert db.sql(lifted).probability == pytest.approx(db.query(rule).probability)


def test_the_best_answers_are_pruned_as_in_rules():
    rng, size, db = np.random.default_rng(0), 40_000, lc.Database()
    db.add_table("movie", {"m": np.arange(size), "p": rng.random(size) ** 4})
    db.add_table(
        "acts",
        {"m": rng.integers(size, size=3 * size), "a": rng.integers(999, size=3 * size), "p": rng.random(3 * size)},
    )
    db.add_table("actor", {"a": np.arange(999), "age": np.arange(999) % 80, "p": rng.random(999)})
    query = (
        "SELECT m FROM movie JOIN acts USING (m) JOIN actor USING (a) WHERE age > 20 ORDER BY probability DESC LIMIT 10"
    )
    found, expected = db.sql(query), db.query("movie(M), acts(M, _A), actor(_A, _Age), _Age > 20", top=10)
    assert list(found["m"]) == list(expected["M"])
    assert found.reading == expected.reading


@pytest.fixture
def jobs():
    db = lc.Database()
    spans = {"valid_from": [1, 3, 5], "valid_to": [6, 8, None]}
    db.add_table("job", {"who": ["ann", "bob", "bob"], "firm": ["x", "x", "x"], **spans, "p": [0.5, 0.25, 1.0]})
    return db


def test_temporal_tables_join_as_in_rules(jobs):
    query, goal = (
        "SELECT a.who, b.who FROM job a JOIN job b ON a.firm = b.firm AND a.who < b.who",
        "job(A, _F), job(B, _F), A @< B",
    )
    for when in {}, {"at": 4}, {"sometime": (0, 4)}, {"throughout": (3, 6)}, {"coalesce": True}:
        assert list(jobs.sql(query, **when)) == list(jobs.query(goal, **when)) != []
    alone = "SELECT who FROM job a WHERE NOT EXISTS (FROM job b WHERE a.who <> b.who)"
    assert list(jobs.sql(alone, sometime=(5, 7))) == [("bob", 1)]


def test_temporal_rows_are_counted_at_each_instant(jobs):
    query = "SELECT count(*) FROM job"
    assert by_row(jobs.sql(query, at=5)) == {(1,): 0.375, (2,): 0.5, (3,): 0.125}
    assert list(jobs.sql("SELECT expected(count(*)) FROM job", at=5)) == [(1.75,)]
    crowded = "SELECT firm FROM job GROUP BY firm HAVING count(*) > 1"
    assert list(jobs.sql(crowded)) == [("x", 3, 5, 0.125), ("x", 5, 6, 0.625), ("x", 6, 8, 0.25)]
    assert list(jobs.sql(crowded, sometime=(0, 7))) == [("x", 0.625)]
    assert list(jobs.sql(crowded, throughout=(4, 7))) == [("x", 0.125)]
    with pytest.raises(lc.Error, match="say when"):
        jobs.sql("SELECT expected(count(*)) FROM job")


@pytest.fixture
def sales():
    rng, db = np.random.default_rng(1), lc.Database()
    price, p = np.round(rng.random(600) * 1000, 2), rng.random(600)
    db.add_table("sale", {"shop": np.arange(600) % 3, "price": price, "p": p})
    present = rng.random((20_000, 600)) < p
    return db, price, present, np.stack([present[:, shop::3] @ price[shop::3] for shop in range(3)], axis=1)


def test_a_threshold_on_a_count_has_lineage_linear_in_its_rows(sales):
    db, *_ = sales
    assert len(db.ground("SELECT 1 FROM sale HAVING count(*) >= 3").lineage.graph) < 600 * 3 * 2 + 10
    assert len(db.ground("SELECT 1 FROM sale HAVING max(price) > 5").lineage.graph) == 1
    assert len(db.ground("SELECT price FROM (FROM sale ORDER BY price LIMIT 2)").lineage.graph) < 600 * 6


def test_what_is_too_large_to_list_points_to_expected(sales):
    with pytest.raises(lc.Error, match=r"column 8: .*too many values.*expected\(sum"):
        sales[0].sql("SELECT sum(price / 7) FROM sale")


def test_large_comparisons_are_sampled_with_a_guarantee(sales):
    db, price, present, totals = sales
    accuracy = {"epsilon": 0.02, "delta": 0.01}
    best = "WITH t AS (SELECT shop, sum(price) AS s FROM sale GROUP BY 1)"
    best += "SELECT shop FROM t WHERE s = (SELECT max(s) FROM t)"
    answers, shares = db.sql(best, **accuracy), np.bincount(totals.argmax(axis=1), minlength=3) / len(totals)
    assert (answers.upper - answers.lower).max() <= 0.04
    assert ((answers.lower - 0.01 <= shares) & (shares <= answers.upper + 0.01)).all()

    dear = "SELECT 100 * expected(count(*)) AS n FROM sale WHERE price > (SELECT avg(price) FROM sale)"
    answers, means = db.sql(dear, **accuracy), totals.sum(axis=1) / present.sum(axis=1)
    assert list(answers.columns) == ["n", "n_lower", "n_upper"]
    assert answers["n_lower"] < 100 * (present & (price > means[:, None])).sum(axis=1).mean() < answers["n_upper"]


def test_bounds_without_sampling_hold_the_expectation(db, worlds):
    query = "SELECT expected(sum(pay)) AS x FROM emp WHERE dept IN (SELECT name FROM dept)"
    ((_, lower, upper),) = db.sql(query, epsilon=0.1)
    assert lower - 1e-9 <= worlds.moments(query)[()] <= upper + 1e-9


def test_the_command_takes_a_file_and_rules(tmp_path, capfd):
    (tmp_path / "Sold Items.csv").write_text("item,price,p\npen,2,0.5\nink,3,0.25\n")
    (tmp_path / "broken.csv").write_text("a,p\n1,7\n")
    (tmp_path / "known.pl").write_text("evidence(sold_items(pen, 2)).")
    (query := tmp_path / "total.sql").write_text(
        "SELECT sum(price) AS total, min(price) < 3 AS cheap\nFROM SOLD_ITEMS;\n"
    )
    assert main(["sql", str(query), "--data", str(tmp_path), "--rules", str(tmp_path / "known.pl")]) == 0
    assert capfd.readouterr().out.split() == ["total,cheap,probability", "2,True,0.75", "5,True,0.25"]
    query.write_text("SELECT item,\n cost FROM sold_items")
    assert main(["sql", str(query), "--data", str(tmp_path)]) == 2
    assert "total.sql, line 2, column 2" in capfd.readouterr().err


@pytest.mark.parametrize("groups", [9, 900])
def test_a_comparison_that_only_some_groups_can_pass(groups):
    db, keys = lc.Database(), np.arange(groups)
    first, second = (keys + 1) / (groups + 1), np.full(groups, 0.5)
    db.add_table("t", {"k": np.r_[keys, keys], "x": np.r_[keys % 3, keys % 3 + 1], "p": np.r_[first, second]})
    answers = db.sql("SELECT k FROM t GROUP BY k HAVING sum(x) > 4")
    assert answers["k"].tolist() == keys[2::3].tolist()
    assert answers.probability == pytest.approx((first * second)[2::3])
