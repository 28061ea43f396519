from itertools import combinations

import pytest
from hypothesis import given, strategies as st
from ucqs import Q_J, Q_V, Q_W, database, links

import lineagec as lc


@pytest.fixture(scope="module")
def db():
    db = database("")
    db.add_table("known", {"x": [0, 1], "y": [1, 1]})
    db.add_table("colour", {"x": [0, 0], "c": [1, 2], "p": [0.5, 0.3], "one_of": [0, 0]})
    return db


def plan(db, rules, goal="q"):
    db.clear_rules()
    db.add_rules(rules)
    return db.plan(goal)


@pytest.mark.parametrize(
    ("rules", "verdict", "reason"),
    [
        ("q :- r(X), s(X, Y).", "safe", "independent projection"),
        ("q :- r(X), s(X, Y), t(Y).", "#P-hard", "not hierarchical: X and Y"),
        *[
            (links(k) + f"q :- {'; '.join(f'h{i}' for i in range(k + 1))}.", "#P-hard", "no separator")
            for k in (1, 2, 3)
        ],
        (links(3) + "q :- h0; h1; h3.", "safe", "independent union"),
        (links(3) + "q :- h0, h1, h2, h3.", "#P-hard", "no separator"),
        (Q_J, "safe", "inclusion-exclusion"),
        (Q_V, "safe", "inclusion-exclusion"),
        (Q_W, "safe", "cancellation"),
        ("q :- r(X), s(X, Y), t(Y). q :- r(X), s(X, Y).", "safe", "projection"),
        ("q :- s(X, Y), s(U, Y), r(X).", "safe", "projection"),
        ("q :- s(X, Y), s(Y, X).", "safe", "order of their values"),
        ("q :- s(X, Y), s(Y, Z).", "#P-hard", "no separator"),
        ("q :- r(X), s(X, Y), r(Y).", "#P-hard", "not hierarchical"),
        ("q :- r(X), s(X, Y), s(Y, X), r(Y).", "#P-hard", "order of their values"),
        ("q :- s(0, Y), s(Y, Z).", "safe", "given values"),
        ("q :- r(X), s(X, 1), t(1).", "safe", "independent join"),
        ("q :- r(X), known(X, Y), t(Y).", "#P-hard", "known(X,Y)"),
        ("q :- r(X), s(X, Y), known(Y, _), X < Y.", "safe", "projection"),
        ("0.5::coin(X, Y) :- known(X, Y). q :- r(X), coin(X, Y), t(Y).", "#P-hard", "not hierarchical"),
        ("q :- r(X), t(Y), X < Y.", "outside", "comparisons"),
        ("q :- r(X), \\+ t(X).", "outside", "negates t(X)"),
        ("p(X) :- r(X). p(Y) :- p(X), s(X, Y). q :- p(1).", "outside", "p is recursive"),
        ("q :- colour(_, 1).", "outside", "exclude each other"),
        ("q :- r(_). :- r(X), t(X).", "outside", "constraints"),
        ("q :- r(_). evidence(t(0)).", "safe", "projection"),
        ("0.5::q :- r(_).", "outside", "uncertain body"),
    ],
)
def test_verdicts(db, rules, verdict, reason):
    found = plan(db, rules)
    assert found.verdict == verdict
    assert reason in found.reason


def test_answer_variables_count_as_constants(db):
    assert plan(db, "", "r(X), s(X, _Y), t(_Y)").verdict == "safe"
    assert plan(db, "", "s(X, _Y), s(_Y, _Z)").verdict == "safe"
    assert plan(db, "", "s1(A, _X), s2(_X, _Y), t(_Y)").verdict == "#P-hard"


@given(st.lists(st.sets(st.sampled_from("WXYZ"), min_size=1), min_size=1, max_size=5))
def test_without_repeats_safe_means_hierarchical(db, atoms):
    facts = "".join(f"0.5::a{i}({','.join('0' * len(atom))}).\n" for i, atom in enumerate(atoms))
    body = ", ".join(f"a{i}({','.join(sorted(atom))})" for i, atom in enumerate(atoms))
    where = [{i for i, atom in enumerate(atoms) if variable in atom} for variable in "WXYZ"]
    hierarchical = all(a <= b or b <= a or not a & b for a, b in combinations(where, 2))
    assert plan(db, f"{facts}q :- {body}.").verdict == ("safe" if hierarchical else "#P-hard")


def test_the_plan_names_the_method(db):
    assert plan(db, Q_J).method == "ground and compile"
    assert "could not be lifted" in plan(db, "q :- s(X, Y), s(Y, X).").method
    assert plan(db, Q_W).method.startswith("lifted")
    db.add_rules("query(q). query(h0).")
    assert [(each.query, each.method[:6]) for each in db.plan()] == [("q", "lifted"), ("h0", "ground")]
    with pytest.raises(lc.Error, match="unknown predicate nothing/0"):
        db.plan("nothing")
