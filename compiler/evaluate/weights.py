"""From the probabilities that a user passes to the weights of a circuit's leaves."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from lineagec.compiler.errors import Error
from lineagec.compiler.model.literals import Floats
from lineagec.compiler.model.tuples import INDEPENDENT, Tuples
from lineagec.kernels.evaluate.weights import all_within, remainders

Probabilities: TypeAlias = ArrayLike | Mapping[Any, Any] | None

# A group may sum to this much over 1, as single precision and six printed digits do. It is then scaled down.
GROUP_TOLERANCE = 1e-6


class Weights(NamedTuple):
    """A row for each probability vector. `absent` is None where it is 1 - present; `none` has a column a group."""

    present: Floats
    absent: Floats | None
    none: Floats | None

    def rows(self, chosen: slice) -> Weights:
        absent, none = (None if matrix is None else matrix[chosen] for matrix in self[1:])
        return Weights(self.present[chosen], absent, none)


def weights_of(tuples: Tuples, p: Probabilities, copy: bool = False) -> tuple[Weights, bool]:
    """Checked weights, and whether they are a batch. With `copy`, they share no memory with `p`."""
    absent = None
    if p is None:
        present, absent = _numbers(tuples.probability), tuples.complement
    elif not isinstance(p, np.ndarray) and hasattr(p, "keys") and _is_by_name(p):
        present, absent = _changed(tuples, p)
    else:
        present = _numbers(p, copy)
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
    """A mapping is, and so is a pandas series or frame with labels of its own."""
    return type(p.keys()).__name__ != "RangeIndex"


def _numbers(values: Any, copy: bool = False) -> Floats:
    try:
        return np.array(values, np.float64, order="C", copy=copy or None)
    except (TypeError, ValueError) as error:
        raise Error(f"probabilities must be numbers, in rows of one length: {error}") from None


def _changed(tuples: Tuples, changes: Any) -> tuple[Floats, Floats | None]:
    """The tuples' own probabilities but for some, each given a number, or a number for each row of a batch."""
    positions = tuples.names.positions(changes.keys(), "tuple")
    values = [value for _, value in changes.items()]
    if not all(isinstance(value, float) for value in values):
        length = max((len(value) for value in values if np.ndim(value)), default=None)
        values = [value if length is None or np.ndim(value) else np.full(length, value) for value in values]
    new = _numbers(values).T

    def updated(old: Floats, cells: Floats) -> Floats:
        matrix = np.empty((*new.shape[:-1], len(tuples)))
        matrix[...] = old
        matrix[..., positions] = cells
        return matrix

    return updated(tuples.probability, new), None if tuples.complement is None else updated(tuples.complement, 1 - new)


def _with_groups(tuples: Tuples, present: Floats, absent: Floats | None, batched: bool) -> Weights:
    none = remainders(present, absent, tuples.group, tuples.group_count)
    if tuples.scale is not None or all_within(none, 0, 1):
        return Weights(present, absent, none)
    row, group = np.unravel_index(none.argmin(), none.shape)
    if none[row, group] < -GROUP_TOLERANCE:
        members = tuples.names.take(np.flatnonzero(tuples.group == group))
        raise Error(
            f"the tuples {members!r} exclude each other, but their probabilities sum to "
            f"{1 - none[row, group]:.9g}{_in_row(int(row), batched)}; the sum must be at most 1"
        )
    total = np.where(tuples.group == INDEPENDENT, 1, 1 - none.clip(max=0)[:, tuples.group])
    return Weights(np.ascontiguousarray(present / total), absent, none.clip(min=0))


def _in_row(row: int, batched: bool) -> str:
    return f" in row {row} of the batch" if batched else ""
