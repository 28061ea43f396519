import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from rules_oracle import Program, Rule
from ucqs import ARITIES, Q_V, Q_W, database, links

import lineagec as lc

WIDER = {name: arity + 1 for name, arity in ARITIES.items()}
EACH_W = links(3, "Z, ") + "w(Z) :- (h0(Z); h2(Z)), (h0(Z); h3(Z)), (h1(Z); h3(Z)).\n"


def assert_equals_grounded(db, goal, lifted=True):
    answers, grounded = db.query(goal), lc.compile(db.ground(goal).lineage)
    assert not lifted or answers.circuit.notes["lifted answers"]
    assert list(answers.circuit.answers) == list(grounded.answers)
    np.testing.assert_allclose(answers.probability, grounded.probability(), rtol=1e-11)
    return answers, grounded


@pytest.mark.parametrize(
    ("rules", "arities", "goal"),
    [
        (Q_W, ARITIES, "q"),
        (Q_V, ARITIES, "q"),
        ("q :- r(X), s(X, Y), t(Y). q :- r(X), s(X, Y).", ARITIES, "q"),
        ("q :- r(X), s(X, Y), s(U, Y).", ARITIES, "q"),
        (Q_W + " query(q). query(h1). query(r(_)).", ARITIES, None),
        (Q_W + " 0.3::a. 0.6::b. 0.5::c. e :- a; c. evidence(e).", ARITIES, "q; b"),
        (Q_W + " 0.6::b(1). 0.1::b(2).", ARITIES, "q, b(X), X > 1"),
        (EACH_W, WIDER, "w(Z)"),
        (EACH_W + "query(w(_)).", WIDER, None),
        (EACH_W, WIDER, "w(_)"),
        (EACH_W + "0.5::u(a, 0). 0.4::u(a, 1). 0.3::u(b, 1). 0.3::u(c, 7).", WIDER, "u(A, _Z), w(_Z)"),
    ],
)
def test_lifted_equals_grounded(rules, arities, goal):
    answers, grounded = assert_equals_grounded(database(rules, 2, arities), goal)
    shared = list(grounded.variables)
    mine = answers.circuit.evaluate().gradient[:, answers.circuit.variables.positions(shared)]
    np.testing.assert_allclose(mine.toarray(), grounded.evaluate().gradient.toarray(), atol=1e-12)


@pytest.mark.parametrize("scale", [1e-3, 1e-60])
def test_nothing_cancels(scale):
    assert_equals_grounded(database(Q_W, scale=scale), "q")


def test_a_large_instance_has_a_circuit_of_linear_size(tmp_path):
    db = database(Q_W, 30, scale=0.03)
    circuit = db.query("q", timeout=60).circuit
    assert len(circuit.graph) < 60 * len(circuit.variables)
    circuit.save(tmp_path / "w.lcc")
    assert lc.load(tmp_path / "w.lcc").probability() == circuit.probability()
    assert db.query("q", top=1).circuit.probability() == circuit.probability()


def test_the_circuit_is_equivalent_to_the_lineage():
    answers = database(Q_W).query("q")
    assert lc.verify(answers.circuit, answers.lineage)


def test_missing_values_join_with_nothing():
    db = database(Q_V.replace("q :- r(X), t(Y).", "q :- r(X), r(X), t(Y)."))
    db.insert("r", {"c0": [None], "p": [0.5]})
    assert_equals_grounded(db, "q", lifted=False)


LINKS = [("r", "X"), ("s1", "X", "Y"), ("s2", "X", "Y"), ("t", "Y")]
PIECES = [LINKS[0:2], LINKS[1:3], LINKS[2:4], LINKS[:1], LINKS[3:], LINKS[1:2], [("s1", "X", 1)], [LINKS[1], LINKS[3]]]
ROWS = [("r", 0), ("r", 1), ("t", 0), ("t", 1), *((s, x, y) for s in ("s1", "s2") for x in (0, 1) for y in (0, 1))]


@settings(max_examples=15)
@given(
    st.lists(st.lists(st.sampled_from(PIECES), min_size=1, max_size=2), max_size=2),
    st.dictionaries(st.sampled_from(ROWS), st.sampled_from([0.1, 0.5, 0.9, None]), max_size=5),
)
def test_random_unions_against_their_worlds(extra, rows):
    facts = dict.fromkeys([("r", 0), ("s1", 1, 0), ("s2", 0, 0), ("t", 1)], 0.4) | rows
    rules = [Rule(((p, atom),)) for atom, p in facts.items()]
    for pieces in [[PIECES[0]], [PIECES[7]], PIECES[3:5], *extra]:
        body = [
            (name, *(f"{t}{i}" if t != 1 else t for t in terms)) for i, p in enumerate(pieces) for name, *terms in p
        ]
        rules.append(Rule(((None, ("q",)),), tuple(body)))
    program, db = Program(rules, [("q",)]), lc.Database()
    db.add_rules(str(program))
    assert db.query().to_dict()["q"] == pytest.approx(float(program.probabilities().get("q", 0)), rel=1e-12)
