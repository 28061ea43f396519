"""Explanations and attribution."""

from itertools import islice

import numpy as np

import lineagec as lc

from .families import band, fault_tree, flat_join, generate


def births(rows: int, seed: int = 0) -> lc.Database:
    """A table with two or three rival rows a key, and the constraint that one at most is right."""
    rng = np.random.default_rng(seed)
    people = np.repeat(np.arange(rows), rng.integers(2, 4, rows))[:rows]
    database = lc.Database()
    database.add_table("born", {"person": people, "city": rng.permutation(rows), "p": rng.uniform(0.05, 0.95, rows)})
    database.add_rules(r":- born(P, A), born(P, B), A \= B.")
    return database


class Repair:
    params = ([100_000, 1_000_000],)
    param_names = ("rows",)
    timeout = 300

    def setup(self, rows):
        self.database = births(rows)

    def time_likeliest_repair(self, rows):
        self.database.explain()

    def peakmem_likeliest_repair(self, rows):
        self.database.explain()


class Banzhaf:
    """All values should cost no more than the gradient."""

    params = (["flat-join", "nested-join"],)
    param_names = ("family",)

    def setup(self, family):
        self.circuit = lc.compile(generate(family))

    def time_gradient(self, family):
        self.circuit.evaluate().gradient  # noqa: B018

    def time_banzhaf(self, family):
        lc.explain(self.circuit, "q", by="banzhaf")


class Shapley:
    params = ([1_000, 10_000],)
    param_names = ("tuples",)

    def setup(self, tuples):
        self.lineage = band(tuples)

    def time_shapley(self, tuples):
        lc.explain(self.lineage, "q", by="shapley")


class Hypotheses:
    def setup(self):
        rng, self.database = np.random.default_rng(0), lc.Database()
        self.database.add_table(
            "a", {"x": rng.integers(500, size=1000), "y": rng.integers(500, size=1000), "p": rng.random(1000)}
        )
        self.database.add_table("b", {"y": np.arange(500), "p": rng.random(500)})
        self.database.add_rules("blocked(X) :- a(X, Y), b(Y).")
        self.keyed = births(10_000)

    def time_with_negation(self):
        self.database.explain(r"a(_X, _Y), b(_Y), \+ b(_X)")

    def time_with_a_negated_join(self):
        self.database.explain(r"b(_X), \+ blocked(_X)")

    def time_under_a_key_constraint(self):
        self.keyed.explain("born(_, _)")


class Derivations:
    params = ([1_000, 10_000],)
    param_names = ("size",)

    def setup(self, size):
        self.database, self.join = lc.Database(), flat_join(size)
        starts = np.r_[0:size, 0:size:100]
        ends = starts + 1 + (np.arange(len(starts)) >= size)
        self.database.add_table("link", {"a": starts, "b": ends, "p": np.full(len(starts), 0.999)})
        self.database.add_rules("reach(0). reach(Y) :- reach(X), link(X, Y).")

    def time_ten_of_a_path(self, size):
        list(islice(self.database.explanations(f"reach({size})", by="derivation"), 10))

    def time_all_of_a_join(self, size):
        lc.derivations(self.join, "q")


class Search:
    def setup(self):
        self.tree, self.join = fault_tree(200), flat_join(2000)

    def time_hypothesis_of_a_wide_join(self):
        lc.explain(self.join, "q")

    def time_hundred_cut_sets(self):
        list(islice(lc.explanations(self.tree, "q", by="derivation"), 100))

    def time_count_cut_sets(self):
        lc.count_derivations(self.tree, "q")

    def time_hundred_worlds(self):
        list(islice(lc.explanations(self.tree, "q"), 100))

    def time_ten_thousand_samples(self):
        lc.sample(self.tree, 10_000, "q", seed=0)

    def time_draw(self):
        lc.draw(self.tree)
