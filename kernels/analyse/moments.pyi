import numpy as np
from numpy.typing import NDArray

from lineagec.kernels.base.budget import Budget
from lineagec.kernels.base.graph import Graph

def weigh(
    circuit: Graph, roots: NDArray[np.int32], weights: NDArray[np.float64], amounts: NDArray[np.float64], budget: Budget
) -> NDArray[np.float64]: ...
