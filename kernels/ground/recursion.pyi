import numpy as np
from numpy.typing import NDArray

from lineagec.kernels.base.budget import Budget
from lineagec.kernels.ground.reachability import Reachability

def solve_components(
    deferred: Reachability,
    order: NDArray[np.int32],
    component: NDArray[np.int32],
    exported: NDArray[np.uint8],
    rule_offsets: NDArray[np.int32],
    rules: NDArray[np.int32],
    guards: NDArray[np.int32],
    body_offsets: NDArray[np.int32],
    body: NDArray[np.int32],
    negated: NDArray[np.uint8],
    budget: Budget,
) -> NDArray[np.int32]: ...
