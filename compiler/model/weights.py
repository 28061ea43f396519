"""From the probabilities that a user passes to the weights of a circuit's leaves."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from typing import Any, NamedTuple, TypeAlias
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import ArrayLike

from lineagec.compiler.errors import Error
from lineagec.kernels.evaluate.weights import all_within, remainders

from .literals import Floats, Ints
from .precision import DOUBLE, closed, precision_of
from .tuples import INDEPENDENT, Tuples

Probabilities: TypeAlias = ArrayLike | Mapping[Any, Any] | None

# A group may sum to this much over 1, and a complete one this much under, as six printed digits do. It is then scaled.
GROUP_TOLERANCE = 1e-6
_ROUNDING = 1e-13  # A stated remainder further than this from the computed one belongs to other probabilities.


class Weights(NamedTuple):
    """A row for each probability vector. `absent` is None where it is 1 - present; `none` has a column a group."""

    present: Floats
    absent: Floats | None
    none: Floats | None

    def rows(self, chosen: slice) -> Weights:
        absent, none = (None if matrix is None else matrix[chosen] for matrix in self[1:])
        return Weights(self.present[chosen], absent, none)


_OWN_WEIGHTS: WeakKeyDictionary[Tuples, Weights] = WeakKeyDictionary()


def own_weights(tuples: Tuples) -> Weights:
    """The weights of the tuples' own probabilities, which are checked only once."""
    if (weights := _OWN_WEIGHTS.get(tuples)) is None:
        weights = _OWN_WEIGHTS[tuples] = weights_of(tuples, None)[0]
    return weights


def own_chances(tuples: Tuples) -> tuple[Floats, Floats, Floats]:
    """The probability of each tuple's presence and absence, and of each group's having none."""
    present, absent, none = weights_of(tuples, None)[0]
    return present[0], 1 - present[0] if absent is None else absent[0], np.empty(0) if none is None else none[0]


def weights_of(tuples: Tuples, p: Probabilities, copy: bool = False) -> tuple[Weights, bool]:
    """Checked weights, and whether they are a batch. With `copy`, they share no memory with `p`."""
    absent = None
    if p is None:
        present, absent = _numbers(tuples.probability), tuples.complement
    elif not isinstance(p, np.ndarray) and hasattr(p, "keys") and _is_by_name(p):
        present, absent = _by_name(tuples, p)
    else:
        present = _numbers(p, copy)
        if tuples.group_count and tuples.scale is None and present.shape[-1:] == (len(tuples),):
            present = closed(present, tuples.group, precision_of(p))
    return checked(tuples, present, absent)


def checked(tuples: Tuples, present: Floats, absent: Floats | None) -> tuple[Weights, bool]:
    """The weights of a vector or a batch of probabilities with their complements, and whether it is a batch."""
    tuples.require_countable()
    if present.ndim not in (1, 2) or present.shape[-1] != len(tuples):
        raise Error(
            f"p has the shape {present.shape}, but the circuit has {len(tuples):,} tuples; "
            f"pass [{len(tuples)}] or [batch, {len(tuples)}] in the order of `variables`, or a mapping of changes"
        )
    batched = present.ndim == 2
    if not batched:
        present, absent = present[None], None if absent is None else _numbers(absent)[None]
    least, greatest = (0, 1) if tuples.scale is None else (-sys.float_info.max, sys.float_info.max)
    if not all_within(present, least, greatest):
        row, column = np.argwhere(~((present >= least) & (present <= greatest)))[0]
        rule = "a probability lies from 0 to 1" if tuples.scale is None else "a weight is a finite number"
        raise Error(f"{tuples.names[column]!r} has the value {present[row, column]}{_in_row(row, batched)}; {rule}")
    if not tuples.group_count:
        return Weights(present, absent, None), batched
    return _with_groups(tuples, present, absent, batched), batched


def _is_by_name(p: Any) -> bool:
    """Whether it names its tuples, as a mapping does, or a pandas series or frame with labels of its own."""
    return type(p.keys()).__name__ != "RangeIndex"


def _numbers(values: Any, copy: bool = False) -> Floats:
    try:
        return np.array(values, np.float64, order="C", copy=copy or None)
    except (TypeError, ValueError) as error:
        raise Error(f"probabilities must be numbers, in rows of one length: {error}") from None


def _by_name(tuples: Tuples, changes: Any) -> tuple[Floats, Floats | None]:
    """Each change is a number, or a number for each row of a batch."""
    positions = tuples.names.positions(changes.keys(), "tuple")
    values = [value for _, value in changes.items()]
    precision = DOUBLE
    if not all(isinstance(value, float) for value in values):
        precision = max(map(precision_of, values))
        length = max((len(value) for value in values if np.ndim(value)), default=None)
        values = [value if length is None or np.ndim(value) else np.full(length, value) for value in values]
    return changed(tuples, positions, _numbers(values).T, None, precision)


def changed(
    tuples: Tuples, positions: Ints, present: Floats, absent: Floats | None, precision: float
) -> tuple[Floats, Floats | None]:
    """The tuples' own probabilities and complements, but for new ones at these positions: a vector or a batch."""

    def updated(old: Floats, new: Floats) -> Floats:
        matrix = np.empty((*new.shape[:-1], len(tuples)))
        matrix[...] = old
        matrix[..., positions] = new
        return matrix

    probability = updated(tuples.probability, present)
    if precision > DOUBLE and tuples.group_count and tuples.scale is None:
        touched = np.bincount(tuples.group[positions] + 1, minlength=tuples.group_count + 1)[1:] > 0
        probability = closed(probability, tuples.group, np.where(touched, precision, 0))
    if absent is None and tuples.complement is None:
        return probability, None
    known = 1 - tuples.probability if tuples.complement is None else tuples.complement
    return probability, updated(known, 1 - probability[..., positions] if absent is None else absent)


def _with_groups(tuples: Tuples, present: Floats, absent: Floats | None, batched: bool) -> Weights:
    none = remainders(present, absent, tuples.group, tuples.group_count)
    if tuples.remainder is not None:
        offsets, members = tuples.members
        same = np.logical_and.reduceat((present == tuples.probability)[:, members], offsets[:-1], axis=1)
        none = np.where(same & (np.abs(none - tuples.remainder) <= _ROUNDING), tuples.remainder, none)
    complete = False if tuples.complete is None else tuples.complete
    if tuples.scale is not None or not (excess := np.where(complete, none, none.clip(max=0))).any():
        return Weights(present, absent, none)
    row, group = np.unravel_index(np.abs(excess).argmax(), none.shape)
    if abs(excess[row, group]) > GROUP_TOLERANCE:
        rivals = tuples.names.take(np.flatnonzero(tuples.group == group))
        total = f"{1 - none[row, group]:.9g}{_in_row(int(row), batched)}"
        if excess[row, group] < 0:
            raise Error(
                f"the tuples {rivals!r} exclude each other, but their probabilities sum to {total}; "
                "the sum must be at most 1"
            )
        raise Error(f"exactly one of the tuples {rivals!r} holds, but their probabilities sum to {total}, not to 1")
    totals = np.where(tuples.group == INDEPENDENT, 1, 1 - excess[:, tuples.group])
    return Weights(np.ascontiguousarray(present / totals), absent, none - excess)


def _in_row(row: int, batched: bool) -> str:
    return f" in row {row} of the batch" if batched else ""
