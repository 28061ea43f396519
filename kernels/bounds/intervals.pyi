import numpy as np
from numpy.typing import NDArray

from lineagec.kernels.base.graph import Graph

def intervals(
    lineage: Graph, chances: NDArray[np.float64], homes: NDArray[np.int32], slack: float
) -> tuple[NDArray[np.float64], NDArray[np.float64]]: ...
