import operator
from functools import reduce

import pytest
from hypothesis import given, settings, strategies as st
from oracle import Model, holds
from strategies import lineage_of, models
from truth import assert_hash_consed, assert_same_answers, values_in

import lineagec as lc
from lineagec.frontends.inputs.dumps import dump_tables, formula_of, write
from lineagec.frontends.inputs.formulas import to_lineage

P = {"a": 0.5, "r:1": 0.25, 'Zoë "Z", (x)': 0.125, "true": 0.75}
PRECEDENCE = {"or": 0, "xor": 1, "and": 2}
SPELLINGS = {"or": ["|", " ∨ ", "⊕"], "xor": [" ^ "], "and": ["&", " ∧ ", "\u00a0⊗\n"], "not": ["~", "¬ "]}  # noqa: RUF001

formulas = st.recursive(
    st.sampled_from([*P, *P, True, False]),
    lambda part: (
        st.tuples(st.just("not"), part)
        | st.builds(
            lambda kind, parts: (kind, *parts),
            st.sampled_from(list(PRECEDENCE)),
            st.lists(part, min_size=2, max_size=4),
        )
        | st.builds(lambda k, parts: ("atleast", k, *parts), st.integers(0, 5), st.lists(part, min_size=1, max_size=5))
    ),
    max_leaves=14,
)


def spelled(formula, random, outer=0):
    if isinstance(formula, bool):
        return random.choice([str.lower, str.upper])(str(formula))
    if isinstance(formula, str):
        return formula if formula in ("a", "r:1") else '"' + formula.replace('"', '""') + '"'
    kind, *parts = formula
    if kind == "not":
        return random.choice(SPELLINGS[kind]) + spelled(parts[0], random, 3)
    if kind == "atleast":
        return f"atleast ({parts[0]}, {', '.join(spelled(part, random) for part in parts[1:])})"
    text = random.choice(SPELLINGS[kind]).join(spelled(part, random, PRECEDENCE[kind]) for part in parts)
    return f"({text})" if PRECEDENCE[kind] < outer or random.random() < 0.2 else text


def in_python(formula, leaves):
    match formula:
        case bool():
            return lc.all_of(formula)
        case str():
            return leaves[formula]
        case ("not", part):
            return ~in_python(part, leaves)
        case ("atleast", k, *parts):
            return lc.at_least(k, (in_python(part, leaves) for part in parts))
        case (kind, *parts):
            combine = {"and": operator.and_, "or": operator.or_, "xor": operator.xor}[kind]
            return reduce(combine, (in_python(part, leaves) for part in parts))


def read_formulas(probs=P, **answers):
    return lc.read({"answer": list(answers), "lineage": list(answers.values())}, probs)


@settings(max_examples=15)
@given(st.lists(formulas, min_size=8, max_size=8), st.randoms())
def test_text_means_what_the_oracle_says(drawn, random):
    model = Model(P, {f"q{i}": formula for i, formula in enumerate(drawn)})
    lineage = read_formulas(**{name: spelled(formula, random) for name, formula in model.answers.items()})
    assert_same_answers(lineage, model)
    assert_hash_consed(lineage)


@given(formulas)
def test_python_means_what_the_oracle_says(formula):
    leaves = dict(zip(P, lc.variables(P), strict=True))
    lineage = to_lineage({"q": in_python(formula, leaves)})
    assert_same_answers(lineage, Model(P, {"q": formula}))
    assert_hash_consed(lineage)


@settings(max_examples=15)
@given(models())
def test_written_lineage_reads_back(model):
    lineage = lc.read(*dump_tables(lineage_of(model)))
    assert_same_answers(lineage, Model(model.p, model.answers, model.groups))
    for world in Model(model.p, groups=model.groups).worlds:
        assert all(values_in(lineage, world, lineage.conditions)) == all(holds(c, world) for c in model.conditions)


