from typing import final

import numpy as np
from numpy.typing import NDArray

from lineagec.kernels.base.budget import Budget

class OutOfWork(Exception): ...

@final
class CircuitWriter:
    def __init__(
        self, group: NDArray[np.int32], member_offsets: NDArray[np.int32], members: NDArray[np.int32], budget: Budget
    ) -> None: ...
