"""Programs that ProbLog's engine grounds, against our own grounder and against values worked out by hand."""

import os
import subprocess
import sys

import pytest
from hypothesis import given, settings
from rules_strategies import programs

import lineagec as lc
from lineagec.cli import main
from lineagec.frontends.prolog import choice

NEEDS_PROLOG = "\nunused([])."
COINS = """:- use_module(library(lists)).
    0.5::heads(C) :- member(C, [a, b, c]).
    count(N) :- findall(C, heads(C), List), length(List, N).
"""


def database(text, **options):
    db = lc.Database(**options)
    db.add_rules(text, "p.pl")
    return db


def near(values):
    return pytest.approx(values, rel=1e-9, abs=0)


@settings(max_examples=20)
@given(programs())
def test_the_two_grounders_agree(program):
    def outcome(text):
        try:
            return {name: p for name, p in database(text).query().to_dict().items() if p}
        except lc.ImpossibleError:
            return {"impossible": 1}
        except lc.Error as error:
            assert "negation runs in a cycle" in str(error)

    ours, theirs = outcome(str(program)), outcome(str(program) + NEEDS_PROLOG)
    # ProbLog sees a negative cycle in some recursions that have none.
    assert theirs is None or ours is None or theirs == near(ours)


def test_both_grounders_give_tuples_the_same_names():
    text = """0.2::a. 0.2::a. 0.3::b :- a, \\+c. 0.1::c; 0.6::d. e(1, x). e(2, 'Y z').
        0.4::f(X); 0.1::g(Y) :- e(X, Y).  q :- b, f(_).  query(q)."""
    ours, theirs = (sorted(database(text + more).ground().lineage.variables) for more in ("", NEEDS_PROLOG))
    assert ours == theirs and len(ours) == 9


ANSWERS = {
    "findall": (
        COINS + "query(count(_)).",
        {"count(0)": 1 / 8, "count(1)": 3 / 8, "count(2)": 3 / 8, "count(3)": 1 / 8},
    ),
    "evidence": (COINS + "evidence(count(2)). evidence(heads(a), false). query(heads(b)).", {"heads(b)": 1}),
    "a constraint": (COINS + ":- count(N), N < 2. query(heads(a)).", {"heads(a)": 0.75}),
    "a directive": (
        ":- use_module(library(assert)). 0.5::a. start :- assertz(b(1)). :- start. q :- a, b(1). query(q).",
        {"q": 0.5},
    ),
    "a cycle": ("0.5::e([1],[2]). 0.5::e([2],[1]). r([1]). r(Y) :- r(X), e(X,Y). query(r([2])).", {"r([2])": 0.5}),
    "a subquery": ("0.5::a. 0.4::b. c :- a ; b. P::d :- subquery(a, P, [c]). query(d).", {"d": 5 / 7}),
    "a negated head": (
        "f([a]). 0.25::\\+f(X) :- g(X). g([a]). query(f([a])). query(\\+g([])).",
        {"f([a])": 0.75, "\\+g([])": 1},
    ),
    "extremes": (
        "1e-20::a([]). 0.99999999999999999999::b. c :- \\+b. P::d :- P is 1e-9 * 1e-9.\n"
        "query(a([])). query(c). query(d).",
        {"a([])": 1e-20, "c": 1e-20, "d": 1e-18},
    ),
    "a fact with a free variable": ("may(root, _). 0.5::u(root). q :- u(X), may(X, _). query(q).", {"q": 0.5}),
    "a built-in predicate": ("0.5::a. q :- a, writeln(hello). query(q).", {"q": 0.5}),
    "a long integer": ("q(X) :- X is 2 ** 70. query(q(_)).", {f"q({2**70})": 1}),
}


@pytest.mark.parametrize(("text", "expected"), ANSWERS.values(), ids=ANSWERS)
def test_answers(text, expected, capsys):
    assert database(text).query().to_dict() == near(expected)
    assert not capsys.readouterr().out


def test_all_that_follows_grounding_works():
    db = database(COINS)
    assert db.query("count(N), N > 1").to_dict() == near({"2": 3 / 8, "3": 1 / 8})
    assert db.query("findall(C, heads(C), [a|Rest]), Rest = [_]")["Rest"].tolist() == ["[b]", "[c]"]
    assert db.query(["count(3)", "count(4)"]).probability == near([1 / 8, 0])
    assert db.query("count(N), N > 1", top=1)["N"].tolist() == [2]
    bounded = db.query("count(1)", epsilon=0.01)
    assert bounded.lower[0] <= 3 / 8 <= bounded.upper[0]
    assert db.query("count(3)").circuit.evaluate().gradient.toarray()[0] == near([0.25] * 3)
    assert len(db.explain("count(3)")) == 3 and db.sample(5, "count(3)")["holds"].all()
    assert list(db.ground("count(N)", among={"N": [1, 7]}).lineage.answers) == ["1"]
    assert "ProbLog" in db.plan("count(N)").method and "ProbLog" not in database("a.").plan("a").method
    db.add_rules("evidence(count(0)).\nevidence(heads(b)).", "seen.pl")
    with pytest.raises(lc.ImpossibleError, match=r"seen.pl, line 1.*count\(0\).*\n.*line 2"):
        db.query("count(N)")


