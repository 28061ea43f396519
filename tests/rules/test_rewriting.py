"""Rewritten rules mean what the written ones do, and ground to less."""

import itertools
import random

import pytest

import lineagec as lc
from lineagec.frontends.ground import ladders, workspace
from lineagec.frontends.language import shapes
from lineagec.frontends.rewrite import projection, rivals

CLOSURES = {
    "right": "p(X,Y) :- e(X,Y). p(X,Y) :- e(X,Z), p(Z,Y).",
    "left": "p(X,Y) :- e(X,Y). p(X,Y) :- p(X,Z), e(Z,Y).",
    "double": "p(X,Y) :- e(X,Y). p(X,Z) :- p(X,Y), p(Y,Z).",
    "symmetric": "p(X,Y) :- e(X,Y). p(X,Y) :- p(Y,X). p(X,Z) :- p(X,Y), p(Y,Z), X \\= Z.",
    "other exit": "p(X,Y) :- e(Y,X). p(X,Y) :- e(X,Z), p(Z,Y).",
    "view": "j(X,Y) :- e(X,Y). j(X,Y) :- e(Y,X). p(X,Y) :- j(X,Y). p(X,Y) :- j(X,Z), p(Z,Y).",
}
NODES = range(4)


def least_model(name, edges):
    both = edges | {(y, x) for x, y in edges}
    found = {"symmetric": both, "view": both, "other exit": {(y, x) for x, y in edges}}.get(name, edges)
    steps = both if name in ("symmetric", "view") else edges
    for _ in NODES:
        found = found | {(x, y) for x, z in steps for w, y in found if z == w and (x != y or name != "symmetric")}
    return found


def worlds(chances):
    for present in itertools.product([False, True], repeat=len(chances)):
        weight = 1.0
        for there, chance in zip(present, chances.values(), strict=True):
            weight *= chance if there else 1 - chance
        yield set(itertools.compress(chances, present)), weight


@pytest.mark.parametrize("name", CLOSURES)
def test_closures_agree_with_enumeration_however_they_are_called(name):
    rng = random.Random(name)
    chances = {edge: rng.randint(1, 9) / 10 for edge in rng.sample(list(itertools.product(NODES, NODES)), 8)}
    expected = dict.fromkeys(itertools.product(NODES, NODES), 0.0)
    for edges, weight in worlds(chances):
        for pair in least_model(name, edges):
            expected[pair] += weight
    for calls in ["_,_"], ["1,_"], ["_,2"], ["0,3"], ["1,_", "_,2", "0,3"]:
        db = lc.Database()
        db.add_rules("".join(f"{p}::e({x},{y})." for (x, y), p in chances.items()).replace(").", "). "))
        db.add_rules(CLOSURES[name] + "".join(f"query(p({call}))." for call in calls))
        found = db.query().to_dict()
        asked = [(x, y) for x, y in expected if {"_,_", f"{x},_", f"_,{y}", f"{x},{y}"} & set(calls)]
        assert [found.pop(f"p({x},{y})", 0) for x, y in asked] == pytest.approx([expected[pair] for pair in asked])
        assert not found


@pytest.mark.parametrize("name", ["right", "left", "double", "through a rule"])
@pytest.mark.parametrize("goal", ["p(0,Y)", "p(X,300)"])
def test_reachability_from_or_to_a_constant_is_linear(name, goal, monkeypatch):
    monkeypatch.setattr(workspace, "_MAX_ATOMS", 3000)  # all the pairs would be 45,000
    db = lc.Database()
    db.add_table("e", {"x": range(300), "y": range(1, 301), "p": [0.9] * 300})
    indirect = "j(X,Y) :- e(X,Y), X < Y. " + CLOSURES["right"].replace("e(", "j(")
    db.add_rules(CLOSURES.get(name, indirect))
    lineage = db.ground(goal).lineage
    assert len(lineage.answers) == 300
    assert len(lineage.graph) < 1000


@pytest.mark.parametrize(
    "rule",
    [
        "q(A) :- r(A,B), s(B,C), t(C,_).",
        "q(A) :- r(A,B), s(A,C), C > 0, \\+ t(B,_).",
        "q(A) :- r(A,B), s(B,C), t(C,D), B < D.",
        "q(A) :- r(A,_), s(B,C), t(C,B).",
        "q(A) :- r(B,C), s(C,D), A is B + D, t(_,_).",
        "0.5::q(A) :- r(A,B), s(B,_).",
    ],
)
def test_early_projection_changes_no_probability(rule, monkeypatch):
    rng, results = random.Random(rule), []
    tables = {
        name: {c: [rng.randrange(3) for _ in range(6)] for c in "ab"} | {"p": [0.3, 0.6, 1] * 2} for name in "rst"
    }
    for worthwhile in 10**9, 0:
        monkeypatch.setattr(projection, "WORTHWHILE_ROWS", worthwhile)
        db = lc.Database()
        for name, table in tables.items():
            db.add_table(name, table)
        db.add_rules(rule)
        results.append(db.query("q(A)").to_dict())
    assert results[0]
    assert results[1] == pytest.approx(results[0])


