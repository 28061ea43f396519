"""Ordinary questions, each at a size and at ten times that. None should take much over ten times as long.

`python -m benchmarks.bench_shapes [NAME...]` prints both times, in seconds of CPU.
"""

import sys
from contextlib import suppress
from time import process_time

import numpy as np

import lineagec as lc


def shop(n, rules=""):
    """Customers in cities, with about five orders each."""
    rng, db = np.random.default_rng(0), lc.Database()
    people = n // 5
    db.add_table(
        "customer", {"id": range(people), "city": rng.integers(people // 20 + 1, size=people), "p": rng.random(people)}
    )
    orders = {"id": range(n), "who": rng.integers(people, size=n), "price": rng.integers(1, 100, n)}
    db.add_table("orders", orders | {"day": rng.integers(365, size=n), "p": rng.random(n)})
    db.add_rules(rules)
    return db


def staff(n, rules=""):
    """People with about four jobs each, whose times overlap."""
    rng, db = np.random.default_rng(0), lc.Database()
    start = rng.integers(1000, size=n)
    jobs = {"who": rng.integers(n // 4, size=n), "firm": rng.integers(n // 10, size=n), "p": rng.random(n)}
    db.add_table("job", jobs | {"valid_from": start, "valid_to": start + rng.integers(1, 300, n)})
    db.add_rules(rules)
    return db


def tree(n, rules=""):
    """Each node has a parent among the earlier ones, and one in twenty is marked."""
    rng, db = np.random.default_rng(0), lc.Database()
    nodes = np.arange(1, n)
    db.add_table(
        "part", {"of": (nodes * rng.random(n - 1)).astype(int), "child": nodes, "p": 0.5 + rng.random(n - 1) / 2}
    )
    db.add_table("faulty", {"node": nodes[::20], "p": rng.random(len(nodes[::20]))})
    db.add_rules("bad(X) :- faulty(X). bad(X) :- part(X, Y), bad(Y).\n" + rules)
    return db


def candidates(n, rules=""):
    """Three exclusive guesses at the class of each item."""
    rng, db = np.random.default_rng(0), lc.Database()
    item = np.arange(n) // 3
    guesses = {"item": item, "class": (item + np.arange(n) % 3) % 50, "p": rng.random(n) / 3, "one_of": item}
    db.add_table("guess", guesses)
    db.add_rules(rules)
    return db


def labels(n):
    return {"C": np.arange(n // 5), "label": np.random.default_rng(1).random(n // 5) < 0.5}


JOIN = "FROM customer c JOIN orders o ON o.who = c.id"
BUYER = "buyer(C) :- customer(C, _), orders(_, C, _, _)."
SHAPES = {
    "rules: anti-join": lambda n: shop(n).query("customer(C, _), \\+ orders(_, C, _, _)"),
    "rules: for all": lambda n: shop(n, "cheap(C) :- orders(_, C, P, _), P < 20.").query(
        "customer(C, _), \\+ cheap(C)"
    ),
    "rules: two different orders": lambda n: shop(n).query("orders(_A, C, _, _), orders(_B, C, _, _), _A < _B"),
    "rules: dearest order": lambda n: shop(n, "beaten(O) :- orders(O, C, P, _), orders(_, C, Q, _), Q > P.").query(
        "orders(O, _, _, _), \\+ beaten(O)"
    ),
    "rules: faults up a tree": lambda n: tree(n).query("bad(X)"),
    "rules: causes of a fault": lambda n: tree(n, "evidence(bad(0)).").query("faulty(X)"),
    "rules: classes that occur": lambda n: candidates(n).query("guess(_, C)"),
    "rules: neighbours agree": lambda n: candidates(n).query("guess(I, _C), _J is I + 1, guess(_J, _C)"),
    "rules: likeliest ten": lambda n: shop(n).query("customer(_C, City), orders(_, _C, _P, _), _P > 95", top=10),
    "sql: not in": lambda n: shop(n).sql("SELECT id FROM customer WHERE id NOT IN (SELECT who FROM orders)"),
    "sql: left join": lambda n: shop(n).sql("SELECT c.id, o.price FROM customer c LEFT JOIN orders o ON o.who = c.id"),
    "sql: having count": lambda n: shop(n).sql("SELECT who FROM orders GROUP BY who HAVING count(*) >= 3"),
    "sql: having sum": lambda n: shop(n).sql("SELECT who FROM orders GROUP BY who HAVING sum(price) > 150"),
    "sql: greatest of a group": lambda n: shop(n).sql("SELECT day, max(price) FROM orders GROUP BY day"),
    "sql: first of a group": lambda n: shop(n).sql(
        "SELECT id FROM (SELECT id, row_number() OVER (PARTITION BY who ORDER BY day) AS r FROM orders) WHERE r = 1"
    ),
    "sql: expected distinct": lambda n: shop(n).sql(
        "SELECT day, expected(count(DISTINCT who)) FROM orders GROUP BY day"
    ),
    "sql: variance over a join": lambda n: shop(n).sql(
        f"SELECT city, expected_variance(sum(price)) {JOIN} GROUP BY city"
    ),
    "sql: average over a join": lambda n: shop(n).sql(f"SELECT city, expected(avg(price)) {JOIN} GROUP BY city"),
    "sql: except": lambda n: shop(n).sql(
        "SELECT who FROM orders WHERE day < 200 EXCEPT SELECT who FROM orders WHERE day >= 200"
    ),
    "sql: large groups of a join": lambda n: shop(n).sql(f"SELECT city {JOIN} GROUP BY city HAVING count(*) > 20"),
    "sql: one large count": lambda n: shop(n).sql("SELECT count(*) FROM orders"),
    "sql: ten dearest in a world": lambda n: shop(n).sql(
        "SELECT id FROM (SELECT id FROM orders ORDER BY price DESC, id LIMIT 10)"
    ),
    "sql: dearer than all": lambda n: shop(n).sql(
        "SELECT id FROM orders WHERE price >= ALL (SELECT price FROM orders WHERE day = 7)"
    ),
    "sql: equal to the greatest": lambda n: shop(n).sql(
        "SELECT id FROM orders WHERE price = (SELECT max(price) FROM orders)"
    ),
    "sql: above one's own average": lambda n: shop(n).sql(
        "SELECT id FROM orders o WHERE price > (SELECT avg(price) FROM orders WHERE who = o.who)"
    ),
    "sql: recursive": lambda n: tree(n).sql(
        "WITH RECURSIVE r(n) AS (SELECT 0 UNION SELECT child FROM part JOIN r ON part.of = r.n) SELECT n FROM r"
    ),
    "aggregate: count of a tree": lambda n: tree(n).query("bad(X)").aggregate(),
    "explain: posteriors of a tree": lambda n: tree(n, "evidence(bad(0)).").query("bad(X)").posteriors(),
    "time: employed": lambda n: staff(n).query("job(Who, _)"),
    "time: colleagues": lambda n: staff(n).query("job(A, _F), job(B, _F), A < B", sometime=(100, 400)),
    "time: one job at once": lambda n: staff(n, ":- job(W, A), job(W, B), A < B.").query("job(Who, Firm)"),
    "time: headcount": lambda n: staff(n).query("job(Who, Firm)").expected_sum(by="Firm"),
    "learn: labelled buyers": lambda n: shop(n, BUYER).learn(labels(n), goal="buyer(C)", tables=["orders"]),
    "learn: a rule's weight": lambda n: shop(n, "t(0.5)::buyer(C) :- orders(_, C, _, _).").learn(
        labels(n), goal="buyer(C)"
    ),
    "explain: likeliest world": lambda n: tree(n).explain("bad(0)", by="database"),
    "explain: hypothesis": lambda n: tree(n).explain("bad(0)"),
    "explain: Shapley values": lambda n: shop(n).explain("customer(_C, 0), orders(_, _C, _, _)", by="shapley"),
    "explain: what to check": lambda n: shop(n, BUYER).explain("buyer(C)", by="information").rows("orders"),
    "explain: samples": lambda n: tree(n).sample(10, "bad(0)"),
}
SIZES = 10_000, 100_000


class Shapes:
    """The tables are loaded within the time, since answers are kept once they are known."""

    params, param_names = (list(SHAPES), SIZES), ("shape", "rows")
    number, repeat, timeout = 1, 1, 120

    def time_shape(self, shape, rows):
        SHAPES[shape](rows)


def seconds(shape, rows):
    start = process_time()
    with suppress(lc.BudgetError), lc.limited(timeout=15, memory="3GB"):
        SHAPES[shape](rows)
        return process_time() - start
    return np.inf


if __name__ == "__main__":
    for name in (name for name in SHAPES if any(word in name for word in sys.argv[1:] or [""])):
        seconds(name, 100)
        small = seconds(name, SIZES[0])
        large = seconds(name, SIZES[1]) if small < 2 else np.inf
        print(f"{name:30} {small:6.2f} {large:6.2f} {large / small:5.1f} times", flush=True)
