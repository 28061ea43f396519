"""Constraints with many rivals, constraints over a recursion, and one key's share of a constraint."""

import numpy as np

import lineagec as lc

from .records import scored_records

SAME = r"""
same(X, Y) :- match(X, Y).
same(X, Y) :- same(Y, X).
same(X, Z) :- same(X, Y), same(Y, Z), X \= Z.
:- same(A, B), record(A, S, _), record(B, S, _), A \= B.
"""
ENTITIES = r"""
first(X) :- record(X, _, _), \+ (same(X, Y), Y @< X).
entity(X, X) :- first(X).
entity(X, Y) :- first(X), same(X, Y).
"""
RIVALS = {
    "different": r":- r(K, A, _), r(K, C, _), A \= C.",
    "two columns": r":- r(K, A, B), r(K, C, D), (A \= C ; B \= D).",
    "joined": r":- r(K, A, _), open(A), r(K, C, _), open(C), A \= C.",
    "at most two": r":- r(K, A, _), r(K, C, _), r(K, E, _), A < C, C < E.",
}


def database(rules: str, **tables: dict) -> lc.Database:
    db = lc.Database()
    for name, columns in tables.items():
        db.add_table(name, columns)
    db.add_rules(rules)
    return db


class _Fresh:
    """A database keeps the work of its queries, so each timing needs a new one."""

    number, warmup_time = 1, 0


class Rivals(_Fresh):
    params = list(RIVALS), [10_000, 100_000], [1, 100]
    param_names = "spelling", "rows", "keys"

    def setup(self, spelling, rows, keys):
        ids = np.arange(rows)
        columns = {"k": ids % keys, "a": ids, "b": ids * 7 % 50, "p": np.full(rows, 0.3)}
        self.db = database(RIVALS[spelling], r=columns, open={"a": ids[ids % 7 > 0]})

    def time_posteriors(self, *_):
        self.db.query("r(K, A, B)")


class Matches(_Fresh):
    """Triples of records from three sources, of which every second is linked to the next by a further match."""

    params, param_names = [6_000, 60_000], ["records"]

    def setup(self, count):
        ids, first = np.arange(count), np.arange(0, count, 3)
        left, right = np.r_[first, first + 1, first[:-1:2]], np.r_[first + 1, first + 2, first[:-1:2] + 4]
        match = {"left": left, "right": right, "p": np.full(len(left), 0.7)}
        self.db = database(SAME, record={"id": ids, "source": ids % 3, "amount": ids}, match=match)

    def time_posteriors(self, _):
        self.db.query("match(X, Y)")

    def time_likeliest_clustering(self, _):
        self.db.explain(by="database")

    def time_one_record(self, _):
        self.db.query("same(7, Y)")


class LongCluster(_Fresh):
    params, param_names = [5_000, 50_000], ["records"]

    def setup(self, count):
        ids = np.arange(count)
        match = {"left": ids[:-1], "right": ids[1:], "p": np.full(count - 1, 0.7)}
        self.db = database(SAME, record={"id": ids, "source": ids % 3, "amount": ids}, match=match)

    def time_posteriors(self, _):
        self.db.query("match(X, Y)")


class Entities(_Fresh):
    """From a matcher's scores to a clustering, its aggregates and the next pair to review."""

    params, param_names, timeout = [10_000, 100_000], ["records"], 300

    def setup(self, count):
        record, match = scored_records(count, dense=count // 5000)
        self.db = database(
            SAME + ENTITIES, record=record, match=match, sales={"id": record["id"], "amount": record["amount"]}
        )

    def time_end_to_end(self, _):
        accuracy = {"epsilon": 0.05, "delta": 0.01}
        members = self.db.query("entity(Entity, Record), sales(Record, Amount)", **accuracy)
        members.likeliest()
        members[members["Entity"] == members["Record"]].aggregate("count", **accuracy)
        members.aggregate("count", by="Entity", **accuracy)
        members.aggregate("sum", "Amount", by="Entity", **accuracy)
        lc.explain(members[members.lower == members.upper], by="information")

    peakmem_end_to_end = time_end_to_end


class OneKey(_Fresh):
    params, param_names = [100_000, 1_000_000], ["rows"]

    def setup(self, rows):
        ids = np.arange(rows)
        born = {"who": ids // 2, "city": ids % 1000, "p": np.full(rows, 0.6)}
        self.db = database(r":- born(P, A), born(P, B), A \= B.", born=born)

    def time_query(self, _):
        self.db.query("born(77, City)")
