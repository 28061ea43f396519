import gzip
import json
from datetime import date

import numpy as np
import pyarrow.parquet as pq
import pytest

import lineagec as lc
from lineagec.compiler.model.scaled import Scaled
from lineagec.frontends.tables import ResultTable, connect, open_table


@pytest.fixture(scope="module")
def connection():
    with connect() as connection:
        yield connection


@pytest.fixture
def opened(tmp_path, connection):
    def open_bytes(content, name="t.csv", **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return open_table(tmp_path / name, connection, **options)

    return open_bytes


def rows_of(table):
    with table.reading():
        return table.select(table.text(table.require("id")), table.probability(table.require("p"))).fetchall()


@pytest.mark.parametrize(
    "text",
    [
        "id,p\n007,0.5\na|b,.25",
        "\ufeffid,p\r\n007,0.5\r\na|b,0.25\r\n",
        "id,p\r007,0.5\ra|b,0.25\r",
        "id,p\r\n007,0.5\na|b,0.25\r\n",
        "id;p\n007;0,5\na|b;0,25\n",
        "sep=;\nid;p\n007;0,5\na|b;0,25\n",
        "id\tp\n007\t5e-1\na|b\t0.25\n",
        ' ID , P \n\n 007 , "0,5"\n  \n,\n"a|b",0.25\n\n',
        "Export\n\nid,p\n007,0.5\na|b,0.25\n",
        "Export of 3 May, 2020\nid,p\n007,0.5\na|b,0.25\n",
        ",,,\n,Export,,\n,id,p,\n,007,0.5,\n,a|b,0.25,\n",
        ",id,p\n0,007,0.5\n1,a|b,0.25\n",
        'note,p,id\n"two\nlines",0.5,007\n5" nail,0.25,a|b\n',
    ],
)
def test_files_as_people_save_them(opened, text):
    assert rows_of(opened(text, expect=["id"])) == [("007", 0.5), ("a|b", 0.25)]


def test_other_formats_and_odd_file_names(opened, tmp_path):
    (tmp_path / "t1.csv").write_text("id,p\nwrong,1\n")
    assert rows_of(opened("id,p\na,1\n", "t[1].csv")) == [("a", 1)]
    assert rows_of(opened(gzip.compress(b"id,p\na,1\n"), "it's.csv.gz")) == [("a", 1)]
    assert rows_of(opened('{"id": "01-02-2020", "p": 1}\n\n{"p": 0, "id": 7}', "t.jsonl")) == [
        ("01-02-2020", 1),
        ("7", 0),
    ]


def test_a_folder_of_parquet_files_loses_no_column(tmp_path, connection):
    folder = tmp_path / "run=9" / "dump"
    parts = {
        "k=007/n=1/a.parquet": {"x": [1]},
        "k=a%2F'b/n=__HIVE_DEFAULT_PARTITION__/b.parquet": {"y": ["only here"], "x": [2.5]},
        "_temporary/c.parquet": {"x": [3]},
    }
    for name, columns in parts.items():
        (folder / name).parent.mkdir(parents=True)
        ResultTable(columns).write(folder / name)
    for source in folder, folder / "k=*" / "*" / "*.parquet":
        table = open_table(source, connection)
        assert table.columns == ["x", "y", "k", "n"]
        assert table.relation.fetchall() == [(1, None, "007", 1), (2.5, "only here", "a/'b", None)]
    assert open_table(folder / "k=007" / "n=1" / "a.parquet", connection).columns == ["x"]


def test_a_named_index_is_a_column(connection):
    frame = ResultTable({"id": ["a"], "p": [0.5]}).df()
    for source in frame, frame.set_index("id"), frame.set_index("id", drop=False):
        assert open_table(source, connection).relation.fetchall() == [("a", 0.5)]


@pytest.mark.parametrize("name", ["t.csv.gz", "t.cnf.gz"])
@pytest.mark.parametrize("place", [12, 20_000, -30])
def test_a_damaged_gzip_file_is_refused(tmp_path, name, place):
    whole = gzip.compress(b"answer,x\n" + b"".join(b"%d,a\n" % row**3 for row in range(30_000)))
    for damaged in whole[:place], whole[:place] + bytes(range(255, 240, -1)) + whole[place + 15 :]:
        (tmp_path / name).write_bytes(damaged)
        with pytest.raises(lc.Error, match=r"cannot read .*\.gz"):
            lc.read(tmp_path / name, {"a": 0.5} if "csv" in name else None)


def test_a_small_gzip_file_cannot_hold_endless_text(tmp_path, monkeypatch):
    monkeypatch.setattr("lineagec.frontends.tables.delimited.LONGEST_LINE", 1 << 21)
    monkeypatch.setattr("lineagec.compiler.compression.MOST_BYTES", 1 << 21)
    for name in "t.csv.gz", "t.cnf.gz":
        (tmp_path / name).write_bytes(gzip.compress(b"answer,x\n") + gzip.compress(b"a" * (1 << 20)) * 20)
        with pytest.raises(lc.Error, match="than the limit of"):
            lc.read(tmp_path / name)


def test_json_has_the_keys_of_all_its_rows(opened):
    table = opened('{"b": 1, "a": 2}\n' * 30_000 + '{"late": 3, "a": 4}\n', "t.jsonl")
    assert table.columns == ["b", "a", "late"] and table.relation.fetchall()[-1] == (None, "4", "3")
    with pytest.raises(lc.Error, match="no JSON object"):
        opened("[1, 2]", "t.json")


def test_types_hold_for_every_cell(opened):
    header = "whole,real,day,zeros,comma,long,late\n"
    table = opened(header + '-1,2,2020-02-29,01,"1,234",1,1\n' * 30_000 + ",0.5,,2,2," + "9" * 20 + ",x\n").typed()
    assert table.relation.fetchall()[0] == (-1, 2.0, date(2020, 2, 29), "01", "1,234", "1", "1")
    assert opened("a,b\n1,2\n").typed(text=["A"]).relation.fetchall() == [("1", 2)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("id,p\n\na,0.5\nb,0,5\n", "line 4: 3 cells under a header of 2"),
        ('id,p\n"a,0.5\nb,0.5\n', "line 2: a double quote is never closed"),
        ("Title\nid,p\n\na,0.5\n\nb,high\n", "line 6: p is 'high'"),
        (b"id,p\na,1\ncaf\xe9,1\n", "line 3: the text is not UTF-8"),
        ("id,p\na,1\n".encode("utf-16"), "not UTF-8"),
        ("id,p\na,1\nSource: a survey\n", "line 3: 'Source: a survey' stands alone"),
        pytest.param("id,p" + ",x" * 1999, "2,001 columns; the limit is 2,000", id="wide"),
        ("id,p,ID\na,1,b\n", "two columns named 'ID'"),
        ("id,p,\na,1,b\n", "line 2: 'b' is in column 3, which has no name"),
    ],
)
def test_bad_files_are_refused(opened, content, message):
    with pytest.raises(lc.Error, match=message):
        rows_of(opened(content))


