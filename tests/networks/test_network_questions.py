"""Every question on a network, against the list of its assignments."""

from collections import Counter
from itertools import product
from math import log

import numpy as np
import pytest
from nets import marginals, network_of, possible_evidence, random_tables, weights

import lineagec as lc
from lineagec.cli import main

kinds = pytest.mark.parametrize("bayesian", [True, False])


@kinds
@pytest.mark.parametrize("seed", range(25))
def test_evidence_while_compiling_and_after(seed, bayesian, tmp_path):
    tables, states = random_tables(seed, bayesian)
    network, evidence = network_of(tables, states, bayesian), possible_evidence(tables, states, seed)
    expected = pytest.approx(marginals(tables, states, evidence))
    assert lc.compile(network, given=evidence).probability() == expected
    assert lc.compile(network, given=[",".join(pair) for pair in evidence.items()]).probability() == expected
    lc.compile(network).save(tmp_path / "a.lcc")
    for circuit in lc.compile(network), lc.load(tmp_path / "a.lcc"):
        assert circuit.probability(evidence=evidence) == expected
        total = circuit.evaluate(evidence=evidence).log_condition_probability + network.log_normaliser
        assert total == pytest.approx(log(sum(weights(tables, states, evidence).values())), abs=1e-12)


def test_the_ways_to_name_a_state():
    network = lc.Network.bayesian(
        {"a": [0.2, 0.8], ("a", "b"): [[0.5, 0.25, 0.25], [0, 0.5, 0.5]]}, {"a": ["TRUE", "NO"]}
    )
    circuit = lc.compile(network)
    for evidence in (
        {"a": True},
        {"a": "TRUE"},
        {"a=NO": False},
        {"a,TRUE": True},
        {"b": 0},
        {"b=1": False, "b=2": False},
    ):
        assert circuit.probability(evidence=evidence)[0] == pytest.approx(1)
        assert lc.compile(network, given=evidence).probability()[0] == pytest.approx(1)
    with pytest.raises(lc.ImpossibleError):
        circuit.probability(evidence={"a": "NO", "b": 0})
    with pytest.raises(lc.Error, match="no variable 'c'"):
        circuit.probability(evidence={"c": 0})
    with pytest.raises(lc.Error, match=r"no state 'YES'; it has \['TRUE', 'NO'\]"):
        lc.compile(network, given=["a,YES"])


@pytest.mark.parametrize("seed", range(8))
def test_gradients_by_table_entries(seed):
    """A row still sums to 1 when its largest entry gives a little to another."""
    tables, states = random_tables(seed, bayesian=True)
    network, evidence, step = network_of(tables, states, True), possible_evidence(tables, states, seed), 1e-7
    gradient = lc.compile(network).evaluate(evidence=evidence).gradient.toarray()
    before = marginals(tables, states, evidence)
    for scope, table in tables:
        for *row, state in np.ndindex(table.shape):
            given = ",".join(f"{parent}=s{i}" for parent, i in zip(scope, row, strict=False))
            pair = [state, table[tuple(row)].argmax()]
            up, down = (network.variables.index(f"P({scope[-1]}=s{i}{'|' * bool(row)}{given})") for i in pair)
            moved = table.copy()
            np.add.at(moved[tuple(row)], pair, [step, -step])
            after = marginals([(own, moved if own == scope else old) for own, old in tables], states, evidence)
            assert gradient[:, up] - gradient[:, down] == pytest.approx(np.subtract(after, before) / step, abs=1e-4)


@kinds
@pytest.mark.parametrize("seed", range(10))
def test_likeliest_assignments_and_samples(seed, bayesian):
    tables, states = random_tables(seed, bayesian)
    network, evidence = network_of(tables, states, bayesian), possible_evidence(tables, states, seed)
    expected = {chosen: weight for chosen, weight in weights(tables, states, evidence).items() if weight}
    found = {tuple(each["state"]): each.probability for each in lc.explanations(network, given=evidence)}
    assert found == pytest.approx(expected)
    assert list(found.values()) == pytest.approx(sorted(expected.values(), reverse=True))
    best = lc.explain(network, given=evidence).to_dict()
    assert expected[tuple(map(best.get, states))] == pytest.approx(max(expected.values()))
    draws = Counter(lc.sample(network, 5000, given=evidence, seed=0))
    assert set(draws) <= set(expected)
    for chosen, weight in expected.items():
        mean = 5000 * weight / sum(expected.values())
        assert abs(draws[chosen] - mean) < 5 * mean**0.5 + 4


