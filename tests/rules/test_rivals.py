"""Rules about rivals mean what their pairs do, however they are spelt, and their lineage grows with the rows."""

import random

import numpy as np
import pytest
from rules_oracle import Program, Rule

import lineagec as lc
from lineagec.frontends.ground import ladders, pipeline
from lineagec.frontends.rewrite import rivals

TWO = "r(K, A, B), r(K, C, D)"
AT_MOST_ONE = [
    *(f":- {TWO}, {test}." for test in (r"A \= C", "A < C", "C @> A", r"A =\= C", r"\+ A = C", r"\+ A >= C")),
    rf":- {TWO}, (A \= C ; B \= D).",
    rf":- {TWO}, \+ (A = C, B = D).",
    rf":- {TWO}, (A < C ; A = C, B < D).",
    rf":- {TWO}, A \= C, B \= D.",
    rf":- {TWO}, A < C, B \= D.",
    rf":- {TWO}, differ(A, C). differ(X, Y) :- X \= Y.",
    rf":- {TWO}, \+ alike(A, C). alike(X, Y) :- X = Y.",
    r":- r(K, A, _), r(L, C, _), K = L, A \= C.",
    rf":- {TWO}, open(A), open(C), A \= C.",
    rf":- {TWO}, \+ shut(A), \+ shut(C), B > 0, D > 0, A \= C.",
    r":- r(K, A, _), in(K, G), r(L, C, _), in(L, G), A \= C.",
    rf":- clash(_, _). clash(A, C) :- {TWO}, A \= C.",
    rf":- clash(K). clash(K) :- {TWO}, (A \= C ; B \= D).",
    r":- r(K, A, _), \+ alone(K, A). alone(K, A) :- r(K, A, _), \+ (r(K, C, _), open(C), C \= A).",
    r":- r(K, A, B), \+ alone(K, A, B). alone(K, A, B) :- r(K, A, B), \+ (r(K, C, D), (C \= A ; D \= B)).",
]
AT_MOST_TWO = [
    rf":- {TWO}, r(K, E, _), A < C, C < E.",
    rf":- {TWO}, r(K, E, _), A \= C, A \= E, C \= E.",
]
OTHERS = [
    rf":- {TWO}, r(K, E, 1), A \= C, A \= E, C \= E.",
    rf":- {TWO}, open(A), A \= C.",
    rf":- {TWO}, differ(A, B, C, D). differ(A, B, C, D) :- A \= C ; B \= D.",
    rf":- {TWO}, \+ differ(A, B, C, D), A < C. differ(A, B, C, D) :- A > C ; B \= D.",
    rf":- {TWO}, A < C, B > D.",
    rf":- clash(0, _). clash(A, C) :- {TWO}, A \= C.",
]


def database(rules, keys, a, b, p):
    db, values = lc.Database(), sorted({value for value in a if value is not None})
    db.add_table("r", {"k": keys, "a": a, "b": b, "p": p})
    db.add_table("open", {"a": values[1:]})
    db.add_table("shut", {"a": values[:1], "p": [0.5]})
    db.add_table("in", {"k": [0, 1, 2], "g": [0, 0, 1]})
    db.add_rules(rules)
    return db


@pytest.fixture
def eager(monkeypatch):
    def start():
        monkeypatch.setattr(rivals, "MANY_RIVALS", 0)
        monkeypatch.setattr("lineagec.frontends.ground.ladders.MANY_RIVALS", 0)
        monkeypatch.setattr(ladders, "PAIRS_FOR_A_ROW", 0)

    return start


@pytest.mark.parametrize("rules", AT_MOST_ONE + AT_MOST_TWO + OTHERS)
def test_every_spelling_means_what_its_pairs_do(rules, eager):
    # Only if every row has an id of its own does a test of the ids add nothing to a test of the values.
    rng, messy = random.Random(rules), not rules.endswith(r"B \= D.") or "differ" in rules or "E" in rules
    a = [0, 1, 2, 3, None, *rng.choices([0, 1, 2], k=7)] if messy else list(range(12))
    columns = rng.choices([0, 0, 1, 2], k=12), a, [0, *rng.choices([0, 1, 2, 3] + [None] * messy, k=11)], [0.3] * 12
    expected = database(rules, *columns).query("r(K, A, B)").to_dict()
    eager()
    assert database(rules, *columns).query("r(K, A, B)").to_dict() == pytest.approx(expected)


@pytest.mark.parametrize("rules", AT_MOST_ONE + AT_MOST_TWO)
def test_lineage_grows_with_the_rows(rules):
    ids = np.arange(300)
    lineage = database(rules, ids % 2, ids, ids * 7 % 50, np.full(300, 0.1)).ground("r(K, A, B)").lineage
    assert len(lineage.graph) < 20 * len(ids)


