"""Small random networks, their files, and the truth about them by listing every assignment."""

from itertools import product
from math import prod

import numpy as np

import lineagec as lc


def random_tables(seed, bayesian):
    """Tables in a shuffled order, with some entries of 0 and some variables of one state."""
    rng = np.random.default_rng(seed)
    sizes, tables = rng.choice([1, 2, 2, 3, 3], rng.integers(1, 6)).tolist(), []
    for child in rng.permutation(len(sizes)).tolist():
        scope = [*rng.permutation(child)[: rng.integers(3)].tolist(), child]
        table = rng.random([sizes[variable] for variable in scope])
        table[(table < 0.3) & (table < table.max(axis=-1, keepdims=True))] = 0
        tables.append((tuple(f"v{i}" for i in scope), table / (table.sum(axis=-1, keepdims=True) if bayesian else 0.3)))
    return tables, {f"v{i}": [f"s{state}" for state in range(size)] for i, size in enumerate(sizes)}


def network_of(tables, states, bayesian):
    return (lc.Network.bayesian if bayesian else lc.Network.markov)(tables, states)


def weights(tables, states, evidence=None):
    """Of each assignment that agrees with the evidence, as a tuple of states."""
    found = {}
    for chosen in product(*states.values()):
        world = dict(zip(states, chosen, strict=True))
        if all(world[variable] == state for variable, state in (evidence or {}).items()):
            found[chosen] = prod(table[tuple(states[v].index(world[v]) for v in scope)] for scope, table in tables)
    return found


def marginals(tables, states, evidence=None):
    found = weights(tables, states, evidence)
    cells = [(i, state) for i, own in enumerate(states.values()) for state in own]
    return [sum(w for chosen, w in found.items() if chosen[i] == state) / sum(found.values()) for i, state in cells]


def possible_evidence(tables, states, seed):
    """About a third of an assignment that has some weight."""
    rng, possible = np.random.default_rng(seed), [chosen for chosen, w in weights(tables, states).items() if w]
    pairs = zip(states, possible[rng.integers(len(possible))], strict=True)
    return {variable: state for variable, state in pairs if rng.random() < 0.35}


def as_bif(tables, states):
    """The rows stand in reverse, as a file may have them in any order."""
    lines = [f"variable {v} {{ type discrete [ {len(own)} ] {{ {', '.join(own)} }}; }}" for v, own in states.items()]
    for (*parents, child), table in tables:
        lines.append(f"probability ( {child} {'| ' * bool(parents)}{', '.join(parents)} ) {{")
        rows = zip(product(*map(states.get, parents)), table.reshape(-1, table.shape[-1]).tolist(), strict=True)
        for head, row in reversed(list(rows)):
            lines.append(f"  {'(' + ', '.join(head) + ')' if head else 'table'} {', '.join(map(str, row))};")
        lines.append("}")
    return "\n".join(lines)


def as_uai(tables, states, bayesian):
    lines = [["BAYES" if bayesian else "MARKOV"], [len(states)], map(len, states.values()), [len(tables)]]
    lines += [[len(scope), *map(list(states).index, scope)] for scope, _ in tables]
    lines += [[table.size, *table.ravel().tolist()] for _, table in tables]
    return "\n".join(" ".join(map(str, line)) for line in lines)
