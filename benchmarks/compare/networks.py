"""All marginals under evidence, beside pyAgrum's LazyPropagation, on one thread and in CPU milliseconds.

python -m benchmarks.compare.networks [FILE OR FOLDER OR FAMILY ...]

With no argument it runs the generated families. `first` is from a model in memory to all marginals: arrays for
lineagec, and a BayesNet for pyAgrum. `again` is for new evidence on a compiled circuit, or on a prepared engine.
"""

import sys
import time
from functools import partial
from itertools import cycle
from pathlib import Path
from statistics import geometric_mean

import numpy as np
import pyagrum

import lineagec as lc

from ..bench_networks import FAMILIES, possible_evidence

OBSERVED, TIMEOUT = 10, 20
SECONDS_OF_REPEATS = 0.1


def fastest(job):
    """The result of the first run, and the least time of several runs, or of one if it is long."""
    times, results = [], []
    while sum(times) < SECONDS_OF_REPEATS or (len(times) < 2 and times[0] < 1):
        start = time.process_time()
        results.append(job())
        times.append(time.process_time() - start)
    return results[0], 1000 * min(times)


def peer_model(tables):
    model = pyagrum.BayesNet()
    for scope, table in tables:
        model.add(pyagrum.RangeVariable(str(scope[-1]), "", 0, table.shape[-1] - 1))
    for scope, table in tables:
        for parent in reversed(scope[:-1]):  # In pyAgrum the variable that is added first changes fastest.
            model.addArc(str(parent), str(scope[-1]))
        model.cpt(str(scope[-1])).fillWith(table.ravel().tolist())
    return model


def peer_engine(model):
    engine = pyagrum.LazyPropagation(model)
    engine.setNumberOfThreads(1)
    return engine


def peer_marginals(engine, names, evidence):
    engine.setEvidence({str(variable): state for variable, state in evidence.items()})
    engine.makeInference()
    return [engine.posterior(name) for name in names]


def compare(tables):
    """The four times, and the largest difference between the marginals."""
    model, network = peer_model(tables), lc.Network.bayesian(tables)
    names, cases = list(network.states), [possible_evidence(tables, OBSERVED, seed) for seed in range(4)]

    def peer_first():
        engine = peer_engine(model)
        return engine, peer_marginals(engine, names, cases[0])

    def own_first():
        return lc.compile(lc.Network.bayesian(tables), given=cases[0], threads=1, timeout=TIMEOUT).probability(
            threads=1
        )

    (own, first), ((engine, peer), peer_time) = fastest(own_first), fastest(peer_first)
    difference = np.abs(own - np.concatenate([marginal.toarray() for marginal in peer])).max()
    circuit, ours, theirs = lc.compile(network, threads=1, timeout=TIMEOUT), cycle(cases[1:]), cycle(cases[1:])
    own, again = fastest(lambda: circuit.probability(evidence=next(ours), threads=1))
    peer_again = fastest(lambda: peer_marginals(engine, names, next(theirs)))[1]
    peer = np.concatenate([marginal.toarray() for marginal in peer_marginals(engine, names, cases[1])])
    return first, peer_time, again, peer_again, max(difference, np.abs(own - peer).max())


def models(arguments):
    for argument in arguments:
        if argument in FAMILIES:
            yield argument, list(FAMILIES[argument]().items())
            continue
        place = Path(argument)
        for path in sorted([*place.glob("*.bif*"), *place.glob("*.uai"), *place.glob("*.uai.gz")]) or [place]:
            yield path.name, lc.read(path).tables


def main(arguments):
    show, ratios = partial(print, flush=True), []
    show(
        f"{'':20} {'first':>9} {'pyAgrum':>9} {'ratio':>6} {'again':>9} {'pyAgrum':>9} {'ratio':>6} {'difference':>10}"
    )
    for name, tables in models(arguments or FAMILIES):
        try:
            first, peer_first, again, peer_again, difference = compare(tables)
        except lc.BudgetError:
            show(f"{name:20} not finished in {TIMEOUT} s, and left out of the means")
            continue
        ratios.append((peer_first / first, peer_again / again))
        firsts = f"{first:9.2f} {peer_first:9.2f} {ratios[-1][0]:6.2f}"
        show(f"{name:20} {firsts} {again:9.3f} {peer_again:9.2f} {ratios[-1][1]:6.2f} {difference:10.0e}")
    if ratios:
        show("{:40} {:6.2f} {:26.2f}".format("geometric mean", *map(geometric_mean, zip(*ratios, strict=True))))


if __name__ == "__main__":
    main(sys.argv[1:])
