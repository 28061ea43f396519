"""A code such as 02139 is a number in a program and text in a table. Unquoted, it would silently match nothing."""

from __future__ import annotations

from collections.abc import Iterable

from lineagec.frontends.language.syntax import Place, Source
from lineagec.frontends.store import Relation
from lineagec.frontends.tables import string

from .workspace import Workspace


def refuse_padded_codes(sources: Iterable[Source], tables: Iterable[Relation], space: Workspace) -> None:
    places = {written: Place(source, at) for source in sources for written, at in source.padded.items()}
    if not places:
        return
    codes = ", ".join(map(string, places))
    for table in tables:
        for position, column in enumerate(table.columns):
            if column.kind == "text":
                sql = f"SELECT a{position} FROM {table.table} WHERE a{position} IN ({codes}) LIMIT 1"
                for (code,) in space.rows(sql):
                    raise places[code].error(
                        f"{code} is the number {int(code)} here, but text in {table.name}.{column.name}; "
                        f"write '{code}' for the text, or {int(code)} for the number"
                    )
