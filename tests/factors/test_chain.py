"""Chains agree with enumeration, with their own rules, and with CRFsuite."""

import math
import random
from itertools import product

import numpy as np
import pycrfsuite
import pytest

import lineagec as lc


def table(rows):
    return dict(zip(["first", "second", "third"], map(list, zip(*rows, strict=True)), strict=True))


def address(rng):
    street = rng.choices(["oak", "park", "hill", "lake", "new"], k=rng.randint(1, 4))
    parts = [(str(rng.randint(1, 99999)), "number"), *((word, "street") for word in street)]
    parts += [(rng.choice(["road", "park", "hill"]), "suffix")] * (rng.random() < 0.7)
    parts += [(word, "city") for word in rng.choices(["new", "lake", "york", "hill"], k=rng.randint(1, 4))]
    parts += [(str(rng.randint(1, 99999)), "zip")] * (rng.random() < 0.5)
    return [["digits" if word.isdigit() else word, f"length{len(word)}"] for word, _ in parts], [p[1] for p in parts]


def test_against_crfsuite(tmp_path):
    rng, trainer, tagger = random.Random(0), pycrfsuite.Trainer(verbose=False), pycrfsuite.Tagger()
    for _ in range(100):
        trainer.append(*address(rng))
    trainer.train(str(tmp_path / "model"))
    tagger.open(str(tmp_path / "model"))
    model, documents = tagger.info(), [address(rng)[0] for _ in range(40)]
    tokens = [(d, i, f) for d, words in enumerate(documents) for i, word in enumerate(words) for f in [*word, "unseen"]]
    rng.shuffle(tokens)
    scores = (table((*pair, w) for pair, w in weights.items()) for weights in (model.state_features, model.transitions))
    chain = lc.Chain(table(tokens), *scores)
    for document, position, label, probability in chain.marginals():
        tagger.set(documents[document])
        assert probability == pytest.approx(tagger.marginal(label, position), rel=1e-4)  # it lists six decimals
    best = chain.best()
    for document, words in enumerate(documents):
        rows = best["document"] == document
        assert best["label"][rows].tolist() == (labels := tagger.tag(words))
        assert best["probability"][rows] == pytest.approx(tagger.probability(labels), rel=1e-4)


@pytest.mark.parametrize("seed", range(3))
def test_against_enumeration_and_rules(seed):
    rng, labels = random.Random(seed), "abc"[: 3 - seed % 2]
    emissions = {pair: rng.gauss(0, 1 + 10 * seed) for pair in product("uvw", labels)}
    transitions = {pair: rng.gauss(0, 1 + 10 * seed) for pair in product(labels, repeat=2)} | {("b", "a"): -math.inf}
    documents = {f"d{n}": rng.choices("uvw", k=n) for n in (1, 2, 5, 9)[: 3 + seed % 2]}
    tokens = [(name, 10 * i, word) for name, words in documents.items() for i, word in enumerate(words)]
    chain = lc.Chain(table(tokens), *(table((*pair, w) for pair, w in t.items()) for t in (emissions, transitions)))
    marginals, best = chain.marginals(), chain.best(4)
    for name, words in documents.items():
        weights = {
            path: math.exp(sum(map(emissions.get, zip(words, path))) + sum(map(transitions.get, zip(path, path[1:]))))  # noqa: B905, RUF007
            for path in product(labels, repeat=len(words))
        }
        shares = {path: weight / sum(weights.values()) for path, weight in weights.items() if weight}
        expected = [sum(p for path, p in shares.items() if path[i] == a) for i in range(len(words)) for a in labels]
        assert marginals["probability"][marginals["document"] == name] == pytest.approx(expected, rel=1e-9, abs=1e-300)
        rows = best["document"] == name
        paths = list(map(tuple, best["label"][rows].reshape(-1, len(words)).tolist()))
        assert len(set(paths)) == len(paths) == min(4, len(shares))
        top = pytest.approx(sorted(shares.values(), reverse=True)[:4], rel=1e-9, abs=1e-300)
        assert [shares[path] for path in paths] == top and best["probability"][rows][:: len(words)] == top
    database = lc.Database()
    chain.add_to(database, "tag")
    assert database.query("tag(D, I, L)").probability == pytest.approx(marginals["probability"], rel=1e-9)


def test_padding_changes_nothing():
    """Documents of 17 to 20 tokens share a circuit."""
    rng = np.random.default_rng(0)
    tokens = [(length, i, int(rng.integers(6))) for length in (17, 18, 20) for i in range(length)]
    scores = [table([(a, b, rng.normal()) for a in range(rows) for b in range(3)]) for rows in (6, 3)]
    together, alone = lc.Chain(table(tokens), *scores), lc.Chain(table(tokens[:17]), *scores)
    assert together.marginals()["probability"][:51] == pytest.approx(alone.marginals()["probability"])
    for count, heading in product([1, 2], ["label", "probability"]):
        assert together.best(count)[heading][: 17 * count] == pytest.approx(alone.best(count)[heading])


def test_a_long_document_does_not_underflow():
    tokens = {"d": np.zeros(1000, int), "i": np.arange(1000), "f": ["u"] * 1000}
    chain = lc.Chain(tokens, table([("u", "a", 1), ("u", "b", 0)]), table([("a", "a", 0)]))
    assert chain.marginals()["probability"][::2] == pytest.approx(math.e / (1 + math.e))


@pytest.mark.parametrize(
    ("tokens", "transitions", "message"),
    [
        ([(1, 1, "u"), (1, 2, "u")], [("a", "a", -math.inf)], "every labelling of the document 1"),
        ([(1, 1, "u")], [("a", "a", 1), ("a", "a", 2)], "row 2.*the same"),
        ([(1, 1, "u")], [("a", "a", "high")], "row 1.*'high'"),
        ([(1, 1, "u")] * 800, [("b", "b", 1)], "differ by more than 700 in the document 1"),
        ([(1, "one", "u")], [("a", "a", 1)], "position"),
    ],
)
def test_refusals(tokens, transitions, message):
    with pytest.raises(lc.Error, match=message):
        lc.Chain(table(tokens), table([("u", "a", 1)]), table(transitions)).marginals()


def test_the_best_answers_of_a_join_over_labels():
    rng = np.random.default_rng(0)
    tokens = table([(d, i, int(rng.integers(12))) for d in range(5) for i in range(6)])
    scores = (table([(a, b, rng.normal()) for a in range(rows) for b in range(5)]) for rows in (12, 5))
    database = lc.Database()
    lc.Chain(tokens, *scores).add_to(database)
    database.add_table("word", tokens)
    database.add_rules("names(D, W) :- word(D, I, W), label(D, I, 1). same(A, B) :- names(A, W), names(B, W), A < B.")
    best, likely = database.query("same(A, B)", top=2), database.query("same(A, B)", above=0.05)
    every = database.query("same(A, B)").to_dict()
    assert best.probability == pytest.approx(sorted(every.values())[:-3:-1])
    assert likely.to_dict() == pytest.approx({name: p for name, p in every.items() if p > 0.05})
