import numpy as np
from numpy.typing import NDArray

from lineagec.kernels.base.budget import Budget
from lineagec.kernels.base.graph import Graph

def find_chained_keys(
    graph: Graph, group: NDArray[np.int32], conditions: NDArray[np.int32], budget: Budget
) -> tuple[NDArray[np.int32], NDArray[np.bool_]] | None: ...
