"""Passes over compiled circuits, and their files."""

import tempfile
from pathlib import Path

import numpy as np

import lineagec as lc

from .internals import DECISION, TRUE, as_ints, graph_from_arrays


def random_diagram(levels=104, width=4096):
    """A decision diagram whose every node has a parent, and children all over the next level."""
    random, first = np.random.default_rng(0), 2 + levels
    below, end, rows = np.array([0, 1]), first, []
    for level in range(levels):
        count = min(width, 2 ** (levels - 1 - level), 2 * len(below))
        children = random.permutation(np.resize(below, 2 * count)).reshape(count, 2)
        rows.append(np.column_stack([np.full(count, 2 * (2 + level)), children]))
        below, end = 2 * np.arange(end, end + count), end + count
    kinds, offsets = np.full(end - first, DECISION, np.uint8), as_ints(3 * np.arange(end - first + 1))
    graph = graph_from_arrays(first, kinds, offsets, as_ints(np.concatenate(rows).ravel()))
    tuples = lc.Tuples(lc.Names({"id": np.arange(levels)}), random.uniform(0.1, 0.9, levels))
    return lc.Circuit(tuples, graph, lc.Names.of("answer", ["q"]), as_ints(below), as_ints([TRUE]))


def orders(customers=100_000):
    """For each customer: it has an order that has an item. Ten orders a customer, four items an order."""
    random, builder = np.random.default_rng(0), lc.Builder()
    counts = customers, 10 * customers, 40 * customers
    tuples = lc.Tuples(lc.Names({"id": np.arange(sum(counts))}), random.random(sum(counts)))
    customer, order, item = np.split(builder.add_tuples(tuples), np.cumsum(counts)[:2])
    filled = builder.any_by(np.sort(random.integers(len(order), size=len(item))), item, len(order))
    placed = builder.all_of(np.column_stack([order, filled]))
    ordered = builder.any_by(random.integers(customers, size=len(order)), placed, customers)
    roots = builder.all_of(np.column_stack([customer, ordered]))
    return lc.compile(builder.finish(lc.Names({"customer": np.arange(customers)}), roots))


class MillionEdges:
    params = ([1, 256],)
    param_names = ("batch",)

    def setup(self, batch):
        self.circuit = random_diagram()
        self.p = np.random.default_rng(1).random((batch, len(self.circuit.tuples)))

    def time_forward(self, batch):
        self.circuit.probability(self.p)

    def time_forward_and_backward(self, batch):
        self.circuit.evaluate(self.p).vjp()


class TenNodes:
    def setup(self):
        a, b, c, d, e, f = lc.variables(dict.fromkeys("abcdef", 0.5))
        self.circuit, self.p = lc.compile({"q": (a & (b | ~c)) | (d & (e | f))}), np.full(6, 0.3)
        self.circuit.probability(self.p)  # the first call makes the evaluator

    def time_probability(self):
        self.circuit.probability(self.p)


class ReadOnce:
    def setup(self):
        self.circuit = orders()
        self.p = self.circuit.tuples.probability / 2
        self.folder = tempfile.TemporaryDirectory()
        self.path = Path(self.folder.name, "orders.lcc")
        self.circuit.save(self.path)

    def teardown(self):
        self.folder.cleanup()

    def time_probability(self):
        self.circuit.probability(self.p)

    def time_gradient_matrix(self):
        _ = self.circuit.evaluate(self.p).gradient

    def time_save(self):
        self.circuit.save(self.path)

    def time_load(self):
        lc.load(self.path)


class Posteriors:
    """Evidence far below the range of a double, which makes half of the tuples all but impossible."""

    def setup(self):
        builder, count = lc.Builder(), 200_000
        tuples = lc.Tuples(lc.Names({"id": np.arange(2 * count)}), np.tile([1e-12, 0.5], count))
        excuse, fault = builder.add_tuples(tuples).reshape(-1, 2).T
        conditions = builder.any_of(np.column_stack([excuse, fault ^ 1]))
        self.circuit = lc.compile(builder.finish(lc.Names.of("answer", []), [], conditions))

    def time_posterior(self):
        _ = self.circuit.evaluate().posterior
