from typing import TypeAlias, final

import numpy as np
from numpy.typing import NDArray

from lineagec.kernels.base.budget import Budget
from lineagec.kernels.evaluate.evaluate import Evaluator

from .influence import Influence

_Floats: TypeAlias = NDArray[np.float64]
_Runs: TypeAlias = tuple[NDArray[np.int32], NDArray[np.int32]]

@final
class Descent:
    def __init__(
        self,
        evaluator: Evaluator,
        influence: Influence,
        families: _Runs,
        parameters: _Runs,
        tuples: _Runs,
        groups: _Runs,
        members: _Runs,
        p: _Floats,
        values: _Floats,
        rest: _Floats,
        targets: _Floats,
        weights: _Floats,
        entropy: bool,
        budget: Budget,
    ) -> None: ...
    def run(
        self,
        start: int,
        stop: int,
        losses: _Floats,
        masses: _Floats,
        converged: NDArray[np.uint8],
        tolerance: float,
        relative: float,
        sweeps: int,
        budget: Budget,
    ) -> _Floats: ...
