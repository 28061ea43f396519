"""One Database serves several threads."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from pytest import approx

import lineagec as lc
from lineagec.compiler.model.names import Names


@pytest.fixture(params=["memory", "file"])
def db(request, tmp_path):
    with lc.Database(tmp_path / "kb.duckdb" if request.param == "file" else None) as db:
        db.add_table("t", {"k": [0, 1], "v": [0, 0], "p": [0.5, 0.5]})
        yield db


def test_queries_see_whole_transactions(db):
    def replace_rows(step):
        with db.transaction():
            db.delete("t", {"k": [0, 1]})
            db.insert("t", [(0, step, 0.5), (1, step, 0.5)])

    def ask(_):
        answers = db.query("t(0, V), t(1, V)")
        (value,) = answers["V"]
        assert sorted(answers.circuit.variables) == [f"t(0,{value})", f"t(1,{value})"]
        return answers.probability.item()

    with ThreadPoolExecutor(4) as pool:
        results = [pool.submit(ask if step % 3 else replace_rows, step) for step in range(45)]
    assert {result.result() for result in results} == {None, 0.25}


def test_no_change_is_lost(db):
    def change(step):
        db.insert("t", (2, step, 0.5))
        db.add_rules(f"rule({step}).")

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(change, range(20)))
    assert db.query("t(2, V), rule(V)")["V"].tolist() == list(range(20))


def test_queries_share_the_rules(db):
    db.add_rules("0.5::f(1). 0.5::f(2). g(K) :- t(K, _), f(1).")
    with ThreadPoolExecutor(4) as pool:
        found = pool.map(lambda k: db.query([f"f({k})", f"g({k})"]).probability.tolist(), range(24))
    assert list(found) == [[0.5 * (k in (1, 2)), 0.25 * (k < 2)] for k in range(24)]


def test_a_transaction_is_private_to_its_thread(db):
    writer = threading.Thread(target=db.insert, args=("t", (3, 0, 0.25)))
    with pytest.raises(KeyError), db.transaction(), ThreadPoolExecutor(1) as pool:
        db.delete("t", {"k": 0})
        writer.start()
        assert pool.submit(db.query, "t(K, _)").result()["K"].tolist() == [0, 1]
        raise KeyError
    writer.join()
    assert db.query("t(K, _)").probability == approx([0.5, 0.5, 0.25])


def test_each_relation_has_its_own_versions(db):
    def versions():
        return db.relations["t"].rows_version, db.relations["t"].probability_version

    rows, probabilities = versions()
    db.add_table("u", {"x": [1]})
    assert versions() == (rows, probabilities)
    db.set_probability("t", {"k": 0}, 0.25)
    assert versions()[0] == rows and versions()[1] != probabilities
    db.insert("t", (5, 5, 1))
    assert versions()[0] != rows


def test_a_query_never_pairs_old_rules_with_new_rows(db, monkeypatch):
    def move_on():
        with db.transaction():
            db.clear_rules()
            db.add_rules("current :- t(2, _).")
            db.delete("t", {"k": 0})
            db.insert("t", (2, 0, 0.25))

    def request_and_let_a_writer_in(*arguments):
        request = make_request(*arguments)
        writer.start()
        writer.join(0.3)
        return request

    db.add_rules("current :- t(0, _).")
    writer, make_request = threading.Thread(target=move_on), db._request
    with monkeypatch.context() as patch:
        patch.setattr(db, "_request", request_and_let_a_writer_in)
        before = db.query("current").probability.item()
    writer.join()
    assert (before, db.query("current").probability.item()) == (0.5, 0.25)


def test_names_that_wait_to_be_read_hold_up_no_query(db):
    """Names may wait for a commit, which waits for the queries that are running. So those must not wait for names."""
    reading, released = threading.Event(), threading.Event()

    def read():
        reading.set()
        released.wait()
        return Names.of("name", ["a"]).columns

    with ThreadPoolExecutor(2) as pool:
        names = pool.submit(list, Names(read, 1))
        try:
            reading.wait()
            assert pool.submit(db.query, "t(K, _)").result(20).to_dict() == {"0": 0.5, "1": 0.5}
        finally:
            released.set()
    assert names.result() == ["a"]
