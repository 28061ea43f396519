"""What is known of tuples besides their doubles survives dumps, shards, .nnf files and new probabilities."""

import numpy as np
import pandas as pd
import pytest

import lineagec as lc

DUMP = {"answer": ["neither", "other", "third"], "lineage": ["~a & ~b", "c & ~d", "e & a"]}
PROBS = {
    "id": [*"abcde"],
    "p": ["0.25", "0.74999999999999999999", "0.5", "0.5", "0.5"],
    "one_of": ["g", "g", "h", "h", ""],
    "one_of_is_complete": [False, False, True, True, False],
    "tuple_role": ["", "", "", "", "factor"],
}


@pytest.mark.parametrize("way", ["dump", "shards", "nnf"])
def test_roles_and_remainders_survive(tmp_path, way):
    lineage, paths = lc.read(DUMP, PROBS), (tmp_path / "d.csv", tmp_path / "p.csv")
    lc.write(lineage, *paths)
    if way == "shards":
        circuit = lc.load(lc.compile_batch(*paths, output=tmp_path / "shards", partitions=3).folder)
    elif way == "nnf":
        lc.compile(lineage).save(tmp_path / "q.nnf")
        circuit = lc.load(tmp_path / "q.nnf")
    else:
        circuit = lc.compile(lc.read(*paths))
    assert circuit.probability() == pytest.approx([1e-20, 0.5, 0.125], rel=1e-9, abs=0)
    assert circuit.tuples.role.tolist() == [0, 0, 0, 0, 1]
    assert circuit.tuples.complete[circuit.tuples.group[:4]].tolist() == [False, False, True, True]


def test_new_probabilities_bring_their_own_remainders(tmp_path):
    lc.compile(lc.read(DUMP, PROBS)).save(tmp_path / "q.lcc")

    def neither(probs):
        return lc.load(tmp_path / "q.lcc", probs).probability()[0]

    assert neither({"e": 0.1}) == pytest.approx(1e-20, rel=1e-9, abs=0)
    assert neither({"b": "0.749999999999999999"}) == pytest.approx(1e-18, rel=1e-9, abs=0)
    assert neither({"b": 0.75}) == 0
    assert neither(pd.DataFrame({"id": ["a", "b"], "p": np.float32([1 / 3, 0.6666666])})) == 0


def test_an_unknown_role_is_refused():
    with pytest.raises(lc.Error, match="row 1: 'boss' is no tuple_role"):
        lc.read(DUMP, {**PROBS, "tuple_role": ["boss"] * 5})
