import contextlib
import csv
import json
import os
import pty
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import lineagec as lc
from lineagec.cli import main

LINEAGEC = [sys.executable, "-c", "import sys, lineagec.cli; sys.exit(lineagec.cli.main())"]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("d.csv").write_text("answer,x,y\nq,a,b\nq,a,c\nr,b,\n_seen,c,\n")
    Path("p.csv").write_text("id,p\na,0.5\nb,0.25\nc,0.5\n")


@pytest.fixture
def run(capsys):
    def command(line, status=0):
        assert main(line.split()) == status
        out, err = capsys.readouterr()
        return (out, err) if status else out

    return command


def write_hard_dump():
    rows = np.random.default_rng(0).integers(0, 400, (1500, 3))
    Path("hard.csv").write_text("answer,x,y,z\neasy,1,,\n" + "".join("hard,{},{},{}\n".format(*row) for row in rows))
    Path("hard.p.csv").write_text("id,p\n" + "".join(f"{i},0.0625\n" for i in range(400)))


def test_a_pipe_gets_csv(run):
    assert run("eval d.csv --probs p.csv") == "answer,probability\nq,0.3125\nr,0.25\n_seen,0.5\n"
    assert run("eval d.csv --probs p.csv --given _seen --evidence b=FALSE") == "answer,probability\nq,0.5\nr,0\n"
    assert run("eval d.csv --probs p.csv --gradient").splitlines()[1:] == [
        "q,a,0.625",
        "q,b,0.25",
        "q,c,0.375",
        "r,b,1",
        "_seen,c,1",
    ]
    posterior = dict(csv.reader(run("eval d.csv --probs p.csv --given q --posterior").splitlines()[1:]))
    assert {id: float(p) for id, p in posterior.items()} == pytest.approx({"a": 1, "b": 0.4, "c": 0.8})


def test_a_dump_comes_through_a_pipe(tmp_path):
    def piped(text, *options):
        environment = os.environ | {"TMPDIR": str(tmp_path)}
        command = [*LINEAGEC, "eval", "-", "--probs", "p.csv", *options]
        done = subprocess.run(command, input=text, capture_output=True, text=True, env=environment)
        return done.stdout + done.stderr

    assert piped(Path("d.csv").read_text()) == "answer,probability\nq,0.3125\nr,0.25\n_seen,0.5\n"
    assert piped("answer,x\nq,a\nq,z\n").startswith("error: the standard input, line 3: the id 'z'")
    assert "cannot be pipes" in piped("", "--partitions", "2")
    assert sorted(os.listdir()) == ["d.csv", "p.csv"]


def test_ctrl_c_within_duckdb_is_no_crash(run, monkeypatch):
    def interrupted(*_):
        with contextlib.suppress(KeyboardInterrupt):
            signal.raise_signal(signal.SIGINT)
        raise RuntimeError("Query interrupted")

    monkeypatch.setattr("lineagec.frontends.tables.writers.connect", interrupted)
    assert run("eval d.csv --probs p.csv -o out.parquet", 130) == ("", "")
    assert sorted(os.listdir()) == ["d.csv", "p.csv"]


def test_values_beyond_a_double_are_printed(run):
    Path("f.csv").write_text("answer,lineage\nq,a & b\n")
    Path("p.csv").write_text("id,p\na,1e-300\nb,2e-300\n")
    assert run("eval f.csv --probs p.csv") == "answer,probability\nq,2e-600\n"
    Path("f.cnf").write_text("p cnf 2000 0\n")
    assert run("eval f.cnf") == "answer,count\nf,1.14813069527425e+602\n"


def test_a_key_named_like_a_result_is_kept(run):
    Path("k.csv").write_text("id,x\n7,a\n")
    assert run("eval k.csv --answer id --probs x=p.csv --gradient") == "answer_id,id,value\n7,x:a,1\n"


