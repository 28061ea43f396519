import numpy as np
from numpy.typing import NDArray

from lineagec.kernels.base.budget import Budget

def parse_lines(
    text: bytes, budget: Budget
) -> tuple[NDArray[np.uint8], NDArray[np.int32], NDArray[np.int32], NDArray[np.int32]]: ...
def format_lines(
    letters: NDArray[np.uint8], offsets: NDArray[np.int32], numbers: NDArray[np.int32]
) -> NDArray[np.uint8]: ...
