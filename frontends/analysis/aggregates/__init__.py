"""COUNT, SUM, MIN and MAX over uncertain answers."""

from .distributions import Distributions
from .functions import aggregate, expected_sum

__all__ = ["Distributions", "aggregate", "expected_sum"]
