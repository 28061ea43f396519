"""Budgets stop every kind of work. No test measures speed: the work here would never end by itself."""

import os
import signal
import subprocess
import sys
import threading
from dataclasses import replace
from types import SimpleNamespace

import duckdb
import numpy as np
import pytest

import lineagec as lc
from lineagec.compiler import resources
from lineagec.compiler.atomic import replacing
from lineagec.compiler.limits import current, interrupting, overtime, parallel_map
from lineagec.compiler.options import spelling_flags
from lineagec.frontends.tables import open_table

ENDLESS_JOIN = "SELECT count(*) FROM range(30000) a, range(30000) b, range(30000) c WHERE (a.range * b.range + c.range) % 1000003 = 7"  # noqa: E501


def test_an_inner_call_inherits_the_limits_and_cannot_extend_them():
    with lc.limited(threads=3, timeout=50, memory="1GB", max_atoms=7) as outer:
        with lc.limited(timeout=500, memory="2GB") as inner:
            assert (inner.threads, inner.deadline, inner.memory, inner.max_atoms) == (3, outer.deadline, 1 << 30, 7)
        with lc.limited(timeout=5, memory="1MB") as inner:
            assert inner.deadline < outer.deadline and inner.memory == 1 << 20
        assert parallel_map(lambda _: current(), range(4), 2, outer.budget(), "testing") == [outer] * 4
        with overtime():
            assert current().deadline == np.inf
    assert current().deadline == np.inf


def test_a_loop_in_python_is_stopped():
    with pytest.raises(lc.BudgetError, match="time ran out while spinning; allow more with timeout="):  # noqa: SIM117
        with lc.limited("spinning", timeout=0):
            while True:
                pass


def test_an_allocation_is_refused_in_the_words_of_the_command_line():
    with pytest.raises(lc.BudgetError, match="--memory") as raised, spelling_flags(), lc.limited(memory="1MB"):
        current().reserve(1 << 30)
    assert raised.value.resource == "memory"


def test_a_timeout_while_writing_is_not_blamed_on_the_file(tmp_path):
    with pytest.raises(lc.BudgetError, match="time ran out"), lc.limited(timeout=0), replacing(tmp_path / "out.csv"):
        current().check()
    assert list(tmp_path.iterdir()) == []


def test_an_unfinished_explanation_names_the_remedy():
    r, t = (lc.variables({f"{name}{i}": 0.1 for i in range(60)}) for name in "rt")
    pairs = np.argwhere(np.random.default_rng(0).random((60, 60)) < 0.4)
    with pytest.raises(lc.BudgetError, match="allow more with timeout="):
        lc.explain({"q": lc.any_of([r[i] & t[j] for i, j in pairs])}, "q", by="shapley", timeout=0.3)


def test_numpy_asks_before_it_allocates():
    with pytest.raises(lc.BudgetError, match="memory="), lc.limited(memory="1MB"):
        np.empty(1 << 30, np.uint8)
    with lc.limited(memory="1GB"):
        kept = np.zeros(1 << 25, np.uint8)
    assert not kept.any() and len(np.empty(1 << 30, np.uint8)) == 1 << 30


def test_a_quadratic_gradient_stops_at_the_budget_of_its_evaluation():
    formulas = {"answer": [f"r{i}" for i in range(9000)], "lineage": ["e0", *(f"e{i + 1} & r{i}" for i in range(8999))]}
    circuit = lc.compile(lc.read(formulas, {f"e{i}": 0.9999 for i in range(9000)}))
    evaluation = circuit.evaluate(memory="1MB")
    with pytest.raises(lc.BudgetError, match="memory ran out while computing the gradient"):
        evaluation.gradient  # noqa: B018


def test_calls_that_evaluate_or_write_take_limits(tmp_path):
    a, b = lc.variables({"a": 0.5, "b": 0.5})
    circuit, limits = lc.compile(a & b), {"timeout": 50, "memory": "1GB", "threads": 1}
    assert circuit.probability(**limits) == circuit.evaluate(**limits).probability == [0.25]
    circuit.save(tmp_path / "c.lcc", **limits)
    lc.write(a & b, tmp_path / "d.csv", tmp_path / "p.csv", **limits)
    assert len(lc.dump_tables(a & b, **limits)[1]) == 2
    with pytest.raises(lc.BudgetError, match="memory ran out while evaluating"):
        circuit.probability(np.broadcast_to(np.float32(0.5), (1 << 26, 2)), memory="1MB")


