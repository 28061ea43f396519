"""A code such as 02139 is a number in a program and text in a table. Unquoted, it would silently match nothing."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from lineagec.frontends.language.program import Program
from lineagec.frontends.language.statements import read_goal
from lineagec.frontends.language.syntax import Place
from lineagec.frontends.store import Relation
from lineagec.frontends.tables import string

from .workspace import Workspace

_PADDED = re.compile(r"(?<![\w'.:-])0\d")


def refuse_padded_codes(
    program: Program, goal: str | Sequence[str] | None, tables: Iterable[Relation], space: Workspace
) -> None:
    texts = [goal] if isinstance(goal, str) else goal or ()
    sources = program.sources + [read_goal(text)[1].source for text in filter(_PADDED.search, texts)]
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
