"""What only shows on more than a few tuples: sharing, sizes, agreement between methods, threads and budgets."""

import _thread
import threading
from unittest.mock import patch

import numpy as np
import pytest

import lineagec as lc
from lineagec.compiler.compile import schedule
from lineagec.compiler.compile.pipeline import compile_lineage
from lineagec.frontends.inputs.formulas import to_lineage


def start(count, seed=0, most=0.6):
    rng, builder = np.random.default_rng(seed), lc.Builder()
    tuples = lc.Tuples(lc.Names.of("id", map(str, range(count))), rng.uniform(most / 10, most, count))
    return rng, builder, builder.add_tuples(tuples), tuples.probability


def finish(builder, roots, conditions=()):
    return builder.finish(lc.Names.of("answer", map(str, range(len(roots)))), roots, conditions)


def either(builder, rows):
    return int(builder.any_of([builder.all_of(rows)])[0])


def random_join(rng, builder, leaves, terms):
    return either(builder, [rng.choice(leaves, 3, replace=False) for _ in range(terms)])


def edges(circuit):
    return len(circuit.graph.arrays()[2])


def hopeless_and_easy():
    rng, builder, leaves, p = start(400)
    return finish(builder, [random_join(rng, builder, leaves, 1200), either(builder, [leaves[:2], leaves[1:3]])]), p


def test_diagrams_may_be_deeper_than_the_stack():
    _, builder, leaves, p = start(40_000, most=1e-4)
    pairs, chances = leaves.reshape(-1, 2), p.reshape(-1, 2)
    some, some_pair = builder.any_of([leaves])[0], either(builder, pairs)
    lineage = finish(builder, builder.all_of([[some, some_pair ^ 1]]))
    with patch.object(schedule, "METHODS", ("obdd",)):
        found = compile_lineage(lineage).probability()
    assert found == pytest.approx([np.prod(1 - chances.prod(axis=1)) - np.prod(1 - p)], rel=1e-9)


def test_methods_agree_on_cores_that_take_many_turns():
    rng, builder, leaves, _ = start(140, most=0.3)
    left, right, links = leaves[:10], leaves[10:20], leaves[20:120].reshape(10, 10)
    dense = either(builder, [[left[i], links[i, j], right[j]] for i in range(10) for j in range(10)])
    lineage = finish(builder, [random_join(rng, builder, leaves[:26], 50), dense])
    values = {}
    for method in "elimination", "search", "obdd", "frontier":
        with patch.object(schedule, "METHODS", [method]):
            values[method] = lc.compile(lineage if method != "frontier" else lineage.take([0])).probability()
    for found in values.values():
        assert found == pytest.approx(values["elimination"][: len(found)], rel=1e-12)


def random_clauses(seed):
    """Clusters of clauses near the threshold of satisfiability, tied by a few shared tuples."""
    rng, builder, leaves, _ = start(40, seed)
    clusters = [np.concatenate([leaves[:4], leaves[4 + 12 * i : 16 + 12 * i]]) for i in range(3)]
    rows = np.array([rng.choice(cluster, 3, replace=False) for cluster in clusters for _ in range(52)])
    return finish(builder, builder.all_of([builder.any_of(rows ^ rng.integers(0, 2, rows.shape))]))


def test_learned_clauses_do_not_spoil_the_cache():
    for seed in range(100):
        values = []
        for method in ("search", "obdd"):
            with patch.object(schedule, "METHODS", [method]):
                values.append(lc.compile(random_clauses(seed)).probability()[0])
        assert values[0] == pytest.approx(values[1], rel=1e-12, abs=0)


def test_a_large_shuffled_join_is_factored():
    rng, builder, leaves, p = start(12_000, most=0.02)
    owner = rng.integers(0, 2000, 10_000)
    circuit = lc.compile(finish(builder, [either(builder, np.column_stack([leaves[owner], leaves[2000:]]))]))
    none = np.exp(np.bincount(owner, np.log1p(-p[2000:]), 2000))
    assert circuit.probability()[0] == pytest.approx(1 - np.prod(1 - p[:2000] * (1 - none)), rel=1e-10)
    assert not circuit.notes


def test_answers_share_a_hard_module():
    rng, builder, leaves, p = start(220)
    hard = random_join(rng, builder, leaves[:20], 40)
    rows = leaves[20:].reshape(100, 2)
    lineage = finish(builder, [hard, *(either(builder, [[a, hard], [b, hard]]) for a, b in rows)])
    circuit = lc.compile(lineage)
    assert edges(circuit) <= edges(lc.compile(lineage.take([0]))) + 4 * 100
    first, *rest = circuit.probability()
    assert rest == pytest.approx(first * (1 - (1 - p[20::2]) * (1 - p[21::2])), rel=1e-12)


def test_a_chain_of_answers_stays_linear():
    _, builder, leaves, p = start(3000, most=0.001)
    roots = [leaves[0]]
    for leaf in leaves[1:]:
        roots.append(builder.any_of([[roots[-1], leaf]])[0])
    circuit = lc.compile(finish(builder, [*roots, *leaves]))
    assert edges(circuit) == 2 * 2999
    assert circuit.probability()[:3000] == pytest.approx(-np.expm1(np.cumsum(np.log1p(-p))), rel=1e-10)


