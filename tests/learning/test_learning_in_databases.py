"""`db.learn`, feedback, cleaning, completing, and the command."""

import re

import numpy as np
import pandas as pd
import pytest

import lineagec as lc
from lineagec.cli import main


def database(rules="", path=None, **tables):
    db = lc.Database(path)
    for name, columns in tables.items():
        db.add_table(name, pd.DataFrame(columns))
    db.add_rules(rules)
    return db


def near(values):
    return pytest.approx(values, abs=2e-3)


@pytest.mark.parametrize("method", ["descent", "lbfgs"])
def test_a_rule_has_one_parameter_and_its_text_keeps_the_value(method, tmp_path):
    rules = """% t(_)::not_this.
        t(_)::works(X) :- tried(X, _).   said('t(_)::').
        t(0.9) :: idle.
        0.2::colour(X, grey); t(_)::colour(X, red); t(0.1)::colour(X, blue) :- tried(X, 1).
        t(_)::sky(day); 0.5::sky(dusk); t(_)::sky(night)."""
    tried = {"who": ["a", "b", "b"], "when": [1, 1, 2]}
    labels = {"works(a)": 0.3, "works(b)": 0.51, "colour(a, red)": 0.7, "colour(b,blue)": 0.3, "sky(night)": 0.4}
    with database(rules, tmp_path / "kb.duckdb", tried=tried) as db:
        learned = db.learn(labels, method=method)
    assert learned["works(X) [line 2]"] == near(0.3) and learned.untouched == ["idle"]
    with lc.Database(tmp_path / "kb.duckdb") as db:
        assert db.query([*labels, "idle"]).probability == near([0.3, 0.51, 0.6, 0.2, 0.4, 0.9])
        assert "% t(_)::not_this." in db.rules[0][1] and "said('t(_)::')" in db.rules[0][1]
        assert db.learn({"works(a)": 0.8}, method=method)["works(X) [line 2]"] == near(0.8)


@pytest.mark.parametrize("method", ["descent", "lbfgs"])
def test_alternatives_that_are_learned_from_examples_leave_nothing_over(method):
    db = database("t(_)::a; t(0.1)::b; t(_)::c; 0.2::d.  t(_)::e; 0.5::f.")
    examples = [{"a": True, "e": True}, *[{"a": False, "b": False, "d": False, "e": False}] * 3]
    learned = db.learn(examples=examples, method=method, apply=False)
    assert learned.to_dict() == near({"a": 0.2, "b": 0, "c": 0.6, "e": 0.25})
    examples.append(dict.fromkeys("abcd", False))
    assert db.learn(examples=examples, method=method, apply=False).unsatisfied["example"].tolist() == [5]
    assert not len(db.learn(examples=examples, method=method, normalize=False).unsatisfied)
    assert db.query(["a", "b"]).probability == near([0.16, 0])


@pytest.fixture
def sources():
    trust = {"source": ["wiki", "blog", "news", "idle"], "p": [None, None, 0.5, None]}
    said = {"source": ["wiki", "blog", "news", "blog"], "fact": ["x", "y", "y", "z"], "year": [1, 2, 2, 3]}
    return database("holds(F, Y) :- said(S, F, Y), trust(S).", trust=trust, said=said)


def test_empty_cells_are_learned_from_atoms_or_from_a_goal(sources):
    by_goal = pd.DataFrame({"y": [1, 2, 9], "f": ["x", "y", "none"], "label": [0.9, 0.6, 1]})
    tried = sources.learn(by_goal, goal="holds(F, Y)", apply=False)
    assert list(tried.unsatisfied) == [(9, "none", 1, 0)]
    with pytest.raises(lc.Error, match="empty probability"):
        sources.query("holds(F, Y)")
    learned = sources.learn({"holds(x, 1)": 0.9, "holds(y, 2)": 0.6})
    assert learned.to_dict() == near({"trust(wiki)": 0.9, "trust(blog)": 0.2, "trust(idle)": 0.5})
    assert learned.values == near(tried.values) and learned.untouched == ["trust(idle)"]
    assert sources.query("holds(F, Y)").probability == near([0.9, 0.6, 0.2])
    with pytest.raises(lc.Error, match="empty probability"):
        sources.query("trust(idle)")


