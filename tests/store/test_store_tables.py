"""Tables of every origin, and as people write them, become the same relations."""

import datetime as dt

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from lineagec import Error
from lineagec.frontends.store import Store

SOLD = {"customer": ["acme", "O'Neil", "acme"], "units": [11, 30, 9], "p": [0.5, 1.0, 0.25]}
FACTS = {"sold(acme,11)": 0.5, "sold('O\\'Neil',30)": 1.0, "sold(acme,9)": 0.25}


def facts(store, name):
    ids = [row for (row,) in store.connection.execute(f"SELECT id FROM {store.relations[name].table}").fetchall()]
    tuples = store.tuples(name, sorted(ids))
    return dict(zip(tuples.names, tuples.probability.tolist(), strict=True))


@pytest.fixture
def load(tmp_path):
    def load(text, **options):
        (tmp_path / "t.csv").write_text(text)
        store = Store()
        store.add_table("t", tmp_path / "t.csv", **options)
        return store

    return load


@pytest.mark.parametrize("make", [dict, pd.DataFrame, pl.DataFrame, pa.table])
def test_frames(make):
    store = Store()
    relation = store.add_table("sold", make(SOLD))
    assert [column.kind for column in relation.columns] == ["text", "integer"]
    assert facts(store, "sold") == FACTS
    assert store.connection.execute(f"SELECT id FROM {relation.table} WHERE certain").fetchall() == [(1,)]


@pytest.mark.parametrize("file", ["sold.csv", "Sold.TSV", "sold.parquet", "sold.jsonl"])
def test_folders(tmp_path, file):
    options = "(FORMAT csv, DELIMITER '\t')" if file.endswith("TSV") else ""
    with duckdb.connect() as connection:
        connection.register("frame", pa.table(SOLD))
        connection.execute(f"COPY frame TO '{tmp_path / file}' {options}")
    (tmp_path / "notes.txt").write_text("not a table")
    store = Store()
    assert store.add_folder(tmp_path) == ["sold"]
    assert facts(store, "sold") == FACTS


def test_options_of_a_folder(tmp_path):
    (tmp_path / "a.csv").write_text("id,score\n7,0.5\n")
    (tmp_path / "b.csv").write_text("id,p\n7,0.25\n")
    store = Store()
    for options, message in [({"text": ["c.id"]}, "TABLE.COLUMN"), ({"probability": "x"}, "none of the tables")]:
        with pytest.raises(Error, match=message):
            store.add_folder(tmp_path, **options)
    store.add_folder(tmp_path, probability="score", text=["a.id"])
    assert facts(store, "a") | facts(store, "b") == {"a('7')": 0.5, "b(7)": 0.25}
    (tmp_path / "a.tsv").write_text("id\n1\n")
    with pytest.raises(Error, match="are both a"):
        Store().add_folder(tmp_path)


def test_duckdb_file_is_read_and_left_alone(tmp_path):
    path = tmp_path / "shop.duckdb"
    with duckdb.connect(path) as connection:
        connection.register("frame", pa.table(SOLD))
        connection.execute('CREATE TABLE "my sales" AS FROM frame')
    before, store = path.read_bytes(), Store()
    store.add_table("sold", path, table='"my sales"')
    assert facts(store, "sold") == FACTS
    assert store.add_folder(path) == ["my_sales"]
    with pytest.raises(Error, match="table="):
        store.add_table("absent", path)
    Store(path).close()
    assert path.read_bytes() == before
    with Store(path) as inside:
        inside.add_table("sold", path, table='"my sales"')
        assert facts(inside, "sold") == FACTS


def test_kinds(load):
    store = load("a,b,c,d,e,f\n007,1,1.5,2020-01-31,,9007199254740993\n7,,2,2020-02-01,,1\n")
    assert list(facts(store, "t")) == ["t('007',1,1.5,2020-01-31,_,9007199254740993)", "t('7',_,2.0,2020-02-01,_,1)"]
    store.add_table("u", pd.DataFrame({"n": [1, None], "x": np.float32([0.1, np.nan]), "b": [True, False]}))
    assert list(facts(store, "u")) == ["u(1,0.1,true)", "u(_,_,false)"]


def test_declared_types_and_columns(load):
    store = load("a,b,c,d\n007,1,31/01/2020,x\n", types={"A": int, "b": "text", "c": "date"}, columns=["c", "b", "a"])
    assert list(facts(store, "t")) == ["t(2020-01-31,'1',7)"]


def test_equal_rows_get_names_of_their_own(load):
    assert facts(load("a,p\nx,0.5\nx,0.25\n"), "t") == {"t(x)": 0.5, "t(x)#2": 0.25}


def test_groups(load):
    store = load("a,p,one_of\nx,0.5,g\ny,0.5,\nz,1,h\nw,0.5,g\n")
    assert store.tuples("t", [0, 1, 2, 3]).group.tolist() == [0, -1, 1, 0]
    assert sorted(store.tuples("t", [2, 3]).group) == [0, 1]
    keyed = load('a,b,p\n"x,",y,0.9\nx,",y",0.9\n', one_of=["a", "b"], columns=["a", "b"])
    assert keyed.tuples("t", [0, 1]).group.tolist() == [0, 1]


