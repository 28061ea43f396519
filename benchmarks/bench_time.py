"""Valid time: stacked intervals, dated facts under constraints, recursion, and answers that share a hard sub-query.

`python -m benchmarks.bench_time` prints the figures of docs/time.md, each from a process of its own.
"""

import resource
import subprocess
import sys
import time

import numpy as np

import lineagec as lc

MARRIAGES = r"""
divorced(A, B) :- divorce(A, B)@[_, _).
married(A, B)@[Start, tmax) :- wedding(A, B)@[Start, _), \+ divorced(A, B).
married(A, B)@[Start, End) :- wedding(A, B)@[Start, W), divorce(A, B)@[D, End), W < D.

:- born(A, _)@[_, Birth), married(A, _)@[Start, _), Start < Birth.
:- born(B, _)@[_, Birth), married(_, B)@[Start, _), Start < Birth.
:- born(A, _)@[_, Birth), divorce(A, _)@[Start, _), Start < Birth.
:- born(B, _)@[_, Birth), divorce(_, B)@[Start, _), Start < Birth.
:- born(A, _)@[_, Birth), died(A, _)@[Death, _), Death < Birth.
:- born(A, _)@[_, Birth), job(A, _)@[Start, _), Start < Birth.
:- died(A, _)@[Death, _), wedding(A, _)@[_, End), Death < End.
:- died(B, _)@[Death, _), wedding(_, B)@[_, End), Death < End.
:- died(A, _)@[Death, _), job(A, _)@[_, End), Death < End.
:- born(A, _)@[S1, E1), born(A, _)@[S2, E2), precedes(S1, E1, S2, E2).
:- job(A, X)@[S1, E1), job(A, Y)@[S2, E2), X < Y, intersects(S1, E1, S2, E2).
:- married(A, B)@[S1, E1), married(A, C)@[S2, E2), B < C, intersects(S1, E1, S2, E2).
"""


def stack(rng, count):
    """Intervals with random ends. A quarter to a half of them cover most instants."""
    ends = np.sort(rng.permutation(2 * count).reshape(count, 2))
    rows = {"who": np.zeros(count, int), "valid_from": ends[:, 0], "valid_to": ends[:, 1]}
    return rows | {"p": rng.random(count) * 4 / count}


def stacked(count):
    db = lc.Database()
    db.add_table("seen", stack(np.random.default_rng(0), count))
    return db, "seen(Who)"


def covered(count):
    """Whether the stack covers the middle half of its time without a gap."""
    return stacked(count)[0], f"seen(Who)@throughout[{count // 2}, {3 * count // 2})"


def joined(count):
    """Two facts, with half of the intervals each."""
    rng, db = np.random.default_rng(0), lc.Database()
    db.add_table("seen", stack(rng, count) | {"who": rng.integers(0, 2, count)})
    return db, r"seen(0), \+ seen(1)"


def observed(count):
    db, goal = stacked(count)
    db.add_rules(f"evidence(seen(0)@{count}).")
    return db, goal


def disjoint(count):
    db, _ = joined(count)
    db.add_rules(":- seen(0), seen(1).")
    return db, "seen(Who)"


def exclusive(count):
    """A stack of which at most one interval is right."""
    rows, db = stack(np.random.default_rng(0), count), lc.Database()
    db.add_table("seen", rows | {"p": rows["p"] / 4, "one_of": rows["who"]})
    return db, "seen(Who)"


def three_disjoint(count):
    rng, db = np.random.default_rng(0), lc.Database()
    db.add_table("seen", stack(rng, count) | {"who": rng.integers(0, 3, count)})
    db.add_rules(":- seen(A), seen(B), A < B.")
    return db, "seen(Who)"


