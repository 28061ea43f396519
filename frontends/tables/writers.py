"""Result tables as files for programs, at full precision."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from lineagec.compiler.atomic import replacing
from lineagec.compiler.errors import Error
from lineagec.compiler.model.literals import Column
from lineagec.compiler.model.scaled import Scaled
from lineagec.kernels.text.csv_rows import csv_rows

from .display import Columns, cell_texts
from .sql import connect, identifier, is_interrupt, scannable, string

FORMATS = ".csv", ".tsv", ".parquet", ".json", ".jsonl"

_ROWS_AT_ONCE = 1 << 16  # Rows become text in blocks, which bounds their memory.


def check_format(path: str | os.PathLike[str]) -> str:
    """The extension, if a table can be written under it."""
    if (suffix := Path(path).suffix.lower()) not in FORMATS:
        raise Error(f"cannot tell the format of {os.fspath(path)}; end its name in {', '.join(FORMATS)}")
    return suffix


def write_file(columns: Columns, path: str | os.PathLike[str], *, verbatim: bool = False) -> None:
    suffix = check_format(path)
    with replacing(path) as temporary:
        if suffix == ".parquet":
            _write_parquet(columns, temporary)
            return
        with open(temporary, "wb") as file:
            if suffix in (".csv", ".tsv"):
                file.writelines(delimited(columns, "," if suffix == ".csv" else "\t", verbatim=verbatim))
            else:
                file.writelines(_json(columns, as_array=suffix == ".json"))


def delimited(columns: Columns, separator: str = ",", *, verbatim: bool = False) -> Iterator[bytes]:
    """CSV in pieces. Unless `verbatim`, text that a spreadsheet would run as a formula gets an apostrophe first."""
    yield csv_rows([[heading] for heading in columns], ord(separator), not verbatim)
    for chunk in _chunks(columns):
        yield csv_rows(list(map(_numbers_or_texts, chunk)), ord(separator), not verbatim)


def _numbers_or_texts(cells: Column | Scaled) -> Column | list[str]:
    if isinstance(cells, Scaled):
        return cell_texts(cells) if cells.beyond_double.any() else _numbers_or_texts(cells.value)
    if cells.dtype.kind in "fi":
        return np.ascontiguousarray(cells, np.float64 if cells.dtype.kind == "f" else np.int64)
    return cell_texts(cells)


def _json(columns: Columns, as_array: bool) -> Iterator[bytes]:
    keys = [json.dumps(heading, ensure_ascii=False) + ": " for heading in columns]
    before, between, after = ("[", ",\n ", "]\n") if as_array else ("", "\n", "\n")
    yield before.encode()
    for number, chunk in enumerate(_chunks(columns)):
        rows = zip(*map(_json_values, chunk), strict=True)
        objects = ("{" + ", ".join(map(str.__add__, keys, row)) + "}" for row in rows)
        yield ((between if number else "") + between.join(objects)).encode()
    yield after.encode()


def _json_values(cells: Column | Scaled) -> list[str]:
    if isinstance(cells, Scaled) or cells.dtype.kind in "biuf":
        return [{"": "null", "inf": '"inf"', "-inf": '"-inf"'}.get(text, text) for text in cell_texts(cells)]
    return list(map(json.JSONEncoder(ensure_ascii=False, default=str).encode, cells.tolist()))


def _write_parquet(columns: Columns, path: Path) -> None:
    """A column with numbers that no double holds is followed by their natural logarithms."""
    import duckdb

    arrays: dict[str, Column] = {}
    for heading, cells in columns.items():
        arrays[heading] = cells.value if isinstance(cells, Scaled) else cells
        if isinstance(cells, Scaled) and cells.beyond_double.any():
            arrays[f"log_{heading}"] = Scaled(np.abs(cells.mantissa), cells.exponent).log
    casts = [
        "::DATE" if cells.dtype == "datetime64[D]" else "::VARCHAR" if cells.dtype.kind in "TU" else ""
        for cells in arrays.values()
    ]
    cells_sql = ", ".join(f"#{i + 1}{casts[i]} AS {identifier(heading)}" for i, heading in enumerate(arrays))
    with connect() as connection:
        connection.register("result", scannable(arrays))
        target = f"{string(str(path.absolute()))} (FORMAT parquet, USE_TMP_FILE false)"
        try:
            connection.execute(f"COPY (SELECT {cells_sql} FROM result) TO {target}")
        except duckdb.IOException as error:
            raise OSError(str(error).rpartition(": ")[2]) from None
        except RuntimeError as error:
            raise (KeyboardInterrupt if is_interrupt(error) else error) from None


def _chunks(columns: Columns) -> Iterator[list[Column | Scaled]]:
    for start in range(0, len(next(iter(columns.values()), ())), _ROWS_AT_ONCE):
        yield [cells[start : start + _ROWS_AT_ONCE] for cells in columns.values()]