def test_rows_to_learn(load):
    store = load("a,p,one_of\nx,,\ny,0.4,g\nz,,g\nw,,g\n")
    assert store.to_learn("t", [0, 1]).tolist() == [True, False]
    assert store.probabilities("t", [0, 1, 2, 3], start=0.5) == pytest.approx([0.5, 0.4, 0.2, 0.2])
    with pytest.raises(Error, match=r"t\(x\).*empty probability"):
        store.tuples("t", [0, 1])


@pytest.mark.parametrize("count", [3, 100, 900])
def test_rows_by_id(count):
    random, store = np.random.default_rng(0), Store()
    p, ids = random.random(1000), random.permutation(1000)[:count]
    store.add_table("t", {"n": np.arange(1000), "p": p})
    tuples = store.tuples("t", ids)
    assert np.array_equal(tuples.probability, p[ids])
    assert list(tuples.names) == [f"t({n})" for n in ids]


@pytest.mark.parametrize(
    ("cells", "interval"),
    [
        ("1990,2001", "1990,2001"),
        (",-5", "tmin,-5"),
        ("TMIN,infinity", "tmin,tmax"),
        ("NULL,Present", "tmin,tmax"),
        ("-9223372036854775808,5", "tmin,5"),
        ("5,9223372036854775807", "5,tmax"),
        ('"Mon, 3 Sept 2001",Friday 7th September 2001', "2001-09-03,2001-09-07"),
        ("2020-01-31,", "2020-01-31,tmax"),
        ("2020/1/31,2020-02-01 00:00:00", "2020-01-31,2020-02-01"),
        ("01.02.2020,13.02.2020", "2020-02-01,2020-02-13"),
        ("1/2/2020,2/13/2020", "2020-01-02,2020-02-13"),
        ('31-Jan-2020,"February 1st, 2020"', "2020-01-31,2020-02-01"),
        ("2020-01-31T10:00:00+02:00,2020-01-31 09:30", "2020-01-31T08:00:00,2020-01-31T09:30:00"),
        ("2020-01-31 10:00+02,2020-01-31T09:30:00Z", "2020-01-31T08:00:00,2020-01-31T09:30:00"),
        ("1/31/2020 9:30 AM,1/31/2020 1:15:00 PM", "2020-01-31T09:30:00,2020-01-31T13:15:00"),
    ],
)
def test_intervals(load, cells, interval):
    assert list(facts(load(f"a,valid_from,valid_to\nx,{cells}\n"), "t")) == [f"t(x)@[{interval})"]


def test_intervals_by_name_and_format(load):
    store = load("a,s,e\nx,01/02/20,03/02/20\n", valid=("s", "e"), date_format="%d/%m/%y")
    assert list(facts(store, "t")) == ["t(x)@[2020-02-01,2020-02-03)"]
    frame = pd.DataFrame({"valid_from": [dt.datetime(2020, 1, 1)], "valid_to": [pd.NaT]})
    assert store.add_table("u", frame).time == "date"


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("a,p\nx,0.5\n\ny,1.5\n", {}, "line 4.*'1.5'"),
        ("a;p\n11;0,5\n1.200;1\n", {}, "line 3.*'1.200'.*decimal commas"),
        ("a,p\nx,high\n", {}, "line 2.*'high'"),
        ("a,p\nx,nan\n", {}, "line 2.*'nan'"),
        ("a,p,one_of\nx,0.7,1\ny,0.6,1\n", {}, "line 3.*one_of = '1'.*1.3"),
        ("a\n1\n1.5\n", {"types": {"a": int}}, "line 3.*'1.5'.*integer"),
        ("a\n1\n", {"types": {"a": "blob"}}, "not a type"),
        ("a\n1\n", {"probability": "score"}, "no column 'score'"),
        ("valid_from,valid_to\n1,2\n5,3\n", {}, "line 3.*ends before it starts"),
        ("valid_from,valid_to\n1,2\ntmax,3\n", {}, "line 3.*'tmax'.*not a start"),
        ("valid_from,valid_to\n1,2\n9223372036854775807,\n", {}, "line 3.*not a start"),
        ("valid_from,valid_to\n2020-01-01,-infinity\n", {}, "line 2.*not an end"),
        ("valid_from,valid_to\n2020-01-01,2020-01-01\n", {}, "line 2.*is empty"),
        ("valid_from,valid_to\n01/02/2020,03/04/2020\n", {}, "line 2.*day or the month"),
        ("valid_from,valid_to\n13/02/2020,\n02/13/2020,\n", {}, "line 3.*spelt like the others"),
        ("valid_from,valid_to\n01-02-03,\n", {}, "line 2.*YYYY-MM-DD"),
        ("valid_from,valid_to\n2020-02-30,\n", {}, "line 2.*2020-02-30"),
        ("valid_from,valid_to\n1990,2020-01-01\n", {}, "line 2.*whole number"),
    ],
)
def test_refusals(load, text, options, message):
    with pytest.raises(Error, match=message):
        load(text, **options)
