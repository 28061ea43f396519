import numpy as np
from numpy.typing import NDArray

from lineagec.kernels.base.budget import Budget
from lineagec.kernels.base.graph import Graph

from .evaluate import Evaluator

def expand(
    evaluator: Evaluator, graph: Graph, outputs: NDArray[np.int32], merging: bool, budget: Budget
) -> NDArray[np.int32]: ...
