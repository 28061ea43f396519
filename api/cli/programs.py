"""What the commands that take a program share."""

from __future__ import annotations

import sys
from dataclasses import fields
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import lineagec as lc

from .console import emit, show

Files = Annotated[list[Path], Argument(metavar="PROGRAM...", help="Files of facts, rules and queries.")]
AllowPython = Annotated[bool, Option("--allow-python", help="Let the program load Python code with use_module.")]
Data = Annotated[
    str | None,
    Option("--data", metavar="FOLDER", help="A folder of tables, a DuckDB file or a postgresql:// address."),
]
Probability = Annotated[
    str | None, Option("--probability", metavar="COLUMN", help="The column of probabilities, if it is not p.")
]
Text = Annotated[list[str] | None, Option("--text", metavar="TABLE.COLUMN", help="Read a column as text. Repeatable.")]
DateFormat = Annotated[
    str | None, Option("--date-format", metavar="FORMAT", help="How the tables spell dates, such as %d/%m/%Y.")
]
At = Annotated[str | None, Option("--at", metavar="TIME", help="Ask what holds at this instant.")]
Sometime = Annotated[
    tuple[str, str] | None, Option("--sometime", metavar="START END", help="Ask what holds at some time in between.")
]
Throughout = Annotated[
    tuple[str, str] | None, Option("--throughout", metavar="START END", help="Ask what holds all the time in between.")
]
Coalesce = Annotated[bool, Option("--coalesce", help="Merge neighbouring pieces of time with equivalent lineage.")]
Plot = Annotated[
    Path | None, Option("--plot", metavar="FILE", help="Also plot probability over time, as .png, .svg or .pdf.")
]


def inputs(files: list[Path], data: str | None) -> list[Path]:
    """The files that an output must not replace."""
    return files if data is None else [*files, Path(data), *Path(data).glob("*")]


def open_database(
    files: list[Path],
    data: str | None,
    goal: str | None = None,
    probability: str | None = None,
    text: list[str] | None = None,
    date_format: str | None = None,
    allow_python: bool = False,
) -> lc.Database:
    """A database in memory with the program in these files, and the tables that it or the goal mentions."""
    database = lc.Database(allow_python=allow_python)
    for file in files:
        if not any(file.resolve() == Path(origin).resolve() for origin, _ in database.rules):  # It may be consulted.
            database.add_rules(file)
    if data is not None:
        mentioned = database.program.names(goal)
        found = database.add_folder(
            data, probability=probability, text=text or (), date_format=date_format, only=mentioned
        )
        database.program.other_tables = found
    elif probability or text or date_format:
        raise lc.Error("--probability, --text and --date-format describe tables; name their folder with --data")
    return database


def show_plans(plans: list[lc.Plan], output: Path | None) -> None:
    """As prose in a terminal, and otherwise as a table."""
    if output is None and sys.stdout.isatty():
        emit(f"{plan}\n".encode(sys.stdout.encoding, "backslashreplace") for plan in plans)
    else:
        headings = [field.name for field in fields(plans[0])]
        show(lc.ResultTable({name: [getattr(plan, name) for plan in plans] for name in headings}), output)
