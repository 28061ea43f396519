"""What a user may ask for in place of every exact probability."""

from __future__ import annotations

from dataclasses import dataclass
from math import inf, log
from numbers import Integral, Real

from lineagec.compiler.errors import Error
from lineagec.frontends.analysis.bounds import check_accuracy


@dataclass(frozen=True)
class Selection:
    """The options of `lc.top` and `lc.bounds` together. It is false if it asks for nothing but all the exact values."""

    top: int | None = None
    rank_only: bool = False
    above: float | None = None
    epsilon: float | None = None
    relative: bool = False
    delta: float | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        check_accuracy(self.epsilon, self.relative, self.delta, self.seed)
        if self.top is not None and not (isinstance(self.top, Integral) and self.top >= 1):
            raise Error(f"top must be a whole number from 1 up, not {self.top!r}")
        if self.above is not None and not (isinstance(self.above, Real) and 0 <= self.above <= 1):
            raise Error(f"above must be a probability from 0 to 1, not {self.above!r}")
        if self.delta is not None and not self:
            raise Error("delta allows sampling, which cannot give exact values; give epsilon too")

    @property
    def selective(self) -> bool:
        return self.top is not None or self.above is not None or self.rank_only

    @property
    def ordered(self) -> bool:
        """A threshold alone keeps the answers in their own order."""
        return self.top is not None or self.above is None

    @property
    def threshold(self) -> float | None:
        """The logarithm of `above`."""
        return None if self.above is None else log(self.above) if self.above else -inf

    @property
    def exact(self) -> bool:
        return self.epsilon is None and not self.rank_only

    def __bool__(self) -> bool:
        return self.selective or self.epsilon is not None
