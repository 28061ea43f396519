"""Recursive programs from text to probabilities, and ground rules to lineage."""

import numpy as np

import lineagec as lc
from lineagec.compiler.recursion import least_model

from .internals import minimal_clash
from .programs import PROGRAMS


def coins(count):
    builder = lc.Builder()
    return builder, builder.add_tuples(lc.Tuples(lc.Names({"id": np.arange(count)}), np.full(count, 0.5)))


class Programs:
    params = (
        [
            *("grid 8", "grid 10", "network 100", "directed_grid 11", "closure 9", "smokers 16"),
            *("all_connected 11", "linked_marks 7"),
        ],
    )
    param_names = ("program",)

    def setup(self, program):
        name, size = program.split()
        self.text = PROGRAMS[name](int(size))

    def time_query(self, program):
        database = lc.Database()
        database.add_rules(self.text)
        database.query()

    peakmem_query = time_query


class GroundRules:
    """Atom 0 is a fact, and each edge is a rule with a coin of its own."""

    params = ["chain", "ring", "pairs", "ladder"], [100_000, 1_000_000]
    param_names = "shape", "atoms"

    def setup(self, shape, count):
        atoms = np.arange(count)
        step, rung, rail = (atoms[:-1], atoms[1:]), (atoms, atoms ^ 1), (atoms[:-2], atoms[2:])
        edges = {
            "chain": [step],
            "ring": [(atoms, np.roll(atoms, 1))],
            "pairs": [rung, rail],
            "ladder": [rung, rail, rail[::-1]],
        }
        self.tails, self.heads = np.concatenate(edges[shape], axis=1)

    def time_least_model(self, shape, count):
        edges = len(self.tails)
        builder, guards = coins(edges + 1)
        offsets = np.append(np.arange(edges + 1), edges)
        least_model(
            builder, count, np.append(self.heads, [0]), guards, offsets, self.tails, np.zeros(edges), [count - 1]
        )

    peakmem_least_model = time_least_model


class Clash:
    """A chain of implications, of which a hundred contradict the evidence."""

    def setup(self):
        builder, t = coins(100_000)
        chain = builder.any_of(np.column_stack([t[:-1] ^ 1, t[1:]]))
        self.lineage = builder.finish(lc.Names.of("answer", []), [], [*chain, t[500], t[600] ^ 1])

    def time_minimal_clash(self):
        minimal_clash(self.lineage)
