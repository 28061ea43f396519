from dataclasses import replace
from itertools import combinations
from math import prod

import numpy as np
import pytest
from hypothesis import assume, given, strategies as st
from oracle import Model, holds
from pysat.solvers import Solver as PlainSolver
from strategies import lineage_of, models

import lineagec as lc
from lineagec import verify, write_dimacs
from lineagec.compiler.obdd import compile_obdd
from lineagec.compiler.sat.solver import Solver, clauses_of
from lineagec.kernels.base.budget import Budget


@given(models())
def test_dimacs_counts_to_the_probability(tmp_path_factory, model):
    path = tmp_path_factory.getbasetemp() / "q.cnf"
    write_dimacs(lineage_of(model), path, "q0")
    lines = [line.split() for line in path.read_text().splitlines()]
    weights = {int(line[3]): float(line[4]) for line in lines if line[:3] == ["c", "p", "weight"]}
    clauses = [list(map(int, line[:-1])) for line in lines if line[0] not in "cp"]
    assert ["p", "cnf", str(len(weights) // 2), str(len(clauses))] in lines
    with PlainSolver(bootstrap_with=clauses) as solver:
        count = sum(prod(weights[literal] for literal in found) for found in solver.enum_models())
    assert count == pytest.approx(model.weight(model.answers["q0"]))


def test_dimacs_needs_one_answer(tmp_path):
    with pytest.raises(lc.Error, match="choose an answer"):
        write_dimacs(lineage_of(Model({"a": 0.5}, {"q": "a", "r": "a"})), tmp_path / "q.cnf")


def test_solving_stops_when_time_runs_out():
    seats = [[f"p{pigeon}h{hole}" for hole in range(14)] for pigeon in range(15)]
    apart = [("not", ("and", *pair)) for hole in zip(*seats, strict=True) for pair in combinations(hole, 2)]
    formula = ("and", *(("or", *pigeon) for pigeon in seats), *apart)
    lineage = lineage_of(Model({name: 0.5 for pigeon in seats for name in pigeon}, {"q": formula}))
    with pytest.raises(TimeoutError), Solver(clauses_of(lineage, lineage.roots), Budget(0.05)) as solver:
        solver.solve(solver.clauses.roots)


@given(models(), st.sampled_from([lc.compile, compile_obdd]))
def test_verify_accepts_what_was_compiled(model, compiler):
    assume(model.weight())
    lineage = lineage_of(model)
    assert verify(compiler(lineage), lineage)


@given(models(answers=1), st.data())
def test_verify_finds_any_difference(model, data):
    name = data.draw(st.sampled_from(list(model.p)))
    formula = model.answers["q0"]
    other = replace(model, answers={"q0": (data.draw(st.sampled_from(["and", "or"])), formula, name)})
    verdict = verify(compile_obdd(lineage_of(other)), lineage_of(model))
    differing = [world for world in model.worlds if holds(formula, world) != holds(other.answers["q0"], world)]
    if differing:
        assert not verdict
        assert verdict.answer == "q0"
    if not model.conditions:
        assert bool(verdict) != bool(differing)
        assert verdict or holds(formula, verdict.present) != holds(other.answers["q0"], verdict.present)


def test_verify_minds_the_conditions():
    model = Model(dict.fromkeys("abc", 0.5), {"q": "a", "e": ("or", "a", "b")})
    lineage, conditioned = lineage_of(model), lineage_of(replace(model, conditions=[("or", "a", "b")]))
    circuit = compile_obdd(conditioned)
    assert verify(circuit, lineage, given="e")
    assert "conditions hold in the lineage and not" in repr(verify(circuit, lineage))
    undivided = verify(replace(circuit, divisors=np.array([1, circuit.divisors[1]])), conditioned)
    assert "ignores conditions" in undivided.fault
    assert undivided.present == ()


def test_verify_matches_tuples_by_name():
    model = Model({"a": 0.5, "b": 0.25}, {"q": ("and", "a", ("not", "b"))})
    circuit = compile_obdd(lineage_of(model))
    assert verify(circuit, lineage_of(replace(model, p={"c": 0.1, "b": 0.5, "a": 0.5})))
    with pytest.raises(lc.Error, match="exclude each other"):
        verify(circuit, lineage_of(replace(model, groups=[["a", "b"]])))
