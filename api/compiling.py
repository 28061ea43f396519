"""`lineagec.compile`."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Unpack

from lineagec.compiler.compile.pipeline import compile_lineage
from lineagec.compiler.evaluate.circuit import Circuit
from lineagec.compiler.limits import LimitOptions, limited
from lineagec.compiler.model.lineage import Lineage
from lineagec.frontends.inputs import lineage_of
from lineagec.frontends.inputs.formulas import Formula
from lineagec.frontends.query import salvaging


def compile(
    lineage: Lineage | Formula | Mapping[Any, Formula | bool] | Sequence[Formula | bool],
    *,
    given: Iterable[object] | Formula | str | int = (),
    target: str = "dnnf",
    order: Iterable[object] | None = None,
    sift: bool = False,
    **limits: Unpack[LimitOptions],
) -> Circuit:
    """Compile lineage, or formulas by answer, into one circuit.

    `given` conditions every answer on other answers, by name, or on formulas. `target="obdd"` takes an `order` of the
    tuples, and `sift`. When `timeout` (seconds) or `memory` (bytes, or a size like "2GB"; by default half of what is
    free) runs out, the `BudgetError` holds the answers that finished and names the rest.
    """
    with limited("compiling", **limits):
        lineage = lineage_of(lineage, given)
        with salvaging(lineage):
            return compile_lineage(lineage, target=target, order=order, sift=sift)
