"""After inserts and deletes, asking again gives what a fresh database gives."""

import pickle
import random
from datetime import date
from decimal import Decimal

import numpy as np
import pytest
from pytest import approx

import lineagec as lc
from lineagec.frontends.ground import nearby
from lineagec.frontends.query import planner
from lineagec.frontends.query.incremental import following
from lineagec.frontends.store import history

RULES = """
grouped(G) :- r(X, G), s(X, Y).
any :- r(X, G), s(X, Y).
chain(G) :- r(X, G), s(X, Y), t(Y).
either(X) :- r(X, _).
either(X) :- s(X, Y), t(Y), Y > 3.
lonely(G) :- r(X, G), \\+ s(X, _).
0.7::noisy(X) :- r(X, G), s(X, Y).
walk(X, Y) :- s(X, Y).
walk(X, Z) :- s(X, Y), Y < 3, walk(Y, Z).
"""
GOALS = [
    "grouped(G)",
    "any",
    "chain(G)",
    "either(X)",
    "lonely(G)",
    "noisy(X)",
    "walk(1, Y)",
    "r(X, G), s(X, Y)",
    "s(X, _Y), s(_Y, Z)",
    "r(_X, G), c(_X, N)",
    "c(X, _N), \\+ s(X, _)",
    "\\+ any",
    "e(_X, V), r(_X, _G)",
    "SELECT g FROM r JOIN s USING (x)",
    "SELECT n, y FROM c JOIN s USING (x) WHERE NOT EXISTS (SELECT 1 FROM t WHERE t.y = s.y)",
    "SELECT x FROM r EXCEPT SELECT y FROM s",
    "SELECT g, count(*) AS k FROM r GROUP BY g",
]
COLUMNS = {"r": "x g p", "s": "x y p", "t": "y p", "c": "x n", "e": "x v p one_of"}


@pytest.fixture(autouse=True)
def follow_small_tables(monkeypatch):
    monkeypatch.setattr(following, "_FEW_ROWS", 0)
    monkeypatch.setattr(following, "_MOST_TOUCHED", 1)


@pytest.fixture
def groundings(monkeypatch):
    """Lists the goals that are grounded over the whole tables."""
    found, ground = [], planner.Planner.ground
    monkeypatch.setattr(planner.Planner, "ground", lambda *a, **k: found.append(a[1].goal) or ground(*a, **k))
    return found


def random_row(chance, table):
    key, text = chance.randrange(12), chance.choice(["a", "b", "é", "it's", "Z", ""])
    p = chance.choice([0.0, 1.0, 1e-9, 0.999999, 0.2, 0.3, 0.5, 0.6, 0.8])
    other = None if chance.random() < 0.03 else chance.randrange(14)
    rows = {"r": (key, text, p), "s": (key, other, p), "t": (key, p), "c": (key, text)}
    return rows.get(table, (key, chance.randrange(3), 0.1, chance.randrange(8)))


def database(tables, path=None):
    db = lc.Database(path)
    for name, rows in tables.items():
        columns = {column: [row[at] for row in rows] for at, column in enumerate(COLUMNS[name].split())}
        db.add_table(name, columns, one_of="one_of" if name == "e" else None)
    db.add_rules(RULES)
    return db


def ask(db, goal):
    return db.sql(goal) if goal.startswith("SELECT") else db.query(goal)


def assert_same(answers, expected):
    assert list(answers.columns) == list(expected.columns)
    for heading in list(expected.columns)[:-1]:
        assert answers[heading].tolist() == expected[heading].tolist()
    assert answers.probability == approx(expected.probability, rel=1e-11, abs=0)


@pytest.mark.parametrize("seed", range(2))
def test_random_changes_give_the_values_of_a_fresh_database(seed, monkeypatch):
    chance = random.Random(seed)
    if seed % 2:  # Then many components are too large, and the touched answers are answered again.
        monkeypatch.setattr(history, "MOST_ROWS", 4)
    tables = {name: [random_row(chance, name) for _ in range(12)] for name in COLUMNS}
    db, held = database(tables), []
    for _ in range(4):
        fresh = database(tables)
        for goal in GOALS:
            answers, expected = ask(db, goal), ask(fresh, goal)
            assert_same(answers, expected)
            held.append((answers, expected))
        for name in chance.choices("rrssstce", k=3):
            if chance.random() < 0.5:
                tables[name].append(row := random_row(chance, name))
                db.insert(name, [row])
            else:
                key = chance.choice(tables[name])[0]
                tables[name] = [row for row in tables[name] if row[0] != key]
                db.delete(name, {COLUMNS[name][0]: key})
    for answers, expected in chance.sample(held, 8):
        assert answers.lineage.answers == expected.lineage.answers
        assert answers.lineage.variables == expected.lineage.variables
        assert answers.circuit.probability() == approx(expected.probability)


SMALL = {"r": [(1, "a", 0.5), (2, "a", 0.4), (3, "b", 0.3)], "s": [(1, 1, 0.5), (2, 2, 0.6), (3, 3, 0.7)]}
SMALL |= {"t": [(1, 0.5), (2, 0.5), (3, 0.5)]}


