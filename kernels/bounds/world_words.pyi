import numpy as np
from numpy.typing import NDArray

from lineagec.kernels.base.graph import Graph

FUNCTIONS: tuple[str, ...]

def draw(
    words: NDArray[np.uint64],
    present: NDArray[np.float64],
    offsets: NDArray[np.int32],
    members: NDArray[np.int32],
    none: NDArray[np.float64],
    seed: int,
) -> None: ...
def draw_accepted(
    accepted: NDArray[np.uint64],
    count: int,
    graph: Graph,
    conditions: NDArray[np.int32],
    present: NDArray[np.float64],
    offsets: NDArray[np.int32],
    members: NDArray[np.int32],
    none: NDArray[np.float64],
    seed: int,
    tries: int,
) -> tuple[int, int]: ...
def set_gates(words: NDArray[np.uint64], graph: Graph) -> None: ...
def set_totals(
    words: NDArray[np.uint64],
    numbers: NDArray[np.float64],
    first: int,
    function: int,
    offsets: NDArray[np.int32],
    literals: NDArray[np.int32],
    values: NDArray[np.float64],
    operands: NDArray[np.int32] | None,
) -> None: ...
def set_comparisons(
    words: NDArray[np.uint64],
    numbers: NDArray[np.float64],
    leaves: NDArray[np.int32],
    left: NDArray[np.int32],
    right: NDArray[np.int32] | None,
    left_factor: float,
    right_factor: float,
    bound: NDArray[np.float64],
    strict: bool,
) -> None: ...
