"""Lineage that is compiled to contractions of arrays, against the enumeration of worlds."""

import pickle
import random
from dataclasses import replace
from itertools import product
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, strategies as st
from oracle import Model
from strategies import lineage_of, models
from structure import check_structure

import lineagec as lc
from lineagec.compiler.compile import networks, schedule

ROWS = {1: [[1.0], [0.5], [0.25]], 2: [[0.25, 0.75], [0.5, 0.25], [0.0, 1.0]], 3: [[0.25, 0.25, 0.5], [0.5, 0.0, 0.25]]}


def contracted(lineage):
    with patch.object(networks, "LEAST_TERMS", 0):
        return lc.compile(lineage, threads=1)


def by_other_methods(lineage):
    with patch.object(schedule, "METHODS", schedule.METHODS[1:]):
        return lc.compile(lineage, threads=1)


def network(seed, variables=3, most_rows=4):
    """Annotated disjunctions with missing rows and heads, certain rows, overlapping bodies, evidence and joins."""
    rng = random.Random(seed)
    p, groups, states = {}, [], []
    for _ in range(variables):
        parents = rng.sample(states, min(len(states), rng.randint(1, 2)))
        terms = [[] for _ in range(rng.randint(2, 3))]
        rows = list(product(*parents))
        for row in rng.sample(rows, min(len(rows), most_rows)):
            body = [("not", state) if rng.random() < 0.05 else state for state in row if rng.random() < 0.95]
            heads = rng.sample(terms, rng.randint(1, len(terms)))
            if body and rng.random() < 0.25:
                heads[0].append(("and", *body))
                continue
            names = [f"t{len(p) + i}" for i in range(len(heads))]
            p |= dict(zip(names, rng.choice(ROWS[len(heads)]), strict=True))
            nested = rng.random() < 0.5
            groups += [names] * (len(names) > 1)
            for head, name in zip(heads, names, strict=True):
                head.append(("and", ("and", name, *body[:1]), *body[1:]) if nested else ("and", name, *body))
        states.append([("or", *head) for head in terms if head])
    atoms = [state for variable in states for state in variable]

    def literal():
        return rng.choice(atoms) if rng.random() < 0.7 else ("not", rng.choice(atoms))

    answers = [*atoms, literal(), (rng.choice(["and", "or"]), literal(), literal())]
    answers.append(("and", *(rng.choice(variable) for variable in states), literal()))
    conditions = [literal() for _ in range(rng.randint(0, 2))]
    return Model(p, {f"q{i}": answer for i, answer in enumerate(answers)}, groups, conditions)


def check(model):
    circuit = contracted(lineage_of(model))
    if model.weight():
        assert circuit.probability().tolist() == pytest.approx(model.probabilities(), rel=1e-12, abs=0)
    else:
        with pytest.raises(lc.ImpossibleError):
            circuit.probability()
    check_structure(circuit, model)
    return circuit


@given(models(tuples=7, gates=12, answers=4))
def test_any_formulas(model):
    check(model)


@given(st.integers(0, 10**6))
def test_small_networks(seed):
    check(network(seed, most_rows=2))


@pytest.mark.parametrize("seed", range(40))
def test_other_probabilities_and_gradients_agree_with_the_other_methods(seed, tmp_path):
    model = network(seed, variables=6, most_rows=9)
    lineage = lineage_of(model)
    circuit, plain = contracted(lineage), by_other_methods(lineage)
    assert circuit.notes["contraction"]
    circuit.save(tmp_path / "network.lcc")
    copies = pickle.loads(pickle.dumps(circuit)), replace(circuit), lc.load(tmp_path / "network.lcc")
    assert set(circuit.depends_on()) >= set(replace(circuit).depends_on())
    batch = np.random.default_rng(seed).uniform(0.05, 0.33, (5, len(model.p)))
    for p in None, batch[0], batch, batch[0] * 1e-90:
        try:
            expected = plain.evaluate(p)
        except lc.ImpossibleError:
            with pytest.raises(lc.ImpossibleError):
                circuit.evaluate(p)
            continue
        found = circuit.evaluate(p)
        assert found.log_probability == pytest.approx(expected.log_probability, rel=1e-11, abs=1e-12)
        assert found.log_condition_probability == pytest.approx(expected.log_condition_probability, abs=1e-10)
        assert found.posterior == pytest.approx(expected.posterior, rel=1e-9)
        if p is None or p.min() > 0.01:
            assert found.vjp() == pytest.approx(expected.vjp(), abs=1e-9)
            assert found.log_condition_gradient == pytest.approx(expected.log_condition_gradient, abs=1e-9)
        if p is None:
            assert found.gradient.toarray() == pytest.approx(expected.gradient.toarray(), abs=1e-9)
            assert circuit.with_own_probabilities().probability() == pytest.approx(expected.probability)
        for copy in *copies, circuit.take(range(len(model.answers))):
            assert copy.probability(p) == pytest.approx(expected.probability)


