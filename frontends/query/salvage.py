"""What an exact run hands over when its budget runs out: the values that finished, and bounds for the rest."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from lineagec.compiler.errors import BudgetError
from lineagec.compiler.evaluate.circuit import Circuit
from lineagec.compiler.limits import overtime
from lineagec.compiler.model.lineage import Lineage

if TYPE_CHECKING:
    from lineagec.frontends.tables import ResultTable


@contextmanager
def salvaging(lineage: Lineage, report: Callable[[Circuit], ResultTable] | None = None) -> Iterator[None]:
    """If compiling runs out of budget in the block, the error gets bounds, and a `report` of the finished answers."""
    try:
        yield
    except BudgetError as error:
        from lineagec.frontends.analysis.bounds import with_bounds

        if report is not None and error.circuit is not None and len(error.circuit.answers):
            with suppress(BudgetError), overtime():
                error.table = report(error.circuit)
        raise with_bounds(error, lineage) from None