def test_labels_on_constraints_and_cleaning():
    born = {"who": ["ann", "ann", "bob", "cy"], "city": ["oslo", "rome", "nice", "bern"], "p": [0.6, 0.6, 0.5, 0.001]}
    db = database(born=born)
    labels = {":- born(P, A), born(P, B), A \\= B.": True, "born(ann, oslo)": True, "born(bob, nice)": 0.7}
    learned = db.learn(labels, tables="born", clean=True)
    assert (learned.dropped, learned.made_certain) == (1, 1)
    answers = db.query("born(P, C)")
    assert answers.to_dict() == near({"ann,oslo": 1, "bob,nice": 0.7, "cy,bern": 0.001})
    assert answers.lineage.variables == ["born(bob,nice)", "born(cy,bern)"]


def test_feedback_holds_rows_to_their_old_values_and_groups_to_one():
    colour = {"car": [1, 1, 1, 2], "colour": ["red", "blue", "grey", "red"], "p": [0.5, 0.3, 0.2, 0.5]}
    db = database(colour=colour | {"one_of": colour["car"]}, seen={"car": [1, 2], "p": [0.8, 0.8]})
    assert db.feedback({"seen(1)": 0}, prior_weight=0.25).to_dict() == near({"seen(1)": 0.2})
    db.feedback({"colour(1, blue)": 1})
    after = db.query("colour(1, C)").to_dict()
    assert after["blue"] > 0.9 and sum(after.values()) <= 1 + 1e-9
    assert db.query(["seen(1)", "seen(2)", "colour(2, red)"]).probability == near([0.2, 0.8, 0.5])


def test_nothing_is_written_unless_everything_is(monkeypatch):
    db = database("t(0.5)::c. q :- a(1), c.", a={"x": [1], "p": [0.5]})
    monkeypatch.setattr(db, "clear_rules", lambda: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        db.learn({"q": 0.9}, tables=["a"])
    assert db.query("q").probability == near([0.25])


def test_learning_is_conditioned_on_the_evidence():
    db = database("t(_)::a. 0.5::b. seen :- a. seen :- b. evidence(seen).")
    assert db.learn({"a": 0.4})["a"] == near(0.25)


def test_examples_agree_with_problog(tmp_path):
    from problog.learning.lfi import read_examples, run_lfi
    from problog.program import PrologString

    program = "t(0.4)::burglary. t(0.4)::quake. t(0.6)::alarm :- burglary. t(0.3)::alarm :- quake. 0.1::alarm."
    random, lines = np.random.default_rng(0), []
    for _ in range(60):
        burglary, quake = random.random(2) < [0.5, 0.3]
        alarm = (random.random(3) < [0.7 * burglary, 0.5 * quake, 0.1]).any()
        seen = {"burglary": burglary, "quake": quake, "alarm": alarm}
        lines += [f"evidence({name}, {str(value).lower()})." for name, value in seen.items() if random.random() < 0.8]
        lines.append("---")
    (tmp_path / "seen.pl").write_text("\n".join(lines))
    _, weights, *_ = run_lfi(PrologString(program), list(read_examples(str(tmp_path / "seen.pl"))), min_improv=1e-4)
    learned = database(program).learn(examples=tmp_path / "seen.pl")
    theirs = database(re.sub(r"t\(.*?\)", lambda _: str(weights.pop(0)), program) + " t(_)::unused.")
    assert -1e-6 <= learned.log_likelihood - theirs.learn(examples=tmp_path / "seen.pl").log_likelihood < 1


def test_completing_finds_the_column_that_decides():
    random = np.random.default_rng(0)
    zips = random.integers(20, size=400)
    people = pd.DataFrame({"name": np.arange(400), "zip": zips, "pet": random.integers(3, size=400), "p": 1.0})
    people["city"] = np.array(["oslo", "rome", "nice", "bern"], object)[zips % 4]
    truth = people["city"][:3].tolist()
    people.loc[:3, "city"], people.loc[3, "zip"], people.loc[2, "p"] = None, 99, 0.5
    db = database(people=people)
    learned = db.complete("people", "city", using=["zip", "pet"])
    assert learned["zip"] + learned["zip & pet"] > 0.99
    found = db.query("people_completed(N, _, _, C)").to_dict()
    assert [found[f"{i},{city}"] for i, city in enumerate(truth)] == near([1, 1, 0.5])
    unknown = [p for name, p in found.items() if name.startswith("3,")]
    assert len(unknown) == 4 and sum(unknown) == near(1) and max(unknown) < 0.4
    assert db.query("people_completed(3, _, _, oslo), people_completed(3, _, _, rome)").probability == near([0])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda db: db.learn({"holds(F, 1)": 1}), "without variables"),
        (lambda db: db.learn({"hold(x, 1)": 1}), "hold"),
        (lambda db: db.learn(pd.DataFrame({"f": ["x"], "label": [1]})), "give the goal"),
        (lambda db: db.learn(pd.DataFrame({"f": ["x"], "label": [1]}), goal="holds(F, Y)"), "variables F, Y"),
        (lambda db: db.learn({"holds(x, 1)": 1}, clean=0.7), "clean must be"),
        (lambda db: db.learn({"holds(x, 1)": 1}, tables=["trusts"]), "trusts"),
        (lambda db: db.feedback({"holds(x, 1)": 1}), "empty probability"),
        (lambda db: db.complete("said", "facts"), "no column of said 'facts'"),
        (lambda db: database("0.5::a.").learn({"a": 1}), "nothing is to be learned"),
    ],
)
def test_wrong_requests_are_named(sources, call, message):
    with pytest.raises(lc.Error, match=message):
        call(sources)


