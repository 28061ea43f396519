"""Distributions of aggregates, and histograms of distributions."""

import numpy as np

import lineagec as lc


def rows(count: int, shape: str) -> lc.Lineage:
    """Answers with a shop, a quantity and a price. Each is a row; or a row and its order; or two rows of a chain."""
    rng, builder, numbers = np.random.default_rng(0), lc.Builder(), np.arange(count)
    first, second = (builder.add_tuples(lc.Tuples(lc.Names({"row": numbers}), rng.random(count))) for _ in range(2))
    partner = {"independent": first, "joined": second[numbers // 4], "chained": np.roll(first, 1)}[shape]
    keys = {"shop": rng.integers(0, 1000, count), "quantity": rng.integers(1, 10, count), "price": rng.random(count)}
    return builder.finish(lc.Names(keys), builder.all_of(np.column_stack([first, partner])))


class IndependentRows:
    params = (100_000, 1_000_000)
    param_names = ("rows",)

    def setup(self, count):
        self.lineage = rows(count, "independent")

    def time_count(self, count):
        lc.aggregate(self.lineage)

    def peakmem_count(self, count):
        lc.aggregate(self.lineage)

    def time_count_by_shop(self, count):
        lc.aggregate(self.lineage, by="shop")

    def time_sum(self, count):
        lc.aggregate(self.lineage, "sum", "quantity").quantile(0.5)  # A wide sum is listed only when it is read.

    def time_max(self, count):
        lc.aggregate(self.lineage, "max", "price")


class SharedTuples:
    def setup(self):
        self.joined, self.chained = rows(100_000, "joined"), rows(3000, "chained")

    def time_count_of_a_join(self):
        lc.aggregate(self.joined)

    def time_count_of_a_chain(self):
        lc.aggregate(self.chained)


class Histograms:
    params = ("squared", "hellinger", "kl", "variation", "max", "emd")
    param_names = ("metric",)

    def setup(self, metric):
        self.cells = np.random.default_rng(0).dirichlet(np.ones(20), 1000)

    def time_1000_items_20_values_100_terms(self, metric):
        lc.histogram(self.cells, 100, metric)
