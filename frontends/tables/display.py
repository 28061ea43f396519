"""Result tables as text for people: aligned in a terminal, HTML in a notebook."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterator, Mapping
from decimal import Decimal
from html import escape

import numpy as np

from lineagec.compiler.model.literals import Column
from lineagec.compiler.model.names import as_text
from lineagec.compiler.model.scaled import Scaled

Columns = Mapping[str, Column | Scaled]

_DIGITS = 6
_GAP = "..."


def cell_texts(cells: Column | Scaled, digits: int | None = None) -> list[str]:
    """Each cell as text, empty where missing. Numbers have all their digits, or that many."""
    if isinstance(cells, Scaled):
        texts = cell_texts(cells.value, digits)
        beyond = np.flatnonzero(cells.beyond_double)
        for row, text in zip(beyond.tolist(), cells[beyond].text().tolist(), strict=True):
            texts[row] = text if digits is None else f"{Decimal(text):.{digits}g}"
        return texts
    if cells.dtype.kind == "f":
        return [_number(value, digits) for value in cells.tolist()]
    if cells.dtype.kind == "b":
        return ["true" if value else "false" for value in cells.tolist()]
    if cells.dtype.kind == "M":
        return ["" if text == "NaT" else text for text in as_text(cells).tolist()]
    if cells.dtype.kind in "TU":
        return list(cells.tolist())
    return ["" if value is None else str(value) for value in cells.tolist()]


def aligned(columns: Columns, limit: int | None = None) -> Iterator[str]:
    """The lines of a table. With more rows than `limit`, the middle is left out."""
    padded, count = [], 0
    for heading, cells in columns.items():
        texts = [_printable(text) for text in (heading, *_preview(cells, limit))]
        widths = list(map(_width, texts))
        widest, count = max(widths), len(cells)
        column = [text + " " * (widest - width) for text, width in zip(texts, widths, strict=True)]
        padded.append([column[0], "-" * widest, *column[1:]])
    for row in zip(*padded, strict=True):
        yield "  ".join(row).rstrip()
    if limit is not None and count > limit:
        yield f"({count:,} rows)"


def html(columns: Columns, limit: int) -> str:
    head = "".join(f"<th>{escape(heading)}</th>" for heading in columns)
    rows = zip(*(_preview(cells, limit) for cells in columns.values()), strict=True)
    body = "".join("<tr>" + "".join(f"<td>{escape(text)}</td>" for text in row) + "</tr>" for row in rows)
    count = len(next(iter(columns.values()), ()))
    foot = f"<p>{count:,} rows</p>" if count > limit else ""
    return f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>{foot}"


def _preview(cells: Column | Scaled, limit: int | None) -> list[str]:
    if limit is None or len(cells) <= limit:
        return cell_texts(cells, _DIGITS)
    return [*cell_texts(cells[: limit // 2], _DIGITS), _GAP, *cell_texts(cells[-(limit // 2) :], _DIGITS)]


def _number(value: float, digits: int | None) -> str:
    if value != value:
        return ""
    if digits is None or (value.is_integer() and abs(value) < 1e15):
        return repr(value + 0.0).removesuffix(".0")
    text = f"{value:.{digits}g}"
    return f"{value:.15g}" if text == "1" else text  # nearly certain must not look certain


def _printable(text: str) -> str:
    """Keep control characters in the data from acting on the terminal."""
    return text if text.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(0 if unicodedata.combining(c) else 1 + (unicodedata.east_asian_width(c) in "WF") for c in text)
