"""Guaranteed intervals for probabilities that are too hard to compile."""

from .anytime import bounds, with_bounds
from .results import Bounds, BoundsError

__all__ = ["Bounds", "BoundsError", "bounds", "with_bounds"]
