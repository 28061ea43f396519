"""`lineagec.compile`."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from lineagec.compiler.compile.pipeline import compile_lineage
from lineagec.compiler.errors import BudgetError
from lineagec.compiler.model.circuit import Circuit
from lineagec.compiler.model.lineage import Lineage
from lineagec.frontends.inputs.formulas import Formula
from lineagec.frontends.inputs.sources import lineage_of


def compile(
    lineage: Lineage | Formula | Mapping[Any, Formula | bool] | Sequence[Formula | bool],
    *,
    given: Iterable[object] | Formula | str | int = (),
    target: str = "dnnf",
    order: Iterable[object] | None = None,
    sift: bool = False,
    threads: int | None = None,
    timeout: float | None = None,
    memory: int | str | None = None,
) -> Circuit:
    """Compile lineage, or formulas by answer, into one circuit.

    `given` conditions every answer on other answers, by name, or on formulas. `target="obdd"` takes an `order` of the
    tuples, and `sift`. When `timeout` (seconds) or `memory` (bytes, or a size like "2GB"; by default half of what is
    free) runs out, the `BudgetError` holds the answers that finished and names the rest.
    """
    lineage = lineage_of(lineage, given)
    try:
        return compile_lineage(
            lineage, target=target, order=order, sift=sift, threads=threads, timeout=timeout, memory=memory
        )
    except BudgetError as error:
        from lineagec.frontends.analysis.bounds import with_bounds

        raise with_bounds(error, lineage) from None
