import os
import random
from dataclasses import replace

import numpy as np
import pytest
from oracle import Model

import lineagec as lc
from lineagec.cli import main
from lineagec.frontends.inputs.dumps import write
from lineagec.frontends.query.batches import BatchError, compile_batch, evaluate_batch, is_large
from lineagec.frontends.tables import ResultTable

P = {f"t{i}": (i + 1) / 32 for i in range(8)}
GROUPS = [["t1", "t4", "t7"], ["t2", "t5"]]


def saved(folder, name, columns):
    ResultTable(columns).write(folder / name)
    return folder / name


def random_dump(folder, seed, suffix):
    """Six answers and two helpers over shared tuples, of which t7 is only a member of a group."""
    choose = random.Random(seed)
    answers = [*"abcdef", "_h", "_conditions"]
    rows = [(name, choose.choice("~  ") + f"t{choose.randrange(7)}", f"t{choose.randrange(7)}") for name in answers * 2]
    rows += [("b", "~_h", "t0"), ("_conditions", "t3", ""), ("c", "t6", "")]
    choose.shuffle(rows)

    def meaning(cell):
        cell = cell.strip()
        return ("not", meaning(cell[1:])) if cell[:1] == "~" else formula(cell) if cell == "_h" else cell or True

    def formula(name):
        return ("or", *(("and", *map(meaning, cells)) for answer, *cells in rows if answer == name))

    groups = [next((group[0] for group in GROUPS if name in group), "") for name in P]
    dump = saved(folder, f"d.{suffix}", dict(zip(["answer", "x", "y"], zip(*rows, strict=True), strict=True)))
    probs = saved(folder, f"p.{suffix}", {"id": list(P), "p": list(P.values()), "one_of": groups})
    return (
        dump,
        probs,
        Model(P, {name: formula(name) for name in "abcdef"}, GROUPS, [formula("_conditions"), formula("c")]),
    )


@pytest.mark.parametrize(("seed", "kind"), [(0, "parquet"), (1, "csv"), (2, "formulas")])
def test_shards_are_one_circuit_under_conditions_that_span_them(tmp_path, seed, kind):
    dump, probs, model = random_dump(tmp_path, seed, kind.replace("formulas", "csv"))
    if kind == "formulas":
        write(lc.read(dump, probs), dump, probs)
    batch = compile_batch(dump, probs, output=tmp_path / "out", given="c", partitions=3)
    assert (batch.answers, batch.partitions, batch.skipped) == (6, 3, 0)
    circuit = lc.load(tmp_path / "out")
    assert sorted(circuit.answers) == list("abcdef") and circuit.variables == sorted(circuit.variables)
    model = replace(model, answers={name: model.answers[name] for name in circuit.answers})
    used = [list(P).index(name) for name in circuit.variables]
    for evidence in {}, {"t7": False}:
        result, truth = circuit.evaluate(evidence=evidence), model.given(evidence)
        assert result.probability == pytest.approx(np.array(truth.probabilities(), float))
        assert result.posterior == pytest.approx(np.array(truth.posteriors(), float)[used])
    assert circuit.evaluate().gradient.toarray() == pytest.approx(np.array(model.gradients(), float)[:, used])
    expected = pytest.approx(dict(zip(circuit.answers, circuit.probability(), strict=True)))
    assert dict(evaluate_batch(tmp_path / "out")) == expected
    assert dict(evaluate_batch(dump, probs, given="c", partitions=2)) == expected


