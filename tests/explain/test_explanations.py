"""Every task against brute force, with negation, exclusive tuples and conditions."""

from collections import Counter
from dataclasses import replace
from fractions import Fraction
from itertools import combinations, compress, islice, product
from math import factorial, log, prod

import numpy as np
import pytest
from hypothesis import assume, given, strategies as st
from oracle import Model, holds
from strategies import lineage_of, models

import lineagec as lc
from lineagec.frontends.analysis.explain import explain, explanations, maxsat, sample, search, set_diagrams

ways = st.sampled_from(["auto", "circuit", "maxsat", "compiled", "obdd"])


def source_and_method(model, way):
    lineage = lineage_of(model)
    if way in ("compiled", "obdd"):
        return lc.compile(lineage, target="dnnf" if way == "compiled" else "obdd"), "auto"
    return lineage, way


def possible(model):
    return {world: weight for world, weight in model.worlds.items() if weight}


@given(models(), ways, st.sampled_from(["q0", None]))
def test_worlds_come_in_order(model, way, answer):
    assume(model.weight() and (answer or model.conditions))
    source, method = source_and_method(replace(model, answers={"q0": model.answers["q0"]} if answer else {}), way)
    found = list(explanations(source, answer, method=method))
    listed = set(found[0]["fact"]) if found else set()
    expected = Counter()
    for world, weight in possible(model).items():
        if holds(model.answers.get(answer, True), world):
            expected[world & listed] += weight
    assert [each.probability for each in found] == pytest.approx(sorted(expected.values(), reverse=True))
    assert {frozenset(each.present): each.probability for each in found} == pytest.approx(dict(expected))
    for fact, state, chance in found[0] if found else ():
        assert chance == pytest.approx(model.p[fact] if state else 1 - model.p[fact])


def extensions(model, claims):
    """A group that sums to 1 has no world without one of its tuples."""
    complete = [group for group in model.groups if sum(model.p[name] for name in group) == 1]
    return [
        world
        for world in model.worlds
        if all((name in world) == state for name, state in claims.items())
        and all(world.intersection(group) for group in complete)
    ]


def forcing_mass(model, claims):
    worlds = extensions(model, claims)
    return sum(model.worlds[world] for world in worlds) * all(holds(model.answers["q0"], world) for world in worlds)


@given(models(tuples=5, answers=1), ways)
def test_hypothesis(model, way):
    assume(model.weight())
    source, method = source_and_method(model, way)
    every = product([None, False, True], repeat=len(model.p))
    best = max(forcing_mass(model, {n: s for n, s in zip(model.p, row, strict=True) if s is not None}) for row in every)
    if not best:
        with pytest.raises(lc.ImpossibleError):
            explain(source, "q0", method=method)
        return
    found = explain(source, "q0", method=method)
    claims = {fact: state for fact, state, _ in found}
    assert forcing_mass(model, claims) == pytest.approx(best)
    if not model.conditions:
        assert found.probability == pytest.approx(best)
    for fact in claims:
        assert not forcing_mass(model, {name: state for name, state in claims.items() if name != fact})


def test_a_hypothesis_need_not_be_a_path_of_the_circuit():
    """b and c force the answer whatever a is, though every path decides a."""
    formula = ("or", ("and", "a", "b"), ("and", ("not", "a"), "c"))
    lineage = lineage_of(Model({"a": 0.5, "b": 0.9, "c": 0.8}, {"q": formula}))
    for source in (lineage, lc.compile(lineage, target="obdd", order=["a"])):
        assert list(explain(source, "q")) == [("b", True, 0.9), ("c", True, 0.8)]


def test_constraints_change_the_best_hypothesis():
    model = Model({"a": 0.6, "b": 0.5, "c": 0.9}, {"q": ("or", "a", "b")}, [], [("not", ("and", "a", "c"))])
    found = explain(lineage_of(model), "q")
    assert found.present == ["b"]
    assert found.probability == pytest.approx(0.5 * (1 - 0.6 * 0.9))


def test_absent_alternatives_count_together():
    p = {"red": 0.375, "blue": 0.375, "green": 0.25}
    lineage = lineage_of(Model(p, {"q": ("or", "red", "blue"), "r": "red"}, [list(p)]))
    assert list(explain(lineage, "q")) == [("green", False, 0.75)]
    assert list(explain(lineage, "r")) == [("red", True, 0.375)]


