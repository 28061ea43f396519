import numpy as np
from numpy.typing import NDArray

from lineagec.kernels.base.budget import Budget

def strong_components(
    offsets: NDArray[np.int32], targets: NDArray[np.int32], roots: NDArray[np.int32], budget: Budget
) -> tuple[NDArray[np.int32], NDArray[np.int32]]: ...
def fireable(
    heads: NDArray[np.int32],
    enabled: NDArray[np.uint8],
    offsets: NDArray[np.int32],
    users: NDArray[np.int32],
    budget: Budget,
) -> NDArray[np.uint8]: ...
