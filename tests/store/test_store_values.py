"""What goes in through any source comes out equal, and cells that differ stay different."""

import csv
import datetime as dt
import json
from decimal import Decimal
from fractions import Fraction

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings, strategies as st
from pytest import approx

import lineagec as lc

NEAR_LIMITS = st.builds(lambda bits, step: 2**bits + step, st.sampled_from([31, 53, 63]), st.integers(-2, 2))
COLUMNS = {
    "integers": st.integers(-5, 5) | NEAR_LIMITS.filter(lambda n: n < 2**63),
    "wide integers": NEAR_LIMITS,
    "floats": st.floats(allow_nan=False).filter(bool),
    "decimals": st.decimals(-999, 999, places=2).filter(bool),
    "wide decimals": st.integers(0, 9).map(lambda n: Decimal(f"12345678901234567.0{n}")),
    "Booleans": st.booleans(),
    "text": st.text("a1.0 '\"é", max_size=4),
    "dates": st.dates(),
    "timestamps": st.datetimes(dt.datetime(1900, 1, 1), dt.datetime(2100, 1, 1)),
}


def typed_source(name, columns, folder):
    if name in ("mapping", "pandas"):
        return columns if name == "mapping" else pd.DataFrame(columns, dtype=object)
    table = pa.table(columns | {"wide integers": pa.array(columns["wide integers"], pa.uint64())})
    pq.write_table(table, folder / "t.parquet")
    frames = {"arrow": table, "polars": pl.from_arrow(table), "duckdb": duckdb.from_arrow(table)}
    return frames.get(name, folder / "t.parquet")


def database(rules="", **tables):
    db = lc.Database()
    for name, rows in tables.items():
        db.add_table(name, rows)
    db.add_rules(rules)
    return db


def stored(db, position=0):
    query = f"SELECT a{position} FROM {db.relations['t'].stored} ORDER BY id"
    return [cell for (cell,) in db.connection.sql(query).fetchall()]


@pytest.mark.parametrize("source", ["mapping", "pandas", "polars", "arrow", "duckdb", "parquet"])
@settings(max_examples=6)
@given(st.fixed_dictionaries({name: st.lists(cells, min_size=4, max_size=4) for name, cells in COLUMNS.items()}))
def test_typed_values_come_out_equal(tmp_path, source, columns):
    columns = {name: [*cells, None] for name, cells in columns.items()}
    db = database(t=typed_source(source, columns, tmp_path))
    variables = [f"X{position}" for position in range(len(columns))]
    answers = db.query(f"t({', '.join(variables)})")
    for position, cells in enumerate(columns.values()):
        assert stored(db, position) == cells
        assert len(set(answers[variables[position]].tolist())) == len(set(cells))
    assert db.delete("t", columns) == 5


@pytest.mark.parametrize("suffix", ["csv", "jsonl"])
@settings(max_examples=15)
@given(
    st.lists(
        st.from_regex(r"-?(0|1|900719925474099[23])(\.(0|1|10))?(e\+?0)?", fullmatch=True),
        min_size=2,
        unique=True,
        max_size=3,
    )
)
def test_spellings_stay_apart(tmp_path, suffix, cells):
    with open(path := tmp_path / f"t.{suffix}", "w", newline="") as file:
        if suffix == "csv":
            csv.writer(file).writerows([("x", "p"), *((cell, 0.5) for cell in cells)])
        else:
            file.writelines(json.dumps({"x": cell, "p": 0.5}) + "\n" for cell in cells)
    db = database(t=path)
    assert db.query("t(X)").probability.tolist() == [0.5] * len(cells)
    assert suffix == "csv" or stored(db) == cells


def test_a_rare_value_decides_the_type():
    db = database(t=pd.DataFrame({"x": [1] * 4999 + [2.5], "p": [Decimal(1)] * 4999 + [Decimal("0.04")]}, dtype=object))
    assert db.query("t(2.5)").probability == approx([0.04])
    with pytest.raises(lc.Error, match="both 1 and '1'"):
        db.add_table("u", {"x": [1, "1"]})


def test_nanoseconds_are_kept_or_refused():
    times = pd.to_datetime(["2020-01-01T00:00:00.000000001Z", "2020-01-01T00:00:00.000000002Z"])
    for source in (
        pd.DataFrame({"x": times}),
        {"x": list(times)},
        pa.table({"x": times}),
        {"x": times.tz_convert(None)},
    ):
        assert len(database(t=source).query("t(X)")) == 2
    with pytest.raises(lc.Error, match="whole microseconds"):
        database(t={"valid_from": times.tz_convert(None)})


def test_durations_with_nanoseconds_are_refused():
    for make in (dict, pd.DataFrame, pa.table, pl.DataFrame):
        assert len(database(t=make({"x": np.array([1000, 2000], "m8[ns]")})).query("t(X)")) == 2
        with pytest.raises(lc.Error, match="fractions of a microsecond"):
            database(t=make({"x": np.array([1, 2], "m8[ns]")}))


def test_a_version_number_must_be_quoted():
    db = database(t={"x": ["3.1", "3.10"], "p": [0.5, 0.25]})
    assert db.query("t('3.10')").probability == approx([0.25])
    with pytest.raises(lc.Error, match=r"write '3\.10' for the text"):
        db.query("t(3.10)")


