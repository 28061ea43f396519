from collections.abc import Callable
from typing import Any, final

import numpy as np
from numpy.typing import NDArray

from lineagec.kernels.base.graph import Graph
from lineagec.kernels.methods.circuit_writer import CircuitWriter

@final
class Contractor: ...

def contract(
    graph: Graph,
    roots: NDArray[np.int32],
    conditions: NDArray[np.int32],
    writer: CircuitWriter,
    find_possible: Callable[[], NDArray[np.uint8]],
    least_terms: int,
    most_work: float,
) -> dict[str, Any] | None: ...
