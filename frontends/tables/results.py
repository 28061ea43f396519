"""The table that results come in: it prints well, converts to data frames, and writes itself to a file."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from typing import TYPE_CHECKING, Any, Self, Unpack, overload

import numpy as np
from numpy.typing import ArrayLike

from lineagec.compiler.errors import Error
from lineagec.compiler.limits import LimitOptions, limited
from lineagec.compiler.model.literals import Column
from lineagec.compiler.model.names import Names
from lineagec.compiler.model.scaled import Scaled

from . import display, writers
from .open_ends import WITH_OPEN_ENDS, open_as_missing
from .source_rows import in_source_rows

if TYPE_CHECKING:
    import pandas
    import polars
    import pyarrow

_ROWS_IN_A_PREVIEW = 20
_NUMBER = re.compile(r"-?(0|[1-9]\d*)(\.\d+)?(e[-+]\d+)?")
_DIGITS_OF_A_DOUBLE = 15


class ResultTable:
    """Columns of equal length, by heading: NumPy arrays, or `Scaled` for numbers that a double may not hold.

    A missing cell is NaN, NaT or, in an array of objects, None.
    """

    tuples: Names | None = None
    _heading_of_tuples = ""

    def __init__(self, columns: Mapping[str, ArrayLike | Scaled]) -> None:
        self.columns: dict[str, Column | Scaled] = {
            heading: cells if isinstance(cells, Scaled) else np.asarray(cells) for heading, cells in columns.items()
        }
        if len({len(cells) for cells in self.columns.values()}) > 1:
            raise ValueError("the columns differ in length")

    @classmethod
    def of(cls, names: Names, values: Mapping[str, ArrayLike | Scaled]) -> ResultTable:
        """The key columns of the names, then the values. A key that is headed like a value gets a prefix."""
        keys = {f"answer_{key}" if key.lower() in values else key: cells for key, cells in names.columns.items()}
        return cls({**keys, **values})

    def plain(self) -> dict[str, Column]:
        """The columns as arrays. A number beyond the range of a double becomes 0 or infinity."""
        return {heading: self[heading] for heading in self.columns}

    def take(self, rows: ArrayLike | slice) -> Self:
        """The rows at these positions, in a slice, or where a mask is true."""
        chosen = rows if isinstance(rows, slice) else np.asarray(rows, None if np.size(rows) else int)
        taken = object.__new__(type(self))
        vars(taken).update(vars(self), columns={heading: cells[chosen] for heading, cells in self.columns.items()})
        return taken

    def head(self, count: int = 5) -> Self:
        return self[:count]

    def tail(self, count: int = 5) -> Self:
        return self[-count:] if count else self[:0]

    def sort_values(self, by: str | Sequence[str], *, ascending: bool | Sequence[bool] = True) -> Self:
        """The rows in the order of one or more columns. Ties keep their order, and missing cells come last."""
        headings = [by] if isinstance(by, str) else list(by)
        directions = [ascending] * len(headings) if isinstance(ascending, bool) else list(ascending)
        if not headings or len(directions) != len(headings):
            raise Error("sorting needs a column, and `ascending` is True, False or one of them for each column")
        keys = [_ranks(self._cells(heading), rising) for heading, rising in zip(headings, directions, strict=True)]
        return self[np.lexsort(keys[::-1])]

    def about(self, tuples: Names, heading: str = "fact") -> Self:
        """Record that the column `heading` names some of these tuples, for `rows`."""
        self.tuples, self._heading_of_tuples = tuples, heading
        return self

    def rows(self, source: str | None = None) -> ResultTable:
        """The same results with the `source` of each tuple and that table's own columns in place of the tuple's name.

        With a `source`, only its rows are kept, and the columns keep their types.
        """
        if self.tuples is None or self._heading_of_tuples not in self.columns:
            raise Error("this table names no tuples; gradients, posteriors, explanations and samples do")
        return ResultTable(in_source_rows(self.columns, self._heading_of_tuples, self.tuples, source))

    def df(self) -> pandas.DataFrame:
        """As a pandas data frame."""
        import pandas

        return pandas.DataFrame(self._portable())

    def pl(self) -> polars.DataFrame:
        """As a Polars data frame."""
        import polars

        return polars.DataFrame({k: v.tolist() if v.dtype == object else v for k, v in self._portable().items()})

    def arrow(self) -> pyarrow.Table:
        """As an Arrow table."""
        import pyarrow

        return pyarrow.table(self._portable())

    def write(self, path: str | os.PathLike[str], **limits: Unpack[LimitOptions]) -> None:
        """Write CSV, TSV, Parquet, JSON or JSON Lines, by the extension. The file appears whole or not at all."""
        with limited(f"writing {os.fspath(path)}", **limits):
            writers.write_file(self.columns, path)

    check_path = staticmethod(writers.check_format)

    def lines(self) -> Iterator[str]:
        """All the rows, aligned under their headings as in a terminal."""
        return display.aligned(self.columns)

    def csv(self) -> Iterator[bytes]:
        """What `write` puts in a CSV file, in pieces."""
        return writers.delimited(self.columns)

    def _portable(self) -> dict[str, Column]:
        typed = {k: open_as_missing(v) if v.dtype == WITH_OPEN_ENDS else v for k, v in self.plain().items()}
        return {k: v.astype(object) if v.dtype.kind in "TU" else v for k, v in typed.items()}

    def __len__(self) -> int:
        return len(next(iter(self.columns.values()), ()))

    @overload
    def __getitem__(self, key: str) -> Column: ...
    @overload
    def __getitem__(self, key: slice | Column | list[int]) -> Self: ...
    @overload
    def __getitem__(self, key: list[str]) -> ResultTable: ...
    def __getitem__(self, key: Any) -> Any:
        """A column by its heading, a plain table by a list of headings, or rows by a slice, a mask or positions."""
        if isinstance(key, list) and key and all(isinstance(each, str) for each in key):
            return ResultTable({heading: self._cells(heading) for heading in key})
        if isinstance(key, str):
            cells = self._cells(key)
            return cells.value if isinstance(cells, Scaled) else cells
        if not isinstance(key, slice) and (np.ndim(key) != 1 or (len(key) and np.asarray(key).dtype.kind not in "biu")):
            raise Error(f"a table takes a heading, a list of them, a slice, a mask or a list of positions, not {key!r}")
        return self.take(key)

    def _cells(self, heading: str) -> Column | Scaled:
        if heading not in self.columns:
            raise Error(f"there is no column {heading!r}; there are {', '.join(map(repr, self.columns))}")
        return self.columns[heading]

    def __iter__(self) -> Iterator[tuple[Any, ...]]:
        """The rows, as tuples."""
        return zip(*(cells.tolist() for cells in self.plain().values()), strict=True)

    def __repr__(self) -> str:
        return "\n".join(display.aligned(self.columns, _ROWS_IN_A_PREVIEW))

    def _repr_html_(self) -> str:
        return display.html(self.columns, _ROWS_IN_A_PREVIEW)


def _ranks(cells: Column | Scaled, rising: bool) -> Column:
    if isinstance(cells, Scaled):
        mantissa, power = cells.parts()
        cells = np.rec.fromarrays([np.sign(mantissa), np.sign(mantissa) * power, mantissa])
    elif cells.dtype == WITH_OPEN_ENDS:
        cells = np.select([cells == "tmin", cells == "tmax"], [-1, len(cells)], _ranks(open_as_missing(cells), True))
    known = np.array([cell is not None for cell in cells], bool) if cells.dtype == object else cells == cells
    ranks = np.full(len(cells), len(cells))
    try:
        ranks[known] = np.unique(_wide_as_numbers(cells[known]), return_inverse=True)[1] * (1 if rising else -1)
    except TypeError:
        raise Error("a column that mixes numbers, times and text has no order") from None
    return ranks


def _wide_as_numbers(cells: Column) -> Column:
    """A column with a number that 64 bits do not hold is text, but has the order of numbers."""
    if cells.dtype.kind not in "OT" or not all(isinstance(cell, str) and _NUMBER.fullmatch(cell) for cell in cells):
        return cells
    return np.array([*map(Decimal, cells)]) if any(len(cell) > _DIGITS_OF_A_DOUBLE for cell in cells) else cells
