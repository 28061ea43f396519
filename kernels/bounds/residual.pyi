from typing import final

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lineagec.kernels.base.budget import Budget
from lineagec.kernels.base.graph import Graph

@final
class Formulas:
    def __init__(
        self,
        first_gate: int,
        chances: NDArray[np.float64],
        group: NDArray[np.int32],
        group_starts: NDArray[np.int32],
        members: NDArray[np.int32],
        none: NDArray[np.float64],
    ) -> None: ...
    def adopt(self, source: Graph, literals: ArrayLike) -> NDArray[np.int32]: ...
    def conjoin_runs(self, offsets: NDArray[np.int32], literals: NDArray[np.int32]) -> NDArray[np.int32]: ...

@final
class Residual:
    def __init__(self, formulas: Formulas, budget: Budget) -> None: ...