def test_learning_stores_its_values_in_the_program():
    db = database("""t(_)::coin([a]). t(_, K)::side(K, N, up); t(_, K)::side(K, N, down) :- between(1, 4, N).
        both :- coin([a]), side(f(x), 1, up).""")
    tosses = {f"side(f(x),{n},up)": n == 1 for n in range(1, 5)}
    learned = db.learn(examples=[{"coin([a])": True, **tosses}, {"coin([a])": False}])
    expected = {"coin([a])": 0.5, "side(f(x),N,up)": 0.25, "side(f(x),N,down)": 0.75}
    assert learned.to_dict() == pytest.approx(expected, abs=1e-3)
    assert db.query("both").probability == pytest.approx([0.125], abs=1e-3)


def test_tables_are_called_and_keep_their_groups_and_new_probabilities():
    db = database("walk([_]). walk([A, B|Rest]) :- road(A, B, _), walk([B|Rest]). road(z, a, 0).")
    roads = {"a": ["a", "B c", "a"], "b": ["B c", "d", "d"], "km": [1, 2, 3], "p": [0.5, 0.4, 0.25], "g": [1, 2, 1]}
    db.add_table("road", roads, one_of="g")
    assert db.query("walk([z, a, X, d])").to_dict() == near({"B c": 0.2})
    assert db.query("walk([a, d]), walk([a, 'B c'])").probability.tolist() == [0]
    db.set_probability("road", {"a": ["B c"]}, 0.8)
    assert db.query("walk([z, a, X, d])").to_dict() == near({"B c": 0.4})
    assert db.query("findall(K, road(a, _, K), L), L \\= []").to_dict() == near({"[1]": 0.5, "[3]": 0.25, "[1, 3]": 0})


REFUSALS = {
    "l([]).\nq :- missing(1). query(q).": "p.pl, line 2, column 6: unknown predicate missing/1",
    "l([]).\nq :- X is 1 / 0. query(q).": "p.pl, line 2.*zero",
    "l([]).\nq :- X is exp(1000). query(q).": "p.pl, line 2.*range",
    "l([]).\nq :- l(X) l(Y).": "p.pl, line 2",
    "l([]).\n1.5::a. query(a).": "p.pl, line 2.*is 1.5",
    "l([]).\n0.6::a; 0.6::b. query(a).": "p.pl, line 2.*sum to 1.2",
    "l([]).\np::a. query(a).": "p.pl, line 2.*a probability is a number",
    "l([]).\nlength(a, b).": "p.pl, line 2.*built-in",
    "l([]). a :- \\+ b. b :- \\+ a. query(a).": "negation runs in a cycle",
    "l([]). a@[1, 2).": "valid time",
    "l([]). boss(X, !Y) :- l(X).": "ontology",
    "l([]). world_weight(2) :- l(_).": "world_weight",
    "?::a. query(a).": "a is a decision.*decide",
    "n([], 0). n(L, Y) :- n(L, X), Y is X + 1. query(n(_, _)).": "limit of 200 atoms",
    "n(X) :- n([X]). query(n(a)).": "limit of 200 nested calls",
}


@pytest.mark.parametrize("text", REFUSALS)
def test_refusals(text):
    with pytest.raises(lc.Error, match=REFUSALS[text]):
        database(text).query(max_atoms=200)


def test_a_timeout_stops_the_engine():
    with pytest.raises(lc.BudgetError, match="time ran out"):
        database("n([], 0). n(L, Y) :- n(L, X), try_call(Y is X + 1).").query("n(_, N)", timeout=0.05, max_atoms=10**9)


def test_try_call_hides_a_faulty_goal_but_not_ctrl_c(monkeypatch):
    def interrupted(*_):
        raise KeyboardInterrupt

    db = database("q(1) :- try_call(missing([])). q(X) :- try_call(X is 1 + 1).")
    assert db.query("q(X)").to_dict() == {"2": 1}
    monkeypatch.setattr("lineagec.frontends.prolog.engine.rounded", interrupted)
    with pytest.raises(KeyboardInterrupt):
        db.query("q(Y)")


