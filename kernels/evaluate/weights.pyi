import numpy as np
from numpy.typing import NDArray

def all_within(matrix: NDArray[np.float64], least: float, greatest: float) -> bool: ...
def remainders(
    present: NDArray[np.float64], absent: NDArray[np.float64] | None, group: NDArray[np.int32], groups: int
) -> NDArray[np.float64]: ...
