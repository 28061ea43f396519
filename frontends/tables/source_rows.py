"""Puts the user's own rows in place of the names of tuples in a result."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from lineagec.compiler.errors import Error
from lineagec.compiler.model.literals import Column, Ints, as_ints
from lineagec.compiler.model.names import Names, SourceRows, as_text
from lineagec.compiler.model.scaled import Scaled

Cells = Mapping[str, Column | Scaled]


def in_source_rows(columns: Cells, heading: str, tuples: Names, source: str | None) -> Cells:
    """A tuple that is no row, such as the choice of a rule, keeps its name, and has no source."""
    names = columns[heading]
    assert not isinstance(names, Scaled)
    positions = tuples.find(Names({heading: names}))
    named = as_ints(np.flatnonzero(positions >= 0))
    parts = [each._replace(positions=named[each.positions]) for each in tuples.take(positions[named]).rows()]
    if source is not None:
        if not (every := [each for each in tuples.rows() if each.source == source]):
            known = ", ".join(sorted({repr(each.source) for each in tuples.rows()})) or "none"
            raise Error(f"no tuple comes from {source!r}; the sources are {known}")
        parts = [each for each in parts if each.source == source]
        parts = parts or [SourceRows(source, as_ints([]), every[0].cells.take([]))]
    sources, placed = np.full(len(names), "", as_text([]).dtype), np.zeros(len(names), bool)
    pieces: dict[str, list[tuple[Ints, Column]]] = {}
    for each in parts:
        sources[each.positions], placed[each.positions] = each.source, True
        for name, cells in each.cells.columns.items():
            pieces.setdefault(name, []).append((each.positions, cells))
    if source is None and not placed.all():
        pieces.setdefault(heading, []).append((as_ints(np.flatnonzero(~placed)), names[~placed]))
    kept = placed if source is not None else np.ones(len(names), bool)
    own = {name: _spread(each, kept) for name, each in pieces.items()}

    def unique(name: str) -> str:
        """The user's columns keep their headings, so that they join back."""
        return unique(f"{name}_") if name in own else name

    result: dict[str, Column | Scaled] = {}
    for name, values in columns.items():
        result |= {unique("source"): sources[kept], **own} if name == heading else {unique(name): values[kept]}
    return result


def _spread(pieces: list[tuple[Ints, Column]], kept: Column) -> Column:
    """One column from cells at their positions. It keeps their type if they have one, and fill it."""
    whole = sum(len(cells) for _, cells in pieces) == kept.sum() and len({cells.dtype for _, cells in pieces}) == 1
    column = np.empty(len(kept), pieces[0][1].dtype if whole else object)
    for positions, cells in pieces:
        column[positions] = cells
    return column[kept]
