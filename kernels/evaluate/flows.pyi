import numpy as np
from numpy.typing import NDArray

from lineagec.kernels.base.budget import Budget

from .evaluate import Tape

def posteriors(
    tape: Tape, tuples: NDArray[np.int32], words: int, budget: Budget
) -> tuple[NDArray[np.float64], NDArray[np.float64]]: ...
