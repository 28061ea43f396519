import json
import pickle
from dataclasses import replace

import numpy as np
import pytest
from circuits import Wires, circuits
from hypothesis import given, settings

import lineagec as lc
from lineagec.compiler.atomic import replacing
from lineagec.compiler.formats.container import read_container, write_container
from lineagec.compiler.model.literals import AND, DECISION, PRODUCT, SUM
from lineagec.compiler.model.names import as_text


@pytest.fixture
def circuit():
    names = lc.Names.of("id", ["007", 'sa"y,\n\0', "grün ☃", ""])
    p = np.array([0.5, 0.2, 0.3, 0.4])
    wires = Wires(lc.Tuples(names, p, np.array([-1, -1, 0, 0], np.int32), 1 - p))
    a, b, red, green = wires.leaves
    either = wires.gate(SUM, red, wires.gate(PRODUCT, green, wires.gate(AND, a, b)))
    days = np.array(["1976-07-29", "2001-01-01"], "datetime64[D]")
    answers = lc.Names({"city": as_text(["oslo", "rom"]), "year": np.array([2020, 2021]), "valid_from": days})
    return replace(wires.circuit([either, wires.gate(DECISION, a, b, b ^ 1)]), answers=answers, notes={"decisions": 1})


@pytest.fixture
def path(circuit, tmp_path):
    circuit.save(tmp_path / "q.lcc")
    return tmp_path / "q.lcc"


def test_names_and_notes_survive(circuit, path):
    for loaded in lc.load(path), pickle.loads(pickle.dumps(circuit)):
        assert loaded.variables == circuit.variables
        assert loaded.answers == ["oslo,2020,1976-07-29", "rom,2021,2001-01-01"]
        assert [c.dtype for c in loaded.answers.columns.values()] == [c.dtype for c in circuit.answers.columns.values()]
        assert loaded.notes == {"decisions": 1}
        assert loaded.probability() == pytest.approx([0.34, 0.5])


def test_a_scale_and_no_answers_survive(circuit, path):
    replace(circuit, tuples=replace(circuit.tuples, scale=(0.75, 4000))).save(path)
    assert lc.load(path).evaluate().log_probability[1] == pytest.approx(np.log(0.375) + 4000 * np.log(2))
    Wires(lc.Tuples(lc.Names.of("id", []), np.empty(0))).circuit([]).save(path)
    assert lc.load(path).probability().shape == (0,)


@settings(max_examples=20)
@given(circuits())
def test_any_circuit_comes_back(tmp_path, case):
    circuit, model = case
    circuit.save(tmp_path / "q.lcc")
    loaded = lc.load(tmp_path / "q.lcc")
    assert all(map(np.array_equal, loaded.graph.arrays(), circuit.graph.arrays()))
    assert not model.weight() or loaded.probability().tolist() == circuit.probability().tolist()


def test_cuts_and_changed_bytes_are_refused(path):
    whole = path.read_bytes()
    for at in [*range(40), *range(40, len(whole), 5)]:
        for damaged in whole[:at], whole[:at] + bytes([whole[at] ^ 0x10]) + whole[at + 1 :]:
            path.write_bytes(damaged)
            with pytest.raises(lc.Error, match=r"q\.lcc"):
                lc.load(path)


def test_a_right_checksum_does_not_excuse_wrong_contents(path):
    header, *sections = read_container(path)
    header, random, refused = json.loads(header.tobytes()), np.random.default_rng(0), 0
    for _ in range(100):
        changed = [section.copy() for section in sections]
        victim = changed[random.choice(np.flatnonzero(list(map(len, changed))))]
        victim[random.integers(len(victim))] = random.choice([0, 1, 3, 20, 127, 255])
        write_container(path, header, changed)
        try:
            result = lc.load(path).evaluate()
            assert result.gradient.shape == (len(result.circuit.answers.text), len(result.circuit.variables.text))
        except lc.Error:
            refused += 1
    assert refused > 30


@pytest.mark.parametrize(
    "change", [{"condition": 10**6}, {"condition": None}, {"scale": [1]}, {"tuples": [["id", "object"]]}, {"notes": 3}]
)
def test_a_wrong_header_is_refused(path, change):
    header, *sections = read_container(path)
    write_container(path, json.loads(header.tobytes()) | change, sections)
    with pytest.raises(lc.Error, match="not a valid circuit"):
        lc.load(path)


def test_other_files_are_named_for_what_they_are(path):
    path.write_bytes(path.read_bytes().replace(b"\n\x02\0\0\0", b"\n\x09\0\0\0", 1))
    with pytest.raises(lc.Error, match="format version 9"):
        lc.load(path)
    path.write_text("answer,id\nq,a\n")
    with pytest.raises(lc.Error, match="not a circuit file"):
        lc.load(path)
    with pytest.raises(lc.Error, match="No such file"):
        lc.load(path.with_name("absent.lcc"))


def test_a_failed_write_leaves_the_old_file(circuit, path):
    before = path.read_bytes()
    with pytest.raises(KeyboardInterrupt), replacing(path) as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]
    with pytest.raises(lc.Error, match=r"cannot write .*nowhere"):
        circuit.save(path.parent / "nowhere" / "q.lcc")