@pytest.mark.parametrize("size", [2, 3])
def test_at_most_so_many_against_possible_worlds(size, eager):
    names = "XYZ"[:size]
    tests = [("\\=", x, y) for x in names for y in names if x < y]
    facts = [Rule((((i + 1) / 8, ("u", i, i % 2)),)) for i in range(6)] + [
        Rule(((0.5, ("t", i)),)) for i in (0, 2, 4, 5)
    ]
    body = (*(("u", x, "K") for x in names), *(("t", x) for x in names), *tests)
    program = Program([*facts, Rule((), body)], [("u", "_", "_")])
    eager()
    db = lc.Database()
    db.add_rules(str(program))
    assert db.query().to_dict() == pytest.approx(program.probabilities())


def test_a_missing_value_fails_only_its_own_side_of_a_disjunction():
    db = database("", [0, 0], [2, None], [None, 0], [0.5, 0.25])
    assert db.query("r(_, _A, _B), (_A > 1 ; _B < 1)").probability == pytest.approx([0.625])


def test_one_key_with_many_rivals_among_many_with_few():
    keys = np.r_[np.zeros(200, int), 1:20_000]
    db = database(AT_MOST_ONE[0], keys, np.arange(len(keys)), keys, np.full(len(keys), 0.5))
    answers = db.query("r(K, A, _)")
    assert answers.probability[[0, 199, 200]] == pytest.approx([1 / 201, 1 / 201, 0.5])
    assert len(answers.lineage.graph) < 1000


@pytest.mark.parametrize("twice", [False, True])
def test_a_large_key_gives_each_row_its_odds(twice):
    """A value that two rows have is no rival of itself, so the rows are then no exclusive group."""
    p, values = np.linspace(0.01, 0.6, 600), np.arange(600) % (599 if twice else 600)
    answers = database(AT_MOST_ONE[0], np.zeros(600, int), values, values, p).query("r(_, A, _)")
    odds = 1 / np.array([np.prod(1 - p[values == value]) for value in np.unique(values)]) - 1
    assert answers.probability == pytest.approx(odds / (1 + odds.sum()))
    slope = answers.circuit.evaluate().gradient[1, 2]
    assert slope == pytest.approx(-odds[1] / (1 + odds.sum()) ** 2 / (1 - p[2]) ** 2)


def test_sql_finds_rows_without_rivals():
    ids = np.arange(300)
    db = database("", ids % 2, ids, ids, np.full(300, 0.01))
    answers = db.sql("SELECT a FROM r x WHERE NOT EXISTS (FROM r y WHERE y.k = x.k AND y.a <> x.a)")
    assert answers.probability == pytest.approx([0.01 * 0.99**149] * 300)
    assert len(answers.lineage.graph) < 20 * len(ids)


def test_a_clash_among_many_rivals_names_one_of_them():
    ids = np.arange(300)
    db = database(AT_MOST_ONE[0], ids % 2, ids, ids, np.where(np.isin(ids, [4, 10]), 1, 0.5))
    with pytest.raises(lc.ImpossibleError, match="the constraint with K = 0"):
        db.query("r(K, A, B)")


SAME = r"same(X, Y) :- match(X, Y). same(X, Y) :- same(Y, X). same(X, Z) :- same(X, Y), same(Y, Z), X \= Z. "
CLASH = r"same(A, B), record(A, S), record(B, S), A \= B"


def records(rules, left, right, sources, p=1.0):
    db = lc.Database()
    db.add_table("record", {"id": np.arange(len(sources)), "source": sources, "p": np.full(len(sources), p)})
    db.add_table("match", {"left": left, "right": right, "p": np.full(len(left), 0.6)})
    db.add_rules(rules)
    return db


@pytest.mark.parametrize("p", [1.0, 0.5])
@pytest.mark.parametrize(
    "rules",
    [
        SAME + f":- {CLASH}.",
        SAME + rf"bad(A) :- {CLASH}. :- bad(A), A < 3. bad_source(S) :- {CLASH}. :- bad_source(2).",
        rf"same(X, Y) :- match(X, Y). 0.9::same(X, Z) :- same(X, Y), match(Y, Z). :- {CLASH}.",
        rf"same(X, Y) :- match(X, Y). same(X, Z) :- same(X, Y), match(Y, Z). :- {CLASH}, \+ record(B, 1).",
    ],
)
def test_walks_that_stop_at_a_clash_mean_what_the_closure_does(rules, p, monkeypatch):
    tables = [0, 1, 2, 3, 4, 5, 6, 1, 2], [1, 2, 3, 4, 5, 6, 0, 4, 6], [0, 1, 2, 0, 1, 0, 2], p
    expected = records(rules, *tables).query("same(X, Y)").to_dict()
    monkeypatch.setattr(pipeline, "_ATOMS_A_ROW", 0)
    monkeypatch.setattr(pipeline, "_FEW_ATOMS", 0)
    assert records(rules, *tables).query("same(X, Y)").to_dict() == pytest.approx(expected)


def test_a_constraint_on_one_long_cluster_has_linear_lineage():
    ids = np.arange(1000)
    lineage = records(SAME + f":- {CLASH}.", ids[:-1], ids[1:], ids % 3).ground("match(X, Y)").lineage
    assert len(lineage.graph) < 20 * len(ids)
