"""Brings together the equal rows of some columns."""

import numpy as np

from .literals import Column


def sorted_runs(*columns: Column) -> tuple[Column, Column]:
    """The stable order of the rows, by the first column first, and where in it each run of equal rows starts."""
    order = np.lexsort(columns[::-1])
    is_new = np.zeros(len(order), bool)
    is_new[:1] = True
    for column in columns:
        ordered = column[order]
        is_new[1:] |= ordered[1:] != ordered[:-1]
    return order, np.flatnonzero(is_new)