LATER_RESULTS = {
    "vjp": lambda circuit, limits: circuit.evaluate(**limits).vjp(),
    "gradient": lambda circuit, limits: circuit.evaluate(**limits).gradient,
    "scaled_gradient": lambda circuit, limits: circuit.evaluate(**limits).scaled_gradient,
    "log_condition_gradient": lambda circuit, limits: circuit.evaluate(**limits).log_condition_gradient,
    "probability": lambda circuit, limits: circuit.probability(np.full(len(circuit.tuples), 1 / 3), **limits),
    "depends_on": lambda circuit, limits: circuit.depends_on(**limits),
    "statistics": lambda circuit, limits: lc.statistics(circuit, **limits),
}


@pytest.mark.parametrize("result", LATER_RESULTS)
def test_compiling_again_obeys_the_call_that_needs_it(result):
    def note_the_limits(*arguments):
        seen.append(current().options)
        return compile_again(*arguments)

    circuit, seen, limits = lc.compile(chain_with_zeros()), [], {"timeout": 50, "memory": "1GB", "threads": 1}
    compile_again = circuit._compiler
    LATER_RESULTS[result](circuit.revised(_compiler=note_the_limits), limits)
    assert seen and all(each == limits for each in seen)


def chain_with_zeros():
    step = [[0.5, 0.5, 0], [0, 0.5, 0.5], [0.5, 0, 0.5]]
    return lc.Network.bayesian({"x0": [0.5, 0.5, 0]} | {(f"x{i}", f"x{i + 1}"): step for i in range(12)})


def test_a_working_copy_of_a_formula_is_asked_for_before_it_is_made():
    def refuse(size):
        asked.append(size)
        raise MemoryError

    asked, names, builder = [], lc.Names({"id": np.arange(400_000)}), lc.Builder()
    literals = builder.add_tuples(lc.Tuples(names, np.full(len(names), 0.5)))
    lineage = builder.finish(lc.Names({"answer": np.arange(1)}), builder.any_by(0 * literals, literals, 1))
    with pytest.raises(lc.BudgetError, match="memory ran out with 1 of 1"), lc.limited() as limits:
        limits.reserve = refuse
        lc.compile(lineage)
    assert asked


def test_a_model_that_runs_out_of_budget_is_not_added(monkeypatch):
    db = lc.Database()
    with monkeypatch.context() as patch, pytest.raises(lc.BudgetError, match="time ran out"):
        patch.setattr(db, "add_rules", lambda *_: current().check())
        chain_with_zeros().add_to(db, timeout=0)
    assert not db.relations
    chain_with_zeros().add_to(db, timeout=50)
    assert db.query("state(x0, S)").probability.sum() == pytest.approx(1)


def test_a_change_that_runs_out_of_budget_is_not_kept():
    db, limits = lc.Database(), {"timeout": 50, "memory": "1GB"}
    db.add_table("t", {"x": [1, 2], "p": [0.5, 0.5]}, **limits)
    db.add_rules("q :- t(_).", **limits)
    assert db.insert("t", {"x": [3], "p": [0.5]}, **limits) == db.delete("t", {"x": [1]}, **limits) == 1
    assert db.set_probability("t", {"x": [2]}, 0.2, **limits) == 1 and db.plan("q", **limits).verdict == "safe"
    db.add_view("v", "SELECT x FROM t", **limits)
    db.add_answers("kept", db.query("v(X)"), **limits)
    with pytest.raises(lc.BudgetError, match="time ran out while loading endless; allow more with timeout="):
        db.add_table("endless", db.connection.sql(ENDLESS_JOIN), timeout=0.05)
    assert "endless" not in db.relations and db.query("q").to_dict() == {"q": pytest.approx(0.6)}


def test_an_interruption_just_after_a_commit_keeps_the_catalog_in_step():
    class Interrupted:
        def __getattr__(self, name):
            return getattr(cursor, name)

        def commit(self):
            cursor.commit()
            raise KeyboardInterrupt

    db = lc.Database()
    db.add_table("old", {"x": [1], "p": [0.5]})
    cursor, db._thread.cursor = db.connection, Interrupted()
    with pytest.raises(KeyboardInterrupt):
        db.drop_table("old")
    db._thread.cursor = cursor
    assert not db.relations


