import numpy as np
from numpy.typing import NDArray

from lineagec.kernels.base.budget import Budget

from .evaluate import Evaluator, Tape

def jacobian(
    tape: Tape, member_offsets: NDArray[np.int32], members: NDArray[np.int32], budget: Budget
) -> tuple[NDArray[np.int64], NDArray[np.int32], NDArray[np.float64], NDArray[np.float64] | None, bool]: ...
def reached(evaluator: Evaluator, literals: NDArray[np.int32]) -> NDArray[np.bool_]: ...
