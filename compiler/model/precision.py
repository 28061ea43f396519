"""Judges whether a group of probabilities sums to 1 by the precision that its numbers came in."""

from __future__ import annotations

from typing import Any

import numpy as np

from lineagec.kernels.evaluate.weights import remainders

from .literals import Floats, Ints

DOUBLE, SINGLE = float(np.finfo(np.float64).eps), float(np.finfo(np.float32).eps)
_BY_TYPE = {"float32": SINGLE, "float16": 2.0**-10, "bfloat16": 2.0**-7}


def precision_of(values: Any) -> float:
    """The gap between 1 and the next number, in the type of a number, an array or a tensor."""
    dtype = getattr(values, "dtype", None)
    name = dtype.type.__name__ if isinstance(dtype, np.dtype) else getattr(dtype, "name", None)  # NumPy's name is slow.
    return _BY_TYPE.get((name or str(dtype).rpartition(".")[2]).lower(), DOUBLE)


def closed(probability: Floats, group: Ints, precision: float | Floats) -> Floats:
    """Scale each group that misses 1 only by rounding, so that it leaves nothing over.

    `probability` is a vector or a batch of them. `precision` is one number, or one for each group.
    """
    if np.max(precision, initial=0) <= DOUBLE or not len(sizes := np.bincount(group + 1)[1:]):
        return probability
    rows = np.ascontiguousarray(probability, np.float64).reshape(-1, len(group))
    left = remainders(rows, None, group, len(sizes))
    # Each number of a softmax is rounded a few times, and their sum is taken in at least single precision.
    rounding = precision * (1 + np.log(sizes.clip(min=1)) / 2) + np.minimum(precision, SINGLE) * np.sqrt(sizes)
    totals = np.ones((len(rows), len(sizes) + 1))  # the last column serves the independent tuples
    np.subtract(1, left, out=totals[:, :-1], where=(np.abs(left) <= rounding) & (sizes > 1))
    return np.asarray(rows / totals.take(group, axis=1)).reshape(probability.shape)
