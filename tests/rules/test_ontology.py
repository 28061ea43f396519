"""Certain answers under ontology rules, against a chase of every world."""

import itertools
import math
import random

import pytest

import lineagec as lc
from lineagec.frontends.rewrite.ontology import resolution
from lineagec.frontends.rewrite.ontology.positions import Positions

ARITY = {"a": 1, "b": 1, "r": 2, "s": 2}
DEPTH = 6  # of the chase; the rule sets and queries below are too small to see deeper


def matches(body, facts, binding):
    if not body:
        yield binding
        return
    (name, *terms), *rest = body
    for values in facts.get(name, ()):
        extended = dict(binding)
        if all((extended.setdefault(t, v) if t not in "cd" else t) == v for t, v in zip(terms, values, strict=True)):
            yield from matches(rest, facts, extended)


def depth(value):
    return 0 if isinstance(value, str) else value[0]


def chase(rules, given):
    facts = {name: {atom[1:] for atom in given if atom[0] == name} for name in ARITY}
    size = -1
    while size < (size := sum(map(len, facts.values()))):
        for number, (heads, body) in enumerate(rules):
            for binding in list(matches(body, facts, {})):
                frontier = tuple(binding[term] for head in heads for term in head[1:] if term in binding)
                level = 1 + max(map(depth, frontier), default=0)
                if level <= DEPTH or not any(term[0] == "!" for head in heads for term in head):
                    for name, *terms in heads:
                        new = {term: (level, number, term, frontier) for term in terms if term[0] == "!"}
                        facts[name].add(tuple((new | binding).get(term, term) for term in terms))
    return facts


def certain_answers(facts, rules, query):
    totals = {}
    for present in itertools.product([False, True], repeat=len(facts)):
        weight = math.prod(p if there else 1 - p for there, p in zip(present, facts.values(), strict=True))
        found = {
            binding.get("X", "") for binding in matches(query, chase(rules, [*itertools.compress(facts, present)]), {})
        }
        for answer in found:
            if isinstance(answer, str):
                totals[answer] = totals.get(answer, 0) + weight
    return totals


def random_case(rng, linear):
    def atom(terms, names=ARITY):
        name = rng.choice(list(names))
        return (name, *(rng.choice(terms) for _ in range(ARITY[name])))

    facts = {atom("cd", [name]): rng.choice([0.25, 0.5, 0.75]) for name in ARITY}
    rules = []
    for number in range(rng.randint(2, 4)):
        body = [atom("XXYYZ") for _ in range(1 if linear else rng.randint(1, 2))]
        terms = [term for each in body for term in each[1:]] * 2 + ["c"]
        if number == 0 or (number == 1 and rng.random() < 0.5):
            link = (rng.choice("rs"), *rng.sample([rng.choice(terms), "!N"], 2))
            rules.append(([link, *(atom([*terms[:1], "!N", "!N", "!M"]) for _ in range(rng.randint(0, 1)))], body))
        else:
            rules.append(([atom(terms)], body))
    return facts, rules, [atom(["X", "_U", "_U", "_V", "_V"], "abrrss") for _ in range(rng.randint(1, 3))]


def spelt(atoms):
    return ", ".join(f"{name}({','.join(terms)})" for name, *terms in atoms)


def answered(db, query):
    return {(row[0] if row[1:] else ""): row[-1] for row in db.query(spelt(query), memory="300MB") if row[-1]}


@pytest.mark.parametrize("seed", range(18))
def test_certain_answers_agree_with_the_chase_by_every_method(seed, monkeypatch):
    linear = seed % 3 > 0
    facts, rules, query = random_case(random.Random(seed), linear)
    program = " ".join(
        [*(f"{p}::{spelt([f])}." for f, p in facts.items()), *(f"{spelt(h)} :- {spelt(b)}." for h, b in rules)]
    )
    results = []
    for method in "any", "the chase if it ends", "parts":
        if method != "any":
            monkeypatch.setattr(resolution, "guarded_rules", lambda positions: [])
        if method == "parts":
            monkeypatch.setattr(Positions, "endless_invention", lambda self: next(r for r in self.rules if r.invented))
        db = lc.Database()
        db.add_rules(program)
        try:
            results.append(answered(db, query))
        except lc.Error as error:
            assert not linear
            assert "neither linear nor guarded" in str(error)
    for result in results:
        assert result == pytest.approx(certain_answers(facts, rules, query)), (program, spelt(query))