@pytest.fixture
def numbered(tmp_path):
    rows = np.random.default_rng(0).permutation(600)
    dump = saved(tmp_path, "d.parquet", {"answer": rows // 10 - 7, "r": rows // 5, "s": rows % 11})
    r = saved(tmp_path, "r.parquet", {"id": np.arange(120), "p": np.linspace(0.1, 0.9, 120)})
    return dump, {"r": r, "s": saved(tmp_path, "s.csv", {"id": np.arange(11), "p": np.full(11, 0.25)})}


@pytest.mark.parametrize("options", [{}, {"given": ["40"]}, {"answer": ["s"]}])
def test_integer_keys_and_tables_by_column(tmp_path, numbered, options):
    whole = lc.compile(lc.read(*numbered, answer=options.get("answer", ())), given=options.get("given", ()))
    compile_batch(*numbered, output=tmp_path / "out", partitions=3, **options)
    circuit = lc.load(tmp_path / "out")
    assert circuit.variables == whole.variables and len(circuit.answers) == len(whole.answers)
    assert circuit.probability()[circuit.answers.positions(whole.answers)] == pytest.approx(whole.probability())


def test_a_rerun_does_only_what_is_missing_cut_or_changed(tmp_path, numbered):
    out = tmp_path / "out"

    def skipped():
        return compile_batch(*numbered, output=out, partitions=3).skipped

    assert (skipped(), skipped()) == (0, 3)
    before = lc.load(out).probability()
    (out / "notes.txt").write_text("mine")
    shard = next(out.glob("part-00001*.lcc"))
    os.truncate(shard, shard.stat().st_size - 9)
    with pytest.raises(lc.Error, match="cut short"):
        lc.load(out)
    next(out.glob("part-00002*.done")).unlink()
    with pytest.raises(lc.Error, match=r"partition 3 of 3 .* not finished"):
        lc.load(out)
    assert skipped() == 1
    assert np.array_equal(lc.load(out).probability(), before)

    changed, times = numbered[1]["s"], numbered[1]["s"].stat()
    changed.write_text(changed.read_text().replace("0.25", "0.75"))
    os.utime(changed, ns=(times.st_atime_ns, times.st_mtime_ns))
    assert skipped() == 0
    assert (lc.load(out).probability() > before).all()
    assert len(list(out.glob("part-*"))) == 6 and (out / "notes.txt").exists()


@pytest.mark.filterwarnings("default:.*lacks 1 of its answers")
def test_an_answer_over_budget_has_bounds_and_is_finished_later(tmp_path, monkeypatch, capsys):
    cells = np.random.default_rng(0).integers(0, 40, (3, 70))
    columns = {name: [*column, 1, 2] for name, column in zip("xyz", cells, strict=True)}
    dump = saved(tmp_path, "d.parquet", {"answer": ["hard"] * 70 + ["a", "b"], **columns})
    probs = saved(tmp_path, "p.parquet", {"id": np.arange(40), "p": np.full(40, 0.2)})
    with monkeypatch.context() as patch:  # a limit on counted work, as a timeout would make the test depend on speed
        from lineagec.frontends.query.batches import tasks

        patch.setattr(tasks, "compile_lineage", lambda *a, real=tasks.compile_lineage, **k: real(*a, **k, work=1000))
        with pytest.raises(BatchError, match="1 of 3 answers unfinished") as raised:
            compile_batch(dump, probs, output=tmp_path / "out", partitions=1)
    with pytest.warns(UserWarning, match="lacks 1 of its answers"):
        assert lc.load(tmp_path / "out").answers == ["a", "b"]
    with pytest.raises(BatchError) as evaluated:
        evaluate_batch(tmp_path / "out")
    assert dict(evaluated.value.table) == pytest.approx({"a": 0.2, "b": 0.2})
    for option, printed in ("--top", ""), ("--evidence", "answer,probability\na,1\nb,0.2\n"):
        assert main(["eval", str(tmp_path / "out"), option, "1"]) == 3
        out, err = capsys.readouterr()
        assert out == printed and "unfinished: hard" in err

    assert compile_batch(dump, probs, output=tmp_path / "out").answers == 3
    circuit, [(name, lower, upper)] = lc.load(tmp_path / "out"), raised.value.bounds
    assert circuit.answers == ["a", "b", "hard"] and name == "hard"
    assert 0 < lower - 1e-12 <= circuit.probability()[2] <= upper + 1e-12 < 1
    assert next(raised.value.listing()).startswith("unfinished: hard: from 0.")


def test_a_bad_row_is_named_and_the_other_partitions_finish(tmp_path):
    ids = np.where(np.arange(40) == 33, 99, np.arange(40))
    dump = saved(tmp_path, "d.parquet", {"answer": np.arange(40) % 4, "x": ids})
    probs = saved(tmp_path, "p.parquet", {"id": np.arange(40), "p": np.full(40, 0.5)})
    with pytest.raises(lc.Error, match=r"d.parquet, row 34: the id '99'.*1 of 2 finished"):
        compile_batch(dump, probs, output=tmp_path / "out", partitions=2)
    probs = saved(tmp_path, "p.parquet", {"id": [*ids, 39], "p": np.full(41, 0.5)})
    with pytest.raises(lc.Error, match=r"p.parquet, row 41: the id '39' is listed twice, first in row 40"):
        evaluate_batch(dump, probs, partitions=2)


@pytest.mark.parametrize(
    ("cell", "extra", "message"),
    [
        ("_nowhere", "", "d.csv, line 4: '_nowhere' is neither an id"),
        ("~z", "", "d.csv, line 4: the id 'z' in column y is not in"),
        ("b", "c,0.75,g\n", "p.csv, line 2: the rows with one_of 'g' exclude each other"),
        ("b", ",0.25,g\n", "p.csv, line 4: the id is empty"),
        ("c", "c,2,\n", "p.csv, line 4: p is '2'"),
    ],
)
def test_a_partition_names_the_fault_that_a_whole_run_does(tmp_path, cell, extra, message):
    (dump := tmp_path / "d.csv").write_text(f"answer,x,y\nq,a,\nr,b,a\nq,a,{cell}\n")
    (probs := tmp_path / "p.csv").write_text(f"id,p,one_of\na,0.5,g\nb,0.5,\n{extra}")
    for partitions in 1, 2:
        with pytest.raises(lc.Error, match=message):
            evaluate_batch(dump, probs, partitions=partitions)


def test_what_is_not_a_batch_is_refused(tmp_path, numbered):
    (tmp_path / "manifest.json").write_text('{"of": "someone else"}')
    with pytest.raises(lc.Error, match="no manifest of shards"):
        compile_batch(*numbered, output=tmp_path)
    with pytest.raises(lc.Error, match="a batch reads files"):
        evaluate_batch(numbered[0], {"id": [1], "p": [0.5]})


def test_a_small_memory_budget_makes_a_dump_large(tmp_path):
    dump = saved(tmp_path, "d.parquet", dict.fromkeys(["answer", *"wxyz"], np.arange(500_000)))
    probs = saved(tmp_path, "p.parquet", {"id": np.arange(1_000_000), "p": np.zeros(1_000_000)})
    assert is_large(dump, probs, memory="50MB") and not is_large(dump, probs, memory="1GB")
