"""Ground atoms as text, made in SQL."""

from __future__ import annotations

import re
from collections.abc import Sequence

from lineagec.compiler.errors import Error
from lineagec.frontends.tables import string

from .relation import Kind, Relation

PLAIN_NAME = "[a-z][A-Za-z0-9_]*"


def plain(name: str) -> str:
    """A name of a file or a column as rules can write it without quotes."""
    return name if re.fullmatch(PLAIN_NAME, name) else re.sub(r"\W+", "_", name.strip().lower())


def check_plain(name: str) -> None:
    if not (isinstance(name, str) and re.fullmatch(PLAIN_NAME, name)):
        raise Error(f"{name!r} must be a name such as sensor_2: a small letter, then letters, digits and underscores")


def constant_text(cell: str, kind: Kind) -> str:
    """SQL for a value as a program would write it; a missing one is `_`."""
    text = f"({cell})::VARCHAR"
    if kind == "text":
        quoted = rf"'''' || replace(replace({cell}, '\', '\\'), '''', '\''') || ''''"
        text = f"CASE WHEN regexp_full_match({cell}, '{PLAIN_NAME}') THEN {cell} ELSE {quoted} END"
    elif kind == "timestamp":
        text = f"replace({text}, ' ', 'T')"
    if kind in ("date", "timestamp"):
        text = f"CASE {cell} WHEN '-infinity' THEN 'tmin' WHEN 'infinity' THEN 'tmax' ELSE {text} END"
    return f"coalesce({text}, '_')"


def atom_text(predicate: str, arguments: Sequence[tuple[str, Kind]]) -> str:
    """SQL for an atom such as sold(acme,11), given the SQL and the kind of each argument."""
    if not re.fullmatch(PLAIN_NAME, predicate):
        predicate = "'" + predicate.replace("\\", "\\\\").replace("'", "\\'") + "'"
    if not arguments:
        return string(predicate)
    cells = ", ',', ".join(constant_text(*argument) for argument in arguments)
    return f"concat({string(predicate + '(')}, {cells}, ')')"


def row_text(relation: Relation) -> str:
    """SQL for a stored row as a fact, with its interval if it has one."""
    arguments: list[tuple[str, Kind]] = [
        (column.as_kind(f"a{i}"), "float" if column.exact else column.kind) for i, column in enumerate(relation.columns)
    ]
    text = atom_text(relation.name, arguments)
    if relation.time is None:
        return text
    start, end = (
        f"if({cell} IS NULL, '{unbounded}', {constant_text(cell, relation.time)})"
        for cell, unbounded in (("valid_from", "tmin"), ("valid_to", "tmax"))
    )
    return f"concat({text}, '@[', {start}, ',', {end}, ')')"
