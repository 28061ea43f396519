"""Independent tuples under a key constraint, which given that constraint are an exclusive group.

Each tuple then has a probability in proportion to its odds, and "none of them" in proportion to 1.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from .literals import Ints, as_ints
from .scaled import Scaled
from .tuples import INDEPENDENT, Tuples
from .weights import Weights

_LEAST_ABSENCE = 1e-100  # Odds up to its reciprocal can be added and divided without leaving the range of a double.


@dataclass(frozen=True, eq=False)
class Keys:
    """Key k has the tuples `members[offsets[k] : offsets[k + 1]]`. Its group follows the groups that exist."""

    offsets: Ints
    members: Ints

    def regrouped(self, tuples: Tuples, weights: Weights) -> Tuples:
        """The tuples with a group for each key. `weights` are their own, given the keys."""
        count, sizes = len(self.offsets) - 1, np.diff(self.offsets)
        group = tuples.group.copy() if tuples.group_count else np.full(len(tuples), INDEPENDENT, np.int32)
        group[self.members] = (tuples.group_count + np.arange(count)).repeat(sizes)
        complete = None if tuples.complete is None else np.append(tuples.complete, np.zeros(count, bool))
        present, absent, none = (None if matrix is None else matrix[0] for matrix in weights)
        assert present is not None
        return replace(
            tuples, probability=present, group=as_ints(group), complement=absent, complete=complete, remainder=none
        )

    def given(self, weights: Weights) -> tuple[Weights, Scaled] | None:
        """The weights given the keys, and the probability of the keys. None if a member is all but certain."""
        own = weights.present[:, self.members]
        absences = 1 - own if weights.absent is None else weights.absent[:, self.members]
        if absences.min() < _LEAST_ABSENCE:
            return None
        odds = own / absences
        totals = 1 + np.add.reduceat(odds, self.offsets[:-1], axis=1)
        present, absent = weights.present.copy(), None if weights.absent is None else weights.absent.copy()
        present[:, self.members] = odds / totals.repeat(np.diff(self.offsets), axis=1)
        if absent is not None:
            absent[:, self.members] = 1 - present[:, self.members]
        none = 1 / totals if weights.none is None else np.hstack([weights.none, 1 / totals])
        return Weights(present, absent, np.ascontiguousarray(none)), Scaled.product(np.hstack([absences, totals]))