@given(models(answers=1), ways)
def test_minimal_derivations(model, way):
    assume(model.weight())
    model = replace(model, answers={"q0": ("and", model.answers["q0"], *model.conditions)}, conditions=[])
    source, method = source_and_method(model, way)
    true = [world for world in model.worlds if holds(model.answers["q0"], world)]
    minimal = {world: prod(model.p[name] for name in world) for world in true if not any(w < world for w in true)}
    expected = {world: weight for world, weight in minimal.items() if weight}
    found = list(explanations(source, "q0", by="derivation", method=method))
    assert [each.probability for each in found] == pytest.approx(sorted(expected.values(), reverse=True))
    assert {frozenset(each.present) for each in found} == set(expected)
    for size, least in (None, 0), (2, 0), (None, 0.13), (1, 0.26), (0, 0):
        kept = {world: p for world, p in expected.items() if p >= least and (size is None or len(world) <= size)}
        assert listed(lc.derivations(source, "q0", max_size=size, min_probability=least)) == pytest.approx(kept)
        assert lc.count_derivations(source, "q0", max_size=size, min_probability=least) == len(kept)


def listed(table):
    """The probability of each set, once it is checked that they come in order."""
    sets = [table.take(table["rank"] == rank) for rank in np.unique(table["rank"])]
    assert (np.diff(table["joint"]) < 1e-12).all()
    found = {frozenset(each["fact"]) - {"true"}: each["joint"][0] for each in sets}
    assert len(found) == len(sets)
    return found


