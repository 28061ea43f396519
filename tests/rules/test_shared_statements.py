"""Small rules share statements, and mean what they do when each has its own."""

import pytest

import lineagec as lc
from lineagec.frontends.ground import fetching, workspace
from lineagec.frontends.language.predicates import Predicate
from lineagec.frontends.language.syntax import Clause, Head, Variable
from lineagec.frontends.language.targets import Target

PROGRAM = r"""
0.5::f(a, 1). 0.25::f('it''s', 2.5). 0.5::f(3, b). g(7). g(-2).
copy(Y, X) :- r(X, Y).
both(X) :- r(X, _).  both(X) :- f(X, _).  both(X) :- g(X).
half(H) :- s(N, _), H is N / 2.
0.5::tossed(X) :- both(X).
alone(X) :- tossed(X), \+ copy(_, X).
some :- alone(_), half(_).
none(X) :- r(X, Y), Y > 9.
sure(X) :- g(X), X > 0.
"""


def database(rules):
    db = lc.Database()
    db.add_table("r", {"x": ["a", "é,\n'", "b", "a"], "y": [1, 2**62, None, -(2**62)], "p": [0.5, 0.25, 1, 0.75]})
    db.add_table("s", {"n": [1, 2, 2], "w": [0.5, 1.5, 1e-300], "p": [0.5, 0.5, 0.25]})
    db.add_rules(rules)
    return db


def statements_of(db, goal, monkeypatch):
    statements, columns = [], workspace.Workspace.columns
    monkeypatch.setattr(workspace.Workspace, "columns", lambda *given: statements.append(given) or columns(*given))
    return db.query(goal), len(statements)


@pytest.mark.parametrize("goal", ["copy(Y,X)", "both(X)", "half(H)", "alone(X)", "some", "none(X)", "sure(X), s(N,W)"])
def test_shared_statements_give_what_separate_ones_do(goal, monkeypatch):
    shared = database(PROGRAM).query(goal).to_dict()
    monkeypatch.setattr(fetching, "FEW_ROWS", -1)
    monkeypatch.setattr(workspace, "FEW_ROWS", -1)
    monkeypatch.setattr(workspace, "_INLINE_ROWS", -1)
    separate = database(PROGRAM).query(goal).to_dict()
    assert list(shared) == list(separate)
    assert shared == pytest.approx(separate)


def test_predicates_that_do_not_depend_on_each_other_share_a_statement(monkeypatch):
    db = database("".join(f"0.5::e{i}(2). d{i}(X) :- e{i}(X), s(X, _). q(X) :- d{i}(X).\n" for i in range(20)))
    answers, count = statements_of(db, "q(X)", monkeypatch)
    assert answers.to_dict() == pytest.approx({"2": (1 - 0.5**20) * (1 - 0.5 * 0.75)})
    assert count == 1


def test_an_error_in_a_shared_statement_names_its_own_rule():
    db = database("q(X) :- s(X, _), X > 0.\nq(Y) :- r(_, X), Y is X * X.\nq(X) :- s(X, W), W > 1.")
    with pytest.raises(lc.Error, match="line 2"):
        db.query("q(X)")


def test_a_goal_brings_rules_of_its_own_and_says_what_it_read():
    db, call, body = (
        database("used(N) :- s(N, _). unused(X) :- r(X, _)."),
        Target.read("own(N)"),
        Target.read("used(N)"),
    )
    rule = Clause((Head(call.goal),), body.goal, call.place)
    target = Target("a goal", call.goal, (Variable("N"),), call.place, (rule,), headings=("the number",))
    answers, grounding = db.query(target), db.ground(target)
    assert answers["the number"].tolist() == [1, 2]
    assert answers.probability == pytest.approx([0.5, 0.625])
    assert grounding.relations == {"s"}
    assert Predicate("used", 1) in grounding.predicates
    assert Predicate("unused", 1) not in grounding.predicates
    with pytest.raises(lc.Error, match="unknown predicate own/1"):
        db.query("own(N)")


def test_merged_rules_learn_a_probability_each():
    db = lc.Database()
    db.add_table("seen", {"kind": [kind for kind in range(14) for _ in range(4)], "case": list(range(4)) * 14})
    db.add_rules("".join(f"t(0.5)::sick({kind}, C) :- seen({kind}, C).\n" for kind in range(14)))
    assert len(db.program.statements) == 1
    db.learn({f"sick({kind},{case})": case <= kind % 3 for kind in range(1, 14) for case in range(4)})
    expected = [0.5, *((kind % 3 + 1) / 4 for kind in range(1, 14))]
    assert db.query("sick(K, 0)").probability == pytest.approx(expected, abs=1e-3)


def test_a_wrong_probability_in_merged_rules_is_blamed_on_its_own_line():
    db = database("".join(f"0.5::u({i}, X); {0.6 if i == 4 else 0.5}::v({i}, X) :- s(X, _).\n" for i in range(6)))
    assert len(db.program.statements) == 1
    with pytest.raises(lc.Error, match=r"^the rules, line 5, .* sum to 1\.1"):
        db.query("u(I, X)")


@pytest.mark.parametrize("few", [10_000, 700])
def test_a_large_join_of_small_tables_is_grounded_whole(few, monkeypatch):
    monkeypatch.setattr(fetching, "FEW_ROWS", few)
    db = lc.Database()
    db.add_table("e", {"name": [f"p{i}" for i in range(300)], "team": [i // 3 for i in range(300)], "p": [0.5] * 300})
    db.add_rules("pair(A, B) :- e(A, T), e(B, T). team(T) :- e(_A, T), e(_B, T).")
    assert sorted(db.query("pair(A, B)").probability) == [0.25] * 600 + [0.5] * 300
    assert db.query("team(T)").probability.tolist() == [0.875] * 100
