"""No answer is hidden or merged with another, in a whole dump, in partitions, or when it is written and read again."""

import os
import subprocess
import sys

import pandas as pd
import pytest
from hypothesis import given, settings, strategies as st

import lineagec as lc

P = {"id": ["a", "b", "_c"], "p": [0.5, 0.25, 0.125]}
keys = st.text('a_," ', min_size=1, max_size=3)


def values(lineage, **options):
    circuit = lc.compile(lineage, **options)
    return dict(zip(circuit.answers, circuit.probability().tolist(), strict=True))


@pytest.fixture
def files(tmp_path):
    def write(dump):
        pd.DataFrame(dump).to_parquet(tmp_path / "d.parquet")
        pd.DataFrame(P).to_parquet(tmp_path / "p.parquet")
        return tmp_path / "d.parquet", tmp_path / "p.parquet"

    return write


@settings(max_examples=15)
@given(st.lists(st.tuples(keys, keys), min_size=1, unique=True), st.sampled_from(["csv", "parquet", "jsonl"]))
def test_distinct_keys_stay_distinct_answers(tmp_path_factory, pairs, suffix):
    probs = {f"t{i}": 1 / (i + 2) for i in range(len(pairs))}
    dump = pd.DataFrame(pairs, columns=["x", "y"]).assign(t=list(probs))
    lineage = lc.read(dump, probs, answer=["x", "y"])
    assert list(values(lineage).values()) == list(probs.values())
    paths = [tmp_path_factory.getbasetemp() / f"keys-{name}.{suffix}" for name in "dp"]
    lc.write(lineage, *paths)
    assert values(lc.read(*paths)) == values(lineage)


def test_an_empty_key_is_not_a_missing_one(tmp_path):
    lineage = lc.read(pd.DataFrame({"x": "k", "y": ["", None], "t": ["a", "b"]}), P, answer=["x", "y"])
    assert values(lineage) == values(lc.read(*lc.dump_tables(lineage))) == {"k,": 0.5, "k,None": 0.25}
    lc.compile(lineage).save(tmp_path / "c.lcc")
    assert lc.load(tmp_path / "c.lcc").answers == lineage.answers


@pytest.mark.parametrize("partitions", [1, 3])
def test_an_underscore_hides_only_what_is_used(files, partitions):
    dump = {"answer": ["_jo", "_used", "q", "_seen", "_c", "r"], "t": ["a", "a", "~ _used", "b", "b", "_c"]}
    shown = {"_jo": 0.5, "q": 0.5, "_c": 0.25, "r": 0.125}
    assert sorted(lc.evaluate_batch(*files(dump), partitions=partitions)) == sorted({**shown, "_seen": 0.25}.items())
    assert sorted(lc.evaluate_batch(*files(dump), partitions=partitions, given="_seen")) == sorted(
        {**shown, "_c": 1}.items()
    )


@pytest.mark.parametrize("partitions", [1, 3])
def test_conditions_on_keys_with_commas(files, partitions):
    paths = files({"x": ["a,b", "a", "d,e"], "y": ["c", "b,c", "f"], "t": ["a", "b", "_c"]})

    def given(name):
        return [p for *_, p in sorted(lc.evaluate_batch(*paths, answer=["x", "y"], given=name, partitions=partitions))]

    assert given('"a,b",c') == [0.25, 1, 0.125] and given('a,"b,c"') == [1, 0.5, 0.125]
    assert given("d,e,f") == [0.25, 0.5, 1]
    with pytest.raises(lc.Error, match="write its quotes"):
        given("a,b,c")


def test_an_answer_may_be_named_like_the_conditions():
    lineage = lc.read({"answer": ["_conditions", "q"], "lineage": ["a", "a & b"], "is_helper": [False, False]}, P)
    assert values(lc.read(*lc.dump_tables(lineage))) == {"_conditions": 0.5, "q": 0.125}


def test_a_batch_resumes_in_another_time_zone(files, tmp_path):
    times = pd.date_range("2024-01-01", periods=20, freq="h", tz="UTC")
    paths, folder = files({"answer": times, "t": "a"}), tmp_path / "shards"
    lc.compile_batch(*paths, output=folder, partitions=2)
    whole = list(lc.load(folder).answers)
    next(folder.glob("part-00001*.done")).unlink()
    script = "import lineagec, sys; lineagec.compile_batch(*sys.argv[1:3], output=sys.argv[3])"
    subprocess.run([sys.executable, "-c", script, *paths, folder], env={**os.environ, "TZ": "Asia/Tokyo"}, check=True)
    assert list(lc.load(folder).answers) == whole and len(set(whole)) == 20