def test_infinite_dates(tmp_path):
    (tmp_path / "t.csv").write_text("x,due\na,infinity\nb,2030-01-01\nc,-infinity\nd,\n")
    for source in (tmp_path / "t.csv", duckdb.read_csv(tmp_path / "t.csv", dtype={"due": "DATE"})):
        db = database(t=source)
        assert db.query("t(X, _D), _D > 2026-01-01")["X"].tolist() == ["a", "b"]
        assert db.query("t(a, D)")["D"].tolist() == ["tmax"]
    with pytest.raises(lc.Error, match="not a start"):
        database(t=duckdb.sql("SELECT 'infinity'::DATE AS valid_from"))


def test_large_numbers_meet_exactly():
    big = 2**53 + 1
    tables = {"i": {"x": [big, 2]}, "f": {"x": [float(big), 2.0]}, "w": {"x": [2**64 + 1, big, 2]}}
    db = database("any(X) :- i(X). any(X) :- f(X).", **tables, d={"x": [Decimal(f"{big}.001"), Decimal("2.000")]})
    counts = {"i(X), f(X)": 1, "i(X), w(X)": 2, "f(X), w(X)": 1, "d(X), i(X)": 1, "d(X), w(X)": 1, "any(X)": 3}
    assert {goal: len(db.query(goal)) for goal in counts} == counts
    assert db.query(["d(2)", f"d({big})", f"w({big})", f"f({big})"]).probability.tolist() == [1, 0, 1, 0]
    assert len(db.query(f"i(X), X > {float(big)}")) == len(db.query(f"d(X), X > {big}")) == 1


def test_types_are_kept_until_a_row_needs_more():
    db = database(t=duckdb.sql("SELECT 1.50::DECIMAL(4, 2) AS price, true AS paid, 7::INTEGER AS n"))
    db.insert("t", (2.25, False, 8))
    assert [column.type for column in db.relations["t"].columns] == ["DECIMAL(4,2)", "BOOLEAN", "INTEGER"]
    db.insert("t", (0.125, "partly", 2**40))
    rows = [(0.125, "partly", 2**40, 1), (1.5, "true", 7, 1), (2.25, "false", 8, 1)]
    assert list(db.query("t(P, B, N)")) == rows
    for number in (2**53 + 1, Decimal("0.100000000000000000001")):
        with pytest.raises(lc.Error, match="not of type float"):
            db.insert("t", (number, "x", 1))


def none_of(probabilities, dump=False):
    """The probability that no row of one group is present, from a table of a database or of a dump."""
    ids = list(range(len(probabilities)))
    rows = {"id": ids, "p": probabilities, "one_of": [1] * len(ids)}
    if dump:
        formula = {"answer": ["q"], "lineage": [" & ".join(f"~{i}" for i in ids)]}
        return lc.compile(lc.read(formula, rows)).probability().item()
    return database(t=rows).query(r"\+ t(_)").probability.item()


@pytest.mark.parametrize("dump", [False, True])
@pytest.mark.parametrize(
    "written",
    [["0.999999999999"], ["0." + "9" * 25], ["0.5", "0.499999999999"], ["0.3", "0.3", "0.3" + "9" * 20], ["0.33"] * 3],
)
def test_remainders_are_exact(written, dump):
    right = float(1 - sum(map(Fraction, written)))
    forms = [written, [*map(Decimal, written)], [*map(float, written)]][: 2 + (max(map(len, written)) < 17)]
    assert [none_of(form, dump) for form in forms] == approx([right] * len(forms), rel=1e-12, abs=0)


@pytest.mark.parametrize("first", ["0." + "9" * 20, 0.5])
def test_complements_follow_changes(first):
    db = database(t={"x": [1], "p": [first]}, u={"x": [1], "p": [first]})
    assert db.query(r"\+ t(1)").probability == approx([float(1 - Fraction(first))], rel=1e-12, abs=0)
    with db.transaction():
        db.insert("u", [(2, 0.5)])
        db.insert("u", {"x": [3], "p": ["0." + "9" * 21]})
    assert db.query(r"\+ u(3)").probability == approx([1e-21], rel=1e-12, abs=0)
    for new, complement in [(0.999999999999, 1e-12), (Decimal("0." + "9" * 22), 1e-22), (1, 0)]:
        db.set_probability("t", {"x": 1}, new)
        assert db.query(r"\+ t(1)").probability == approx([complement], rel=1e-12, abs=0)


def test_rounded_groups_can_follow_plain_ones():
    db = database(t={"x": [0], "p": [0.5], "one_of": [0]})
    db.insert("t", pd.DataFrame({"x": [1, 2, 3], "p": np.full(3, 0.3333333, np.float32), "one_of": 1}))
    assert not db.query(r"\+ t(1), \+ t(2), \+ t(3)").probability.any()


@pytest.mark.parametrize("dump", [False, True])
@pytest.mark.parametrize("seed", range(2))
def test_a_rounded_softmax_leaves_nothing_over(seed, dump):
    weights = np.exp(np.random.default_rng(seed).normal(size=5))
    p = weights / weights.sum()
    single = p.astype(np.float32)
    forms = [p, single, p.astype(np.float16), [*map(str, single)], [f"{x:.6f}" for x in p], [f"{x:.17g}" for x in p]]
    assert [none_of(form, dump) for form in forms] == [0] * len(forms)


def test_half_precision_in_frames():
    p = np.float16([0.1, 0.2, 0.7])
    for make in (pd.DataFrame, pa.table, pl.DataFrame):
        db = database(t=make({"x": [1, 2, 3], "p": p, "one_of": [1, 1, 1]}))
        assert db.query("t(X)").probability.sum() == approx(1, abs=1e-15)
