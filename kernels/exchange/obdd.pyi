import numpy as np
from numpy.typing import NDArray

from lineagec.kernels.base.budget import Budget
from lineagec.kernels.base.graph import Graph

def leaves_by_first_use(graph: Graph, roots: NDArray[np.int32], rank: NDArray[np.int32]) -> NDArray[np.int32]: ...
def to_gates(
    owners: NDArray[np.int32],
    bits: NDArray[np.int32],
    lows: NDArray[np.int32],
    highs: NDArray[np.int32],
    roots: NDArray[np.int32],
    conjoined: int,
    offsets: NDArray[np.int32],
    members: NDArray[np.int32],
    tuples: int,
    budget: Budget,
) -> tuple[Graph, NDArray[np.int32], int]: ...
