"""Evidence on tuples, which needs no new circuit: it only changes the weights of the leaves.

A tuple that is seen present or absent gets probability 1 or 0. In a group, one seen present rules out the others; if
some are seen absent and none present, the group is *narrowed*: the rest are scaled up to sum to 1 again.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from lineagec.compiler.errors import Error, ImpossibleError
from lineagec.compiler.model.literals import Floats
from lineagec.compiler.model.scaled import Scaled
from lineagec.compiler.model.tuples import INDEPENDENT, Tuples
from lineagec.compiler.model.weights import Weights

if TYPE_CHECKING:
    from scipy.sparse import csr_array


class Evidence:
    """`weights` are those given the evidence. The methods carry derivatives back to the weights before it."""

    def __init__(self, tuples: Tuples, before: Weights, observed: Mapping[Any, bool]) -> None:
        if not hasattr(observed, "keys"):
            raise Error(f"evidence must be a mapping from the names of tuples to True or False, not {observed!r}")
        self.observed = dict(observed.items())
        positions = tuples.names.positions(self.observed, "tuple")
        for name, value in observed.items():
            if not (np.ndim(value) == 0 and value in (True, False)):
                raise Error(f"the evidence on {str(name)!r} must be True or False, not {value!r}")
        holds = np.array([value for _, value in observed.items()], bool)
        group = tuples.group if tuples.group_count else np.full(len(tuples), INDEPENDENT, np.int32)
        self._complete, self._prior = tuples.complete, before.present
        self._group, self._present = group, positions[holds]
        self._absent = positions[~holds & (group[positions] == INDEPENDENT)]
        chosen, counts = np.unique(group[self._present][group[self._present] != INDEPENDENT], return_counts=True)
        if (counts > 1).any():
            rivals = tuples.names.take(self._present[group[self._present] == chosen[counts.argmax()]])
            raise ImpossibleError(f"the evidence is impossible: the tuples {rivals!r} exclude each other")
        self._narrowed = np.setdiff1d(group[positions[~holds]], [INDEPENDENT, *chosen])
        self._ruled_out = positions[~holds & np.isin(group[positions], self._narrowed)]
        self._kept = np.setdiff1d(np.flatnonzero(np.isin(group, self._narrowed)), self._ruled_out)
        self._settled = np.union1d(positions, np.flatnonzero(np.isin(group, chosen)))

        absence = 1 - before.present[:, self._absent] if before.absent is None else before.absent[:, self._absent]
        self._left = self._sum_by_group(before.present[:, self._kept])
        if before.none is not None:
            self._left += before.none[:, self._narrowed]
        self._factors = np.hstack([before.present[:, self._present], absence, self._left])
        if not self._factors.all():
            culprit = int(np.argwhere(self._factors == 0)[0, 1])
            first_out = self._ruled_out[np.unique(group[self._ruled_out], return_index=True)[1]]
            name = tuples.names[np.concatenate([self._present, self._absent, first_out])[culprit]]
            state = "present" if culprit < len(self._present) else "absent"
            raise ImpossibleError(f"the evidence is impossible: {name!r} is {state} with probability 0")

        present = before.present.copy()
        present[:, self._settled] = 0
        present[:, self._present] = 1
        present[:, self._kept] /= self._left_for(self._kept)
        absent, none = (None if matrix is None else matrix.copy() for matrix in before[1:])
        if absent is not None:
            absent[:, self._settled] = 1 - present[:, self._settled]
        if none is not None:
            none[:, chosen] = 0
            none[:, self._narrowed] /= self._left
        self.weights = Weights(present, absent, none)

    def probability(self) -> Scaled:
        """The probability of the evidence itself, for each row."""
        return Scaled.product(self._factors)

    def log_gradient(self) -> Floats:
        """The gradient of the logarithm of the evidence's probability."""
        gradient = np.zeros_like(self.weights.present)
        seen = np.concatenate([self._present, self._absent])
        gradient[:, seen] = 1 / self._factors[:, : len(seen)]
        gradient[:, self._absent] *= -1
        gradient[:, self._ruled_out] = -1 / self._left_for(self._ruled_out)
        if self._complete is not None:  # A tuple of a complete group gains what all of them lose in proportion.
            members = np.flatnonzero(np.append(self._complete, False)[self._group])
            means = np.zeros((len(self._complete), len(gradient)))
            np.add.at(means, self._group[members], (gradient * self._prior)[:, members].T)
            gradient[:, members] -= means[self._group[members]].T
        return gradient

    def pull_back(self, gradient: Floats) -> Floats:
        """Turn gradients by the weights given the evidence into gradients by the earlier weights, in place."""
        gradient[:, self._settled] = 0
        gradient[:, self._kept] /= self._left_for(self._kept)
        through_scale = self._sum_by_group(gradient[:, self._kept] * self.weights.present[:, self._kept])
        gradient[:, self._ruled_out] = through_scale[:, self._slot(self._ruled_out)]
        return gradient

    def pull_back_sparse(self, gradient: csr_array[np.float64]) -> csr_array[np.float64]:
        """`pull_back` for a sparse matrix with a row for each answer. Entries that are 0 stay listed."""
        from scipy.sparse import csr_array

        factor = np.ones(gradient.shape[1])
        factor[self._settled] = 0
        factor[self._kept] = 1 / self._left_for(self._kept)[0]
        gradient.data = gradient.data * factor[gradient.indices] + 0.0
        if not len(self._ruled_out):
            return gradient
        shares = self.weights.present[0, self._kept], (self._kept, self._slot(self._kept))
        through_scale = gradient @ csr_array(shares, shape=(len(factor), len(self._narrowed)))
        old, new = gradient.tocoo(), through_scale[:, self._slot(self._ruled_out)].tocoo()
        cells = np.concatenate([old.row, new.row]), np.concatenate([old.col, self._ruled_out[new.col]])
        return csr_array((np.concatenate([old.data, new.data]), cells), shape=gradient.shape)

    def _slot(self, members: Any) -> Any:
        return np.searchsorted(self._narrowed, self._group[members])

    def _left_for(self, members: Any) -> Floats:
        return self._left[:, self._slot(members)]

    def _sum_by_group(self, kept: Floats) -> Floats:
        sums = np.zeros((len(kept), len(self._narrowed)))
        np.add.at(sums.T, self._slot(self._kept), kept.T)
        return sums
