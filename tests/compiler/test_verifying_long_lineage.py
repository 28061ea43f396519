"""OBDDs prove circuits of long, narrow lineage right, and never a wrong one."""

import numpy as np

import lineagec as lc
from lineagec.compiler.sat import verify


def chain(links):
    builder = lc.Builder()
    x = builder.add_tuples(lc.Tuples(lc.Names({"id": np.arange(60)}), np.full(60, 0.1)))
    root = builder.any_of([builder.all_of(np.column_stack([x[links], x[links + 1]]))])
    return builder.finish(lc.Names.of("answer", ["a"]), root)


def test_a_chain_is_proved_without_the_solver_and_a_missing_link_is_found(monkeypatch):
    monkeypatch.setattr(verify, "_LONG", 0)
    monkeypatch.setattr(verify, "_SECONDS_AN_EDGE", 1)
    whole, broken = chain(np.arange(59)), chain(np.delete(np.arange(59), 30))
    assert {"30", "31"} <= set(lc.verify(lc.compile(broken), whole).present)
    assert not lc.verify(lc.compile(whole), broken)
    monkeypatch.delattr(verify, "first_possible")
    assert lc.verify(lc.compile(whole), whole)
