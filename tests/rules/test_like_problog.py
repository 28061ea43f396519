"""Our own grounder gives ProbLog's results for arithmetic, bounded recursions and parameters with keys."""

import math
import random
from ast import literal_eval
from unittest.mock import patch

import pytest
from problog.errors import ProbLogError
from problog.logic import Constant, Term

import lineagec as lc
from lineagec.frontends.language.functions import FUNCTIONS, SMALL, UNITS
from lineagec.frontends.prolog import choice


@pytest.fixture(scope="module")
def answers():
    db = lc.Database()

    def run(program, goal=None):
        db.clear_rules()
        with patch.object(choice, "is_installed", lambda: False):
            db.add_rules(program)
            return db.query(goal).to_dict()

    return run


def integer(rng):
    return rng.choice([rng.randint(-9, 9), rng.randint(0, 40), rng.randint(-(2**30), 2**30), 2**53 + 1])


def decimal(rng):
    return rng.choice([rng.randint(-99, 99) / 10, rng.randint(-999, 999) / 1000, rng.randint(-(10**9), 10**9) / 10**6])


def either(rng):
    return rng.choice([integer, decimal])(rng)


def problogs_value(name, operands):
    """What `is` gives in ProbLog, and before its rounding; or None for an error or a number that is not ours."""
    if name in ("**", "^", "<<", ">>") and abs(operands[1]) > 63:
        return None
    if name in ("/", "//", "div") and 2**53 + 1 in operands and (name == "/" or float in map(type, operands)):
        return None  # The last digit of such a quotient may differ.
    try:
        value = Term(name, *map(Constant, operands)).compute_value()
    except (ProbLogError, OverflowError, TypeError):
        return None
    return None if isinstance(value, complex) or abs(value) >= 2**62 else (Constant(value).value, value)


@pytest.mark.parametrize("function", [each for each in FUNCTIONS if each[0] not in (*UNITS, "log2")], ids=str)
@pytest.mark.parametrize("draw", [integer, decimal, either])
def test_each_function_has_problogs_values(answers, function, draw):
    (name, arity), rng = function, random.Random(str(function))
    rows = [[draw(rng) for _ in range(arity)] for _ in range(150)]
    expected = {at: value for at, row in enumerate(rows) if (value := problogs_value(name, row)) is not None}
    facts, variables = "".join(f"n({at}, {str(rows[at])[1:-1]}).\n" for at in expected), ", ".join("AB"[:arity])
    is_infix = arity == 2 and name not in ("min", "max", "atan2")
    written = f"A {name} B" if is_infix else f"{name}({variables})"
    program = f"{facts} v(N, V) :- n(N, {variables}), V is {written}. query(v(_, _))."
    found = dict(literal_eval(atom[1:]) for atom in answers(program)) if expected else {}
    assert found.keys() == expected.keys()
    for at, (value, unrounded) in expected.items():
        assert type(found[at]) is type(value), rows[at]
        if abs(value) >= SMALL or name in "+-":
            assert found[at] == value, rows[at]
        else:
            assert math.isclose(found[at], unrounded, rel_tol=1e-14), rows[at]


PROGRAMS = {
    "decimals join": ("0.5::a(0.7). b(0.1). c(0.8). q :- a(X), b(Y), Z is X + Y, c(Z). query(q).", {"q": 0.5}),
    "decimals cancel": ("q(X, Y) :- X is 1 - 0.9 - 0.1, Y is 1.00001 - 1. query(q(_, _)).", {"q(0.0,1e-05)": 1}),
    "a long sum": (
        "a(0.1). q(Y) :- a(X), Y is " + " + ".join("X" * 30) + ". query(q(_)).",
        {"q(3.000000000000001)": 1},
    ),
    "tiny products": ("w(1e-12). P::a :- w(X), P is X * X / 3. query(a).", {"a": 1e-24 / 3}),
    "what is left": ("w(0.9, 0.1). A::a; B::b; 1-A-B::c :- w(A, B). query(c).", {"c": 0}),
    "complements": (
        """0.9999999999999999999999::a. 1-1e-30::b. 0.999999999999999999::c(X). w(0.9999999999). P::d :- w(P).
        0.25::e; 0.7499999999999999999::f.  n :- \\+e, \\+f.
        query(\\+a). query(\\+b). query(\\+c(1)). query(\\+d). query(n).""",
        {"\\+a": 1e-22, "\\+b": 1e-30, "\\+c(1)": 1e-18, "\\+d": 1e-10, "n": 1e-19},
    ),
    "a bound that is derived": (
        """days(1). last(L) :- days(D), L is 2 * D.  on(T) :- last(T).
        0.5::on(T) :- U is T + 1, on(U), T < L, last(L).  query(on(0)).""",
        {"on(0)": 0.25},
    ),
    "an uncertain bound": (
        "0.5::end(2). 0.5::end(4). up(T) :- end(T). up(T) :- end(E), T < E, U is T + 1, up(U). query(up(0)).",
        {"up(0)": 0.75},
    ),
    "a bound in mutual recursion": (
        """top(3). more(T) :- top(H), T < H.  a(T) :- \\+ more(T).  a(T) :- more(T), b(T).
        0.5::b(T) :- U is T + 1, a(U).  query(a(0)).""",
        {"a(0)": 0.125},
    ),
    "a negated rule over a fact": (
        """top(2). over(T) :- top(H), T >= H.  done(T) :- over(T).  0.5::done(T).
        at(0). at(U) :- at(T), \\+ done(T), U is T + 1.  query(at(_)).""",
        {"at(0)": 1, "at(1)": 0.5, "at(2)": 0.25},
    ),
    "a negation inside a test": (
        """zero(N) :- N =:= 0.  left(N) :- \\+ zero(N).  f(N) :- zero(N).
        0.5::f(N) :- left(N), M is N - 1, f(M).  query(f(2)).""",
        {"f(2)": 0.25},
    ),
    "a negated conjunction": (
        "top(2). at(0). at(U) :- at(T), \\+ (top(H), T >= H), U is T + 1. query(at(_)).",
        {"at(0)": 1, "at(1)": 1, "at(2)": 1},
    ),
}


@pytest.mark.parametrize(("program", "expected"), PROGRAMS.values(), ids=PROGRAMS)
def test_program(answers, program, expected):
    assert answers(program) == pytest.approx(expected, rel=1e-9, abs=0)


def test_a_mark_with_keys_learns_and_keeps_a_value_for_each():
    db = lc.Database()
    db.add_table("sells", {"shop": ["a, (b)", "a, (b)", "c", "d"], "item": [1, 2, 3, 4]})
    db.add_rules("t(0.1, Shop)::good(Item) :- sells(Shop, Item).  t(_)::open.")
    learned = db.learn(examples=[{"good(1)": True, "good(2)": False, "open": True}])
    assert learned.to_dict() == pytest.approx({"good(Item) [Shop='a, (b)']": 0.5, "open": 1}, abs=1e-3)
    db.learn({"good(3)": 0.8})
    assert db.query("good(I)").probability == pytest.approx([0.5, 0.5, 0.8, 0.1], abs=1e-3)