def test_a_circuit_takes_new_probabilities(run):
    run("compile d.csv --probs p.csv -o circuit")
    Path("all.csv").write_text("id,p\nunused,1\nc,0\nb,1\na,0.125\n")
    Path("some.csv").write_text("id,p\na,1\n")
    Path("typo.csv").write_text("id,p\nA,1\n")
    Path("groups.csv").write_text("id,p,one_of\na,0.5,g\nb,0.5,g\n")
    assert run("eval circuit --probs all.csv").splitlines()[1:] == ["q,0.125", "r,1", "_seen,0"]
    run("eval circuit --probs some.csv -o out.json")
    assert json.loads(Path("out.json").read_text())[0] == {"answer": "q", "probability": 0.625}
    assert "has 'A'" in run("eval circuit --probs typo.csv", 2)[1]
    assert "excludes other tuples" in run("eval circuit --probs groups.csv", 2)[1]
    assert "already compiled" in run("eval circuit --given q", 2)[1]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("eval absent.csv --probs p.csv", "there is no file absent.csv"),
        ("eval d.csv --probs p.csv --given nobody", "no answer 'nobody'"),
        ("eval d.csv --probs p.csv --probs p.csv", "twice"),
        ("eval d.csv --probs p.csv -o p.csv", "also an input"),
        ("eval d.csv --probs p.csv -o out.txt", "format"),
        ("eval d.csv --probs p.csv -o no/out.csv", "no folder"),
        ("eval d.csv --probs p.csv --memory lots", "size"),
        ("eval d.csv --probs p.csv --threads 0", "--threads"),
        ("eval d.csv --probs p.csv --posterior --partitions 2", "compile the dump into a folder"),
        ("compile d.csv --probs p.csv -o out.csv", "named like a table"),
        ("compile d.csv p.csv --probs p.csv -o out.lcc", "name a folder"),
        ("compile d.csv d.parquet --probs p.csv -o out", "both be written"),
        ("nonsense", "No such command"),
    ],
)
def test_bad_input_is_status_2(run, line, message):
    assert message in run(line, 2)[1]
    assert sorted(os.listdir()) == ["d.csv", "p.csv"]


def test_a_batch_carries_on_past_a_bad_dump(run):
    Path("bad.csv").write_text("answer,x\nq,zebra\n")
    Path("f.cnf").write_text("p cnf 2 1\n1 2 0\n")
    assert "zebra" in run("compile bad.csv d.csv f.cnf --probs p.csv -o out", 2)[1]
    assert sorted(os.listdir("out")) == ["d.lcc", "f.lcc"]


def test_out_of_budget_keeps_what_finished(run):
    write_hard_dump()
    out, err = run("eval hard.csv --probs hard.p.csv --timeout 0.5", 3)
    assert out == "answer,probability\neasy,0.0625\n" and "unfinished: hard" in err
    run("compile hard.csv --probs hard.p.csv --timeout 0.5 -o c.lcc", 3)
    assert lc.load("c.lcc").answers == ["easy"]
    assert "lacks 1 of its answers" in run("eval c.lcc --top 1", 3)[1]


def test_a_closed_pipe_is_quiet():
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*LINEAGEC, "eval", "d.csv", "--probs", "p.csv"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


def test_a_terminal_shows_progress_and_ctrl_c_stops_the_work():
    write_hard_dump()
    screen, terminal = pty.openpty()
    command = [*LINEAGEC, "eval", "hard.csv", "--probs", "hard.p.csv", "--timeout", "60"]
    with subprocess.Popen(
        command,
        stderr=terminal,
        env={**os.environ, "TERM": "xterm"},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        os.close(terminal)
        shown = b""
        while b"compiling" not in shown:
            shown += os.read(screen, 4096)
        process.send_signal(signal.SIGINT)
        assert process.wait(20) == 130
    assert b"Traceback" not in os.read(screen, 1 << 16)
    os.close(screen)
