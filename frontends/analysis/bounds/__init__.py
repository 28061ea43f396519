"""Guaranteed intervals for probabilities that are too hard to compile."""

from .anytime import bounds, quick_bounds, with_bounds
from .results import Bounds, BoundsError, interval_text

__all__ = ["Bounds", "BoundsError", "bounds", "interval_text", "quick_bounds", "with_bounds"]
