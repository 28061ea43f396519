from typing import final

import numpy as np
from numpy.typing import NDArray

from lineagec.kernels.base.budget import Budget
from lineagec.kernels.evaluate.evaluate import Evaluator

@final
class Influence:
    def __init__(
        self,
        evaluator: Evaluator,
        leaf_offsets: NDArray[np.int32],
        leaves: NDArray[np.int32],
        sizes: NDArray[np.int32],
        limit: int,
        budget: Budget,
    ) -> None: ...
    @property
    def part(self) -> NDArray[np.int32]: ...
    @property
    def label_part(self) -> NDArray[np.int32]: ...
    @property
    def parts(self) -> int: ...
    @property
    def complete(self) -> bool: ...
