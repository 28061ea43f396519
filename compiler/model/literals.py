"""The encoding that lineage and circuits share: a literal is 2 * node + negated, so `literal ^ 1` negates it."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Ints = NDArray[np.int32]
Floats = NDArray[np.float64]
Bools = NDArray[np.bool_]
Column = NDArray[Any]

FALSE, TRUE, UNDEFINED = 0, 1, 2
FIRST_LEAF = 2
AND, DECISION, SUM, PRODUCT = range(4)


def as_ints(values: ArrayLike) -> Ints:
    return np.ascontiguousarray(values, np.int32)


def tuple_literals(positions: ArrayLike) -> Ints:
    """The literals that say that the tuples at these positions are present."""
    return as_ints(2 * (as_ints(positions) + FIRST_LEAF))
