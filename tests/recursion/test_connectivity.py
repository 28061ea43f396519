"""Formulas over many reachability atoms of an undirected graph, against a search of the graph in each world."""

import random
from collections import Counter
from itertools import combinations, product

import pytest
from oracle import Model

import lineagec as lc
from lineagec.compiler.compile.pipeline import compile_lineage

JOINS = "joins(X, Y) :- link(X, Y) ; link(Y, X).\n"
PATHS = [
    JOINS + "path(X, Y) :- joins(X, Y). path(X, Y) :- path(X, Z), joins(Z, Y).",
    JOINS + "path(X, Y) :- joins(X, Y). path(X, Y) :- joins(X, Z), path(Z, Y).",
    JOINS + "path(X, X) :- node(X). path(X, Y) :- path(X, Z), joins(Z, Y).",
    "path(X, Y) :- link(X, Y). path(X, Y) :- path(Y, X). path(X, Z) :- path(X, Y), path(Y, Z), X \\= Z.",
    JOINS + "path(X, X) :- node(X), up(X). path(X, Y) :- path(X, Z), joins(Z, Y), up(Y).",
]
# Each has the rules for q, and its meaning from the nodes, those with the marks a and b, and the pairs of `path`.
FORMULAS = [
    ("cut :- node(X), \\+ path(0, X). q :- \\+ cut.", lambda n, a, b, p: all((0, x) in p for x in n)),
    ("cut :- node(X), node(Y), \\+ path(X, Y). q :- \\+ cut.", lambda n, a, b, p: set(product(n, n)) <= p),
    ("q :- a(X), \\+ path(0, X).", lambda n, a, b, p: any((0, x) not in p for x in a)),
    ("q :- a(X), path(1, X).", lambda n, a, b, p: any((1, x) in p for x in a)),
    ("q :- a(X), a(Y), X \\= Y, path(X, Y).", lambda n, a, b, p: any(x != y for x, y in p & set(product(a, a)))),
    ("q :- a(X), a(Y), X < Y, \\+ path(X, Y).", lambda n, a, b, p: not set(combinations(a, 2)) <= p),
    ("q :- a(X), b(Y), path(X, Y).", lambda n, a, b, p: bool(p & set(product(a, b)))),
    ("lost(X) :- b(Y), \\+ path(X, Y). q :- a(X), lost(X).", lambda n, a, b, p: not set(product(a, b)) <= p),
    (
        "two(X, Y) :- a(X), a(Y), X \\= Y. some :- two(X, Y), path(X, Y). q :- some, \\+ path(0, 2).",
        lambda n, a, b, p: (0, 2) not in p and any(x != y for x, y in p & set(product(a, a))),
    ),
    (
        "q :- a(X), node(Y), Y > X + 1, \\+ path(X, Y).",
        lambda n, a, b, p: any((x, y) not in p for x in a for y in n if y > x + 1),
    ),
]


def random_facts(rng, count):
    """A ring with chords. Ten facts are uncertain, so that the worlds can be listed."""
    links = {(i, (i + 1) % count) for i in range(count - rng.randrange(2))}
    links |= {tuple(rng.sample(range(count), 2)) for _ in range(2)}
    others = [(name, x) for name in ("a", "b", "up") for x in range(count) if name == "up" or rng.random() < 0.8]
    uncertain = rng.sample(sorted(links), min(len(links), rng.choice([5, 6, 8, 8])))
    uncertain = [("link", *link) for link in uncertain] + rng.sample(others, 10 - len(uncertain))
    certain = {("link", *link) for link in links} | set(others) | {("node", x) for x in range(count)}
    return {fact: rng.choice([0.25, 0.5, 0.75]) for fact in uncertain}, certain - set(uncertain)


