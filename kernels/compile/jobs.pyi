from collections.abc import Collection
from typing import Final, final

import numpy as np
from numpy.typing import NDArray

from lineagec.kernels.methods.circuit_writer import CircuitWriter

from .plan import JobPlan

OUT_OF_TIME: Final[int]
OUT_OF_WORK: Final[int]
OUT_OF_MEMORY: Final[int]
BETTER_APART: Final[int]
FINISHED: Final[int]

@final
class Results:
    def __init__(self, plan: JobPlan) -> None: ...
    @property
    def size_in_bytes(self) -> int: ...
    def add_graph(self, plan: JobPlan) -> int: ...

@final
class Worker:
    def __init__(self, plan: JobPlan, results: Results, writer: CircuitWriter, methods: Collection[str]) -> None: ...
    def tally(self) -> tuple[list[tuple[str, int]], int]: ...
    def run(
        self, jobs: NDArray[np.int32], efforts: NDArray[np.float64], graph: int, limit: int, allowance: int
    ) -> NDArray[np.uint8]: ...