@kinds
def test_learning_from_partial_examples(bayesian):
    """With `b` missing at random, the likeliest tables follow from counts. The entry of 0 stays."""
    states = {"a": ["x", "y"], "b": ["TRUE", "FALSE"]}
    network = network_of({"a": [0.5, 0.5], ("a", "b"): [[0.5, 0.5], [0, 1]]}, states, bayesian)
    examples = [{"a": "x", "b": True}] * 3 + [{"a": "x", "b": False}, {"a": "x"}, {"a": "x"}] + [{"a": "y"}] * 4
    learned = lc.learn(network, examples=examples)
    joint = weights(network.with_probabilities(learned.p).tables, states)
    assert np.divide([*joint.values()], sum(joint.values())) == pytest.approx([0.45, 0.15, 0, 0.4], abs=2e-3)
    assert learned.log_likelihood == pytest.approx(log(0.45**3 * 0.15 * 0.6**2 * 0.4**4), abs=1e-3)
    assert lc.compile(network).probability(lc.learn(network, {"b,TRUE": 0.6}).p)[2] == pytest.approx(0.6, abs=1e-2)
    with pytest.raises(lc.Error, match=r"row 2.* no state '\?'.* empty cell"):
        lc.learn(network, examples={"a": ["x", "?"]})


def test_commands(tmp_path, capsys):
    def run(*arguments):
        assert main([str(tmp_path / each) if "." in each else each for each in arguments]) == 0
        return capsys.readouterr().out.splitlines()

    (tmp_path / "a.uai").write_text("BAYES 2 2 2 2 1 0 2 0 1 2 0.5 0.5 4 0.75 0.25 0.25 0.75")
    (tmp_path / "a.uai.evid").write_text("1 1 0")
    (tmp_path / "seen.csv").write_text("0,1\n1,1\n1,\n")
    run("compile", "a.uai", "-o", "a.lcc")
    for source, evidence in product(["a.uai", "a.lcc"], ["a.uai.evid", "1=0"]):
        assert run("eval", source, "--evidence", evidence)[:2] == ["variable,state,probability", "0,0,0.75"]
    assert run("eval", "a.uai", "--evidence", "1=1", "--above", "7e-1")[1].startswith(("0,1,", "1,1,"))
    assert not any("likelihood" in line for line in run("eval", "a.uai", "--gradient"))
    assert run("explain", "a.uai", "--given", "a.uai.evid") == ["variable,state", "0,0", "1,0"]
    assert run("explain", "a.uai", "--top", "1", "--query", "1,1")[1].startswith("1,0,1,0.37")
    assert run("explain", "a.uai", "--samples", "1", "--given", "0=1", "--given", "1=0") == ["0,1", "1,0"]
    assert float(run("learn", "a.uai", "--examples", "seen.csv")[2].removeprefix("P(0=1),")) > 0.99


def test_what_would_explain_nothing_is_refused():
    network = lc.Network.bayesian({"a": [0.2, 0.8]})
    with pytest.raises(lc.Error, match="by database or by influence"):
        lc.explain(network, "a,0", by="derivation")
    with pytest.raises(lc.Error, match="pass the network itself"):
        lc.sample(lc.compile(network), 1)


@kinds
@pytest.mark.parametrize("seed", range(4))
def test_a_network_as_a_relation(seed, bayesian):
    tables, states = random_tables(seed, bayesian)
    evidence, database = possible_evidence(tables, states, seed), lc.Database()
    network_of(tables, states, bayesian).given(evidence).add_to(database, "net")
    answers = database.query("net(V, S)")
    found = dict(zip(answers.circuit.answers, answers.probability, strict=True))
    listed = [found.get(f"{variable},{state}", 0) for variable, own in states.items() for state in own]
    assert listed == pytest.approx(marginals(tables, states, evidence))


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({}, "at least one variable"),
        ({"a": [0.5, 0.4]}, "sum to 0.9"),
        ({"a": [0.5, np.nan]}, "is nan"),
        ({"a": ["x", "y"]}, "must hold numbers"),
        ({"a=b": [1]}, "has = in its name"),
        ({"a": []}, "has no states"),
        ({("a", "b"): [0.5, 0.5]}, "an axis for each"),
        ({("a", "b"): np.eye(2)}, "'a' has no table"),
        ({"a": [1], ("a", "b"): np.eye(2)}, r"have \(1, 2\) states"),
        ({("b", "a"): np.eye(2), ("a", "b"): np.eye(2)}, "its own ancestor"),
    ],
)
def test_bad_arrays(tables, message):
    with pytest.raises(lc.Error, match=message):
        lc.Network.bayesian(tables)