def test_a_constant_grounds_only_what_it_reaches():
    db = lc.Database()
    db.add_table("e", {"x": range(1000), "y": range(1, 1001), "p": [0.5] * 1000})
    db.add_rules("two(X,Z) :- e(X,Y), e(Y,Z). four(X,Z) :- two(X,Y), two(Y,Z).")
    assert list(db.ground("four(7,Z)").lineage.variables) == ["e(7,8)", "e(8,9)", "e(9,10)", "e(10,11)"]


def test_clauses_of_one_shape_mean_what_they_do_apart(monkeypatch):
    steps = [
        f"0.{i + 1}::s(T,{a}); 1/{i + 10}::s(T,{b}) :- between(1,2,T), S is T-1, s(S,{c}), \\+ off({c}), T < {i}."
        for i, (a, b, c) in enumerate(["aba", "abb", "b1a", "1a1", "ab1", "aba", "abb"])
    ]
    program = "\n".join(
        ["0.6::s(0,a). 0.3::s(0,b). 0.5::off(b).", *steps, "0.5::u(X) :- s(2,X). " * 2, "query(s(2,_)). query(u(_))."]
    )
    results, sizes = [], []
    for least in 100, 2:
        monkeypatch.setattr(shapes, "MIN_ALIKE", least)
        db = lc.Database()
        db.add_rules(program)
        results.append(db.query())
        sizes.append(len(db.program.statements))
    assert sizes == [11, 4]
    assert results[1].to_dict() == pytest.approx(results[0].to_dict())
    assert set(results[0].circuit.variables) <= set(results[1].circuit.variables)


@pytest.mark.parametrize("test", ["V < W", "W =< V", "V + 1 >= W", "W > K * V", r"V \= W", r"W =\= V", "U = 2, W < U"])
@pytest.mark.parametrize(
    "rule",
    [
        "q(K, V) :- s(K, V), s(K, W), TEST.",
        "q(K, 0) :- s(K, V), s(_, W), TEST.",
        r"q(K, V) :- s(K, V), \+ (t(K, W), TEST).",
        r"q(K, J) :- s(K, V), t(J, W), \+ s(J, 1), TEST.",
        "q(K, V) :- s(K, V), sure(1, W), TEST.",
        "q(K, V) :- t(K, V). q(K, V) :- s(K, V), q(K, W), TEST.",
    ],
)
def test_ladders_mean_what_pairs_do(rule, test, monkeypatch):
    rng = random.Random(rule + test)

    def column(*values):
        return [*values, *rng.choices(values, k=10 - len(values))]

    tables = {
        "s": {"k": column(0, 1, 2, None), "v": column(0, 1, 2, 3, None), "p": column(0.3, 0.6, 1)},
        "t": {"k": column(0, 1, None), "v": column(0.0, 1.0, 2.5, None), "p": column(0.2, 0.7)},
        "sure": {"k": column(0, 1), "v": column(0, 2, 3)},
    }

    def answers():
        db = lc.Database()
        for name, columns in tables.items():
            db.add_table(name, columns)
        db.add_rules(rule.replace("TEST", test))
        return db.query("q(A, B)").to_dict()

    expected = answers()
    monkeypatch.setattr(rivals, "MANY_RIVALS", 0)
    monkeypatch.setattr("lineagec.frontends.ground.ladders.MANY_RIVALS", 0)
    monkeypatch.setattr(ladders, "PAIRS_FOR_A_ROW", 0)
    found = answers()
    assert {name: found.get(name, 0) for name in expected | found} == pytest.approx(dict.fromkeys(found, 0) | expected)


def test_the_greatest_of_many_values_has_linear_lineage():
    db, count = lc.Database(), 3000
    db.add_table("bid", {"by": [f"n{i}" for i in range(count)], "sum": list(range(count)), "p": [0.001] * count})
    answers = db.query(r"bid(_, V), \+ (bid(_, W), W > V)")
    assert answers.probability == pytest.approx([0.001 * 0.999 ** (count - 1 - i) for i in range(count)])
    assert len(answers.lineage.graph) < 3 * count


@pytest.mark.parametrize("test", ["", r", A \= B"])
def test_calls_are_found_without_joining_all_pairs(test, monkeypatch):
    def answers():
        db = lc.Database()
        db.add_table("record", {"id": list(range(300)), "source": [i % 2 for i in range(299)] + [2]})
        db.add_table("match", {"a": list(range(1, 300, 3)), "b": list(range(2, 300, 3)), "p": [0.5] * 100})
        db.add_rules("0.5::match(4, 2). 0.5::match(299, 1). 0.5::match(299, 299).")
        db.add_rules("same(X, Y) :- match(X, Y). same(X, Z) :- same(X, Y), same(Y, Z).")
        return db.query(f"same(A, B), record(A, S), record(B, S){test}").to_dict()

    found = answers()
    monkeypatch.setattr(rivals, "MANY_RIVALS", 1000)
    monkeypatch.setattr("lineagec.frontends.ground.ladders.MANY_RIVALS", 1000)
    assert found == answers() and found["4,2,0"] == 0.5 and ("299,299,2" in found) == (not test)
