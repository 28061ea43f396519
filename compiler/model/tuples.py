"""The uncertain rows that lineage and circuits speak of."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from lineagec.kernels.base.graph import group_by

from .literals import Floats, Ints, as_ints
from .names import Names

INDEPENDENT = -1
WEIGHT_PREFIX = "_weight"  # of the tuples that only carry a weight of a DIMACS literal, and are implied by it


@dataclass(frozen=True, eq=False)
class Tuples:
    """Names and probabilities. Tuples are independent, except that those of one group exclude each other.

    `group` numbers the groups from 0 without gaps, with INDEPENDENT for a tuple in none; it is empty when there are
    no groups. `complement` is 1 - probability where that is known better than subtraction gives it.

    With a `scale` (mantissa, power of two), results are weighted counts: `probability` and `complement` are any real
    weights that sum to 1, and every answer is multiplied by the scale.
    """

    names: Names
    probability: Floats
    group: Ints = field(default_factory=lambda: as_ints([]))
    complement: Floats | None = None
    scale: tuple[float, int] | None = None

    def __len__(self) -> int:
        return len(self.probability)

    @cached_property
    def group_count(self) -> int:
        return int(np.max(self.group, initial=INDEPENDENT)) + 1

    @cached_property
    def members(self) -> tuple[Ints, Ints]:
        """(offsets, tuples), where run g holds the tuples of group g."""
        grouped = as_ints(np.flatnonzero(self.group != INDEPENDENT))
        return group_by(as_ints(self.group[grouped]), grouped, self.group_count)
