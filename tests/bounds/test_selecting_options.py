import pytest
from hard_lineage import bipartite

from lineagec.cli import main
from lineagec.frontends.inputs.dumps import write


@pytest.fixture
def run(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "d.csv").write_text("answer,lineage\nx,a & b\ny,a | b\nz,c\n")
    (tmp_path / "p.csv").write_text("id,p\na,0.5\nb,0.25\nc,0.5\n")

    def run(line):
        status = main(line.split())
        out, err = capfd.readouterr()
        return status, out.splitlines(), err

    return run


@pytest.mark.parametrize("source", ["d.csv --probs p.csv", "d.lcc"])
@pytest.mark.parametrize(
    ("options", "lines"),
    [
        ("--top 2", ["answer,probability", "y,0.625", "z,0.5"]),
        ("--above 0.5", ["answer,probability", "y,0.625"]),
        ("--top 1 --rank-only --evidence a=false", ["answer,lower,upper", "z,0.5,0.5"]),
        ("--epsilon 0.1", ["answer,lower,upper", "x,0.125,0.125", "y,0.625,0.625", "z,0.5,0.5"]),
    ],
)
def test_dumps_and_circuits(run, source, options, lines):
    run("compile d.csv --probs p.csv -o d.lcc")
    assert run(f"eval {source} {options}")[:2] == (0, lines)


@pytest.mark.parametrize("options", ["--top 0", "--delta 0.1", "--relative", "--top 1 --gradient"])
def test_bad_options(run, options):
    assert run(f"eval d.csv --probs p.csv {options}")[:2] == (2, [])


@pytest.mark.parametrize(("options", "printed"), [("", 0), ("--epsilon 0", 2), ("--top 1", 0)])
def test_out_of_budget(run, options, printed):
    write(bipartite([40], 1, (0.1, 0.05, 0.1)), "hard.csv", "hard.p.csv")
    status, lines, errors = run(f"eval hard.csv --probs hard.p.csv --timeout 0.6 {options}")
    assert (status, len(lines)) == (3, printed)
    assert "q40: from " in errors and "--epsilon" in errors
