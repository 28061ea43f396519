"""Opens a program with just the tables that it needs, as the command line does."""

from __future__ import annotations

import os
import re
from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lineagec.compiler.compression import read_text
from lineagec.frontends.language import is_sql
from lineagec.frontends.store import Store, catalog_in

from .database import Database


def open_program(
    files: Iterable[str | os.PathLike[str]],
    data: str | os.PathLike[str] | None = None,
    *,
    goal: str | None = None,
    sql: str | os.PathLike[str] = "",
    allow_python: bool = False,
    **options: Any,
) -> Database:
    """A database in memory with the rules in these files, and the tables of `data` that they, `goal` or `sql` mention.

    `sql` is text or a `Path`. A database file also brings its rules and views. The options are those of `add_folder`.
    """
    database = Database(allow_python=allow_python)
    for file in map(Path, files):
        if not any(file.resolve() == Path(origin).resolve() for origin, _ in database.rules):  # It may be consulted.
            database.add_rules(file)
    if data is not None:
        views = _add_stored_rules(database, data)
        text = goal if goal and is_sql(goal) else sql if isinstance(sql, str) else read_text(sql)
        mentioned = _Mentioned(database.program.names(None if text else goal), text)
        while needed := [name for name in views if name in mentioned and name not in database.views]:
            for name in needed:
                Store.add_view(database, name, views[name])  # It was checked when it was stored.
                mentioned.sql += f"\n{views[name]}"
        database.program.other_tables = database.add_folder(data, only=mentioned, **options)
    return database


@dataclass
class _Mentioned(Container[str]):
    """The names that rules call, and the words of some SQL in any letter case."""

    predicates: set[str]
    sql: str

    def __contains__(self, name: object) -> bool:
        word = re.escape(str(name).replace('"', '""'))
        return name in self.predicates or bool(re.search(rf"(?<!\w){word}(?!\w)", self.sql, re.IGNORECASE))


def _add_stored_rules(database: Database, data: str | os.PathLike[str]) -> Mapping[str, str]:
    """Add the rules of a database file, but for those that the program has too, and return its views."""
    names, texts = {Path(origin).name for origin, _ in database.rules}, {text.strip() for _, text in database.rules}
    for origin, text in (catalog := catalog_in(data, database.connection)).rules:
        if Path(origin).name not in names and text.strip() not in texts:
            database.add_rules(text, origin)
    return catalog.views