def test_python_code_is_loaded_only_when_allowed(tmp_path, capsys):
    ran = tmp_path / "ran"
    (tmp_path / "twice.py").write_text(
        f"from problog.extern import problog_export\nopen({str(ran)!r}, 'w').close()\n"
        "@problog_export('+int', '-int')\ndef twice(n):\n    return 2 * n\n"
    )
    program = tmp_path / "p.pl"
    library = os.path.relpath(tmp_path / "twice.py", "/")
    for loading in (
        "use_module('twice.py')",
        "findall(1, use_module('twice.py'), L)",
        f"use_module(library('{'../' * 20}{library}'))",
    ):
        program.write_text(f":- {loading}.\nq(X) :- twice(2, X). query(q(_)).")
        assert main(["run", str(program)]) == 2 and "--allow-python" in capsys.readouterr().err
    assert not ran.exists()
    program.write_text(":- use_module('twice.py').\nq(X) :- twice(2, X). query(q(_)).")
    assert main(["run", str(program), "--allow-python"]) == 0 and "q(4)" in capsys.readouterr().out


@pytest.mark.parametrize("more", ["", NEEDS_PROLOG])
def test_a_model_may_span_files_that_consult_each_other(tmp_path, capsys, more):
    (tmp_path / "parts").mkdir()
    (tmp_path / "main.pl").write_text("% :- consult(absent).\n:- consult('parts/facts').\nq :- a, b." + more)
    (tmp_path / "parts" / "facts.pl").write_text(":- ['../main.pl', other].\n0.5::a.")
    (tmp_path / "parts" / "other.pl").write_text("0.5::b. query(q).")
    assert main(["run", str(tmp_path / "main.pl"), str(tmp_path / "parts" / "other.pl")]) == 0
    assert "q,0.25" in capsys.readouterr().out


def test_without_the_extra_the_error_names_the_construct_and_the_extra(monkeypatch):
    monkeypatch.setattr(choice, "is_installed", lambda: False)
    for text, construct in ("p([1]).", "a list"), ("p(f(x)).", "compound term f"), ("q :- nl. query(q).", "nl/0"):
        with pytest.raises(lc.Error, match=rf"line 1.*{construct}.*lineagec\[problog\]"):
            database(text).query()


def test_problog_is_imported_only_when_needed_and_changes_nothing():
    script = """if True:
        import os, sys, lineagec, lineagec.problog
        db, state = lineagec.Database(), lambda: (sys.getrecursionlimit(), list(sys.path), dict(os.environ))
        db.add_rules(":- use_module(library(lists)). 0.5::a.")
        assert db.query("a").probability[0] == 0.5 and "problog" not in sys.modules
        before = state()
        assert db.query("member(1, [1]), a").probability[0] == 0.5 and state() == before"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_view_is_refused_by_name_only_where_it_is_called():
    db = lc.Database()
    db.add_table("road", {"town": ["ely"], "p": [0.4]})
    db.add_view("near", "SELECT town FROM road")
    db.add_rules("near(home). trip([T]) :- road(T).")
    assert db.query("trip(T)").to_dict() == near({"[ely]": 0.4})
    with pytest.raises(lc.Error, match="the view near cannot be used"):
        db.query("near(T)")


@pytest.mark.parametrize(
    ("text", "learned"),
    [
        ("t(_)::a(X).", {"a(X) [line 1]": 0.25}),
        ("t(_)::a(X); t(_)::b(X) :- d(X).", {"a(X) [line 1]": 0.25, "b(X) [line 1]": 0.75}),
        ("t(_)::a(1); t(_)::a(2).", {"a(1)": 1, "a(2)": 0}),
        ("a(X) :- d(X). t(_)::\\+a(X) :- d(X).", {"a(X) [line 1]": 0.75}),
    ],
)
def test_both_grounders_learn_the_same_parameters_by_the_same_names(text, learned):
    found = []
    for more in "", NEEDS_PROLOG:
        db = database(f"{text} d(1). d(2). d(3). d(4).{more}")
        result = db.learn(examples=[{f"a({x})": x == 1 for x in (1, 2, 3, 4)}])
        assert result.to_dict() == pytest.approx(learned, abs=1e-3)
        found.append(set(db.ground(["a(1)", "a(2)"]).lineage.variables))
    assert found[0] == found[1]


def test_an_answer_that_a_subquery_computed_can_be_asked_for():
    db = database("0.25::a. 0.5::b. r(P) :- b, subquery(a, P).")
    assert db.query(["r(0.25)", "r(0.5)"]).to_dict() == {"r(0.25)": 0.5, "r(0.5)": 0}
    assert db.explain("r(0.25)").present == ["b"]
