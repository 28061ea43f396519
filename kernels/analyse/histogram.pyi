import numpy as np
from numpy.typing import NDArray

from lineagec.kernels.base.budget import Budget

COSTS: dict[str, int]

def best_terms(
    cells: NDArray[np.float64], gaps: NDArray[np.float64], cost: str, terms: int, budget: Budget
) -> NDArray[np.int32]: ...
