import numpy as np
from numpy.typing import NDArray

from lineagec.kernels.base.budget import Budget
from lineagec.kernels.base.graph import Graph

def literals_reached(lineage: Graph, roots: NDArray[np.int32]) -> NDArray[np.bool_]: ...
def clashing(
    lineage: Graph, roots: NDArray[np.int32], leaves: NDArray[np.int32], budget: Budget
) -> NDArray[np.bool_]: ...
def substitute(
    target: Graph, lineage: Graph, roots: NDArray[np.int32], leaves: NDArray[np.int32]
) -> NDArray[np.int32]: ...
