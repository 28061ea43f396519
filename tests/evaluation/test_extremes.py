"""Closed forms at the ends of the range, on circuits too large to enumerate."""

import math
import signal
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from circuits import Wires

import lineagec as lc
from lineagec.compiler.model.literals import AND, DECISION, FALSE, TRUE


def wires_for(p):
    return Wires(lc.Tuples(lc.Names({"id": np.arange(len(p))}), np.array(p, float)))


def any_of(wires, literals):
    return wires.gate(AND, *(literal ^ 1 for literal in literals)) ^ 1


def near(value):
    return pytest.approx(value, rel=1e-11, abs=0)


def test_a_disjunction_of_rare_tuples_and_the_negation_of_a_likely_one():
    wires = wires_for([1e-20] * 6 + [0.5] * 80)
    result = wires.circuit([any_of(wires, wires.leaves[:6]), any_of(wires, wires.leaves[6:])]).evaluate()
    assert result.probability == near([6e-20, 1])
    assert result.gradient.data == near([1] * 6 + [2.0**-79] * 80)


def test_below_the_range_of_a_double():
    wires = wires_for([0.01] * 400)
    result = wires.circuit([wires.gate(AND, *wires.leaves), FALSE, wires.leaves[0]]).evaluate()
    assert result.probability.tolist() == [0, 0, 0.01]
    assert result.log_probability == near([-800 * math.log(10), -math.inf, math.log(0.01)])
    assert result.scaled_probability.text().tolist() == ["1.00000000000001e-800", "0.0", "0.01"]
    assert result.scaled_gradient.log[:400] == near([-798 * math.log(10)] * 400)
    assert result.vjp([1, 0, 0], log=True) == near([100] * 400)
    assert "1.00000000000001e-800" in repr(result)


def test_a_gradient_below_doubles_of_an_ordinary_probability():
    wires = wires_for([0.5] * 2000)
    circuit = wires.circuit([any_of(wires, wires.leaves)])
    assert circuit.evaluate().scaled_gradient.log == near([-1999 * math.log(2)] * 2000)
    assert circuit.evaluate(evidence={0: False}).scaled_gradient.log[:2] == near([-math.inf, -1998 * math.log(2)])


@pytest.mark.parametrize("rare", [1, 10, 100, 400, 3000, 20_000])
def test_the_posterior_of_a_tuple_that_only_a_rare_branch_skips(rare):
    wires = wires_for([0.25] + [1 / 16] * rare)
    x, *others = wires.leaves
    result = wires.circuit([], any_of(wires, [wires.gate(AND, *others), x ^ 1])).evaluate()
    assert result.scaled_posterior.log[0] == near(math.log(1 / (3 + 16.0**-rare)) - rare * math.log(16))


def test_a_rare_condition_under_a_conjunction_of_decisions():
    wires = wires_for([1, 2.0**-70, 1 / 64, 1 / 64, 0.3])
    sure, rare, a, b, free = wires.leaves
    test = wires.gate(DECISION, free, *[wires.gate(AND, rare, a ^ 1)] * 2)
    condition = wires.gate(AND, sure, wires.gate(DECISION, test, b ^ 1, TRUE)) ^ 1
    assert wires.circuit([], condition).evaluate().posterior == near([1, 1, 0, 1, 0.3])


def chain(count):
    """The parity of all tuples."""
    wires = wires_for(np.random.default_rng(0).uniform(0, 1e-4, count))
    odd = FALSE
    for leaf in wires.leaves:
        odd = wires.gate(DECISION, leaf, odd ^ 1, odd)
    return wires.circuit([odd])


def test_threads_share_a_circuit_and_change_no_result():
    circuit = chain(20_000)
    batch = np.random.default_rng(1).uniform(0, 1e-4, (50, 20_000))
    expected = (1 - np.prod(1 - 2 * batch, axis=1, keepdims=True)) / 2
    assert circuit.probability(batch, threads=3) == near(expected)
    assert np.array_equal(circuit.evaluate(batch, threads=3).vjp(), circuit.evaluate(batch, threads=1).vjp())
    with ThreadPoolExecutor(4) as pool:
        slopes = list(pool.map(lambda p: circuit.evaluate(p).gradient.toarray()[0], batch))
    assert np.allclose(slopes, (1 - 2 * expected) / (1 - 2 * batch), rtol=1e-10)


def test_threads_may_be_the_first_to_use_a_circuit(tmp_path):
    """Names, weights, stages and the evaluator are all made on first use."""
    chain(3000).save(tmp_path / "c.lcc")

    def ask(circuit, number):
        name = circuit.variables[number]
        result = circuit.evaluate({circuit.variables[-1]: number / 8}, evidence={name: bool(number % 2)})
        parts = circuit.probability(), result.probability, result.vjp(), result.gradient.data, result.posterior
        return np.concatenate(parts).tolist()

    expected = [ask(lc.load(tmp_path / "c.lcc"), number) for number in range(8)]
    with ThreadPoolExecutor(8) as pool:
        for _ in range(10):
            assert list(pool.map(ask, [lc.load(tmp_path / "c.lcc")] * 8, range(8))) == expected


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs POSIX timers")
@pytest.mark.parametrize("threads", [1, 2])
def test_ctrl_c_stops_a_batch_that_would_take_many_minutes(threads):
    wires = wires_for([0.5])
    circuit = wires.circuit([wires.gate(AND, wires.leaves[0], *[TRUE] * 1_000_000)])
    before = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_REAL, 0.1)
            circuit.probability(np.full((1_000_000, 1), 0.5), threads=threads)
    finally:
        signal.signal(signal.SIGALRM, before)
