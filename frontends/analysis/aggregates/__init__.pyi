from .columns import natural as natural
from .convolution import Outcomes as Outcomes, outcomes as outcomes
from .distributions import Distributions as Distributions
from .estimates import (
    sampled_moments as sampled_moments,
    sampled_outcomes as sampled_outcomes,
    sampled_probabilities as sampled_probabilities,
)
from .functions import (
    WORK_BEFORE_SAMPLING as WORK_BEFORE_SAMPLING,
    aggregate as aggregate,
    expected_sum as expected_sum,
)
from .moments import independent_average as independent_average, mean_and_variance as mean_and_variance
