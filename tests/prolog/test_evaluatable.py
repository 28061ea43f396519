"""Code for ProbLog's Python API gives the same results with our `get_evaluatable` as with ProbLog's."""

import problog
import pytest
from problog.engine import DefaultEngine
from problog.errors import InconsistentEvidenceError, InvalidValue
from problog.evaluator import SemiringLogProbability, SemiringSymbolic
from problog.learning.lfi import run_lfi
from problog.logic import Term
from problog.program import PrologString

import lineagec.problog

MODEL = """0.3::a. 0.6::b. 0.2::c(1); 0.5::c(2); 0.1::c(3). 0.5::e(1, 2). 0.5::e(2, 1).
    r(X) :- c(X), X < 3.  r(Y) :- r(X), e(X, Y).  d :- a, \\+ r(1).  d :- b.  never :- fail.
    evidence(d). evidence(b, none). query(a). query(r(_)). query(\\+c(3)). query(never)."""
A, B, D = Term("a"), Term("b"), Term("d")


def grounded_by_hand(evaluatable):
    engine = DefaultEngine()
    formula = engine.ground_all(engine.prepare(PrologString(MODEL)), queries=[B], evidence=[(D, True)])
    return evaluatable.create_from(formula).evaluate()


USES = {
    "plain": lambda kind: kind.create_from(PrologString(MODEL)).evaluate(),
    "logarithms": lambda kind: kind.createFrom(PrologString(MODEL)).evaluate(semiring=SemiringLogProbability()),
    "propagation": lambda kind: kind.create_from(PrologString(MODEL), propagate_evidence=True).evaluate(),
    "evidence": lambda kind: kind.create_from(PrologString(MODEL)).evaluate(evidence={B: False, D: True}),
    "no evidence": lambda kind: kind.create_from(PrologString(MODEL)).evaluate(evidence={}),
    "kept": lambda kind: kind.create_from(PrologString(MODEL)).evaluate(evidence={B: False}, keep_evidence=True),
    "weights": lambda kind: kind.create_from(PrologString(MODEL)).evaluate(weights={A: 0.9}),
    "one node": lambda kind: (f := kind.create_from(PrologString(MODEL))).evaluate(f.get_node_by_name(A)),
    "by hand": grounded_by_hand,
}


@pytest.mark.parametrize("use", USES.values(), ids=USES)
def test_the_results_are_problogs(use):
    assert use(lineagec.problog.get_evaluatable()) == pytest.approx(use(problog.get_evaluatable()))


def test_problogs_learner_runs_on_it():
    examples = [[(D, True)], [(D, False)], [(D, False)], [(D, False)]]
    model = PrologString("t(0.5)::a. 0.5::b. d :- a, b.")
    assert run_lfi(model, examples, knowledge=lineagec.problog.Evaluatable)[1] == pytest.approx([0.5], abs=1e-3)


def test_other_semirings_and_errors_are_problogs():
    def compiled(text):
        return lineagec.problog.get_evaluatable("sdd").create_from(PrologString(text))

    assert compiled(MODEL).get_evaluator().evaluate_evidence() == pytest.approx(0.6 + 0.4 * 0.3 * (1 - 0.2 - 0.25))
    assert "0.3" in compiled("0.3::a. query(a).").evaluate(semiring=SemiringSymbolic())[A]
    for impossible in "0.3::a. b :- a. evidence(a). evidence(b, false).", "0.0::a. evidence(a).":
        with pytest.raises(InconsistentEvidenceError):
            compiled(impossible + " query(a).").evaluate()
    with pytest.raises(InvalidValue):
        compiled("0.7::a; 0.7::b. query(a). query(b).").evaluate()


def test_an_evaluator_takes_new_evidence():
    formula = lineagec.problog.get_evaluatable().create_from(
        PrologString("0.5::a. 0.5::b. d :- a ; b. evidence(d). query(a). query(b).")
    )
    evaluator, a, b = formula.get_evaluator(), formula.get_node_by_name(A), formula.get_node_by_name(B)
    assert evaluator.has_evidence() and evaluator.evaluate(a) == pytest.approx(2 / 3)
    evaluator.add_evidence(-b)
    evaluator.propagate()
    assert (evaluator.evaluate(a), evaluator.evaluate_evidence()) == pytest.approx((1, 0.25))
    evaluator.clear_evidence()
    evaluator.propagate()
    assert not evaluator.has_evidence() and evaluator.evaluate(a) == pytest.approx(0.5)
