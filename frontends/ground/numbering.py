"""Numbers the distinct rows of some columns, in order."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod

import numpy as np

from lineagec.compiler.model.literals import Column, Ints, as_ints

# With up to this many possible keys for each row, marking the keys in an array is faster than sorting the rows, and the
# array stays small. The value is an estimate.
_DENSE = 8


def number_rows(columns: Sequence[Column], count: int) -> tuple[Ints, list[Column]] | None:
    """The number of each of the `count` rows, and the distinct rows. None if the rows do not fit in 62 bits."""
    if count < 2 or not columns:
        return np.zeros(count, np.int32), [*map(np.asarray, columns)]
    if all(column.dtype.kind == "i" for column in columns):
        return _number_integers(columns)
    values, ranks = zip(*(np.unique(np.asarray(column), return_inverse=True) for column in columns), strict=True)
    numbered = _number_integers(ranks)
    return numbered and (numbered[0], [each[rank] for each, rank in zip(values, numbered[1], strict=True)])


def _number_integers(columns: Sequence[Column]) -> tuple[Ints, list[Column]] | None:
    lows = [int(column.min()) for column in columns]
    spans = [int(column.max()) - low + 1 for column, low in zip(columns, lows, strict=True)]
    if prod(spans) >= 1 << 62:
        return None
    keys = np.asarray(columns[0], np.int64) - lows[0]
    for column, low, span in zip(columns[1:], lows[1:], spans[1:], strict=True):
        keys *= span
        keys += np.asarray(column, np.int64) - low
    if prod(spans) <= _DENSE * len(keys):
        present = np.zeros(prod(spans), bool)
        present[keys] = True
        distinct, place = np.flatnonzero(present), np.empty(len(present), np.int32)
        place[distinct] = np.arange(len(distinct), dtype=np.int32)
        numbers: Column = place[keys]
    else:
        distinct, numbers = np.unique(keys, return_inverse=True)
    cells = np.unravel_index(distinct, spans) if columns[1:] else [distinct]
    return as_ints(numbers), [np.add(each, low, dtype=np.int64) for each, low in zip(cells, lows, strict=True)]
