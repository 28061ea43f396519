from typing import final

from lineagec.kernels.base.budget import Budget

from .residual import Formulas

METHODS: tuple[str, ...]

@final
class Sampler:
    def __init__(self, formulas: Formulas, formula: int, seed: int, budget: Budget) -> None: ...
    @property
    def method(self) -> int: ...
    @property
    def negated(self) -> bool: ...
    @property
    def scale(self) -> float: ...
    @property
    def cost(self) -> int: ...
    def draw(self, batches: int) -> tuple[int, float, float]: ...
