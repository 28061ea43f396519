"""The names along an axis, kept as columns so that millions of them cost no Python objects."""

from __future__ import annotations

import difflib
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import reduce
from itertools import accumulate, chain
from typing import Any, NamedTuple, overload

import numpy as np
from numpy.dtypes import StringDType
from numpy.typing import ArrayLike

from lineagec.compiler.caching import cached_property
from lineagec.compiler.errors import Error

from .literals import Column, Ints, as_ints

Columns = Mapping[str, Column]
_SHOWN = 6  # This many names fit on a line of a message.
_SEARCHED_FOR_SUGGESTIONS = 10_000  # Looking for a misspelt name is slow, and an error should come at once.
_MOST_IN_A_DICTIONARY = 50_000  # A dictionary finds names faster than sorted keys do, but takes ten times the memory.
_RUN = 1 << 14  # Iterating makes this many Python strings at a time.
_INTEGER = re.compile(r"-?[0-9]{1,19}")


def as_text(values: ArrayLike) -> Column:
    """A timestamp has a fraction only if it is not at a whole second."""
    texts = np.asarray(values, StringDType())
    is_timestamp = isinstance(values, np.ndarray) and values.dtype == "datetime64[us]"
    return np.strings.replace(texts, ".000000", "") if is_timestamp else texts


def _quoted(column: Column, among_others: bool) -> Column:
    cells = as_text(column)
    if column.dtype.kind not in ("TUO" if among_others else "O"):
        return cells
    special = among_others & ((np.strings.find(cells, ",") >= 0) | np.strings.startswith(cells, '"'))
    if column.dtype == object and (is_word := column == "None").sum() < (cells == "None").sum():
        special |= is_word
    return np.where(special, '"' + np.strings.replace(cells, '"', '""') + '"', cells) if special.any() else cells


class SourceRows(NamedTuple):
    """The names at `positions` stand for rows of the table `source`, whose own columns are those of `cells`."""

    source: str
    positions: Ints
    cells: Names


