"""Asks a join of two million rows for the first time, and again after three rows came or went."""

import numpy as np

import lineagec as lc

ROWS = 2_000_000
GOALS = {
    "grouped": "r(_X, G), s(_X, _Y)",
    "boolean": "r(_X, _G), s(_X, _Y)",
    "every row": "r(X, G), s(X, Y)",
    "three tables": "g(G), r(_X, G), s(_X, _Y)",
    "sql": "SELECT g FROM r JOIN s USING (x)",
}


def joined_tables(rows=ROWS):
    chance, db, keys = np.random.default_rng(0), lc.Database(), np.arange(rows // 10)
    db.add_table("g", {"g": keys[: rows // 100], "p": chance.random(rows // 100)})
    db.add_table("r", {"x": keys, "g": keys % (rows // 100), "p": chance.random(len(keys)) / 1000})
    db.add_table("s", {"x": chance.choice(keys, rows), "y": np.arange(rows), "p": chance.random(rows) / 100})
    return db


def ask(db, goal):
    return (db.sql if goal == "sql" else db.query)(GOALS[goal])


class First:
    params, param_names = [list(GOALS)], ["goal"]
    number, warmup_time = 1, 0

    def setup(self, goal):
        self.db = joined_tables()

    def time_ask(self, goal):
        ask(self.db, goal)


class Again:
    params, param_names = [list(GOALS), ["insert", "delete"]], ["goal", "change"]
    number, warmup_time = 1, 0

    def setup(self, goal, change):
        self.db = joined_tables()
        ask(self.db, goal)
        if change == "insert":
            self.db.insert("s", [(x, ROWS + x, 0.5) for x in (5, 77_000, 199_000)])
        else:
            self.db.delete("s", {"y": [5, 770_000, 1_990_000]})

    def time_ask(self, goal, change):
        ask(self.db, goal)
