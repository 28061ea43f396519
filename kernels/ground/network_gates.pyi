import numpy as np
from numpy.typing import NDArray

from ..base.graph import Graph

def parents_first(scope_offsets: NDArray[np.int32], scopes: NDArray[np.int32]) -> tuple[NDArray[np.int32], int]: ...
def join_tables(
    graph: Graph,
    state_offsets: NDArray[np.int32],
    scope_offsets: NDArray[np.int32],
    scopes: NDArray[np.int32],
    entry_offsets: NDArray[np.int32],
    entries: NDArray[np.int32],
    states: NDArray[np.int32],
    order: NDArray[np.int32] | None = ...,
) -> NDArray[np.int32]: ...
