"""The flags of the commands that take a program: where its tables are, and how to read them."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import lineagec as lc

Files = Annotated[list[Path], Argument(metavar="PROGRAM...", help="Files of facts, rules and queries.")]


@dataclass(frozen=True)
class TableFlags:
    """The options of `Database.add_folder`."""

    probability: Annotated[
        str | None, Option(metavar="COLUMN", help="The column of probabilities, if it is not p.")
    ] = None
    text: Annotated[list[str] | None, Option(metavar="TABLE.COLUMN", help="Read a column as text. Repeatable.")] = None
    types: Annotated[
        list[str] | None,
        Option("--type", metavar="TABLE.COLUMN=KIND", help="Read it as integer, float, date or timestamp. Repeatable."),
    ] = None
    date_format: Annotated[str | None, Option(metavar="FORMAT", help="How dates are spelt, such as %d/%m/%Y.")] = None
    inclusive: Annotated[bool, Option("--inclusive", help="The tables' intervals include their ends.")] = False
    periods: Annotated[bool, Option("--periods", help="A year or month in an interval means all its days.")] = False
    drop_bad_rows: Annotated[bool, Option("--drop-bad-rows", help="Leave out bad rows, and say how many.")] = False

    def keywords(self) -> dict[str, Any]:
        types = {column: kind for column, _, kind in (entry.rpartition("=") for entry in self.types or ())}
        if "" in types:
            raise lc.Error("--type takes TABLE.COLUMN=KIND, such as sold.price=float")
        return asdict(self) | {"text": self.text or (), "types": types}


@dataclass(frozen=True, kw_only=True)
class ProgramFlags:
    data: Annotated[
        str | None, Option(metavar="FOLDER", help="A folder of tables, a DuckDB file or a postgresql:// address.")
    ] = None
    tables: TableFlags
    allow_python: Annotated[bool, Option("--allow-python", help="Let use_module load Python code.")] = False

    def inputs(self, files: list[Path]) -> list[Path]:
        """The files that an output must not replace."""
        return files if self.data is None else [*files, Path(self.data), *Path(self.data).glob("*")]

    def open(self, files: list[Path], goal: str | None = None, sql: str | Path = "") -> lc.Database:
        if self.data is None and self.tables != TableFlags():
            raise lc.Error("--probability, --text and the like describe tables; name their folder with --data")
        options = self.tables.keywords()
        return lc.open_program(files, self.data, goal=goal, sql=sql, allow_python=self.allow_python, **options)
