"""How the fractions of a text file were written.

3.1 and 3.10 are one price but two versions, and a text file does not say which it holds. So a column of floats keeps
its spellings, and it is an error to let two spellings of one number meet as equal.
"""

from __future__ import annotations

import re
from functools import lru_cache, reduce
from itertools import product
from typing import NamedTuple

from lineagec.compiler.errors import Error
from lineagec.frontends.tables import Table, identifier

_MOST_LISTED = 500  # Each listed spelling lengthens the catalog. Past this many, only examples of each style are kept.
_AND_MORE = "..."
_FRACTION = re.compile(r"[-+]?([0-9]+\.[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")


class Spelt(NamedTuple):
    """The spellings, separated by spaces, of a column named TABLE.COLUMN, or of a constant if the name is empty.

    Those that are `passed` reach a rule as the argument of a call. A column that may have been meant for numbers or
    dates, but became text, has a `doubt` in place of spellings.
    """

    column: str
    spellings: str
    passed: bool = False
    doubt: str = ""


Spellings = frozenset[Spelt]


def spelt(column: str, spellings: str) -> Spellings:
    return frozenset([Spelt(column, spellings)] if spellings else [])


def spelt_constant(*texts: str) -> Spellings:
    return spelt("", " ".join(sorted({text for text in texts if "." in text and _FRACTION.fullmatch(text)})))


def met(left: Spellings, right: Spellings) -> Spellings:
    """The spellings of a value that comes from either side or from both, unless they have twins."""
    for one, other in product(sorted(left - right), sorted(right - left)):
        if not (one.passed and other.passed) and one.column != other.column:
            _refuse_twins(*sorted((one, other), key=lambda each: not each.column))
    return left | right


def without_twins(mixed: Spellings) -> Spellings:
    """The spellings of a value that may come from several columns, unless two of those have twins."""
    return reduce(met, (frozenset([each]) for each in sorted(mixed)), frozenset())


def spellings_in(table: Table, name: str, examples: str) -> str:
    """All the fractions of a column if they are few, and else its `examples`. The first rows often show which."""
    cell, found = identifier(name), []
    for rows in f"(FROM {table.sql} LIMIT {4 * _MOST_LISTED})", table.sql:
        query = f"SELECT DISTINCT {cell} FROM {rows} WHERE contains({cell}, '.') LIMIT {_MOST_LISTED + 1}"
        with table.reading():
            if len(found := table.connection.sql(query).fetchall()) > _MOST_LISTED:
                return f"{examples} {_AND_MORE}"
    return " ".join(sorted(spelling for (spelling,) in found if _FRACTION.fullmatch(spelling)))


def extended(stored: Spelt, new: Spelt) -> str:
    """The spellings of a column after new rows join it."""
    _refuse_twins(stored, new)
    both = {*stored.spellings.split(), *new.spellings.split()}
    if len(both) > _MOST_LISTED or _AND_MORE in both:
        both = {*{_style(each): each for each in _fractions(" ".join(sorted(both)))}.values(), _AND_MORE}
    return " ".join(sorted(both))


@lru_cache(maxsize=256)
def _refuse_twins(one: Spelt, other: Spelt) -> None:
    """Where a column is not listed whole, twins are possible if one pads to more places than the other may write."""
    ours, theirs = _fractions(one.spellings), _fractions(other.spellings)
    where = other.column or "the query or its rules"
    flags = " ".join(f"--text {each.column}" for each in (one, other) if "." in each.column and " " not in each.column)
    remedy = f"to keep them apart use {flags}, and to match them use --type {one.column}=float (in Python, types=)"
    known = {float(each): each for each in ours}
    for spelling in theirs:
        if (twin := known.get(float(spelling), spelling)) != spelling:
            raise Error(f"{twin} in {one.column} would match {spelling} in {where}; {remedy}")
    if _AND_MORE in one.spellings + other.spellings:
        for mine, yours in product(ours, theirs):
            (places, padded), (other_places, other_padded) = _style(mine), _style(yours)
            if places != other_places and (padded if places > other_places else other_padded):
                raise Error(
                    f"{one.column} has numbers like {mine} and {where} has numbers like {yours}, so a number with"
                    f" trailing zeros would match one without; {remedy}"
                )


def _fractions(spellings: str) -> list[str]:
    return [each for each in spellings.split() if each != _AND_MORE and not float(each).is_integer()]


def _style(spelling: str) -> tuple[int, bool]:
    """The number of decimal places, and whether the last is a zero."""
    return len(spelling.partition(".")[2]), spelling.endswith("0") and "e" not in spelling.lower()
