from typing import final

import numpy as np
from numpy.typing import NDArray

from lineagec.kernels.base.budget import Budget

FUNCTIONS: tuple[str, ...]

def manager_address(function: object, node: int) -> int: ...

@final
class Guard:
    limit: int
    memory: int
    def __init__(self, addresses: dict[str, int], owner: object, manager: int, budget: Budget) -> None: ...
    def outgrown(self) -> bool: ...
    def raise_failure(self) -> None: ...

def read_nodes(
    addresses: dict[str, int], edges: NDArray[np.uint64], budget: Budget
) -> tuple[NDArray[np.int32], NDArray[np.int32], NDArray[np.int32], NDArray[np.int32]]: ...
def levels_of(addresses: dict[str, int], manager: int, indices: NDArray[np.int32]) -> NDArray[np.int32]: ...
