"""Rules over tables: reading programs, grounding, and whole queries."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import lineagec as lc


def long_program(kind: str, count: int) -> str:
    rng = np.random.default_rng(0)
    if kind == "facts":
        facts = (f"0.{p}::edge(n{x}, {y})." for x, y, p in rng.integers(1, count, (count, 3)).tolist())
        return "\n".join([*facts, "out(X) :- edge(X, _).", "query(out(_))."])
    earlier = (rng.random((count, 2)) * np.arange(count)[:, None]).astype(int).tolist()
    rules = (
        f"g{i + 1} :- g{a}, \\+ g{b}.\nquery(g{i + 1})." if i % 100 == 0 else f"g{i + 1} :- g{a}, \\+ g{b}."
        for i, (a, b) in enumerate(earlier)
    )
    return "\n".join(["0.5::g0.", *rules])


def orders_database(customers: int) -> lc.Database:
    """Ten orders a customer and four lines an order, as in TPC-H."""
    rng, db = np.random.default_rng(0), lc.Database()
    orders, lines = 10 * customers, 40 * customers
    db.add_table("customer", {"id": np.arange(customers), "p": rng.random(customers)})
    db.add_table("orders", {"id": np.arange(orders), "by": rng.integers(0, customers, orders), "p": rng.random(orders)})
    db.add_table("line", {"of": np.arange(lines) // 4, "number": np.arange(lines) % 4, "p": rng.random(lines)})
    db.add_rules("buys(C) :- customer(C), orders(O, C), line(O, _).")
    return db


class LongPrograms:
    params = ["facts", "ground rules"], [10_000, 100_000]
    param_names = "kind", "count"

    def setup(self, kind, count):
        self.text = long_program(kind, count)

    def time_read_and_ground(self, kind, count):
        db = lc.Database()
        db.add_rules(self.text)
        db.ground()


class ByCustomer:
    params = ([15_000, 150_000],)
    param_names = ("customers",)
    number, warmup_time = 1, 0  # a second query would find the first one's circuit

    def setup(self, customers):
        self.db = orders_database(customers)

    def time_ground(self, customers):
        self.db.ground("buys(C)")

    def time_query(self, customers):
        self.db.query("buys(C)")

    def peakmem_query(self, customers):
        self.db.query("buys(C)")


class Constant:
    """Two steps from one node, in a table of 10 million edges in no order."""

    def setup(self):
        rng, rows = np.random.default_rng(0), 10_000_000
        self.db, self.nodes = lc.Database(), iter(range(rows))
        self.db.add_table("edge", {end: rng.integers(0, rows // 10, rows) for end in "xy"} | {"p": rng.random(rows)})
        self.db.add_rules("near(X, Y) :- edge(X, Y). two(X, Z) :- edge(X, Y), edge(Y, Z).")

    def time_one_step(self):
        self.db.query(f"near({next(self.nodes)}, Y)")

    def time_two_steps(self):
        self.db.query(f"two({next(self.nodes)}, Z)")


class LongRecursion:
    params = ([1_000, 10_000],)
    param_names = ("steps",)

    def setup(self, steps):
        self.db = lc.Database()
        self.db.add_table("edge", {"x": np.arange(steps), "y": np.arange(steps) + 1, "p": np.full(steps, 0.999)})
        self.db.add_rules("path(X, Y) :- edge(X, Y). path(X, Y) :- edge(X, Z), path(Z, Y).")

    def time_ground(self, steps):
        self.db.ground("path(0, Y)")


class Greatest:
    """For each bid, the chance that it is the highest."""

    params = ([10_000, 100_000],)
    param_names = ("bids",)
    number, warmup_time = 1, 0

    def setup(self, bids):
        rng, self.db = np.random.default_rng(0), lc.Database()
        self.db.add_table("bid", {"sum": rng.permutation(bids), "p": rng.random(bids) / bids})

    def time_query(self, bids):
        self.db.query(r"bid(V), \+ (bid(W), W > V)")


class Ontology:
    """Everyone has a boss. If bosses have bosses too, the chase is infinite and the query is rewritten."""

    params = ["weakly acyclic", "linear"], [10_000, 100_000]
    param_names = "rules", "people"

    def setup(self, rules, people):
        rng, ids = np.random.default_rng(0), np.arange(people)
        self.db = lc.Database()
        self.db.add_table("staff", {"who": ids, "p": rng.random(people)})
        self.db.add_table("boss", {"who": ids, "is": ids // 10, "p": rng.random(people)})
        self.db.add_rules("boss(X, !B), manager(!B) :- staff(X).")
        if rules == "linear":
            self.db.add_rules("staff(X) :- manager(X).")

    def time_ground(self, rules, people):
        self.db.ground("boss(X, _B), manager(_B)")


class DescriptionLogic:
    """200 random rules in the four normal forms of EL, over 100,000 facts. Most concepts depend on most others."""

    number, repeat, timeout = 1, 1, 120

    def setup(self):
        rng, individuals, self.db = np.random.default_rng(2), 33_333, lc.Database()
        for concept in range(60):
            self.db.add_table(f"c{concept}", {"x": rng.choice(individuals, 1111, replace=False), "p": rng.random(1111)})
        for role in range(6):
            x = rng.integers(individuals, size=5556)
            self.db.add_table(
                f"r{role}", {"x": x, "y": x // 8 * 8 + rng.integers(8, size=len(x)), "p": rng.random(len(x))}
            )
        forms = [
            "c{0}(X) :- c{1}(X).",
            "c{0}(X) :- c{1}(X), c{2}(X).",
            "r{3}(X, !Y), c{0}(!Y) :- c{1}(X).",
            "c{0}(X) :- r{3}(X, Y), c{1}(Y).",
        ]
        self.db.add_rules("\n".join(form.format(*rng.integers([60, 60, 60, 6])) for form in forms * 50))

    def time_query(self):
        self.db.query("c1(X)")


class Command:
    """A ten-line program, from starting Python to the last line of output."""

    def setup(self):
        self.folder = tempfile.TemporaryDirectory()
        self.program = Path(self.folder.name, "smokers.pl")
        self.program.write_text(
            "person(ann).\nperson(bo).\nperson(cy).\nfriend(ann, bo).\nfriend(bo, cy).\nfriend(cy, ann).\n"
            "0.3::smokes(X) :- person(X).\n0.2::smokes(X) :- friend(X, Y), smokes(Y).\n"
            "evidence(smokes(bo)).\nquery(smokes(_)).\n"
        )

    def teardown(self):
        self.folder.cleanup()

    def time_run(self):
        start = "import sys; from lineagec.cli import main; sys.exit(main())"
        subprocess.run([sys.executable, "-c", start, "run", self.program], check=True, capture_output=True)
