"""The options that every kind of learning takes."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

from lineagec.compiler.errors import Error
from lineagec.compiler.options import check_options

_CHOICES = {"objective": ("mse", "cross-entropy", "logical"), "method": ("auto", "descent", "lbfgs")}


@dataclass(frozen=True, kw_only=True)
class Settings:
    """docs/learning.md describes each option."""

    objective: str = "mse"
    method: str = "auto"
    start: Mapping[Any, float] | float | None = None
    priors: Mapping[Any, float] | float | None = None
    prior_weight: float = 0.0
    tolerance: float = 1e-10
    relative_tolerance: float | None = None
    max_iterations: int = 1000
    restarts: int = 0
    seed: int = 0
    normalize: bool = True

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> Settings:
        """From the options of a call, without its limits."""
        check_options(options, cls, "learning")
        return cls(**options)

    def relative(self, parameters: int) -> float:
        """The share of the loss that may be left to gain: by default 1e-8 for each parameter, and at most 1e-4."""
        return min(1e-8 * parameters, 1e-4) if self.relative_tolerance is None else self.relative_tolerance

    def __post_init__(self) -> None:
        for option, choices in _CHOICES.items():
            if getattr(self, option) not in choices:
                raise Error(f"{option} must be one of {', '.join(choices)}, not {getattr(self, option)!r}")
        for kind, noun, options in (
            (Real, "a number", ("tolerance", "relative_tolerance", "prior_weight")),
            (Integral, "a whole number", ("max_iterations", "restarts", "seed")),
        ):
            for option in options:
                value = getattr(self, option)
                if (value, option) == (None, "relative_tolerance"):
                    continue
                if not isinstance(value, kind) or not float(value) >= 0:
                    raise Error(f"{option} must be {noun} from 0 up, not {value!r}")
        if self.prior_weight >= 1:
            raise Error(
                f"prior_weight is the priors' share of the loss, so it must be below 1, not {self.prior_weight}"
            )
        if self.priors is not None and not self.prior_weight:
            raise Error("priors need a prior_weight above 0: their share of the loss, such as 0.1")
