"""The lineage of ground rules holds in just the worlds whose least model has the atom."""

import random
from itertools import accumulate, combinations, pairwise

import numpy as np
import pytest

from lineagec import Error
from lineagec.compiler.model.builder import Builder
from lineagec.compiler.model.names import Names
from lineagec.compiler.model.tuples import Tuples
from lineagec.compiler.recursion import NegativeCycle, least_model
from lineagec.kernels.base.budget import Budget

WORLDS = 512  # each formula is an integer with a bit for each world
ALL = (1 << WORLDS) - 1


def lineage_for(rules, wanted, atoms, budget=None):
    """A rule is (head, guard, body). A guard is a tuple's number, True or False; ~atom is a negated atom."""
    count = 1 + max((guard for _, guard, _ in rules), default=0)
    builder = Builder()
    leaves = builder.add_tuples(Tuples(Names({"id": np.arange(count)}), np.full(count, 0.5)))
    guards = [guard if isinstance(guard, bool) else leaves[guard] for _, guard, _ in rules]
    body = np.array([atom for *_, body in rules for atom in body], int)
    offsets = [0, *accumulate(len(body) for *_, body in rules)]
    heads = [head for head, *_ in rules]
    roots = least_model(builder, atoms, heads, guards, offsets, np.maximum(body, ~body), body < 0, wanted, budget)
    return builder.finish(Names({"answer": np.array(wanted)}), roots)


def check(rules, wanted, atoms, rng, strata=None):
    lineage = lineage_for(rules, wanted, atoms)
    chances = [rng.choice([0.1, 0.3, 0.6, 0.9]) for _ in range(WORLDS)]
    present = np.random.default_rng(rng.getrandbits(32)).random((len(lineage.tuples), WORLDS)) < chances
    tuples = [int.from_bytes(np.packbits(row).tobytes()) for row in present]

    truth = [0] * atoms
    for stratum in strata or [range(atoms)]:
        before = None
        while truth != before:
            before = truth.copy()
            for head, guard, body in rules:
                fires = (ALL * guard if isinstance(guard, bool) else tuples[guard]) if head in stratum else 0
                for atom in body:
                    fires &= truth[atom] if atom >= 0 else ~truth[~atom]
                truth[head] |= fires

    nodes = [0, None, *tuples]
    _, offsets, inputs = lineage.graph.arrays()
    for start, end in pairwise(offsets.tolist()):
        nodes.append(ALL)
        for literal in inputs[start:end].tolist():
            nodes[-1] &= nodes[literal >> 1] ^ ALL * (literal & 1)
    assert [nodes[root >> 1] ^ ALL * (root & 1) for root in lineage.roots.tolist()] == [truth[a] for a in wanted]
    return lineage


@pytest.mark.parametrize("lengths", [[1], [1, 1, 1, 1, 1, 2], [2, 2, 3]])
def test_random_rules(lengths):
    for seed in range(60):
        rng = random.Random(seed)
        atoms = rng.randint(2, 24)
        split = rng.randrange(atoms // 2)
        rules = []
        for number in range(rng.randint(atoms, 5 * atoms)):
            head = rng.randrange(atoms)
            body = [rng.randrange(split if head < split else atoms) for _ in range(rng.choice(lengths))]
            body = [] if rng.random() < 0.15 else body
            if head >= split > 0 and rng.random() < 0.2:
                body.append(~rng.randrange(split))
            rules.append((head, rng.choice([number] * 8 + [0, True, True, False]), body))
        wanted = rng.sample(range(atoms), rng.choice([1, 2, atoms]))
        check(rules, wanted, atoms, rng, [range(split), range(split, atoms)])


def both_ways(links):
    return [(a, number, [b]) for number, link in enumerate(links) for a, b in (link, link[::-1])]


@pytest.mark.parametrize("seed", range(30))
def test_undirected_graphs(seed):
    rng = random.Random(seed)
    atoms = rng.choice([5, 12, 20, 60])
    links = rng.sample(list(combinations(range(atoms), 2)), rng.choice([3, 4]) * atoms // 2)
    sources = [(rng.randrange(atoms), rng.choice([True, len(links) + i]), []) for i in range(rng.randint(1, 3))]
    check(both_ways(links) + sources, rng.sample(range(atoms), rng.choice([1, 2, atoms])), atoms, rng)


def test_a_wide_graph_is_eliminated_and_then_iterated():
    rng = random.Random(0)
    rules = [(rng.randrange(400), number, [rng.randrange(400)]) for number in range(1600)]
    check([*rules, (0, 0, [])], [1], 400, rng)


def test_lineage_grows_in_proportion():
    ladder = [link for i in range(0, 4000, 2) for link in ((i, i + 1), (i, i + 2), (i + 1, i + 3))]
    assert len(lineage_for([*both_ways(ladder), (0, 0, [])], range(4002), 4002).graph) < 15 * len(ladder)
    chain = [(i + 1, i, [i]) for i in range(50_000)]
    assert len(lineage_for([*chain, (0, True, [])], [50_000], 50_001).graph) == 49_999


def test_certain_cycles_leave_no_trace():
    rules = [(a, True, [b]) for a in range(60) for b in range(60)]
    assert len(check([*rules, (0, 0, []), (7, 1, [])], range(60), 60, random.Random(0)).graph) == 1


def test_a_negative_cycle_is_shown_unless_it_cannot_fire():
    rules = [(0, 0, [1]), (1, 1, [~2]), (2, 2, [3]), (3, 3, [1])]
    with pytest.raises(NegativeCycle) as refusal:
        lineage_for(rules, [0], 5)
    assert refusal.value.atoms == [1, 2, 3]
    with pytest.raises(NegativeCycle) as refusal:
        lineage_for([(0, 0, [~0])], [0], 1)
    assert refusal.value.atoms == [0]
    for harmless in ((3, False, [1]), (3, 3, [1, 4])):
        check([*rules[:3], harmless], [0], 5, random.Random(0), [[2, 3, 4], [0, 1]])


def test_limits():
    assert not len(lineage_for([], [], 0).roots)
    with pytest.raises(Error, match="numbered from 0 to 1"):
        lineage_for([(0, 0, [2])], [0], 2)
    clique = [*both_ways(combinations(range(200), 2)), (0, 0, [])]
    with pytest.raises(TimeoutError):
        lineage_for(clique, [1], 200, Budget(0))
    with pytest.raises(MemoryError):
        lineage_for(clique, [1], 200, Budget(None, 1 << 20))