def test_a_join_is_stopped_by_the_deadline_and_by_ctrl_c():
    connection = duckdb.connect()
    with pytest.raises(lc.BudgetError, match="time"), lc.limited(timeout=0.05), interrupting(connection):
        connection.execute(ENDLESS_JOIN)
    with pytest.raises(KeyboardInterrupt), interrupting(connection):
        threading.Timer(0.05, signal.raise_signal, [signal.SIGINT]).start()
        connection.execute(ENDLESS_JOIN)
    assert signal.set_wakeup_fd(-1) == -1


def test_a_deadline_between_two_statements_is_not_taken_for_ctrl_c():
    connection, interrupted = duckdb.connect(), threading.Event()
    table = open_table({"x": ["a"]}, connection)
    watched = replace(table, connection=SimpleNamespace(interrupt=lambda: (connection.interrupt(), interrupted.set())))
    with pytest.raises(lc.BudgetError, match="time"), lc.limited(timeout=0):
        with watched.reading():
            interrupted.wait()
        with table.reading():
            table.select("regexp_replace(x, 'a', 'b')")


@pytest.mark.parametrize("call", ["query", "ground", "explain", "explanations"])
def test_every_call_takes_the_limit_that_its_error_advises(call):
    db = lc.Database()
    db.add_rules("0.5::n(0). n(Y) :- n(X), Y is X + 1. q :- n(X), X * X =:= 2.")
    with pytest.raises(lc.Error, match="max_atoms=") as raised:
        getattr(db, call)("q", max_atoms=20)
    assert "--max-atoms" not in str(raised.value)


def test_a_command_that_cannot_be_stopped_gives_up(tmp_path):
    script = """if True:
        import sys, time, lineagec as lc, lineagec.cli
        from lineagec.compiler.atomic import replacing
        from lineagec.frontends.tables.scratch import ScratchFile
        rows, draft = ScratchFile([b"rows"]), replacing("out.csv")
        draft.__enter__()
        lc.evaluate = lambda *_, **__: time.sleep(100)
        sys.exit(lineagec.cli.main())"""
    command = [sys.executable, "-c", script, "eval", "any.cnf", "--timeout", "0"]
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    done = subprocess.run(command, capture_output=True, text=True, timeout=60, cwd=tmp_path, env=environment)
    assert done.returncode == 3 and done.stderr.endswith("allow more with --timeout\n")
    assert list(tmp_path.iterdir()) == []


def test_ctrl_c_during_the_first_imports_is_quiet():
    script = """if True:
        import signal, sys
        sys.addaudithook(lambda event, about: event == "import" and about[0] == "typer" and signal.raise_signal(2))
        from lineagec.cli import main
        sys.exit(main())"""
    done = subprocess.run([sys.executable, "-c", script, "--help"], capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stderr) == (130, "")


CGROUPS = {
    "0::/jobs/7": {
        "jobs/memory.max": "9000",
        "jobs/memory.stat": "anon 1000\nfile 7000",
        "jobs/7/memory.max": "max",
        "jobs/cpu.max": "max 100000",
        "jobs/7/cpu.max": "50000 100000",
    },
    "4:memory:/jobs/7\n2:cpu,cpuacct:/jobs/7": {
        "memory/jobs/7/memory.limit_in_bytes": "9000",
        "memory/jobs/7/memory.stat": "total_rss 1000",
        "cpu/cpu.cfs_quota_us": "-1",
        "cpu/cpu.cfs_period_us": "100000",
        "cpu/jobs/cpu.cfs_quota_us": "100000",
        "cpu/jobs/cpu.cfs_period_us": "100000",
    },
}


@pytest.mark.parametrize("membership", CGROUPS)
def test_the_defaults_follow_the_cgroup_and_its_ancestors(membership, tmp_path, monkeypatch):
    for name, text in {**CGROUPS[membership], "membership": membership}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    monkeypatch.setattr(resources, "_CGROUPS", tmp_path)
    monkeypatch.setattr(resources, "_MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(resources, "_core_quotas", resources._core_quotas.__wrapped__)
    assert (resources.free_memory(), resources.usable_cores()) == (8000, 1)


def test_the_tasks_of_a_dask_worker_share_its_limit(monkeypatch):
    limit = resources.held_memory() + (80 << 20)
    worker = SimpleNamespace(
        id="test", state=SimpleNamespace(nthreads=4), memory_manager=SimpleNamespace(memory_limit=limit)
    )
    monkeypatch.setitem(sys.modules, "distributed", SimpleNamespace(get_worker=lambda: worker))
    assert current().threads == 1 and current().memory == pytest.approx(10 << 20, rel=0.2)
