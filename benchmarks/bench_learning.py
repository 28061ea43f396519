"""Learning, whole jobs from tables, at the sizes in Dylla 2014, chapter 5."""

import subprocess
import sys
import tempfile
from pathlib import Path

import duckdb
import numpy as np

import lineagec as lc

EXTRACTION = "fact(F) :- occurs(F, _)."
OVERLAP = "fact(F) :- found(F, A, B), occurs(A), occurs(B)."


def disjoint(tuples=1_700_000, facts=460_000):
    """Each fact is found by a few occurrences of its own, and is labelled true or false."""
    random = np.random.default_rng(0)
    fact = random.permutation(np.append(np.arange(facts), random.integers(facts, size=tuples - facts)))
    occurs = {"fact": fact, "place": np.arange(tuples), "p": np.full(tuples, np.nan)}
    return EXTRACTION, {"occurs": occurs}, {"F": np.arange(facts), "label": random.integers(2, size=facts) * 1.0}


def overlapping(tuples=220_000, facts=230_000):
    """Each fact has two derivations from two shared tuples each, and a random label."""
    random = np.random.default_rng(0)
    pairs = random.permutation(np.resize(np.arange(tuples), 4 * facts)).reshape(2, -1)
    found = {"fact": np.arange(2 * facts) // 2, "a": pairs[0], "b": pairs[1]}
    tables = {"occurs": {"id": np.arange(tuples), "p": np.full(tuples, np.nan)}, "found": found}
    return OVERLAP, tables, {"F": np.arange(facts), "label": random.integers(2, size=facts) * 1.0}


def whole_job(rules, tables, labels, **options):
    with lc.Database() as db:
        for name, columns in tables.items():
            db.add_table(name, columns)
        db.add_rules(rules)
        return db.learn(labels, goal="fact(F)", **options)


def synthetic(labels, tuples=100, seed=0):
    """Tuples, signs and truths. Each label is a disjunction of two conjunctions of three literals."""
    random = np.random.default_rng(seed)
    chosen = np.array([random.choice(tuples, 3, replace=False) for _ in range(2 * labels)]).reshape(labels, 2, 3)
    return chosen, random.integers(2, size=chosen.shape), random.integers(2, size=labels)


def learn_synthetic(chosen, signs, truths, tuples=100, **options):
    builder = lc.Builder()
    leaves = builder.add_tuples(lc.Tuples(lc.Names({"id": np.arange(tuples)}), np.full(tuples, 0.5)))
    roots = builder.any_of(builder.all_of((leaves[chosen] ^ signs).reshape(-1, 3)).reshape(-1, 2))
    return lc.learn(builder.finish(lc.Names({"label": np.arange(len(roots))}), roots), truths, **options)


def partial_examples(count=1000, people=4, seen=0.7):
    """A program about a burglar alarm and its neighbours, and examples drawn from it."""
    program = "t(0.5)::burglary. t(0.5)::quake. t(0.5)::alarm :- burglary. t(0.5)::alarm :- quake.\n"
    program += "".join(f"t(0.5)::calls(p{i}) :- alarm. t(0.5)::calls(p{i}) :- \\+alarm.\n" for i in range(people))
    random = np.random.default_rng(0)
    burglary, quake = random.random((2, count)) < [[0.3], [0.2]]
    alarm = (random.random((2, count)) < [0.9 * burglary, 0.4 * quake]).any(axis=0)
    columns = {"burglary": burglary, "quake": quake, "alarm": alarm}
    for i in range(people):
        columns[f"calls(p{i})"] = random.random(count) < np.where(alarm, 0.9 - 0.4 * i / people, 0.1)
    return program, [{k: bool(v[row]) for k, v in columns.items() if random.random() < seen} for row in range(count)]


def learn_examples(program, examples):
    with lc.Database() as db:
        db.add_rules(program)
        return db.learn(examples=examples, apply=False)


class FromTables:
    params = (["disjoint", "overlapping"],)
    param_names = ("labels",)
    number, repeat, timeout = 1, 1, 120

    def setup(self, labels):
        self.job = {"disjoint": disjoint, "overlapping": overlapping}[labels]()

    def time_learn(self, labels):
        whole_job(*self.job)

    def peakmem_learn(self, labels):
        whole_job(*self.job)


class FromFiles:
    """The job with disjoint labels from the command line, with CSV files and labels as atoms."""

    number, repeat, timeout = 1, 1, 120

    def setup(self):
        self.folder = tempfile.TemporaryDirectory()
        folder, (rules, tables, labels) = Path(self.folder.name), disjoint()
        (folder / "data").mkdir()
        (folder / "rules.pl").write_text(rules)
        with duckdb.connect() as connection:
            connection.register("occurs", tables["occurs"])
            connection.register("labels", labels)
            connection.execute(f"COPY (SELECT fact, place, NULL AS p FROM occurs) TO '{folder}/data/occurs.csv'")
            connection.execute(f"COPY (SELECT 'fact(' || F || ')' AS answer, label FROM labels) TO '{folder}/l.csv'")

    def teardown(self):
        self.folder.cleanup()

    def time_learn(self):
        command = [Path(sys.executable).with_name("lineagec"), "learn", "rules.pl", "--data", "data"]
        subprocess.run([*command, "--labels", "l.csv", "-o", "learned.csv"], cwd=self.folder.name, check=True)


class Optimisers:
    params = [10, 100], ["descent", "lbfgs"]
    param_names = ("labels", "method")

    def setup(self, labels, method):
        self.task = synthetic(labels)

    def time_synthetic(self, labels, method):
        learn_synthetic(*self.task, method=method)

    def track_loss(self, labels, method):
        return learn_synthetic(*self.task, method=method).loss


class Examples:
    def setup(self):
        self.task = partial_examples()

    def time_thousand_examples(self):
        learn_examples(*self.task)


class Feedback:
    def setup(self):
        random, self.db = np.random.default_rng(0), lc.Database()
        rows = 1_000_000
        self.db.add_table(
            "occurs",
            {"fact": random.integers(rows // 4, size=rows), "place": np.arange(rows), "p": random.random(rows)},
        )
        self.db.add_rules(EXTRACTION)

    def time_two_labels_on_a_million_rows(self):
        self.db.feedback({"fact(1)": True, "fact(2)": False})


class Completing:
    number, repeat = 1, 3

    def setup(self):
        random = np.random.default_rng(0)
        zips = random.integers(5000, size=500_000)
        city = np.where(random.random(len(zips)) < 0.1, np.nan, zips // 10)
        self.db = lc.Database()
        self.db.add_table("people", {"zip": zips, "age": random.integers(90, size=len(zips)), "city": city})

    def time_half_a_million_rows(self):
        self.db.complete("people", "city")
        self.db.drop_table("people_completed")


if __name__ == "__main__":
    import time

    for make in overlapping, disjoint:
        job, started, cpu = make(), time.perf_counter(), time.process_time()
        learned = whole_job(*job)
        seconds = f"{time.perf_counter() - started:.1f} s ({time.process_time() - cpu:.1f} s of CPU)"
        print(f"{make.__name__}: {seconds}; {learned.summary().splitlines()[0]}", flush=True)
