"""Cells that differ stay apart, from their source to the names of the answers."""

import datetime
import json
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings, strategies as st
from pytest import approx

import lineagec as lc
from lineagec.frontends.tables import connect, open_table


@pytest.fixture
def written(tmp_path):
    def write(name, *lines):
        (tmp_path / name).write_text("".join(line + "\n" for line in lines))
        return tmp_path / name

    return write


def answers(goal, rules="", types=None, **tables):
    db = lc.Database()
    for name, rows in tables.items():
        db.add_table(name, rows, types=types or {})
    db.add_rules(rules)
    return db.query(goal)


@pytest.mark.parametrize("numbers", [("3.1", "3.10"), ("12345678901234567.01", "12345678901234567.02")])
def test_unquoted_json_numbers_keep_their_digits(written, numbers):
    rows = written("t.json", "[" + ",\n".join(f'{{"x": {number}, "p": 0.5}}' for number in numbers) + "]")
    assert answers("t(X)", t=rows).to_dict() == dict.fromkeys(numbers, 0.5)


def test_an_unquoted_json_probability_keeps_its_complement(written):
    rows = written("t.jsonl", '{"x": 1, "p": 0.99999999999999999999}', '{"x": 2.50, "p": 1}')
    assert answers("\\+ t(1), t(_X), _X > 2", t=rows).probability == approx([1e-20], abs=0)


def test_quoting_json_numbers_leaves_strings_alone(tmp_path):
    connection, text = connect(), st.text('"\\:,-1.0e ]}é', min_size=1, max_size=8)

    @settings(max_examples=20, deadline=None, derandomize=True)
    @given(text, text)
    def check(before, after):
        row = f'{{"a": {json.dumps(before)}, "n": -1.50, "b": {json.dumps(after)}, "c": null, "d": true, "e": 1E2}}'
        (tmp_path / "t.jsonl").write_text(row)
        rows = open_table(tmp_path / "t.jsonl", connection).relation.fetchall()
        assert rows == [(before, "-1.50", after, None, "true", "100.0")]

    check()


def test_a_json_number_is_not_its_string(written):
    with pytest.raises(lc.Error, match='x holds both 1 and "1"'):
        answers("t(X)", t=written("t.jsonl", '{"x": 1}', '{"x": "1"}'))


def int96(path, **columns):
    pq.write_table(pa.table(columns), path, use_deprecated_int96_timestamps=True)
    return path


def test_int96_times_keep_their_nanoseconds(tmp_path):
    times = pa.array([1_700_000_000_000_000_001, 1_700_000_000_000_000_002], pa.timestamp("ns"))
    expected = {"2023-11-14 22:13:20.000000001": 0.5, "2023-11-14 22:13:20.000000002": 0.25}
    assert answers("t(X)", t=int96(tmp_path / "t.parquet", x=times, p=[0.5, 0.25])).to_dict() == expected
    dump = int96(tmp_path / "dump.parquet", answer=times, id=["a", "b"])
    circuit = lc.compile(lc.read(dump, {"id": ["a", "b"], "p": [0.5, 0.25]}))
    assert list(circuit.probability()) == [0.5, 0.25]


def test_int96_times_keep_their_years(tmp_path):
    far = [datetime.datetime(1, 1, 1), datetime.datetime(9999, 12, 31)]
    assert answers("t(X)", t=int96(tmp_path / "a.parquet", x=far)).columns["X"].tolist() == far
    int96(tmp_path / "b.parquet", x=pa.array([1], pa.timestamp("ns")))
    with pytest.raises(lc.Error, match="x has nanoseconds, and x has a year"):
        answers("t(X)", t=tmp_path)


def test_types_that_arrow_lacks():
    for kind, cells in ("UHUGEINT", [str(2**127), str(2**128 - 1)]), ("TIMETZ", ["01:00:00+01", "01:00:00+02"]):
        rows = duckdb.sql(f"SELECT unnest({cells})::{kind} AS x")
        assert sorted(answers("t(X)", t=rows).to_dict()) == cells


def test_times_with_and_without_a_zone_are_refused():
    times = [datetime.datetime(2020, 1, 1), datetime.datetime(2020, 1, 1, tzinfo=datetime.UTC)]
    with pytest.raises(lc.Error, match="times with a time zone and times without"):
        answers("t(X)", t={"x": times})


@pytest.mark.parametrize("zone", [None, "Asia/Tokyo"])
def test_nanoseconds_in_parquet(tmp_path, zone):
    pd.DataFrame({"x": pd.to_datetime([1, 2], unit="ns").tz_localize(zone)}).to_parquet(tmp_path / "t.parquet")
    assert len(answers("t(X)", t=tmp_path / "t.parquet")) == 2


