"""COUNT, SUM, AVG, MIN and MAX over uncertain answers."""

from lineagec.compiler.model.steps import Comparisons, Totals

from .distributions import Distributions
from .estimates import sampled_moments, sampled_outcomes, sampled_probabilities
from .functions import WORK_BEFORE_SAMPLING, aggregate, expected_sum
from .moments import independent_average, mean_and_variance
from .outcomes import Outcomes, outcomes

__all__ = [
    "WORK_BEFORE_SAMPLING",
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
    "sampled_outcomes",
    "sampled_probabilities",
]