def test_the_command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "p.pl").write_text("t(_)::a. t(_)::b. t(0.3)::c. both :- a, b.")
    (tmp_path / "labels.csv").write_text("answer,label\na,0.2\nb,0.3\nboth,0.9\n")
    assert main(["learn", "p.pl", "--labels", "labels.csv", "--method", "lbfgs"]) == 0
    printed, notes = capsys.readouterr()
    heading, *rows = (line.split(",") for line in printed.splitlines())
    assert heading == ["fact", "probability"] and [fact for fact, _ in rows] == ["a", "b", "c"]
    assert "3 of 3 labels are not met" in notes and "no label touches ['c']" in notes
    assert main(["learn", "p.pl"]) == main(["learn", "p.pl", "--labels", "labels.csv", "-o", "labels.csv"]) == 2


def test_labels_on_the_pieces_of_temporal_answers():
    db = database("t(_)::lives(ann)@[1, 5). t(_)::lives(ann)@[3, tmax). home(P)@[S, E) :- lives(P)@[S, E).")
    labels = pd.DataFrame({"P": "ann", "valid_from": [3, 5], "valid_to": [5, None], "label": [0.6, 0.2]})
    assert db.learn(labels, goal="home(P)").values == near([0.5, 0.2])
    with pytest.raises(lc.Error, match="not for one of the intervals"):
        db.learn(labels.assign(valid_from=[2, 5]), goal="home(P)")
    assert db.learn({"home(ann)@2": 0.3, "home(ann)@throughout[1, 9)": 0.24}).values == near([0.3, 0.8])


def test_labels_that_match_no_answer_of_the_goal_are_refused():
    database = lc.Database()
    database.add_rules("t(_)::calls(ann).")
    with pytest.raises(lc.Error, match="no label is for an answer"):
        database.learn({"calls(ann)": 1}, goal="calls(X)")


def test_remarks_are_ignored_and_a_misspelt_answer_is_reported():
    database = lc.Database()
    database.add_rules("t(_)::calls(ann).")
    learned = database.learn({"note": [None, "new"], "who": ["ann", "Ann"], "label": [0.25, 1]}, goal="calls(Who)")
    assert learned["calls(ann)"] == pytest.approx(0.25, abs=1e-3)
    assert "cannot hold at all for 1 of them" in learned.summary()