class Names(Sequence[str]):
    """A sequence of names. Each is the text of its key columns, joined by commas.

    Among several columns, a cell that has a comma or starts with a quote is quoted as in CSV, so names never collide.
    So is the word None in a column that has a missing cell.

    `columns` may be a function, which is called when a name is first needed; `count` is then required. `rows()`
    tells which of the user's rows the names stand for, where that is known.
    """

    _last_part: tuple[str, Names] | None = None  # The heading and the last part, if these names were joined.

    def __init__(
        self,
        columns: Columns | Callable[[], Columns],
        count: int | None = None,
        rows: Callable[[], list[SourceRows]] = list,
    ) -> None:
        self._source, self.rows = columns, rows
        self._count = len(next(iter(self.columns.values()))) if count is None else count

    @classmethod
    def of(cls, heading: str, names: Iterable[str]) -> Names:
        return cls({heading: as_text(list(names))})

    @classmethod
    def joined(cls, heading: str, parts: Sequence[Names]) -> Names:
        """The parts end to end, in one column."""

        def rows() -> list[SourceRows]:
            placed = zip(parts, accumulate(map(len, parts), initial=0), strict=False)
            return [each._replace(positions=each.positions + first) for part, first in placed for each in part.rows()]

        count = sum(map(len, parts))
        whole = cls(lambda: {heading: np.concatenate([as_text([]), *(part.text for part in parts)])}, count, rows)
        whole._last_part = (heading, parts[-1]) if parts else None
        return whole

    def of_rows(self, source: str, cells: Names) -> Names:
        """The same names, which stand for these rows of a table."""
        count = len(self)
        return Names(self._source, count, lambda: [SourceRows(source, np.arange(count, dtype=np.int32), cells)])

    @cached_property
    def columns(self) -> Columns:
        """The key columns by heading: integers, text or dates."""
        return self._source() if callable(self._source) else self._source

    @cached_property
    def text(self) -> Column:
        """The names as one array of strings."""
        return self._joined(lambda column: _quoted(column, len(self.columns) > 1))

    def _joined(self, spell: Callable[[Column], Column]) -> Column:
        cells = map(spell, self.columns.values())
        return reduce(lambda left, right: left + "," + right, cells) if self.columns else as_text([""] * len(self))

    def find(self, names: Iterable[object]) -> Ints:
        """Where each name stands, or -1."""
        if names is self:
            return np.arange(len(self), dtype=np.int32)
        if len(self) <= _MOST_IN_A_DICTIONARY:
            return as_ints([self._position.get(str(name), -1) for name in names])
        wanted = names if isinstance(names, Names) else Names.of("name", map(str, names))
        if not len(wanted):
            return as_ints([])
        if self._integers is not None and wanted._integers is None:
            numbers = (int(name) if _INTEGER.fullmatch(name) and abs(int(name)) < 2**63 else 0 for name in wanted)
            keys = np.fromiter(numbers, np.int64, len(wanted))
        else:
            keys = wanted._hashes() if self._integers is None else wanted._keys()
        known, order = self._index
        asked = np.argsort(keys)  # Searching in sorted order makes better use of the cache.
        found = np.empty(len(keys), np.int32)
        found[asked] = order[np.searchsorted(known, keys[asked]).clip(max=len(self) - 1)]
        if self._integers is not None and wanted._integers is not None:
            return as_ints(np.where(self._integers[found] == keys, found, -1))
        return as_ints(np.where(self.take(found).text == wanted.text, found, -1))

    def positions(self, names: Iterable[object], kind: str = "name") -> Ints:
        """Where each name stands. One that is absent is an error, which calls it a `kind`."""
        wanted = names if isinstance(names, Names) else list(names)
        found = self.find(wanted)
        if not len(found) or found.min() >= 0:
            return found
        if len(self.columns) > 1:  # A name may have been typed without its quotes.
            unquoted = self._joined(as_text)
            for at in np.flatnonzero(found < 0).tolist():
                if len(matches := np.flatnonzero(unquoted == str(wanted[at]))) > 1:
                    raise Error(f"{str(wanted[at])!r} could be any {kind} of {self.take(matches)!r}; write its quotes")
                if not len(matches):
                    break
                found[at] = matches[0]
        if found.min() < 0:
            name = str(wanted[int(found.argmin())])
            close = difflib.get_close_matches(name, self[:_SEARCHED_FOR_SUGGESTIONS], 1)
            hint = f"did you mean {close[0]!r}?" if close else f"there are {self!r}"
            raise Error(f"there is no {kind} {name!r}; {hint}")
        return found

    @cached_property
    def _position(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self)}

    @cached_property
    def _integers(self) -> Column | None:
        """The key column, if there is only one and it holds integers."""
        columns = list(self.columns.values())
        return columns[0] if len(columns) == 1 and columns[0].dtype.kind == "i" else None

    @cached_property
    def _index(self) -> tuple[Column, Ints]:
        """The sorted keys and their positions, which take a tenth of the memory of a dictionary."""
        keys = self._keys()
        order = np.argsort(keys)
        return keys[order], as_ints(order)

    def _keys(self) -> Column:
        return self._hashes() if self._integers is None else self._integers

    def _hashes(self) -> Column:
        return np.fromiter(map(hash, self), np.int64, len(self))

    def take(self, positions: ArrayLike) -> Names:
        chosen = as_ints(positions)

        def rows() -> list[SourceRows]:
            known, (owner, row) = self.rows(), np.full((2, len(self)), -1, np.int32)
            for number, each in enumerate(known):
                owner[each.positions], row[each.positions] = number, np.arange(len(each.positions))
            kept = (as_ints(np.flatnonzero(owner[chosen] == number)) for number in range(len(known)))
            pairs = zip(known, kept, strict=True)
            return [SourceRows(each.source, at, each.cells.take(row[chosen[at]])) for each, at in pairs if len(at)]

        return Names(lambda: self._columns_at(chosen), len(chosen), rows)

    def _columns_at(self, chosen: Ints) -> Columns:
        """Names from the last part, such as a network's indicators, do not need the many before them spelt out."""
        if self._last_part is not None and len(chosen):
            heading, part = self._last_part
            if chosen.min() >= (first := len(self) - len(part)):
                return {heading: part.text[chosen - first]}
        return {heading: column[chosen] for heading, column in self.columns.items()}

    def __len__(self) -> int:
        return self._count

    @overload
    def __getitem__(self, index: int) -> str: ...
    @overload
    def __getitem__(self, index: slice) -> Names: ...
    def __getitem__(self, index: int | slice) -> str | Names:
        chosen = range(len(self))[index]
        return self.take(chosen) if isinstance(chosen, range) else str(self.take([chosen]).text[0])

    def __iter__(self) -> Iterator[str]:
        runs = (self.text[start : start + _RUN].tolist() for start in range(0, len(self), _RUN))
        return chain.from_iterable(runs)

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and bool(self.find([name])[0] >= 0)

    def index(self, value: Any, start: int = 0, stop: int | None = None) -> int:
        position = int(self.find([value])[0])
        if position not in range(len(self))[start:stop]:
            raise ValueError(f"{value!r} is not among the names")
        return position

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Names | list | tuple) and list(self) == list(other)

    def __reduce__(self) -> tuple[Any, ...]:
        return Names, (dict(self.columns), len(self))

    def __repr__(self) -> str:
        rest = f", ... {len(self) - _SHOWN:,} more" if len(self) > _SHOWN else ""
        return f"[{', '.join(map(repr, self[:_SHOWN]))}{rest}]"
