from typing import final

import numpy as np
from numpy.typing import NDArray

from lineagec.kernels.base.graph import Graph

@final
class Reachability:
    def __init__(self, lineage: Graph) -> None: ...
    def resolve(
        self, roots: NDArray[np.int32], conditions: NDArray[np.int32]
    ) -> tuple[NDArray[np.int32], NDArray[np.int32], NDArray[np.int32]]: ...
