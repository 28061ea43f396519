"""The table that results come in: it prints well, converts to data frames, and writes itself to a file."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from lineagec.compiler.errors import Error
from lineagec.compiler.model.literals import Column
from lineagec.compiler.model.names import Names
from lineagec.compiler.model.scaled import Scaled

from . import display, writers

if TYPE_CHECKING:
    import pandas
    import polars
    import pyarrow

_ROWS_IN_A_PREVIEW = 20


class ResultTable:
    """Columns of equal length, by heading: NumPy arrays, or `Scaled` for numbers that a double may not hold.

    A missing cell is NaN, NaT or, in an array of objects, None.
    """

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

    def take(self, rows: ArrayLike | slice) -> ResultTable:
        """The rows at these positions, in a slice, or where a mask is true."""
        chosen = rows if isinstance(rows, slice) else np.asarray(rows, None if np.size(rows) else int)
        return ResultTable({heading: cells[chosen] for heading, cells in self.columns.items()})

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

    def write(self, path: str | os.PathLike[str]) -> None:
        """Write CSV, TSV, Parquet, JSON or JSON Lines, by the extension. The file appears whole or not at all."""
        writers.write_file(self.columns, path)

    def _portable(self) -> dict[str, Column]:
        return {k: v.astype(object) if v.dtype.kind in "TU" else v for k, v in self.plain().items()}

    def __len__(self) -> int:
        return len(next(iter(self.columns.values()), ()))

    def __getitem__(self, heading: str) -> Column:
        if heading not in self.columns:
            raise Error(f"there is no column {heading!r}; there are {', '.join(map(repr, self.columns))}")
        cells = self.columns[heading]
        return cells.value if isinstance(cells, Scaled) else cells

    def __iter__(self) -> Iterator[tuple[Any, ...]]:
        """The rows, as tuples."""
        return zip(*(cells.tolist() for cells in self.plain().values()), strict=True)

    def __repr__(self) -> str:
        return "\n".join(display.aligned(self.columns, _ROWS_IN_A_PREVIEW))

    def _repr_html_(self) -> str:
        return display.html(self.columns, _ROWS_IN_A_PREVIEW)
