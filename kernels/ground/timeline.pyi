import numpy as np
from numpy.typing import NDArray

from lineagec.kernels.base.budget import Budget
from lineagec.kernels.base.graph import Graph

def cover(
    graph: Graph,
    firsts: NDArray[np.int32],
    ends: NDArray[np.int32],
    literals: NDArray[np.int32],
    count: int,
    budget: Budget,
) -> NDArray[np.int32]: ...
