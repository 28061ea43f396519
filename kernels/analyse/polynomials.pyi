import numpy as np
from numpy.typing import NDArray

from lineagec.kernels.base.budget import Budget
from lineagec.kernels.base.graph import Graph

def combine(
    groups: NDArray[np.int64],
    offsets: NDArray[np.int64],
    powers: NDArray[np.int64],
    weights: NDArray[np.float64],
    by_maximum: bool,
    budget: Budget,
) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.float64]]: ...
def weigh(
    circuit: Graph,
    roots: NDArray[np.int32],
    weights: NDArray[np.float64],
    powers: NDArray[np.int64],
    by_maximum: bool,
    budget: Budget,
) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.float64]]: ...
def running_totals(
    offsets: NDArray[np.int64], weights: NDArray[np.float64]
) -> tuple[NDArray[np.float64], NDArray[np.float64]]: ...
