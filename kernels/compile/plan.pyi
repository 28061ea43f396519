from typing import final

import numpy as np
from numpy.typing import NDArray

from lineagec.kernels.base.budget import Budget
from lineagec.kernels.base.graph import Graph

@final
class JobPlan:
    def __init__(
        self,
        graph: Graph,
        roots: NDArray[np.int32],
        variable: NDArray[np.int32],
        first_numerator: int,
        group_count: int,
        budget: Budget,
    ) -> None: ...
    def jobs(self) -> tuple[NDArray[np.int32], NDArray[np.float64]]: ...
