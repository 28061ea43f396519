"""The cache keeps what a change leaves valid, and never anything else."""

import gc
import random
import weakref

import pytest

import lineagec as lc
from lineagec.frontends.query import planner
from lineagec.frontends.query.pruning import search

RULES = "q(X) :- a(X), \\+ b(X). b(X) :- c(X). 0.3::b(1)."
UNRELATED = [
    lambda db: db.insert("other", [(7, 0.5)]),
    lambda db: db.add_table("new", {"x": [1]}, replace=True),
    lambda db: db.add_rules("far(X) :- q(X), other(X). 0.5::fact(1). query(far(_))."),
]
RELATED = [
    lambda db: db.insert("c", [(3, 0.5)]),
    lambda db: db.delete("a", {"x": [1]}),
    lambda db: db.set_probability("a", {"x": [2]}, 0.01),
    lambda db: db.add_rules("0.9::b(3)."),
    lambda db: db.add_rules("b(X) :- other(X)."),
    lambda db: db.add_rules("0.5::fact(2); 0.5::c(3)."),
    lambda db: db.add_table("b", {"x": [2], "p": [0.7]}, replace=True),
    lambda db: db.add_rules("evidence(c(2), false)."),
    lambda db: db.add_rules(":- a(3), other(3)."),
    lambda db: (db.clear_rules(), db.add_rules("q(X) :- a(X). b(0).")),
]


def database():
    db = lc.Database()
    for name, rows in {"a": [1, 2, 3], "c": [2], "other": [3]}.items():
        db.add_table(name, {"x": rows, "p": [x / 4 for x in rows]})
    db.add_rules(RULES)
    return db


@pytest.fixture(params=["whole", "top", "pruned"])
def options(request, monkeypatch):
    if request.param == "pruned":
        monkeypatch.setattr(search, "WORTHWHILE_ROWS", 0)
    return {} if request.param == "whole" else {"top": 2}


def test_unrelated_changes_keep_the_result(options, monkeypatch):
    db = database()
    first = db.query("q(X)", **options)
    expected = first.to_dict()
    first.probability[:] = 0
    for name in "Definitions", "compile_lineage", "select":
        monkeypatch.setattr(planner, name, None)
    for change in UNRELATED:
        change(db)
        assert db.query("q(X)", **options).to_dict() == expected


def test_every_change_gives_what_a_fresh_planner_gives(options):
    db = database()
    changes = RELATED[:-1] + UNRELATED
    random.Random(len(options)).shuffle(changes)
    for change in [lambda _: None, *changes, RELATED[-1]]:
        change(db)
        fresh = planner.Planner(db).answer(
            planner.Request(db.program, planner.Target.read("q(X)")), planner.Selection(**options)
        )
        assert db.query("q(X)", **options).to_dict() == pytest.approx(fresh.to_dict())


def test_a_clash_made_by_new_probabilities_is_named():
    db = database()
    db.add_rules(":- a(1), a(2).")
    db.query("a(X)")
    db.set_probability("a", {"x": [1, 2]}, 1.0)
    with pytest.raises(lc.ImpossibleError, match=r"line 1"):
        db.query("a(X)")


def test_a_view_over_certain_rows_follows_them(options):
    db = database()
    db.add_table("certain", {"x": [1]})
    db.add_view("greatest", "SELECT max(x) AS m FROM certain")
    assert db.query("greatest(X), a(X)", **options).to_dict() == {"1": 0.25}
    db.insert("certain", [(2,)])
    assert db.query("greatest(X), a(X)", **options).to_dict() == {"2": 0.5}


@pytest.mark.parametrize(
    ("rules", "goal"),
    [
        ("", "q(X)"),
        ("", "a(X), c(Y)"),
        ("", "SELECT x FROM a"),
        ("has(X, [X|_]). has(X, [_|T]) :- has(X, T). listed :- a(X), has(X, [1, 2]).", "listed"),
    ],
)
def test_a_dropped_database_is_freed_without_the_garbage_collector(rules, goal):
    gc.disable()
    try:
        db = database()
        db.add_rules(rules)
        assert len(db.query(goal))
        tables = weakref.ref(db._shared)
        del db
        assert tables() is None
    finally:
        gc.enable()
