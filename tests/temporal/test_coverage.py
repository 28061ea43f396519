"""Whether intervals cover a window: the method that compiles it, against worlds and against a sweep over instants."""

import random
from contextlib import suppress
from unittest.mock import patch

import numpy as np
import pytest
from oracle import Model
from strategies import lineage_of
from structure import check_structure

import lineagec as lc
from lineagec.compiler.compile import schedule


@patch("lineagec.kernels.methods.coverage.LEAST_DEPTH", 1)
def test_clauses_are_compiled_rightly_or_left_to_other_methods():
    compiled = 0
    for seed in range(300):
        rng = random.Random(seed)
        names, width = [f"t{i}" for i in range(8)], rng.randint(3, 7)
        clauses = [[] for _ in range(width)]
        for name in names:
            first, literal = rng.randrange(width), rng.choice([name, ("not", name)])
            for clause in clauses[first : first + rng.randint(2, 4)]:
                clause.append(literal)
        if seed % 3 == 0:  # a stray literal may break its run, or give it two signs
            rng.choice(clauses).append(rng.choice(names))
        nested = [
            ("or", *clause[:1], ("or", *clause[1:])) if clause[2:] else ("or", *clause) for clause in clauses if clause
        ]
        groups = [names[:2]] if seed % 10 == 0 else []
        model = Model({name: rng.randint(1, 4) / 8 for name in names}, {"q": ("and", *nested)}, groups)
        with patch.object(schedule, "METHODS", ["coverage"]), suppress(lc.BudgetError):
            circuit = lc.compile(lineage_of(model), threads=1)
            check_structure(circuit, model)
            assert circuit.probability().tolist() == pytest.approx(model.probabilities(), rel=1e-12, abs=0)
            compiled += "coverage" in circuit.notes
    assert compiled > 30


def swept(starts, ends, p, width):
    """reach[r] is the chance that the intervals so far cover just the instants before r."""
    reach = np.eye(1, width + 1)[0]
    for start, end, chance in sorted(zip(starts.clip(0, width), ends.clip(0, width), p, strict=True)):
        extended = reach[start:end].sum() * chance
        reach[start:end] *= 1 - chance
        reach[end] += extended
    return reach[-1]


@pytest.mark.parametrize(("width", "longest"), [(60, 60), (3000, 200), (3000, 3000), (30_000, 8000)])
def test_a_deep_stack_covers_a_window_in_n_log_n_gates(width, longest):
    rng, db, count = np.random.default_rng(width), lc.Database(), 3000
    starts = rng.integers(-longest, width, count)
    ends, p = starts + rng.integers(1, longest, count), rng.random(count) * 20 * width / longest / count
    db.add_table("seen", {"who": np.zeros(count, int), "valid_from": starts, "valid_to": ends, "p": p})
    db.add_rules(f"missed :- \\+ seen(0)@throughout[0, {width}).")
    answers, expected = db.query("seen(0)", throughout=(0, width)), swept(starts, ends, p, width)
    assert answers.probability == pytest.approx([expected], rel=1e-10)
    assert db.query("missed").probability == pytest.approx([1 - expected], rel=1e-10)
    assert len(answers.circuit.graph) < 5 * count * np.log2(count)


@pytest.mark.parametrize(
    "rule",
    [
        "0.5::ok. q :- seen(0), ok.",
        "0.5::ok. q@[S, E) :- seen(0)@[S, E), ok.",
        "0.5::q :- seen(0).",
        r"0.5::no. q :- seen(0), \+ no.",
    ],
)
def test_a_stack_meets_a_timeless_tuple_once_for_each_piece(rule):
    db, starts = lc.Database(), np.arange(200)
    db.add_table("seen", {"who": starts * 0, "valid_from": starts, "valid_to": starts + 100, "p": np.full(200, 0.01)})
    db.add_rules(rule)
    answers = db.query("q")
    assert answers.probability == pytest.approx(db.query("seen(0)").probability / 2)
    assert not answers.circuit.notes


def test_every_pass_reads_the_circuit_of_a_sweep(tmp_path):
    rng, db = np.random.default_rng(0), lc.Database()
    starts = rng.integers(-20, 60, 150)
    rows = {"who": starts * 0, "valid_from": starts, "valid_to": starts + rng.integers(1, 30, 150)}
    db.add_table("seen", rows | {"p": rng.random(150) / 4})
    answers = db.query("seen(0)", throughout=(0, 60))
    circuit, diagram = answers.circuit, lc.compile(answers, target="obdd")
    assert "coverage" in circuit.notes
    assert circuit.evaluate().gradient.toarray() == pytest.approx(diagram.evaluate().gradient.toarray())
    likeliest = [lc.explain(each, by="database").probability for each in (circuit, diagram)]
    assert likeliest[0] == pytest.approx(likeliest[1], abs=0)
    assert diagram.probability(lc.sample(circuit, 20, circuit.answers[0], seed=0).astype(float)).all()
    circuit.save(tmp_path / "q.nnf")
    assert lc.load(tmp_path / "q.nnf").probability() == pytest.approx(answers.probability)


def test_false_evidence_removes_the_intervals_that_cover_its_instant():
    rng, count = np.random.default_rng(0), 1000
    (starts, ends), p = np.sort(rng.permutation(2 * count).reshape(count, 2)).T, rng.random(count) * 4 / count
    db = lc.Database()
    db.add_table("seen", {"who": np.zeros(count, int), "valid_from": starts, "valid_to": ends, "p": p})
    db.add_rules(f"evidence(seen(0)@{count}, false).")
    answers, kept = db.query("seen(0)"), (starts > count) | (ends <= count)
    covering = [kept & (starts <= time) & (time < ends) for time in answers["valid_from"]]
    assert answers.probability == pytest.approx([1 - np.prod(1 - p[each]) for each in covering])
    assert len(answers.circuit.graph) < 10 * count
