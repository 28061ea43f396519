from collections.abc import Iterable
from typing import final

import numpy as np
from numpy.typing import NDArray

from lineagec.kernels.base.budget import Budget
from lineagec.kernels.base.graph import Graph

@final
class Worlds:
    def __init__(
        self,
        graph: Graph,
        root: int,
        tuples: int,
        offsets: NDArray[np.int32],
        states: NDArray[np.int32],
        costs: NDArray[np.float64],
        budget: Budget,
        contractions: tuple[NDArray[np.int32], ...] | None = None,
    ) -> None: ...
    @property
    def tuples(self) -> int: ...
    def likeliest(
        self, present: Iterable[int], absent: Iterable[int], second: bool = False
    ) -> tuple[float, NDArray[np.bool_]] | None: ...
    def likeliest_of_each(self, costs: NDArray[np.float64], worlds: NDArray[np.uint8]) -> NDArray[np.float64]: ...
    def sample(self, worlds: NDArray[np.uint8], seed: int) -> bool: ...
