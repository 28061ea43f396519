"""The probabilities of answers, in the order of their keys, and how they change with a part of their derivations."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lineagec.compiler.model.literals import Bools, Column, Floats
from lineagec.compiler.model.scaled import Scaled

from .joins import CannotFollow

# Taking a part out of a probability subtracts, which can magnify rounding errors. An answer is computed again once they
# may have grown by this factor, which leaves about twelve digits.
_MOST_MAGNIFIED = 1_000
_SMALLEST = 1e-200  # Below this, parts that underflow could matter.


class Values(NamedTuple):
    """`error` bounds the error of each probability, in units of the relative error of a fresh result.

    It is None if all are fresh. With no `keys` there is one answer.
    """

    keys: Sequence[Column]
    probability: Scaled
    error: Floats | None = None

    def find(self, keys: Sequence[Column]) -> tuple[Column, Bools]:
        """Where each row of keys stands or would stand, and whether it is there. All are bisected together."""
        count, size = len(keys[0]) if keys else 1, len(self.probability)
        low, high, found = np.zeros(count, int), np.full(count, size), np.zeros(count, bool)
        for _ in range(size.bit_length()):
            middle = ((low + high) // 2).clip(max=size - 1)
            before, equal = np.zeros(count, bool), np.ones(count, bool)
            for own, wanted in zip(self.keys, keys, strict=True) if count else ():
                before |= equal & (own[middle] < wanted)
                equal &= own[middle] == wanted
            low, high, found = np.where(before, middle + 1, low), np.where(before, high, middle), found | equal
        return low, found

    def at(self, keys: Sequence[Column]) -> tuple[Floats, Floats]:
        """The probability and the error for each row of keys, which are 0 unless it is an answer."""
        places, found = self.find(keys)
        probability, error = np.zeros((2, len(found)))
        probability[found] = self.probability[places[found]].value
        error[found] = probability[found] if self.error is None else self.error[places[found]]
        return probability, error

    def take(self, chosen: Column) -> Values:
        error = None if self.error is None else self.error[chosen]
        return Values([cells[chosen] for cells in self.keys], self.probability[chosen], error)

    def replaced(self, keys: Sequence[Column], new: Values) -> Values:
        """Without the answers that have these keys, and with the `new` ones in place of any that have theirs."""
        for own, other in zip(self.keys, new.keys, strict=True):
            if len(own) and len(other) and own.dtype != other.dtype:
                raise CannotFollow
        (places, found), (new_places, stays) = self.find(keys), self.find(new.keys)
        gone = np.setdiff1d(places[found], new_places[stays])
        starts = new_places[~stays] - np.searchsorted(gone, new_places[~stays])

        def spliced(old: Column, given: Column) -> Column:
            if not len(old):
                return given
            kept = np.delete(old, gone) if len(gone) else old
            return np.insert(kept, starts, given[~stays]) if len(starts) else kept

        def updated(old: Floats, given: Floats) -> Floats:
            old = old.copy()
            old[new_places[stays]] = given[stays]
            return spliced(old, given)

        exponent = None
        if self.probability.exponent is not None or new.probability.exponent is not None:
            exponent = updated(_exponents(self.probability), _exponents(new.probability))
        probability = Scaled(updated(self.probability.mantissa, new.probability.mantissa), exponent)
        errors = (each.probability.value if each.error is None else each.error for each in (self, new))
        return Values([*map(spliced, self.keys, new.keys)], probability, updated(*errors))


def exchanged(whole: Values, keys: Sequence[Column], old: Floats, new: Floats) -> tuple[Values, Bools]:
    """These answers, once the probability of an independent part of their derivations has gone from `old` to `new`.

    An answer fails if both that part and the rest fail. The second result marks the values that cannot be trusted.
    Those include every 0, since an answer that has it may be no answer any more.
    """
    total, error = whole.at(keys)
    room = np.maximum(1 - old, _SMALLEST)
    rest = ((total - old) / room).clip(0, 1)
    error_of_rest = np.minimum((error + old) / room, 1 / np.finfo(float).eps)
    probability, error = new + (1 - new) * rest, new + (1 - new) * error_of_rest
    doubtful = (probability < _SMALLEST) | (error > _MOST_MAGNIFIED * probability)
    return Values(keys, Scaled(probability), error), doubtful


def _exponents(numbers: Scaled) -> Floats:
    return np.zeros(len(numbers)) if numbers.exponent is None else numbers.exponent
