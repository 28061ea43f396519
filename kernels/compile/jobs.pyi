from collections.abc import Collection
from enum import IntEnum
from typing import final

import numpy as np
from numpy.typing import NDArray

from lineagec.kernels.methods.circuit_writer import CircuitWriter

from .plan import Plan

class Outcome(IntEnum):
    OUT_OF_TIME = 0
    OUT_OF_WORK = 1
    OUT_OF_MEMORY = 2
    BETTER_APART = 3
    FINISHED = 4

@final
class Results:
    def __init__(self, plan: Plan) -> None: ...
    @property
    def size_in_bytes(self) -> int: ...
    def add_graph(self, plan: Plan) -> int: ...

@final
class Worker:
    def __init__(self, plan: Plan, results: Results, writer: CircuitWriter, methods: Collection[str]) -> None: ...
    def tally(self) -> tuple[list[tuple[str, int]], int]: ...
    def run(
        self, jobs: NDArray[np.int32], efforts: NDArray[np.float64], graph: int, limit: int, allowance: int
    ) -> NDArray[np.uint8]: ...
