"""Columns of times among which are tmin or tmax. No array of integers or dates holds those, so they are text."""

from __future__ import annotations

import numpy as np

from lineagec.compiler.model.literals import Column

WITH_OPEN_ENDS = np.dtypes.StringDType(coerce=False)  # This type tells such a column from other text.


def open_as_missing(cells: Column) -> Column:
    """The times with their own type, where tmin and tmax are NaT or None. Integers beside dates stay text."""
    closed = (cells != "tmin") & (cells != "tmax")
    texts = cells[closed]
    dated = np.strings.find(texts, "-", 1) > 0
    if not dated.any():
        numbers = np.full(len(cells), None, object)
        numbers[closed] = texts.astype(np.int64)
        return numbers
    if not dated.all():
        return cells.astype(object)
    times = np.full(len(cells), "NaT", "datetime64[us]" if (np.strings.find(texts, "T") > 0).any() else "datetime64[D]")
    times[closed] = texts.astype(times.dtype)
    return times