def test_a_half_precision_softmax_in_parquet_leaves_nothing_over(tmp_path):
    weights = np.exp(np.arange(7) * 0.37).astype(np.float16)
    pd.DataFrame({"x": range(7), "one_of": 1, "p": weights / weights.sum()}).to_parquet(tmp_path / "t.parquet")
    assert answers("\\+ t(_)", t=tmp_path / "t.parquet").probability == [0]


def test_formulas_keep_complements_and_remainders():
    near, nearer = lc.variables({"near": 0.999999999999, "nearer": 1 - Decimal("1e-20")})
    neither = ~lc.any_of(lc.one_of({"a": 0.5, "b": 0.499999999999}))
    assert lc.compile([~near, ~nearer, neither]).probability() == approx([1e-12, 1e-20, 1e-12], rel=1e-12, abs=0)


def test_every_answer_has_a_name_of_its_own(tmp_path):
    mixed = answers("t(X)", "0.5::t(1). 0.2::t('1'). 0.1::t('2'). 0.3::t('').")
    assert mixed.to_dict() == {"1": 0.5, "'1'": 0.2, "2": 0.1, "": 0.3}
    found = answers("t(X)", t={"x": [None, "None", ""], "p": [0.5, 0.2, 0.1]})
    assert found.to_dict() == {"None": 0.5, '"None"': 0.2, "": 0.1}
    found.write_lineage(tmp_path / "d.csv", tmp_path / "p.csv")
    assert sorted(lc.compile(lc.read(tmp_path / "d.csv", tmp_path / "p.csv")).probability()) == [0.1, 0.2, 0.5]


@pytest.mark.parametrize("address", ["mysql://ann:x@y Sesame@host:1/shop", "postgresql://host/shop?sslpassword=Sesame"])
def test_odd_passwords_are_hidden(address):
    assert "Sesame" not in str(lc.Error(f"there is no file {address}"))


def test_a_first_row_of_numbers_is_not_lost_as_a_header(written):
    with pytest.raises(lc.Error, match="line 1: the header is all numbers"):
        answers("t(X, Y)", t=written("t.csv", "0,1", "1,2"))
    assert len(answers("t(X, Y)", t=written("t.csv", "0,1", "a,2"))) == 1


def test_json_keys_that_differ_only_in_case(written):
    with pytest.raises(lc.Error, match="both the keys 'x' and 'X'"):
        answers("t(X)", t=written("t.jsonl", '{"x": 1}', '{"X": 2}'))


def test_an_id_that_a_frame_has_rounded_matches_no_other():
    dump = pd.DataFrame({"answer": "q", "a": [2**53 + 1, None], "b": 1})
    with pytest.raises(lc.Error, match=r"'9007199254740992\.0' in column a is not in"):
        lc.read(dump, {1: 1, 2**53: 0.5, 2**53 + 1: 0.2})


@pytest.mark.parametrize("cell", [Decimal("3.0000000000000000001"), "9007199254740993.5"])
def test_an_inserted_fraction_is_not_rounded_to_an_integer(cell):
    db = lc.Database()
    db.add_table("t", {"x": [3]})
    with pytest.raises(lc.Error, match="not of type integer"):
        db.insert("t", [(cell,)])


def test_groups_of_a_dump_keep_their_padding():
    probs = {"id": [*"abcd"], "p": [0.5] * 4, "one_of": ["g", "g ", " ", " "]}
    assert lc.compile(lc.read({"answer": ["q"], "lineage": ["a & b & c & d"]}, probs)).probability() == [0.0625]


@pytest.mark.parametrize("other", [{"s": [{"t": 1, "u": {"t": 2}}] * 2}, {"T": [1, 1]}], ids=["nested", "capital"])
@pytest.mark.parametrize("first", [True, False])
def test_a_parquet_column_is_not_mistaken_for_another_field_of_its_name(tmp_path, other, first):
    times = {"t": pa.array([1, 2], pa.timestamp("ns"))}
    table = pa.table(times | other if first else other | times)
    pq.write_table(table, tmp_path / "t.parquet", use_deprecated_int96_timestamps=True)
    db = lc.Database()
    db.add_table("t", tmp_path / "t.parquet", columns=["t_1" if "T" in other and not first else "t"])
    assert len(db.query("t(T)")) == 2


def test_a_maximum_is_not_rounded():
    with pytest.raises(lc.Error, match="a double would round"):
        answers("t(X)", t={"x": [2**70, 2**70 + 1], "p": [0.5, 0.5]}).aggregate("max", "X")
