"""Numbers the distinct rows of some columns, in order."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from math import prod

import numpy as np

from lineagec.compiler.model.literals import Column, Ints, as_ints

# With up to this many possible keys for each row, marking the keys in an array is faster than sorting the rows, and the
# array stays small. The value is an estimate.
_DENSE = 8


def number_rows(columns: Sequence[Column], count: int) -> tuple[Ints, list[Column]] | None:
    """The number of each of the `count` rows, and the distinct rows. A masked cell is NULL, and comes last.

    None if the rows do not fit in 62 bits, or have a NaN, which DuckDB would take back as NULL.
    """
    if count < 2 or not columns:
        return np.zeros(count, np.int32), [*columns]
    if any(column.dtype.kind == "f" and np.isnan(np.ma.filled(column, 0)).any() for column in columns):
        return None
    codes, decoders = zip(*map(_coded, columns), strict=True)
    numbered = _number_integers(codes)
    return numbered and (numbered[0], [decode(each) for decode, each in zip(decoders, numbered[1], strict=True)])


def joined_column(parts: Sequence[Column]) -> Column:
    """The parts end to end. It is a masked array only if a cell is missing."""
    if any(map(np.ma.is_masked, parts)):
        return np.ma.concatenate(parts)  # type: ignore[no-any-return,no-untyped-call]
    return np.concatenate([*map(np.asarray, parts)]) if parts[1:] else np.asarray(parts[0])


def _coded(column: Column) -> tuple[Column, Callable[[Column], Column]]:
    """Integers in the order of the cells, and the function that turns them back."""
    if np.ma.is_masked(column):
        missing = np.ma.getmaskarray(column)
        if missing.all():
            return np.zeros(len(column), np.int64), lambda codes: column[: len(codes)]
        known, decode = _coded(np.asarray(column)[~missing])
        last, codes = known.max(), np.empty(len(column), np.int64)
        codes[missing], codes[~missing] = int(last) + 1, known
        return codes, lambda codes: np.ma.array(decode(codes.clip(max=last)), mask=codes > last)
    if column.dtype.kind == "i" and column.max() < np.iinfo(np.int64).max:
        return column, lambda codes: codes
    values, ranks = np.unique(column, return_inverse=True)
    return ranks, values.__getitem__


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