@pytest.mark.parametrize("goal", ["grouped(G)", "any", "chain(G)", "lonely(G)", "noisy(X)", GOALS[7], GOALS[13]])
def test_nothing_is_grounded_whole_again(goal, groundings):
    db = database(SMALL)
    ask(db, goal)
    groundings.clear()
    for y in range(4, 7):
        db.insert("s", [(1, y, 0.5)])
        ask(db, goal)
    db.delete("s", {"x": 3})
    answers = ask(db, goal)
    assert not groundings
    assert_same(answers, ask(database(SMALL | {"s": [*SMALL["s"][:2], *((1, y, 0.5) for y in range(4, 7))]}), goal))


def test_deleting_nearly_all_the_probability_loses_no_digits():
    db = database({"r": [(1, "a", 1), (2, "a", 1e-10)], "s": [(1, 1, 0.9), (2, 2, 1e-10)]})
    db.query("any")
    db.delete("s", {"x": 1})
    assert db.query("any").probability == approx([1e-20], rel=1e-12, abs=0)


@pytest.mark.parametrize(
    "change",
    [
        lambda db: db.set_probability("s", {"x": 1}, 0.9),
        lambda db: db.delete("r", {"x": 1}),
        lambda db: db.drop_table("r"),
        lambda db: db.add_rules("grouped(z). evidence(any)."),
        lambda db: db.close(),
    ],
)
def test_answers_stay_whole_whatever_happens_later(change, tmp_path):
    db = database(SMALL, tmp_path / "db.duckdb")
    db.query("grouped(G)")
    db.insert("s", [(1, 4, 0.5)])
    answers = db.query("grouped(G)")
    change(db)
    expected = database(SMALL | {"s": [*SMALL["s"], (1, 4, 0.5)]}).query("grouped(G)")
    assert repr(answers.gradients().rows()) == repr(expected.gradients().rows())
    assert pickle.loads(pickle.dumps(answers[1:])).circuit.probability() == approx(expected.probability[1:])


def test_other_changes_are_not_missed():
    db = database(SMALL)
    db.query("any").probability[0] = 0
    with pytest.raises(KeyError), db.transaction():
        db.delete("s", {"x": 2})
        raise KeyError
    db.insert("s", [(4, 4, 0.5)])
    assert db.query("any").probability == approx([1 - 0.75 * 0.76 * 0.79])
    db.delete("s", {"x": 3})
    db.set_probability("s", {"x": 1}, 1)
    assert db.query("any").probability == approx([1 - 0.5 * 0.76])
    db.insert("s", [(5, 5, 0.5)])
    db.add_rules("evidence(r(1, a), false).")
    assert np.allclose(db.query("any").probability, [0.24])


def test_keys_of_other_types_keep_their_order(groundings):
    def tables(count):
        keys = [date(2020, 1, 9 - i) for i in range(count)], [Decimal(7 - 3 * i) / 4 for i in range(count)]
        names = ["b", "a\\'\"", "é", "B", "10"][:count]
        return {"day": keys[0], "price": keys[1], "name": names, "p": [0.5] * count}

    db, fresh, others = lc.Database(), lc.Database(), tables(5)
    for each, count in (db, 2), (fresh, 5):
        each.add_table("sold", tables(count))
        each.add_table("known", others)
    goals = [f"SELECT s.{key} FROM sold s JOIN known k USING (day, name)" for key in ("day", "price", "name")]
    expected = [(db.sql(goal), fresh.sql(goal))[1] for goal in goals]
    db.insert("sold", {column: cells[2:] for column, cells in others.items()})
    groundings.clear()
    for goal, answers in zip(goals, expected, strict=True):
        assert_same(db.sql(goal), answers)
    assert not groundings


@pytest.mark.parametrize("closes", [False, True])
def test_a_failure_to_ground_held_answers_stops_no_change(closes, monkeypatch, tmp_path):
    def out_of_memory(*_):
        raise MemoryError

    db = database(SMALL, tmp_path / "db.duckdb")
    db.query("grouped(G)")
    db.insert("s", [(1, 4, 0.5)])
    answers = db.query("grouped(G)")
    with monkeypatch.context() as patch:
        patch.setattr(following, "ground", out_of_memory)
        if closes:
            db.close()
        else:
            db.set_probability("r", {"x": 3}, 1)
    with pytest.raises(lc.Error, match=r"MemoryError.*ask again"):
        answers.gradients()
    with lc.Database(tmp_path / "db.duckdb") as reopened:
        assert reopened.query("grouped(b)").probability == approx([0.21 if closes else 0.7])
    db.close()


@pytest.mark.parametrize("goal", ["grouped(a)", "t(2)"])
def test_a_far_constraint_that_stops_holding_is_noticed(goal, monkeypatch):
    monkeypatch.setattr(nearby, "MANY_ROWS", 0)
    db = database(SMALL | {"e": [(key, 1, 0.5, key) for key in range(40)]})
    db.add_rules(":- e(X, V), e(X, W), V < W.")
    db.query(goal)
    db.insert("e", [(50, 1, 1.0, 50), (50, 2, 1.0, 51)])
    with pytest.raises(lc.ImpossibleError):
        db.query(goal)
