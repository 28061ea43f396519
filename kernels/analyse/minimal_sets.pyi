from typing import final

import numpy as np
from numpy.typing import NDArray

from lineagec.kernels.base.budget import Budget
from lineagec.kernels.base.graph import Graph

@final
class MinimalSets:
    def __init__(
        self,
        graph: Graph,
        root: int,
        costs: NDArray[np.float64],
        sizes: NDArray[np.int32],
        largest: int,
        group: NDArray[np.int32],
        offsets: NDArray[np.int32],
        members: NDArray[np.int32],
        work: int,
        budget: Budget,
    ) -> None: ...
    @property
    def finished(self) -> bool: ...
    def take(self, count: int, most_cost: float) -> tuple[NDArray[np.int64], NDArray[np.int32]]: ...
    def count(self, most_cost: float) -> int: ...
