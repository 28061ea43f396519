"""The likelihood of partially observed examples."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow
import pytest
from oracle import Model, holds
from strategies import lineage_of

import lineagec as lc
from lineagec.frontends.analysis.learning import learn
from lineagec.frontends.analysis.learning.evidence_files import read_evidence_file

ALARM = ("or", ("and", "burglary", "sensitive"), "quake")
ANSWERS = {"alarm": ALARM, "calls(ann,'A b')": ("and", ALARM, "home"), "b": "burglary", "q": "quake", "h": "home"}
PLANTED = {"burglary": 0.4, "sensitive": 0.8, "quake": 0.2, "home": 0.6, "away": 0.3}
MODEL = Model(PLANTED, ANSWERS, [["home", "away"]], [("or", "away", "home", "burglary")])
UNTRAINED = lineage_of(replace(MODEL, p=dict.fromkeys(PLANTED, 0.3)))


@pytest.fixture(scope="module")
def examples():
    random, worlds = np.random.default_rng(0), list(MODEL.worlds)
    drawn = random.choice(len(worlds), 300, p=[float(MODEL.worlds[world] / MODEL.weight()) for world in worlds])
    return [{name: holds(f, worlds[i]) for name, f in ANSWERS.items() if random.random() < 0.7} for i in drawn]


def log_likelihood(p, examples):
    model = replace(MODEL, p=p)
    distinct = {tuple(example.items()) for example in examples}
    chance = {
        seen: model.probability(("and", *(ANSWERS[name] if value else ("not", ANSWERS[name]) for name, value in seen)))
        for seen in distinct
    }
    return sum(math.log(chance[tuple(example.items())]) for example in examples)


@pytest.mark.parametrize("method", ["auto", "descent"])
def test_the_likelihood_is_true_and_no_less_than_that_of_the_planted_values(examples, method):
    learned = learn(UNTRAINED, examples=examples, method=method, tuples=list(PLANTED)[:4])
    assert learned.log_likelihood == pytest.approx(log_likelihood({**PLANTED, **learned.to_dict()}, examples))
    assert learned.log_likelihood == pytest.approx(-300 * learned.loss)
    assert learned.converged and learned.log_likelihood > log_likelihood(PLANTED, examples)
    assert learned.p == pytest.approx(list(PLANTED.values()), abs=0.1)


def test_files_and_frames_say_the_same_as_mappings(examples, tmp_path):
    def statement(name, value):
        name = name.replace(",", " , ")
        return f"evidence({name})." if value else f"evidence( {name}, false ). % seen\n"

    text = "\r\n-----\r\n".join("".join(statement(*seen) for seen in example.items()) for example in examples)
    (tmp_path / "seen.pl").write_text(f"/* a\ncomment */ evidence(b, none).\n{text}\n---\n")
    expected = learn(UNTRAINED, examples=[example for example in examples if example]).values
    frame = pd.DataFrame([example for example in examples if example])
    for source in tmp_path / "seen.pl", frame, frame.astype(float), pyarrow.table(frame):
        assert learn(UNTRAINED, examples=source).values == pytest.approx(expected, abs=1e-3)


def test_evidence_files_take_every_spelling_of_problog(tmp_path):
    text = r"""--- day 1 ---
        observe(a). observe(\+b). evidence(\+(c)). evidence(not(d), false). evidence(not e). evidence(notice).
        ------ day 2
        evidence(path([a, 'b. c'], f(g(0.5))), False).  evidence(at(x)@[1, 5)).  evidence(p(true))."""
    (tmp_path / "seen.pl").write_text(text)
    assert read_evidence_file(tmp_path / "seen.pl") == [
        {"a": True, "b": False, "c": False, "d": True, "e": False, "notice": True},
        {"path([a,'b. c'],f(g(0.5)))": False, "at(x)@[1,5)": True, "p(true)": True},
    ]


def test_impossible_examples_are_reported_and_priors_pull(examples):
    for some in examples, examples[:3]:
        learned = learn(UNTRAINED, examples=[*some, {"q": True, "alarm": False}])
        assert learned.unsatisfied["example"].tolist() == [len(some) + 1]
        assert learned.log_likelihood == pytest.approx(learn(UNTRAINED, examples=some).log_likelihood, abs=0.01)
    assert learn(UNTRAINED, examples=examples, prior_weight=0.999).p == pytest.approx([0.3] * 5, abs=0.01)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("evidence(b).\nquery(b).", "line 2: expected evidence"),
        ("evidence(b)\nevidence(q).", "line 1: expected evidence"),
        ("evidence(b, true).\n\nevidence(\\+b).", "line 3: b is both true and false"),
        ("evidence(b, maybe).", "line 1: expected evidence"),
        ("evidence(alarms).", "no answer 'alarms'"),
        ("% nothing\n---\n", "no observation"),
    ],
)
def test_wrong_evidence_files_are_named(tmp_path, text, message):
    (tmp_path / "seen.pl").write_text(text)
    with pytest.raises(lc.Error, match=message):
        learn(UNTRAINED, examples=tmp_path / "seen.pl")