def paths_in(facts, style, nodes):
    up = {x for x in nodes if style != 4 or ("up", x) in facts}
    joins = {pair for name, *ends in facts if name == "link" for pair in (tuple(ends), tuple(ends[::-1]))}
    pairs, before = {(x, x) for x in up} if style in (2, 4) else joins, None
    while pairs != before:
        before, pairs = pairs, pairs | {(x, z) for x, y in pairs for z in up if (y, z) in joins}
    return {(x, y) for x, y in pairs if x != y or style != 3}


def text_of(chances, certain):
    def atom(name, *arguments):
        return f"{name}({', '.join(map(str, arguments))}).\n"

    return "".join(f"{p}::{atom(*fact)}" for fact, p in chances.items()) + "".join(atom(*f) for f in sorted(certain))


@pytest.mark.parametrize("style", range(len(PATHS)))
def test_formulas_over_paths(style, seed=0):
    rng = random.Random(style + 100 * seed)
    nodes = range(rng.choice([5, 6]))
    chances, certain = random_facts(rng, len(nodes))
    model = Model(chances)
    paths = {world: paths_in(world | certain, style, nodes) for world in model.worlds}

    def holds(meaning):
        def marked(name, world):
            return [x for x in nodes if (name, x) in world or (name, x) in certain]

        return lambda world: meaning(nodes, marked("a", world), marked("b", world), paths[world])

    program = text_of(chances, certain) + PATHS[style] + "\n"
    for rules, meaning in FORMULAS:
        db = lc.Database()
        db.add_rules(program + rules)
        assert db.query("q").probability.sum() == pytest.approx(float(model.probability(holds(meaning)))), rules

    db = lc.Database()
    db.add_rules(program + ":- a(X), X > 0, \\+ path(0, X).")
    given = Model(chances, conditions=[holds(lambda n, a, b, p: all((0, x) in p for x in a if x))])
    expected = sum(given.probability(lambda world, x=x: (1, x) in paths[world]) for x in nodes)
    assert db.query("path(1, X)").probability.sum() == pytest.approx(float(expected))


@pytest.mark.parametrize("style", range(len(PATHS)))
@pytest.mark.parametrize("formula", [0, 1, 4, 7])
def test_many_atoms_need_no_more_gates_than_one(style, formula):
    links = [(x, y) for x in range(25) for y in (x + 1, x + 5) if y < 25 and (y == x + 5 or y % 5)]
    chances = {("link", *link): 0.5 for link in links} | {(name, x): 0.5 for name in "ab" for x in range(25)}
    db = lc.Database()
    db.add_rules(text_of(chances, {(name, x) for name in ("node", "up") for x in range(25)}) + PATHS[style])
    db.add_rules(FORMULAS[formula][0])
    circuit = lc.compile(db.ground("q").lineage, timeout=20)
    assert len(circuit.graph) < 100_000


LEADERS = "leader(X) :- node(X), \\+ (path(X, Y), Y < X)."


@pytest.mark.parametrize("style", range(4))
def test_number_of_components(style, seed=0):
    rng = random.Random(style + 100 * seed)
    chances, certain = random_facts(rng, 6)
    chances = {fact: p for fact, p in chances.items() if fact[0] == "link"}
    expected = Counter()
    for world, weight in Model(chances).worlds.items():
        paths = paths_in(world | certain, style, range(6))
        expected[sum(not any((x, y) in paths for y in range(x)) for x in range(6))] += float(weight)
    db = lc.Database()
    db.add_rules(text_of(chances, certain) + PATHS[style] + LEADERS)
    counts = db.query("leader(X)").aggregate("count")
    assert dict(zip(counts.values.tolist(), counts.probabilities.tolist(), strict=True)) == pytest.approx(expected)


def test_a_grid_is_swept_in_a_good_order():
    links = [(x, y) for x in range(100) for y in (x + 1, x + 10) if y < 100 and (y == x + 10 or y % 10)]
    db = lc.Database()
    db.add_rules(text_of({("link", *link): 0.5 for link in links}, {("node", x) for x in range(100)}) + PATHS[0])
    db.add_rules(FORMULAS[0][0])
    assert len(compile_lineage(db.ground("q").lineage, work=5_000_000).graph) < 800_000
