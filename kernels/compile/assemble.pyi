import numpy as np
from numpy.typing import NDArray

from lineagec.kernels.base.graph import Graph
from lineagec.kernels.methods.circuit_writer import CircuitWriter

from .jobs import Results
from .plan import JobPlan

def assemble(plan: JobPlan, results: Results, writer: CircuitWriter) -> tuple[Graph, NDArray[np.int32]]: ...