def test_only_local_files_are_opened(opened, connection, tmp_path):
    with pytest.raises(lc.Error, match="there is no file"):
        open_table(tmp_path / "absent.csv", connection)
    with pytest.raises(lc.Error, match=r"cannot read .*t\.parquet"):
        opened(b"PAR1 cut", "t.parquet")
    settings = "autoinstall_known_extensions", "autoload_known_extensions"
    assert [connection.sql(f"SELECT current_setting('{name}')").fetchall() for name in settings] == [[(False,)]] * 2


RESULT = ResultTable(
    {
        "answer": ["=1+1", '<b>,"\x1b', "-5"],
        "from": np.array(["2020-01-02", "NaT", "2020-01-03"], "datetime64[D]"),
        "probability": Scaled(np.array([0.1, 1 - 2**-30, 0.5]), np.array([0.0, 0, -2999])),
    }
)


def test_results_keep_text_as_text_and_every_digit(tmp_path):
    for suffix in "csv", "json", "parquet":
        RESULT.write(tmp_path / f"r.{suffix}")
    assert (tmp_path / "r.csv").read_text().splitlines() == [
        "answer,from,probability",
        "'=1+1,2020-01-02,0.1",
        '"<b>,""\x1b",,0.9999999990686774',
        "-5,2020-01-03,8.12854862555774e-904",
    ]
    assert json.loads((tmp_path / "r.json").read_text())[1] == {
        "answer": '<b>,"\x1b',
        "from": None,
        "probability": 1 - 2**-30,
    }
    stored = pq.read_table(tmp_path / "r.parquet").to_pydict()
    assert stored["from"][0] == date(2020, 1, 2) and stored["log_probability"][2] == pytest.approx(-3000 * np.log(2))
    assert "\x1b" not in repr(RESULT) and "0.999999999068677" in repr(RESULT) and "8.12855e-904" in repr(RESULT)
    assert "<b>" not in RESULT._repr_html_()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["r.csv", "r.json", "r.parquet"]


def test_results_convert_to_frames():
    for column in (
        RESULT.df()["answer"].to_list(),
        RESULT.pl()["answer"].to_list(),
        RESULT.arrow()["answer"].to_pylist(),
    ):
        assert column == [row[0] for row in RESULT]
    assert repr(ResultTable({"n": np.arange(1000)})).endswith("999\n(1,000 rows)")