def guarded_case(rng):
    """Rules that invent without end, and pass facts both up and down."""

    def atom(terms, names=ARITY):
        name = rng.choice(list(names))
        return (name, *(rng.choice(terms) for _ in range(ARITY[name])))

    facts = {atom("cd", [name]): rng.choice([0.25, 0.5, 0.75]) for name in ARITY}
    rules = [([("r", "X", "!N"), (rng.choice("ab"), "!N")], [("a", "X")])]
    if rng.random() < 0.5:
        rules.append(([("s", "!N", rng.choice("XY")), atom(["X", "Y", "!N"])], [("r", "X", "Y"), atom("XY", "ab")]))
    for _ in range(rng.randint(2, 4)):
        guard = (rng.choice("rrs"), *rng.choice(["XY", "XY", "XY", "XX", "cX"]))
        terms = [term for term in guard[1:] for _ in range(4)] + ["d"]
        rules.append(([atom(terms)], [guard, *(atom(terms, "aabbrs") for _ in range(rng.randint(0, 2)))]))
    return facts, rules, [atom(["X", "_U", "_U", "_V", "_V"], "abrrss") for _ in range(rng.randint(1, 3))]


@pytest.mark.parametrize("seed", range(30))
def test_guarded_rules_agree_with_a_deep_chase(seed):
    facts, rules, query = guarded_case(random.Random(seed))
    db = lc.Database()
    db.add_rules(
        " ".join(
            [*(f"{p}::{spelt([f])}." for f, p in facts.items()), *(f"{spelt(h)} :- {spelt(b)}." for h, b in rules)]
        )
    )
    assert answered(db, query) == pytest.approx(certain_answers(facts, rules, query)), (db.rules, spelt(query))


FAMILY = """0.5::person(ann). 0.4::noble(ann). 0.3::person(bo). 0.2::banned(bo). age(ann, 30). age(bo, 10).
    parent(X, !P), person(!P) :- person(X).
    noble(P) :- parent(X, P), noble(X).
    heir(X) :- parent(X, P), noble(P), parent(P, G), noble(G), person(G).
    person(X) :- heir(X).
    blessed(P) :- parent(X, P), age(X, A), A > 18.
    blessed(X) :- parent(X, P), blessed(P), heir(P).
"""


def test_a_guarded_ontology_with_trees_tests_constraints_and_explanations():
    assert query(FAMILY, "heir(X)") == pytest.approx({"ann": 0.2})
    assert query(FAMILY, "blessed(X)") == pytest.approx({"ann": 0.2})
    assert query(FAMILY, "parent(X, _P), parent(Y, _P), heir(_P)") == pytest.approx({"ann,ann": 0.2})
    assert query(FAMILY + ":- parent(X, P), heir(P), noble(X).", "person(ann)") == pytest.approx({"person(ann)": 0.375})
    db = lc.Database()
    db.add_rules(FAMILY)
    assert sorted(db.explain("heir(ann)").present) == ["noble(ann)", "person(ann)"]


ENDLESS = "0.7::veg(alice). 0.5::knows(alice, dana). knows(X, !Y), veg(!Y) :- veg(X).\n"


def query(program, goal):
    db = lc.Database()
    db.add_rules(program)
    return db.query(goal).to_dict()


def test_an_endless_chase_is_followed_to_any_depth_and_makes_no_cycle():
    chain = ", ".join(f"knows(_A{i}, _A{i + 1})" for i in range(5))
    assert query(ENDLESS, f"knows(X, _A0), {chain}") == pytest.approx({"alice": 0.7})
    assert query(ENDLESS, "knows(X, Y)") == {"alice,dana": 0.5}
    assert list(query(ENDLESS, "knows(_A, _B), knows(_B, _A)").values()) == [0]


