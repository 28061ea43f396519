"""What a set of intervals proves about an order. They come as logarithms, so that tiny probabilities rank too."""

from __future__ import annotations

import numpy as np

from lineagec.compiler.model.literals import Bools, Column, Floats, Ints, as_ints
from lineagec.compiler.model.names import Names, as_text

_TIE = 1e-14  # Equal probabilities can differ this much when they are computed in different orders.


def slack(logs: Floats | float) -> Floats:
    return np.asarray(_TIE * np.maximum(1, np.abs(np.nan_to_num(logs, neginf=0))))


def contenders(lower: Floats, upper: Floats, top: int | None, threshold: float | None) -> Ints:
    """The answers that may be above the threshold and among the best `top`."""
    possible = np.ones(len(lower), bool) if threshold is None else upper > threshold + slack(threshold)
    if top is not None and top < len(lower):
        bar = np.partition(lower, -top)[-top]
        possible &= upper >= bar - slack(bar)
    return as_ints(np.flatnonzero(possible))


def leaders(family: Column, multiplier: Floats, top: int) -> Bools:
    """The answers that are among the best `top` of their family, whose members are known multiples of each other."""
    order = np.lexsort([-multiplier, family])
    family, logs = family[order], np.log(multiplier[order])
    last = (
        np.minimum(np.searchsorted(family, family) + min(top, len(order)), np.searchsorted(family, family, "right")) - 1
    )
    leading = np.empty(len(order), bool)
    leading[order] = logs >= logs[last] - slack(logs[last])
    return leading


def entangled(lower: Floats, upper: Floats, family: Column) -> Bools:
    """The intervals that overlap one of another family, so that their order is not yet proven."""
    starts, ends = np.unique([lower - slack(lower), upper], return_inverse=True)[1].reshape(2, -1)

    def meetings(shift: Column | int) -> Column:
        low, high = starts + shift, ends + shift
        return np.searchsorted(np.sort(low), high, "right") - np.searchsorted(np.sort(high), low, "left")

    return np.asarray(meetings(0) > meetings(family * 2 * len(family)))


def best_first(logs: Floats, names: Names, count: int | None) -> Ints:
    """The first positions in falling order of value. Ties go by the key columns, whatever the order of the input."""
    order = np.argsort(-logs, kind="stable")
    falling = logs[order]
    rank = np.cumsum(np.append(False, falling[1:] < falling[:-1] - slack(falling[:-1])))[: len(order)]
    if len(order) and rank[-1] < len(order) - 1:
        columns = names.take(order).columns.values()
        keys = [
            np.unique(as_text(cells) if cells.dtype == object else cells, return_inverse=True)[1] for cells in columns
        ]
        order = order[np.lexsort([*reversed(keys), rank])]
    return as_ints(order[:count])