def test_all_marginals_under_one_long_condition_stay_linear():
    count = 1000
    _, builder, leaves, p = start(count)
    no_neighbours = builder.all_of(np.column_stack([leaves[:-1], leaves[1:]])) ^ 1
    circuit = lc.compile(finish(builder, leaves, no_neighbours))
    assert edges(circuit) < 60 * count
    assert circuit.probability() == pytest.approx(circuit.evaluate().posterior, rel=1e-10)
    absent, present = 1.0, 0.0  # the last tuple's state, given the constraints so far
    for chance in p:
        absent, present = (absent + present) * (1 - chance), absent * chance
    assert circuit.probability()[-1] == pytest.approx(present / (absent + present), rel=1e-10)


def test_nesting_is_not_bounded_by_the_stack():
    _, builder, leaves, p = start(20_001)
    root, expected = leaves[0], p[0]
    for leaf, chance in zip(leaves[1:].tolist(), p[1:].tolist(), strict=True):
        root, expected = builder.all_of([[root ^ 1, leaf]])[0], (1 - expected) * chance
    assert lc.compile(finish(builder, [root])).probability()[0] == pytest.approx(expected, rel=1e-10)


def test_the_circuit_does_not_depend_on_threads():
    rng, builder, leaves, _ = start(600)
    roots = [random_join(rng, builder, leaves[i : i + 14], rng.integers(5, 30)) for i in range(0, 580, 5)]
    lineage = finish(builder, roots, [roots[0]])
    one, three = (lc.compile(lineage, threads=threads) for threads in (1, 3))
    assert all(map(np.array_equal, one.graph.arrays(), three.graph.arrays()))
    assert np.array_equal(one.roots, three.roots)


@pytest.mark.parametrize(
    ("limit", "cause"), [({"timeout": 2}, "time"), ({"memory": "2MB"}, "memory"), ({"work": 10**5}, "work")]
)
def test_a_budget_keeps_the_answers_that_finished(limit, cause):
    lineage, p = hopeless_and_easy()
    with pytest.raises(lc.BudgetError, match=cause) as caught:
        compile_lineage(lineage, **limit)
    assert caught.value.unfinished == ["0"]
    assert caught.value.circuit.answers == ["1"]
    assert caught.value.circuit.probability()[0] == pytest.approx(p[1] * (1 - (1 - p[0]) * (1 - p[2])))


def test_unfinished_conditions_finish_no_answer():
    with pytest.raises(lc.BudgetError) as caught:
        compile_lineage(hopeless_and_easy()[0].given("0"), work=10**5)
    assert caught.value.circuit is None


@pytest.mark.parametrize("threads", [1, 2])
def test_ctrl_c_stops_the_compiler(threads):
    lineage, _ = hopeless_and_easy()
    threading.Timer(0.2, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        lc.compile(lineage, threads=threads, timeout=30)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "sdd"}, "target must be"),
        ({"sift": True}, "obdd"),
        ({"threads": 0}, "at least 1"),
        ({"timeout": -1}, "seconds"),
        ({"memory": "lots"}, "positive size"),
        ({"given": "nothing"}, "no answer 'nothing'"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(lc.Error, match=message):
        lc.compile({"q": lc.variables({"a": 0.5})[0]}, **options)


def no_two_neighbours(chances):
    """The probability that no neighbours in a grid are both present, by the states of the last cell of each row."""
    states = np.zeros([2] * chances.shape[1])
    states.flat[0] = 1
    for column in chances:
        for row, chance in enumerate(column):
            absent, present = np.moveaxis(states, row, 0)
            states = np.stack([(1 - chance) * (absent + present), chance * absent], row)
            if row:
                states[(slice(None),) * (row - 1) + (1, 1)] = 0
    return states.sum()


@pytest.mark.parametrize("methods", [["elimination"], schedule.METHODS])
def test_answers_share_a_large_and_wide_shape(methods):
    side, copies = 16, 3
    _, builder, leaves, p = start(copies * side * side, most=0.1)
    grids = leaves.reshape(copies, side, side)
    pairs = [[np.stack([cells[:-1], cells[1:]], -1).reshape(-1, 2) for cells in (grid, grid.T)] for grid in grids]
    lineage = finish(builder, [either(builder, np.concatenate(rows)) ^ 1 for rows in pairs])
    with patch.object(schedule, "METHODS", methods):
        one, three = (lc.compile(lineage, threads=threads) for threads in (1, 3))
    assert len(one.graph) > copies << 16
    assert all(map(np.array_equal, one.graph.arrays(), three.graph.arrays()))
    assert one.probability() == pytest.approx(list(map(no_two_neighbours, p.reshape(grids.shape))), rel=1e-10)


def test_annealing_improves_on_greedy_orders():
    rng, builder, leaves, _ = start(100, most=0.1)
    lineage = finish(builder, [either(builder, [rng.choice(leaves, 2, replace=False) for _ in range(180)]) ^ 1])
    with patch.object(schedule, "METHODS", ["elimination"]):
        eliminated = lc.compile(lineage)
    with patch.object(schedule, "METHODS", ["search"]):
        assert eliminated.probability() == pytest.approx(lc.compile(lineage).probability(), rel=1e-12)
    assert len(eliminated.graph) < 160_000  # the best greedy order makes 230,000 gates


def test_a_large_group_is_eliminated_in_linear_work():
    count = 5000
    chosen = lc.one_of({f"choice{i}": 0.9 / count for i in range(count)})
    works = lc.variables({f"works{i}": 0.3 for i in range(count)})
    lineage = to_lineage(lc.any_of(a & b for a, b in zip(chosen, works, strict=True)))
    with patch.object(schedule, "METHODS", ["elimination"]):
        assert compile_lineage(lineage, work=400 * count).probability() == pytest.approx([0.27])
