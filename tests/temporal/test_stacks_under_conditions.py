"""The pieces of deep stacks under evidence, against worlds and against formulas for their probabilities."""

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
