from collections.abc import Callable
from typing import Any, TypeAlias, final

import numpy as np
from numpy.typing import NDArray

from lineagec.kernels.base.budget import Budget
from lineagec.kernels.base.graph import Graph

_Floats: TypeAlias = NDArray[np.float64]
_Ints: TypeAlias = NDArray[np.int32]

@final
class Buffer: ...

@final
class Evaluator:
    stages: Any
    def __init__(
        self,
        graph: Graph,
        roots: _Ints,
        divisors: _Ints,
        tuples: int,
        group: _Ints,
        scale: tuple[float, int] | None = None,
        complete: NDArray[np.bool_] | None = None,
        contractions: tuple[_Ints, _Ints, _Ints] | None = None,
    ) -> None: ...
    @property
    def outputs(self) -> int: ...
    @property
    def offsets(self) -> _Ints | None: ...
    @property
    def size(self) -> int: ...
    def run_rows(
        self,
        present: _Floats,
        absent: _Floats | None,
        none: _Floats | None,
        mantissas: _Floats,
        exponents: _Floats,
        seeds: _Floats | None,
        logarithm: bool,
        gradients: _Floats | None,
        budget: Budget,
    ) -> bool: ...

@final
class Tape:
    def __init__(
        self,
        evaluator: Evaluator,
        present: _Floats,
        absent: _Floats | None,
        none: _Floats | None,
        budget: Budget,
        wide: bool = False,
        driver: Callable[[Callable[[_Ints], bool]], bool] | None = None,
    ) -> None: ...
    @property
    def wide(self) -> bool: ...
    @property
    def underflowed(self) -> bool: ...
    def outputs(self) -> tuple[_Floats, _Floats | None]: ...
    def pull_back(self, seeds: _Floats, logarithm: bool, budget: Budget) -> _Floats: ...
