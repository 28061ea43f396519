import importlib
import os
import signal
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import assume, given, settings, strategies as st
from oracle import Model, holds
from strategies import lineage_of, models
from structure import check_structure

import lineagec as lc
from lineagec.compiler.obdd import compile, compile_obdd, from_dd, managers, to_dd, variable_order
from lineagec.kernels.base.budget import Budget


@pytest.fixture(params=["cudd", "cudd without its C functions", "autoref"])
def dd(request, monkeypatch):
    module = pytest.importorskip(f"dd.{request.param.split()[0]}")
    for user in (managers, importlib.import_module("lineagec.compiler.obdd.encoding")):
        monkeypatch.setattr(user, "backend", lambda: module)
    if "without" in request.param:
        monkeypatch.setattr(managers, "_c_functions", dict)
    return module


def test_cudd_is_as_we_assume():
    cudd = pytest.importorskip("dd.cudd")
    manager = cudd.BDD()
    manager.declare("a", "b")
    both = manager.add_expr("a & b")
    assert int(both) ^ int(~both) == 1
    assert managers._c_manager(manager)
    assert managers.read_diagram(manager, [both], Budget()).levels.tolist() == [1, 0]


def test_autoref_is_as_we_assume():
    manager = importlib.import_module("dd.autoref").BDD({"a": 0, "b": 1})
    guard = managers.PythonGuard(manager, Budget())
    guard.limit = 0
    with pytest.raises(managers.OutgrownError):
        guard.conjoin(manager.var("a"), manager.var("b"))
    assert (manager.var("a") & manager.var("b")).dag_size == 3


def pairs(count, **more):
    """The textbook case: linear with x and y interleaved, exponential with all x first."""
    xs, ys = ([f"{letter}{i}" for i in range(count)] for letter in "xy")
    formula = ("or", *(("and", x, y) for x, y in zip(xs, ys, strict=True)))
    return lineage_of(Model(dict.fromkeys(xs + ys, 0.5), {**more, "q": formula})), xs + ys


