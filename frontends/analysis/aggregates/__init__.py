"""COUNT, SUM, AVG, MIN and MAX over uncertain answers."""

from .distributions import Distributions
from .estimates import sampled_moments, sampled_probabilities
from .functions import aggregate, expected_sum
from .moments import independent_average, mean_and_variance
from .outcomes import Outcomes, outcomes
from .worlds import Comparisons, Totals

__all__ = [
    "Comparisons",
    "Distributions",
    "Outcomes",
    "Totals",
    "aggregate",
    "expected_sum",
    "independent_average",
    "mean_and_variance",
    "outcomes",
    "sampled_moments",
    "sampled_probabilities",
]
