"""Marginals and best labellings of lineagec and CRFsuite, side by side on one trained model, in CPU seconds.

python -m benchmarks.compare.factors [DOCUMENTS]
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pycrfsuite

import lineagec as lc

from ..bench_factors import documents

LENGTH, LABELS, TRAINED_ON = 20, 8, 500


def timed(name, job):
    start = time.process_time()
    result = job()
    print(f"{name:22} {time.process_time() - start:.3f} s")
    return result


def trained(texts, folder):
    """A word's label is usually its remainder."""
    rng, trainer, tagger = np.random.default_rng(0), pycrfsuite.Trainer(verbose=False), pycrfsuite.Tagger()
    for text in texts[:TRAINED_ON]:
        trainer.append(text, [str((int(word) + rng.geometric(0.6)) % LABELS) for (word,) in text])
    trainer.train(str(Path(folder, "model")))
    tagger.open(str(Path(folder, "model")))
    return tagger


def main(count=10_000):
    tokens = documents(count, LENGTH)[0]
    texts = tokens["word"].astype(str).reshape(count, LENGTH, 1).tolist()
    with tempfile.TemporaryDirectory() as folder:
        tagger = trained(texts, folder)
    model, labels = tagger.info(), list(map(str, range(LABELS)))
    scores = [
        {"first": [a for a, _ in weights], "second": [b for _, b in weights], "score": list(weights.values())}
        for weights in (model.state_features, model.transitions)
    ]

    def peer_marginals(text):
        tagger.set(text)
        return [tagger.marginal(label, position) for position in range(LENGTH) for label in labels]

    lc.Chain(*documents(2)).best()  # imports are not timed
    own = timed("lineagec marginals", lambda: lc.Chain(tokens, *scores).marginals()["probability"])
    peer = timed("CRFsuite marginals", lambda: list(map(peer_marginals, texts)))
    print(f"largest difference     {np.abs(own - np.ravel(peer)).max():.1e}")
    own = timed("lineagec best", lambda: lc.Chain(tokens, *scores).best()["label"])
    timed("  of which labelling", lc.Chain(tokens, *scores).best)
    peer = timed("CRFsuite best", lambda: list(map(tagger.tag, texts)))
    print(f"labels that differ     {(own != np.ravel(peer).astype(int)).sum()}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
