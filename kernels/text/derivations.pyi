from typing import Self, final

import numpy as np
from numpy.typing import NDArray

from lineagec.kernels.base.graph import Graph

@final
class DerivationRows:
    def __new__(cls, width: int, expected: int = 0) -> Self: ...
    def add(
        self, answers: NDArray[np.int32], columns: NDArray[np.int32], answer_count: int, node_count: int
    ) -> None: ...
    def grouped(self) -> tuple[NDArray[np.int64], NDArray[np.int32]]: ...
    def build(self, graph: Graph) -> NDArray[np.int32]: ...