@pytest.mark.parametrize("more", ["", "manager(!M), boss(X, !M) :- manager(X)."])
def test_constraints_negation_and_probabilities_beside_an_ontology(more):
    program = f"""0.5::staff(ann). staff(bo). 0.4::outsider(ann). person(ann). person(bo). person(cy).
        0.5::boss(X, !B), manager(!B) :- staff(X). {more}
        :- outsider(X), boss(X, B), manager(B).
        free(X) :- person(X), \\+ boss(X, _)."""
    assert query(program, "free(X)") == pytest.approx({"ann": 0.75 / 0.9, "bo": 0.5, "cy": 1})


def test_a_join_with_named_individuals_ends_the_chase():
    db = lc.Database()
    db.add_rules("0.5::s(c). r(X, !N), r(!N, !M) :- s(X). s(Y) :- r(Y, _), s(Y).")
    assert db.query("s(X)", timeout=10, memory="200MB").to_dict() == {"c": 0.5}


def test_recursion_may_pass_through_finitely_many_unnamed_individuals():
    program = """0.5::twins(a, b). link(X, !P), link(!P, Y) :- twins(X, Y).
        path(X, Y) :- link(X, Y). path(X, Z) :- path(X, Y), path(Y, Z)."""
    assert query(program, "path(X, Y)") == {"a,b": 0.5}


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        (
            "knows(X, Z) :- knows(X, Y), knows(Y, Z). q :- knows(_, _).",
            "line 2, column 1: the rule for knows on line 1",
        ),
        ("q :- knows(X, A), knows(X, B), A \\= B.", "A may be an unnamed individual.*compared"),
        ("q :- veg(X), \\+ knows(X, dana).", "X may be an unnamed individual.*negation"),
        ("0.5::q :- knows(alice, Y).", "Y may be an unnamed individual.*coin"),
        ("differ(A, B) :- A \\= B. q :- veg(X), differ(X, alice).", "X may be an unnamed individual"),
        ("q, veg(!X) :- veg(X).", "cannot be in the body"),
    ],
)
def test_what_cannot_be_answered_exactly_is_refused(rule, message):
    with pytest.raises(lc.Error, match=message):
        query(ENDLESS + rule, "q")


@pytest.mark.parametrize(
    "ontology",
    [
        "boss(X, !B), staff(!B) :- hired(X).",
        "boss(X, !B), staff(!B) :- staff(X).",
        "boss(X, !B), staff(!B) :- staff(X). busy(B) :- boss(X, B), staff(B), away(X).",
    ],
    ids=["chase", "linear", "guarded"],
)
@pytest.mark.parametrize(
    ("goal", "expected"),
    [
        ("staff(X), \\+ away(X)", {"1": 0.5 * 0.7, "2": 0.4}),
        ("staff(X), boss(X, _), X \\= 1", {"2": 0.4}),
        ("staff(X), X > 1", {"2": 0.4}),
        ("staff(X), Y is X + 1", {"1,2": 0.5, "2,3": 0.4}),
        ("staff(X), \\+ boss(X, _), \\+ busy(X)", {}),
        ("present(X)", {"1": 0.5 * 0.7, "2": 0.4}),
    ],
)
def test_a_variable_of_the_answer_is_named_and_so_can_be_tested(ontology, goal, expected):
    facts = "0.5::hired(1). 0.4::hired(2). 0.3::away(1). busy(3). staff(X) :- hired(X)."
    assert query(f"{facts} {ontology} present(X) :- staff(X), \\+ away(X).", goal) == pytest.approx(expected)


def test_a_rule_that_a_constraint_also_reads_cannot_test_unnamed_individuals():
    with pytest.raises(lc.Error, match="X may be an unnamed individual"):
        query(ENDLESS + "q(X) :- veg(X), X \\= alice. :- q(_).", "q(X)")
