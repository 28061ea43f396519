"""Each construct of the language, against values worked out by hand."""

import math

import pytest

import lineagec as lc


@pytest.fixture(scope="module")
def answers():
    db = lc.Database()

    def run(program, goal=None):
        db.clear_rules()
        db.add_rules(program)
        return db.query(goal).to_dict()

    return run


PROGRAMS = {
    "two causes": ("0.3::p(1). 0.6::p(1). query(p(_)).", {"p(1)": 0.72}),
    "alternatives": (
        "0.3::c(r); 0.5::c(b). both :- c(r), c(b). no :- \\+ c(_). query(both). query(no).",
        {"both": 0, "no": 0.2},
    ),
    "alternatives share a body": ("0.5::a. 0.2::x; 0.6::y <- a. e :- x ; y. query(e).", {"e": 0.4}),
    "a coin for each grounding": ("e(a,1). e(a,2). 0.5::h(X) :- e(X,_). query(h(_)).", {"h(a)": 0.75}),
    "one coin for a disjunction": ("a. b. 0.5::h :- a ; b. query(h).", {"h": 0.5}),
    "one coin however it is called": ("e(1,2). 0.5::p(X,Y) :- e(X,Y). q :- p(1,_), p(_,2). query(q).", {"q": 0.5}),
    "fact with a variable": ("0.5::h(C). two :- h(1), h(2), h(1). query(two).", {"two": 0.25}),
    "probability from a variable": ("w(a,1). w(b,3). W/4::p(X) :- w(X,W). query(p(_)).", {"p(a)": 0.25, "p(b)": 0.75}),
    "probability from an expression": (
        "1/3::a; 1-2/3::b. exp(-1)::c. query(b). query(c).",
        {"b": 1 / 3, "c": math.exp(-1)},
    ),
    "start of a learnable fact": ("t(0.25)::a. query(a).", {"a": 0.25}),
    "nested disjunction": (
        "0.5::a(1). 0.5::b(1). 0.5::b(2). d(1). d(2). p(X) :- d(X), (a(X) ; b(X), X > 1). query(p(_)).",
        {"p(1)": 0.5, "p(2)": 0.5},
    ),
    "disjunction of tests": ("d(1). d(3). d(7). p(X) :- (X < 2 ; X > 5), d(X). query(p(_)).", {"p(1)": 1, "p(7)": 1}),
    "negated conjunction": ("0.5::a(1). 0.4::b(1). p :- not (a(X), b(X)). query(p).", {"p": 0.8}),
    "double negation": ("0.3::a(1). p :- \\+ \\+ a(_). query(p).", {"p": 0.3}),
    "negation before its binder": (
        "0.3::a(1). d(1). d(2). p(X) :- \\+ a(X), d(X). query(p(_)).",
        {"p(1)": 0.7, "p(2)": 1},
    ),
    "repeated variable under negation": ("e(1,2). p :- \\+ e(X,X). query(p).", {"p": 1}),
    "negated head": ("0.8::f(a). f(b). 0.5::\\+f(X) :- g(X). g(a). query(f(_)).", {"f(a)": 0.4, "f(b)": 1}),
    "negated query": ("0.3::p(1). query(\\+p(2)). query(\\+p(_)).", {"\\+p(2)": 1, "\\+p(1)": 0.7}),
    "negation through recursion": ("0.5::m(1,2). 0.5::m(2,3). w(X) :- m(X,Y), \\+ w(Y). query(w(1)).", {"w(1)": 0.25}),
    "counter bound by the call": ("0.5::w(0). 0.5::w(T) :- T > 0, S is T-1, w(S). query(w(3)).", {"w(3)": 1 / 16}),
    "fibonacci": (
        "f(0,0). f(1,1). f(N,F) :- N > 1, A is N-1, B is N-2, f(A,X), f(B,Y), F is X+Y. query(f(15,_)).",
        {"f(15,610)": 1},
    ),
    "recursion stopped by a negation": (
        "n(0). stop(3). n(Y) :- n(X), \\+ stop(X), Y is X+1. top(X) :- n(X), X > 2. query(top(_)).",
        {"top(3)": 1},
    ),
    "between": (
        "0.5::d(X) :- between(1,3,X). s(N,K) :- d(N), between(N,2,K). query(s(_,_)).",
        {"s(1,1)": 0.5, "s(1,2)": 0.5, "s(2,2)": 0.5},
    ),
    "between in a recursion": (
        "n(1). n(Y) :- n(X), X < 3, H is X+1, between(X,H,Y). query(n(_)).",
        {"n(1)": 1, "n(2)": 1, "n(3)": 1},
    ),
    "succ": ("n(0). n(2). p(A,B) :- n(X), succ(X,A), succ(B,X). query(p(_,_)).", {"p(3,1)": 1}),
    "mixed constants": (
        "v(1). v(1.0). v(a). v('1'). v('A b'). w(1). w('A b'). p(X) :- v(X), w(X). query(p(_)).",
        {"p(1)": 1, "p('A b')": 1},
    ),
    "arithmetic on mixed numbers": ("v(1). v(2.5). p(Y) :- v(X), Y is X*2. query(p(_)).", {"p(2)": 1, "p(5.0)": 1}),
    "type tests": (
        "v(1). v(2.5). v(a). p(X) :- v(X), number(X), X > 2. q(X) :- v(X), atom(X). query(p(_)). query(q(_)).",
        {"p(2.5)": 1, "q(a)": 1},
    ),
    "order of terms": (
        "v(10). v(9). v(a). p(X,Y) :- v(X), v(Y), X @< Y. query(p(_,_)).",
        {"p(9,10)": 1, "p(9,a)": 1, "p(10,a)": 1},
    ),
    "spellings of one atom": ("0.5::p('a', 0x10). q :- p(a,16), p( \"a\" , 016 ). query(q).", {"q": 0.5}),
    "quotes": (
        "0.5::p('it''s'). 0.5::p('a,b). %'). query(p(_)). query(p('it\\'s')).",
        {"p('it\\'s')": 0.5, "p('a,b). %')": 0.5},
    ),
    "dates": ("d(2020-02-28). p(E) :- d(D), E is D + 2, E > 2020-02-29. query(p(_)).", {"p(2020-03-01)": 1}),
    "comments": ("/* a.\n b. */ 0.5::a. % c.\nb :- /* x. */ a. % y.\nquery(b).", {"b": 0.5}),
    "evidence": ("0.5::a. 0.5::b. c :- a ; b. evidence(c). query(a).", {"a": 2 / 3}),
    "evidence from a rule": (
        "0.5::s(1). 0.5::s(2). o(1,true). o(2,false). evidence(s(X),V) :- o(X,V). query(s(_)).",
        {"s(1)": 1, "s(2)": 0},
    ),
    "query from a rule": ("0.5::s(1). 0.5::s(2). d(2). query(s(X)) :- d(X).", {"s(2)": 0.5}),
    "constraint": ("0.5::d(a). 0.4::d(b). :- d(A), d(B), A \\= B. query(d(_)).", {"d(a)": 0.375, "d(b)": 0.25}),
    "rule that must hold": ("0.5::s(1). 0.5::t(1). :- s(X), \\+ t(X). query(t(1)).", {"t(1)": 2 / 3}),
    "ground rules and others in one cycle": (
        "0.5::e(1). 0.5::b. a :- p(1). p(X) :- e(X). p(1) :- c. c :- a. c :- b. query(a).",
        {"a": 0.75},
    ),
    "plain and other spellings of ground rules": (
        "1/4::a. t(0.5)::b. c :- not(a), \\+(b). d :- not a. e :- (a ; b). query(c). query(d). query(e).",
        {"c": 0.375, "d": 0.75, "e": 0.625},
    ),
    "recursion that only its call ends": (
        "n(0). n(N) :- succ(M,N), n(M). 0.5::e(1,2). r(1). r(Y) :- r(X), e(X,Y), n(Y). query(r(2)).",
        {"r(2)": 0.5},
    ),
    "recursion that a second recursive atom ends": (
        "0.5::n(0). b(0). b(0) :- n(1). a(X) :- n(X), b(X). n(Y) :- a(X), Y is X+1. query(n(_)).",
        {"n(0)": 0.5, "n(1)": 0.5},
    ),
    "nothing derivable": ("p(X) :- p(X). q :- \\+ p(1). query(q). query(p(_)).", {"q": 1}),
    "queries that overlap": ("0.5::p(1). query(p(1)). query(p(_)). query(p(X)).", {"p(1)": 0.5}),
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_program(answers, name):
    program, expected = PROGRAMS[name]
    assert answers(program) == pytest.approx(expected)


def test_arithmetic_is_pythons(answers):
    expected = {
        "7 // 2": 3,
        "-7 // 2": -4,
        "-7 mod 3": 2,
        "7 mod -3": -2,
        "7 / 2": 3.5,
        "4 / 2": 2.0,
        "2 ** 62": 2**62,
        "2 ** -1": 0.5,
        "(0-1) ** 101": -1,
        "5 ** 0": 1,
        "2 + 3 * 4 - 1": 13,
        "1 - 2 - 3": -4,
        "round(2.5)": 2,
        "floor(-0.5)": -1,
        "max(1, 2) - abs(-5)": -3,
        "sqrt(16)": 4.0,
        "6 /\\ 3": 2,
        "1 << 4": 16,
        "7.5 // 2": 3.0,
        "- 2 ** 2": -4,
        "3 -1": 2,
    }
    program = " ".join(f"v{i}(X) :- X is {text}. query(v{i}(_))." for i, text in enumerate(expected))
    assert list(answers(program)) == [f"v{i}({value})" for i, value in enumerate(expected.values())]


REFUSALS = {
    "e(1). b :- " + ", ".join(["e(_)"] * 301) + ". query(b).": "limit of 300 goals",
    "e(" + ", ".join("a" * 501) + "). query(e(" + ", ".join("_" * 501) + ")).": "limit of 500 arguments",
    "a(2021-02-29). query(a(_)).": "column 3: 2021-02-29 is not a valid",
    "a(1e999). query(a(_)).": "too large",
    "0.5:a. query(a).": "followed by ::",
    "# note\na. query(a).": "a comment starts with %",
    "a(\u2018x\u2019). query(a(_)).": "straight quotes",
    "a. b :- !a. query(b).": "for 'not'",
    "a(). query(a).": "no brackets",
    "0.5::a. 0.5::world_weight(2) :- a. query(a).": "column 14: world_weight stands alone",
    "0.5::a. world_weight(x) :- a. query(a).": "column 9: a number is needed",
    "0.5::a. 0.5::evidence(a). query(a).": "evidence stands alone",
    "p :- a, !.": "cut",
    "p :- (a -> b ; c).": "if-then-else",
    "p(X) :- q(X), X != 1.": r"write \\= ",
    "p(X) :- q(X), X <= 1.": "write =< ",
    "a.\nb :- a\nc.": "line 3, column 1: .*full stop missing",
    "a. b :- a": "column 4: this clause does not end",
    "p('a).": "quote is not closed",
    "0,5::a.": "decimal point",
    "a; b.": "each alternative needs a probability",
    "Parent(a).": "starts in lower case",
    "p(2021-02-30).": "not a valid",
    "p :- " + "\\+ " * 5000 + "a.": "limit of 100 levels",
    "parent(a,b). q :- parnet(_,_). query(q).": "column 19: unknown predicate parnet/2.*parent/2",
    "parent(a,b). query(parent(a)).": "parent/1.*parent/2",
    "d(1). p(X,Y) :- d(X). query(p(_,_)).": "unsafe.*variable Y",
    "d(1). p :- d(X), X < Z. query(p).": "column 18: .*variable Z",
    "1.5::a. query(a).": "a is 1.5",
    "w(2). W::a :- w(W). query(a).": "W=2.* is 2.0",
    "0.6::a; 0.6::b. query(a).": "sum to 1.2",
    "t(_)::a. query(a).": "to be learned",
    "d(0). p(Y) :- d(X), Y is 1/X. query(p(_)).": "no value for X = 0",
    "d(1). d(a). p :- d(X), X > 0. query(p).": "no value for X = a",
    "d(a). p(Y) :- d(X), Y is X+1. query(p(_)).": "number is needed",
    "n(1). n(Y) :- n(X), Y is X*2. query(n(_)).": "limit of 63 bits",
    "0.5::a. p :- a, \\+ q. q :- p. query(p).": r"q -> p -> \\\+ q",
    "0.5::e(1,2). e(2,1). w(X) :- e(X,Y), \\+ w(Y). query(w(1)).": r"cycle.*w\(\d\) -> w\(\d\)",
    "0.5::a. 0.5::b. c :- a. evidence(b). evidence(a). evidence(c,false). query(b).": r":\n.*a, true.\n.*c, false.$",
    "d(1). d(2). 0.5::a. :- d(X), X > 1. query(a).": "column 21: the constraint with X = 2",
    "0.5::a(1). evidence(a(_)). query(a(1)).": "ground atoms",
    "a. evidence(a, maybe).": "true or false",
}


@pytest.mark.parametrize("program", REFUSALS, ids=lambda program: program[:40])
def test_refusal(answers, program):
    with pytest.raises(lc.Error, match=REFUSALS[program]):
        answers(program)


@pytest.mark.parametrize("step", ["n(X), Y is X+1", "n(X), n(Z), Y is X+Z"])
def test_endless_grounding_stops_at_the_limit(step):
    db = lc.Database()
    db.add_rules(f"n(1). n(Y) :- {step}.")
    with pytest.raises(lc.Error, match="limit of 200 atoms"):
        db.query("n(X)", max_atoms=200)


def test_grounding_keeps_its_time_budget():
    db = lc.Database()
    db.add_rules("n(1). n(Y) :- n(X), Y is X+1.")
    with pytest.raises(lc.BudgetError, match="grounding"):
        db.query("n(X)", max_atoms=10**9, timeout=0.05)


@pytest.mark.parametrize(
    "constant",
    [
        "zoë",
        "été",
        "東京",
        "noté",
        "'Émile'",
        r"'O\'N, il'",
        "'it''s'",
        '"a b"',
        "2020-02-29",
        "1e-3",
        "-0.50",
        "2E5",
        "-0",
    ],
)
def test_plain_facts_are_read_as_the_grammar_reads_them(answers, constant):
    plain = f".5::é({constant}, 1). noté :- é({constant}, 1). query(é(_, _)). query(noté)."
    found = answers(plain)
    assert found == answers(plain.replace(", 1)", ", /**/ 1)")) and list(found.values()) == [0.5, 0.5]


def test_a_capital_beyond_ascii_starts_a_variable(answers):
    assert answers("0.5::a(b). c(Été) :- a(Été). query(c(Été)).") == {"c(b)": 0.5}


def test_plain_ground_rules_with_alternatives(answers):
    found = answers(r"""
        0.5::a. 0.25::b(';'). 0.5::c.
        d :- a, b(';') ; \+a, not c;c, b(';').
        0.5::e :- a ; c.
        0.5::f :- b(';').
        query(d). query(e). query(f).""")
    assert found == pytest.approx({"d": 0.125 + 0.25 + 0.0625, "e": 0.375, "f": 0.125})
