"""Reads the answers' key columns as groups and as values."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from lineagec.compiler.errors import Error
from lineagec.compiler.model.literals import Column, Ints, as_ints
from lineagec.compiler.model.names import Names, as_text

_LARGEST_TOTAL = 2.0**61  # Sums are held in 64-bit integers.
_MOST_DECIMALS = 6  # Each further decimal can make a distribution ten times as long.


def column_of(answers: Names, heading: str) -> Column:
    """A key column, by its heading in any letter case."""
    headings = [heading] if heading in answers.columns else [h for h in answers.columns if h.lower() == heading.lower()]
    if len(headings) != 1:
        raise Error(f"the answers have no column {heading!r}; they have {', '.join(map(repr, answers.columns))}")
    return answers.columns[headings[0]]


def natural(column: Column) -> Column:
    """Text as numbers, if all of it reads so: a dump keeps every key as text."""
    if column.dtype.kind in "TUO":
        column = as_text(column)
        for kind in np.int64, np.float64:
            try:
                return column.astype(kind)
            except (ValueError, OverflowError):
                continue
    return column


def grouped(answers: Names, by: str | Sequence[str]) -> tuple[Names, Ints]:
    """The groups in order of their keys, and the group of each answer. With no columns there is one group."""
    headings = [by] if isinstance(by, str) else list(by)
    if not headings:
        return Names({}, 1), np.zeros(len(answers), np.int32)
    columns = {heading: column_of(answers, heading) for heading in headings}
    group, first = np.zeros(len(answers), np.int64), np.zeros(0, np.int64)
    for column in columns.values():
        keys, code = np.unique(as_text(column) if column.dtype == object else column, return_inverse=True)
        rank = np.argsort(np.argsort(natural(keys), kind="stable"))  # 9 before 10, and 007 apart from 7
        _, first, group = np.unique(group * len(keys) + rank[code], return_index=True, return_inverse=True)
    return Names({heading: column[first] for heading, column in columns.items()}), as_ints(group)


def values_of(answers: Names, of: str | ArrayLike) -> Column:
    """One value for each answer: a key column, or an array."""
    values = column_of(answers, of) if isinstance(of, str) else np.asarray(of)
    if values.shape != (len(answers),):
        raise Error(f"`of` needs one value for each of the {len(answers):,} answers; its shape is {values.shape}")
    values = natural(values)
    if values.dtype.kind in "fmM":
        _refuse(answers, values, ~np.isfinite(values), "which is missing or infinite; leave such answers out")
    return values


def extremes_of(answers: Names, of: str | ArrayLike) -> Column:
    """The values for a minimum or a maximum, which is one of them, so that none may have been rounded."""
    values, cells = values_of(answers, of), column_of(answers, of) if isinstance(of, str) else np.asarray(of)
    if values.dtype.kind == "f" and cells.dtype.kind in "TUO":
        cells = as_text(cells)
        rounded = (np.abs(values) >= 2**53) & np.strings.isdigit(np.strings.lstrip(cells, "+-"))
        _refuse(answers, cells, rounded, "which a double would round; pass an array of floats, or of ranks")
    return values


def numbers_of(answers: Names, of: str | ArrayLike) -> Column:
    values = values_of(answers, of)
    if values.dtype.kind not in "biuf":
        wrong = next((i for i in range(len(values)) if natural(values[i : i + 1]).dtype.kind not in "if"), -1)
        _refuse(answers, values, np.arange(len(values)) == wrong, "which is not a number, so it cannot be summed")
    return values


def in_whole_units(answers: Names, values: Column, weight: int = 1) -> tuple[Column, int]:
    """The values times the least power of ten that makes them whole, and that power. `weight` times that must fit."""
    for unit in 10 ** np.arange(_MOST_DECIMALS + 1):
        whole = values.astype(np.int64) if values.dtype.kind != "f" else np.round(values * unit)
        if (fits := (whole / unit == values) | (values.dtype.kind != "f")).all():
            break
    remedy = "or ask only for the expectation and the variance"
    _refuse(answers, values, ~fits, f"but a distribution takes at most {_MOST_DECIMALS} decimals; round them, {remedy}")
    if np.abs(whole.astype(float)).sum() * weight > _LARGEST_TOTAL:
        raise Error(f"the values add up to more than 2^61; use a larger unit, {remedy}")
    return whole.astype(np.int64), int(unit)


def _refuse(answers: Names, values: Column, wrong: Column, why: str) -> None:
    if wrong.any():
        position = int(wrong.argmax())
        raise Error(f"answer {answers[position]!r} has the value {str(values[position])!r}, {why}")
