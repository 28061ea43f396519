"""Entities under a constraint against possible worlds, also where some clusters count as too dense to compile."""

from collections import Counter
from functools import cache
from itertools import combinations, product
from math import prod

import numpy as np
import pytest

import lineagec as lc
from lineagec.frontends.analysis.components import Components
from lineagec.frontends.analysis.explain import search

RULES = r"""
same(X, Y) :- match(X, Y). same(X, Y) :- same(Y, X). same(X, Z) :- same(X, Y), same(Y, Z), X \= Z.
:- same(A, B), record(A, S), record(B, S), A \= B.
first(X) :- record(X, _), \+ (same(X, Y), Y < X).
entity(X, X) :- first(X).
entity(X, Y) :- first(X), same(X, Y).
"""
SOURCES = [0, 1, 2, 0, 1, 0, 1, 0, 2]
PAIRS = [*(pair for pair in combinations(range(5), 2) if pair not in [(0, 3), (1, 4)]), (5, 6), (6, 7)]
SCORES = [0.9, 0.7, 0.2, 0.6, 0.55, 0.3, 0.35, 0.8, 0.85, 0.75]
COPIES = 30  # So many clusters never meet their constraints together in a sampled world.
ACCURACY = {"epsilon": 0.05, "delta": 0.001}


def database(copies=1):
    db, shift = lc.Database(), len(SOURCES) * np.arange(copies)[:, None]
    left, right = ((shift + ends).ravel() for ends in zip(*PAIRS, strict=True))
    db.add_table("record", {"id": np.arange(copies * len(SOURCES)), "source": SOURCES * copies})
    db.add_table("match", {"left": left, "right": right, "p": SCORES * copies})
    db.add_rules(RULES)
    return db


@cache
def worlds():
    """For each world that meets the constraint, its probability and the first record of each record's entity."""
    found = []
    for present in product([False, True], repeat=len(PAIRS)):
        first = list(range(len(SOURCES)))
        for (x, y), holds in zip(PAIRS, present, strict=True):
            low, high = sorted([first[x], first[y]])
            first = [low if holds and each == high else each for each in first]
        if len(set(zip(first, SOURCES, strict=True))) == len(first):
            found.append((prod(p if holds else 1 - p for p, holds in zip(SCORES, present, strict=True)), first))
    total = sum(weight for weight, _ in found)
    return [(weight / total, first) for weight, first in found]


def distribution(value_of):
    found = Counter()
    for weight, first in worlds():
        found[value_of(first)] += weight
    return found


def probabilities(answers):
    pairs = zip(answers["E"] % len(SOURCES), answers["R"] % len(SOURCES), strict=True)
    return np.array([distribution(lambda first, r=r: first[r])[e] for e, r in pairs])


@pytest.fixture
def five_records_are_dense(monkeypatch):
    monkeypatch.setattr(Components, "dense", lambda parts, among: among & parts.having(parts.of_tuple, 8))


def test_exact_entities():
    answers = database().query("entity(E, R)")
    assert answers.probability == pytest.approx(probabilities(answers))
    counts = answers[answers["E"] == answers["R"]].aggregate("count").table()
    assert dict(zip(counts["count"], counts["probability"], strict=True)) == pytest.approx(
        distribution(lambda first: len(set(first)))
    )


def test_only_dense_clusters_get_intervals(five_records_are_dense):
    answers = database(COPIES).query("entity(E, R)", **ACCURACY)
    truth, sparse = probabilities(answers), answers["R"] % len(SOURCES) >= 5
    assert (answers.lower <= truth + 1e-12).all() and (truth <= answers.upper + 1e-12).all()
    assert (answers.upper - answers.lower).max() <= 0.1
    assert (answers.lower == answers.upper)[sparse].all() and (answers.lower < answers.upper)[~sparse].any()


@pytest.mark.parametrize(("function", "value_of"), [("sum", sum), ("max", max), ("min", min)])
def test_sampled_clusters_join_exact_ones(function, value_of, five_records_are_dense):
    answers = database().query("first(X), X > 0")
    found = answers.aggregate(function, answers["X"], **ACCURACY)
    truth = distribution(lambda first: value_of(set(first) - {0}))
    assert not found.exact
    for value in truth:
        assert found.above(value)[0] == pytest.approx(sum(p for v, p in truth.items() if v > value), abs=0.05)


def test_sizes_of_sparse_clusters_stay_right_beside_dense_ones(five_records_are_dense):
    sizes = database(2).query("entity(E, R)").aggregate("count", by="E", **ACCURACY).above(1)
    truth = [sum(p for size, p in distribution(lambda f, e=e: f.count(e)).items() if size > 1) for e in range(9)]
    assert sizes == pytest.approx(truth * 2, abs=0.05)
    assert sizes[5:9] == pytest.approx(truth[5:])


@pytest.mark.parametrize("dense", [False, True])
def test_the_likeliest_clustering(dense, monkeypatch, request):
    if dense:
        request.getfixturevalue("five_records_are_dense")
    monkeypatch.setattr(search, "_MANY_TUPLES", 0)
    best = database(3).query("entity(E, R)").likeliest().sort_values("R")
    assert (best["E"] % len(SOURCES)).tolist() == max(worlds())[1] * 3


def test_the_likeliest_world_has_the_likeliest_alternative_of_a_group():
    db = lc.Database()
    db.add_rules(
        "0.3::a(1); 0.4::a(2). 0.2::a(3); 0.3::a(4). 0.6::a(5). 0.4::a(6). 0.9::a(7). 0.8::a(8). :- a(7), a(8)."
    )
    assert db.query("a(X)").likeliest()["X"].tolist() == [2, 5, 7]


def test_information_needs_only_the_conditions_that_its_answers_meet():
    answers = database().query("entity(E, R)")
    bounded = database().query("entity(E, R)", epsilon=0.01)
    expected, found = (lc.explain(each[each["R"] >= 5], by="information") for each in (answers, bounded))
    assert found["value"] == pytest.approx(expected["value"][:2])


def test_a_clique_has_little_lineage_for_all_its_pairs():
    db, (left, right) = lc.Database(), np.triu_indices(14, 1)
    db.add_table("match", {"left": left, "right": right, "p": np.full(len(left), 0.05)})
    db.add_rules(RULES.splitlines()[1])
    assert len(db.ground("same(X, Y)").lineage.graph) < 14**3
