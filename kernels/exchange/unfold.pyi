import numpy as np
from numpy.typing import NDArray

from lineagec.kernels.base.budget import Budget
from lineagec.kernels.base.graph import Graph

LINEAGE: int
OVER_TUPLES: int
OVER_STATES: int

def unfold(
    circuit: Graph,
    roots: NDArray[np.int32],
    offsets: NDArray[np.int32],
    members: NDArray[np.int32],
    form: int,
    selectors: int,
    budget: Budget,
) -> tuple[Graph, NDArray[np.int32]]: ...
