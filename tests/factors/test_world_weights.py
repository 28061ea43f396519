"""world_weight rules agree with the enumeration of worlds, and everything else respects them."""

import math
from fractions import Fraction
from itertools import product

import numpy as np
import pytest
from hypothesis import assume, given, note, settings, strategies as st
from rules_strategies import programs

import lineagec as lc


def database_of(text):
    database = lc.Database()
    database.add_rules(text)
    return database


@settings(max_examples=settings().max_examples // 6)
@given(programs(factors=True, worlds=200))
def test_against_worlds(program):
    assume(not program.has_negative_cycle and program.models)
    note(str(program))
    database, total = database_of(str(program)), sum(weight for _, weight in program.models)
    found = {answer: p for answer, p in database.query().to_dict().items() if p}
    assert found == pytest.approx(program.probabilities(), rel=1e-9, abs=1e-300)
    log_total = math.log(total.numerator) - math.log(total.denominator)
    assert database.log_partition() == pytest.approx(log_total, abs=1e-9)


PRIOR = {"x": [0.5, 0.25, 0.125], "y": [0.25, 0.75, 0]}
TABLE = [[2, 0.5, 1], [0, 1e-3, 3], [1e6, 4, 1]]


def test_a_factor_table_on_exclusive_rows():
    database = lc.Database()
    rows = [(name, value, p, name) for name, ps in PRIOR.items() for value, p in enumerate(ps)]
    database.add_table("v", dict(zip(["name", "value", "p", "one_of"], zip(*rows, strict=True), strict=True)))
    cells = [(a, b, TABLE[a][b]) for a, b in product(range(3), repeat=2)] + [(0, 0, 2)]  # given twice, it counts once
    database.add_table("f", dict(zip("abw", zip(*cells, strict=True), strict=True)))
    database.add_rules("world_weight(W) :- v(x, A), v(y, B), f(A, B, W).")
    for first in 0.5, 0.625:
        database.set_probability("v", ("x", 0), first)
        x = np.array([first, *PRIOR["x"][1:]])
        joint, neither = np.outer(x, PRIOR["y"]) * TABLE, 1 - x.sum()
        answers = database.query("v(x, A)")
        assert answers.probability == pytest.approx(joint.sum(axis=1) / (joint.sum() + neither), rel=1e-12)
        assert database.log_partition() == pytest.approx(np.log(joint.sum() + neither))
    assert database.query("v(x, A)", top=1)["A"].tolist() == [2]


@settings(max_examples=settings().max_examples // 6)
@given(
    st.lists(st.sampled_from([0, 0.25, 1, 2, 3, 1e140]), min_size=9, max_size=9) | st.permutations(range(2, 11)),
    st.lists(st.tuples(*[st.sampled_from("xyz")] * 2), min_size=1, max_size=3, unique=True),
    st.sampled_from(["v", "derived"]),
)
def test_full_and_partial_tables_over_any_pairs_of_groups(cells, pairs, predicate):
    table, priors = np.reshape(cells, (3, 3)).astype(float), PRIOR | {"z": [0.25, 0.25, 0.5]}
    database = lc.Database()
    rows = [(name, value, p, name) for name, ps in priors.items() for value, p in enumerate(ps)]
    database.add_table("v", dict(zip(["name", "value", "p", "one_of"], zip(*rows, strict=True), strict=True)))
    database.add_table("f", {"a": np.arange(9) // 3, "b": np.arange(9) % 3, "w": table.ravel()})
    database.add_rules("".join(f"pair({a}, {b}). " for a, b in pairs) + "derived(N, A) :- v(N, A).")
    database.add_rules(f"world_weight(W) :- pair(M, N), {predicate}(M, A), {predicate}(N, B), f(A, B, W).")
    weights = dict.fromkeys(range(4), Fraction(0))  # by the value of x, where 3 stands for none
    for values in product(range(4), repeat=3):
        world = dict(zip("xyz", values, strict=True))
        chances = [[*priors[name], 1 - sum(priors[name])][value] for name, value in world.items()]
        factors = [table[world[a], world[b]] for a, b in pairs if 3 not in (world[a], world[b])]
        weights[world["x"]] += math.prod(map(Fraction, chances + factors))
    assume(total := sum(weights.values()))
    expected = {str(value): float(weights[value] / total) for value in range(3)}
    assert dict.fromkeys(expected, 0) | database.query("v(x, A)").to_dict() == pytest.approx(expected, rel=1e-9)
    assert database.log_partition() == pytest.approx(math.log(total.numerator) - math.log(total.denominator))


def test_a_grounding_counts_once_however_many_alternatives_hold():
    database = database_of("0.5::a(1). 0.5::b(1). world_weight(3) :- a(X) ; b(X).")
    assert database.log_partition() == pytest.approx(math.log(0.25 + 0.75 * 3))


def test_the_likeliest_world_counts_a_factor_only_where_it_applies():
    for weight, holds in (0.6, False), (0.7, True), (5, True):
        world = database_of(f"0.6::a. world_weight({weight}) :- a.").explain(by="database")
        assert dict(zip(world["fact"], world["holds"], strict=True))["a"] == holds


def test_safe_queries_and_pruning_respect_factors():
    database = database_of("q(X) :- r(X), s(X, _). world_weight(100) :- r(2).")
    database.add_table("r", {"x": [1, 2], "p": [0.5, 0.25]})
    database.add_table("s", {"x": [1, 2], "y": [1, 1], "p": [0.5, 0.5]})
    assert database.query("q(X)", top=1).to_dict() == pytest.approx({"2": 0.5 * 25 / 25.75})


def test_a_factor_is_no_player():
    values = database_of("0.5::a. 0.5::b. world_weight(3) :- a, b.").explain("a ; b", by="shapley")
    assert dict(values) == pytest.approx({"a": 0.5, "b": 0.5})


def test_gradients_and_learning():
    circuit = database_of("0.5::a. world_weight(3) :- a.").query("a").circuit
    assert circuit.evaluate().gradient[0, circuit.variables.index("a")] == pytest.approx(3 / (1 + 2 * 0.5) ** 2)
    database = database_of("t(_)::a. world_weight(3) :- a.")
    database.learn({"a": 0.5})
    assert database.query("a").probability == pytest.approx([0.5], abs=1e-3)
    assert database.query("a").lineage.tuples.probability[0] == pytest.approx(0.25, abs=1e-3)


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("world_weight(X - 2) :- a(X).", r"world_weight\(-1\).*X=1.*from 0 up"),
        ("world_weight(1 / (X - 1)) :- a(X).", "no value for X = 1"),
        ("world_weight(exp(1000)) :- a(_).", "no value|finite"),
        ("world_weight(W) :- a(_).", "W"),
        ("world_weight(0) :- a(X). evidence(a(1)).", r"(?s)evidence\(a\(1\).*world_weight\(0\).*X=1"),
    ],
)
def test_refusals(rule, message):
    with pytest.raises(lc.Error, match=message):
        database_of(f"0.5::a(1). {rule}").query("a(1)")


def test_markov_logic_against_its_definition():
    people, friends = ["a", "b", "c"], [("a", "b"), ("b", "c")]
    formulas = {"friend(X, Y), smokes(X) => smokes(Y)": 1.5, "smokes(X)": -0.5, "smokes(c) => smokes(a)": math.inf}
    database = database_of("person(a). person(b). person(c). friend(a, b). friend(b, c).")
    database.add_rules(lc.markov_logic(formulas, unknown={"smokes(X)": "person(X)"}))
    weights = {}
    for truths in product([False, True], repeat=3):
        s = dict(zip(people, truths, strict=True))
        kept = sum(not ((x, y) in friends and s[x]) or s[y] for x, y in product(people, repeat=2))
        weights[truths] = math.exp(1.5 * kept - 0.5 * sum(truths)) * (s["a"] or not s["c"])
    expected = [sum(w for truths, w in weights.items() if truths[i]) / sum(weights.values()) for i in range(3)]
    assert database.query("smokes(X)").probability == pytest.approx(expected)
    assert lc.markov_logic([("says('a => b')", 1)]) == "world_weight(exp(1.0)) :- says('a => b')."
    with pytest.raises(lc.Error, match="hard formula"):
        lc.markov_logic({"smokes(X)": math.inf})


def test_a_thousand_groundings_of_one_formula_are_no_constraint():
    database = database_of("0.5::a. world_weight(3) :- a, pro(_). world_weight(3) :- \\+a, con(_).")
    database.add_table("pro", {"x": np.arange(1001)})
    database.add_table("con", {"x": np.arange(1000)})
    assert database.query("a").probability == pytest.approx([0.75])
    assert database.log_partition() == pytest.approx(1000 * math.log(3) + math.log(2))
    assert database.explain().present == ["a"]


@pytest.mark.parametrize(
    "body",
    ["a(1), pos(X), pos(Y)", "a(K), on(K, X), pos(Y)", "a(_K), between(0, 99, X), between(0, 99, Y)"],
)
def test_groundings_with_the_same_atoms_are_merged_before_they_are_fetched(body, monkeypatch):
    monkeypatch.delattr("lineagec.frontends.ground.weights._WeightRule._fetched")
    database = database_of(f"0.5::a(1). world_weight(exp((X + Y) / 1e6)) :- {body}.")
    database.add_table("pos", {"x": np.arange(100)})
    database.add_table("on", {"k": np.ones(100, int), "x": np.arange(100)})
    assert database.query("a(1)").probability == pytest.approx([1 / (1 + math.exp(-0.99))])


def test_an_empty_weight_is_refused():
    database = database_of("0.5::a(1). 0.5::a(2). world_weight(W) :- a(X), f(X, W).")
    database.add_table("f", {"x": [1, 2], "w": [2, None]})
    with pytest.raises(lc.Error, match="W, which is empty"):
        database.query("a(1)")


def test_explanations_speak_of_facts_alone():
    database = database_of("0.5::a. 0.4::b. 0.5::c. q :- a. q :- b. world_weight(9) :- b, c. world_weight(0.5) :- a.")
    answers = database.query(["q"])
    for source in (database.explain, lambda goal, by: lc.explain(answers, goal, by=by)):
        assert list(source("q", by="hypothesis")) == [("b", True, 0.4)]
        assert list(source("q", by="derivation")) == [("a", True, 0.5)]
        assert list(source("q", by="database")) == [("a", False, 0.5), ("b", True, 0.4), ("c", True, 0.5)]
        assert set(source("q", by="influence")["fact"]) == set("abc")
        assert set(source("q", by="banzhaf")["fact"]) == set("ab")
    assert set(database.sample(1)["fact"]) == set("abc")
    assert lc.explain(answers.circuit, "q", by="database").present == ["b", "c"]
    for by in "hypothesis", "derivation", "banzhaf", "shapley":
        with pytest.raises(lc.Error, match="explain its lineage"):
            lc.explain(answers.circuit, "q", by=by)


@pytest.mark.parametrize("formula", ["a <=> b", "a => b => c"])
def test_markov_logic_has_one_arrow(formula):
    with pytest.raises(lc.Error, match="is not BODY => BODY"):
        lc.markov_logic({formula: 1})


def test_factors_over_rivals_under_a_key_are_one_table():
    rng, (token, label) = np.random.default_rng(0), np.indices((3, 3)).reshape(2, -1)
    p, weight = rng.uniform(0.1, 0.9, (3, 3)), np.pad(rng.uniform(0.2, 3, (3, 3)), (0, 1), constant_values=1)
    db = lc.Database()
    db.add_table("tag", {"token": token, "label": label, "p": p.ravel()})
    db.add_table("follows", {"before": token, "after": label, "score": weight[:3, :3].ravel()})
    db.add_rules(":- tag(T, A), tag(T, B), A < B.")
    db.add_rules("world_weight(W) :- tag(T, A), tag(U, B), U is T + 1, follows(A, B, W).")
    own = np.column_stack([p / (1 - p), np.ones(3)]) * (1 - p).prod(axis=1, keepdims=True)  # The last is no label.
    joint = np.einsum("a,b,c,ab,bc->abc", *own, weight, weight)
    answers = db.query("tag(1, Label)")
    assert answers.probability == pytest.approx((joint.sum(axis=(0, 2)) / joint.sum())[answers["Label"]])
    assert db.log_partition() == pytest.approx(np.log(joint.sum()))
    assert answers.lineage.tuples.group_count == 2