def hierarchy(count):
    """Each person has two possible bosses, for intervals that mostly overlap."""
    rng, db, who = np.random.default_rng(0), lc.Database(), np.arange(count) // 2 + 1
    boss, starts = np.maximum(who // 4 - rng.integers(0, 2, count), 0), rng.integers(0, 100, count)
    rows = {"who": who, "boss": boss, "valid_from": starts, "valid_to": starts + rng.integers(30, 100, count)}
    db.add_table("boss", rows | {"p": rng.random(count)})
    db.add_rules("under(X, Y) :- boss(X, Y).  under(X, Z) :- boss(X, Y), under(Y, Z).")
    return db, "under(Who, 0)"


def people(count):
    """Families of four, with 6.25 facts a person. One date in ten is off by decades, as extracted ones are."""
    rng, db, size = np.random.default_rng(0), lc.Database(), int(count / 6.25) // 4 * 4
    birth = np.repeat(rng.integers(-30_000, 0, size // 4), 4) + rng.integers(0, 2000, size)

    def add(name, who, other, age, length=1):
        wrong = (rng.random(len(who)) < 0.1) * rng.integers(-15_000, 15_000, len(who))
        start = (birth[who] + 365 * age + wrong).astype("datetime64[D]")
        rows = {"who": who, "other": other, "valid_from": start, "valid_to": start + length}
        db.add_table(name, rows | {"p": rng.uniform(0.1, 0.95, len(who))})

    def some(share):
        return rng.integers(0, size, int(share * size))

    for name, share, ages, length in ("born", 1.5, (0, 1), 1), ("died", 1, (60, 90), 1), ("job", 2, (20, 55), 1500):
        who = some(share)
        add(name, who, rng.integers(0, 1000, len(who)), rng.integers(*ages, len(who)), length)
    who = some(1.25)
    spouse = who ^ rng.choice([1, 3], len(who), p=[0.8, 0.2])
    add("wedding", who, spouse, rng.integers(20, 40, len(who)))
    add("divorce", who[: size // 2], spouse[: size // 2], rng.integers(35, 55, size // 2))
    db.add_rules(MARRIAGES)
    return db, "married(A, B)"


def shared(count):
    """Every answer needs one of a bipartite graph's edges with both its ends, which is #P-hard."""
    rng, db, side = np.random.default_rng(0), lc.Database(), 14
    for name in "left", "right":
        db.add_table(name, {"x": np.arange(side), "p": rng.random(side) / 2})
    pairs = np.indices((side, side)).reshape(2, -1)
    db.add_table("edge", {"x": pairs[0], "y": pairs[1], "p": rng.random(side * side) / 4})
    starts = rng.integers(0, 100, count)
    rows = {"who": np.arange(count) // 4, "valid_from": starts, "valid_to": starts + 20, "p": rng.random(count)}
    db.add_table("seen", rows)
    db.add_rules("hard :- left(X), edge(X, Y), right(Y).  alarm(Who) :- seen(Who), hard.")
    return db, "alarm(Who)"


class Stacked:
    params = (100_000, 1_000_000)
    param_names = ("rows",)
    number, repeat, warmup_time, timeout = 1, (1, 3, 20), 0, 180
    make = staticmethod(stacked)

    def setup(self, rows):
        self.db, self.goal = self.make(rows)

    def time_query(self, rows):
        self.db.query(self.goal)

    def peakmem_query(self, rows):
        self.db.query(self.goal)


class Joined(Stacked):
    make = staticmethod(joined)


class Covered(Stacked):
    params = (10_000, 100_000)
    make = staticmethod(covered)


class Observed(Covered):
    make = staticmethod(observed)


class Disjoint(Covered):
    make = staticmethod(disjoint)


class Exclusive(Stacked):
    params = (1_000, 4_000)
    make = staticmethod(exclusive)


class ThreeDisjoint(Stacked):
    params = (50, 150)
    make = staticmethod(three_disjoint)


class Hierarchy(Stacked):
    params = (10_000, 100_000)
    make = staticmethod(hierarchy)


class People(Stacked):
    make = staticmethod(people)


class SharedHardPart(Stacked):
    params = (1, 10_000)
    make = staticmethod(shared)


def measure(kind, rows):
    db, goal = kind.make(rows)
    wall, cpu = time.perf_counter(), time.process_time()
    answers = db.query(goal)
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(f"{kind.__name__} {rows:,}: {len(answers):,} answers, {wall:.2f} s ({cpu:.2f} s of CPU), {peak:.2f} GB")


if __name__ == "__main__":
    if sys.argv[1:]:
        measure(globals()[sys.argv[1]], int(sys.argv[2]))
    else:
        stacks = Stacked, Joined, Covered, Observed, Disjoint, Exclusive, ThreeDisjoint
        for each in *stacks, People, Hierarchy, SharedHardPart:
            for size in each.params:
                subprocess.run([sys.executable, "-m", __spec__.name, each.__name__, str(size)], check=True)