def test_a_chain_of_rules_is_contracted_and_matches_forward_backward():
    rng, states, steps = np.random.default_rng(0), 5, 40
    start, moves, signals = (
        rng.dirichlet(np.ones(n), rows) for rows, n in [(1, states), (states, states), (states, 2)]
    )
    seen = rng.integers(2, size=steps)

    def choice(atom, row):
        return "; ".join(f"{p!r}::{atom},{i})" for i, p in enumerate(row.tolist()))

    rules = [f"{choice('state(0', start[0])}.", *(f"evidence(seen({t},{value}))." for t, value in enumerate(seen))]
    rules += [f"{choice('state(T', row)} :- T > 0, U is T - 1, state(U,{s})." for s, row in enumerate(moves)]
    rules += [f"{choice('seen(T', row)} :- state(T,{s})." for s, row in enumerate(signals)]
    db = lc.Database()
    db.add_rules("\n".join([*rules, f"query(state(T,_)) :- between(0,{steps - 1},T)."]))
    forward, backward = [start[0] * signals[:, seen[0]]], [np.ones(states)]
    for t in range(1, steps):
        forward.append(forward[-1] @ moves * signals[:, seen[t]])
        backward.insert(0, moves @ (backward[0] * signals[:, seen[-t]]))
    marginals = np.multiply(forward, backward) / forward[-1].sum()
    answers = db.query()
    assert answers.circuit.notes["contraction"] == 1
    assert answers.to_dict() == pytest.approx({f"state({t},{s})": p for (t, s), p in np.ndenumerate(marginals)})


def test_a_cached_circuit_follows_probabilities_that_leave_a_remainder():
    time, before, after = (axis.ravel() for axis in np.indices((10, 4, 4)))
    db = lc.Database()
    db.add_table("step", {"t": time, "a": before, "b": after, "p": np.full(160, 0.25), "one_of": 4 * time + before})
    db.add_rules("at(0,0). at(U,B) :- at(T,A), step(T,A,B), U is T + 1. lost :- at(5,0), \\+ at(6,_).")
    assert db.query("at(10,0)").circuit.notes["contraction"]
    assert list(db.query("lost").to_dict().values()) in ([], [0])
    db.set_probability("step", {"t": [5], "a": [0], "b": [1]}, 0.125)
    assert db.query("at(10,0)").circuit.probability() == pytest.approx([(1 - 0.25 * 0.125) / 4])
    assert db.query("lost").circuit.probability() == pytest.approx([0.25 * 0.125])


def functions(seed):
    """Variables with many states that are functions of others, some of them partial, as arithmetic in rules gives."""
    rng = random.Random(seed)
    groups = [[f"x{i}={k}" for k in range(rng.choice([2, 3, 4, 10]))] for i in range(3)]
    p = {name: rng.choice([1, 1, 0.5] if seed % 2 else [1]) / len(group) for group in groups for name in group}
    variables = list(groups)
    for _ in range(4):
        parents, heads = rng.sample(variables, rng.randint(1, 2)), {}
        function = rng.choice([sum, max, lambda row: sum(row) % 3, lambda row: sum(row) // 4])
        for row in product(*(range(len(parent)) for parent in parents)):
            if rng.random() < 0.95 or not heads:
                heads.setdefault(function(row), []).append(("and", *map(list.__getitem__, parents, row)))
        variables.append([("or", *terms) for terms in heads.values()])

    def literal():
        state = rng.choice(rng.choice(variables))
        return state if rng.random() < 0.5 else ("not", state)

    answers = [*variables[-1], *((rng.choice(["and", "or"]), *(literal() for _ in range(n))) for n in (1, 2, 3, 7))]
    conditions = [("or", literal(), literal()) for _ in range(rng.randint(0, 2))]
    return Model(p, {f"q{i}": answer for i, answer in enumerate(answers)}, groups, conditions)


@pytest.mark.parametrize("seed", range(12))
def test_functions_of_many_valued_variables(seed):
    model = functions(seed)
    circuit = contracted(lineage_of(model))
    if model.weight():
        expected = pytest.approx(model.probabilities(), rel=1e-12, abs=1e-15)
        assert circuit.probability().tolist() == expected
        assert replace(circuit).probability().tolist() == expected
