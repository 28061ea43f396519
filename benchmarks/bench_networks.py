"""Bayesian and Markov networks."""

import tempfile
from itertools import product
from pathlib import Path

import numpy as np

import lineagec as lc


def banded(variables: int, states: int, parents: int, band: int, zeros: float = 0, seed: int = 0) -> dict:
    """Tables in which each variable has its parents among the `band` before it, and about a share `zeros` of 0."""
    rng, tables = np.random.default_rng(seed), {}
    for child in range(variables):
        earlier = range(max(0, child - band), child)
        scope = (*sorted(rng.choice(earlier, min(parents, len(earlier)), replace=False).tolist()), child)
        weights = rng.random([states] * len(scope))
        weights[(weights < zeros) & (weights < weights.max(axis=-1, keepdims=True))] = 0
        tables[scope] = weights / weights.sum(axis=-1, keepdims=True)
    return tables


def grid(side: int, states: int, seed: int = 0) -> dict:
    """Tables in which each cell of a square has the cells above it and to its left as parents."""
    rng, tables = np.random.default_rng(seed), {}
    for cell in range(side * side):
        scope = (*[cell - side] * (cell >= side), *[cell - 1] * (cell % side > 0), cell)
        tables[scope] = rng.dirichlet(np.ones(states), [states] * (len(scope) - 1))
    return tables


FAMILIES = {
    "small": lambda: banded(40, 3, 2, 5),
    "chain": lambda: banded(1000, 20, 1, 1),
    "binary": lambda: banded(300, 2, 3, 10),
    "dense": lambda: banded(60, 8, 2, 4),
    "sparse": lambda: banded(200, 6, 2, 5, zeros=0.7),
    "grid": lambda: grid(10, 2),
}


def possible_evidence(tables: list, count: int, seed: int) -> dict:
    """The states of some variables without children, in one world. `tables` has pairs of a scope and an array."""
    rng, world, waiting = np.random.default_rng(seed), {}, list(tables)
    while waiting:
        for (*parents, child), table in waiting:
            if all(parent in world for parent in parents):
                world[child] = int(rng.choice(table.shape[-1], p=table[tuple(map(world.get, parents))]))
        waiting = [(scope, table) for scope, table in waiting if scope[-1] not in world]
    leaves = sorted(set(world) - {parent for scope, _ in tables for parent in scope[:-1]})
    return {leaf: world[leaf] for leaf in np.random.default_rng(0).permutation(leaves)[:count].tolist()}


def as_bif(tables: dict) -> str:
    lines = []
    for scope, table in tables.items():
        states = ", ".join(f"s{state}" for state in range(table.shape[-1]))
        lines.append(f"variable v{scope[-1]} {{ type discrete [ {table.shape[-1]} ] {{ {states} }}; }}")
        parents = ", ".join(f"v{parent}" for parent in scope[:-1])
        lines.append(f"probability ( v{scope[-1]} {'|' if parents else ''} {parents} ) {{")
        for row in product(*map(range, table.shape[:-1])):
            head = f"({', '.join(f's{state}' for state in row)})" if row else "table"
            lines.append(f"  {head} {', '.join(f'{entry:.6g}' for entry in table[row])};")
        lines.append("}")
    return "\n".join(lines)


class Networks:
    params = (list(FAMILIES),)
    param_names = ("family",)

    def setup(self, family):
        self.tables = FAMILIES[family]()
        self.evidence = possible_evidence(list(self.tables.items()), 10, 0)
        self.network = lc.Network.bayesian(self.tables)
        self.circuit = lc.compile(self.network)
        self.folder = tempfile.TemporaryDirectory()
        self.path = Path(self.folder.name, "network.bif")
        self.path.write_text(as_bif(self.tables))

    def teardown(self, family):
        self.folder.cleanup()

    def time_read(self, family):
        lc.read(self.path)

    def time_marginals_from_arrays(self, family):
        lc.compile(lc.Network.bayesian(self.tables), given=self.evidence).probability()

    def peakmem_marginals_from_arrays(self, family):
        self.time_marginals_from_arrays(family)

    def time_new_evidence(self, family):
        self.circuit.probability(evidence=self.evidence)

    def time_likeliest_assignment(self, family):
        lc.explain(self.network, given=self.evidence)

    def time_thousand_samples(self, family):
        lc.sample(self.network, 1000, given=self.evidence, seed=0)


class HiddenMarkovRules:
    """All marginals of a chain that is written as annotated disjunctions, from the text of the rules."""

    params = ((10, 50), (100, 1000))
    param_names = ("states", "steps")

    def setup(self, states, steps):
        rng = np.random.default_rng(0)

        def choice(atom, count):
            return "; ".join(f"{p!r}::{atom},{i})" for i, p in enumerate(rng.dirichlet(np.ones(count)).tolist()))

        rules = [f"{choice('state(0', states)}.", f"query(state(T,_)) :- between(0,{steps - 1},T)."]
        rules += [f"{choice('state(T', states)} :- T > 0, U is T - 1, state(U,{s})." for s in range(states)]
        rules += [f"{choice('seen(T', 3)} :- state(T,{s})." for s in range(states)]
        self.text = "\n".join(rules + [f"evidence(seen({t},{rng.integers(3)}))." for t in range(steps)])

    def time_marginals(self, states, steps):
        with lc.Database() as db:
            db.add_rules(self.text)
            db.query(threads=1)
