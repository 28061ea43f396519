"""Hands lineage to SAT solvers, model counters and dd. Wherever lineage goes, so do formulas and a query's answers."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import Any, Unpack

from lineagec.compiler import formats, obdd
from lineagec.compiler.errors import Error
from lineagec.compiler.evaluate.circuit import Circuit
from lineagec.compiler.evaluate.unfolding import as_lineage
from lineagec.compiler.limits import LimitOptions, limited
from lineagec.compiler.obdd.managers import Function, Manager
from lineagec.compiler.sat.verify import Verdict, compare
from lineagec.frontends.inputs import Given, source_of


def verify(circuit: Circuit, lineage: Any, *, given: Given = (), **limits: Unpack[LimitOptions]) -> Verdict:
    """Whether the circuit's answers and conditions hold in the same possible worlds as those of the lineage.

    Answers and tuples are matched by name. `given` is what the circuit was compiled with.
    """
    if not isinstance(circuit, Circuit) or isinstance(source := source_of(lineage, given), Circuit):
        raise Error("verify takes a compiled circuit, and then the lineage or formulas that it was compiled from")
    with limited("verifying", **limits):
        return compare(circuit, source)


def write_dimacs(
    source: Any,
    path: str | os.PathLike[str],
    answers: Iterable[object] | str | int | None = None,
    *,
    given: Given = (),
    **limits: Unpack[LimitOptions],
) -> None:
    """Write clauses whose weighted count is the probability that the `answers` and the conditions all hold.

    `source` is lineage, formulas or a circuit. `answers` may be left out if there is only one.
    """
    source = source_of(source, given)
    chosen = [answers] if isinstance(answers, str | int) else answers
    with limited("writing the clauses", **limits):
        formats.write_dimacs(as_lineage(source) if isinstance(source, Circuit) else source, path, chosen)


def to_dd(source: Any, manager: Manager, *, given: Given = (), **limits: Unpack[LimitOptions]) -> dict[str, Function]:
    """Build in a dd manager, for each answer, the function that says that it and the conditions hold.

    `source` is lineage, formulas or a circuit. Variables that the manager has keep their levels, and the others are
    declared below them in a good order. The functions say nothing of worlds with two tuples of one exclusive group.
    """
    if not hasattr(getattr(manager, "true", None), "bdd"):
        raise Error(f"to_dd needs a manager, dd.cudd.BDD() or dd.autoref.BDD(), and not a {type(manager).__name__}")
    with limited("building the diagrams", **limits):
        return obdd.to_dd(source_of(source, given), manager)