@settings(max_examples=settings().max_examples // 2)
@given(model=models(tuples=8, gates=12), sift=st.booleans(), limit=st.sampled_from([None, 2]), data=st.data())
def test_agrees_with_the_oracle(dd, model, sift, limit, data):
    assume(model.weight())
    order = data.draw(st.none() | st.lists(st.sampled_from(list(model.p)), unique=True))
    with pytest.MonkeyPatch.context() as patch:
        if limit:  # every attempt is stopped and resumed
            patch.setattr(compile, "_FIRST_LIMIT", limit)
            patch.setattr(compile, "_NODES_AN_EDGE", 0)
        circuit = compile_obdd(lineage_of(model), order=order, sift=sift)
    check_structure(circuit, model)
    result = circuit.evaluate()
    assert result.probability == pytest.approx(model.probabilities())
    assert result.posterior == pytest.approx(model.posteriors())


def test_order_is_kept_and_sifting_improves_it(dd):
    lineage, apart = pairs(7)
    bad = compile_obdd(lineage, order=apart)
    assert variable_order(bad) == apart
    assert len(bad.graph) == 2**8 - 2
    assert len(compile_obdd(lineage).graph) == 14
    sifted = compile_obdd(lineage, order=apart, sift=True)
    assert len(sifted.graph) < 40
    assert len(compile_obdd(lineage, order=variable_order(sifted)).graph) == len(sifted.graph)


@pytest.mark.parametrize(("order", "message"), [(["x0", "x0"], "'x0' twice"), (["z"], "no tuple 'z'"), ("x0", "list")])
def test_bad_orders(order, message):
    with pytest.raises(lc.Error, match=message):
        compile_obdd(pairs(2)[0], order=order)


def test_finds_the_order_of_a_shuffled_chain():
    names = [f"t{i}" for i in range(300)]
    links = np.random.default_rng(0).permutation(299)
    formula = ("or", *(("and", names[i], names[i + 1]) for i in links))
    assert len(compile_obdd(lineage_of(Model(dict.fromkeys(sorted(names), 0.1), {"q": formula}))).graph) < 2000


def test_a_wide_group_is_one_variable(dd):
    xs, ys = ([f"{letter}{i}" for i in range(40)] for letter in "xy")
    formula = ("or", *(("and", x, y) for x, y in zip(xs, ys, strict=True)))
    model = Model(dict.fromkeys(xs, 1 / 64) | dict.fromkeys(ys, 0.5), {"q": formula}, [xs])
    circuit = compile_obdd(lineage_of(model), order=xs + ys)
    assert len(circuit.graph) < 100
    assert circuit.probability() == pytest.approx([40 / 128])


def test_an_answer_meets_only_the_conditions_that_bear_on_it():
    model = Model(dict.fromkeys("abcde", 0.5), {"q": "a", "r": "e"}, [], [("or", "a", "b"), ("or", "c", "d")])
    circuit = compile_obdd(lineage_of(model))
    assert list(circuit.variables.take(circuit.depends_on("q", conditions=False))) == ["a", "b"]
    assert circuit.divisors[1] == 1


def test_depth_is_no_limit(dd):
    count = 1500 if dd.__name__ == "dd.autoref" else 5000
    model = Model({f"t{i}": 0.5 for i in range(count)})
    lineage = lineage_of(Model(model.p, {"q": ("and", ("or", *model.p), ("not", ("and", *model.p)))}))
    assert len(compile_obdd(lineage).graph) == 2 * count - 2


@pytest.mark.parametrize("limits", [{"timeout": 0.1}, {"memory": "4MB"}])
@pytest.mark.parametrize("dd", ["cudd", "autoref"], indirect=True)
def test_out_of_budget_keeps_what_finished(dd, limits):
    lineage, apart = pairs(40, easy=("and", "x0", "y1"))
    with pytest.raises(lc.BudgetError, match="1 of 2 answers") as raised:
        lc.compile(lineage, target="obdd", order=apart, **limits)
    assert list(raised.value.unfinished) == ["q"]
    assert raised.value.circuit.probability() == [0.25]


@pytest.mark.skipif(os.name != "posix", reason="sends a signal")
@pytest.mark.parametrize("count", [40, 400])
def test_ctrl_c_stops_an_operation(count):
    script = f"""
import signal, dd.autoref
from test_obdd import lc, pairs
lineage, apart = pairs({count})
signal.signal(signal.SIGALRM, signal.default_int_handler)
signal.setitimer(signal.ITIMER_REAL, 0.1)
lc.compile(lineage, target="obdd", order=apart, memory="2GB")
"""
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, env=environment, timeout=60)
    assert done.returncode == -signal.SIGINT
    assert done.stderr.endswith("KeyboardInterrupt\n")


@settings(max_examples=settings().max_examples // 3)
@given(model=models(), compiled=st.booleans(), data=st.data())
def test_hand_over_and_back(dd, model, compiled, data):
    lineage, manager = lineage_of(model), dd.BDD()
    manager.declare(*data.draw(st.lists(st.sampled_from(list(model.p)), unique=True)))
    functions = to_dd(compile_obdd(lineage) if compiled else lineage, manager)
    for world in Model(model.p, groups=model.groups).worlds:
        values = {name: name in world for name in manager.vars}
        for name, formula in model.answers.items():
            value = manager.let(values, functions[name]) if values else functions[name]
            assert (value == manager.true) == (world in model.worlds and holds(formula, world))
    back = from_dd(functions, lineage.tuples)
    assert back.probability() == pytest.approx([model.weight(formula) for formula in model.answers.values()])


def test_from_dd_refusals(dd):
    manager = dd.BDD()
    manager.declare("a", "b", "unused")
    functions = {"q": manager.add_expr(r"a /\ ~b")}
    assert from_dd(functions, {"b": 0.25, "a": 0.5}).probability() == [0.375]
    with pytest.raises(lc.Error, match="no probability for 'b'"):
        from_dd(functions, {"a": 0.5})
    with pytest.raises(lc.Error, match="from 0 to 1"):
        from_dd(functions, {"a": 0.5, "b": 2})
    with pytest.raises(lc.Error, match="one dd"):
        from_dd({**functions, "r": dd.BDD().true}, {"a": 0.5, "b": 0.5})


def test_later_steps_of_a_count_go_on_top():
    circuit = lc.compile(lc.at_least(5, lc.variables(dict.fromkeys("abcdefghi", 0.5))), target="obdd")
    assert variable_order(circuit)[:6] == list("hgfedc")
    assert circuit.probability() == [0.5]
