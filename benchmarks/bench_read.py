"""Reading and writing dumps, Python formulas, and the command line."""

import subprocess
import sys
from pathlib import Path

import numpy as np

import lineagec as lc
from lineagec.frontends.tables import ResultTable

from .internals import dump_tables, to_lineage
from .joins import write_join

KINDS = {"parquet integers": ("parquet", False), "parquet text": ("parquet", True), "csv text": ("csv", True)}


class Derivations:
    params = ([1_000, 300_000, 3_000_000], list(KINDS))
    param_names = ("rows", "kind")

    def setup_cache(self):
        folder = Path.cwd()
        return {(rows, kind): write_join(folder, rows, None, *KINDS[kind]) for rows in self.params[0] for kind in KINDS}

    def time_read(self, files, rows, kind):
        lc.read(*files[rows, kind])

    def peakmem_read(self, files, rows, kind):
        lc.read(*files[rows, kind])


class Formulas:
    params = ([10_000, 1_000_000], ["wide", "deep"])
    param_names = ("ids", "shape")

    def setup(self, count, shape):
        if shape == "wide":
            text = " | ".join(f"x{i} & x{i // 7}" for i in range(count))
        else:
            text = "".join(f"x{i} {'&|'[i % 2]} (" for i in range(count)) + "x0" + ")" * count
        Path("f.csv").write_text(f"answer,lineage\nq,{text}\n")
        Path("p.csv").write_text("id,p\n" + "".join(f"x{i},0.5\n" for i in range(count)))
        self.lineage = lc.read("f.csv", "p.csv")

    def time_read(self, count, shape):
        lc.read("f.csv", "p.csv")

    def time_write(self, count, shape):
        dump_tables(self.lineage)


class Dimacs:
    params = (10_000, 1_000_000)
    param_names = ("clauses",)

    def setup(self, clauses):
        random, variables = np.random.default_rng(0), clauses // 4
        literals = random.integers(1, variables + 1, (clauses, 3)) * random.choice([-1, 1], (clauses, 3))
        with open("f.cnf", "w") as file:
            file.write(f"p cnf {variables} {clauses}\n")
            file.writelines(f"c p weight {v} {p:.6f} 0\n" for v, p in enumerate(random.random(variables), 1))
            np.savetxt(file, literals, "%d %d %d 0")

    def time_read(self, clauses):
        lc.read("f.cnf")


class PythonFormulas:
    params = (1_000, 100_000)
    param_names = ("terms",)

    def time_accumulate(self, terms):
        leaves, formula = lc.variables({f"x{i}": 0.5 for i in range(terms)}), False
        for i, leaf in enumerate(leaves):
            formula |= leaf & leaves[i // 7]
        to_lineage(formula)


class Results:
    params = ("csv", "parquet", "json")
    param_names = ("format",)

    def setup(self, suffix):
        names = lc.Names.of("answer", (f"customer {i}" for i in range(1_000_000)))
        self.table = ResultTable.of(names, {"probability": np.random.default_rng(0).random(len(names))})

    def time_write(self, suffix):
        self.table.write(f"result.{suffix}")


class CommandLine:
    def setup_cache(self):
        return {rows: write_join(Path.cwd(), rows) for rows in (1_000, 3_000_000)}

    def time_help(self, files):
        lineagec("--help")

    def time_eval_small(self, files):
        lineagec("eval", files[1_000][0], "--probs", files[1_000][1])

    def time_eval_large(self, files):
        lineagec("eval", files[3_000_000][0], "--probs", files[3_000_000][1])


def lineagec(*arguments):
    subprocess.run([Path(sys.executable).with_name("lineagec"), *arguments], check=True, stdout=subprocess.DEVNULL)
