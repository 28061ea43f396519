from typing import Self, final

import numpy as np
from numpy.typing import NDArray

from lineagec.kernels.base.graph import Graph

@final
class Speller:
    def __new__(cls, graph: Graph, letters: NDArray[np.uint8], offsets: NDArray[np.int64]) -> Self: ...
    def with_helpers(self, roots: NDArray[np.int32], prefix: str) -> list[str]: ...
    def expanded(self, root: int, limit: int) -> str: ...
