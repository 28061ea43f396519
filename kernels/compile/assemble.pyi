import numpy as np
from numpy.typing import NDArray

from lineagec.kernels.base.graph import Graph
from lineagec.kernels.methods.draft import Draft

from .jobs import Results
from .plan import Plan

def assemble(plan: Plan, results: Results, draft: Draft) -> tuple[Graph, NDArray[np.int32]]: ...
