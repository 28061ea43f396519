import pandas as pd
import pytest

import lineagec as lc
from lineagec.frontends.tables import connect, open_table


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def write(tmp_path):
    def write(name, frame):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        pd.DataFrame(frame).to_parquet(name)

    return write


def read(source):
    with connect() as connection:
        table = open_table(source, connection)
        return [tuple(table.columns), *table.relation.fetchall()]


@pytest.mark.parametrize(
    "index",
    [
        pd.RangeIndex(10, 4, -2, name="k"),
        pd.Index(["b", "a", "c"], name="k"),
        pd.Index([5, 3, 9]),
        pd.MultiIndex.from_arrays([[1, 2, 2], [7, 8, 9], [4, 5, 6]], names=[None, "k", None]),
    ],
)
def test_a_frame_and_its_file_are_one_table(write, index):
    frame = pd.DataFrame({"x": [1, 2, 3]}, index=index)
    write("t.parquet", frame)
    assert read("t.parquet") == read(frame)
    assert read("t.parquet")[0] == (("k", "x") if "k" in index.names else ("x",))


def test_each_part_has_its_own_index(write):
    write("t/0.parquet", pd.DataFrame({"x": [1, 2]}, index=pd.RangeIndex(5, 7, name="k")))
    write("t/1.parquet", pd.DataFrame({"x": [3, 4, 5]}, index=pd.Index([9, 0, 2], name="k")))
    assert read("t") == [("k", "x"), (5, 1), (6, 2), (9, 3), (0, 4), (2, 5)]
    write("dask.parquet", pd.DataFrame({"x": [1]}, index=pd.Index([4], name="__null_dask_index__")))
    assert read("dask.parquet") == [("x",), (1,)]


def test_links_and_parts_without_a_suffix(write, tmp_path):
    for name, x in ("t/k=1/000000_0", 1), ("t/k=1/000000_0.bak", 0), ("elsewhere/part.c000", 2):
        write(name, {"x": [x]})
    (tmp_path / "t/README").write_text("no part")
    (tmp_path / "t/k=2").symlink_to("../elsewhere")
    (tmp_path / "t/k=1/loop").symlink_to("..")
    assert read("t") == read("t/k=[12]") == [("x", "k"), (1, 1), (2, 2)]
    (tmp_path / "t/k=3").symlink_to("../gone")
    with pytest.raises(lc.Error, match="does not exist"):
        read("t")


@pytest.mark.parametrize(("log", "kind"), [("_delta_log/0.json", "Delta"), ("metadata/v1.metadata.json", "Iceberg")])
@pytest.mark.parametrize("source", ["t", "t/data", "t/data/*.parquet"])
def test_tables_with_a_log_are_refused(write, tmp_path, log, kind, source):
    write("t/data/old.parquet", {"x": [1]})
    (tmp_path / "t" / log).parent.mkdir()
    (tmp_path / "t" / log).touch()
    with pytest.raises(lc.Error, match=kind):
        read(source)


def test_parts_that_disagree(write):
    write("d/0.parquet", {"answer": ["q"], "a": [0], "b": [2**53 + 1]})
    write("d/1.parquet", {"answer": ["q"], "a": [0]})
    with pytest.raises(lc.Error, match=r"1\.parquet lacks the column 'b'"):
        lc.read("d", {0: 0.5})
    write("d/1.parquet", {"answer": ["q"], "a": [0], "b": [0.5]})
    with pytest.raises(lc.Error, match="b has integers in some parts and floats in others"):
        read("d")
