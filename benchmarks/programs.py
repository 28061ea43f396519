"""Recursive programs, as text that ProbLog reads too."""

import random
from itertools import combinations

REACH = """joins(X, Y) :- link(X, Y).
joins(X, Y) :- link(Y, X).
reach(Y) :- joins(0, Y).
reach(Y) :- reach(X), joins(X, Y).
"""


def _facts(name, rows, low=0.3, high=0.9):
    rng = random.Random(0)
    return "".join(f"{rng.uniform(low, high):.2f}::{name}({', '.join(map(str, row))}).\n" for row in rows)


def _lattice(side, steps):
    cells = [(row, column) for row in range(side) for column in range(side)]
    return [
        (row * side + column, (row + down) * side + column + right)
        for row, column in cells
        for down, right in steps
        if row + down < side and column + right < side
    ]


def _nearby(count, degree):
    """Random points of a square, each linked to its nearest, and to the nearest earlier one so that all connect."""
    rng = random.Random(count)
    points = [complex(rng.random(), rng.random()) for _ in range(count)]
    links = set()
    for a in range(1, count):
        nearest = sorted(range(count), key=lambda b: abs(points[a] - points[b]))[1:]
        links |= {(min(a, b), max(a, b)) for b in [*nearest[:degree], next(b for b in nearest if b < a)]}
    return sorted(links)


def grid(side):
    """Whether opposite corners of a grid are connected."""
    return _facts("link", _lattice(side, [(0, 1), (1, 0)])) + REACH + f"query(reach({side * side - 1}))."


def network(nodes):
    """The same for two nodes of a network laid out like a backbone."""
    return _facts("link", _nearby(nodes, 3)) + REACH + f"query(reach({nodes - 1}))."


def directed_grid(side):
    """Paths that go right, down or diagonally."""
    rules = "path(X, Y) :- edge(X, Y).\npath(X, Y) :- edge(X, Z), path(Z, Y).\n"
    return _facts("edge", _lattice(side, [(0, 1), (1, 0), (1, 1)])) + rules + f"query(path(0, {side * side - 1}))."


def closure(records):
    """Whether two records are the same entity, with a match score for every pair."""
    rules = "same(X, Y) :- link(X, Y).\nsame(X, Y) :- same(Y, X).\nsame(X, Z) :- same(X, Y), same(Y, Z), X \\= Z.\n"
    return _facts("link", combinations(range(records), 2), 0.05, 0.5) + rules + "query(same(0, 1))."


def smokers(people):
    """Everyone's chance of smoking, where each newcomer befriends two others and influence goes both ways."""
    rng = random.Random(people)
    friends = [(a, b) for a in range(1, people) for b in rng.sample(range(a), min(a, 2))]
    facts = _facts("stress", zip(range(people)), 0.05, 0.3)
    facts += _facts("influences", friends + [(b, a) for a, b in friends], 0.1, 0.5)
    return facts + "smokes(X) :- stress(X).\nsmokes(X) :- influences(Y, X), smokes(Y).\nquery(smokes(_))."


def connected(shape, size, marked=None):
    """Whether all nodes of a "grid" or a "network" are connected, or so many marked ones."""
    links = _lattice(size, [(0, 1), (1, 0)]) if shape == "grid" else _nearby(size, 3)
    nodes = range(1 + max(map(max, links)))
    terminals = random.Random(size).sample(nodes, marked) if marked else nodes
    rules = f"""joins(X, Y) :- link(X, Y) ; link(Y, X).
reach({terminals[0]}).
reach(Y) :- reach(X), joins(X, Y).
cut :- terminal(X), \\+ reach(X).
ok :- \\+ cut.
query(ok)."""
    return _facts("link", links, 0.7, 0.99) + "".join(f"terminal({node}).\n" for node in terminals) + rules


def all_connected(side):
    """Whether all nodes of a grid are connected."""
    return connected("grid", side)


def linked_marks(side):
    """Whether any two nodes of a grid that have an uncertain mark are connected."""
    rules = """joins(X, Y) :- link(X, Y) ; link(Y, X).
path(X, Y) :- joins(X, Y).
path(X, Y) :- path(X, Z), joins(Z, Y).
linked :- mark(X), mark(Y), X \\= Y, path(X, Y).
query(linked)."""
    return _facts("link", _lattice(side, [(0, 1), (1, 0)])) + _facts("mark", zip(range(side**2)), 0.02, 0.1) + rules


PROGRAMS = {
    program.__name__: program
    for program in (grid, network, directed_grid, closure, smokers, all_connected, linked_marks)
}
