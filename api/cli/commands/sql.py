"""`lineagec sql`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from lineagec.cli.answering import QueryFlags
from lineagec.cli.console import note
from lineagec.cli.programs import ProgramFlags


def command(
    *,
    query: Annotated[str, Argument(metavar="QUERY", help="A SELECT in DuckDB's dialect, or a .sql file with one.")],
    rules: Annotated[
        list[Path] | None, Option("--rules", metavar="PROGRAM", help="Rules, evidence and constraints. Repeatable.")
    ] = None,
    program: ProgramFlags,
    flags: QueryFlags,
) -> None:
    """Answer a query in SQL over uncertain tables."""
    file = Path(query) if query.lower().endswith(".sql") and "\n" not in query else None
    flags.check(program.inputs([*(rules or ()), *filter(None, [file])]))
    database = program.open(rules or [], sql=file or query)
    flags.answer(database, database.sql, file or query)
    if flags.selection.delta is not None and not flags.plan:
        note(f"all the bounds hold together with probability {1 - flags.selection.delta:g} or more")
