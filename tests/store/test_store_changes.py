"""Changes are all or nothing, are kept in the file, and move the right version."""

import subprocess
import sys

import duckdb
import pytest
from test_store_tables import facts

from lineagec import Error
from lineagec.frontends.store import Store

START = {"t(x,1)": 0.5, "t(y,2)": 1.0}


def started(path=None):
    store = Store(path)
    store.add_table("t", {"a": ["x", "y"], "n": [1, 2], "p": [0.5, 1]})
    return store


def test_insert_and_delete_keep_ids():
    store = started()
    versions = {store.shape_version}
    assert store.insert("t", [("z", 3, 0.25), ("z", None, 0.75)]) == 2
    versions.add(store.shape_version)
    assert store.delete("t", {"a": "z", "n": None}) == store.delete("t", ("x", 1)) == 1
    assert store.delete("t", {"a": "y", "p": 0.5}) == 0
    store.insert("t", {"N": 4, "a": "w", "p": 0.125})
    assert len(versions | {store.shape_version}) == 3
    assert list(store.tuples("t", [1, 2, 4]).names) == ["t(y,2)", "t(z,3)", "t(w,4)"]
    with pytest.raises(Error, match="no row with the id 0"):
        store.tuples("t", [0])


def test_an_empty_table_takes_the_types_of_its_first_rows():
    store = Store()
    store.add_table("t", {"n": [], "valid_from": [], "valid_to": []})
    store.insert("t", (7, "2020-01-01", None))
    assert facts(store, "t") == {"t(7)@[2020-01-01,tmax)": 1}


def test_only_a_row_that_stops_being_certain_changes_the_shape():
    store = started()
    shape, probability = store.shape_version, store.probability_version
    assert store.set_probability("t", {"a": "x", "p": 0.25}) == store.set_probabilities("t", [0], [1]) == 1
    assert store.shape_version == shape and store.probability_version != probability
    assert not store.relations["t"].uncertain
    assert store.set_probability("t", ("y", 2), 0.125) == 1
    assert store.shape_version != shape and store.relations["t"].uncertain
    assert facts(store, "t") == {"t(x,1)": 1, "t(y,2)": 0.125}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda store: store.insert("t", [("z", 3, 0.5), ("w", 4, 2)]), "row 2.*not a probability"),
        (lambda store: store.insert("t", ("z", 1.5, 0.5)), "not of type integer"),
        (lambda store: store.insert("t", ("z", 3)), "no column 'p'"),
        (lambda store: store.insert("t", {"a": "z", "n": 3, "p": 1, "one_of": 1}), "no column 'one_of'"),
        (lambda store: store.insert("tt", ("z", 3, 0.5)), "did you mean 't'"),
        (lambda store: store.delete("t", {"a": "x", "m": 5}), "no column 'm'"),
        (lambda store: store.set_probability("t", {"a": "x"}, 1.5), r"t\(x,1\).*1.5"),
        (lambda store: store.set_probability("t", {"a": ["x", "q"]}, 0.1), "row 2.*no row"),
        (lambda store: store.set_probability("t", {"a": "x", "p": [0.1, 0.2]}), "both 0.1 and 0.2"),
        (lambda store: store.add_table("t", {"a": [1]}), "replace=True"),
        (lambda store: store.add_table("t", {"a": [1], "p": [7]}, replace=True), "not a probability"),
    ],
)
def test_a_failed_change_leaves_everything(change, message):
    store = started()
    before = store.shape_version, store.probability_version, dict(store.relations)
    with pytest.raises(Error, match=message):
        change(store)
    assert (store.shape_version, store.probability_version, store.relations) == before
    assert facts(store, "t") == START


def test_groups_stay_within_one():
    store = Store()
    store.add_table("t", {"a": ["x"], "p": [0.75], "one_of": [1]})
    store.insert("t", ("y", 0.25, 1))
    for change in (lambda: store.insert("t", ("z", 0.25, 1)), lambda: store.set_probability("t", {"a": "y"}, 0.5)):
        with pytest.raises(Error, match=r"at most 1, not 1\.25"):
            change()


def test_settling_rows():
    store = Store()
    store.add_table("t", {"a": ["x", "y", "z"], "p": [0.75, 0.25, None], "one_of": [1, 1, None]})
    with pytest.raises(Error, match="at most 1"):
        store.settle("t", [], [0])
    store.settle("t", [1], [0, 2])
    relation = store.relations["t"]
    assert facts(store, "t") == {"t(x)": 1, "t(z)": 1}
    assert not (relation.uncertain or relation.grouped or relation.learnable)


def test_a_transaction_is_lost_even_if_its_error_is_caught():
    store = started()
    with pytest.raises(Error, match="none of it was kept"), store.transaction():
        store.add_rules("q :- t(_, _).")
        store.delete("t", {"a": "x"})
        with pytest.raises(Error, match="not a probability"):
            store.insert("t", ("z", 3, 2))
    assert facts(store, "t") == START and not store.rules


@pytest.mark.parametrize("change", [lambda s: s.delete("t", {"a": "x"}), lambda s: s.drop_table("t"), Store.close])
def test_names_outlive_their_rows(tmp_path, change):
    with started(tmp_path / "kb.duckdb") as store:
        tuples = store.tuples("t", [0])
        change(store)
        assert list(tuples.names) == ["t(x,1)"]


def test_the_file_keeps_everything_and_survives_a_kill(tmp_path):
    path = tmp_path / "kb.duckdb"
    with started(path) as store, Store(path) as second:
        store.add_rules("q :- t(_, _).", "q.pl")
        second.set_probability("t", {"a": "x"}, 0.25)
        assert store.probability_version == second.probability_version
        relations = dict(store.relations)
    script = """if True:
        import os, sys
        from lineagec.frontends.store import Store
        store = Store(sys.argv[1])
        with store.transaction():
            store.drop_table("t")
            store.add_table("u", {"n": range(300_000)})
            store.clear_rules()
            os._exit(9)"""
    assert subprocess.run([sys.executable, "-c", script, path]).returncode == 9
    with Store(path) as store:
        assert store.relations == relations and store.rules == (("q.pl", "q :- t(_, _)."),)
        assert facts(store, "t") == START | {"t(x,1)": 0.25}


@pytest.mark.parametrize(
    ("statement", "message"),
    [("UPDATE lineagec_format SET version = 3", "has format 3"), ("DROP TABLE lineagec_rows_1", "damaged")],
)
def test_files_that_cannot_be_used(tmp_path, statement, message):
    started(tmp_path / "kb.duckdb").close()
    with duckdb.connect(tmp_path / "kb.duckdb") as connection:
        connection.execute(statement)
    with pytest.raises(Error, match=message):
        Store(tmp_path / "kb.duckdb")


def test_another_kind_of_file_is_not_opened(tmp_path):
    (tmp_path / "t.csv").write_text("a\n1\n")
    with pytest.raises(Error, match="not a DuckDB file"):
        Store(tmp_path / "t.csv")
