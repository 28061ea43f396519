import numpy as np
from numpy.typing import NDArray

from lineagec.kernels.base.budget import Budget
from lineagec.kernels.base.graph import Graph

def sort_gates(
    first_gate: int,
    kinds: NDArray[np.uint8],
    offsets: NDArray[np.int32],
    inputs: NDArray[np.int32],
    roots: NDArray[np.int32],
) -> tuple[Graph, NDArray[np.int32], NDArray[np.int32]]: ...
def shared_leaf(graph: Graph, budget: Budget) -> tuple[int, int] | None: ...
def decided_leaves(graph: Graph) -> NDArray[np.int32]: ...