@pytest.mark.parametrize("suffix", ["csv", "tsv", "parquet", "json", "jsonl"])
def test_files_keep_odd_names_groups_and_tails(tmp_path, suffix):
    ids = ["=a", "_g1", 'say "hi", (twice)', "TRUE"]
    probs = {"id": ids, "p": ["0.25", "0.5", "0.99999999999999999999", "1e-300"], "One Of": ["g", "g", "", ""]}
    shared = '("=a" | "say ""hi"", (twice)")'
    lineage = read_formulas(probs, q=f"{shared} & _g1", r=f'{shared} & ~"TRUE"')
    write(lineage, tmp_path / f"d.{suffix}", tmp_path / f"p.{suffix}")
    back = lc.read(tmp_path / f"d.{suffix}", tmp_path / f"p.{suffix}")
    assert back.variables == ids and back.tuples.group.tolist() == [0, 0, -1, -1]
    assert back.tuples.probability.tolist() == [0.25, 0.5, 1, 1e-300]
    assert back.tuples.complement[2] == pytest.approx(1e-20, rel=1e-14, abs=0)
    assert [formula_of(back, name) for name in "qr"] == [formula_of(lineage, name) for name in "qr"]


def test_shared_gates_are_written_once_and_shown_up_to_a_limit():
    leaves = lc.variables({f"x{i}": 0.5 for i in range(60)})
    lineage = to_lineage(reduce(operator.xor, leaves))
    assert sum(map(len, dump_tables(lineage)[0]["lineage"])) < 3000
    assert formula_of(lineage, "answer", 100).endswith("...")


def test_answers_use_each_other_in_any_order_and_rows_are_alternatives():
    dump = {"answer": ["q", "_h", "q", "a"], "lineage": ["~_h", "a & r:1", "r:1 & a", "a & ~q"]}
    lineage = lc.read(dump, P)
    assert_same_answers(lineage, Model(P, {"q": True, "a": False}))
    assert lineage.helper.tolist() == [False, True, False]


def test_depth_needs_no_recursion():
    count = 50_000
    text = "".join(f"x{i} {'&|'[i % 2]} (" for i in range(count)) + "x0" + ")" * count
    probs = {f"x{i}": 0.5 for i in range(count)}
    assert len(read_formulas(probs, q=text).graph) == count
    chain = nested = False
    for i, leaf in enumerate(lc.variables(probs)):
        chain |= leaf
        nested = ~nested & leaf if i else leaf
    assert len(to_lineage(chain).graph) == 1
    assert len(to_lineage(nested).graph) == count - 1
    assert repr(nested).endswith("...")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("(a & a", r"row 2: in the formula of 'q', at character 1, .* never closed"),
        ("a)", "closes nothing"),
        ("a &", "at its end.*an id is missing"),
        ("a and a", "character 3.*operator"),
        ("f(a)", "double quotes"),
        ("a, a", "comma"),
        ('"a', "quote is never closed"),
        ('" "', "id is empty"),
        ("atleast(a, a)", "whole number"),
        ("", "formula is empty"),
        ("a | zebra", "row 2: 'zebra' is neither an id"),
        ("a | q", "q uses q"),
        ("atleast(10000" + ", a" * 20_000 + ")", "10,000 of 20,000 is too large"),
    ],
    ids=lambda value: value[:12],
)
def test_bad_formulas_are_refused(text, message):
    with pytest.raises(lc.Error, match=message):
        read_formulas(fine="a", q=text)


def test_variables_keep_their_order_and_groups():
    red, _ = lc.one_of({"red": 0.5, "blue": 0.25})
    _, b = lc.variables({"a": 0.1, "b": 0.2})
    lineage = to_lineage({"q": b & red, "_h": ~b}, conditions=[b | red])
    assert lineage.variables == ["red", "blue", "a", "b"] and lineage.tuples.group.tolist() == [0, 0, -1, -1]
    assert lineage.helper.tolist() == [False, True] and len(lineage.conditions) == 1
    assert repr(~(b & red) | lc.at_least(1, b, True)) == "~(b & red) | at_least(1, b, True)"


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda a: a and a, "no truth value"),
        (lambda a: a & "b", "'b' is not a formula"),
        (lambda a: lc.at_least(0.5, a), "whole number"),
        (lambda a: lc.variables({"b": float("nan")}), "not a probability"),
        (lambda a: lc.variables(["b"]), "mapping"),
        (lambda a: lc.one_of({"b": 0.6, "c": 0.6}), "sum to 1.2"),
        (lambda a: to_lineage(a | lc.variables({"a": 0.1})[0]), "two variables are named 'a'"),
    ],
)
def test_mistakes_in_python_are_named(mistake, message):
    with pytest.raises(lc.Error, match=message):
        mistake(*lc.variables({"a": 0.5}))
