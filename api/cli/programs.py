"""What the commands that take a program share."""

from __future__ import annotations

import re
import sys
from collections.abc import Container, Mapping
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import lineagec as lc

from . import options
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
Types = Annotated[
    list[str] | None,
    Option(
        "--type", metavar="TABLE.COLUMN=KIND", help="Read a column as integer, float, date or timestamp. Repeatable."
    ),
]
Inclusive = Annotated[bool, Option("--inclusive", help="The tables' intervals include their ends.")]
Periods = Annotated[bool, Option("--periods", help="A year or a month in an interval stands for all its days.")]
DropBadRows = Annotated[bool, Option("--drop-bad-rows", help="Leave out the tables' bad rows, and say how many.")]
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
Plan = Annotated[
    bool, Option("--plan", help="Say whether each query is safe or #P-hard, why, and how it would be answered.")
]


def inputs(files: list[Path], data: str | None) -> list[Path]:
    """The files that an output must not replace."""
    return files if data is None else [*files, Path(data), *Path(data).glob("*")]


@dataclass(frozen=True)
class Reading:
    """How to read the tables of `--data`. A command that has a parameter of this type gets a flag for each field."""

    probability: Probability = None
    text: Text = None
    types: Types = None
    date_format: DateFormat = None
    inclusive: Inclusive = False
    periods: Periods = False
    drop_bad_rows: DropBadRows = False


AS_USUAL = Reading()


def open_database(
    files: list[Path],
    data: str | None,
    goal: str | None,
    reading: Reading,
    allow_python: bool = False,
    is_sql: bool = False,
) -> lc.Database:
    """A database in memory with the program in these files, and the tables that it or the goal mentions."""
    from lineagec.frontends.language import targets
    from lineagec.frontends.store import Store

    database = lc.Database(allow_python=allow_python)
    for file in files:
        if not any(file.resolve() == Path(origin).resolve() for origin, _ in database.rules):  # It may be consulted.
            database.add_rules(file)
    if data is not None:
        views = _add_stored_rules(database, data)
        is_sql = is_sql or targets.is_sql(goal or "")
        mentioned = _Mentioned(database.program.names(None if is_sql else goal), goal or "" if is_sql else "")
        while needed := [name for name in views if name in mentioned and name not in database.views]:
            for name in needed:
                Store.add_view(database, name, views[name])  # It was checked when it was stored.
                mentioned.sql += f"\n{views[name]}"
        database.program.other_tables = add_tables(database, data, reading, mentioned)
    elif reading != AS_USUAL:
        raise lc.Error("--probability, --text and the like describe tables; name their folder with --data")
    return database


@dataclass
class _Mentioned(Container[str]):
    """The names that rules call, and the words of some SQL in any letter case."""

    predicates: set[str]
    sql: str

    def __contains__(self, name: object) -> bool:
        word = re.escape(str(name).replace('"', '""'))
        return name in self.predicates or bool(re.search(rf"(?<!\w){word}(?!\w)", self.sql, re.IGNORECASE))


def text_of(file: Path) -> str:
    from lineagec.frontends.language.files import read_text

    return read_text(file)


def add_tables(database: lc.Database, data: str, reading: Reading, only: Container[str] | None) -> list[str]:
    types = {column: kind for column, _, kind in (entry.rpartition("=") for entry in reading.types or ())}
    if "" in types:
        raise lc.Error("--type takes TABLE.COLUMN=KIND, such as sold.price=float")
    options: dict[str, Any] = asdict(reading) | {"text": reading.text or (), "types": types}
    return database.add_folder(data, only=only, **options)


def _add_stored_rules(database: lc.Database, data: str) -> Mapping[str, str]:
    """Add the rules of a database file, but for those that the program has too, and return its views."""
    from lineagec.frontends.store.origins import catalog_in

    names, texts = {Path(origin).name for origin, _ in database.rules}, {text.strip() for _, text in database.rules}
    for origin, text in (catalog := catalog_in(data, database.connection)).rules:
        if Path(origin).name not in names and text.strip() not in texts:
            database.add_rules(text, origin)
    return catalog.views


def show_plans(plans: list[lc.Plan], output: Path | None) -> None:
    """As prose in a terminal, and otherwise as a table."""
    if output is None and sys.stdout.isatty():
        emit(f"{plan}\n".encode(sys.stdout.encoding, "backslashreplace") for plan in plans)
    else:
        headings = [field.name for field in fields(plans[0])]
        show(lc.ResultTable({name: [getattr(plan, name) for plan in plans] for name in headings}), output)


@dataclass(frozen=True)
class Detail:
    """The flags that print a table about tuples in place of the answers."""

    gradient: options.Gradient = False
    posterior: options.Posterior = False
    rows: options.Rows = False

    def __post_init__(self) -> None:
        if self.gradient + self.posterior != (self.gradient or self.posterior or self.rows):
            raise lc.Error("give one of --gradient and --posterior; --rows shows their tuples as rows")

    def of(self, answers: Any) -> Any:
        return answers.gradients() if self.gradient else answers.posteriors() if self.posterior else answers


NO_DETAIL = Detail()
