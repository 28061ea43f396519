import numpy as np
from numpy.typing import NDArray

from lineagec.kernels.base.budget import Budget
from lineagec.kernels.base.graph import Graph

def condition(
    graph: Graph, roots: NDArray[np.int32], conditions: NDArray[np.int32], group: NDArray[np.int32], budget: Budget
) -> tuple[NDArray[np.int32], NDArray[np.int32], int, int]: ...
