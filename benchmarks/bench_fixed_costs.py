"""Programs whose time goes into the number of their rules and predicates, and not into their rows."""

import itertools

import numpy as np

import lineagec as lc

OFFICE = r"""
works(P, C) :- employee(P, D), department(D, C).
lives(P, C) :- home(P, C).
lives(P, C) :- works(P, C), local(P).
commutes(P) :- works(P, C), home(P, H), C \= H.
colleague(A, B) :- employee(A, D), employee(B, D), A \= B.
knows(A, B) :- friend(A, B).
knows(A, B) :- colleague(A, B).
0.3::tired(P) :- commutes(P).
happy(P) :- lives(P, _), \+ tired(P).
cheered(A) :- knows(A, B), happy(B).
"""


def random_table(rng, rows: int, arity: int, values: int) -> dict:
    return {f"a{position}": rng.integers(0, values, rows) for position in range(arity)} | {"p": rng.random(rows)}


def ten_rules(rng):
    arities = {"employee": 2, "department": 2, "home": 2, "local": 1, "friend": 2}
    return OFFICE, {name: random_table(rng, 20, arity, 20) for name, arity in arities.items()}, "cheered(A)"


def hundred_rows(rng):
    return "", {name: random_table(rng, 100, 2, 30) for name in "rs"}, "r(X, _Y), s(_Y, _Z)"


def many_predicates(rng, count=1000):
    return "".join(f"0.5::cause{i}(1). effect(X) :- cause{i}(X).\n" for i in range(count)), {}, "effect(X)"


def many_joins(rng, count=300):
    rules = (f"0.5::cause{i}(1). step{i}(X) :- cause{i}(X), on(X). effect(X) :- step{i}(X).\n" for i in range(count))
    return "".join(rules), {"on": random_table(rng, 10, 1, 5)}, "effect(X)"


def rules_to_learn(rng, count=1000):
    links = random_table(rng, 20_000, 2, 8000) | {"kind": rng.integers(0, 100, 20_000)}
    rules = (f"t(0.5)::implied(X, Y, {a}) :- link(Y, X, {b}).\n" for a, b in rng.integers(0, 100, (count, 2)).tolist())
    return "".join(rules), {"link": links}, "implied(X, Y, K)"


def inheritance(rng, children=100):
    """A recursion of 18 rules, which pass one of three genes from each parent to a child."""
    rules = []
    for side in "mother", "father":
        rules.append("; ".join(f"1/3::from_{side}(X, {gene})" for gene in "abo") + " :- founder(X).")
        for pair in itertools.product("abo", repeat=2):
            heads = "; ".join(f"{(1 + 6 * pair.count(gene)) / 16}::from_{side}(C, {gene})" for gene in "abo")
            rules.append(f"{heads} :- {side}(P, C), from_mother(P, {pair[0]}), from_father(P, {pair[1]}).")
    child = np.arange(children)
    tables = {side: {"parent": 2 * child + i, "child": child} for i, side in enumerate(("mother", "father"), 1)}
    return "\n".join(rules), tables | {"founder": {"id": np.arange(children, 2 * children + 1)}}, "from_mother(0, G)"


PROGRAMS = {f.__name__: f for f in (hundred_rows, ten_rules, many_predicates, many_joins, rules_to_learn, inheritance)}


class FixedCosts:
    params = (list(PROGRAMS),)
    param_names = ("program",)
    number, warmup_time = 1, 0  # A second query would find the first one's circuit.

    def setup(self, program):
        rules, tables, self.goal = PROGRAMS[program](np.random.default_rng(0))
        self.db = lc.Database()
        for name, rows in tables.items():
            self.db.add_table(name, rows)
        self.db.add_rules(rules)

    def time_query(self, program):
        self.db.query(self.goal)
