"""Compiling lineage that is not read-once, and exchanging the circuits."""

import tempfile
from pathlib import Path

import numpy as np

import lineagec as lc

from .families import FAMILIES, band, generate, triangles


class Compile:
    params = (list(FAMILIES),)
    param_names = ("family",)
    target = "dnnf"

    def setup(self, family):
        self.lineage = generate(family)

    def _compiled(self):
        return lc.compile(self.lineage, target=self.target, threads=1)

    def time_compile_and_evaluate(self, family):
        self._compiled().probability()

    def peakmem_compile(self, family):
        self._compiled()

    def track_edges(self, family):
        return len(self._compiled().graph.arrays()[2])

    track_edges.unit = "edges"


class CompileObdd(Compile):
    params = (["band", "inequality", "squares", "grid", "fault-tree", "bayesian-grid"],)
    target = "obdd"


class LongBand:
    """Ten times the length should take about ten times as long."""

    params = ([5_000, 50_000],)
    param_names = ("derivations",)

    def setup(self, derivations):
        self.lineage = band(derivations)

    def time_compile(self, derivations):
        lc.compile(self.lineage, threads=1)


class Triangles:
    """The weakest kind of lineage, in random graphs of 19 nodes and 85 edges."""

    params, param_names = [0, 1, 2], ["seed"]

    def setup(self, seed):
        self.lineage = triangles(19, seed)

    def time_compile(self, seed):
        lc.compile(self.lineage, threads=1)


class WideObdd:
    """Each answer is one tuple, so the memory is what the manager keeps for its variables."""

    params, param_names = [10_000, 110_000], ["tuples"]

    def setup(self, count):
        builder, names = lc.Builder(), lc.Names({"id": np.arange(count)})
        self.lineage = builder.finish(names, builder.add_tuples(lc.Tuples(names, np.full(count, 0.5))))

    def peakmem_compile(self, count):
        lc.compile(self.lineage, target="obdd")


class Exchange:
    """On an OBDD of a million nodes."""

    def setup(self):
        self.folder = tempfile.TemporaryDirectory()
        self.path = Path(self.folder.name)
        self.circuit = lc.compile(generate("squares"), target="obdd")
        self.circuit.save(self.path / "other.nnf")
        (self.path / "other.nnf.json").unlink()  # as if another tool had written it, so that all of it is checked
        self.long, self.short = band(50_000), band(200)

    def teardown(self):
        self.folder.cleanup()

    def time_write_nnf(self):
        self.circuit.save(self.path / "own.nnf")

    def time_read_nnf(self):
        lc.load(self.path / "other.nnf")

    def time_write_dimacs(self):
        lc.write_dimacs(self.long, self.path / "band.cnf")

    def time_verify(self):
        assert lc.verify(lc.compile(self.short), self.short)
