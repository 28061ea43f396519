import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings, strategies as st
from oracle import Model
from truth import assert_hash_consed, assert_same_answers

import lineagec as lc
from lineagec.frontends.inputs.dumps import formula_of
from lineagec.frontends.inputs.dumps.cells import ColumnBuffers
from lineagec.kernels.text.ids import Ids

P = dict.fromkeys("abcdef", 0.5)
cells = st.sampled_from([*P, *P, "~a", "~ b", "~~c", ""])


def meaning(cell):
    return ("not", meaning(cell[1:].strip())) if cell.startswith("~") else cell or True


@settings(max_examples=30)
@given(st.integers(1, 4).flatmap(lambda n: st.lists(st.tuples(st.sampled_from("qrs"), *[cells] * n), min_size=1)))
def test_rows_mean_what_the_oracle_says(rows):
    answers = {name: ("or", *(("and", *map(meaning, row[1:])) for row in rows if row[0] == name)) for name, *_ in rows}
    lineage = lc.read(dict(zip(["answer", *"wxyz"], zip(*rows, strict=True), strict=False)), P)
    assert lineage.answers == list(answers)
    assert_same_answers(lineage, Model(P, answers))
    assert_hash_consed(lineage)


@pytest.mark.parametrize("spell", [int, lambda i: (i << 32) + i - 7, lambda i: f"{'t' * (i % 19)}{i}"])
def test_ids_are_numbered_as_a_dictionary_would(spell):
    values = [spell(i) for i in np.random.default_rng(1).integers(0, 150_000, 200_000).tolist()]
    ids, expected = Ids(isinstance(values[0], str)), {}
    cells = ColumnBuffers.of(values) if ids.textual else ColumnBuffers(np.array(values))
    assert cells.numbered(ids).tolist() == [expected.setdefault(value, len(expected)) for value in values]
    assert ids.texts(0, len(ids)) == list(map(str, expected))


def test_a_wide_integer_is_not_taken_for_a_narrow_one():
    ids = Ids(False)
    ids.number_integers(np.arange(1 << 17))
    assert (ids.number_integers(np.arange(1, 1 << 19) << 32, add=False) == len(ids)).all()


