import numpy as np
from numpy.typing import NDArray

from lineagec.kernels.base.graph import Graph

NODE_BASE: int
ALL_KIND: int
PARITY_KIND: int

class CycleError(ValueError): ...

def build_gates(
    graph: Graph,
    kinds: NDArray[np.int32],
    offsets: NDArray[np.int64],
    operands: NDArray[np.int32],
    roots: NDArray[np.int32],
) -> NDArray[np.int32]: ...
