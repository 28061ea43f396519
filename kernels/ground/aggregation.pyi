import numpy as np
from numpy.typing import NDArray

from lineagec.kernels.base.budget import Budget
from lineagec.kernels.base.graph import Graph

def states(
    graph: Graph,
    offsets: NDArray[np.int32],
    literals: NDArray[np.int32],
    steps: NDArray[np.int64],
    by_maximum: NDArray[np.uint8],
    limit: int,
    budget: Budget,
) -> tuple[NDArray[np.int32], NDArray[np.int64], NDArray[np.int32]] | None: ...
def ranks(
    graph: Graph,
    offsets: NDArray[np.int32],
    literals: NDArray[np.int32],
    tied: NDArray[np.uint8],
    dense: bool,
    numbered: bool,
    first: int,
    last: int,
    limit: int,
    budget: Budget,
) -> tuple[NDArray[np.int32], NDArray[np.int32], NDArray[np.int32]] | None: ...
def thresholds(
    graph: Graph,
    offsets: NDArray[np.int32],
    literals: NDArray[np.int32],
    weights: NDArray[np.float64],
    bounds: NDArray[np.float64],
    limit: int,
    budget: Budget,
) -> NDArray[np.int32] | None: ...