@pytest.mark.parametrize("threads", [1, 3])
def test_many_batches_keep_their_order(tmp_path, threads):
    count, dump, probs = 400_000, str(tmp_path / "d.parquet"), str(tmp_path / "p.parquet")
    duckdb.sql(f"SELECT i // 4 AS answer, i // 2 AS x, {count} + i AS y FROM range({count}) t(i)").write_parquet(dump)
    duckdb.sql(f"SELECT i AS id, i / {2 * count} AS p FROM range({2 * count}) t(i)").write_parquet(probs)
    lineage = lc.read(dump, probs, threads=threads)
    assert np.array_equal(lineage.answers.columns["answer"], np.arange(count // 4))
    assert np.array_equal(lineage.tuples.probability, np.arange(2 * count) / (2 * count))
    assert formula_of(lineage.take([99_999]), 99_999).startswith("(199998 & 799996) | (199998 & 799997) | (199999 &")


def as_relation(columns):
    return duckdb.connect().from_arrow(pa.table(columns))


@pytest.mark.parametrize(
    "frame", [pd.DataFrame, pl.DataFrame, pl.LazyFrame, pa.table, lambda c: pa.table(c).to_reader(), as_relation]
)
def test_frames_with_gaps_in_integer_columns(frame):
    dump = frame({" Answer": ["q", "q"], "x": [1, 3], "y": [-2, None]})
    lineage = lc.read(dump, frame({"ID": [1, -2, 3], "prob": [0.5, 0.25, 1.0]}))
    assert formula_of(lineage, "q") == "3 | (1 & -2)"
    assert lineage.tuples.probability.tolist() == [0.5, 0.25, 1]


def test_integers_meet_text_as_written():
    assert formula_of(lc.read({"answer": [1], "x": [7], "y": ["~8"]}, pd.Series({7: 0.5, 8: 0.5})), 1) == "7 & ~8"
    with pytest.raises(lc.Error, match="'007'"):
        lc.read({"answer": [1], "x": ["007"]}, {"id": [7], "p": [0.5]})


def test_columns_have_their_own_tables_and_a_self_join_shares_one():
    r, s = {"id": [1, 2], "p": [0.1, 0.2]}, {1: 0.3}
    dump = {"city": ["oslo", "oslo", ""], "year": [1, 2, 2], "r": [1, 1, 2], "s": [1, 1, 1], "r2": [1, 2, 2]}
    lineage = lc.read(dump, {"R": r, "r2": r, None: s}, answer=["city", "year"])
    assert lineage.answers == ["oslo,1", "oslo,2", ",2"] and lineage.variables == ["r:1", "r:2", "1"]
    assert [formula_of(lineage, name) for name in lineage.answers] == ["r:1 & 1", "r:1 & r:2 & 1", "r:2 & 1"]


def test_rows_use_helpers():
    lineage = lc.read({"answer": ["q", "_h", "_h"], "x": ["~_h", "a", "b"], "y": ["c", "", "d"]}, P)
    assert_same_answers(lineage, Model(P, {"q": ("and", "c", ("not", ("or", "a", ("and", "b", "d"))))}))


def test_no_rows_are_no_answers(tmp_path):
    for header in "answer,x", "answer,lineage":
        (tmp_path / "d.csv").write_text(header + "\n")
        assert len(lc.read(tmp_path / "d.csv", P).answers) == 0


ONE = {"answer": ["q"], "x": ["a"]}


@pytest.mark.parametrize(
    ("dump", "probs", "message"),
    [
        (ONE, None, "probs="),
        ({"key": ["q"], "x": ["a"]}, P, "no column 'answer'.*answer="),
        ({"answer": ["q"]}, P, "only key columns"),
        ({"answer": ["q", ""], "x": ["a", "b"]}, P, "row 2: answer is empty"),
        ({"answer": ["q", "q"], "x": ["a", "~zebra"]}, P, "row 2: the id 'zebra' in column x"),
        ({"answer": [1, 1], "x": [1, 9]}, {"id": [1], "p": [1]}, "row 2: the id '9'"),
        ({"answer": ["q", "q"], "x": ["a", "_h"]}, P, "row 2: '_h' is neither"),
        ({"answer": ["_g", "_h"], "x": ["_h", "_g"]}, P, "_g uses _h uses _g"),
        ({**ONE, "y": ["a"]}, {"x": P}, "probs={'y': TABLE}"),
        (ONE, {"id": ["a", "b", "a"], "p": [1, 1, 1]}, "row 3: the id 'a' is listed twice, first in row 1"),
        (ONE, {"id": ["a", ""], "p": [1, 1]}, "row 2: the id is empty"),
        (ONE, {"id": ["a"], "p": [""]}, "row 1: p is empty"),
        (ONE, {"a": -0.1}, "'-0.1', which is not a probability"),
        (ONE, {"id": ["a"], "p": [1], "prob": [1]}, "both 'p' and 'prob'"),
        (ONE, {"id": ["a", "b"], "p": [0.7, 0.6], "one_of": ["hue", "hue"]}, "'hue'.*sum to 1.3"),
        ([1, 2], P, "must be a path"),
    ],
)
def test_bad_tables_are_refused(dump, probs, message):
    with pytest.raises(lc.Error, match=message):
        lc.read(dump, probs)


def test_reading_stops_before_memory_is_gone(monkeypatch):
    monkeypatch.setattr("lineagec.frontends.inputs.dumps.cells.held_memory", iter([1000, 4000]).__next__)
    monkeypatch.setattr("lineagec.frontends.inputs.dumps.cells.free_memory", lambda: 999)
    with pytest.raises(lc.BudgetError, match=r"memory ran out after 1,000,000 rows of the dump.*compile_batch"):
        lc.read(dict.fromkeys(["answer", "x"], np.zeros(1_000_000, int)), {"id": [0], "p": [0.5]})


def test_an_answer_that_is_a_number_may_be_given():
    lineage = lc.read({"answer": [1, 2, 2], "x": ["a", "a", "b"]}, {"a": 0.5, "b": 0.5})
    assert lc.compile(lineage, given=2).probability() == pytest.approx([2 / 3, 1])
