from typing import final

import numpy as np
from numpy.typing import NDArray

from .graph import Graph

def conjuncts(graph: Graph, literals: NDArray[np.int32]) -> NDArray[np.int32]: ...

@final
class Overlap:
    def __init__(self, graph: Graph, group: NDArray[np.int32], literals: NDArray[np.int32]) -> None: ...
    @property
    def labels(self) -> NDArray[np.int32]: ...
    def met_by(self, literal: int) -> NDArray[np.int32]: ...
