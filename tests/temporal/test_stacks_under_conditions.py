"""The pieces of deep stacks under evidence and constraints, against worlds and against sums over instants."""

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


@patch("lineagec.kernels.methods.unions.LEAST_VARIABLES", 1)
def test_disjunctions_given_clauses_are_compiled_rightly_or_left_to_other_methods():
    compiled = 0
    for seed in range(80):
        rng, names = random.Random(seed), [f"t{i}" for i in range(7)]
        formulas = [rng.choice([name, name, ("not", name)]) for name in names]
        formulas += [("not", names[0]), ("and", *names[:2])] * (seed % 5 == 0)
        for _ in range(14):
            formulas.append(("or", *rng.sample(formulas, 2), formulas[-1] if seed % 2 else rng.choice(formulas)))
        answers = {f"q{i}": each if rng.random() < 0.8 else ("not", each) for i, each in enumerate(formulas)}
        conditions = [("or", *rng.sample(formulas[:9], 4)) for _ in range(rng.randint(1, 3))]
        model = Model({name: rng.randint(1, 7) / 8 for name in names}, answers, [], conditions)
        methods = patch.object(schedule, "METHODS", ["unions", "elimination"])
        with methods, suppress(lc.BudgetError):
            circuit = lc.compile(lineage_of(model), threads=1)
            check_structure(circuit, model)
            assert circuit.probability().tolist() == pytest.approx(model.probabilities(), rel=1e-12, abs=0)
            compiled += "unions" in circuit.notes
    assert compiled > 25


@pytest.mark.parametrize("windows", [[(1000, 1001)], [(300, 700)], [(500, 501), (900, 901), (1200, 1500)]])
def test_true_evidence_on_a_deep_stack_takes_n_log_n_gates(windows):
    rng, db, count = np.random.default_rng(0), lc.Database(), 1000
    (starts, ends), p = np.sort(rng.permutation(2 * count).reshape(count, 2)).T, rng.random(count) * 4 / count
    db.add_table("seen", {"who": np.zeros(count, int), "valid_from": starts, "valid_to": ends, "p": p})
    db.add_rules(" ".join(f"evidence(seen(0)@sometime[{start}, {end}))." for start, end in windows))

    def all_seen(*spans):
        """By inclusion and exclusion."""
        terms = [(1, np.zeros(count, bool))]
        for start, end in spans:
            terms += [(-sign, absent | (starts < end) & (start < ends)) for sign, absent in terms]
        return sum(sign * np.prod(1 - p[absent]) for sign, absent in terms)

    answers = db.query("seen(0)")
    expected = [all_seen((time, time + 1), *windows) for time in np.array(answers["valid_from"])[::7]]
    assert answers.probability[::7] == pytest.approx(np.array(expected) / all_seen(*windows))
    assert len(answers.circuit.graph) < 15 * count * np.log2(count)


@patch("lineagec.kernels.methods.coverage.LEAST_DEPTH", 1)
def test_denied_pairs_are_compiled_rightly_or_left_to_other_methods():
    compiled = 0
    for seed in range(80):
        rng, names = random.Random(seed), [f"t{i}" for i in range(7)]
        sides = [[[] for _ in range(7)] for _ in range(2)]
        for i, name in enumerate(names):
            first, literal = rng.randrange(5), rng.choice([name, name, ("not", name)])
            for piece in sides[i % 2][first : first + rng.randint(1, 5)]:
                piece.append(literal)
        if seed % 3 == 0:  # A stray literal may break its run, be on both sides, or have two signs.
            rng.choice(rng.choice(sides)).append(rng.choice(names))
        pieces = [("or", *piece) for side in sides for piece in side if piece]
        answers = {f"q{i}": ("not", each) if seed % 7 == i == 0 else each for i, each in enumerate(pieces)}
        denied = [("not", ("and", ("or", *a), ("or", *b))) for a, b in zip(*sides, strict=True) if a and b]
        evidence = [("or", *piece) for piece in sides[0] if piece[2:]][: seed % 3]
        model = Model({name: rng.randint(1, 7) / 8 for name in names}, answers, [], denied + evidence)
        with patch.object(schedule, "METHODS", ["disjointness", "elimination"]):
            circuit = lc.compile(lineage_of(model), threads=1)
        check_structure(circuit, model)
        assert circuit.probability().tolist() == pytest.approx(model.probabilities(), rel=1e-12, abs=0)
        compiled += circuit.notes.get("disjointness", 0)
    assert compiled > 40


def never_together(who, starts, ends, p, width):
    """reach[side, r] is the chance of no clash so far, with the last interval to end being that side's, at r."""
    reach = np.zeros((2, width + 1))
    reach[0, 0] = 1
    for start, end, side, chance in sorted(zip(starts, ends, who, p, strict=True)):
        extended = (reach[side, :end].sum() + reach[1 - side, : start + 1].sum()) * chance
        reach[side, :end] *= 1 - chance
        reach[1 - side] *= 1 - chance
        reach[side, end] += extended
    return reach.sum()


@pytest.mark.parametrize(("width", "longest"), [(100, 100), (3000, 600), (3000, 3000)])
@pytest.mark.parametrize("constraint", [":- seen(0), seen(1).", r":- seen(A), seen(B), A \= B."])
def test_two_deep_stacks_exclude_each_other_in_n_log_n_gates(width, longest, constraint):
    rng, db, count = np.random.default_rng(width), lc.Database(), 600
    who, starts, p = rng.integers(0, 2, count), rng.integers(0, width, count), rng.random(count) * 8 / count
    ends = starts + rng.integers(1, longest, count)
    db.add_table("seen", {"who": who, "valid_from": starts, "valid_to": ends, "p": p})
    db.add_rules(constraint)
    answers, allowed = db.query("seen(Who)", timeout=30), never_together(who, starts, ends, p, 2 * width)
    for row in rng.integers(0, len(answers), 8):
        time = answers["valid_from"][row]
        covering = (who == answers["Who"][row]) & (starts <= time) & (time < ends)
        bare = np.prod(1 - p[covering]) * never_together(who, starts, ends, p * ~covering, 2 * width)
        assert answers.probability[row] == pytest.approx(1 - bare / allowed)
    assert len(answers.circuit.graph) < 25 * count * np.log2(count)


def test_two_stacks_that_exclude_each_other_are_asked_and_observed_at_an_instant():
    rng, db, count = np.random.default_rng(0), lc.Database(), 120
    (starts, ends), who = np.sort(rng.permutation(2 * count).reshape(count, 2)).T, rng.integers(0, 2, count)
    p = rng.random(count) * 8 / count
    db.add_table("seen", {"who": who, "valid_from": starts, "valid_to": ends, "p": p})
    db.add_rules(":- seen(0), seen(1).")

    def without(*instants):
        """The chance of no clash, with side 0 absent at these instants."""
        absent = (who == 0) & np.any([(starts <= time) & (time < ends) for time in (-1, *instants)], axis=0)
        return np.prod(1 - p[absent]) * never_together(who, starts, ends, p * ~absent, 2 * count)

    answers = db.query("seen(0)", at=120)
    assert answers.probability == pytest.approx([1 - without(120) / without()])
    db.add_rules("evidence(seen(0)@120).")
    answers = db.query("seen(0)")
    time = answers["valid_from"][30]
    expected = 1 - (without(time) - without(time, 120)) / (without() - without(120))
    assert answers.probability[30] == pytest.approx(expected)
