import random
from itertools import compress, product
from math import prod

import pytest

import lineagec as lc


@pytest.mark.parametrize(
    ("test", "first", "second"),
    [
        ("(_A > 1 ; s(_B))", 0.25, 0.5),
        ("(s(_A) ; s(_B))", 0.25, 0),
        ("(_A > 9 ; _B > 3 ; s(_B)), (s(_A) ; _B > 0)", 0.25, 0.5),
        ("\\+ (_A > 1 ; s(_B))", 0.25, 0),
        ("\\+ (_A > 1, s(_B))", 0.5, 0.5),
    ],
)
def test_an_alternative_that_ignores_a_missing_value_still_holds(test, first, second):
    db = lc.Database()
    db.add_table("t", {"k": [1, 2], "a": [None, 5], "b": [3, 4], "p": [0.5, 0.5]})
    db.add_rules("0.5::s(3).")
    found = dict(iter(db.query(f"t(K, _A, _B), {test}")))
    assert [found.get(1, 0), found.get(2, 0)] == pytest.approx([first, second])


ROWS = [(0, None, 1), (1, 2, None), (2, None, None), (3, 1, 2)]
UNARY = {"s": {1: 0.5, 2: 0.25, None: 0.5}, "u": {1: 0.75}}


def nested_goal(rng, depth):
    """Its text, and whether it holds for a row's values in a world."""
    if not depth:
        name, at = rng.choice("su>"), rng.choice("AB")
        if name == ">":
            return f"_{at} > 1", lambda row, world: (row[at] or 0) > 1
        return f"{name}(_{at})", lambda row, world: row[at] is not None and (name, row[at]) in world
    (left, one), (right, other) = nested_goal(rng, depth - 1), nested_goal(rng, rng.randrange(depth))
    return rng.choice(
        [
            (f"({left}, {right})", lambda *case: one(*case) and other(*case)),
            (f"({left} ; {right})", lambda *case: one(*case) or other(*case)),
            (f"\\+ ({left})", lambda *case: not one(*case)),
            (f"\\+ \\+ ({left} ; {right})", lambda *case: one(*case) or other(*case)),
            (f"\\+ ({left}, \\+ ({right}))", lambda *case: not one(*case) or other(*case)),
        ]
    )


@pytest.mark.parametrize(
    "source", ["t(K, _A, _B)", "view(K, _A, _B)", "(t(K, _A, _B) ; view(K, _A, _B))", "timed(K, _A, _B)"]
)
def test_nested_goals_over_missing_values_agree_with_every_world(source):
    db, rng = lc.Database(), random.Random(source)
    rows = dict(zip("kab", map(list, zip(*ROWS, strict=True)), strict=True)) | {"p": [0.5] * len(ROWS)}
    db.add_table("t", rows)
    db.add_table("timed", rows | {"valid_from": [0] * len(ROWS), "valid_to": [5] * len(ROWS)})
    for name, table in UNARY.items():
        db.add_table(name, {"x": list(table), "p": list(table.values())})
    db.add_rules("view(K, A, B) :- t(K, A, B).")
    facts = {(name, x): p for name, table in UNARY.items() for x, p in table.items()}
    for _ in range(6):
        text, holds = nested_goal(rng, rng.randint(1, 3))
        expected = [0.0] * len(ROWS)
        for present in product([False, True], repeat=len(facts)):
            world = set(compress(facts, present))
            weight = prod(p if fact in world else 1 - p for fact, p in facts.items())
            for key, a, b in ROWS:
                expected[key] += 0.5 * weight * holds({"A": a, "B": b}, world)
        found = {row[0]: row[-1] for row in db.query(f"{source}, {text}")}
        assert [found.get(key, 0) for key in range(len(ROWS))] == pytest.approx(expected), text


def test_too_many_cases_are_refused_only_if_a_value_is_missing():
    db, names = lc.Database(), [f"_A{at}" for at in range(9)]
    db.add_table("t", {name: [1] for name in names} | {"p": [0.5]})
    goal = f"t({', '.join(names)}), \\+ \\+ ({' ; '.join(f'{name} > 0' for name in names)})"
    assert db.query(goal).probability == pytest.approx([0.5])
    db.insert("t", [(None, *[1] * 8, 0.5)])
    with pytest.raises(lc.Error, match="a value is missing"):
        db.query(goal)
