"""A budget that runs out loses no answer that finished, whichever plan ran."""

import os
import pty
import subprocess
import sys
from functools import partial

import numpy as np
import pytest

import lineagec as lc
from lineagec.frontends.query.lifted import combining


def test_a_lifted_query_keeps_the_answers_that_finished(monkeypatch):
    db, random = lc.Database(), np.random.default_rng(0)
    for name in "r", "t", "left", "right":
        db.add_table(name, {"x": range(3 if len(name) == 1 else 40), "p": [0.5] * 3 if len(name) == 1 else [0.1] * 40})
    db.add_table("s", {"x": [0, 0, 1, 2], "y": [0, 1, 1, 2], "p": [0.5] * 4})
    db.add_table("edge", {"x": random.integers(0, 40, 400), "y": random.integers(0, 40, 400), "p": [0.3] * 400})
    db.add_rules("""safe :- r(X), s(X, Y), t(Y). safe :- r(X), s(X, Y). hard :- left(X), edge(X, Y), right(Y).
                    query(safe). query(hard). query(r(0)).""")
    expected = db.query("safe").probability.item()
    # A limit on counted work stands in for a timeout, which would make the test depend on speed.
    monkeypatch.setattr(combining, "compile_lineage", partial(combining.compile_lineage, work=20_000))
    with pytest.raises(lc.BudgetError, match="1 of 3 answers") as raised:
        db.query()
    error = raised.value
    assert error.unfinished == ["hard"] and error.circuit.notes["lifted answers"]
    assert dict(error.table) == pytest.approx({"safe": expected, "r(0)": 0.5})
    assert 0 < error.bounds.lower[0] < error.bounds.upper[0] <= 1


def test_a_terminal_gets_a_short_list():
    script = """if True:
        import lineagec as lc
        from lineagec.cli.console import complain
        complain(lc.BudgetError("time ran out", [f"q{i}" for i in range(100)]))"""
    terminal, stderr = pty.openpty()
    subprocess.run([sys.executable, "-c", script], stderr=stderr, check=True, timeout=60)
    lines = os.read(terminal, 1 << 16).decode().splitlines()
    os.close(terminal), os.close(stderr)
    assert len(lines) == 12 and lines[-1].startswith("and 90 more")
