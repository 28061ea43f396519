"""A code such as 02139 or 3.10 is a number in a program and text in a table. Unquoted, it would miss its rows."""

from __future__ import annotations

from collections.abc import Iterable

from lineagec.frontends.language import Place, Source
from lineagec.frontends.store import Relation
from lineagec.frontends.tables import string

from .workspace import Workspace


def refuse_padded_codes(sources: Iterable[Source], tables: Iterable[Relation], space: Workspace) -> None:
    places = {written: Place(source, at) for source in sources for written, at in source.padded.items()}
    if not places:
        return
    for table in tables:
        for position, column in enumerate(table.columns):
            # Fractions such as 0.50 are common in programs, so only columns of near-numbers are searched for them.
            codes = ", ".join(string(code) for code in places if code.isdigit() or column.doubt)
            if codes and column.type == "VARCHAR":
                sql = f"SELECT a{position} FROM {table.table} WHERE a{position} IN ({codes}) LIMIT 1"
                for (code,) in space.rows(sql):
                    number = int(code) if code.isdigit() else float(code)
                    raise places[code].error(
                        f"{code} is the number {number} here, but text in {table.name}.{column.name}; "
                        f"write '{code}' for the text, or {number} for the number"
                    )
