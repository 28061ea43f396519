"""What compiling, explanations, pictures, aggregates and learning start from."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from lineagec.compiler.errors import Error
from lineagec.compiler.evaluate.circuit import Circuit
from lineagec.compiler.model.lineage import Lineage

from .formulas import Formula, to_lineage
from .networks import Network

Given = Iterable[object] | Formula | str | int


def source_of(source: Any, given: Given = ()) -> Lineage | Circuit:
    """A circuit as it is, or else `lineage_of` the source."""
    if not isinstance(source, Circuit):
        return lineage_of(source, given)
    if _listed(given):
        raise Error("a circuit keeps the conditions that it was compiled with; pass `given` when compiling")
    return source


def lineage_of(source: Any, given: Given = ()) -> Lineage:
    """Lineage, or that of a query's answers or of formulas, with `given` among its conditions."""
    if isinstance(source, Network) and isinstance(given, Mapping):
        return source.given(given)
    conditions = _listed(given)
    if hasattr(source, "query"):
        raise Error("this takes the answers to a query and not a database; pass db.query(GOAL)")
    if isinstance(source, Circuit):
        raise Error("this takes lineage, such as lc.read returns, and not a compiled circuit")
    lineage = getattr(source, "lineage", source)
    if not isinstance(lineage, Lineage):
        lineage = to_lineage(source, [each for each in conditions if isinstance(each, Formula)])
        conditions = [each for each in conditions if not isinstance(each, Formula)]
    return lineage.given(conditions) if conditions else lineage


def _listed(given: Given) -> list[object]:
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
