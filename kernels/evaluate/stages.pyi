import numpy as np
from numpy.typing import NDArray

from .evaluate import Evaluator

def find_runs(evaluator: Evaluator, edges_a_block: int, last_stage: int) -> NDArray[np.int32]: ...