@pytest.mark.parametrize("seed", range(20))
def test_the_cut_sets_of_a_fault_tree_by_each_method(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    p = {f"t{i}": rng.uniform(0.1, 0.3) for i in range(10)}
    gates = list(p)
    for step in range(14):
        gates.append((["or", "and"][step % 2], *(gates[i] for i in rng.choice(len(gates), 2 + step % 3 // 2))))
    model = Model(p, {"q": ("atleast", 2, *gates[-4:])}, [["t0", "t4", "t7"]][: seed % 2])
    true = [world for world in model.worlds if holds(model.answers["q"], world)]
    minimal = [world for world in true if not any(holds(model.answers["q"], world - {name}) for name in world)]
    expected, lineage = {world: prod(p[name] for name in world) for world in minimal}, lineage_of(model)
    assert listed(lc.derivations(lineage)) == pytest.approx(expected)
    assert set(listed(lc.derivations(lineage, max_size=3))) == {world for world in minimal if len(world) <= 3}
    best = sorted(expected.values(), reverse=True)
    assert list(listed(lc.derivations(lineage, top=3)).values()) == pytest.approx(best[:3])
    monkeypatch.setattr(set_diagrams, "_FEW_STEPS", -(10**9))
    assert [each.probability for each in explanations(lineage, by="derivation")] == pytest.approx(best)


def test_a_diagram_takes_over_from_a_long_search_without_repeating_a_derivation():
    pairs = [(f"a{i}", f"b{i}") for i in range(150)]
    p = {name: Fraction(1, 2 + i % 3) for i, pair in enumerate(pairs) for name in pair}
    lineage = lineage_of(Model(p, {"q": ("or", *(("and", *pair) for pair in pairs))}, [], []))
    for source in lineage, lc.compile(lineage):
        found = list(explanations(source, "q", by="derivation"))
        assert sorted(tuple(sorted(each.present)) for each in found) == sorted(pairs)
        assert [each.probability for each in found] == pytest.approx(sorted(p[a] * p[b] for a, b in pairs)[::-1])


def test_derivations_past_counting_one_by_one():
    """A path of 20,000 links, every other one of which has a spare."""
    builder, count = lc.Builder(), 10_000
    links = builder.add_tuples(lc.Tuples(lc.Names({"id": np.arange(3 * count)}), np.full(3 * count, 0.999)))
    steps = np.append(builder.any_of(links[: 2 * count].reshape(-1, 2)), links[2 * count :])
    lineage = builder.finish(lc.Names.of("answer", ["q"]), builder.all_of([steps]))
    assert lc.count_derivations(lineage) == 2**count
    assert lc.count_derivations(lineage, max_size=2 * count - 1) == 0
    assert len(lc.derivations(lineage, top=3)) == 3 * 2 * count
    assert len({tuple(each.present) for each in islice(explanations(lineage, by="derivation"), 4)}) == 4
    with pytest.raises(lc.Error, match=r"over 10\^3010 derivations.*top="):
        lc.derivations(lineage)


def test_always_is_told_from_never():
    database = lc.Database()
    database.add_rules("0.5::a(1). always. always :- a(1). never :- a(2).")
    assert list(database.derivations("always")) == [(1, "true", True, 1, 1)]
    assert list(database.derivations("never")) == []
    assert [database.count_derivations(goal) for goal in ("always", "never")] == [1, 0]


def test_derivations_keep_to_the_conditions_that_bear_on_them():
    answer = ("or", ("and", "a", "b"), "c")
    lineage = lineage_of(Model(dict.fromkeys("abcd", 0.5), {"q": answer}, [], [("not", ("and", "a", "b")), "d"]))
    for source in (lineage, lc.compile(lineage)):
        assert [each.present for each in explanations(source, "q", by="derivation")] == [["c"]]
    with pytest.raises(lc.ImpossibleError):
        explain(lineage_of(Model({"a": 0.5, "b": 0.0}, {"q": "a"}, [], ["b"])), "q")


@given(models(answers=1), st.booleans())
def test_attribution(model, compiled):
    assume(model.weight() and not (compiled and model.groups))
    source, formula = source_and_method(model, "compiled" if compiled else "auto")[0], model.answers["q0"]

    def values(by):
        found = dict(explain(source, "q0", by=by))
        return [found.get(name, 0) for name in model.p]

    def shapley(name):
        others = [other for other in model.p if other != name]
        game = ("and", formula, *model.conditions)
        return sum(
            Fraction(factorial(size) * factorial(len(others) - size), factorial(len(model.p)))
            * (holds(game, {*team, name}) - holds(game, set(team)))
            for size in range(len(model.p))
            for team in combinations(others, size)
        )

    assert values("influence") == pytest.approx(model.gradient(formula))
    assert values("banzhaf") == pytest.approx(
        Model(dict.fromkeys(model.p, 0.5), {}, [], model.conditions).gradient(formula)
    )
    assert values("shapley") == pytest.approx([shapley(name) for name in model.p])


def test_shapley_values_of_many_tuples_are_exact():
    names = [f"t{i}" for i in range(400)]
    values = dict(
        explain(
            lineage_of(Model(dict.fromkeys(names, 0.1), {"q": ("and", "t0", ("or", *names[1:]))})), "q", by="shapley"
        )
    )
    assert values["t0"] == pytest.approx(399 / 400, rel=1e-10)
    assert values["t7"] == pytest.approx(1 / 400 / 399, rel=1e-9)


def test_tiny_shapley_values_keep_their_digits():
    """x decides only where it comes right after the 60 tuples a, and before all of the 60 tuples b."""
    a, b, idle = ([f"{letter}{i}" for i in range(count)] for letter, count in (("a", 60), ("b", 60), ("c", 900)))
    formula = ("and", ("or", ("and", "x", *a), *b), ("or", "a0", "b0", *b, *idle))
    values = explain(lineage_of(Model(dict.fromkeys(["x", *a, *b, *idle], 0.5), {"q": formula})), by="shapley")
    assert values.to_dict()["x"] == pytest.approx(factorial(60) ** 2 / factorial(121), rel=1e-9, abs=0)


def test_formulas_and_answers_are_explained_as_their_lineage():
    a, b, c = lc.variables({"a": 0.5, "b": 0.25, "c": 0.75})
    assert explain(a & b | c).present == ["c"]
    assert explain({"q": a & b | c}, "q", given=~c).present == ["a", "b"]
    assert sample(a & b, 5, "answer")[:, :2].all()
    database = lc.Database()
    database.add_rules("0.5::r(1). 0.5::r(2).")
    assert explain(database.query("r(X)"), 2).present == ["r(2)"]
    assert list(database.sample(1, "r(1)")) == [(1, "r(1)", True)]
    with pytest.raises(lc.Error, match=r"db\.query"):
        explain(database, "r(1)")


def test_derivations_that_constraints_forbid_are_passed_over():
    """More are refused than sifting allows, so the search changes its method half-way."""
    p = {f"t{i}": 0.9 - i / 100 for i in range(60)} | {"u": 0.99}
    terms = ["t0", *(("and", f"t{i}", "u") for i in range(1, 60))]
    forbidden = [("not", term) for term in terms[2:-1]]
    found = explanations(lineage_of(Model(p, {"q": ("or", *terms)}, [], forbidden)), "q", by="derivation")
    assert [each.present for each in found] == [["t0"], ["t1", "u"], ["t59", "u"]]


@given(models(tuples=5), st.booleans(), st.sampled_from(["q0", None]))
def test_samples_follow_the_posterior(model, compiled, answer):
    formula = model.answers.get(answer, True)
    assume(model.weight(formula))
    draws = sample(source_and_method(model, "compiled" if compiled else "auto")[0], 20_000, answer, seed=1)
    counts = np.bincount(draws @ (1 << np.arange(len(model.p))), minlength=1 << len(model.p))
    expected = np.zeros(len(counts))
    for world, weight in model.worlds.items():
        expected[sum(1 << i for i, name in enumerate(model.p) if name in world)] = weight * holds(formula, world)
    expected *= len(draws) / expected.sum()
    assert not counts[expected == 0].any()
    assert (np.abs(counts - expected) < 5 * np.sqrt(expected) + 4).all()


def test_worlds_below_the_range_of_a_double():
    names = [f"t{i}" for i in range(2000)]
    lineage = lineage_of(Model(dict.fromkeys(names, 0.25), {"q": ("and", *names[:-2], ("or", *names[-2:]))}))
    best = [each.log_probability for each in islice(explanations(lineage, "q"), 5)]
    assert best == pytest.approx([1999 * log(0.25) + log(0.75)] * 2 + [2000 * log(0.25)])
    assert sample(lineage, 3, "q", seed=0)[:, :-2].all()
    assert np.array_equal(sample(lineage, 9, seed=5), sample(lineage, 9, seed=5))


def test_maxsat_takes_over_where_compiling_is_too_costly(monkeypatch):
    """Likely rows clash with unlikely ones all over, so the repair is plain to see and the width is large."""
    monkeypatch.setattr(search, "_FIRST_TURN", 2_000_000)
    rng = np.random.default_rng(0)
    likely, unlikely = ([f"{letter}{i}" for i in range(200)] for letter in "ab")
    pairs = [pair for _ in range(5) for pair in zip(likely, rng.permutation(unlikely).tolist(), strict=True)]
    p = dict.fromkeys(likely, 0.9) | dict.fromkeys(unlikely, 0.6)
    lineage = lineage_of(Model(p, conditions=[("not", ("and", *pair)) for pair in pairs]))
    assert explain(lineage, timeout=60).present == likely
    with pytest.raises(lc.BudgetError):
        explain(lineage, method="circuit", timeout=0.02)


def test_maxsat_counts_its_work_and_keeps_a_timeout():
    """Both rest on python-sat running every search through its `oracle`. Thirteen pigeons do not fit twelve holes."""
    holes = [[f"p{pigeon}h{hole}" for pigeon in range(13)] for hole in range(12)]
    p = {name: 0.01 for hole in holes for name in hole}
    lineage = lineage_of(Model(p, {"q": ("and", *(("or", *own) for own in zip(*holes, strict=True)))}, holes))
    left = []
    for allowance in maxsat.Allowance(10**6), maxsat.Allowance(10**6):
        with pytest.raises(maxsat.AllowanceSpent):
            next(maxsat.cheapest(lineage, search.world_costs(lineage.tuples), False, allowance))
        left.append(allowance.work)
    assert left[0] == left[1]
    with pytest.raises(lc.BudgetError, match="time ran out"):
        explain(lineage, by="database", method="maxsat", timeout=0.1)


def test_a_dnf_of_any_width_needs_no_compiling():
    rng = np.random.default_rng(0)
    p = {f"t{i}": rng.uniform(0.1, 0.4) for i in range(400)}
    terms = [rng.choice(list(p), 3, replace=False).tolist() for _ in range(900)]
    lineage = lineage_of(Model(p, {"q": ("or", *(("and", *term) for term in terms))}))
    terms.sort(key=lambda term: -prod(p[name] for name in term))
    assert set(explain(lineage, "q", timeout=60).present) == set(terms[0])
    found = explanations(lineage, "q", by="derivation", timeout=60)
    assert [set(each.present) for each in islice(found, 20)] == list(map(set, terms[:20]))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"answer": "nothing"}, "no answer 'nothing'"),
        ({"answer": "q", "by": "magic"}, "by must be one of"),
        ({"answer": "q", "method": "magic"}, "method must be one of"),
        ({"by": "shapley"}, "needs an answer"),
        ({}, "no conditions to repair"),
        ({"answer": "q", "given": "never", "by": "database"}, "in no world"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(lc.Error, match=message):
        explain(lineage_of(Model({"a": 0.5}, {"q": "a", "never": False})), **options)


@pytest.mark.parametrize("seed", range(40))
def test_hypothesis_of_short_terms_or_clauses_with_negation(seed):
    """Likely facts make claims cheap, so that the best often joins several terms."""
    rng, names = np.random.default_rng(seed), [f"t{i}" for i in range(7)]
    p, outer = rng.choice([0.03, 0.4, 0.6, 0.9, 0.97], 7), seed % 3 > 0
    parts = [[(i, rng.random() < 0.6) for i in rng.choice(7, rng.integers(2, 4), replace=False)] for _ in range(5)]
    literals = [[names[i] if sign else ("not", names[i]) for i, sign in part] for part in parts]
    formula = ("or", *(("and", *part) for part in literals))
    model = Model(dict(zip(names, p.tolist(), strict=True)), {"q": formula if outer else ("not", formula)})
    forced = np.reshape(
        [holds(model.answers["q"], set(compress(names, w))) for w in product([0, 1], repeat=7)], [2] * 7
    )
    mass = np.ones(())
    for axis in range(7):  # a third state for each tuple: not claimed
        forced = np.concatenate([forced, forced.all(axis, keepdims=True)], axis)
        mass = np.multiply.outer(mass, [1 - p[axis], p[axis], 1])
    assert explain(lineage_of(model)).probability == pytest.approx(mass[forced].max())
